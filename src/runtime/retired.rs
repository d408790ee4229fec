//! USM that the program has freed, but that cannot go back to the driver yet.
//!
//! Programs free memory that a submitted kernel still uses, because CUDA's `cudaFree` waits for the
//! device. To wait here would hang a program whose running work waits for the thread that frees.
//! So the memory is kept until the commands submitted during its life have ended. Earlier commands
//! cannot know its address.
//!
//! Some drivers also stop every launch in the process during a free, until the device is idle.
//! Those get their memory back when it is idle already. That is why all of this happens in later
//! calls of the program's, and never on a thread of ours, which would race with its launches.

use super::event::{Event, Events, Stage};
use super::lane::Lane;
use super::{Device, Queue, graph, process};
use crate::abi::{DeviceInfo, UsmKind};
use crate::error::Result;
use crate::{backend, trace};
use parking_lot::Mutex;
use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

const PAGE: usize = 4096;
/// A call looks at this many allocations that are still in use, and at one more for each page that
/// it allocates or frees. So no call costs more as they pile up, yet large ones are soon collected.
const CHECKS: usize = 4;
/// Unused memory waits for an idle device only while it is less than this part of the device's.
const SHARE_OF_DEVICE: usize = 16;
/// How long an allocation that has failed waits for commands that are held on the host.
const GRACE: Duration = Duration::from_secs(2);

/// A block of USM that no longer belongs to the program.
pub(super) struct Freed {
    pub address: usize,
    pub size: usize,
    pub kind: UsmKind,
    pub device: Option<Arc<Device>>,
}

pub(super) struct Retired {
    /// The context's queues. A lane outlives its queue for as long as it has work.
    queues: Mutex<Vec<(Weak<Queue>, Weak<Lane>)>>,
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
    in_use: VecDeque<(Freed, Events)>,
    /// These wait for the device to be idle.
    unused: Vec<Freed>,
    unused_bytes: usize,
}

impl Retired {
    pub fn new(context: &Arc<dyn backend::Context>, device: &Arc<Device>) -> Self {
        Self {
            queues: Mutex::default(),
            lists: Mutex::default(),
            count: AtomicUsize::new(0),
            device: device.clone(),
            context: context.clone(),
        }
    }

    pub fn add_queue(&self, queue: &Arc<Queue>) {
        let mut queues = self.queues.lock();
        if queues.len() == queues.capacity() {
            queues.retain(|(_, lane)| lane.strong_count() > 0);
            let live = queues.len();
            queues.reserve(live);
        }
        queues.push((Arc::downgrade(queue), Arc::downgrade(&queue.lane)));
    }

    /// Frees the block now if it can, and otherwise later. `number` counts the context's
    /// allocations up to this one. No lock may be held.
    pub fn add(&self, block: Freed, number: u64) -> Result<()> {
        self.collect(block.size);
        let mut users = self.commands_since(number);
        if have_ended(&mut users) && self.can_free_now() {
            return block.release(&*self.context);
        }
        self.change(|lists| lists.in_use.push_back((block, users)));
        Ok(())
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
            if have_ended(&mut users) {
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
        if bytes > 0 && (self.can_free_now() || bytes > self.most_unused_bytes()) {
            let unused = self.change(|lists| {
                lists.unused_bytes = 0;
                std::mem::take(&mut lists.unused)
            });
            release_all(unused, &*self.context);
        }
    }

    /// Frees everything, since an allocation has failed. Returns false if there was nothing.
    ///
    /// A held command may be waiting for this very thread. If it stays held, the program is taken
    /// at its word: SYCL forbids freeing memory that a command has yet to use.
    #[cold]
    pub fn collect_all(&self) -> bool {
        let (mut users, blocks) = self.change(Lists::take_all);
        let deadline = Instant::now() + GRACE;
        users.retain(|user| {
            user.leaves_the_graph_within(deadline.saturating_duration_since(Instant::now()))
        });
        users.iter().for_each(Event::wait_on_behalf);
        let any = !blocks.is_empty();
        release_all(blocks, &*self.context);
        any
    }

    fn change<T>(&self, change: impl FnOnce(&mut Lists) -> T) -> T {
        let mut lists = self.lists.lock();
        let result = change(&mut lists);
        (self.count).store(lists.in_use.len() + lists.unused.len(), Relaxed);
        result
    }

    /// Events that cover the commands submitted since the allocation of this number was made.
    fn commands_since(&self, number: u64) -> Events {
        let upgrade =
            |(queue, lane): &(Weak<Queue>, Weak<Lane>)| Some((queue.clone(), lane.upgrade()?));
        let queues: Vec<_> = self.queues.lock().iter().filter_map(upgrade).collect();
        let mut events = Events::new();
        for (queue, lane) in queues {
            if lane.allocations_seen.load(Relaxed) >= number {
                // In this order, since a command moves from the graph to the lane.
                events.extend(queue.upgrade().iter().flat_map(|it| it.held_since(number)));
                events.extend(lane.unfinished());
            }
        }
        events
    }

    /// Whether the driver would free memory without waiting for other work.
    fn can_free_now(&self) -> bool {
        let is_idle = |lane: &Arc<Lane>| {
            !Arc::ptr_eq(&lane.device.platform, &self.device.platform)
                || lane.unfinished().is_none_or(|last| has_ended(&last))
        };
        !self.context.free_waits_for_device() || process::lanes().iter().all(is_idle)
    }

    fn most_unused_bytes(&self) -> usize {
        let memory = self.device.number(DeviceInfo::GlobalMemSize);
        memory.map_or(0, |memory| memory as usize / SHARE_OF_DEVICE)
    }
}

impl Drop for Retired {
    fn drop(&mut self) {
        struct Last(Vec<Freed>, Arc<dyn backend::Context>);
        impl Drop for Last {
            fn drop(&mut self) {
                release_all(std::mem::take(&mut self.0), &*self.1);
            }
        }
        let (users, blocks) = self.lists.get_mut().take_all();
        graph::keep_until(users, Last(blocks, self.context.clone()));
    }
}

impl Lists {
    fn take_all(&mut self) -> (Events, Vec<Freed>) {
        let Self {
            in_use,
            unused: mut blocks,
            ..
        } = std::mem::take(self);
        let mut all_users = Events::new();
        for (block, users) in in_use {
            blocks.push(block);
            all_users.extend(users);
        }
        (all_users, blocks)
    }
}

impl Freed {
    fn release(self, context: &dyn backend::Context) -> Result<()> {
        let device = self.device.as_ref().map(|device| &*device.backend);
        // SAFETY: it was allocated with these arguments, and the commands that could use it have ended.
        unsafe { context.free(device, self.kind, self.address as *mut u8, self.size) }
    }
}

fn release_all(blocks: Vec<Freed>, context: &dyn backend::Context) {
    for block in blocks {
        if let Err(error) = block.release(context) {
            trace::report(format_args!("memory could not be freed: {error}"));
        }
    }
}

fn has_ended(event: &Event) -> bool {
    event.poll() == Stage::Complete
}

/// Forgets the commands that have ended, so that each is asked about only until then.
fn have_ended(users: &mut Events) -> bool {
    while users.last().is_some_and(|last| has_ended(last)) {
        users.pop();
    }
    users.is_empty()
}
