//! Commands that must wait on the host before they can start.
//!
//! A node waits for one dependency at a time, parked with that event or its lane's watch, and is
//! moved on by whichever thread frees it. So nothing counts, scans or recurses.

use super::actor::Actor;
use super::event::{Event, Events, Holder, Moment, Outcome, Stage};
use super::lane::Lane;
use super::operation::Operation;
use super::watch::Watcher;
use super::{Queue, pool};
use crate::error::Result;
use crate::{clock, float_mode, trace};
use std::cell::Cell;
use std::collections::VecDeque;
use std::mem::ManuallyDrop;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

type HostWork = Box<dyn FnMut(&[usize]) -> Result<()> + Send>;

// Boxing the operation would cost every submission an allocation.
#[allow(clippy::large_enum_variant)]
pub(super) enum Work {
    /// Goes to the event's lane.
    Device {
        operation: Operation,
        /// Its dependencies must have finished, not merely been issued.
        patient: bool,
    },
    /// Runs on a thread of the pool, with the addresses of the command's accessors.
    Host {
        run: HostWork,
        addresses: Vec<usize>,
    },
    /// Completes with its dependencies.
    Join,
}

pub(super) struct Node {
    event: Arc<Event>,
    waits: Events,
    /// How many of `waits` are out of the way.
    passed: usize,
    work: Work,
    _submitted: Option<Submitted>,
}

/// Marks a node as a user's command. It keeps the queue's lane open until the work is on it.
struct Submitted {
    _queue: Arc<Queue>,
}

static HELD_COMMANDS: AtomicUsize = AtomicUsize::new(0);

impl Submitted {
    fn to(queue: Arc<Queue>) -> Self {
        HELD_COMMANDS.fetch_add(1, Relaxed);
        Self { _queue: queue }
    }
}

impl Drop for Submitted {
    fn drop(&mut self) {
        HELD_COMMANDS.fetch_sub(1, Relaxed);
    }
}

/// How many of the users' commands are waiting here, or running on the host.
pub(super) fn held_commands() -> usize {
    HELD_COMMANDS.load(Relaxed)
}

/// What may block, and so is left to the pool.
pub(super) enum Job {
    Host(Box<Node>),
    Watch(Watcher),
}

impl Node {
    pub fn new(
        event: Arc<Event>,
        waits: Events,
        work: Work,
        queue: Option<Arc<Queue>>,
    ) -> Box<Self> {
        Box::new(Self {
            event,
            waits,
            passed: 0,
            work,
            _submitted: queue.map(Submitted::to),
        })
    }

    pub fn join(event: Arc<Event>, waits: Events) -> Box<Self> {
        Self::new(event, waits, Work::Join, None)
    }
}

impl Work {
    pub fn host(run: impl FnMut(&[usize]) -> Result<()> + Send + 'static) -> Self {
        Self::Host {
            run: Box::new(run),
            addresses: Vec::new(),
        }
    }

    /// Whether, for the command with this event, `dependency` is out of the way.
    #[inline]
    pub fn may_pass(&self, event: &Event, dependency: &Event) -> bool {
        let follows = matches!(self, Self::Device { patient: false, .. });
        is_past(dependency, event.lane.as_deref().filter(|_| follows))
    }
}

/// Whether a dependency is out of the way, for work that may leave the waiting to `lane`.
#[inline]
pub(super) fn is_past(dependency: &Event, lane: Option<&Lane>) -> bool {
    match dependency.stage() {
        Stage::Complete => true,
        Stage::Issued(_) => lane.is_some_and(|lane| lane.can_follow(dependency)),
        Stage::Held => false,
    }
}

/// Takes the nodes, and all that they free, as far as they go without blocking. No lock may be held.
pub(super) fn start(nodes: impl IntoIterator<Item = Box<Node>>) {
    let mut agenda = Agenda {
        nodes: nodes.into_iter().collect(),
        own: None,
        blocks: false,
    };
    agenda.advance_all();
}

/// An event that completes once all of these have, and fails if one does. No lock may be held.
pub(super) fn join(events: Events) -> Arc<Event> {
    let joined = Event::held(None);
    start([Node::join(joined.clone(), events)]);
    joined
}

/// Drops `kept` once the events have completed, which may be now. No lock may be held.
pub(super) fn keep_until(mut events: Events, kept: impl Send + 'static) {
    events.retain(|event| event.poll() != Stage::Complete);
    if !events.is_empty() {
        let work = Work::host(move |_| {
            let _ = &kept;
            Ok(())
        });
        start([Node::new(Event::held(None), events, work, None)]);
    }
}

impl Job {
    /// Goes on with a job that this one frees, so that a chain stays on one thread.
    pub fn run(self) {
        let mut agenda = Agenda {
            nodes: VecDeque::new(),
            own: Some(self),
            blocks: true,
        };
        while let Some(job) = agenda.own.take() {
            pool::note_progress();
            match job {
                Self::Host(node) => Actor::run_as_new(|actor| agenda.run_on_host(*node, actor)),
                Self::Watch(watcher) => {
                    agenda.own = watcher.wait(&mut agenda.nodes).map(Self::Watch)
                }
            }
            agenda.advance_all();
        }
    }
}

