//! Profiling tags: barriers that note the device's time, in a queue that need not be profiling.

use super::Queue;
use crate::base::abi::Aspect;
use crate::base::error::Result;
use crate::base::reserve;
use crate::command::{Command, Timestamp};
use crate::ensure;
use crate::scheduler::{Event, Events};
use std::sync::Arc;

impl Queue {
    pub fn submit_profiling_tag(self: &Arc<Self>) -> Result<Arc<Event>> {
        reserve::check()?;
        let device = self.device();
        ensure!(
            self.is_profiling() || device.has(Aspect::ExtOneapiQueueProfilingTag),
            Invalid,
            "{device} lacks aspect::ext_oneapi_queue_profiling_tag, so a tag needs a queue that was \
             made with property::queue::enable_profiling"
        );
        ensure!(
            self.recording().is_none(),
            Invalid,
            "a profiling tag cannot be recorded into a graph; submit tags before and after the graph"
        );
        let time = Timestamp::default();
        let mut command = Command::ProfilingTag(time.clone());
        let event = self.submit(&mut command, &[], &mut Events::new())?;
        event.set_timestamp(time);
        Ok(event)
    }
}
