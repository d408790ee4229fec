//! Which queues have work, and which of that work may use a USM allocation.
//!
//! Nothing here takes a fault from a device: that is left for the program's own wait to report.

use crate::backend;
use crate::platform::Platform;
use crate::queue::Queue;
use crate::queue::held::Span;
use crate::scheduler::{Event, Events, Stage, StreamSet};
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};
use std::time::Instant;

/// The queues that have had a submission since they were last seen idle, by the address of their
/// streams. Those outlive their queue for as long as they have work.
struct Active {
    queues: BTreeMap<usize, (Weak<Queue>, Weak<StreamSet>)>,
    /// The entries of queues that have ended are removed when the map has this many.
    prune_at: usize,
}

/// It is locked after a queue, and nothing is locked after it.
static ACTIVE: Mutex<Active> = Mutex::new(Active {
    queues: BTreeMap::new(),
    prune_at: 0,
});

#[cold]
pub fn list(queue: &Arc<Queue>) {
    let Active { queues, prune_at } = &mut *ACTIVE.lock();
    if queues.len() >= *prune_at {
        queues.retain(|_, (_, streams)| streams.strong_count() > 0);
        *prune_at = 2 * queues.len() + 8;
    }
    let streams: &Arc<StreamSet> = &queue.streams;
    let entry = (Arc::downgrade(queue), Arc::downgrade(streams));
    queues.insert(Arc::as_ptr(streams).addr(), entry);
}

fn unlist(streams: &Arc<StreamSet>) {
    ACTIVE.lock().queues.remove(&Arc::as_ptr(streams).addr());
}

/// The queues that are not idle. The others leave the list, so that they cost nothing next time.
fn active() -> Vec<(Weak<Queue>, Arc<StreamSet>)> {
    let mut found = Vec::new();
    ACTIVE.lock().queues.retain(|_, (queue, streams)| {
        let streams = streams
            .upgrade()
            .map(|streams| found.push((queue.clone(), streams)));
        streams.is_some()
    });
    found.retain(|(queue, streams)| match queue.upgrade() {
        Some(queue) => !queue.unlist_if_idle(),
        None if streams.is_idle() => {
            unlist(streams);
            false
        }
        None => true,
    });
    found
}

impl Queue {
    /// The commands so far that were submitted after the USM allocation of this number was made.
    fn held_since(&self, allocation: u64) -> Span {
        self.order.lock().held.since(allocation)
    }

    /// One of those commands that is still held, and the gate, which may stand for others of them.
    fn held_in(&self, span: &Span) -> (Option<Arc<Event>>, Option<Arc<Event>>) {
        let mut order = self.order.lock();
        (order.held.last_in(span), order.gate.clone())
    }

    /// Leaves the list until the next submission, if all its commands have ended.
    fn unlist_if_idle(&self) -> bool {
        let mut order = self.order.lock();
        let is_open = (order.gate.as_ref()).is_none_or(|gate| gate.stage() != Stage::Held);
        let idle = is_open && order.held.is_empty() && self.streams.is_idle();
        if idle && order.listed.take().is_some() {
            unlist(&self.streams);
        }
        idle
    }
}

/// Whether no queue has work on any device of the platform.
pub(super) fn is_idle(platform: &Arc<Platform>) -> bool {
    let is_busy = |streams: &Arc<StreamSet>| {
        Arc::ptr_eq(&streams.device.platform, platform) && !streams.is_idle()
    };
    !active().iter().any(|(_, streams)| is_busy(streams))
}

/// The commands that were submitted during an allocation's life. Earlier ones cannot know its address.
pub(super) struct Users {
    /// Queues on which some of them may still be held. Such commands are not listed one by one, or
    /// freeing many allocations behind many commands would cost their product.
    queues: Vec<(Weak<Queue>, Arc<StreamSet>, Span)>,
    events: Events,
}

impl Users {
    /// `number` counts the context's allocations up to this one.
    pub fn of(context: &Arc<dyn backend::Context>, number: u64) -> Self {
        let (mut queues, mut events) = (Vec::new(), Events::new());
        for (queue, streams) in active() {
            if streams.belongs_to(context) && streams.allocations_seen.load(Relaxed) >= number {
                match queue.upgrade() {
                    Some(live) => queues.push((queue, streams, live.held_since(number))),
                    None => events.extend(streams.unfinished()),
                }
            }
        }
        Self { queues, events }
    }

    /// The commands that are known to end no later than `last`.
    pub fn ending_with(last: Option<Arc<Event>>) -> Self {
        let (queues, events) = (Vec::new(), Events::from_iter(last));
        Self { queues, events }
    }

    /// One of the commands that has not ended. Those that have are forgotten.
    fn unfinished(&mut self) -> Option<Arc<Event>> {
        while let Some((queue, streams, span)) = self.queues.last() {
            let (held, gate) = queue
                .upgrade()
                .map(|it| it.held_in(span))
                .unwrap_or_default();
            if held.is_some() {
                return held;
            }
            // The streams come second, since a command moves from the scheduler to there.
            self.events
                .extend(gate.into_iter().chain(streams.unfinished()));
            self.queues.pop();
        }
        while self.events.last().is_some_and(|last| last.has_ended()) {
            self.events.pop();
        }
        self.events.last().cloned()
    }

    /// No lock may be held.
    pub fn have_ended(&mut self) -> bool {
        self.unfinished().is_none()
    }

    /// Waits for the devices. A command that is held may be waiting for this very thread, so those
    /// are waited for only until `deadline`.
    pub fn wait(&mut self, deadline: Instant) {
        while let Some(event) = self.unfinished()
            && event.is_released_within(deadline.saturating_duration_since(Instant::now()))
        {
            event.wait_on_behalf();
        }
    }

    /// For a context that is ending, and so has no queues.
    pub fn into_events(mut self) -> Events {
        self.unfinished();
        self.events
    }
}
