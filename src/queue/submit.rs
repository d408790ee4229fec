//! The one path by which a command enters a queue.

use super::Queue;
use crate::base::abi::AccessMode;
use crate::base::error::Result;
use crate::command::{Command, HostKind, Ordering};
use crate::memory::{self, Accessor, Claimant, Guarded, Request};
use crate::queue::held::Held;
use crate::queue::usm::activity;
use crate::scheduler::{self, Event, Events, Outcome, Pending, Stage, Staging, StreamSet, pool};
use smallvec::SmallVec;
use std::mem::take;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

/// What a queue remembers in order to place its next command.
#[derive(Default)]
pub(super) struct Order {
    /// Every later command waits for it. It is the latest barrier, or on an in-order queue the
    /// latest command, if that was held.
    pub gate: Option<Arc<Event>>,
    /// The commands since the gate that were still held when their submission ended.
    pub held: Held,
    spare_event: Option<Arc<Event>>,
    /// The queue is on the list in `activity`, and had seen this many USM allocations by then.
    pub listed: Option<u64>,
}

/// One call of `submit`.
struct Submission<'a> {
    command: &'a mut Command,
    requests: &'a [Request<'a>],
    waits: &'a mut Events,
    /// What the scheduler is to start once the queue is unlocked, even if the submission fails.
    ready: &'a mut Vec<Box<Pending>>,
}

impl Queue {
    /// Submits a command that requires these accessors, and depends on these events.
    ///
    /// The command is borrowed, because moving it would be much of a launch's cost. What is left of
    /// it and of `waits` may hold the user's objects, so the caller drops that with no lock held.
    #[inline(always)]
    pub(super) fn submit(
        self: &Arc<Self>,
        command: &mut Command,
        required: &[Arc<Accessor>],
        waits: &mut Events,
    ) -> Result<Arc<Event>> {
        let mut requests = SmallVec::new();
        if !required.is_empty() {
            self.request(command, required, &mut requests);
        }
        if let Command::Host(_) = command {
            pool::ensure_thread()?;
        }
        let mut ready = Vec::new();
        let submission = Submission {
            command,
            requests: &requests,
            waits,
            ready: &mut ready,
        };
        let submitted = self.place(&mut self.order.lock(), submission);
        if !ready.is_empty() {
            scheduler::start(ready);
        }
        submitted
    }

    /// Says where the command needs each accessor's data.
    #[inline]
    fn request<'a>(
        &'a self,
        command: &mut Command,
        required: &'a [Arc<Accessor>],
        requests: &mut SmallVec<[Request<'a>; 4]>,
    ) {
        for (position, accessor) in required.iter().enumerate() {
            let mut request = accessor.request(&self.context, self.device());
            match command {
                Command::Host(it) if it.kind == HostKind::Task || accessor.for_host_task => {
                    request.device = None
                }
                Command::UpdateHost(target) if *target == position => {
                    (request.device, request.mode) = (None, AccessMode::Read)
                }
                _ => {}
            }
            requests.push(request);
        }
        if required.iter().any(|accessor| accessor.has_mutex()) {
            Guarded::wrap(command, required, requests, &self.context, &self.streams);
        }
        // A buffer may need the device memory that freed allocations still take.
        self.retired.collect(0);
    }

