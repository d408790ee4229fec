//! The threads that the library starts for work of its own.

use crate::base::affinity;

/// Call this first in such a thread. It undoes what the thread has inherited from the one that
/// started it.
pub fn settle_in() {
    block_signals();
    affinity::unpin_this_thread();
}

/// Leaves signals sent to the process to the program's own threads, which may be waiting for them.
/// Faults and profilers' ticks belong to the thread that causes them.
fn block_signals() {
    use libc::{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGPROF, SIGSEGV, SIGSYS, SIGTRAP};
    // SAFETY: the set is a local, and is filled before it is used.
    unsafe {
        let mut set = std::mem::zeroed();
        libc::sigfillset(&mut set);
        for signal in [
            SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGPROF, SIGSEGV, SIGSYS, SIGTRAP,
        ] {
            libc::sigdelset(&mut set, signal);
        }
        libc::pthread_sigmask(libc::SIG_SETMASK, &set, std::ptr::null_mut());
    }
}
