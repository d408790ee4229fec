//! Immediate command lists.
//!
//! A list may run its commands in any order, so each waits for the event of the one before it.

use super::api::*;
use super::context::Native;
use super::device::Device;
use super::event::{DeviceClock, Event, Marker};
use super::kernel::Kernel;
use crate::backend::shared::fill::{self, Step};
use crate::backend::shared::{handle::Owned, lingering::Lingering, own};
use crate::backend::{self, Copy2d, Launch};
use crate::error::Result;
use crate::foreign::Foreign;
use parking_lot::Mutex;
use std::collections::VecDeque;
use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

pub struct Stream {
    queue: Arc<Queue>,
    device: Device,
    clock: Arc<DeviceClock>,
}

pub struct Queue {
    /// Its lock also keeps the list to one thread at a time.
    pending: Mutex<VecDeque<Command>>,
    /// The application has the list too, and its commands are not in the chain of events.
    lent: AtomicBool,
    list: Owned,
    /// For a list that is the application's to destroy.
    _owner: Option<Foreign>,
    context: Arc<Native>,
}

/// What the device may refer to until `signal` is set.
struct Command {
    signal: Arc<Event>,
    _waits: [Option<Arc<Event>>; 2],
    _operand: Option<Operand>,
}

/// A kernel, or a fill's pattern: the specification does not say that a driver copies that.
type Operand = Arc<dyn Send + Sync>;

/// What every append ends with: the event to signal, and how many to wait for, and which.
struct Links<'a>(&'a Event, u32, *mut ze_event_handle_t);

/// Calls one of the `zeCommandListAppend` functions.
macro_rules! append {
    ($function:ident($list:expr $(, $argument:expr)*), $links:expr) => {
        call!($function($list, $($argument,)* $links.0.raw(), $links.1, $links.2))
    };
}

/// A list may not be destroyed while it is busy.
static QUEUES: Lingering<Queue> = Lingering::new();

pub fn drain() {
    for queue in QUEUES.all() {
        let _ = queue.finish();
    }
    sweep(None);
}

pub fn sweep(ending: Option<&Arc<Queue>>) {
    if LIFELINE.check().is_ok() {
        QUEUES.sweep(ending, |queue| {
            queue.last().is_some_and(|last| !last.is_over())
        });
    }
}

/// Lets go of what finished commands hold, which otherwise waits for their queue's next use.
pub fn retire_all() {
    for queue in QUEUES.all() {
        retire(&mut queue.pending.lock(), usize::MAX);
    }
}

/// Forgets up to `most` finished commands.
fn retire(pending: &mut VecDeque<Command>, most: usize) {
    let finished = |command: &&Command| command.signal.is_over();
    let count = pending.iter().take(most).take_while(finished).count();
    pending.drain(..count);
}

impl Queue {
    fn raw(&self) -> ze_command_list_handle_t {
        self.list.get().cast()
    }

    fn last(&self) -> Option<Arc<Event>> {
        self.pending
            .lock()
            .back()
            .map(|command| command.signal.clone())
    }

    fn finish(&self) -> Result<()> {
        if self.lent.load(Relaxed) && !LIFELINE.has_ended() {
            self.add_barrier(None)?;
        }
        let Some(last) = self.last() else {
            return Ok(());
        };
        last.wait()?;
        retire(&mut self.pending.lock(), usize::MAX);
        Ok(())
    }

    /// Adds a command after the last one and after `other`, and returns its event.
    fn add(
        &self,
        operand: Option<Operand>,
        other: Option<&Arc<Event>>,
        append: impl FnOnce(ze_command_list_handle_t, Links<'_>) -> Result<()>,
    ) -> Result<Arc<Event>> {
        let mut pending = self.pending.lock();
        // Two for each one added keeps up with the device, at a cost that no backlog raises.
        retire(&mut pending, 2);
        if self.lent.load(Relaxed) {
            // SAFETY: the list is locked. With no events, a barrier waits for all before it.
            unsafe {
                call!(zeCommandListAppendBarrier(
                    self.raw(),
                    null_mut(),
                    0,
                    null_mut()
                ))
            }?;
        }
        let signal = Event::new(&self.context)?;
        let waits = [
            pending.back().map(|last| last.signal.clone()),
            other.cloned(),
        ];
        let (mut raw, mut count) = ([null_mut(); 2], 0);
        for event in waits.iter().flatten() {
            raw[count] = event.raw();
            count += 1;
        }
        let raw = if count == 0 {
            null_mut()
        } else {
            raw.as_mut_ptr()
        };
        append(self.raw(), Links(&signal, count as u32, raw))?;
        pending.push_back(Command {
            signal: signal.clone(),
            _waits: waits,
            _operand: operand,
        });
        Ok(signal)
    }

    fn add_barrier(&self, other: Option<&Arc<Event>>) -> Result<Arc<Event>> {
        // SAFETY: `add` holds the list and the events.
        self.add(None, other, |list, links| unsafe {
            append!(zeCommandListAppendBarrier(list), links)
        })
    }
}

impl Stream {
    pub fn new(context: &Arc<Native>, device: &Device) -> Result<Self> {
        let description = ze_command_queue_desc_t {
            ordinal: device.0.ordinal,
            mode: ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS,
            ..blank(ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC)
        };
        // SAFETY: the description is valid, and `QUEUES` holds the list while it is busy.
        let list = unsafe {
            create!(
                zeCommandListCreateImmediate(context.raw(), device.raw(), &description),
                zeCommandListDestroy
            )
        }?;
        Ok(Self::around(context, device, list, None))
    }

