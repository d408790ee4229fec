//! A range of indices that several threads share.
//!
//! Each thread owns one slice, which it runs from the front, and then takes chunks from the back of
//! the others'. So a repeated kernel finds most of its data in the same core's cache, and in pages
//! that the same core touched first. Chunks shrink as a slice runs out.

use super::thread::Padded;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

/// What is left of one slice: `OWNED`, the first block in the low half, and the end in the high half.
pub type Cursor = Padded<AtomicU64>;

const OWNED: u64 = 1 << 63;

/// Called once by each thread that takes part.
pub type Work<'a> = &'a (dyn Fn(&mut dyn Iterator<Item = Range<usize>>) + Sync);

/// Chunks of many indices start at multiples of this, which suits vectors and cache lines.
const STRIDE: usize = 64;

pub struct Job<'a> {
    work: Work<'a>,
    cursors: &'a [Cursor],
    total: usize,
    slice: usize,
    /// The size of the smallest chunk. A slice has at most a few hundred blocks.
    block: usize,
    /// The threads, apart from its owner, that still use the job.
    pub helpers: AtomicUsize,
}

impl<'a> Job<'a> {
    /// Makes a job for as many threads as there are cursors. A chunk of fewer than `grain` indices
    /// is not worth sharing.
    pub fn new(total: usize, grain: usize, cursors: &'a [Cursor], work: Work<'a>) -> Self {
        let share = total.div_ceil(cursors.len());
        let slice = if share < 16 * STRIDE {
            share.next_multiple_of(grain)
        } else {
            rounded(share)
        };
        let job = Self {
            work,
            cursors,
            total,
            slice,
            block: rounded(grain.max(slice / if slice < 1 << 16 { 32 } else { 256 })),
            helpers: AtomicUsize::new(0),
        };
        for (index, cursor) in cursors.iter().enumerate() {
            let blocks = job.indices(index).len().div_ceil(job.block);
            cursor.0.store((blocks as u64) << 32, Relaxed);
        }
        job
    }

    pub fn threads(&self) -> usize {
        self.cursors.len()
    }

    /// Runs chunks until none is left to start. The thread owns slice `home`, unless another has it.
    pub fn take_part(&self, home: usize) {
        let from = |first| (first..first + self.threads()).map(|index| index % self.threads());
        let claim = |&index: &usize| self.cursors[index].0.fetch_or(OWNED, Relaxed) & OWNED == 0;
        let own = from(home).find(claim).unwrap_or(home);
        let chunks_of = |index| std::iter::from_fn(move || self.take(index, index == own));
        (self.work)(&mut from(own).flat_map(chunks_of));
    }

    fn indices(&self, index: usize) -> Range<usize> {
        let start = |index| self.total.min(self.slice.saturating_mul(index));
        start(index)..start(index + 1)
    }

    fn take(&self, index: usize, is_own: bool) -> Option<Range<usize>> {
        let mut blocks = 0..0;
        let shrink = |cursor: u64| {
            let (front, back) = (cursor as u32 as usize, ((cursor & !OWNED) >> 32) as usize);
            let left = Some(back - front).filter(|&left| left > 0)?;
            let count = (rounded((left / 4).max(1) * self.block) / self.block).min(left);
            // A slice whose thread has not come is run in order, as that thread may never come.
            if is_own || cursor & OWNED == 0 {
                blocks = front..front + count;
                Some(cursor + count as u64)
            } else {
                blocks = back - count..back;
                Some(cursor - ((count as u64) << 32))
            }
        };
        let cursor = &self.cursors[index].0;
        cursor.fetch_update(Relaxed, Relaxed, shrink).ok()?;
        let slice = self.indices(index);
        let at = |block: usize| slice.start + slice.len().min(block.saturating_mul(self.block));
        Some(at(blocks.start)..at(blocks.end))
    }
}

/// Rounds up to whole strides, or for a short run to a power of two, which still fills vectors.
fn rounded(count: usize) -> usize {
    if count < STRIDE {
        count.next_power_of_two()
    } else {
        count.next_multiple_of(STRIDE)
    }
}
