//! Device memory that a stream lends to one kernel after another.

use crate::backend::{HostKernel, Stream, ZEROED_SCRATCH};
use crate::base::abi::ArgumentKind;
use crate::base::error::Result;
use crate::platform::{Block, BlockPool};
use std::sync::Arc;

const SMALLEST: usize = 4096;

pub struct Scratch {
    /// The constants, then a block for each scratch argument of a kernel.
    slots: Vec<Option<Block>>,
    /// Earlier kernels may still use these. Sizes double, so they add up to less than the slots.
    outgrown: Vec<Block>,
    pool: Arc<BlockPool>,
}

impl Scratch {
    pub fn new(pool: &Arc<BlockPool>) -> Self {
        Self {
            slots: Vec::new(),
            outgrown: Vec::new(),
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
            .zip(1..)
            .try_for_each(|(argument, slot)| self.reserve(stream, slot, argument.size).map(drop))
    }

    /// Fills in the object's scratch and constants arguments.
    pub fn supply(
        &mut self,
        stream: &dyn Stream,
        object: &mut HostKernel,
        constants: &[u8],
    ) -> Result<()> {
        let mut slot = 0;
        for index in 0..object.arguments.len() {
            let argument = object.arguments[index];
            let address = match argument.kind {
                ArgumentKind::Scratch => {
                    slot += 1;
                    self.reserve(stream, slot, argument.size)?
                }
                ArgumentKind::Constants if constants.is_empty() => 0,
                ArgumentKind::Constants => {
                    let address = self.reserve(stream, 0, constants.len())?;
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
