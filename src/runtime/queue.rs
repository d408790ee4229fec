//! Orders commands, and issues them on the calling thread whenever their dependencies allow.
//!
//! Both kinds of queue have one lane. An out-of-order queue differs in that a command which waits
//! on the host does not hold back later ones.
//!
//! Locks are taken in this order: queue, buffers by address, lane, event.

use super::async_errors::{AsyncErrors, AsyncHandler};
use super::event::{Event, Events, Outcome, Stage};
use super::graph::{self, Node};
use super::held::{Held, Span};
use super::lane::OpenLane;
use super::recording::Recorder;
use super::spare::Spare;
use super::storage::{self, Claimant};
use super::submission::{Submission, Task};
use super::{Context, Device, Handler, activity, pool};
use crate::abi::Aspect;
use crate::backend::Stream;
use crate::error::Result;
use crate::tag::{Kind, Tag};
use crate::{ensure, reserve, trace};
use parking_lot::Mutex;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

#[repr(C)]
pub struct Queue {
    tag: Tag,
    order: Mutex<Order>,
    /// The last command group's handler, so that the next one allocates nothing.
    pub(super) spare_handler: Spare<Handler>,
    pub(super) lane: OpenLane,
    pub context: Arc<Context>,
    pub in_order: bool,
    pub(super) recorder: Mutex<Option<Recorder>>,
    /// Spares every submission that lock.
    has_recorder: AtomicBool,
    /// The user's handles. Commands keep the queue too, so its own count cannot tell.
    handles: AtomicUsize,
}

#[derive(Default)]
struct Order {
    /// What every later command waits for.
    gate: Option<Arc<Event>>,
    /// Commands since the gate that entered the graph.
    held: Held,
    spare_event: Option<Arc<Event>>,
    /// It is on the list in `activity`, and had seen this many USM allocations by then.
    listed: Option<u64>,
}

#[derive(Default)]
pub struct QueueOptions {
    pub in_order: bool,
    pub profiling: bool,
    pub handler: Option<AsyncHandler>,
    /// Serves if neither the queue nor its context has a handler.
    pub default_handler: Option<AsyncHandler>,
    /// One over a queue of the application's, to use in place of a new one.
    pub stream: Option<Box<dyn Stream>>,
}

impl Queue {
    pub fn new(
        context: Arc<Context>,
        device: &Arc<Device>,
        options: QueueOptions,
    ) -> Result<Arc<Self>> {
        reserve::check()?;
        let variables = context.variables(device)?;
        ensure!(
            !options.profiling || device.has(Aspect::QueueProfiling),
            FeatureNotSupported,
            "{device} cannot time commands; check aspect::queue_profiling first"
        );
        let handler = options
            .handler
            .or(context.handler.clone())
            .or(options.default_handler);
        let lane = OpenLane::new(
            &context.backend,
            device,
            options.profiling,
            AsyncErrors::new(handler),
            options.stream,
        )?;
        lane.use_variables(variables);
        trace!(Queue, "created on {device}");
        Ok(Arc::new(Self {
            tag: Tag::new(Kind::Queue),
            order: Mutex::default(),
            lane,
            context,
            in_order: options.in_order,
            spare_handler: Spare::new(),
            recorder: Mutex::new(None),
            has_recorder: AtomicBool::new(false),
            handles: AtomicUsize::new(0),
        }))
    }

    #[inline]
    pub fn add_handle(&self) {
        self.handles.fetch_add(1, Ordering::Relaxed);
    }

    /// For the user the queue ends with its last handle, and SYCL then hands over its errors.
    #[inline]
    pub fn remove_handle(&self) {
        if self.handles.fetch_sub(1, Ordering::AcqRel) == 1 {
            // Polling collects the faults of the kernels that have finished.
            self.lane.unfinished().inspect(|last| _ = last.poll());
            self.lane.errors.close();
        }
    }

    pub fn device(&self) -> &Arc<Device> {
        &self.lane.device
    }

    pub fn is_profiling(&self) -> bool {
        self.lane.profiling
    }

    #[inline]
    pub(super) fn may_record(&self) -> bool {
        self.has_recorder.load(Ordering::Acquire)
    }

    pub(super) fn set_recorder(&self, recorder: Option<Recorder>) {
        let mut slot = self.recorder.lock();
        self.has_recorder
            .store(recorder.is_some(), Ordering::Release);
        *slot = recorder;
    }

    /// The caller drops what is left of the submission, which may be the user's objects, after the
    /// locks are gone.
    #[inline(always)]
    pub(super) fn submit(
        self: &Arc<Self>,
        submission: Submission<'_, impl Task>,
    ) -> Result<Arc<Event>> {
        if !submission.requests.is_empty() {
            // A buffer may need the device memory that freed allocations still take.
            self.context.retired.collect(0);
        }
        let mut nodes = Vec::new();
        let submitted = self.place(&mut self.order.lock(), submission, &mut nodes);
        if !nodes.is_empty() {
            graph::start(nodes);
        }
        submitted
    }

