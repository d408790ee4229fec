//! Commands that must wait on the host before they can start.
//!
//! A pending command waits for one dependency at a time. It is parked with that event, or with the
//! watch of that event's stream, and whichever thread frees it moves it on. So nothing counts, scans
//! or recurses, and a command's cost does not depend on how many others are waiting.

use super::{Event, Events, Stage, StreamSet};
use crate::base::error::Result;
use crate::command::{Command, Ordering};
use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

pub struct Pending {
    pub(super) event: Arc<Event>,
    pub(super) waits: Events,
    /// How many of `waits` are out of the way.
    pub(super) passed: usize,
    pub(super) command: Command,
    /// It starts as the command's own. `Stream` becomes `IdleStream` if a dependency fails.
    pub(super) ordering: Ordering,
    submitter: Option<Submitter>,
}

/// The queue of a user's command. Holding it keeps the queue's streams open for the command.
struct Submitter(Arc<dyn Any + Send + Sync>);

static USERS_COMMANDS: AtomicUsize = AtomicUsize::new(0);

impl Drop for Submitter {
    fn drop(&mut self) {
        USERS_COMMANDS.fetch_sub(1, Relaxed);
    }
}

/// How many of the users' commands are pending, or running on the host.
pub(super) fn count() -> usize {
    USERS_COMMANDS.load(Relaxed)
}

impl Pending {
    /// A command of the library's own.
    pub fn new(event: Arc<Event>, waits: Events, command: Command) -> Box<Self> {
        Box::new(Self {
            event,
            waits,
            passed: 0,
            ordering: command.ordering(),
            command,
            submitter: None,
        })
    }

    /// Makes it a command that the user submitted to this queue.
    pub fn submitted_to(mut self: Box<Self>, queue: Arc<dyn Any + Send + Sync>) -> Box<Self> {
        USERS_COMMANDS.fetch_add(1, Relaxed);
        self.submitter = Some(Submitter(queue));
        self
    }

    /// Whether one of its dependencies is out of the way.
    #[inline]
    pub(super) fn may_pass(&self, dependency: &Event) -> bool {
        let streams = self.event.streams.as_deref();
        is_past(
            dependency,
            streams.filter(|_| self.ordering == Ordering::Stream),
        )
    }

    /// Calls its host function, if it has one. `stream` is that of a native command.
    pub(super) fn call(&self, stream: Option<usize>) -> Result<()> {
        let Command::Host(function) = &self.command else {
            return Ok(());
        };
        function.call(self.submitter.as_ref().map(|queue| &queue.0), stream)
    }

    /// Waits for those of its dependencies that are on streams. A thread that would wait for the
    /// command anyway does this before it starts it, so that no other thread has to take part.
    pub fn wait_for_devices(&self) {
        self.waits.iter().for_each(|wait| wait.wait_if_issued());
    }
}

/// Whether a dependency is out of the way, for a command that may leave the waiting to `streams`.
#[inline]
pub fn is_past(dependency: &Event, streams: Option<&StreamSet>) -> bool {
    match dependency.stage() {
        Stage::Complete => true,
        Stage::Issued => streams.is_some_and(|streams| streams.can_wait_for(dependency)),
        Stage::Held => false,
    }
}

/// An event that completes once all of these have, and fails if one does. No lock may be held.
pub fn join(events: Events) -> Arc<Event> {
    let joined = Event::held(None);
    super::start([Pending::new(joined.clone(), events, Command::Join)]);
    joined
}

/// Drops `kept` once the events have completed, which may be now. No lock may be held.
pub fn keep_until(mut events: Events, kept: impl Send + Sync + 'static) {
    events.retain(|event| event.poll() != Stage::Complete);
    if !events.is_empty() {
        let keep = Command::host(move |_| {
            let _ = &kept;
            Ok(())
        });
        super::start([Pending::new(Event::held(None), events, keep)]);
    }
}
