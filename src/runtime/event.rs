//! How far a command has got, and who waits for it.

use super::actor::Actor;
use super::graph::{self, Node};
use super::interop::ImportedEvents;
use super::lane::Lane;
use super::{Graph, pool};
use crate::abi::{EventStatus, EventTime};
use crate::backend::Marker;
use crate::error::{Error, Result};
use crate::tag::{Kind, Tag};
use crate::{clock, ensure, error, trace};
use parking_lot::{Condvar, Mutex};
use smallvec::SmallVec;
use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;

/// Any other value of `Event::stage` is a ticket.
const HELD: u64 = 0;
const FAILED: u64 = u64::MAX - 1;
const COMPLETE: u64 = u64::MAX;

/// How long a wait lasts before it asks whether the waiting thread itself is in the way.
const SUSPICIOUS: Duration = Duration::from_secs(1);

pub(super) type Events = SmallVec<[Arc<Event>; 2]>;
pub(super) type Parked = SmallVec<[Box<Node>; 1]>;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Stage {
    /// In the graph, or running on the host.
    Held,
    /// On its lane, with this ticket, and not known to have finished.
    Issued(u64),
    Complete,
}

pub(super) enum Outcome {
    Issued(u64),
    Complete,
    /// A transfer that the backend refused, or a command that depended on one and did not run.
    Failed(Error),
}

#[repr(C)]
pub struct Event {
    tag: Tag,
    /// The lane of the command's queue. What no queue submitted may have none.
    pub(super) lane: Option<Arc<Lane>>,
    stage: AtomicU64,
    pub(super) detail: Mutex<Detail>,
    left_the_graph: Condvar,
}

#[derive(Default)]
pub(super) struct Detail {
    parked: Parked,
    /// Made only if something needs to know when this very command ends.
    pub marker: Option<Arc<dyn Marker>>,
    pub holder: Holder,
    /// For a host accessor, who made it. Its `holder` changes when it ends before an outer one.
    pub maker: Option<Actor>,
    pub wait_list: Vec<Weak<Event>>,
    /// The addresses of held readers that it waits for only because it overwrites their data.
    pub earlier_readers: Vec<usize>,
    pub times: Option<Box<Times>>,
    pub imported: Option<Arc<ImportedEvents>>,
    failure: Option<Error>,
    /// For a recorded command, which never runs: its graph and its node there.
    node: Option<(Weak<Graph>, usize)>,
}

/// What keeps an event in `Stage::Held`.
#[derive(Clone, Default)]
pub(super) enum Holder {
    #[default]
    Scheduler,
    Dependency(Weak<Event>),
    /// A host task that is running.
    HostTask(Actor),
    /// A host accessor, and who made it.
    HostAccessor(Actor),
}

#[derive(Clone)]
pub(super) struct Times {
    submit: u64,
    span: Option<[Moment; 2]>,
    /// When the event ends a series of commands, the first of them.
    first: Option<Arc<Event>>,
}

#[derive(Clone)]
pub(super) enum Moment {
    At(u64),
    Marked(Arc<dyn Marker>),
}

impl Event {
    pub(super) fn held(lane: Option<Arc<Lane>>) -> Arc<Self> {
        Arc::new(Self {
            tag: Tag::new(Kind::Event),
            lane,
            stage: AtomicU64::new(HELD),
            detail: Mutex::default(),
            left_the_graph: Condvar::new(),
        })
    }

    pub fn completed() -> Arc<Self> {
        let event = Self::held(None);
        event.stage.store(COMPLETE, Ordering::Relaxed);
        event
    }

    pub(super) fn of_node(graph: Weak<Graph>, node: usize) -> Arc<Self> {
        let event = Self::completed();
        event.detail.lock().node = Some((graph, node));
        event
    }

    #[inline]
    pub fn node(&self) -> Option<(Arc<Graph>, usize)> {
        let (graph, node) = self
            .lane
            .is_none()
            .then(|| self.detail.lock().node.clone())??;
        Some((graph.upgrade()?, node))
    }

    /// As an event that was made complete does.
    pub(super) fn stands_for_nothing(&self) -> bool {
        self.lane.is_none() && self.detail.lock().node.is_none()
    }

    /// Makes an event that nobody else holds as good as new.
    #[inline(always)]
    pub(super) fn recycle(mut self: Arc<Self>) -> Option<Arc<Self>> {
        let event = Arc::get_mut(&mut self)?;
        *event.stage.get_mut() = HELD;
        *event.detail.get_mut() = Detail::default();
        Some(self)
    }