    #[inline(always)]
    fn place(
        self: &Arc<Self>,
        order: &mut Order,
        Submission {
            mut task,
            waits,
            requests,
            barrier,
        }: Submission<'_, impl Task>,
        nodes: &mut Vec<Box<Node>>,
    ) -> Result<Arc<Event>> {
        let allocations_seen = self.context.allocations.made();
        if order.listed != Some(allocations_seen) {
            (self.lane.allocations_seen).store(allocations_seen, Ordering::Relaxed);
            if order.listed.replace(allocations_seen).is_none() {
                activity::list(self);
            }
        }
        let spare = order.spare_event.take();
        let event = spare.unwrap_or_else(|| Event::held(Some(self.lane.clone())));
        if self.lane.profiling {
            event.start_profiling();
        }
        let waits_for_all = barrier && waits.is_empty();
        if !waits.is_empty() {
            event.detail.lock().wait_list = waits.iter().map(Arc::downgrade).collect();
        }
        if !requests.is_empty() {
            let claimant = Claimant {
                event: &event,
                on_lane: task.patience().is_some(),
                waits,
                transfers: nodes,
            };
            task.bind(&storage::claim(requests, claimant)?);
        }
        if let Some(gate) = order
            .gate
            .take()
            .filter(|gate| gate.stage() != Stage::Complete)
        {
            order.gate = (!self.in_order && !barrier).then(|| gate.clone());
            waits.push(gate);
        }
        if waits_for_all {
            waits.extend(order.held.take_all());
        }
        let patience = task.patience();
        if patience.unwrap_or(self.in_order) {
            waits.extend(self.lane.unfinished());
        }

        let lane = Some(&**self.lane).filter(|_| patience == Some(false));
        let is_past = |wait: &Arc<Event>| graph::is_past(wait, lane) && wait.failure().is_none();
        if patience.is_some() && waits.iter().all(is_past) {
            let (ticket, issued) = task.issue(&self.lane, &event, waits, &mut order.spare_event);
            if requests.is_empty() {
                event.set_ticket(ticket);
            } else {
                for parked in event.release(Outcome::Issued(ticket)) {
                    nodes.push(parked);
                }
            }
            if barrier && !self.in_order {
                order.gate = Some(event.clone());
            }
            return issued.map(|()| event);
        }

        if self.in_order || barrier {
            order.gate = Some(event.clone());
        } else {
            order.held.add(event.clone(), allocations_seen);
        }
        nodes.push(Node::new(
            event.clone(),
            std::mem::take(waits),
            task.into_work(),
            Some(self.clone()),
        ));
        Ok(event)
    }

    /// The commands submitted so far that are not on the lane yet.
    fn held(&self) -> Events {
        let Order { held, gate, .. } = &mut *self.order.lock();
        held.all().chain(&*gate).cloned().collect()
    }

    /// The commands so far that were submitted after the USM allocation of this number was made.
    pub(super) fn held_since(&self, allocation: u64) -> Span {
        self.order.lock().held.since(allocation)
    }

    /// One of those commands that is still held, and the gate, which may stand for others of them.
    pub(super) fn held_in(&self, span: &Span) -> (Option<Arc<Event>>, Option<Arc<Event>>) {
        let mut order = self.order.lock();
        (order.held.last_in(span), order.gate.clone())
    }

    /// Leaves the list in `activity` until the next submission, if all its commands have ended.
    pub(super) fn unlist_if_idle(&self) -> bool {
        let mut order = self.order.lock();
        let is_open = (order.gate.as_ref()).is_none_or(|gate| gate.stage() != Stage::Held);
        let idle = is_open && order.held.is_empty() && self.lane.is_idle();
        if idle && order.listed.take().is_some() {
            activity::unlist(&self.lane);
        }
        idle
    }

    /// Waits for the commands submitted before the call. Fails if the device reports a fault.
    pub fn wait(&self) -> Result<()> {
        ensure!(
            self.recording().is_none(),
            Invalid,
            "a queue that is recording runs nothing, so it cannot be waited for; call end_recording first"
        );
        // The latest first: by the time it ends, the others usually have.
        self.held().iter().rev().for_each(Event::wait_while_held);
        let finished = self.lane.finish();
        self.context.retired.collect_after_wait();
        finished
    }

    pub fn is_empty(&self) -> bool {
        let done = |event: Arc<Event>| event.poll() == Stage::Complete;
        pool::retry();
        let mut order = self.order.lock();
        let (nothing_held, gate) = (order.held.is_empty(), order.gate.clone());
        drop(order);
        nothing_held && gate.is_none_or(done) && self.lane.unfinished().is_none_or(done)
    }

    pub fn throw_asynchronous(&self) -> Result<()> {
        self.lane.errors.deliver()
    }
}
