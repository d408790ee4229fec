//! A range of indices that several threads share.
//!
//! Each thread starts on its own slice, so that a repeated kernel finds its data in the same core's
//! cache, and then takes from the others'. Chunks shrink as a slice runs out.

use super::thread::Padded;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// The next index of one slice.
pub type Cursor = Padded<AtomicUsize>;

/// Called once by each thread that takes part.
pub type Work<'a> = &'a (dyn Fn(&mut dyn Iterator<Item = Range<usize>>) + Sync);

/// Chunks of many indices start at multiples of this, which suits vectors and cache lines.
const STRIDE: usize = 64;

pub struct Job<'a> {
    work: Work<'a>,
    cursors: &'a [Cursor],
    total: usize,
    slice: usize,
    smallest: usize,
    /// The threads, apart from its owner, that still use the job.
    pub helpers: AtomicUsize,
}

impl<'a> Job<'a> {
    /// Makes a job for as many threads as there are cursors. A chunk of fewer than `grain` indices
    /// is not worth sharing.
    pub fn new(total: usize, grain: usize, cursors: &'a [Cursor], work: Work<'a>) -> Self {
        let share = total.div_ceil(cursors.len());
        let slice = if share < 16 * STRIDE {
            share
        } else {
            rounded(share)
        };
        for (index, cursor) in cursors.iter().enumerate() {
            cursor.0.store(index * slice, Relaxed);
        }
        Self {
            work,
            cursors,
            total,
            slice,
            smallest: grain.max(slice / if slice < 1 << 16 { 32 } else { 256 }),
            helpers: AtomicUsize::new(0),
        }
    }

    pub fn threads(&self) -> usize {
        self.cursors.len()
    }

    /// Runs chunks until none is left to start. `home` picks the slice to begin with.
    pub fn take_part(&self, home: usize) {
        let slices = (home..home + self.threads()).map(|index| index % self.threads());
        let mut chunks = slices.flat_map(|index| std::iter::from_fn(move || self.take(index)));
        (self.work)(&mut chunks);
    }

    fn take(&self, index: usize) -> Option<Range<usize>> {
        let limit = self.total.min(self.slice.saturating_mul(index + 1));
        let end = |start: usize| {
            let left = limit - start;
            start + rounded(self.smallest.max(left / 4)).min(left)
        };
        let advance = |start| (start < limit).then(|| end(start));
        let start = self.cursors[index]
            .0
            .fetch_update(Relaxed, Relaxed, advance);
        start.ok().map(|start| start..end(start))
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
