//! A backend's stream, with a ticket for each command on it.
//!
//! Markers cost a driver call, so a command gets one only if something still holds its event when
//! the next command is issued, or asks about it before then.

use super::async_errors::AsyncErrors;
use super::event::{Event, Events, Moment, Stage};
use super::interop::Loans;
use super::lane_timeline::LaneTimeline;
use super::operation::{self, Operation};
use super::scratch::Scratch;
use super::variables::Variables;
use super::watch::Watch;
use super::{Device, graph, process};
use crate::backend::{self, Launch, Marker, Stream};
use crate::error::Result;
use crate::program::Executable;
use crate::timeline;
use parking_lot::Mutex;
use smallvec::SmallVec;
use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

pub(super) struct Lane {
    pub stream: Box<dyn Stream>,
    pub loans: Loans,
    front: Mutex<Front>,
    issued: AtomicU64,
    /// Every ticket up to this one is known to have finished.
    completed: AtomicU64,
    /// How many USM allocations the context had made at the queue's latest submission.
    pub allocations_seen: AtomicU64,
    pub watch: Mutex<Watch>,
    /// Its events have times.
    pub profiling: bool,
    timeline: Option<LaneTimeline>,
    pub errors: AsyncErrors,
    pub device: Arc<Device>,
    context: Arc<dyn backend::Context>,
}

/// A command's ticket, and whether the backend took the work.
pub(super) type Issued = (u64, Result<()>);

/// Locked while work is added.
struct Front {
    last: Option<Arc<Event>>,
    scratch: Scratch,
    /// Its work may outlive the context.
    variables: Option<Arc<Variables>>,
}

/// Whoever issues to a lane keeps this. Dropping it never waits: the lane lives until its work ends.
pub(super) struct OpenLane(Arc<Lane>);

impl OpenLane {
    pub fn new(
        context: &Arc<dyn backend::Context>,
        device: &Arc<Device>,
        profiling: bool,
        errors: AsyncErrors,
        given: Option<Box<dyn Stream>>,
    ) -> Result<Self> {
        let purpose = if errors.are_claimed() {
            "queue"
        } else {
            "buffer transfers"
        };
        let timeline =
            (timeline::enabled() && given.is_none()).then(|| LaneTimeline::new(device, purpose));
        let create = || context.create_stream(&*device.backend, profiling || timeline.is_some());
        let lane = Arc::new(Lane {
            stream: given.map_or_else(create, Ok)?,
            loans: Loans::default(),
            front: Mutex::new(Front {
                last: None,
                scratch: Scratch::new(context, device),
                variables: None,
            }),
            issued: AtomicU64::new(0),
            completed: AtomicU64::new(0),
            allocations_seen: AtomicU64::new(0),
            watch: Mutex::default(),
            profiling,
            timeline,
            errors,
            device: device.clone(),
            context: context.clone(),
        });
        process::finish_at_exit(&lane);
        Ok(Self(lane))
    }
}

impl Deref for OpenLane {
    type Target = Arc<Lane>;
    fn deref(&self) -> &Arc<Lane> {
        &self.0
    }
}

impl Drop for OpenLane {
    fn drop(&mut self) {
        let last = self.front.lock().last.take();
        if let Some(last) = last.filter(|last| last.stage() != Stage::Complete) {
            graph::join(Events::from_iter([last]));
        }
    }
}

impl Lane {
    pub fn use_variables(&self, variables: &Arc<Variables>) {
        self.stream.use_variables(variables.clone());
        self.front.lock().variables = Some(variables.clone());
    }

    #[inline]
    pub fn completed(&self) -> u64 {
        self.completed.load(Ordering::Acquire)
    }

    /// The ticket of the latest command.
    #[inline]
    pub fn issued(&self) -> u64 {
        self.issued.load(Ordering::Acquire)
    }

    /// An event for the latest command, unless that is known to have finished. It is never held.
    pub fn unfinished(self: &Arc<Self>) -> Option<Arc<Event>> {
        if self.completed() >= self.issued() {
            return None;
        }
        let front = self.front.lock();
        // The command's own event gets its ticket a moment after it is added, and wakes nobody
        // then. A lane that has been closed keeps no event.
        let own = front.last.clone().filter(|last| last.is_issued_on(self));
        Some(own.unwrap_or_else(|| {
            let stand_in = Event::held(Some(self.clone()));
            stand_in.set_ticket(self.issued());
            stand_in
        }))
    }

    /// Asks the device whether all its work has ended, and leaves any fault for a wait to report.
    pub fn is_idle(self: &Arc<Self>) -> bool {
        self.unfinished().is_none_or(|last| last.has_ended())
    }

    pub fn belongs_to(&self, context: &Arc<dyn backend::Context>) -> bool {
        Arc::ptr_eq(&self.context, context)
    }

    /// Whether the device itself can order new work here after an issued event.
    pub fn can_follow(&self, event: &Event) -> bool {
        event.lane.as_deref().is_some_and(|other| {
            std::ptr::eq(self, other)
                || (self.device.behavior.follows_markers
                    && Arc::ptr_eq(&self.context, &other.context))
        })
    }

    /// Adds a command after `waits`, which are complete or can be followed. It gets a ticket even
    /// on failure, so that what depends on it stays in order. An event that nobody holds any more is
    /// left in `unused`.
    #[inline]
    pub fn issue(
        &self,
        event: &Arc<Event>,
        operation: &mut Operation,
        waits: &mut Events,
        unused: &mut Option<Arc<Event>>,
    ) -> Issued {
        self.append(event, waits, unused, |scratch| {
            self.add(event, operation, scratch)
        })
    }

