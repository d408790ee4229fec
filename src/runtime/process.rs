//! The end of the process, or of one of its libraries.

use super::event::Events;
use super::lane::Lane;
use super::{pool, variables};
use crate::module::Module;
use crate::{backend, fork, program, trace};
use parking_lot::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Weak};
use std::time::Duration;

struct Lanes {
    all: Vec<Weak<Lane>>,
    /// The platforms whose drivers have had the chance to register their own exit handlers.
    platforms: Vec<usize>,
}

static LANES: Mutex<Lanes> = Mutex::new(Lanes {
    all: Vec::new(),
    platforms: Vec::new(),
});
static EXITING: AtomicBool = AtomicBool::new(false);

/// Work in flight must end before the static objects that it may use, and before its driver.
pub(super) fn finish_at_exit(lane: &Arc<Lane>) {
    extern "C" fn at_exit() {
        drain();
    }
    let mut lanes = LANES.lock();
    if lanes.all.len() == lanes.all.capacity() {
        lanes.all.retain(|lane| lane.strong_count() > 0);
        let live = lanes.all.len();
        lanes.all.reserve(live);
    }
    lanes.all.push(Arc::downgrade(lane));
    let platform = Arc::as_ptr(&lane.device.platform).addr();
    if !lanes.platforms.contains(&platform) {
        lanes.platforms.push(platform);
        backend::on_exit(drain);
        // SAFETY: the library is never unloaded. Handlers run in reverse, so this precedes the driver's.
        unsafe { libc::atexit(at_exit) };
    }
}

/// The latest command of every lane that may still be working.
pub(super) fn unfinished() -> Events {
    let lanes: Vec<_> = LANES.lock().all.iter().filter_map(Weak::upgrade).collect();
    lanes.iter().filter_map(|lane| lane.unfinished()).collect()
}

/// Waits for all work that can still finish. A host task that blocks for good is left behind.
fn drain() {
    const PATIENCE: Duration = Duration::from_secs(2);
    let finish_lanes = || {
        let lanes: Vec<_> = LANES.lock().all.iter().filter_map(Weak::upgrade).collect();
        for error in lanes.iter().filter_map(|lane| lane.finish().err()) {
            trace::report(format_args!("work that nobody waited for failed: {error}"));
        }
    };
    if fork::is_child() {
        return;
    }
    EXITING.store(true, Relaxed);
    finish_lanes();
    loop {
        let outcome = pool::settle(PATIENCE);
        finish_lanes();
        if !matches!(outcome, pool::Outcome::Progressing) {
            return;
        }
    }
}

/// An executable or library is going away. Returns once nothing can call its code any more.
pub fn unload(module: &Module) {
    // At exit nothing is unmapped, and other libraries' destructors may still use its kernels.
    if module.is_permanent() || EXITING.load(Relaxed) {
        return;
    }
    module.retire();
    program::unregister(module);
    variables::forget(module);
}