    pub fn around(
        context: &Arc<Native>,
        device: &Device,
        list: Owned,
        owner: Option<Foreign>,
    ) -> Self {
        let queue = QUEUES.add(Queue {
            pending: Mutex::default(),
            lent: AtomicBool::new(false),
            list,
            _owner: owner,
            context: context.clone(),
        });
        Self {
            queue,
            device: device.clone(),
            clock: DeviceClock::new(device),
        }
    }

    pub fn lend(&self) -> ze_command_list_handle_t {
        self.queue.lent.store(true, Relaxed);
        self.queue.raw()
    }

    /// Adds a command that needs nothing kept alive.
    fn add(
        &self,
        append: impl FnOnce(ze_command_list_handle_t, Links<'_>) -> Result<()>,
    ) -> Result<()> {
        self.queue.add(None, None, append).map(drop)
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        // The application may destroy its own list once that is idle, so exit must append nothing.
        self.queue.lent.store(false, Relaxed);
        sweep(Some(&self.queue));
    }
}

impl backend::Stream for Stream {
    unsafe fn launch(&self, kernel: &Arc<dyn backend::Kernel>, launch: &mut Launch) -> Result<()> {
        own::<Kernel>(&**kernel).launch(launch, |raw, groups| {
            // SAFETY: `add` holds the kernel, and the caller vouches for its arguments.
            let added = self
                .queue
                .add(Some(kernel.clone()), None, |list, links| unsafe {
                    append!(zeCommandListAppendLaunchKernel(list, raw, groups), links)
                });
            added.map(drop)
        })
    }

    unsafe fn copy(&self, copy: &Copy2d) -> Result<()> {
        let (mut runs, size) = fill::runs(copy);
        runs.try_for_each(|(to, from)| {
            let (to, from) = (to as *mut c_void, from as *const c_void);
            // SAFETY: the caller vouches for the memory.
            self.add(|list, links| unsafe {
                append!(zeCommandListAppendMemoryCopy(list, to, from, size), links)
            })
        })
    }

    unsafe fn fill(&self, destination: usize, pattern: &[u8], count: usize) -> Result<()> {
        let widest = self.device.0.widest_fill;
        let kept = Arc::new(pattern.to_vec());
        // SAFETY: `add` holds the pattern, and the caller vouches for the memory.
        fill::steps(destination, &kept, count, widest, |step| unsafe {
            match step {
                Step::Fill {
                    address,
                    pattern,
                    size,
                } => {
                    let (to, from) = (address as *mut c_void, pattern.as_ptr().cast());
                    let added = self.queue.add(Some(kept.clone()), None, |list, links| {
                        append!(
                            zeCommandListAppendMemoryFill(list, to, from, pattern.len(), size),
                            links
                        )
                    });
                    added.map(drop)
                }
                Step::Copy(copy) => self.copy(&copy),
            }
        })
    }

    fn prefetch(&self, address: usize, size: usize) -> Result<()> {
        // The hint has no event, so a barrier tells when the list is done with it.
        // SAFETY: `add` holds the list, and the driver checks the range.
        self.add(|list, links| unsafe {
            let _ = call!(zeCommandListAppendMemoryPrefetch(
                list,
                address as *const c_void,
                size
            ));
            append!(zeCommandListAppendBarrier(list), links)
        })
    }

    /// The advice is a `ze_memory_advice_t`.
    fn advise(&self, address: usize, size: usize, advice: i32) -> Result<()> {
        let (device, at) = (self.device.raw(), address as *const c_void);
        // SAFETY: as for `prefetch`.
        self.add(|list, links| unsafe {
            let _ = call!(zeCommandListAppendMemAdvise(
                list,
                device,
                at,
                size,
                advice as u32
            ));
            append!(zeCommandListAppendBarrier(list), links)
        })
    }

    fn mark(&self, timed: bool) -> Result<Arc<dyn backend::Marker>> {
        let timing = timed.then(|| self.clock.start());
        let event = if timed {
            // SAFETY: the event has a slot for the time, in host memory of this context.
            self.queue.add(None, None, |list, links| unsafe {
                append!(
                    zeCommandListAppendWriteGlobalTimestamp(list, links.0.timestamp()),
                    links
                )
            })
        } else {
            (self.queue.last()).map_or_else(|| self.queue.add_barrier(None), Ok)
        }?;
        Ok(Arc::new(Marker { event, timing }))
    }

    fn follow(&self, marker: &Arc<dyn backend::Marker>) -> Result<()> {
        let other = &own::<Marker>(&**marker).event;
        self.queue.add_barrier(Some(other)).map(drop)
    }

    fn finish(&self) -> Result<()> {
        self.queue.finish()
    }
}
