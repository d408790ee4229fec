//! Detects a forked child. The parent's threads and drivers do not survive `fork`, so the child
//! cannot use the runtime.

use crate::base::error::Result;
use crate::ensure;
use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static FORKED: AtomicBool = AtomicBool::new(false);

/// Call this before the first thread or driver starts. Earlier forks do no harm.
pub fn watch() {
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
pub fn is_child() -> bool {
    FORKED.load(Relaxed)
}

#[inline]
pub fn refuse_in_child() -> Result<()> {
    ensure!(
        !is_child(),
        Runtime,
        "this process was forked from one that had already used a device, and neither threads nor \
         drivers survive fork; fork before the first SYCL call, or exec in the child"
    );
    Ok(())
}
