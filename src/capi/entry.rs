//! The frame around every entry point: results become error handles, and panics stop here.

use super::handle::{give, oxsycl_error};
use crate::base::error::{Error, Result};
use crate::error;
use crate::process::{self, fork};
use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

#[inline]
pub fn entry(body: impl FnOnce() -> Result<()>) -> *mut oxsycl_error {
    match guarded(body) {
        Ok(()) => std::ptr::null_mut(),
        Err(error) => give(error.0),
    }
}

/// Runs the body of an entry point that cannot return an error, and prints any error instead.
#[inline]
pub fn reporting(function: &str, body: impl FnOnce() -> Result<()>) {
    // A forked child calls these only as it exits, and must leave the parent's objects alone.
    if !fork::is_child()
        && let Err(error) = guarded(body)
    {
        crate::base::trace::report(format_args!("{function}: {error}"));
    }
}

/// Runs a call that may wait or lock, and that static destructors make. It must not hang an exit
/// from a signal handler, so in that case it runs on another thread and its error is printed.
#[inline]
pub fn on_object<T: Send + Sync + 'static>(
    object: &Arc<T>,
    call: impl FnOnce(&Arc<T>) -> Result<()> + Send + 'static,
) -> Result<()> {
    if !process::is_interrupted() {
        return call(object);
    }
    let object = object.clone();
    process::run_after_signal(move || reporting("exit", || call(&object)));
    Ok(())
}

#[inline]
fn guarded(body: impl FnOnce() -> Result<()>) -> Result<()> {
    fork::refuse_in_child()?;
    catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|panic| Err(describe(&*panic)))
}

#[cold]
fn describe(panic: &(dyn Any + Send)) -> Error {
    let text = panic.downcast_ref::<String>().map(String::as_str);
    let text = text.or(panic.downcast_ref::<&str>().copied());
    error!(Runtime, "a bug in oxSYCL: {}", text.unwrap_or("a panic"))
}
