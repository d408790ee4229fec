//! A stretch of a buffer that is current in the same places, and has the same users.

use crate::scheduler::{Event, Events, Stage, Stream};
use smallvec::SmallVec;
use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

/// A new reader looks among this many for one that it can stand in for.
const RECENT_READERS: usize = 4;
/// Segments with more readers than this are not merged, since comparing them would cost too much.
const MANY_READERS: usize = 64;

/// The write or transfer after which a place is current. `None` if it is current already.
type Arrival = Option<Arc<Event>>;

#[derive(Clone)]
pub struct Segment {
    /// The places that are current: where it was last written, and then where it was transferred
    /// to. Empty until the first write. After a merge, a place may be listed once for each stream.
    pub copies: SmallVec<[(usize, Arrival); 1]>,
    /// Since the last write.
    readers: Vec<Arc<Event>>,
    /// Transfers that may still fail, although a later write already counts on their data. With each
    /// is the place that it reads, where the contents are still whole if it does fail. Each waits for
    /// the one before it.
    at_risk: VecDeque<(Arc<Event>, usize)>,
}

fn has_failed(event: &Event) -> bool {
    event.failure().is_some()
}

/// Whether it will end, or has ended, with no help from the host. Only then can it no longer fail.
pub fn is_under_way(event: &Event) -> bool {
    event.stage() != Stage::Held && !has_failed(event)
}

impl Segment {
    pub fn new(current: Option<usize>) -> Self {
        Self {
            copies: current.map(|place| (place, None)).into_iter().collect(),
            readers: Vec::new(),
            at_risk: VecDeque::new(),
        }
    }

    /// What a reader at that place waits for.
    #[inline]
    pub fn arrivals_at(&self, place: usize) -> impl Iterator<Item = &Arc<Event>> {
        let copies = self.copies.iter().filter(move |(at, _)| *at == place);
        copies.flat_map(|(_, arrival)| arrival)
    }

    pub fn arrivals(&self) -> impl Iterator<Item = &Arc<Event>> {
        self.copies.iter().flat_map(|(_, arrival)| arrival)
    }

    pub fn readers(&self) -> impl Iterator<Item = &Arc<Event>> {
        self.readers.iter().filter(|reader| !has_failed(reader))
    }

    /// What a writer waits for.
    pub fn users(&self) -> impl Iterator<Item = &Arc<Event>> {
        self.arrivals().chain(self.readers())
    }

    /// A reader that is expected on `stream` stands in for the one before it there. That one joins the new
    /// reader's `waits`, so that it is still waited for if the new one fails and never runs.
    pub fn add_reader(&mut self, event: &Arc<Event>, stream: Option<&Stream>, waits: &mut Events) {
        let readers = &mut self.readers;
        if readers.last().is_some_and(|last| Arc::ptr_eq(last, event)) {
            return;
        }
        let mut recent = readers.len().saturating_sub(RECENT_READERS)..readers.len();
        if let Some(stream) = stream
            && let Some(earlier) = recent.rfind(|index| readers[*index].is_issued_on(stream))
        {
            waits.push(readers.remove(earlier));
        }
        if readers.len() == readers.capacity() {
            self.prune_readers(waits);
        }
        self.readers.push(event.clone());
    }

    /// Keeps the readers that are held, and the latest on each stream. Those that have finished leave
    /// through `spent`, since the last event of a stream must be dropped with no lock held.
    #[cold]
    fn prune_readers(&mut self, spent: &mut Events) {
        let readers = &mut self.readers;
        let finished = readers.extract_if(.., |reader| reader.stage() == Stage::Complete);
        spent.extend(finished.filter(|reader| !has_failed(reader)));
        let mut latest = HashMap::new();
        for (stream, number) in readers.iter().filter_map(|reader| position(reader)) {
            let known = latest.entry(stream).or_insert(number);
            *known = number.max(*known);
        }
        let is_outdated = |(stream, number)| latest.get(&stream).is_some_and(|it| number < *it);
        readers.retain(|reader| !position(reader).is_some_and(is_outdated));
        readers.reserve(readers.len());
    }

    pub fn set_writer(&mut self, event: &Arc<Event>, place: usize, keeps_contents: bool) {
        if let Some(&(written, _)) = self.copies.first().filter(|(written, _)| *written != place)
            && keeps_contents
        {
            let transfer = self.arrivals_at(place).next().cloned();
            self.at_risk.extend(transfer.map(|it| (it, written)));
        }
        self.readers.clear();
        self.copies.clear();
        self.copies.push((place, Some(event.clone())));
    }

