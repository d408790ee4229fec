//! A lane's row in the timeline. Times are read only once the work is known to have finished.

use super::Device;
use super::operation::Operation;
use crate::backend::Marker;
use crate::timeline::Track;
use parking_lot::Mutex;
use std::collections::VecDeque;
use std::sync::Arc;

pub(super) struct LaneTimeline {
    track: Track,
    pending: Mutex<VecDeque<Entry>>,
}

struct Entry {
    ticket: u64,
    category: &'static str,
    name: String,
    markers: [Arc<dyn Marker>; 2],
}

impl LaneTimeline {
    pub fn new(device: &Device, purpose: &str) -> Self {
        Self {
            track: Track::new(format_args!("{purpose} on {device}")),
            pending: Mutex::default(),
        }
    }

    pub fn add(&self, ticket: u64, operation: &Operation, markers: [Arc<dyn Marker>; 2]) {
        let (category, name) = operation.describe();
        self.pending.lock().push_back(Entry {
            ticket,
            category,
            name,
            markers,
        });
    }

    pub fn write_up_to(&self, ticket: u64) {
        loop {
            let Some(entry) = self
                .pending
                .lock()
                .pop_front_if(|entry| entry.ticket <= ticket)
            else {
                return;
            };
            if let [Ok(start), Ok(end)] = entry
                .markers
                .map(|marker| marker.wait().and_then(|()| marker.time()))
            {
                self.track.record(entry.category, &entry.name, start, end);
            }
        }
    }
}
