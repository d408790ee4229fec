//! Writes that fail with an error, and do not kill the application.

use std::io;
use std::mem::MaybeUninit;

/// Runs `write` on this thread with two signals held back: `SIGXFSZ`, for passing the limit on the
/// size of files (`ulimit -f`), and `SIGPIPE`, for a pipe without a reader. By default both end the
/// process, and their handlers belong to the application.
pub fn without_signals<T>(write: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
    holding_signals(write, |result| match result.as_ref().err()?.kind() {
        io::ErrorKind::FileTooLarge => Some(libc::SIGXFSZ),
        io::ErrorKind::BrokenPipe => Some(libc::SIGPIPE),
        _ => None,
    })
}

/// Runs a driver's build with the same signals held back. The driver may write to a cache of its
/// own without reporting a failure, so `SIGXFSZ` is always discarded.
pub fn build_without_signals<T>(build: impl FnOnce() -> T) -> T {
    holding_signals(build, |_| Some(libc::SIGXFSZ))
}

/// Runs `write` with both signals blocked. Then it discards the signal that `raised` names, if that
/// is pending.
fn holding_signals<T>(write: impl FnOnce() -> T, raised: fn(&T) -> Option<libc::c_int>) -> T {
    let mut before = MaybeUninit::uninit();
    // SAFETY: the set is initialised, and `before` has room for one.
    unsafe {
        libc::pthread_sigmask(
            libc::SIG_BLOCK,
            &set_of(&[libc::SIGXFSZ, libc::SIGPIPE]),
            before.as_mut_ptr(),
        )
    };
    let result = write();
    if let Some(signal) = raised(&result) {
        let at_once = libc::timespec {
            tv_sec: 0,
            tv_nsec: 0,
        };
        // SAFETY: both arguments are initialised, and the signal's details may be left out.
        unsafe { libc::sigtimedwait(&set_of(&[signal]), std::ptr::null_mut(), &at_once) };
    }
    // SAFETY: the first call filled `before` in.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, before.as_ptr(), std::ptr::null_mut()) };
    result
}

/// What to add to a message about a failed write: the limit on the size of files, if there is one.
pub fn note_on_limit() -> String {
    let mut limit = libc::rlimit {
        rlim_cur: libc::RLIM_INFINITY,
        rlim_max: 0,
    };
    // SAFETY: `limit` is a valid place for the answer.
    unsafe { libc::getrlimit(libc::RLIMIT_FSIZE, &mut limit) };
    match limit.rlim_cur {
        libc::RLIM_INFINITY => String::new(),
        bytes => format!(" (ulimit -f limits this process's files to {bytes} bytes)"),
    }
}

fn set_of(signals: &[libc::c_int]) -> libc::sigset_t {
    let mut set = MaybeUninit::uninit();
    // SAFETY: `sigemptyset` initialises the set before it is read.
    unsafe {
        libc::sigemptyset(set.as_mut_ptr());
        for &signal in signals {
            libc::sigaddset(set.as_mut_ptr(), signal);
        }
        set.assume_init()
    }
}