    /// `issue` for a launch with no constants and no times.
    #[inline(always)]
    pub fn launch(
        &self,
        event: &Arc<Event>,
        executable: &Executable,
        launch: &mut Launch,
        waits: &mut Events,
        unused: &mut Option<Arc<Event>>,
    ) -> Issued {
        self.append(event, waits, unused, |scratch| {
            operation::launch(&*self.stream, scratch, executable, launch, &[])
        })
    }

    #[inline]
    pub fn is_timed(&self) -> bool {
        self.profiling || self.timeline.is_some()
    }

    /// Those of the waits that are on other lanes. No lane may be locked.
    #[inline(never)]
    fn markers_for(&self, waits: &mut Events) -> Result<SmallVec<[Arc<dyn Marker>; 2]>> {
        // Letting go of this lane's last event spares it a marker.
        waits.retain(|wait| !wait.is_issued_on(self));
        let mut markers = SmallVec::new();
        for wait in waits.iter() {
            if let (Stage::Issued(_), Some(lane)) = (wait.stage(), &wait.lane) {
                markers.push(lane.marker(wait)?);
            }
        }
        Ok(markers)
    }

    #[inline(always)]
    fn append(
        &self,
        event: &Arc<Event>,
        waits: &mut Events,
        unused: &mut Option<Arc<Event>>,
        add: impl FnOnce(&mut Scratch) -> Result<()>,
    ) -> Issued {
        let markers = (!waits.is_empty()).then(|| self.markers_for(waits));
        let mut front = self.front.lock();
        match front.last.replace(event.clone()) {
            Some(previous) if Arc::strong_count(&previous) == 1 => *unused = previous.recycle(),
            // Without its marker, a wait for it would only last longer than it has to.
            Some(previous) if previous.stage() != Stage::Complete => drop(self.mark(&previous)),
            _ => {}
        }
        let followed = markers.map_or(Ok(()), |markers| {
            markers?
                .iter()
                .try_for_each(|marker| self.stream.follow(marker))
        });
        let added = followed.and_then(|()| add(&mut front.scratch));
        let ticket = self.issued.load(Ordering::Relaxed) + 1;
        self.issued.store(ticket, Ordering::Release);
        (ticket, added)
    }

    #[inline]
    fn add(&self, event: &Event, operation: &mut Operation, scratch: &mut Scratch) -> Result<()> {
        if !self.is_timed() {
            return operation.add_to(&*self.stream, scratch);
        }
        let start = self.stream.mark(true)?;
        operation.add_to(&*self.stream, scratch)?;
        let end = self.stream.mark(true)?;
        event.detail.lock().marker = Some(end.clone());
        if let Some(timeline) = &self.timeline {
            timeline.add(
                self.issued.load(Ordering::Relaxed) + 1,
                operation,
                [start.clone(), end.clone()],
            );
        }
        event.set_span(Moment::Marked(start), Moment::Marked(end));
        Ok(())
    }

    pub fn marker(&self, event: &Event) -> Result<Arc<dyn Marker>> {
        let known = event.detail.lock().marker.clone();
        known.map_or_else(
            || {
                let _front = self.front.lock();
                self.mark(event)
            },
            Ok,
        )
    }

    /// `front` is locked.
    fn mark(&self, event: &Event) -> Result<Arc<dyn Marker>> {
        let mut detail = event.detail.lock();
        match &detail.marker {
            Some(marker) => Ok(marker.clone()),
            None => Ok(detail.marker.insert(self.stream.mark(false)?).clone()),
        }
    }

    fn block_on(&self, event: &Event) -> Result<()> {
        match self.marker(event) {
            Ok(marker) => marker.wait(),
            // Waiting for more is better than returning while the device still uses memory.
            Err(_) => self.stream.finish(),
        }
    }

    #[inline]
    fn note_finished(&self, ticket: u64) {
        // Not `fetch_max`, which ThreadSanitizer cannot see.
        let later = |known| (known < ticket).then_some(ticket);
        _ = (self.completed).fetch_update(Ordering::AcqRel, Ordering::Acquire, later);
        if let Some(timeline) = &self.timeline {
            timeline.write_up_to(ticket);
        }
    }

    /// Work that failed counts as finished, here and in `finish`.
    pub fn wait_for(&self, event: &Event, ticket: u64) -> Result<()> {
        let waited = self.block_on(event);
        self.note_finished(ticket);
        waited
    }

    /// Asks the device whether an issued command has ended, well or not.
    pub fn has_reached(&self, event: &Event) -> bool {
        let marker = self.marker(event);
        marker.is_ok_and(|marker| marker.is_complete().unwrap_or(true))
    }

    pub fn poll(&self, event: &Event, ticket: u64) {
        // Only a wait collects a failure, so one follows even when it has nothing to wait for.
        if self.has_reached(event) {
            self.wait_on_behalf(event, ticket);
        }
    }

    /// For a wait that no user asked for. Whoever sees the ticket finished also sees its error.
    pub fn wait_on_behalf(&self, event: &Event, ticket: u64) {
        if let Err(error) = self.block_on(event) {
            self.errors.push(error);
        }
        self.note_finished(ticket);
    }

    #[inline]
    pub fn finish(&self) -> Result<()> {
        let ticket = self.issued.load(Ordering::Acquire);
        if ticket <= self.completed() && !self.loans.has_lent_queue() {
            return Ok(());
        }
        let waited = self.stream.finish();
        self.note_finished(ticket);
        waited
    }
}
