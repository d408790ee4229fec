//! The threads that run host tasks and wait for devices.
//!
//! Host tasks may block on each other, so no fixed number of threads is enough. Beyond a few, the
//! pool grows only while jobs are waiting and none is getting anywhere.

use super::graph::Job;
use crate::{affinity, trace};
use parking_lot::{Condvar, Mutex, MutexGuard};
use std::collections::VecDeque;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

const STALL: Duration = Duration::from_millis(2);
const RETIRE: Duration = Duration::from_secs(10);
/// What the main thread usually has, since host tasks are ordinary code.
const STACK: usize = 8 << 20;

struct State {
    jobs: VecDeque<Job>,
    /// Threads in a job, and threads that will look for one.
    busy: usize,
    idle: usize,
    /// A thread is watching for a stall, and becomes a worker if it sees one.
    standby: bool,
}

static STATE: Mutex<State> = Mutex::new(State {
    jobs: VecDeque::new(),
    busy: 0,
    idle: 0,
    standby: false,
});
static WORK: Condvar = Condvar::new();
static QUIET: Condvar = Condvar::new();
static PROGRESS: AtomicU64 = AtomicU64::new(0);
static EAGER_THREADS: LazyLock<usize> = LazyLock::new(|| affinity::processor_count().max(4));

pub(super) fn spawn(job: Job) {
    let mut state = STATE.lock();
    state.jobs.push_back(job);
    WORK.notify_one();
    grow(&mut state);
}

pub(super) fn note_progress() {
    PROGRESS.fetch_add(1, Relaxed);
}

pub(super) enum Outcome {
    Idle,
    Progressing,
    Stuck,
}

/// Waits until no job is left, or for `patience`.
pub(super) fn settle(patience: Duration) -> Outcome {
    let before = PROGRESS.load(Relaxed);
    let working = |state: &mut State| state.busy > 0 || !state.jobs.is_empty();
    match QUIET
        .wait_while_for(&mut STATE.lock(), working, patience)
        .timed_out()
    {
        false => Outcome::Idle,
        true if PROGRESS.load(Relaxed) == before => Outcome::Stuck,
        true => Outcome::Progressing,
    }
}

fn grow(state: &mut State) {
    if state.jobs.len() <= state.idle || state.standby {
        return;
    }
    let eager = state.busy + state.idle < *EAGER_THREADS;
    let body = if eager {
        || work(STATE.lock())
    } else {
        stand_by
    };
    match std::thread::Builder::new()
        .name("oxsycl-host".into())
        .stack_size(STACK)
        .spawn(move || {
            affinity::unpin_this_thread();
            body()
        }) {
        Ok(_) if eager => state.idle += 1,
        Ok(_) => state.standby = true,
        Err(error) => trace::report(format_args!(
            "host tasks are delayed: no thread could start: {error}"
        )),
    }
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
        let Some(job) = state.jobs.pop_front() else {
            return;
        };
        state.busy += 1;
        MutexGuard::unlocked(&mut state, || job.run());
        state.busy -= 1;
        state.idle += 1;
        if state.busy == 0 {
            QUIET.notify_all();
        }
    }
}