    #[inline]
    pub(super) fn stage(&self) -> Stage {
        match (self.stage.load(Ordering::Acquire), &self.lane) {
            (HELD, _) => Stage::Held,
            (ticket, Some(lane)) if ticket < FAILED && ticket > lane.completed() => {
                Stage::Issued(ticket)
            }
            _ => Stage::Complete,
        }
    }

    /// Whether it has a ticket on this lane, so that later work there comes after it.
    #[inline]
    pub(super) fn is_issued_on(&self, lane: &Lane) -> bool {
        self.lane
            .as_deref()
            .is_some_and(|own| std::ptr::eq(own, lane))
            && (HELD + 1..FAILED).contains(&self.stage.load(Ordering::Acquire))
    }

    /// Its ticket, if it has been issued and is not known to have finished.
    #[inline]
    pub(super) fn ticket(&self) -> Option<u64> {
        match self.stage() {
            Stage::Issued(ticket) => Some(ticket),
            Stage::Held | Stage::Complete => None,
        }
    }

    /// Stands in for `release` if nobody else can have seen the event held.
    pub(super) fn set_ticket(&self, ticket: u64) {
        self.stage.store(ticket, Ordering::Release);
    }

    /// Ends `Stage::Held`, and returns the commands that waited for that.
    #[must_use]
    pub(super) fn release(&self, outcome: Outcome) -> Parked {
        let stage = match outcome {
            Outcome::Issued(ticket) => ticket,
            Outcome::Complete => COMPLETE,
            Outcome::Failed(error) => {
                self.detail.lock().failure = Some(error);
                FAILED
            }
        };
        self.stage.store(stage, Ordering::Release);
        let parked = std::mem::take(&mut self.detail.lock().parked);
        self.left_the_graph.notify_all();
        parked
    }

    #[inline]
    pub(super) fn failure(&self) -> Option<Error> {
        (self.stage.load(Ordering::Acquire) == FAILED)
            .then(|| self.detail.lock().failure.clone())?
    }

