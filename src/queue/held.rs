//! The commands of an out-of-order queue that wait on the host, in the order of their submission.

use crate::scheduler::{Event, Stage};
use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::Arc;

/// How many USM allocations the context had made when a command was submitted, and the command's
/// number on its queue. Both only grow.
type Position = (u64, u64);

/// Some consecutive commands.
pub type Span = RangeInclusive<Position>;

#[derive(Default)]
pub struct Held {
    /// Some may have been released since.
    commands: BTreeMap<Position, Arc<Event>>,
    added: u64,
    /// Released commands are removed when the map has this many, so each costs a constant on average.
    prune_at: usize,
}

fn is_held(event: &Event) -> bool {
    event.stage() == Stage::Held
}

impl Held {
    pub fn add(&mut self, event: Arc<Event>, allocations_seen: u64) {
        if self.commands.len() >= self.prune_at {
            self.prune();
        }
        self.added += 1;
        self.commands.insert((allocations_seen, self.added), event);
    }

    fn prune(&mut self) {
        self.commands.retain(|_, event| is_held(event));
        self.prune_at = 2 * self.commands.len() + 8;
    }

    pub fn is_empty(&mut self) -> bool {
        self.last_in(&((0, 0)..=(u64::MAX, u64::MAX))).is_none()
    }

    #[inline]
    pub fn all(&mut self) -> impl Iterator<Item = &Arc<Event>> {
        if !self.commands.is_empty() {
            self.prune();
        }
        self.commands.values()
    }

    pub fn take_all(&mut self) -> impl Iterator<Item = Arc<Event>> {
        std::mem::take(&mut self.commands).into_values()
    }

    /// The commands so far that were submitted after the allocation of this number was made.
    pub fn since(&self, allocation: u64) -> Span {
        let last = self.commands.last_key_value().map(|(last, _)| *last);
        (allocation, 0)..=last.unwrap_or_default().max((allocation, 0))
    }

    /// The latest of those commands that is still held.
    pub fn last_in(&mut self, span: &Span) -> Option<Arc<Event>> {
        loop {
            let (&position, event) = self.commands.range(span.clone()).next_back()?;
            if is_held(event) {
                return Some(event.clone());
            }
            self.commands.remove(&position);
        }
    }
}