    /// Forgets what failed, so that later commands get the last contents that were whole.
    #[inline]
    pub fn recover(&mut self) {
        if self.at_risk.is_empty() && !self.arrivals().any(|arrival| has_failed(arrival)) {
            return;
        }
        // A write that did not run leaves its place as it was; a transfer that did not leaves nothing.
        let mut is_write = true;
        self.copies.retain(|(_, arrival)| {
            let failed = arrival.take_if(|arrival| has_failed(arrival)).is_some();
            std::mem::take(&mut is_write) || !failed
        });
        // Second, because a transfer fails before the writes that built on it.
        while (self.at_risk.pop_front_if(|(it, _)| is_under_way(it))).is_some() {}
        if let Some(&(_, whole)) = self.at_risk.front().filter(|(it, _)| has_failed(it)) {
            self.readers
                .extend(self.copies.drain(..).filter_map(|(_, arrival)| arrival));
            self.copies.push((whole, None));
            self.at_risk.clear();
        }
    }

    /// Becomes a segment that stands for `other` too, and returns whether it could.
    ///
    /// A user of either half may then wait for device work on the other half, which ends by itself.
    /// It never waits for a command that is held there, since that may be waiting for this user.
    /// Events that have finished leave through `spent`, as in `prune_readers`.
    pub fn absorb(&mut self, other: &Self, spent: &mut Events) -> bool {
        let is_simple = |it: &Self| it.at_risk.is_empty() && it.readers.len() <= MANY_READERS;
        if !is_simple(self) || !is_simple(other) {
            return false;
        }
        let Some(copies) = self.shared_copies(other) else {
            return false;
        };
        if !self.held_readers().eq(other.held_readers()) {
            return false;
        }
        let is_spent = |it: &&Arc<Event>| it.stage() == Stage::Complete && !has_failed(it);
        spent.extend(
            self.arrivals()
                .chain(other.users())
                .filter(is_spent)
                .cloned(),
        );
        // The write or transfer behind a copy that is dropped still uses the memory.
        let is_dropped = |(place, _): &&(usize, Arrival)| copies.iter().all(|(at, _)| at != place);
        let dropped = self.copies.iter().chain(&other.copies).filter(is_dropped);
        let arrivals = dropped.flat_map(|(_, arrival)| arrival);
        let users = arrivals.chain(&other.readers);
        let users: Vec<_> = users
            .filter(|it| it.stage() == Stage::Issued)
            .cloned()
            .collect();
        self.readers.splice(..0, users);
        self.copies = copies;
        if self.readers.len() > RECENT_READERS {
            self.readers.dedup_by(|a, b| Arc::ptr_eq(a, b));
            self.prune_readers(spent);
        }
        true
    }

    fn held_readers(&self) -> impl Iterator<Item = *const Event> {
        let held = self.readers.iter().filter(|it| it.stage() == Stage::Held);
        held.map(Arc::as_ptr)
    }

    /// The places where both segments are current, unless that depends on a held command.
    fn shared_copies(&self, other: &Self) -> Option<SmallVec<[(usize, Arrival); 1]>> {
        let identity =
            |(place, arrival): &(usize, Arrival)| (*place, arrival.as_ref().map(Arc::as_ptr));
        if (self.copies.iter().map(identity)).eq(other.copies.iter().map(identity)) {
            return Some(self.copies.clone());
        }
        if !(self.arrivals().chain(other.arrivals())).all(|it| is_under_way(it)) {
            return None;
        }
        // Bytes that were never written may hold anything, so they are current everywhere.
        if self.copies.is_empty() || other.copies.is_empty() {
            return Some(self.copies.iter().chain(&other.copies).cloned().collect());
        }
        let is_in = |it: &Self, place| it.copies.iter().any(|(at, _)| *at == place);
        let mut copies = SmallVec::<[(usize, Arrival); 1]>::new();
        for (place, arrival) in self.copies.iter().chain(&other.copies) {
            if !is_in(self, *place) || !is_in(other, *place) {
                continue;
            }
            // On one stream, the later command stands for the earlier.
            let own = arrival.as_deref().and_then(position);
            let stream_of =
                |arrival: &Arrival| Some(arrival.as_ref()?.stream().map(std::ptr::from_ref));
            let arrival = &arrival.clone().filter(|_| own.is_some());
            let is_alike = |(at, known): &&mut (usize, Arrival)| {
                at == place
                    && (known.is_none() || own.is_none() || stream_of(known) == stream_of(arrival))
            };
            match copies.iter_mut().find(is_alike) {
                Some((_, known)) if known.as_deref().and_then(position) < own => {
                    known.clone_from(arrival)
                }
                Some(_) => {}
                None => copies.push((*place, arrival.clone())),
            }
        }
        (!copies.is_empty()).then_some(copies)
    }
}

/// The stream and sequence number of a command that has been issued, and is not known to have finished.
fn position(event: &Event) -> Option<(*const Stream, u64)> {
    let (stream, number) = event.in_flight()?;
    Some((stream, number))
}
