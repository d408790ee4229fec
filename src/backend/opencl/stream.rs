//! In-order command queues and their events.

use super::api::*;
use super::context::{Context, LARGEST_TYPE, Memory};
use super::device::Device;
use super::kernel::Kernel;
use super::outcomes::{Outcomes, is_complete};
use crate::backend::shared::fill::{self, Step};
use crate::backend::shared::handle::Owned;
use crate::backend::shared::lingering::Lingering;
use crate::backend::shared::own;
use crate::backend::{self, Copy2d, Launch, Priority, StreamOptions};
use crate::base::clock;
use crate::base::error::Result;
use crate::process::driver_guard;
use opencl3::event::get_event_profiling_data;
use parking_lot::Mutex;
use std::ffi::c_void;
use std::ptr::{null, null_mut};
use std::sync::atomic::{
    AtomicBool, AtomicI64,
    Ordering::{AcqRel, Relaxed, Release},
};
use std::sync::{Arc, OnceLock, Weak};

pub struct Stream {
    queue: Arc<Queue>,
    pub memory: Arc<Memory>,
    /// See `Device::skew`.
    skew: Arc<AtomicI64>,
    /// The application has added commands, which the latest event of ours may not cover.
    has_native_work: AtomicBool,
}

struct Queue {
    outcomes: Mutex<Outcomes>,
    handle: Owned,
    /// A queue from the application may be out of order, and then needs a barrier before each
    /// command.
    in_order: bool,
}

pub struct NativeEvent {
    pub event: Owned,
    queue: Weak<Queue>,
    /// Whether its queue is in order.
    in_order: bool,
    timing: Option<Timing>,
}

struct Timing {
    /// The host's clock before and after the marker was enqueued.
    enqueued: [u64; 2],
    skew: Arc<AtomicI64>,
    time: OnceLock<Result<u64>>,
}

/// Releasing a busy queue would block on some drivers, and hide its work from `drain`. So this
/// keeps the queues of dropped streams.
static QUEUES: Lingering<Queue> = Lingering::new();

pub fn drain() {
    for queue in QUEUES.all() {
        let _ = queue.finish();
    }
}

/// Sleeps until a flushed command ends. A thread that waits for an out-of-order queue inside
/// Intel's CPU driver helps with the work, and can end up waiting for itself.
fn wait_outside_driver(event: &Owned) -> Result<()> {
    extern "C" fn wake(_: cl_event, _: cl_int, ended: *mut c_void) {
        // SAFETY: the reference that was given up below, and the driver calls this once.
        let _ = unsafe { Arc::from_raw(ended.cast::<OnceLock<()>>()) }.set(());
    }
    let ended = Arc::new(OnceLock::<()>::new());
    let data = Arc::into_raw(ended.clone()).cast_mut().cast();
    call!(clSetEventCallback(
        event.get(),
        CL_COMPLETE,
        Some(wake),
        data
    ))?;
    ended.wait();
    Ok(())
}

impl Queue {
    fn finish(&self) -> Result<()> {
        let (queue, mut event) = (self.handle.get(), null_mut());
        if self.in_order {
            // On CPU drivers the waiting thread helps with the work here, but not in clWaitForEvents.
            return call!(clFinish(queue));
        }
        call!(clEnqueueMarkerWithWaitList(queue, 0, null(), &mut event))?;
        let event = owned!(event, clReleaseEvent);
        call!(clFlush(queue))?;
        wait_outside_driver(&event)?;
        call!(clWaitForEvents(1, &event.get()))
    }
}

impl Stream {
    pub fn new(context: &Context, device: &Device, options: StreamOptions) -> Result<Self> {
        let flags = if options.timed {
            CL_QUEUE_PROFILING_ENABLE
        } else {
            0
        };
        let mut properties = [CL_QUEUE_PROPERTIES.into(), flags, 0, 0, 0];
        let priority = match options.priority {
            Priority::Low => Some(CL_QUEUE_PRIORITY_LOW_KHR),
            Priority::Normal => None,
            Priority::High => Some(CL_QUEUE_PRIORITY_HIGH_KHR),
        };
        if let Some(priority) = priority.filter(|_| device.has_extension("cl_khr_priority_hints")) {
            (properties[2], properties[3]) = (CL_QUEUE_PRIORITY_KHR, priority.into());
        }
        let (raw, properties) = (context.handle.get(), properties.as_ptr());
        let handle = create!(
            clCreateCommandQueueWithProperties(raw, device.id.0, properties),
            clReleaseCommandQueue
        )?;
        Ok(Self::around(context, device, handle, true))
    }

    pub fn around(context: &Context, device: &Device, handle: Owned, in_order: bool) -> Self {
        Self {
            queue: QUEUES.add(Queue {
                outcomes: Mutex::new(Outcomes::new(device)),
                handle,
                in_order,
            }),
            memory: context.memory.clone(),
            skew: device.skew.clone(),
            has_native_work: AtomicBool::new(false),
        }
    }