    /// One of the command's `waits` whose failure keeps it from running. It needs nothing from an
    /// earlier reader of what it writes, unless it depends on that command for another reason too.
    pub(super) fn failed_dependency<'a>(&self, waits: &'a [Arc<Self>]) -> Option<&'a Arc<Self>> {
        let mut failed = waits.iter().filter(|it| it.failure().is_some()).peekable();
        failed.peek()?;
        let mut excuses = HashMap::<usize, isize>::new();
        for reader in &self.detail.lock().earlier_readers {
            *excuses.entry(*reader).or_default() += 1;
        }
        failed.find(|wait| {
            let left = excuses.entry(Arc::as_ptr(wait).addr()).or_default();
            *left -= 1;
            *left < 0
        })
    }

    /// Keeps the node until `release`, or gives it back if the event is no longer held.
    pub(super) fn park(&self, node: Box<Node>) -> Option<Box<Node>> {
        let mut detail = self.detail.lock();
        if self.stage() != Stage::Held {
            return Some(node);
        }
        detail.parked.push(node);
        None
    }

    pub(super) fn wait_while_held(self: &Arc<Self>) {
        let mut warned = false;
        while !self.leaves_the_graph_within(SUSPICIOUS) {
            pool::help_if_starved();
            // Not an error, because the accessor may have been moved to another thread.
            if !warned && let Some(cause) = self.blocked_by_this_thread() {
                warned = true;
                trace::report(format_args!("{cause}"));
            }
        }
    }

    /// Waits for at most `limit`, and returns whether the event is no longer held.
    pub(super) fn leaves_the_graph_within(self: &Arc<Self>, limit: Duration) -> bool {
        if self.stage() == Stage::Held {
            graph::before_blocking();
            pool::retry();
            pool::blocked_on(self, || {
                let held = |_: &mut Detail| self.stage() == Stage::Held;
                (self.left_the_graph).wait_while_for(&mut self.detail.lock(), held, limit);
            });
        }
        self.stage() != Stage::Held
    }

    fn blocked_by_this_thread(self: &Arc<Self>) -> Option<&'static str> {
        const ACCESSOR: &str = "this thread is waiting for a command that its own host_accessor \
            blocks; the wait ends only when that accessor is destroyed, so end its scope before waiting";
        const TASK: &str = "a host task is waiting for itself, or for a command that follows it, and \
            so will never end; within it, neither wait for its queue nor make a host_accessor to its buffers";
        let mut next = Some(self.clone());
        while let Some(event) = next.filter(|event| event.stage() == Stage::Held) {
            let holder = event.detail.lock().holder.clone();
            next = match holder {
                Holder::Dependency(dependency) => dependency.upgrade(),
                Holder::HostAccessor(it) => return (it == Actor::current()).then_some(ACCESSOR),
                Holder::HostTask(it) => return (it == Actor::current()).then_some(TASK),
                Holder::Scheduler => None,
            };
        }
        None
    }

    /// Fails if the device reports a fault in the work up to this command.
    pub fn wait(self: &Arc<Self>) -> Result<()> {
        ensure!(
            self.node().is_none(),
            Invalid,
            "the event names a node of a graph, and never completes; wait for the event of the graph's submission"
        );
        self.wait_while_held();
        match (self.stage(), &self.lane) {
            (Stage::Issued(ticket), Some(lane)) => lane.wait_for(self, ticket),
            (_, lane) => self.failure().map_or(Ok(()), |error| {
                // Whoever catches it here must not meet it again when the queue ends.
                lane.iter().for_each(|lane| lane.errors.withdraw(&error));
                Err(error)
            }),
        }
    }

    /// A wait that the user did not ask for. A fault becomes an asynchronous error of the command's
    /// queue. No lock may be held.
    pub(super) fn wait_on_behalf(self: &Arc<Self>) {
        self.wait_while_held();
        if let (Some(ticket), Some(lane)) = (self.ticket(), &self.lane) {
            lane.wait_on_behalf(self, ticket);
        }
    }

    /// Asks the device, where `stage` tells only what is known already. No lock may be held.
    pub(super) fn poll(&self) -> Stage {
        if let (Stage::Issued(ticket), Some(lane)) = (self.stage(), &self.lane) {
            lane.poll(self, ticket);
        }
        self.stage()
    }

    /// As `poll`, but it leaves any fault for a wait to report.
    pub(super) fn has_ended(&self) -> bool {
        match (self.stage(), &self.lane) {
            (Stage::Issued(_), Some(lane)) => lane.has_reached(self),
            (stage, _) => stage == Stage::Complete,
        }
    }

    pub fn status(&self) -> EventStatus {
        pool::retry();
        match self.poll() {
            Stage::Held if !matches!(self.detail.lock().holder, Holder::HostTask(_)) => {
                EventStatus::Submitted
            }
            Stage::Held | Stage::Issued(_) => EventStatus::Running,
            Stage::Complete => EventStatus::Complete,
        }
    }

    pub fn throw_asynchronous(&self) -> Result<()> {
        self.lane
            .as_ref()
            .map_or(Ok(()), |lane| lane.errors.deliver())
    }

    pub fn device(&self) -> Option<&Arc<super::Device>> {
        self.lane.as_ref().map(|lane| &lane.device)
    }

    /// The events that it was told to depend on. Those that nobody holds any more are left out.
    pub fn wait_list(&self) -> Vec<Arc<Self>> {
        self.detail
            .lock()
            .wait_list
            .iter()
            .filter_map(Weak::upgrade)
            .collect()
    }

    pub(super) fn start_profiling(&self) {
        self.detail.lock().times = Some(Box::new(Times {
            submit: clock::now(),
            span: None,
            first: None,
        }));
    }

    pub(super) fn set_span(&self, start: Moment, end: Moment) {
        if let Some(times) = &mut self.detail.lock().times {
            times.span = Some([start, end]);
        }
    }

    /// Lets it stand for a series of commands that began with `first` and ends with its own.
    pub(super) fn start_with(&self, first: Arc<Self>) {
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

    /// Waits for the command, unless asked when it was submitted.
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
        let Times { submit, first, .. } = *times()?;
        match (first, which) {
            (Some(first), EventTime::Submit | EventTime::Start) => return first.time(which),
            (None, EventTime::Submit) => return Ok(submit),
            _ => self.wait()?,
        }
        let [start, end] = times()?
            .span
            .ok_or_else(|| error!(Profiling, "the command failed, so it has no times"))?;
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
            Self::At(time) => Ok(*time),
            Self::Marked(marker) => marker.wait().and_then(|()| marker.time()),
        }
    }
}
