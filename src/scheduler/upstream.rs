//! What a command comes after on the other streams of its queue.
//!
//! A backend reports a fault only to a wait on the stream where it happened. But a wait for a
//! command must also report the faults of its dependencies, whichever streams they were given. So
//! each stream remembers the latest command that it has waited for on each of the others.

use crate::backend::NativeEvent;
use crate::base::error::{Result, merged};
use crate::scheduler::StreamSet;
use crate::scheduler::stream::Position;
use std::sync::Arc;

/// It has at most one entry for each stream. Events share it, so a change makes a new list.
#[derive(Clone, Default)]
pub(super) struct Upstream(Option<Arc<Vec<Entry>>>);

type Entry = (Position, Arc<dyn NativeEvent>);

impl Upstream {
    fn entries(&self) -> &[Entry] {
        self.0.as_deref().map_or(&[], Vec::as_slice)
    }

    /// Adds a command of another stream, and all that it comes after.
    pub fn add(&mut self, position: Position, native: &Arc<dyn NativeEvent>, its_own: &Self) {
        for (position, native) in its_own.entries() {
            self.keep_latest(*position, native);
        }
        self.keep_latest(position, native);
    }

    fn keep_latest(&mut self, position: Position, native: &Arc<dyn NativeEvent>) {
        let same_stream = |(known, _): &Entry| known.stream() == position.stream();
        let known = self.entries().iter().find(|entry| same_stream(entry));
        if known.is_none_or(|(known, _)| known.number() < position.number()) {
            let entries = Arc::make_mut(self.0.get_or_insert_default());
            entries.retain(|entry| !same_stream(entry));
            entries.push((position, native.clone()));
        }
    }

    /// Returns the faults of these commands, which have all ended, unless they are known already.
    pub fn faults(&self, streams: &StreamSet) -> Result<()> {
        let unknown = |(at, _): &&Entry| at.number() > streams.get(at.stream()).completed();
        let faults = self.entries().iter().filter(unknown);
        let wait = |(at, native): &Entry| {
            (streams.get(at.stream()).failures).add_to(native.wait(), at.number())
        };
        faults.map(wait).fold(Ok(()), merged)
    }

    pub fn note_ended(&self, streams: &StreamSet) {
        for (position, _) in self.entries() {
            streams.get(position.stream()).note_ended(position.number());
        }
    }
}
