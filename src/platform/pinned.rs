//! A fixed amount of pinned host memory, through which small copies from a device pass.

use crate::backend;
use crate::base::abi::UsmKind;
use crate::base::trace;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::{Arc, OnceLock};

const SLOTS: usize = u64::BITS as usize;
const BYTES: usize = SLOTS * PinnedSlot::SIZE;
const ALIGNMENT: usize = 128;

/// A context's slots. The memory is allocated on first use, and freed with the context's last work.
pub struct PinnedSlots {
    /// It is `None` if the driver had no such memory to give.
    start: OnceLock<Option<usize>>,
    /// A bit for each slot that is in use.
    taken: AtomicU64,
    context: Arc<dyn backend::Context>,
}

/// Dropping it gives it back, so no device may be using it by then.
pub struct PinnedSlot {
    slots: Arc<PinnedSlots>,
    index: u32,
    address: usize,
}

impl PinnedSlots {
    pub(super) fn new(context: &Arc<dyn backend::Context>) -> Arc<Self> {
        Arc::new(Self {
            start: OnceLock::new(),
            taken: AtomicU64::new(0),
            context: context.clone(),
        })
    }

    /// Returns `None` if all are in use.
    pub fn take(self: &Arc<Self>) -> Option<PinnedSlot> {
        let allocate = || self.context.allocate(None, UsmKind::Host, BYTES, ALIGNMENT);
        let start = (*self.start.get_or_init(|| Some(allocate().ok()? as usize)))?;
        let with_lowest_free = |taken: u64| Some(taken | taken.checked_add(1)?);
        let before = self.taken.fetch_update(Acquire, Relaxed, with_lowest_free);
        let index = before.ok()?.trailing_ones();
        Some(PinnedSlot {
            slots: self.clone(),
            index,
            address: start + index as usize * PinnedSlot::SIZE,
        })
    }
}

impl Drop for PinnedSlots {
    fn drop(&mut self) {
        let Some(&Some(start)) = self.start.get() else {
            return;
        };
        // SAFETY: it was allocated with these arguments, and every slot has come back.
        if let Err(error) = unsafe { self.context.free(None, UsmKind::Host, start as _, BYTES) } {
            trace::report(format_args!("pinned memory could not be freed: {error}"));
        }
    }
}

impl PinnedSlot {
    /// For a larger copy, handing it to another thread costs little beside copying it twice.
    pub const SIZE: usize = 16 << 10;

    pub fn address(&self) -> usize {
        self.address
    }
}

impl Drop for PinnedSlot {
    fn drop(&mut self) {
        self.slots.taken.fetch_and(!(1 << self.index), Release);
    }
}
