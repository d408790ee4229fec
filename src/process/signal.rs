//! Finds out whether the calling thread is inside a signal handler.
//!
//! Programs call `exit` from their handler for Ctrl-C. The signal may have stopped the thread in
//! the middle of a kernel, or with one of the library's locks held, and that code never goes on.

use std::ffi::{c_int, c_void};

const CONTINUE: c_int = 0;
const STOP: c_int = 4;

type Visitor = unsafe extern "C" fn(frame: *mut c_void, data: *mut c_void) -> c_int;

unsafe extern "C" {
    fn _Unwind_Backtrace(visit: Visitor, data: *mut c_void) -> c_int;
    fn _Unwind_GetIPInfo(frame: *mut c_void, interrupted: *mut c_int) -> usize;
}

/// It walks the stack, so it is for slow paths only.
#[cold]
pub fn in_handler() -> bool {
    unsafe extern "C" fn visit(frame: *mut c_void, interrupted: *mut c_void) -> c_int {
        let interrupted = interrupted.cast::<c_int>();
        // SAFETY: the unwinder passes a live frame, and the integer of `in_handler`.
        unsafe {
            _Unwind_GetIPInfo(frame, interrupted);
            if *interrupted == 0 { CONTINUE } else { STOP }
        }
    }
    let mut interrupted: c_int = 0;
    // SAFETY: `visit` takes an integer, which outlives the call.
    unsafe { _Unwind_Backtrace(visit, (&raw mut interrupted).cast()) };
    interrupted != 0
}