struct Agenda {
    nodes: VecDeque<Box<Node>>,
    /// The job that this thread takes next, if it `blocks`.
    own: Option<Job>,
    blocks: bool,
}

impl Agenda {
    fn advance_all(&mut self) {
        while let Some(node) = self.nodes.pop_front() {
            self.advance(node);
        }
    }

    fn assign(&mut self, job: Job) {
        let other = if self.blocks {
            self.own.replace(job)
        } else {
            Some(job)
        };
        if let Some(job) = other {
            pool::spawn(job);
        }
    }

    fn advance(&mut self, mut node: Box<Node>) {
        while let Some(dependency) = node.waits.get(node.passed) {
            if node.work.may_pass(&node.event, dependency) {
                node.passed += 1;
                continue;
            }
            let dependency = dependency.clone();
            match (dependency.poll(), &dependency.lane) {
                (Stage::Held, _) => {
                    node.event.detail.lock().holder =
                        Holder::Dependency(Arc::downgrade(&dependency));
                    let Some(refused) = dependency.park(node) else {
                        return;
                    };
                    node = refused;
                }
                (Stage::Issued(ticket), Some(lane))
                    if !node.work.may_pass(&node.event, &dependency) =>
                {
                    let watcher = lane.watch.lock().park(dependency.clone(), ticket, node);
                    return watcher
                        .into_iter()
                        .for_each(|watcher| self.assign(Job::Watch(watcher)));
                }
                _ => {}
            }
        }
        self.begin(node);
    }

    fn begin(&mut self, mut node: Box<Node>) {
        let Node {
            event, waits, work, ..
        } = &mut *node;
        let claimed = event.lane.as_ref().filter(|lane| lane.errors.are_claimed());
        let outcome = match (
            event.failed_dependency(waits).and_then(|it| it.failure()),
            work,
            &event.lane,
        ) {
            // A failed event counts as complete, so all that it depends on must be.
            (Some(_), Work::Device { patient, .. }, _) if !*patient => {
                (*patient, node.passed) = (true, 0);
                return self.nodes.push_back(node);
            }
            // It would work on data that never arrived.
            (Some(error), ..) => {
                claimed.inspect(|lane| lane.errors.push(error.clone()));
                Outcome::Failed(error)
            }
            (None, Work::Host { .. }, _) => return self.assign(Job::Host(node)),
            (None, Work::Device { operation, .. }, Some(lane)) => {
                match (lane.issue(event, operation, waits, &mut None), claimed) {
                    ((ticket, Ok(())), _) => Outcome::Issued(ticket),
                    ((ticket, Err(error)), Some(lane)) => {
                        lane.errors.push(error);
                        Outcome::Issued(ticket)
                    }
                    ((_, Err(error)), None) => Outcome::Failed(error),
                }
            }
            (None, ..) => {
                event.set_span(Moment::At(clock::now()), Moment::At(clock::now()));
                Outcome::Complete
            }
        };
        self.end(*node, outcome);
    }

    fn run_on_host(&mut self, mut node: Node, actor: Actor) {
        let _mode = float_mode::Standard::enter();
        let event = &node.event;
        node.waits.clear();
        event.detail.lock().holder = Holder::HostTask(actor);
        let start = event
            .lane
            .as_ref()
            .is_some_and(|lane| lane.profiling)
            .then(clock::now);
        if let Work::Host { run, addresses } = &mut node.work
            && let Err(error) = run(addresses)
        {
            match &event.lane {
                Some(lane) => lane.errors.push(error),
                None => trace::report(format_args!("{error}")),
            }
        }
        if let Some(start) = start {
            event.set_span(Moment::At(start), Moment::At(clock::now()));
        }
        self.end(node, Outcome::Complete);
    }

    /// The user's objects die before a wait for their command can end.
    fn end(&mut self, node: Node, outcome: Outcome) {
        let outer = ENDING.replace(Some(ManuallyDrop::new((node.event, outcome))));
        drop(node.work);
        if let Some((event, outcome)) = ENDING.replace(outer).map(ManuallyDrop::into_inner) {
            self.nodes.extend(event.release(outcome));
        }
    }
}

type Ending = ManuallyDrop<(Arc<Event>, Outcome)>;

thread_local! {
    /// The command whose objects this thread is destroying. It needs no destructor of its own,
    /// which would have run by the time that static objects use the library.
    static ENDING: Cell<Option<Ending>> = const { Cell::new(None) };
}

/// A destructor that waits, such as that of a buffer in a host task, must not wait for itself.
pub(super) fn before_blocking() {
    if let Some((event, outcome)) = ENDING.take().map(ManuallyDrop::into_inner) {
        start(event.release(outcome));
    }
}
