//! The thread that compiles specializations. It lives only while it has work.

use crate::process::threads;
use parking_lot::{Condvar, Mutex};
use std::collections::VecDeque;

type Job = Box<dyn FnOnce() + Send>;

struct State {
    jobs: VecDeque<Job>,
    is_running: bool,
    has_stopped: bool,
}

static STATE: Mutex<State> = Mutex::new(State {
    jobs: VecDeque::new(),
    is_running: false,
    has_stopped: false,
});
static ENDED: Condvar = Condvar::new();

/// If no thread can be started, the job is dropped.
pub fn submit(job: impl FnOnce() + Send + 'static) {
    let (mut state, job) = (STATE.lock(), Box::new(job));
    if state.has_stopped {
        return;
    }
    if state.is_running {
        return state.jobs.push_back(job);
    }
    let builder = std::thread::Builder::new().name("oxsycl-compile".into());
    state.is_running = builder.spawn(|| work(job)).is_ok();
}

fn work(mut job: Job) {
    threads::settle_in();
    loop {
        // A panic must not leave `stop` waiting.
        let _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(job));
        let mut state = STATE.lock();
        let Some(next) = state.jobs.pop_front() else {
            state.is_running = false;
            ENDED.notify_all();
            return;
        };
        job = next;
    }
}

/// Waits for the job that has begun, because the driver's compiler must not run while the driver
/// shuts down. The other jobs are dropped, and the program's next run asks for them again.
pub fn stop() {
    let mut state = STATE.lock();
    state.has_stopped = true;
    let _dropped = std::mem::take(&mut state.jobs);
    ENDED.wait_while(&mut state, |state| state.is_running);
}
