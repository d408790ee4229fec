//! Waiting for an event, and asking how far it has got.

use super::{Actor, Event, Events, Holder, Stage, StreamSet, pool};
use crate::base::abi::EventStatus;
use crate::base::error::{Result, merged};
use crate::base::trace;
use crate::ensure;
use crate::scheduler::upstream::Upstream;
use crate::scheduler::{agenda, deferred};
use std::sync::Arc;
use std::time::Duration;

/// How long a wait lasts before it asks whether the waiting thread itself is in the way.
const SUSPICIOUS: Duration = Duration::from_secs(1);

impl Event {
    /// Fails if the device reports a fault in this command, or in work of its queue that it follows.
    pub fn wait(self: &Arc<Self>) -> Result<()> {
        ensure!(
            self.node().is_none(),
            Invalid,
            "the event names a node of a graph, and never completes; wait for the event of the graph's submission"
        );
        self.wait_for_release()?;
        if let Some(waited) = self.wait_for_device(|outcome, _| outcome) {
            return waited;
        }
        self.failure().map_or(Ok(()), |error| {
            // Whoever catches it here must not meet it again when the queue ends.
            (self.streams.iter()).for_each(|streams| streams.errors.withdraw(&error));
            Err(error)
        })
    }

    /// A wait that the user did not ask for. A fault becomes an asynchronous error of the command's
    /// queue. No lock may be held.
    pub fn wait_on_behalf(self: &Arc<Self>) {
        self.wait_while_held();
        self.wait_if_issued();
    }

    /// As `wait_on_behalf`, but it does nothing for an event that is held.
    pub(super) fn wait_if_issued(&self) {
        self.wait_for_device(|outcome, streams| {
            if let Err(error) = outcome {
                streams.errors.push(error);
            }
        });
    }

    /// Waits if the command is in flight. `report` is given the faults before the command counts as
    /// complete, so that whoever sees it complete also sees its errors.
    fn wait_for_device<T>(&self, report: impl FnOnce(Result<()>, &StreamSet) -> T) -> Option<T> {
        let ((stream, number), streams) = (self.in_flight()?, self.streams.as_deref()?);
        let own = stream.failures.add_to(stream.block_on(self), number);
        let upstream = match streams.has_others() {
            true => self.detail.lock().upstream.clone(),
            false => Upstream::default(),
        };
        let reported = report(merged(upstream.faults(streams), own), streams);
        upstream.note_ended(streams);
        stream.note_ended(number);
        Some(reported)
    }

    /// As `wait_for_release`, but a fault becomes an asynchronous error.
    pub fn wait_while_held(self: &Arc<Self>) {
        if let (Err(error), Some(streams)) = (self.wait_for_release(), &self.streams) {
            streams.errors.push(error);
        }
    }

    /// Waits until the event is no longer held. For a deferred command that includes a wait for the
    /// device, which may report a fault.
    pub fn wait_for_release(self: &Arc<Self>) -> Result<()> {
        if self.stage() != Stage::Held {
            return Ok(());
        }
        deferred::run_here(self)?;
        let mut warned = false;
        while !self.is_released_within(SUSPICIOUS) {
            pool::help_if_starved();
            // Not an error, because the accessor may have been moved to another thread.
            if !warned && let Some(cause) = self.blocked_by_this_thread() {
                warned = true;
                trace::report(format_args!("{cause}"));
            }
        }
        Ok(())
    }

    /// Waits for at most `limit`, and returns whether the event is no longer held.
    pub fn is_released_within(self: &Arc<Self>, limit: Duration) -> bool {
        if self.stage() == Stage::Held {
            agenda::before_blocking();
            pool::retry();
            pool::blocked_on(self, || {
                let held = |_: &mut _| self.stage() == Stage::Held;
                (self.released).wait_while_for(&mut self.detail.lock(), held, limit);
            });
        }
        self.stage() != Stage::Held
    }

    fn blocked_by_this_thread(self: &Arc<Self>) -> Option<&'static str> {
        const ACCESSOR: &str = "this thread is waiting for a command that its own host_accessor \
            blocks; the wait ends only when that accessor is destroyed, so end its scope before waiting";
        const TASK: &str = "a host task is waiting for itself, or for a command that follows it, and \
            so will never end; within it, neither wait for its queue nor make a host_accessor to its buffers";
        let mut next = Some(self.clone());
        while let Some(event) = next.filter(|event| event.stage() == Stage::Held) {
            let holder = event.detail.lock().holder.clone();
            next = match holder {
                Holder::Dependency(dependency) => dependency.upgrade(),
                Holder::HostAccessor(it) => return (it == Actor::current()).then_some(ACCESSOR),
                Holder::HostTask(it) => return (it == Actor::current()).then_some(TASK),
                Holder::Scheduler => None,
            };
        }
        None
    }

    /// Asks the device, where `stage` tells only what is known already. No lock may be held.
    pub fn poll(&self) -> Stage {
        // Only a wait collects a fault, so one follows even though it has nothing to wait for.
        if (self.in_flight()).is_some_and(|(stream, _)| stream.has_reached(self)) {
            self.wait_if_issued();
        }
        self.stage()
    }

    /// As `poll`, but it leaves any fault for a wait to report.
    pub fn has_ended(&self) -> bool {
        match self.in_flight() {
            Some((stream, _)) => stream.has_reached(self),
            None => self.stage() == Stage::Complete,
        }
    }

    /// As `poll`, for a program that asks in place of waiting. It makes sure that the command gets on.
    pub fn query(self: &Arc<Self>) -> Stage {
        pool::retry();
        super::start(deferred::take(self));
        let stage = self.poll();
        if stage == Stage::Issued
            && self.device().is_some_and(|it| it.behavior.works_in_waits)
            && !std::mem::replace(&mut self.detail.lock().has_waiter, true)
        {
            // A thread of the pool now waits for the command, and so works on it.
            super::join(Events::from_iter([self.clone()]));
        }
        stage
    }

    pub fn status(self: &Arc<Self>) -> EventStatus {
        match self.query() {
            Stage::Held if !matches!(self.detail.lock().holder, Holder::HostTask(_)) => {
                EventStatus::Submitted
            }
            Stage::Held | Stage::Issued => EventStatus::Running,
            Stage::Complete => EventStatus::Complete,
        }
    }
}
