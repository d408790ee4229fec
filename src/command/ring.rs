//! Host memory that a launch uses until it has run.
//!
//! Launches take consecutive pieces of a block. A block that is full gets a native event, and is
//! used again once that has completed. So the memory grows only with the work in flight, and a
//! launch never waits.

use crate::backend::{NativeEvent, Stream};
use crate::base::error::Result;
use crate::platform::{Block, BlockPool};
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

const SMALLEST_BLOCK: usize = 64 << 10;
/// A block has room for at least this many of the piece that it was made for.
const PIECES: usize = 4;
/// The host fills one piece while the device uses another, so no two share a cache line.
const CACHE_LINE: usize = 64;

/// Dropping it gives up its memory, so its launches must have ended by then.
#[derive(Default)]
pub struct Ring {
    /// The block that is being filled, and how many of its bytes are taken.
    current: Option<(Block, usize)>,
    /// The oldest comes first. Each event follows the last work that uses its block.
    full: VecDeque<(Block, Arc<dyn NativeEvent>)>,
}

impl Ring {
    /// Returns the address of `size` bytes for the work that is added to `stream` next. The work of
    /// earlier calls must come before that. The memory is pinned if the device has such memory.
    ///
    /// Before pieces are used again, `retire` is given their addresses. Their work has ended.
    pub fn take(
        &mut self,
        pool: &BlockPool,
        stream: &dyn Stream,
        size: usize,
        retire: impl FnMut(Range<usize>),
    ) -> Result<usize> {
        let size = size.next_multiple_of(CACHE_LINE);
        if let Some((block, taken)) = &mut self.current {
            if size <= block.size() - *taken {
                *taken += size;
                return Ok(block.address + *taken - size);
            }
            let end = stream.record_event(false)?;
            (self.full).extend(self.current.take().map(|(block, _)| (block, end)));
        }
        let block = match self.reuse(size, retire) {
            Some(block) => block,
            None => allocate(pool, size.saturating_mul(PIECES).max(SMALLEST_BLOCK))?,
        };
        Ok(self.current.insert((block, size)).0.address)
    }

    /// Takes the oldest block that is free and has room, and gives up the smaller ones before it.
    fn reuse(&mut self, size: usize, mut retire: impl FnMut(Range<usize>)) -> Option<Block> {
        loop {
            // An error says that the work is over, and a wait will report it.
            let (block, _) =
                (self.full).pop_front_if(|(_, end)| end.is_complete().unwrap_or(true))?;
            retire(block.address..block.address + block.size());
            if size <= block.size() {
                return Some(block);
            }
        }
    }
}

fn allocate(pool: &BlockPool, size: usize) -> Result<Block> {
    match pool.pinned() {
        Some(pinned) => Block::on_device(pinned, size, 0),
        None => Block::on_host(size, 0),
    }
}
