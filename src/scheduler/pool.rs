//! The threads that run host tasks and wait for devices.
//!
//! Host tasks may block on each other, so no fixed number of threads is enough. Beyond a few, the
//! pool grows only while jobs are waiting and none is getting anywhere. An idle thread soon ends,
//! so that the pool does not keep a process alive after `main` has called `pthread_exit`.

use super::{Event, Stage};
use crate::base::affinity;
use crate::base::error::Result;
use crate::error;
use crate::scheduler::agenda::Job;
use parking_lot::{Condvar, Mutex, MutexGuard};
use std::cell::Cell;
use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

const STALL: Duration = Duration::from_millis(2);
const RETIRE: Duration = Duration::from_secs(1);
/// What the main thread usually has, since host tasks are ordinary code.
const STACK: usize = 8 << 20;

struct State {
    jobs: VecDeque<Job>,
    /// Threads in a job, and threads that will look for one.
    busy: usize,
    idle: usize,
    /// A thread is watching for a stall, and becomes a worker if it sees one.
    standby: bool,
    /// The commands that busy threads are waiting for.
    awaited: Vec<Arc<Event>>,
    /// Busy threads that wait for a mutex of the application's.
    locking: usize,
    /// The imported events whose native events busy threads wait for, and which the application
    /// may never signal.
    unsignalled: Vec<Arc<Event>>,
}

static STATE: Mutex<State> = Mutex::new(State {
    jobs: VecDeque::new(),
    busy: 0,
    idle: 0,
    standby: false,
    awaited: Vec::new(),
    locking: 0,
    unsignalled: Vec::new(),
});
static WORK: Condvar = Condvar::new();
static QUIET: Condvar = Condvar::new();
static PROGRESS: AtomicU64 = AtomicU64::new(0);
static THREADS: AtomicUsize = AtomicUsize::new(0);
/// The system refused the last thread that was asked for.
static STARVED: AtomicBool = AtomicBool::new(false);
static EAGER_THREADS: LazyLock<usize> = LazyLock::new(|| affinity::processor_count().max(4));

thread_local! {
    /// How many of the busy jobs are this thread's.
    static OWN_JOBS: Cell<usize> = const { Cell::new(0) };
}

pub(super) fn spawn(job: Job) {
    let mut state = STATE.lock();
    state.jobs.push_back(job);
    WORK.notify_one();
    grow(&mut state);
}

/// Fails if the pool has no thread and cannot start one, so that a host task is refused at once.
#[inline]
pub fn ensure_thread() -> Result<()> {
    if THREADS.load(Relaxed) > 0 {
        return Ok(());
    }
    start_thread(&mut STATE.lock(), true)
        .map_err(|cause| error!(Runtime, "cannot start a thread for host tasks: {cause}"))
}

/// Asks again for a thread that the system refused.
#[inline]
pub fn retry() {
    if STARVED.load(Relaxed) {
        grow(&mut STATE.lock());
    }
}

/// For a thread that has been waiting a while. It runs the jobs that no thread can be started for.
pub fn help_if_starved() {
    let mut state = STATE.lock();
    loop {
        grow(&mut state);
        if !STARVED.load(Relaxed) || !run_next(&mut state) {
            return;
        }
    }
}

pub fn note_progress() {
    PROGRESS.fetch_add(1, Relaxed);
}

/// Runs `wait`, which blocks while `event` is held. If this thread is in a job, `settle` knows
/// meanwhile that the job is not working.
pub fn blocked_on(event: &Arc<Event>, wait: impl FnOnce()) {
    if OWN_JOBS.get() == 0 {
        return wait();
    }
    listed(|state| &mut state.awaited, event, wait)
}

/// Runs `wait`, which blocks until the application signals a native event of `event`.
pub(super) fn awaiting_signal<T>(event: &Arc<Event>, wait: impl FnOnce() -> T) -> T {
    listed(|state| &mut state.unsignalled, event, wait)
}

