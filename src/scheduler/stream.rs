//! One of a backend's in-order streams, with a sequence number for each command on it.
//!
//! A native event costs about as much as a launch. So a command gets one only if something still
//! holds its event when the next command is issued, or asks about it before then.

use super::{Event, Events, Stage, StreamSet};
use crate::backend::{self, NativeEvent};
use crate::base::error::Result;
use crate::command::{Command, Failures, Reporter, Scratch};
use crate::platform::BlockPool;
use crate::scheduler::stream_timeline::StreamTimeline;
use crate::scheduler::upstream::Upstream;
use crate::scheduler::watch::Watch;
use parking_lot::Mutex;
use smallvec::SmallVec;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};

pub struct Stream {
    pub backend: Box<dyn backend::Stream>,
    /// Its place in its set.
    pub(super) index: usize,
    front: Mutex<Front>,
    /// The sequence number of the latest command. The first is 1.
    issued: AtomicU64,
    /// Every command up to this number is known to have ended.
    completed: AtomicU64,
    pub(super) watch: Mutex<Watch>,
    pub(super) failures: Failures,
    /// Each command lies between two timed native events, for profiling or for the timeline.
    timed: bool,
    timeline: Option<StreamTimeline>,
}

/// It is locked while work is added.
struct Front {
    last: Option<Arc<Event>>,
    /// Kernels on different streams may overlap, so each stream has its own.
    scratch: Scratch,
    upstream: Upstream,
}

/// A dependency that is in flight on another stream.
struct Elsewhere {
    native: Arc<dyn NativeEvent>,
    /// Its position and what it comes after, if its stream is one of the same queue.
    in_same_set: Option<(Position, Upstream)>,
}

/// Where an issued command is: its stream's index and its sequence number, in one word.
#[derive(Clone, Copy)]
pub struct Position(pub(super) u64);

/// A command's position, and whether the backend took the work.
pub type Issued = (Position, Result<()>);

impl Position {
    const STREAM_BITS: u32 = 4;
    pub(super) const MOST_STREAMS: usize = 1 << Self::STREAM_BITS;

    #[inline]
    fn new(stream: usize, number: u64) -> Self {
        Self(number << Self::STREAM_BITS | stream as u64)
    }

    #[inline]
    pub(super) fn stream(self) -> usize {
        self.0 as usize % Self::MOST_STREAMS
    }

    #[inline]
    pub(super) fn number(self) -> u64 {
        self.0 >> Self::STREAM_BITS
    }
}

impl Stream {
    pub(super) fn new(
        backend: Box<dyn backend::Stream>,
        index: usize,
        pool: &Arc<BlockPool>,
        profiling: bool,
        timeline: Option<StreamTimeline>,
    ) -> Self {
        Self {
            backend,
            index,
            front: Mutex::new(Front {
                last: None,
                scratch: Scratch::new(pool),
                upstream: Upstream::default(),
            }),
            issued: AtomicU64::new(0),
            completed: AtomicU64::new(0),
            watch: Mutex::default(),
            failures: Failures::new(pool),
            timed: profiling || timeline.is_some(),
            timeline,
        }
    }

    #[inline]
    pub(super) fn completed(&self) -> u64 {
        self.completed.load(Acquire)
    }

    #[inline]
    pub(super) fn issued(&self) -> u64 {
        self.issued.load(Acquire)
    }

    /// Whether all its commands are known to have ended. It does not ask the device.
    #[inline]
    pub(super) fn is_known_idle(&self) -> bool {
        self.completed() >= self.issued()
    }

    /// Whether a thread is adding a command right now.
    pub(super) fn is_locked(&self) -> bool {
        self.front.is_locked()
    }

    /// An event for the latest command, unless that is known to have ended. It is never held.
    pub(super) fn unfinished(&self, set: &Arc<StreamSet>) -> Option<Arc<Event>> {
        if self.is_known_idle() {
            return None;
        }
        let front = self.front.lock();
        // A command's event still looks held for a moment after the command is added, and a thread
        // that waited for it then might never be woken. A stream that has been closed keeps no event
        // at all. In both cases a new event stands in.
        let own = front.last.clone().filter(|last| last.is_issued_on(self));
        Some(own.unwrap_or_else(|| {
            let stand_in = Event::held(Some(set.clone()));
            stand_in.set_position(Position::new(self.index, self.issued()));
            stand_in
        }))
    }

    /// Gives up the latest event, which holds the stream's set and would keep it for ever.
    pub(super) fn close(&self) -> Option<Arc<Event>> {
        self.front.lock().last.take()
    }

    /// Adds a command after `waits`, each of which is complete or one that the device can wait for.
    ///
    /// The command gets a position even if the backend refuses it, so that what depends on it stays
    /// in order. If nobody holds the previous command's event, that is left in `unused` for reuse.
    #[inline(always)]
    pub(super) fn issue(
        &self,
        event: &Arc<Event>,
        command: &mut Command,
        waits: &mut Events,
        unused: &mut Option<Arc<Event>>,
    ) -> Issued {
        let elsewhere = (!waits.is_empty()).then(|| self.find_elsewhere(event, waits));
        let mut front = self.front.lock();
        match front.last.replace(event.clone()) {
            Some(previous) if Arc::strong_count(&previous) == 1 => *unused = previous.recycle(),
            // If this fails, a wait for that command only lasts longer than it has to.
            Some(previous) if previous.stage() != Stage::Complete => {
                drop(self.record(&previous, &front))
            }
            _ => {}
        }
        let ordered = match elsewhere {
            Some(elsewhere) => self.wait_for(elsewhere, &mut front),
            None => Ok(()),
        };
        let (is_ordered, number) = (ordered.is_ok(), self.issued.load(Relaxed) + 1);
        let added = match ordered {
            Ok(()) => self.add(event, command, number, &mut front),
            refused => refused,
        };
        self.issued.store(number, Release);
        drop(front);
        if !is_ordered {
            // What follows this command counts on its dependencies having ended by then.
            waits.iter().for_each(|wait| wait.wait_if_issued());
        }
        (Position::new(self.index, number), added)
    }

