//! Moves pending commands on: past their dependencies, then to a stream or to a host thread.

use super::{
    Actor, AsyncErrors, Event, Events, Holder, Issued, Outcome, Pending, Stage, Stream, StreamSet,
    pool,
};
use crate::base::{float_mode, trace};
use crate::command::{Command, Ordering};
use crate::scheduler::deferred;
use crate::scheduler::watch::Watcher;
use std::cell::Cell;
use std::collections::VecDeque;
use std::mem::ManuallyDrop;
use std::sync::Arc;

/// What may block, and so is left to the pool.
pub(super) enum Job {
    Host(Box<Pending>),
    Watch(Watcher),
    /// See [`deferred::sweep`].
    Sweep,
}

/// What one thread has yet to move on.
#[derive(Default)]
struct Agenda {
    ready: VecDeque<Box<Pending>>,
    /// The thread belongs to the pool, so it can take a job itself.
    may_block: bool,
    /// The job that it takes next.
    own: Option<Job>,
}

/// Takes the commands, and all that they free, as far as they go without waiting. That includes
/// calling the functions of native commands, so no lock may be held.
pub fn start(commands: impl IntoIterator<Item = Box<Pending>>) {
    let mut agenda = Agenda::default();
    agenda.ready.extend(commands);
    agenda.advance_all();
}

/// Runs a host command whose dependencies are complete on this thread. No lock may be held.
pub(super) fn run_here(pending: Box<Pending>) {
    let mut agenda = Agenda::default();
    agenda.run_on_host(pending);
    agenda.advance_all();
}

impl Job {
    /// Goes on with a job that this one frees, so that a chain stays on one thread.
    pub fn run(self) {
        let mut agenda = Agenda {
            ready: VecDeque::new(),
            may_block: true,
            own: Some(self),
        };
        while let Some(job) = agenda.own.take() {
            match job {
                Self::Host(pending) => {
                    pool::note_progress();
                    agenda.run_on_host(pending)
                }
                Self::Watch(watcher) => {
                    pool::note_progress();
                    agenda.own = watcher.wait(&mut agenda.ready).map(Self::Watch)
                }
                Self::Sweep => deferred::sweep(),
            }
            agenda.advance_all();
        }
    }
}

impl Agenda {
    fn advance_all(&mut self) {
        while let Some(pending) = self.ready.pop_front() {
            self.advance(pending);
        }
    }

    fn assign(&mut self, job: Job) {
        let other = match self.may_block {
            true => self.own.replace(job),
            false => Some(job),
        };
        if let Some(job) = other {
            pool::spawn(job);
        }
    }

    /// Parks the command with its first dependency that is in the way, or else begins it.
    fn advance(&mut self, mut pending: Box<Pending>) {
        while let Some(dependency) = pending.waits.get(pending.passed) {
            if pending.may_pass(dependency) {
                pending.passed += 1;
                continue;
            }
            let dependency = dependency.clone();
            if dependency.poll() == Stage::Held {
                let holder = Holder::Dependency(Arc::downgrade(&dependency));
                pending.event.detail.lock().holder = holder;
                match dependency.park(pending) {
                    // A deferred dependency must start now, or this command would be late.
                    Ok(deferred) => return self.ready.extend(deferred),
                    Err(refused) => pending = refused,
                }
            } else if let Some((stream, number)) = dependency.in_flight()
                && !pending.may_pass(&dependency)
            {
                let watcher = (stream.watch.lock()).park(dependency.clone(), number, pending);
                return (watcher.into_iter()).for_each(|watcher| self.assign(Job::Watch(watcher)));
            }
        }
        self.begin(pending);
    }