    pub fn raw(&self) -> cl_command_queue {
        self.queue.handle.get()
    }

    /// Adds a command, which is given the queue and the place for its event, and starts it.
    #[inline]
    pub fn add(
        &self,
        command: impl FnOnce(cl_command_queue, *mut cl_event) -> Result<()>,
    ) -> Result<()> {
        let (queue, mut event) = (self.queue.handle.get(), null_mut());
        if !self.queue.in_order {
            call!(clEnqueueBarrierWithWaitList(queue, 0, null(), null_mut()))?;
        }
        command(queue, &mut event)?;
        let event = owned!(event, clReleaseEvent);
        let flushed = call!(clFlush(queue));
        self.queue.outcomes.lock().add(event);
        driver_guard::stay_ahead();
        flushed
    }

    fn last_event(&self) -> Result<Option<Owned>> {
        let retain = |last: &Owned| {
            call!(clRetainEvent(last.get())).map(|()| owned!(last.get(), clReleaseEvent))
        };
        self.queue.outcomes.lock().last().map(retain).transpose()
    }

    unsafe fn fill_natively(&self, address: usize, pattern: &[u8], size: usize) -> Result<()> {
        let (to, from, width) = (
            address as *mut c_void,
            pattern.as_ptr().cast(),
            pattern.len(),
        );
        self.add(|queue, event| match &self.memory.usm {
            Some(usm) => call_extension("clEnqueueMemFillINTEL", usm.fill, |fill| {
                // SAFETY: the driver copies the pattern, and the caller vouches for the memory.
                unsafe { fill(queue, to, from, width, size, 0, null(), event) }
            }),
            None => {
                call!(clEnqueueSVMMemFill(
                    queue,
                    to,
                    from,
                    width,
                    size,
                    0,
                    null(),
                    event
                ))
            }
        })
    }

    /// Drivers fill only their own allocations, so other memory gets the first bytes by a copy, and
    /// further copies repeat them.
    unsafe fn fill_by_copies(&self, to: usize, pattern: &[u8], count: usize) -> Result<()> {
        extern "C" fn free_seed(_: cl_event, _: cl_int, seed: *mut c_void) {
            // SAFETY: boxed below, and the copy that read it has ended.
            drop(unsafe { Box::from_raw(seed.cast::<Vec<u8>>()) });
        }
        let seed = fill::seed(pattern, count);
        let first = Copy2d::contiguous(to, seed.as_ptr() as usize, seed.len());
        // SAFETY: the seed lives until the copy ends, and the caller vouches for the rest.
        let copy = |copy| unsafe { backend::Stream::copy(self, &copy) };
        // A failure leaks the seed, since the copy may have been enqueued all the same.
        let seed = Box::into_raw(Box::new(seed)).cast();
        copy(first)?;
        if let Some(event) = self.last_event()? {
            call!(clSetEventCallback(
                event.get(),
                CL_COMPLETE,
                Some(free_seed),
                seed
            ))?;
        }
        fill::doublings(to, first.width, pattern.len() * count).try_for_each(copy)
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        if GUARD.check().is_ok() {
            let pending = |last: &Owned| matches!(is_complete(last), Ok(false));
            let is_busy = |queue: &Queue| queue.outcomes.lock().last().is_some_and(pending);
            QUEUES.sweep(Some(&self.queue), is_busy);
        }
    }
}

impl backend::Stream for Stream {
    unsafe fn launch(&self, kernel: &Arc<dyn backend::Kernel>, launch: &mut Launch) -> Result<()> {
        let dimensions = launch.grid.dimensions;
        own::<Kernel>(&**kernel).launch(launch, |piece| {
            self.add(|queue, event| {
                call!(clEnqueueNDRangeKernel(
                    queue,
                    piece.kernel,
                    dimensions,
                    piece.offset.as_ptr(),
                    piece.global.as_ptr(),
                    piece.local.as_ref().map_or(null(), |local| local.as_ptr()),
                    0,
                    null(),
                    event
                ))
            })
        })
    }

    unsafe fn copy(&self, copy: &Copy2d) -> Result<()> {
        let (mut runs, size) = fill::runs(copy);
        runs.try_for_each(|(to, from)| {
            let (to, from) = (to as *mut c_void, from as *const c_void);
            self.add(|queue, event| match &self.memory.usm {
                Some(usm) => call_extension("clEnqueueMemcpyINTEL", usm.copy, |copy| {
                    // SAFETY: the caller vouches for the memory.
                    unsafe { copy(queue, CL_FALSE, to, from, size, 0, null(), event) }
                }),
                None => {
                    call!(clEnqueueSVMMemcpy(
                        queue,
                        CL_FALSE,
                        to,
                        from,
                        size,
                        0,
                        null(),
                        event
                    ))
                }
            })
        })
    }

