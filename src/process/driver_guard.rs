//! Keeps drivers usable until the program's static objects have been destroyed.
//!
//! A driver shuts down in `atexit` handlers. Those run before the destructor of every static object
//! that was made earlier, and such a destructor may still use a queue. So this module registers a
//! handler that runs before the driver's. It destroys the static objects of the program and its
//! libraries, in their usual order, and then waits for the devices.

use super::{exit_list, statics};
use crate::base::error::Result;
use crate::ensure;
use crate::process::{fork, run_after_signal, signal, thread_exit};
use parking_lot::Mutex;
use std::ffi::{c_int, c_void};
use std::path::Path;
use std::ptr::null_mut;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};

/// Whether one driver can still be called.
pub struct DriverGuard {
    name: &'static str,
    /// Waits for all of the driver's work.
    drain: fn(),
    ended: AtomicBool,
}

static STARTED: Mutex<Vec<&'static DriverGuard>> = Mutex::new(Vec::new());
/// How many times `stay_ahead` checks the list of exit handlers after a build. Each check is a
/// system call, so they stop once the driver is unlikely to register more.
const CHECKS_AFTER_BUILD: u32 = 64;
static CHECKS_LEFT: AtomicU32 = AtomicU32::new(CHECKS_AFTER_BUILD);
static HOOK: OnceLock<fn()> = OnceLock::new();

/// Sets a function to run at exit, after the static objects are destroyed and while drivers still
/// work.
pub fn on_exit(hook: fn()) {
    HOOK.get_or_init(|| hook);
}

impl DriverGuard {
    pub const fn new(name: &'static str, drain: fn()) -> Self {
        Self {
            name,
            drain,
            ended: AtomicBool::new(false),
        }
    }

    /// Call this once the driver has initialised itself. `library` is the name that it was opened
    /// by.
    pub fn start(&'static self, library: impl AsRef<Path>) {
        statics::spare_driver(library.as_ref());
        STARTED.lock().push(self);
        exit_list::register(end, (&raw const *self).cast_mut().cast());
    }

    /// Whether the process is exiting and all of the driver's work has finished.
    #[inline]
    pub fn has_ended(&self) -> bool {
        self.ended.load(Relaxed)
    }

    #[inline]
    pub fn check(&self) -> Result<()> {
        fork::refuse_in_child()?;
        ensure!(
            !self.has_ended(),
            Runtime,
            "the {} driver has shut down, because the process is exiting; use it from a static \
             object's destructor or an atexit function, in a library that has called \
             oxsycl_module_register(&__dso_handle)",
            self.name
        );
        Ok(())
    }
}

/// Call this after a build. A driver registers an exit handler when it first uses each of its own
/// static objects, which happens in a build and in the commands and waits that follow one.
pub fn after_build() {
    CHECKS_LEFT.store(CHECKS_AFTER_BUILD, Relaxed);
    stay_ahead();
}

/// Makes `wind_down` the newest exit handler again, so that it runs first. Call this after a
/// command or a wait. It matters when a thread other than the main one calls `exit`, because
/// `on_thread_exit` does not run then.
#[inline]
pub fn stay_ahead() {
    let checks = CHECKS_LEFT.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1));
    if checks.is_ok() && !statics::runs_first(wind_down) {
        exit_list::register(wind_down, null_mut());
    }
}

/// Runs just before the handlers that `guard`'s driver registered when it started.
extern "C" fn end(guard: *mut c_void, status: c_int) {
    wind_down(null_mut(), status);
    // SAFETY: `DriverGuard::start` registered a static.
    let guard = unsafe { &*guard.cast::<DriverGuard>() };
    guard.ended.store(guard.check().is_ok(), Relaxed);
}

fn working() -> Vec<&'static DriverGuard> {
    let mut started = STARTED.lock().clone();
    started.retain(|guard| guard.check().is_ok());
    started
}

fn drain_all() {
    let guards = working();
    // The signal may have interrupted a call that holds a lock of the driver's.
    let is_interrupted = !guards.is_empty() && signal::in_handler();
    let drain = move || guards.iter().for_each(|guard| (guard.drain)());
    match is_interrupted {
        true => run_after_signal(drain),
        false => drain(),
    }
}

/// Destroys the program's static objects and waits for the drivers. It is never inlined, because
/// `stay_ahead` looks for it by its address.
#[inline(never)]
extern "C" fn wind_down(_: *mut c_void, status: c_int) {
    if working().is_empty() {
        return;
    }
    statics::destroy(status);
    if let Some(hook) = HOOK.get() {
        hook();
    }
    drain_all();
}

/// Registers `wind_down` at the last possible moment. Drivers that contain a compiler register
/// handlers at any time, even from their own threads. `exit` destroys thread-local objects first,
/// and this is such a destructor, so the handler that it registers runs before all of theirs.
extern "C" fn on_thread_exit(_: *mut c_void) {
    // A driver that is still working could register another handler, which would then run first and
    // destroy an object that the driver is using.
    // SAFETY: the calls have no preconditions.
    if unsafe { libc::gettid() == libc::getpid() } {
        drain_all();
    }
    exit_list::register(wind_down, null_mut());
}

#[used]
#[unsafe(link_section = ".init_array")]
static ON_LOAD: extern "C" fn() = {
    extern "C" fn watch_loading_thread() {
        thread_exit::before_exit_handlers(on_thread_exit);
    }
    watch_loading_thread
};
