//! The end of the process, or of one of its libraries.

use super::event::Events;
use super::lane::Lane;
use super::{graph, pool, variables};
use crate::module::Module;
use crate::{backend, fork, program, signal, thread_exit, trace};
use parking_lot::Mutex;
use std::ffi::c_void;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Weak, mpsc};
use std::time::Duration;

/// After this many seconds, an exit says what it is waiting for.
const SLOW_EXIT: u32 = 10;
/// How long work is waited for before any static object is destroyed. It cannot be for ever, since
/// the destructor of such an object may be what tells a host task or kernel to stop.
const BEFORE_STATICS: Duration = Duration::from_secs(5);
/// How long an exit from a signal handler waits.
const AFTER_SIGNAL: Duration = Duration::from_secs(1);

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
/// `exit` was called from a signal handler.
static INTERRUPTED: AtomicBool = AtomicBool::new(false);
/// That exit has stopped waiting.
static ABANDONED: AtomicBool = AtomicBool::new(false);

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

fn lanes() -> Vec<Arc<Lane>> {
    LANES.lock().all.iter().filter_map(Weak::upgrade).collect()
}

/// The latest command of every lane that may still be working.
pub(super) fn unfinished() -> Events {
    lanes().iter().filter_map(Lane::unfinished).collect()
}

/// `exit` destroys the main thread's thread-local objects first, so this runs before any static
/// object dies, even one that is younger than the handler in `finish_at_exit`.
#[used]
#[unsafe(link_section = ".init_array")]
static ON_LOAD: extern "C" fn() = {
    extern "C" fn before_statics(_: *mut c_void) {
        // SAFETY: always sound.
        let is_main_thread = unsafe { libc::gettid() == libc::getpid() };
        if !is_main_thread || fork::is_child() {
            return;
        }
        if signal::in_handler() {
            drain();
        } else if graph::held_commands() > 0 || !unfinished().is_empty() {
            run_for_at_most(BEFORE_STATICS, finish_work);
        }
    }
    extern "C" fn watch_loading_thread() {
        thread_exit::before_exit_handlers(before_statics);
    }
    watch_loading_thread
};

/// Waits for all work that can still finish.
fn drain() {
    if fork::is_child() {
        return;
    }
    EXITING.store(true, Relaxed);
    if signal::in_handler() {
        INTERRUPTED.store(true, Relaxed);
        run_after_signal(finish_work);
    } else {
        finish_work();
    }
}

/// Whether `exit` was called from a signal handler. What may then wait or lock must go through
/// [`run_after_signal`].
#[inline]
pub fn is_interrupted() -> bool {
    INTERRUPTED.load(Relaxed)
}

/// The code that the signal interrupted may hold a lock or a part of a kernel, and will never give
/// it up. So another thread does the work, and is left behind if it does not finish soon. After
/// that, no more is tried.
#[cold]
pub fn run_after_signal(work: impl FnOnce() + Send + 'static) {
    if ABANDONED.load(Relaxed) {
        return std::mem::forget(work);
    }
    if !run_for_at_most(AFTER_SIGNAL, work) {
        ABANDONED.store(true, Relaxed);
        trace::report(format_args!(
            "exit was called from a signal handler; unfinished commands and write-backs are dropped"
        ));
    }
}

/// Returns whether the work finished in time. It goes on in the background if not.
fn run_for_at_most(limit: Duration, work: impl FnOnce() + Send + 'static) -> bool {
    let (done, finished) = mpsc::sync_channel(1);
    _ = std::thread::Builder::new().spawn(move || {
        work();
        _ = done.send(());
    });
    finished.recv_timeout(limit).is_ok()
}

fn finish_work() {
    let finish_lanes = || {
        for error in lanes().iter().filter_map(|lane| lane.finish().err()) {
            trace::report(format_args!("work that nobody waited for failed: {error}"));
        }
    };
    finish_lanes();
    let mut seconds = 0;
    while !pool::settle(Duration::from_secs(1)) {
        seconds += 1;
        if seconds == SLOW_EXIT {
            trace::report(format_args!(
                "the process will exit when its host tasks have returned"
            ));
        }
    }
    finish_lanes();
}

/// The loader runs this after the destructors of all static objects, which may have submitted more
/// work, or freed some by destroying a host accessor. What is left then can never start.
#[used]
#[unsafe(link_section = ".fini_array")]
static AT_THE_END: extern "C" fn() = {
    extern "C" fn at_the_end() {
        if EXITING.load(Relaxed) {
            drain();
            report_losses();
        }
    }
    at_the_end
};

fn report_losses() {
    if fork::is_child() || ABANDONED.load(Relaxed) {
        return;
    }
    // The handlers of these queues may refer to objects that have died, so they are not called.
    lanes().iter().for_each(|lane| lane.errors.print_pending());
    // A host task that called `exit` is not counted, since it did start.
    let dropped = graph::held_commands().saturating_sub(pool::is_in_job().into());
    if dropped > 0 {
        trace::report(format_args!(
            "dropped at exit: {dropped} command(s) that can never run, being behind a host_accessor \
             that was not destroyed, a buffer's mutex that is locked, or a host task that called exit"
        ));
    }
}

/// An executable or library is going away. Returns once nothing can call its code any more.
pub fn unload(module: &Module) {
    // At exit nothing is unmapped, and other libraries' destructors may still use its kernels.
    if module.is_permanent() || EXITING.load(Relaxed) {
        return;
    }
    module.retire();
    (lanes().iter()).for_each(|lane| lane.errors.forget_handler_if_closed());
    program::unregister(module);
    variables::forget(module);
}