fn listed<T>(
    list: fn(&mut State) -> &mut Vec<Arc<Event>>,
    event: &Arc<Event>,
    wait: impl FnOnce() -> T,
) -> T {
    list(&mut STATE.lock()).push(event.clone());
    QUIET.notify_all();
    let result = wait();
    let state = &mut STATE.lock();
    if let Some(index) = list(state).iter().rposition(|it| Arc::ptr_eq(it, event)) {
        list(state).swap_remove(index);
    }
    result
}

/// Runs `lock`, which waits for a mutex of the application's.
pub fn locking(lock: impl FnOnce()) {
    STATE.lock().locking += 1;
    lock();
    STATE.lock().locking -= 1;
    note_progress();
}

/// Waits until no job is left that can get anywhere. Returns false if `limit` passes first.
///
/// A job cannot get anywhere if it is the caller's own, or waits for a command that is held. Nor
/// can it if it waits for a mutex or a signal while nothing else happens for all of `limit`: that
/// was probably up to the thread that called `exit`. A signal that no command needs is ignored.
pub fn settle(limit: Duration) -> bool {
    let working = |state: &State| {
        let awaited = state.awaited.iter();
        let blocked = awaited.filter(|event| event.stage() == Stage::Held).count();
        let aside = blocked + state.unsignalled.len() + state.locking + OWN_JOBS.get();
        (state.busy + state.jobs.len()).saturating_sub(aside)
    };
    let is_quiet = |state: &State| {
        let is_needed = |event: &Arc<Event>| event.holds_commands();
        working(state) == 0 && state.locking == 0 && !state.unsignalled.iter().any(is_needed)
    };
    help_if_starved();
    let state = &mut STATE.lock();
    let progress = PROGRESS.load(Relaxed);
    let was_stalled = working(state) == 0;
    QUIET.wait_while_for(state, |state| !is_quiet(state), limit);
    is_quiet(state) || (was_stalled && working(state) == 0 && PROGRESS.load(Relaxed) == progress)
}

pub fn is_in_job() -> bool {
    OWN_JOBS.get() > 0
}

fn grow(state: &mut State) {
    let enough = state.jobs.len() <= state.idle || state.standby;
    let eager = state.busy + state.idle < *EAGER_THREADS;
    STARVED.store(!enough && start_thread(state, eager).is_err(), Relaxed);
}

/// An `eager` thread looks for a job at once, and any other stands by.
fn start_thread(state: &mut State, eager: bool) -> std::io::Result<()> {
    let body = move || {
        affinity::unpin_this_thread();
        if eager {
            work(STATE.lock());
        } else {
            stand_by();
        }
        THREADS.fetch_sub(1, Relaxed);
    };
    let builder = std::thread::Builder::new().name("oxsycl-host".into());
    builder.stack_size(STACK).spawn(body)?;
    // The new thread needs the caller's lock before it can end.
    THREADS.fetch_add(1, Relaxed);
    if eager {
        state.idle += 1;
    } else {
        state.standby = true;
    }
    Ok(())
}

fn stand_by() {
    loop {
        let before = PROGRESS.load(Relaxed);
        std::thread::sleep(STALL);
        let mut state = STATE.lock();
        if state.jobs.len() <= state.idle {
            state.standby = false;
            return;
        }
        if PROGRESS.load(Relaxed) == before {
            state.standby = false;
            state.idle += 1;
            grow(&mut state);
            return work(state);
        }
    }
}

/// The thread starts out counted as idle.
fn work(mut state: MutexGuard<'_, State>) {
    loop {
        WORK.wait_while_for(&mut state, |state| state.jobs.is_empty(), RETIRE);
        state.idle -= 1;
        if !run_next(&mut state) {
            return;
        }
        state.idle += 1;
    }
}

/// Returns false if there is no job.
fn run_next(state: &mut MutexGuard<'_, State>) -> bool {
    let Some(job) = state.jobs.pop_front() else {
        return false;
    };
    state.busy += 1;
    OWN_JOBS.set(OWN_JOBS.get() + 1);
    MutexGuard::unlocked(state, || job.run());
    OWN_JOBS.set(OWN_JOBS.get() - 1);
    state.busy -= 1;
    QUIET.notify_all();
    true
}