    fn begin(&mut self, mut pending: Box<Pending>) {
        let failed = pending.event.failed_dependency(&pending.waits);
        let outcome = match (failed.and_then(|it| it.failure()), pending.ordering) {
            // A failed event counts as complete, so all that it depends on must be complete first.
            (Some(_), Ordering::Stream) => {
                (pending.ordering, pending.passed) = (Ordering::IdleStream, 0);
                return self.ready.push_back(pending);
            }
            // It would work on data that never arrived.
            (Some(error), _) => {
                errors_of(&pending).inspect(|errors| errors.push(error.clone()));
                Outcome::Failed(error)
            }
            (None, Ordering::Host) if matches!(pending.command, Command::Host(_)) => {
                return self.assign(Job::Host(pending));
            }
            (None, Ordering::Host) => pending.event.time_on_host(|| Outcome::Complete),
            (None, _) => match (issue(&mut pending), errors_of(&pending)) {
                ((position, Ok(())), _) => Outcome::Issued(position),
                ((position, Err(error)), Some(errors)) => {
                    errors.push(error);
                    Outcome::Issued(position)
                }
                ((_, Err(error)), None) => Outcome::Failed(error),
            },
        };
        self.end(pending, outcome);
    }

    fn run_on_host(&mut self, mut pending: Box<Pending>) {
        Actor::run_as_new(|actor| {
            let _mode = float_mode::Standard::enter();
            pending.waits.clear();
            let event = &pending.event;
            event.detail.lock().holder = Holder::HostTask(actor);
            if let Err(error) = event.time_on_host(|| pending.call(None)) {
                match &event.streams {
                    Some(streams) => streams.errors.push(error),
                    None => trace::report(format_args!("{error}")),
                }
            }
            self.end(pending, Outcome::Complete);
        })
    }

    /// The user's objects are destroyed first, so that they are gone when a wait for the command ends.
    fn end(&mut self, mut pending: Box<Pending>, outcome: Outcome) {
        let event = pending.event;
        let outer = ENDING.replace(Some(ManuallyDrop::new((event, outcome))));
        pending.command = Command::Nothing;
        if let Some((event, outcome)) = ENDING.replace(outer).map(ManuallyDrop::into_inner) {
            self.ready.extend(event.release(outcome));
        }
    }
}

/// Where the command's errors go, if it belongs to a queue whose user can ask for them.
fn errors_of(pending: &Pending) -> Option<&AsyncErrors> {
    let errors = &pending.event.streams.as_ref()?.errors;
    errors.are_claimed().then_some(errors)
}

fn issue(pending: &mut Pending) -> Issued {
    let streams = pending.event.streams.as_ref();
    let streams = streams.expect("a command for a device has streams");
    let stream = streams.choose(&pending.command, &pending.waits);
    if let Command::Host(_) = pending.command {
        let waits = std::mem::take(&mut pending.waits);
        return issue_native(pending, waits, streams, stream);
    }
    let (event, waits) = (&pending.event, &mut pending.waits);
    stream.issue(event, &mut pending.command, waits, &mut None)
}

/// The user's function must run with no lock held, so it runs between two empty commands. The first
/// makes the stream wait for the dependencies, and the second ends after what the function added.
fn issue_native(
    pending: &Pending,
    mut waits: Events,
    streams: &Arc<StreamSet>,
    stream: &Stream,
) -> Issued {
    let nothing = &mut Command::Nothing;
    let (opening, ordered) = stream.issue_own(streams, nothing, &mut waits);
    // `start_with` takes the list of dependencies from the first command.
    let wait_list = pending.event.detail.lock().wait_list.clone();
    opening.detail.lock().wait_list = wait_list;
    pending.event.start_with(opening);
    let call = &mut || pending.call(Some(stream.index));
    let called = ordered.and_then(|()| stream.backend.add_native_work(call));
    let (position, closed) = stream.issue(&pending.event, nothing, &mut Events::new(), &mut None);
    (position, called.and(closed))
}

type Ending = ManuallyDrop<(Arc<Event>, Outcome)>;

thread_local! {
    /// The command whose objects this thread is destroying. It needs no destructor of its own,
    /// which would have run by the time that static objects use the library.
    static ENDING: Cell<Option<Ending>> = const { Cell::new(None) };
}

/// A destructor that waits, such as that of a buffer in a host task, must not wait for its own
/// command. So that command ends before this thread blocks.
pub(super) fn before_blocking() {
    if let Some((event, outcome)) = ENDING.take().map(ManuallyDrop::into_inner) {
        start(event.release(outcome));
    }
}
