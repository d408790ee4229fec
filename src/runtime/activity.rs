//! Which queues have work, and which of that work may use a USM allocation.
//!
//! Nothing here takes a fault from a device: that is left for the program's own wait to report.

use super::event::{Event, Events};
use super::held::Span;
use super::lane::Lane;
use super::{Platform, Queue};
use crate::backend;
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};
use std::time::Instant;

/// The queues that have had a submission since they were last seen idle, by their lane's address.
/// A lane outlives its queue for as long as it has work.
struct Active {
    queues: BTreeMap<usize, (Weak<Queue>, Weak<Lane>)>,
    /// Those that have ended are removed when there are this many.
    prune_at: usize,
}

/// It is locked after a queue, and nothing is locked after it.
static ACTIVE: Mutex<Active> = Mutex::new(Active {
    queues: BTreeMap::new(),
    prune_at: 0,
});

#[cold]
pub(super) fn list(queue: &Arc<Queue>) {
    let Active { queues, prune_at } = &mut *ACTIVE.lock();
    if queues.len() >= *prune_at {
        queues.retain(|_, (_, lane)| lane.strong_count() > 0);
        *prune_at = 2 * queues.len() + 8;
    }
    let lane: &Arc<Lane> = &queue.lane;
    let entry = (Arc::downgrade(queue), Arc::downgrade(lane));
    queues.insert(Arc::as_ptr(lane).addr(), entry);
}

pub(super) fn unlist(lane: &Arc<Lane>) {
    ACTIVE.lock().queues.remove(&Arc::as_ptr(lane).addr());
}

/// The queues that are not idle. The others leave the list, so that they cost nothing next time.
fn active() -> Vec<(Weak<Queue>, Arc<Lane>)> {
    let mut found = Vec::new();
    ACTIVE.lock().queues.retain(|_, (queue, lane)| {
        let lane = lane.upgrade().map(|lane| found.push((queue.clone(), lane)));
        lane.is_some()
    });
    found.retain(|(queue, lane)| match queue.upgrade() {
        Some(queue) => !queue.unlist_if_idle(),
        None if lane.is_idle() => {
            unlist(lane);
            false
        }
        None => true,
    });
    found
}

/// Whether no queue has work on any device of the platform.
pub(super) fn is_idle(platform: &Arc<Platform>) -> bool {
    let is_busy =
        |lane: &Arc<Lane>| Arc::ptr_eq(&lane.device.platform, platform) && !lane.is_idle();
    !active().iter().any(|(_, lane)| is_busy(lane))
}

/// The commands that were submitted during an allocation's life. Earlier ones cannot know its address.
pub(super) struct Users {
    /// Queues on which some of them may still be held. Such commands are not listed one by one, or
    /// freeing many allocations behind many commands would cost their product.
    queues: Vec<(Weak<Queue>, Arc<Lane>, Span)>,
    events: Events,
}

impl Users {
    /// `number` counts the context's allocations up to this one.
    pub fn of(context: &Arc<dyn backend::Context>, number: u64) -> Self {
        let (mut queues, mut events) = (Vec::new(), Events::new());
        for (queue, lane) in active() {
            if lane.belongs_to(context) && lane.allocations_seen.load(Relaxed) >= number {
                match queue.upgrade() {
                    Some(live) => queues.push((queue, lane, live.held_since(number))),
                    None => events.extend(lane.unfinished()),
                }
            }
        }
        Self { queues, events }
    }

    /// One of the commands that has not ended. Those that have are forgotten.
    fn unfinished(&mut self) -> Option<Arc<Event>> {
        while let Some((queue, lane, span)) = self.queues.last() {
            let (held, gate) = queue
                .upgrade()
                .map(|it| it.held_in(span))
                .unwrap_or_default();
            if held.is_some() {
                return held;
            }
            // The lane comes second, since a command moves from the graph to there.
            self.events
                .extend(gate.into_iter().chain(lane.unfinished()));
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
            && event.leaves_the_graph_within(deadline.saturating_duration_since(Instant::now()))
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
