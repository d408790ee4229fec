//! A queue whose consumer takes whole batches, and whose items never move while they wait.

use super::memory;
use crate::base::error::Result;
use std::arch::asm;
use std::collections::VecDeque;
use std::mem::{replace, take};

/// How many items a batch holds. Each one that fills is followed by one of the next size, so that a
/// stream which is little used takes little memory.
const SIZES: [usize; 3] = [32, 2048, 32 * 1024];

pub type Batch<T> = VecDeque<T>;

pub struct Backlog<T> {
    open: Vec<T>,
    full: VecDeque<Vec<T>>,
    spare: Vec<T>,
}

impl<T> Backlog<T> {
    pub fn new() -> Self {
        Self {
            open: Vec::new(),
            full: VecDeque::new(),
            spare: Vec::new(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.open.is_empty() && self.full.is_empty()
    }

    /// The item is made in its place, which saves copying it.
    #[inline(always)]
    pub fn push(&mut self, make: impl FnOnce() -> T) -> Result<()> {
        if self.open.len() == self.open.capacity() {
            self.open_another()?;
        }
        let free = self.open.spare_capacity_mut();
        free[0].write(make());
        // The consumer's core was the last to use these cache lines. Fetching them now keeps the
        // next push from waiting.
        let next = free[1..].as_ptr().cast::<u8>();
        for offset in (0..size_of::<T>()).step_by(64) {
            // SAFETY: a prefetch may name any address.
            unsafe {
                asm!("prefetchw [{}]", in(reg) next.wrapping_add(offset), options(nostack, readonly));
            }
        }
        // SAFETY: the first free place has just been written.
        unsafe { self.open.set_len(self.open.len() + 1) };
        Ok(())
    }

    #[cold]
    fn open_another(&mut self) -> Result<()> {
        let [smallest, middle, largest] = SIZES;
        let mut next = take(&mut self.spare);
        if next.capacity() <= smallest {
            let larger = SIZES.into_iter().find(|size| *size > self.open.len());
            next.try_reserve_exact(larger.unwrap_or(largest))?;
            if next.capacity() >= largest {
                memory::prefer_huge_pages(next.as_ptr() as usize, largest * size_of::<T>());
            } else if next.capacity() >= middle {
                // Two batches take turns. If one stayed small, it would fill and allocate later.
                self.spare.try_reserve_exact(middle)?;
            }
        }
        let filled = replace(&mut self.open, next);
        if !filled.is_empty() {
            self.full.push_back(filled);
        }
        Ok(())
    }

    /// Exchanges an empty batch for the oldest items.
    pub fn refill(&mut self, batch: &mut Batch<T>) {
        let mut empty = Vec::from(take(batch));
        if empty.capacity() <= SIZES[0] && self.spare.capacity() > 0 {
            empty = take(&mut self.spare);
        }
        *batch = match self.full.pop_front() {
            Some(oldest) => {
                self.spare = empty;
                oldest.into()
            }
            None => replace(&mut self.open, empty).into(),
        };
    }
}
