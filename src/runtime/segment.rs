//! A stretch of a buffer that is current in the same places, and has the same users.

use super::event::{Event, Events, Stage};
use super::lane::Lane;
use smallvec::SmallVec;
use std::ops::Range;
use std::sync::Arc;

#[derive(Clone)]
pub(super) struct Segment {
    pub range: Range<usize>,
    /// The places that are current, each once its event has completed: where it was last written,
    /// and then where it was transferred to. Empty until the first write.
    pub copies: SmallVec<[(usize, Option<Arc<Event>>); 1]>,
    /// Since the last write.
    readers: Vec<Arc<Event>>,
    /// Transfers that writes have built on, oldest first, and where the contents stay if one fails.
    at_risk: Vec<(Arc<Event>, usize)>,
}

fn has_failed(event: &Event) -> bool {
    event.failure().is_some()
}

impl Segment {
    pub fn new(range: Range<usize>, current: Option<usize>) -> Self {
        let copies = current.map(|place| (place, None)).into_iter().collect();
        Self {
            range,
            copies,
            readers: Vec::new(),
            at_risk: Vec::new(),
        }
    }

    /// What a reader at that place waits for.
    pub fn arrival_at(&self, place: usize) -> Option<&Arc<Event>> {
        self.copies.iter().find(|(at, _)| *at == place)?.1.as_ref()
    }

    /// What a writer waits for.
    pub fn users(&self) -> impl Iterator<Item = &Arc<Event>> {
        let arrivals = self
            .copies
            .iter()
            .filter_map(|(_, arrival)| arrival.as_ref());
        arrivals.chain(self.readers.iter().filter(|reader| !has_failed(reader)))
    }

    /// A reader that goes to `lane` stands in for the one before it there. Readers that have
    /// finished leave through `spent`, to be dropped with no lock held.
    pub fn add_reader(&mut self, event: &Arc<Event>, lane: Option<&Lane>, spent: &mut Events) {
        let readers = &mut self.readers;
        readers.pop_if(|reader| lane.is_some_and(|lane| reader.is_issued_on(lane)));
        if readers.len() == readers.capacity() {
            let finished = readers.extract_if(.., |reader| reader.stage() == Stage::Complete);
            spent.extend(finished.filter(|reader| !has_failed(reader)));
            readers.reserve(readers.len());
        }
        readers.push(event.clone());
    }

    pub fn set_writer(&mut self, event: &Arc<Event>, place: usize, keeps_contents: bool) {
        if let Some(&(written, _)) = self.copies.first().filter(|(written, _)| *written != place)
            && let Some(transfer) = self.arrival_at(place).filter(|_| keeps_contents)
        {
            self.at_risk.push((transfer.clone(), written));
        }
        self.readers.clear();
        self.copies.clear();
        self.copies.push((place, Some(event.clone())));
    }

    /// Forgets what failed, so that later commands get the last contents that were whole.
    #[inline]
    pub fn recover(&mut self) {
        let mut arrivals = self
            .copies
            .iter()
            .filter_map(|(_, arrival)| arrival.as_deref());
        if self.at_risk.is_empty() && !arrivals.any(has_failed) {
            return;
        }
        // A write that did not run leaves its place as it was; a transfer that did not leaves nothing.
        let mut is_write = true;
        self.copies.retain(|(_, arrival)| {
            let failed = arrival.take_if(|arrival| has_failed(arrival)).is_some();
            std::mem::take(&mut is_write) || !failed
        });
        // Second, because a transfer fails before the writes that built on it.
        self.at_risk
            .retain(|(transfer, _)| transfer.stage() != Stage::Complete || has_failed(transfer));
        if let Some(&(_, whole)) = self
            .at_risk
            .iter()
            .find(|(transfer, _)| has_failed(transfer))
        {
            self.readers
                .extend(self.copies.drain(..).filter_map(|(_, arrival)| arrival));
            self.copies.push((whole, None));
            self.at_risk.clear();
        }
    }
}