    /// Orders a command after its dependencies, and starts it if it can.
    ///
    /// If every dependency is complete, or is one that the device can wait for, the command goes to
    /// a stream on this thread. Otherwise the scheduler holds it until they are out of the way. The
    /// caller holds the queue's lock, so commands keep the order in which they were submitted.
    #[inline(always)]
    fn place(self: &Arc<Self>, order: &mut Order, mut it: Submission<'_>) -> Result<Arc<Event>> {
        let allocations_seen = self.context.allocations.made();
        if order.listed != Some(allocations_seen) {
            (self.streams.allocations_seen).store(allocations_seen, Relaxed);
            if order.listed.replace(allocations_seen).is_none() {
                activity::list(self);
            }
        }
        let spare = order.spare_event.take();
        let event = spare.unwrap_or_else(|| Event::held(Some(self.streams.clone())));
        event.start_profiling();
        let (ordering, barrier) = (
            it.command.ordering(),
            matches!(it.command, Command::Barrier | Command::ProfilingTag(_)),
        );
        self.find_dependencies(order, &event, &mut it, ordering, barrier)?;

        let issues_now = match ordering {
            // A native command runs the user's code, which must not happen under the lock.
            Ordering::Stream if matches!(it.command, Command::Host(_)) => false,
            Ordering::Stream => can_start(it.waits, Some(&self.streams)),
            Ordering::IdleStream => can_start(it.waits, None),
            Ordering::Host => false,
        };
        if issues_now {
            let unused = &mut order.spare_event;
            let (position, issued) = self.streams.issue(&event, it.command, it.waits, unused);
            // Other threads can have seen the event only through a buffer.
            match it.requests.is_empty() {
                true => event.set_position(position),
                false => it.ready.extend(event.release(Outcome::Issued(position))),
            }
            if barrier && !self.in_order {
                order.gate = Some(event.clone());
            }
            return issued.map(|()| event);
        }

        self.may_hold.store(true, Relaxed);
        if self.in_order || barrier {
            order.gate = Some(event.clone());
        } else {
            order.held.add(event.clone(), allocations_seen);
        }
        if ordering == Ordering::IdleStream
            && let Some(staging) = Staging::redirect(it.command, &self.streams, it.waits)
        {
            staging.issue(&self.streams, &event, it.command, it.waits, self.clone())?;
        } else {
            let pending = Pending::new(event.clone(), take(it.waits), take(it.command));
            it.ready.extend(scheduler::defer_download(
                pending.submitted_to(self.clone()),
            ));
        }
        Ok(event)
    }

    /// Adds to the waits what the command's buffers and the queue's own order demand.
    #[inline(always)]
    fn find_dependencies(
        &self,
        order: &mut Order,
        event: &Arc<Event>,
        it: &mut Submission<'_>,
        ordering: Ordering,
        barrier: bool,
    ) -> Result<()> {
        let waits = &mut *it.waits;
        let waits_for_all = barrier && waits.is_empty();
        if !waits.is_empty() {
            event.detail.lock().wait_list = waits.iter().map(Arc::downgrade).collect();
        }
        if !it.requests.is_empty() {
            let claimant = Claimant {
                event,
                streams: (ordering != Ordering::Host).then_some(&self.streams),
                waits,
                transfers: it.ready,
            };
            it.command.bind(&memory::claim(it.requests, claimant)?);
        }
        let gate = order.gate.take();
        if let Some(gate) = gate.filter(|gate| gate.stage() != Stage::Complete) {
            order.gate = (!self.in_order && !barrier).then(|| gate.clone());
            waits.push(gate);
            // On an in-order queue the gate is the latest command, and so stands for all the others.
            if self.in_order {
                return Ok(());
            }
        }
        if waits_for_all {
            waits.extend(order.held.take_all());
        }
        // This comes after the held commands, since a command moves from there to a stream.
        let waits_for_streams = match ordering {
            Ordering::Stream => waits_for_all && !self.in_order,
            Ordering::IdleStream => self.streams.only().is_some(),
            Ordering::Host => self.in_order,
        };
        if waits_for_streams {
            waits.extend(self.streams.unfinished());
        }
        Ok(())
    }
}

/// Whether all the dependencies are out of the way, as [`scheduler::is_past`] has it, and none failed.
#[inline(always)]
fn can_start(waits: &[Arc<Event>], streams: Option<&StreamSet>) -> bool {
    let is_past = |wait: &Arc<Event>| scheduler::is_past(wait, streams) && wait.failure().is_none();
    waits.is_empty() || waits.iter().all(is_past)
}