    unsafe fn fill(&self, destination: usize, pattern: &[u8], count: usize) -> Result<()> {
        if !self.memory.holds(destination) {
            // SAFETY: the caller's promise.
            return unsafe { self.fill_by_copies(destination, pattern, count) };
        }
        // SAFETY: each step stays inside the memory that the caller vouches for.
        fill::steps(destination, pattern, count, LARGEST_TYPE, |step| unsafe {
            match step {
                Step::Fill {
                    address,
                    pattern,
                    size,
                } => self.fill_natively(address, pattern, size),
                Step::Copy(copy) => self.copy(&copy),
            }
        })
    }

    fn prefetch(&self, address: usize, size: usize) -> Result<()> {
        if let Some(usm) = &self.memory.usm {
            // It is a hint, so a driver may refuse it.
            let _ = self.add(|queue, event| {
                call_extension("clEnqueueMigrateMemINTEL", usm.migrate, |migrate| {
                    // SAFETY: the driver checks the range, and changes no contents.
                    unsafe { migrate(queue, address as *const _, size, 0, 0, null(), event) }
                })
            });
        }
        Ok(())
    }

    fn add_native_work(&self, work: &mut dyn FnMut() -> Result<()>) -> Result<()> {
        let queue = self.raw();
        if !self.queue.in_order {
            call!(clEnqueueBarrierWithWaitList(queue, 0, null(), null_mut()))?;
        }
        let added = work();
        // `record_event` adds the marker, under the runtime's lock. One that was added here could
        // replace the event of a later command from another thread as the latest.
        self.has_native_work.store(true, Release);
        let flushed = call!(clFlush(queue));
        driver_guard::stay_ahead();
        added.and(flushed)
    }

    fn record_event(&self, timed: bool) -> Result<Arc<dyn backend::NativeEvent>> {
        let mut timing = None;
        let has_native_work = self.has_native_work.swap(false, AcqRel);
        if timed || has_native_work || self.queue.outcomes.lock().last().is_none() {
            let marked = self.add(|queue, event| {
                let before = clock::now();
                call!(clEnqueueMarkerWithWaitList(queue, 0, null(), event))?;
                timing = Some(Timing {
                    enqueued: [before, clock::now()],
                    skew: self.skew.clone(),
                    time: OnceLock::new(),
                });
                Ok(())
            });
            marked.inspect_err(|_| self.has_native_work.store(true, Release))?;
        }
        let event = present("clEnqueueMarkerWithWaitList", self.last_event()?)?;
        Ok(Arc::new(NativeEvent {
            event,
            queue: Arc::downgrade(&self.queue),
            in_order: self.queue.in_order,
            timing,
        }))
    }

    fn wait_for_event(&self, awaited: &Arc<dyn backend::NativeEvent>) -> Result<()> {
        let other = own::<NativeEvent>(&**awaited).event.get();
        self.add(|queue, event| call!(clEnqueueBarrierWithWaitList(queue, 1, &other, event)))
    }

    fn finish(&self) -> Result<()> {
        if GUARD.has_ended() {
            return Ok(());
        }
        let waited = self.queue.finish();
        driver_guard::stay_ahead();
        self.queue.outcomes.lock().collect().and(waited)
    }
}

impl backend::NativeEvent for NativeEvent {
    fn is_complete(&self) -> Result<bool> {
        if GUARD.has_ended() {
            return Ok(true);
        }
        let complete = is_complete(&self.event)?;
        if complete {
            // Only a wait makes the command's writes visible to the host; its status does not.
            call!(clWaitForEvents(1, &self.event.get()))?;
        }
        Ok(complete)
    }

    fn wait(&self) -> Result<()> {
        if GUARD.has_ended() {
            return Ok(());
        }
        if !self.in_order {
            wait_outside_driver(&self.event)?;
        }
        let waited = call!(clWaitForEvents(1, &self.event.get()));
        driver_guard::stay_ahead();
        let collect = |queue: Arc<Queue>| queue.outcomes.lock().collect();
        let collected = self.queue.upgrade().map_or(Ok(()), collect);
        // The events' own statuses say more than the call's.
        collected.and(is_complete(&self.event)).and(waited)
    }

    fn time(&self) -> Result<u64> {
        let ask = |name| {
            let run = || get_event_profiling_data(self.event.get(), name);
            query("clGetEventProfilingInfo", run).map(|bytes| number(&bytes) as i64)
        };
        let untimed = || failure("clGetEventProfilingInfo", CL_PROFILING_INFO_NOT_AVAILABLE);
        let timing = self.timing.as_ref().ok_or_else(untimed)?;
        let place = || {
            // The device noted the marker's arrival between two readings of the host's clock.
            // The skew is changed only as much as is needed to agree with both, which keeps
            // intervals exact.
            let queued = ask(CL_PROFILING_COMMAND_QUEUED)?;
            let [least, most] = timing.enqueued.map(|host| host as i64 - queued);
            let skew = timing.skew.load(Relaxed).clamp(least, most);
            timing.skew.store(skew, Relaxed);
            Ok((ask(CL_PROFILING_COMMAND_END)?.max(queued) + skew) as u64)
        };
        timing.time.get_or_init(place).clone()
    }
}
