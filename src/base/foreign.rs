//! A caller's object that the library owns.

use std::ffi::c_void;

/// Destroys a caller's object. It may run on any thread and must not throw.
pub type DestroyFn = Option<unsafe extern "C" fn(data: *mut c_void)>;

pub struct Foreign {
    data: *mut c_void,
    destroy: DestroyFn,
}

// SAFETY: the C API requires that whatever it is handed may be used and destroyed on any thread.
unsafe impl Send for Foreign {}
// SAFETY: as above.
unsafe impl Sync for Foreign {}

impl Foreign {
    /// # Safety
    /// `destroy(data)` must be sound to call once, on any thread.
    pub unsafe fn new(data: *mut c_void, destroy: DestroyFn) -> Self {
        Self { data, destroy }
    }

    pub fn data(&self) -> *mut c_void {
        self.data
    }
}

impl Drop for Foreign {
    fn drop(&mut self) {
        if let Some(destroy) = self.destroy {
            // SAFETY: promised to `new`.
            unsafe { destroy(self.data) }
        }
    }
}
