//! Device memory that a stream lends to one kernel after another.

use super::ring::Ring;
use crate::backend::{Copy2d, HostKernel, Spill, Stream, ZEROED_SCRATCH};
use crate::base::abi::ArgumentKind;
use crate::base::error::Result;
use crate::platform::{Block, BlockPool};
use std::sync::Arc;

const SMALLEST: usize = 4096;

/// The slots: one for the specialization constants, one for spilled arguments, and then one for
/// each scratch argument of a kernel.
const CONSTANTS: usize = 0;
const SPILL: usize = 1;
const FIRST_ARGUMENT: usize = 2;

pub struct Scratch {
    slots: Vec<Option<Block>>,
    /// Earlier kernels may still use these. Sizes double, so they add up to less than the slots.
    outgrown: Vec<Block>,
    /// Spilled arguments wait here until the stream copies them to the device.
    staging: Ring,
    pool: Arc<BlockPool>,
}

impl Scratch {
    pub fn new(pool: &Arc<BlockPool>) -> Self {
        Self {
            slots: Vec::new(),
            outgrown: Vec::new(),
            staging: Ring::default(),
            pool: pool.clone(),
        }
    }

    /// Makes the blocks that `supply` will need for the object's scratch arguments.
    pub fn prepare(&mut self, stream: &dyn Stream, object: &HostKernel) -> Result<()> {
        let arguments = object
            .arguments
            .iter()
            .filter(|argument| argument.kind == ArgumentKind::Scratch);
        arguments
            .zip(FIRST_ARGUMENT..)
            .try_for_each(|(argument, slot)| self.reserve(stream, slot, argument.size).map(drop))
    }

    /// Fills in the object's scratch and constants arguments.
    pub fn supply(
        &mut self,
        stream: &dyn Stream,
        object: &mut HostKernel,
        constants: &[u8],
    ) -> Result<()> {
        let mut slot = FIRST_ARGUMENT - 1;
        for index in 0..object.arguments.len() {
            let argument = object.arguments[index];
            let address = match argument.kind {
                ArgumentKind::Scratch => {
                    slot += 1;
                    self.reserve(stream, slot, argument.size)?
                }
                ArgumentKind::Constants if constants.is_empty() => 0,
                ArgumentKind::Constants => {
                    let address = self.reserve(stream, CONSTANTS, constants.len())?;
                    // SAFETY: the block is large enough, and lives as long as the stream's work.
                    unsafe { stream.fill(address, constants, 1)? };
                    address
                }
                _ => continue,
            };
            object.set_word(argument.offset, address);
        }
        Ok(())
    }

    /// Adds a copy of the object's arguments to the device, and notes their address in the object.
    /// The copy follows the stream's earlier kernels, so one block serves them all.
    ///
    /// The object has been checked against the signature that `layout` comes from.
    pub fn spill(
        &mut self,
        stream: &dyn Stream,
        object: &mut HostKernel,
        layout: &Spill,
    ) -> Result<()> {
        let block = self.reserve(stream, SPILL, layout.size.saturating_add(layout.alignment))?;
        object.spill = block.next_multiple_of(layout.alignment);
        let staged = self.staging.take(&self.pool, stream, layout.size, drop)?;
        for (index, place) in layout.places.iter().enumerate() {
            // A value of the object's own size is the whole object. Otherwise there is a list.
            let offset = match place.len() == object.size() {
                true => 0,
                false => object.arguments[index].offset,
            };
            assert!(offset + place.len() <= object.size());
            let to = (staged + place.start) as *mut u8;
            // SAFETY: the bytes lie in the object, as just checked, and the piece is ours.
            unsafe { to.copy_from_nonoverlapping(object.as_ptr().add(offset), place.len()) };
        }
        // SAFETY: the block lives as long as the stream's work, and the piece until the copy ends.
        unsafe { stream.copy(&Copy2d::contiguous(object.spill, staged, layout.size)) }
    }

    fn reserve(&mut self, stream: &dyn Stream, slot: usize, size: usize) -> Result<usize> {
        if self.slots.len() <= slot {
            self.slots.resize_with(slot + 1, || None);
        }
        if let Some(block) = self.slots[slot]
            .as_ref()
            .filter(|block| block.size() >= size)
        {
            return Ok(block.address);
        }
        let size = size
            .max(SMALLEST)
            .checked_next_power_of_two()
            .unwrap_or(size);
        let block = Block::on_device(&self.pool, size, 0)?;
        let address = block.address;
        // SAFETY: the block is large enough, and lives as long as the stream's work.
        unsafe { stream.fill(address, &[0], ZEROED_SCRATCH)? };
        self.outgrown.extend(self.slots[slot].replace(block));
        Ok(address)
    }
}
