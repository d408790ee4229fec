//! A queue whose consumer takes whole batches, and whose items never move while they wait.

use super::memory;
use std::collections::VecDeque;
use std::mem::{replace, swap};

/// Only the pages that get used cost memory.
const USUAL: usize = 2048;
const LARGE: usize = 32 * 1024;

pub type Batch<T> = VecDeque<T>;

pub struct Backlog<T> {
    open: Batch<T>,
    full: VecDeque<Batch<T>>,
    spare: Option<Batch<T>>,
}

pub fn batch<T>() -> Batch<T> {
    Batch::with_capacity(USUAL)
}

impl<T> Backlog<T> {
    pub fn new() -> Self {
        Self {
            open: batch(),
            full: VecDeque::new(),
            spare: None,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.open.is_empty() && self.full.is_empty()
    }

    #[inline]
    pub fn push(&mut self, item: T) {
        if self.open.len() == self.open.capacity() {
            self.open_another();
        }
        self.open.push_back(item);
    }

    #[cold]
    fn open_another(&mut self) {
        let next = self.spare.take().unwrap_or_else(|| {
            let items = Vec::<T>::with_capacity(LARGE);
            memory::prefer_huge_pages(items.as_ptr() as usize, LARGE * size_of::<T>());
            items.into()
        });
        self.full.push_back(replace(&mut self.open, next));
    }

    /// Exchanges an empty batch for the oldest items.
    pub fn refill(&mut self, batch: &mut Batch<T>) {
        // This rewinds it, so that short batches keep to the same few cache lines.
        batch.clear();
        match self.full.pop_front() {
            Some(next) => self.spare = Some(replace(batch, next)),
            None => swap(batch, &mut self.open),
        }
    }
}
