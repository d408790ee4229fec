//! Keeps a fatal error or a crash inside LLVM from ending the process.
//!
//! LLVM cannot be unwound, and must not go on after a fatal error. So it runs on a thread of its own,
//! which says what went wrong and then sleeps for good. Its context is never touched again.

use crate::threads::STACK;
use anyhow::Result;
use oxsycl_ir::Context;
use oxsycl_ir::llvm_sys::core::LLVMContextDispose;
use oxsycl_ir::llvm_sys::error_handling::LLVMInstallFatalErrorHandler;
use std::cell::Cell;
use std::ffi::{CStr, c_char, c_int};
use std::io::{PipeWriter, Read};
use std::os::fd::{AsRawFd, RawFd};
use std::sync::Once;

const SIGNALS: [(c_int, &str); 6] = [
    (libc::SIGSEGV, "LLVM crashed with SIGSEGV"),
    (libc::SIGBUS, "LLVM crashed with SIGBUS"),
    (libc::SIGILL, "LLVM crashed with SIGILL"),
    (libc::SIGTRAP, "LLVM crashed with SIGTRAP"),
    (libc::SIGFPE, "LLVM crashed with SIGFPE"),
    (libc::SIGABRT, "LLVM crashed with SIGABRT"),
];

thread_local! {
    /// Where this thread reports a crash. It is a pipe, because a signal handler can write to one.
    static REPORT: Cell<Option<RawFd>> = const { Cell::new(None) };
}

/// Keeps this thread's pipe open, and known to the handlers, until the work returns or panics.
struct Watch(PipeWriter);

impl Drop for Watch {
    fn drop(&mut self) {
        REPORT.set(None);
    }
}

/// Runs `work`, and gives its result or the cause of its crash. The outer error means that no thread
/// could be started.
pub fn survive<T: Send>(work: impl FnOnce() -> T + Send) -> Result<Result<T, String>> {
    static HANDLERS: Once = Once::new();
    HANDLERS.call_once(install_handlers);
    let (mut reader, writer) = std::io::pipe()?;
    let watched = move || {
        let watch = Watch(writer);
        REPORT.set(Some(watch.0.as_raw_fd()));
        work()
    };
    let builder = std::thread::Builder::new().stack_size(STACK);
    // SAFETY: before this function returns, the thread has been joined or has stopped for good, so
    // it cannot use what `work` borrows any later.
    let thread = unsafe { builder.spawn_unchecked(watched) }?;
    let mut cause = Vec::new();
    _ = reader.read_to_end(&mut cause);
    if !cause.is_empty() {
        return Ok(Err(String::from_utf8_lossy(&cause).into_owned()));
    }
    let result = thread.join();
    Ok(Ok(
        result.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    ))
}

/// As [`survive`], with a context that ends with the work. Otherwise a link's memory would grow with
/// every job. `T` is `Send`, so it holds no handle into the context.
pub fn survive_in_context<T: Send>(
    work: impl FnOnce(Context) -> T + Send,
) -> Result<Result<T, String>> {
    survive(|| {
        let context = Context::new();
        let result = work(context);
        // SAFETY: the work has dropped its modules. Handles are not `Send`, so none is in the result
        // or in what the work borrows, and this thread now ends.
        unsafe { LLVMContextDispose(context.as_raw()) };
        result
    })
}

fn install_handlers() {
    // SAFETY: both handlers have the signatures that are expected, and an action of all zeros is
    // valid. Rust gives each thread a second stack, on which a stack overflow can be handled.
    unsafe {
        LLVMInstallFatalErrorHandler(Some(on_fatal_error));
        let mut action: libc::sigaction = std::mem::zeroed();
        action.sa_sigaction = on_signal as *const () as usize;
        action.sa_flags = libc::SA_ONSTACK;
        for (signal, _) in SIGNALS {
            libc::sigaction(signal, &action, std::ptr::null_mut());
        }
    }
}

extern "C" fn on_fatal_error(reason: *const c_char) {
    // SAFETY: LLVM passes a C string.
    let reason = unsafe { CStr::from_ptr(reason) }.to_string_lossy();
    let cause = format!("LLVM ERROR: {reason}");
    stop_if_watched(&cause);
    // LLVM ends the process when this returns, and prints nothing itself.
    eprintln!("{cause}");
}

extern "C" fn on_signal(signal: c_int) {
    if let Some((_, cause)) = SIGNALS.iter().find(|(number, _)| *number == signal) {
        stop_if_watched(cause);
    }
    // SAFETY: a signal handler may make these calls. The signal ends the process once this returns.
    unsafe {
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
}

/// Returns only on a thread that [`survive`] did not start.
fn stop_if_watched(cause: &str) {
    let Some(pipe) = REPORT.take() else {
        return;
    };
    // SAFETY: a signal handler may make these calls. The pipe is open, and its owner is never
    // dropped, so it is closed only once.
    unsafe {
        libc::write(pipe, cause.as_ptr().cast(), cause.len());
        libc::close(pipe);
        loop {
            libc::pause();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::survive;
    use std::hint::black_box;

    fn recurse(depth: u64) -> u64 {
        match black_box(true) {
            true => black_box([recurse(depth + 1); 512])[0],
            false => depth,
        }
    }

    #[test]
    fn crashes_become_errors_and_later_work_still_runs() {
        let cause = |work: fn() -> u64| survive(work).unwrap().unwrap_err();
        assert_eq!(cause(|| std::process::abort()), "LLVM crashed with SIGABRT");
        assert_eq!(cause(|| recurse(0)), "LLVM crashed with SIGSEGV");
        assert_eq!(survive(|| 7).unwrap(), Ok(7));
    }

    #[test]
    #[should_panic(expected = "a fault of ours")]
    fn a_panic_is_not_taken_for_a_crash() {
        _ = survive(|| panic!("a fault of ours"));
    }
}
