//! A stream's row in the timeline. Times are read only once the work is known to have finished.

use crate::backend::NativeEvent;
use crate::base::timeline::Track;
use crate::command::Command;
use crate::platform::Device;
use parking_lot::Mutex;
use std::collections::VecDeque;
use std::sync::Arc;

pub(super) struct StreamTimeline {
    track: Track,
    pending: Mutex<VecDeque<Entry>>,
}

struct Entry {
    number: u64,
    category: &'static str,
    name: String,
    span: [Arc<dyn NativeEvent>; 2],
}

impl StreamTimeline {
    pub fn new(device: &Device, purpose: &str, index: usize) -> Self {
        Self {
            track: match index {
                0 => Track::new(format_args!("{purpose} on {device}")),
                _ => Track::new(format_args!("{purpose} on {device}, stream {}", index + 1)),
            },
            pending: Mutex::default(),
        }
    }

    pub fn add(&self, number: u64, command: &Command, span: [Arc<dyn NativeEvent>; 2]) {
        let (category, name) = command.describe();
        self.pending.lock().push_back(Entry {
            number,
            category,
            name,
            span,
        });
    }

    pub fn write_up_to(&self, number: u64) {
        loop {
            let Some(entry) = self
                .pending
                .lock()
                .pop_front_if(|entry| entry.number <= number)
            else {
                return;
            };
            if let [Ok(start), Ok(end)] = entry
                .span
                .map(|event| event.wait().and_then(|()| event.time()))
            {
                self.track.record(entry.category, &entry.name, start, end);
            }
        }
    }
}
