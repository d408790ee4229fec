//! The commands that wait on the host for a stream's commands to end. One thread usually serves them all.

use super::{Event, Pending};
use std::collections::BTreeMap;
use std::sync::Arc;

#[derive(Default)]
pub(super) struct Watch {
    parked: BTreeMap<u64, (Arc<Event>, Vec<Box<Pending>>)>,
    /// The sequence numbers that threads are blocked on.
    watched: Vec<u64>,
}

impl Watch {
    /// Returns a watcher if a thread must now call `wait` on it.
    #[must_use]
    pub fn park(
        &mut self,
        event: Arc<Event>,
        number: u64,
        pending: Box<Pending>,
    ) -> Option<Watcher> {
        self.parked
            .entry(number)
            .or_insert((event, Vec::new()))
            .1
            .push(pending);
        self.next()
    }

    /// A thread that waits for a later number cannot serve an earlier one: the later kernel may be
    /// spinning on a flag that one of the parked commands sets.
    fn next(&mut self) -> Option<Watcher> {
        let (&number, (event, _)) = self.parked.first_key_value()?;
        self.watched
            .iter()
            .all(|watched| *watched > number)
            .then(|| {
                self.watched.push(number);
                Watcher {
                    event: event.clone(),
                    number,
                }
            })
    }
}

pub(super) struct Watcher {
    event: Arc<Event>,
    number: u64,
}

impl Watcher {
    /// Blocks until that command has ended, frees what waited, and returns the next watcher.
    #[must_use]
    pub fn wait(self, freed: &mut impl Extend<Box<Pending>>) -> Option<Self> {
        let stream = self.event.stream()?;
        self.event.wait_if_issued();
        let mut watch = stream.watch.lock();
        watch.watched.retain(|watched| *watched != self.number);
        while let Some(entry) = watch.parked.first_entry()
            && *entry.key() <= stream.completed()
        {
            freed.extend(entry.remove().1);
        }
        watch.next()
    }
}
