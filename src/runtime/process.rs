//! The ends of the process's life: `fork` and `exit`.

use crate::ensure;
use crate::error::Result;
use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static FORKED: AtomicBool = AtomicBool::new(false);

/// From now on there may be threads and driver state, which a forked child does not inherit.
pub(super) fn refuse_after_fork() {
    extern "C" fn in_child() {
        FORKED.store(true, Relaxed);
    }
    static REGISTERED: Once = Once::new();
    // SAFETY: the handler only sets a flag, and the library is never unloaded.
    REGISTERED.call_once(|| unsafe {
        libc::pthread_atfork(None, None, Some(in_child));
    });
}

#[inline]
pub fn is_forked() -> bool {
    FORKED.load(Relaxed)
}

#[inline]
pub fn ensure_not_forked() -> Result<()> {
    ensure!(
        !is_forked(),
        Runtime,
        "this process was forked from one that had already used a device, and neither threads nor \
         drivers survive fork; fork before the first SYCL call, or exec in the child"
    );
    Ok(())
}