    /// As `issue`, for a command of the library's own. It makes the command's event, and returns it
    /// with whether the backend took the work. `set` is this stream's.
    pub(super) fn issue_own(
        &self,
        set: &Arc<StreamSet>,
        command: &mut Command,
        waits: &mut Events,
    ) -> (Arc<Event>, Result<()>) {
        let event = Event::held(Some(set.clone()));
        event.start_profiling();
        let (position, issued) = self.issue(&event, command, waits, &mut None);
        event.set_position(position);
        (event, issued)
    }

    /// Those of the event's waits that are in flight on other streams. No stream may be locked.
    #[inline(never)]
    fn find_elsewhere(
        &self,
        event: &Event,
        waits: &mut Events,
    ) -> Result<SmallVec<[Elsewhere; 2]>> {
        // Waits on this stream are dropped here. If one still held the stream's latest event, `issue`
        // would record a native event for it that nobody needs.
        waits.retain(|wait| !wait.is_issued_on(self));
        let set_of = |event: &Event| event.streams.as_ref().map(Arc::as_ptr);
        let mut found = SmallVec::new();
        for wait in waits.iter() {
            if let Some((stream, number)) = wait.in_flight() {
                let (native, position) = (
                    stream.native_event(wait)?,
                    Position::new(stream.index, number),
                );
                let in_same_set = (set_of(wait) == set_of(event))
                    .then(|| (position, wait.detail.lock().upstream.clone()));
                found.push(Elsewhere {
                    native,
                    in_same_set,
                });
            }
        }
        Ok(found)
    }

    #[inline(never)]
    fn wait_for(
        &self,
        dependencies: Result<SmallVec<[Elsewhere; 2]>>,
        front: &mut Front,
    ) -> Result<()> {
        for Elsewhere {
            native,
            in_same_set,
        } in &dependencies?
        {
            self.backend.wait_for_event(native)?;
            if let Some((position, upstream)) = in_same_set {
                front.upstream.add(*position, native, upstream);
            }
        }
        Ok(())
    }

    /// Gives the command to the backend, between two native events if the stream is timed.
    #[inline(always)]
    fn add(
        &self,
        event: &Event,
        command: &mut Command,
        number: u64,
        front: &mut Front,
    ) -> Result<()> {
        let start = match self.timed {
            true => Some(self.backend.record_event(true)?),
            false => None,
        };
        let reporter = Reporter(&self.failures, number);
        command.add_to(&*self.backend, &mut front.scratch, reporter)?;
        match start {
            Some(start) => self.end_span(event, command, number, start, front),
            None => Ok(()),
        }
    }

    #[inline(never)]
    fn end_span(
        &self,
        event: &Event,
        command: &Command,
        number: u64,
        start: Arc<dyn NativeEvent>,
        front: &Front,
    ) -> Result<()> {
        let end = self.backend.record_event(true)?;
        let mut detail = event.detail.lock();
        (detail.native, detail.upstream) = (Some(end.clone()), front.upstream.clone());
        drop(detail);
        if let Some(timeline) = &self.timeline {
            timeline.add(number, command, [start.clone(), end.clone()]);
        }
        event.set_device_span(start, end);
        Ok(())
    }

    /// The native event of one of this stream's commands.
    pub(super) fn native_event(&self, event: &Event) -> Result<Arc<dyn NativeEvent>> {
        if let Some(known) = event.detail.lock().native.clone() {
            return Ok(known);
        }
        self.record(event, &self.front.lock())
    }

    /// Gives the event a native one if it has none.
    fn record(&self, event: &Event, front: &Front) -> Result<Arc<dyn NativeEvent>> {
        let mut detail = event.detail.lock();
        if let Some(known) = &detail.native {
            return Ok(known.clone());
        }
        let native = self.backend.record_event(false)?;
        (detail.native, detail.upstream) = (Some(native.clone()), front.upstream.clone());
        Ok(native)
    }

    /// Blocks until one of this stream's commands has ended. The caller then calls `note_ended`.
    pub(super) fn block_on(&self, event: &Event) -> Result<()> {
        match self.native_event(event) {
            Ok(native) => native.wait(),
            // Waiting for more is better than returning while the device still uses memory.
            Err(_) => self.backend.finish(),
        }
    }

    /// Asks the device whether one of this stream's commands has ended, well or not.
    pub(super) fn has_reached(&self, event: &Event) -> bool {
        let native = self.native_event(event);
        native.is_ok_and(|native| native.is_complete().unwrap_or(true))
    }

    /// Records that the commands up to this number have ended. Work that failed has ended too.
    #[inline]
    pub(super) fn note_ended(&self, number: u64) {
        // Not `fetch_max`, which ThreadSanitizer cannot see.
        let later = |known| (known < number).then_some(number);
        _ = self.completed.fetch_update(AcqRel, Acquire, later);
        if let Some(timeline) = &self.timeline {
            timeline.write_up_to(number);
        }
    }

    /// Waits for all the work that has been added.
    #[inline]
    pub(super) fn finish(&self) -> Result<()> {
        let number = self.issued();
        let waited = self.failures.add_to(self.backend.finish(), number);
        self.note_ended(number);
        waited
    }
}
