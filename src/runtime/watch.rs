//! The commands that wait on the host for a lane's tickets. One thread usually serves them all.

use super::event::{Event, Stage};
use super::graph::Node;
use std::collections::BTreeMap;
use std::sync::Arc;

#[derive(Default)]
pub(super) struct Watch {
    parked: BTreeMap<u64, (Arc<Event>, Vec<Box<Node>>)>,
    /// The tickets that threads are blocked on.
    watched: Vec<u64>,
}

impl Watch {
    /// Returns an event if a thread must now call `wait` on it.
    #[must_use]
    pub fn park(&mut self, event: Arc<Event>, ticket: u64, node: Box<Node>) -> Option<Watcher> {
        self.parked
            .entry(ticket)
            .or_insert((event, Vec::new()))
            .1
            .push(node);
        self.next()
    }

    /// A thread that waits for a later ticket cannot serve an earlier one: the later work may
    /// depend, unknown to us, on what is parked.
    fn next(&mut self) -> Option<Watcher> {
        let (&ticket, (event, _)) = self.parked.first_key_value()?;
        self.watched
            .iter()
            .all(|watched| *watched > ticket)
            .then(|| {
                self.watched.push(ticket);
                Watcher {
                    event: event.clone(),
                    ticket,
                }
            })
    }
}

pub(super) struct Watcher {
    event: Arc<Event>,
    ticket: u64,
}

impl Watcher {
    /// Blocks until the ticket has finished, frees what waited, and returns the next watcher.
    #[must_use]
    pub fn wait(self, freed: &mut impl Extend<Box<Node>>) -> Option<Self> {
        let lane = self.event.lane.as_ref()?;
        if self.event.stage() != Stage::Complete {
            lane.wait_on_behalf(&self.event, self.ticket);
        }
        let mut watch = lane.watch.lock();
        watch.watched.retain(|watched| *watched != self.ticket);
        while let Some(entry) = watch.parked.first_entry()
            && *entry.key() <= lane.completed()
        {
            freed.extend(entry.remove().1);
        }
        watch.next()
    }
}
