//! USM that the program has freed, but that cannot go back to the driver yet.
//!
//! Programs free memory that a submitted kernel still uses, because CUDA's `cudaFree` waits for the
//! device. To wait here would hang a program whose running work waits for the thread that frees.
//! So the memory is kept until the commands submitted during its life have ended.
//!
//! Some drivers also stop every launch in the process during a free, until the device is idle.
//! Those get their memory back when it is idle already. That is why all of this happens in later
//! calls of the program's, and never on a thread of ours, which would race with its launches.

use super::activity::{self, Users};
use crate::backend;
use crate::base::abi::DeviceInfo;
use crate::base::error::Result;
use crate::base::trace;
use crate::platform::{Allocation, Context, Device};
use crate::scheduler::{self, Event, Events};
use parking_lot::Mutex;
use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

const PAGE: usize = 4096;
/// A call looks at this many allocations that are still in use, and at one more for each page that
/// it allocates or frees. So no call costs more as they pile up, yet large ones are soon collected.
const CHECKS: usize = 4;
/// Unused memory waits for an idle device only while it is less than this part of the device's.
const SHARE_OF_DEVICE: usize = 16;
/// How long an allocation that has failed waits for commands that are held on the host.
const GRACE: Duration = Duration::from_secs(2);

pub struct Retired {
    lists: Mutex<Lists>,
    /// The length of both lists, which most calls need only see to be zero.
    count: AtomicUsize,
    /// One of the context's devices.
    device: Arc<Device>,
    context: Arc<dyn backend::Context>,
}

#[derive(Default)]
struct Lists {
    /// Each with the commands that may use it. They are looked at in turn.
    in_use: VecDeque<(Allocation, Users)>,
    /// These wait for the device to be idle.
    unused: Vec<Allocation>,
    unused_bytes: usize,
}

impl Retired {
    pub fn of(context: &Context) -> Arc<Self> {
        context.attached(|| Self {
            lists: Mutex::default(),
            count: AtomicUsize::new(0),
            device: context.devices[0].clone(),
            context: context.backend.clone(),
        })
    }

    /// Frees the block now if it can, and otherwise later. No lock may be held.
    pub fn add(&self, block: Allocation) -> Result<()> {
        self.collect(block.size);
        let mut users = Users::of(&self.context, block.number);
        if users.have_ended() && self.can_free_now() {
            // SAFETY: the commands that could use it have ended.
            return unsafe { block.free(&*self.context) };
        }
        self.change(|lists| lists.in_use.push_back((block, users)));
        Ok(())
    }

    /// Keeps a block that nothing uses once `last` has ended, for a later call to free.
    pub fn add_after(&self, block: Allocation, last: Option<Arc<Event>>) {
        let users = Users::ending_with(last);
        self.change(|lists| lists.in_use.push_back((block, users)));
    }

    /// Frees what has become ready, in a call that allocates or frees `size` bytes. No lock may be
    /// held.
    #[inline]
    pub fn collect(&self, size: usize) {
        if self.count.load(Relaxed) > 0 {
            self.collect_some(CHECKS + size / PAGE);
        }
    }

    /// As `collect`, for a wait, after which much is likely to be ready.
    #[inline]
    pub fn collect_after_wait(&self) {
        self.collect(64 * PAGE);
    }

    #[cold]
    fn collect_some(&self, checks: usize) {
        let mut checks = checks.min(self.count.load(Relaxed));
        while checks > 0
            && let Some((block, mut users)) = self.change(|lists| lists.in_use.pop_front())
        {
            if users.have_ended() {
                self.change(|lists| {
                    lists.unused_bytes += block.size.max(PAGE);
                    lists.unused.push(block);
                });
            } else {
                checks -= 1;
                self.change(|lists| lists.in_use.push_back((block, users)));
            }
        }
        let bytes = self.lists.lock().unused_bytes;
        if bytes > 0 && (self.can_free_now() || bytes > self.device_memory() / SHARE_OF_DEVICE) {
            self.release_unused();
        }
    }

    fn release_unused(&self) {
        let unused = self.change(|lists| {
            lists.unused_bytes = 0;
            std::mem::take(&mut lists.unused)
        });
        release_all(unused, &*self.context);
    }

    /// Waits for what can be freed, since an allocation of `size` bytes has failed. Returns false
    /// if that could not help.
    #[cold]
    pub fn make_room(&self, size: usize) -> bool {
        if self.count.load(Relaxed) == 0 || size > self.device_memory() {
            return false;
        }
        let deadline = Instant::now() + GRACE;
        for (block, mut users) in self.change(|lists| std::mem::take(&mut lists.in_use)) {
            users.wait(deadline);
            self.change(|lists| lists.in_use.push_back((block, users)));
        }
        self.collect_some(usize::MAX);
        self.release_unused();
        true
    }

    fn change<T>(&self, change: impl FnOnce(&mut Lists) -> T) -> T {
        let mut lists = self.lists.lock();
        let result = change(&mut lists);
        (self.count).store(lists.in_use.len() + lists.unused.len(), Relaxed);
        result
    }

    /// Whether the driver would free memory without waiting for other work.
    fn can_free_now(&self) -> bool {
        !self.context.free_waits_for_device() || activity::is_idle(&self.device.platform)
    }

    fn device_memory(&self) -> usize {
        self.device.number(DeviceInfo::GlobalMemSize).unwrap_or(0) as usize
    }
}

impl Drop for Retired {
    fn drop(&mut self) {
        struct Last(Vec<Allocation>, Arc<dyn backend::Context>);
        impl Drop for Last {
            fn drop(&mut self) {
                release_all(std::mem::take(&mut self.0), &*self.1);
            }
        }
        let Lists { in_use, unused, .. } = std::mem::take(self.lists.get_mut());
        let (mut blocks, mut users) = (unused, Events::new());
        for (block, its_users) in in_use {
            blocks.push(block);
            users.extend(its_users.into_events());
        }
        scheduler::keep_until(users, Last(blocks, self.context.clone()));
    }
}

pub(super) fn release_all(blocks: Vec<Allocation>, context: &dyn backend::Context) {
    for block in blocks {
        // SAFETY: the commands that could use it have ended.
        if let Err(error) = unsafe { block.free(context) } {
            trace::report(format_args!("memory could not be freed: {error}"));
        }
    }
}
