//! Finishes the work in flight when the process exits.

use super::{driver_guard, fork, signal, thread_exit};
use crate::base::trace;
use parking_lot::Mutex;
use std::ffi::c_void;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{OnceLock, mpsc};
use std::time::Duration;

/// How long exit waits for commands before it destroys any static object. There must be a limit,
/// because the destructor of such an object may be what tells a host task or kernel to stop.
const BEFORE_STATICS: Duration = Duration::from_secs(5);
/// How long an exit from a signal handler waits.
const AFTER_SIGNAL: Duration = Duration::from_secs(1);

/// All the commands of the process. The scheduler implements it.
pub trait Work: Sync {
    /// Whether some command may not have ended.
    fn is_pending(&self) -> bool;
    /// Waits for every command that can still finish.
    fn finish(&self);
    /// Prints the errors that nobody asked for, and counts the commands that can never start.
    fn report_losses(&self);
    /// Drops `kept` once the commands that are on devices now have ended.
    fn keep_until_finished(&self, kept: Box<dyn Send + Sync>);
}

/// It is unset until the first stream is made.
static WORK: OnceLock<&'static dyn Work> = OnceLock::new();
/// The addresses of the platforms that have a stream.
static PLATFORMS: Mutex<Vec<usize>> = Mutex::new(Vec::new());
static EXITING: AtomicBool = AtomicBool::new(false);
/// `exit` was called from a signal handler.
static INTERRUPTED: AtomicBool = AtomicBool::new(false);
/// An exit from a signal handler has timed out, and waits for nothing more.
static ABANDONED: AtomicBool = AtomicBool::new(false);

/// Arranges for commands to finish at exit, before their driver shuts down and before the static
/// objects that they may use are destroyed. Call it for each new stream, with the address of its
/// platform.
pub fn finish_at_exit(work: &'static dyn Work, platform: usize) {
    extern "C" fn at_exit() {
        drain();
    }
    WORK.get_or_init(|| work);
    let mut platforms = PLATFORMS.lock();
    if !platforms.contains(&platform) {
        platforms.push(platform);
        driver_guard::on_exit(drain);
        // SAFETY: the library is never unloaded. Handlers run in reverse, so this precedes the driver's.
        unsafe { libc::atexit(at_exit) };
    }
}

/// Drops `kept` once the commands that are on devices now have ended.
pub fn keep_until_finished(kept: impl Send + Sync + 'static) {
    if let Some(work) = WORK.get() {
        work.keep_until_finished(Box::new(kept));
    }
}

pub fn has_begun() -> bool {
    EXITING.load(Relaxed)
}

/// Registers a thread-local destructor that waits for commands. `exit` runs those first, so the
/// wait comes before any static object is destroyed, even one that was made after the handler in
/// `finish_at_exit`.
#[used]
#[unsafe(link_section = ".init_array")]
static ON_LOAD: extern "C" fn() = {
    extern "C" fn before_statics(_: *mut c_void) {
        // SAFETY: the calls have no preconditions.
        let is_main_thread = unsafe { libc::gettid() == libc::getpid() };
        if !is_main_thread || fork::is_child() {
            return;
        }
        if signal::in_handler() {
            drain();
        } else if WORK.get().is_some_and(|work| work.is_pending()) {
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

/// Whether `exit` was called from a signal handler. If so, any work that may wait or take a lock
/// must go through [`run_after_signal`].
#[inline]
pub fn is_interrupted() -> bool {
    INTERRUPTED.load(Relaxed)
}

/// Runs `work` on another thread, and waits for it only briefly. The code that the signal
/// interrupted may hold a lock or be running part of a kernel, and it will never resume, so `work`
/// could hang. After one timeout, later work is skipped.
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
    WORK.get().inspect(|work| work.finish());
}

/// The loader runs this after the destructors of all static objects. Those may have submitted more
/// commands, or unblocked some by destroying a host accessor. Commands that still wait after this
/// can never start.
#[used]
#[unsafe(link_section = ".fini_array")]
static AT_THE_END: extern "C" fn() = {
    extern "C" fn at_the_end() {
        if EXITING.load(Relaxed) {
            drain();
            if !fork::is_child() && !ABANDONED.load(Relaxed) {
                WORK.get().inspect(|work| work.report_losses());
            }
        }
    }
    at_the_end
};
