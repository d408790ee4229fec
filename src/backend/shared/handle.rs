//! Drivers' opaque handles.

use std::ffi::c_void;

/// A handle that needs no release, or that something else releases.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Raw(pub *mut c_void);

// SAFETY: a handle is never dereferenced here, and drivers take theirs from any thread.
unsafe impl Send for Raw {}
// SAFETY: as above. Where a driver wants one thread at a time, its backend holds a lock.
unsafe impl Sync for Raw {}

impl Default for Raw {
    fn default() -> Self {
        Self(std::ptr::null_mut())
    }
}

/// One reference to a driver's object.
pub struct Owned {
    raw: Raw,
    release: fn(*mut c_void),
}

impl Owned {
    pub fn new(raw: *mut c_void, release: fn(*mut c_void)) -> Self {
        let raw = Raw(raw);
        Self { raw, release }
    }

    pub fn get(&self) -> *mut c_void {
        self.raw.0
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        if !self.raw.0.is_null() {
            (self.release)(self.raw.0);
        }
    }
}
