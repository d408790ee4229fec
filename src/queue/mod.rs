//! Queues, and what is submitted to them: command groups and command graphs.
//!
//! A [`Handler`] builds and checks a command. [`Queue::submit`] then finds what the command depends
//! on, and gives it to a stream or to the scheduler. Every command of a user's takes that path.

mod graph;
mod handler;
mod held;
mod interop;
mod launch_queries;
mod profiling_tag;
mod submit;
#[cfg(test)]
mod tests;
pub mod usm;

pub use graph::{DynamicParameter, ExecutableGraph, Graph};
pub use handler::{
    ArgumentValue, Handler, HostTask, Location, Object, ReductionNeeds, report_accessor,
};

use crate::backend::{self, Priority, StreamOptions};
use crate::base::abi::Aspect;
use crate::base::error::{Result, merged};
use crate::base::reserve;
use crate::base::spare::Spare;
use crate::base::tag::{Kind, Tag};
use crate::command::HostCall;
use crate::platform::{AsyncHandler, Context, Device};
use crate::scheduler::{AsyncErrors, Event, Events, OpenStreams, Stage, StreamSetOptions, pool};
use crate::{ensure, program, trace};
use graph::Recorder;
use parking_lot::Mutex;
use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use submit::Order;
use usm::{PoolSet, Retired};

#[repr(C)]
pub struct Queue {
    tag: Tag,
    /// This is "the queue's lock".
    order: Mutex<Order>,
    /// It is false if no command is held, which spares a wait that lock.
    may_hold: AtomicBool,
    /// The last command group's handler, so that the next one allocates nothing.
    spare_handler: Spare<Handler>,
    streams: OpenStreams,
    views: interop::Views,
    /// These two are the context's, kept here to spare each wait a search.
    retired: Arc<Retired>,
    pools: Arc<PoolSet>,
    pub context: Arc<Context>,
    pub in_order: bool,
    /// `None` if the user asked for no priority, which works like the normal one.
    pub priority: Option<Priority>,
    recorder: Mutex<Option<Recorder>>,
    /// It spares every submission the recorder's lock.
    has_recorder: AtomicBool,
    /// The user's handles. Commands keep the queue too, so its own count cannot tell.
    handles: AtomicUsize,
}

#[derive(Default)]
pub struct QueueOptions {
    pub in_order: bool,
    pub profiling: bool,
    pub priority: Option<Priority>,
    pub handler: Option<AsyncHandler>,
    /// Serves if neither the queue nor its context has a handler.
    pub default_handler: Option<AsyncHandler>,
    /// A stream over a queue of the application's, to use in place of new ones.
    pub stream: Option<Box<dyn backend::Stream>>,
}

impl Queue {
    pub fn new(
        context: Arc<Context>,
        device: &Arc<Device>,
        options: QueueOptions,
    ) -> Result<Arc<Self>> {
        reserve::check()?;
        context.position(device)?;
        ensure!(
            !options.profiling || device.has(Aspect::QueueProfiling),
            FeatureNotSupported,
            "{device} cannot time commands; check aspect::queue_profiling first"
        );
        let handler = options
            .handler
            .or(context.handler.clone())
            .or(options.default_handler);
        let set = StreamSetOptions {
            out_of_order: !options.in_order,
            stream: StreamOptions {
                timed: options.profiling,
                priority: options.priority.unwrap_or_default(),
            },
            given: options.stream,
        };
        let streams = OpenStreams::new(&context, device, AsyncErrors::new(handler), set)?;
        trace!(Queue, "created on {device}");
        if program::preload(&context, device) && device.behavior.pageable_copies_block {
            // Copies to and from ordinary memory need these, and each costs as much as many launches.
            drop(context.pinned.take());
            drop(pool::ensure_thread());
        }
        Ok(Arc::new(Self {
            tag: Tag::new(Kind::Queue),
            order: Mutex::default(),
            may_hold: AtomicBool::new(false),
            spare_handler: Spare::new(),
            streams,
            views: interop::Views::default(),
            retired: Retired::of(&context),
            pools: PoolSet::of(&context),
            context,
            in_order: options.in_order,
            priority: options.priority,
            recorder: Mutex::new(None),
            has_recorder: AtomicBool::new(false),
            handles: AtomicUsize::new(0),
        }))
    }

    /// The queue that a host function's command was submitted to.
    fn of(call: &HostCall<'_>) -> Arc<Self> {
        let queue = call.queue.and_then(|queue| queue.clone().downcast().ok());
        queue.expect("a user's command has a queue")
    }

    #[inline]
    pub fn add_handle(&self) {
        self.handles.fetch_add(1, Relaxed);
    }

    /// For the user the queue ends with its last handle, and SYCL then hands over its errors.
    #[inline]
    pub fn remove_handle(&self) {
        if self.handles.fetch_sub(1, AcqRel) == 1 {
            // Polling collects the faults of the kernels that have finished.
            self.streams.unfinished().for_each(|last| _ = last.poll());
            self.streams.errors.close();
        }
    }

    pub fn device(&self) -> &Arc<Device> {
        &self.streams.device
    }

    pub fn is_profiling(&self) -> bool {
        self.streams.is_profiling()
    }

    #[inline]
    fn may_record(&self) -> bool {
        self.has_recorder.load(Acquire)
    }

    fn set_recorder(&self, recorder: Option<Recorder>) {
        let mut slot = self.recorder.lock();
        self.has_recorder.store(recorder.is_some(), Release);
        *slot = recorder;
    }

    /// Waits for the commands submitted before the call. Fails if the device reports a fault.
    pub fn wait(&self) -> Result<()> {
        ensure!(
            self.recording().is_none(),
            Invalid,
            "a queue that is recording runs nothing, so it cannot be waited for; call end_recording first"
        );
        let outcome = match self.may_hold.load(Acquire) {
            true => merged(self.wait_for_held(), self.streams.finish()),
            false => self.streams.finish(),
        };
        self.pools.trim_after_wait();
        self.retired.collect_after_wait();
        outcome
    }

    /// Waits until each command submitted so far is on a stream, or has ended.
    fn wait_for_held(&self) -> Result<()> {
        let mut order = self.order.lock();
        let Order { held, gate, .. } = &mut *order;
        let gate = gate.iter().filter(|gate| gate.stage() == Stage::Held);
        let held = Events::from_iter(held.all().chain(gate).cloned());
        self.may_hold.store(!held.is_empty(), Release);
        drop(order);
        // The latest comes first, because the others have usually ended by the time that it has.
        let released = held.iter().rev().map(Event::wait_for_release);
        released.fold(Ok(()), merged)
    }

    pub fn is_empty(&self) -> bool {
        let done = |event: Arc<Event>| event.query() == Stage::Complete;
        pool::retry();
        let mut order = self.order.lock();
        let (nothing_held, gate) = (order.held.is_empty(), order.gate.clone());
        drop(order);
        nothing_held && gate.is_none_or(done) && self.streams.unfinished().all(done)
    }

    pub fn throw_asynchronous(&self) -> Result<()> {
        self.streams.errors.deliver()
    }
}
