//! When a command was submitted, started and ended, for queues that were made with profiling.

use super::Event;
use crate::backend::NativeEvent;
use crate::base::abi::EventTime;
use crate::base::clock;
use crate::base::error::Result;
use crate::command::Timestamp;
use crate::error;
use std::sync::Arc;

#[derive(Clone, Default)]
pub(super) struct Times {
    submit: u64,
    /// Its start and its end.
    span: Option<[Moment; 2]>,
    /// When the event ends a series of commands, the first of them.
    first: Option<Arc<Event>>,
    /// A profiling tag has only this one time.
    tag: Option<Timestamp>,
}

#[derive(Clone)]
enum Moment {
    OnHost(u64),
    OnDevice(Arc<dyn NativeEvent>),
}

impl Event {
    /// Notes the time of submission, if the event's queue is profiling.
    #[inline(always)]
    pub fn start_profiling(&self) {
        if self.is_profiled() {
            self.detail.lock().times = Some(Box::new(Times {
                submit: clock::now(),
                ..Times::default()
            }));
        }
    }

    #[inline]
    pub(super) fn is_profiled(&self) -> bool {
        self.streams.as_ref().is_some_and(|set| set.is_profiling())
    }

    /// Makes it the event of a profiling tag.
    pub fn set_timestamp(&self, time: Timestamp) {
        self.detail.lock().times.get_or_insert_default().tag = Some(time);
    }

    /// An event keeps the first span that it is given.
    fn set_span(&self, span: [Moment; 2]) {
        if let Some(times) = &mut self.detail.lock().times {
            times.span.get_or_insert(span);
        }
    }

    pub(super) fn set_device_span(&self, start: Arc<dyn NativeEvent>, end: Arc<dyn NativeEvent>) {
        self.set_span([start, end].map(Moment::OnDevice));
    }

    /// Calls `work`, and takes its start and end for those of the command.
    pub(super) fn time_on_host<T>(&self, work: impl FnOnce() -> T) -> T {
        let start = self.is_profiled().then(clock::now);
        let result = work();
        if let Some(start) = start {
            self.set_span([start, clock::now()].map(Moment::OnHost));
        }
        result
    }

    /// Takes the start and end of another command for its own.
    pub(super) fn copy_span(&self, other: &Self) {
        let times = other.detail.lock().times.clone();
        if let Some(span) = times.and_then(|times| times.span) {
            self.set_span(span);
        }
    }

    /// Lets it stand for a series of commands that began with `first` and ends with its own.
    pub fn start_with(&self, first: Arc<Self>) {
        if std::ptr::eq(self, &*first) {
            return;
        }
        let wait_list = first.detail.lock().wait_list.clone();
        let mut detail = self.detail.lock();
        detail.wait_list = wait_list;
        if let Some(times) = &mut detail.times {
            times.first = Some(first);
        }
    }

    /// Waits for the command, unless asked when it was submitted. For a profiling tag it always waits.
    pub fn time(self: &Arc<Self>, which: EventTime) -> Result<u64> {
        let times = || {
            let times = self.detail.lock().times.clone();
            times.ok_or_else(|| {
                error!(
                    Invalid,
                    "the event has no times; make its queue with property::queue::enable_profiling"
                )
            })
        };
        let failed = || error!(Profiling, "the command failed, so it has no times");
        let Times {
            submit, first, tag, ..
        } = *times()?;
        if let Some(tag) = tag {
            self.wait()?;
            return Moment::OnDevice(tag.get().ok_or_else(failed)?.clone()).read();
        }
        match (first, which) {
            (Some(first), EventTime::Submit | EventTime::Start) => return first.time(which),
            (None, EventTime::Submit) => return Ok(submit),
            _ => self.wait()?,
        }
        let [start, end] = times()?.span.ok_or_else(failed)?;
        // A device's clock is only calibrated against ours, and the order must hold.
        let start = start.read()?.max(submit);
        if which == EventTime::Start {
            Ok(start)
        } else {
            Ok(end.read()?.max(start))
        }
    }
}

impl Moment {
    fn read(&self) -> Result<u64> {
        match self {
            Self::OnHost(time) => Ok(*time),
            Self::OnDevice(event) => event.wait().and_then(|()| event.time()),
        }
    }
}
