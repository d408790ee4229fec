//! Diagnostics go to the standard error stream, or into a source build's log.

use crate::progress;
use std::fmt;
use std::sync::{Mutex, MutexGuard, PoisonError};

static CAPTURED: Mutex<Option<String>> = Mutex::new(None);

/// A tool's failure, with what it printed. That text is shown as it is, since it explains the
/// failure.
#[derive(Debug)]
pub struct Diagnostics(pub String);

impl fmt::Display for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Diagnostics {}

fn captured() -> MutexGuard<'static, Option<String>> {
    CAPTURED.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn capture<T>(work: impl FnOnce() -> T) -> (T, String) {
    *captured() = Some(String::new());
    let result = work();
    (result, captured().take().unwrap_or_default())
}

pub fn write(text: &str) {
    match &mut *captured() {
        Some(log) => log.push_str(text),
        None if text.is_empty() => {}
        None => progress::make_way(|| eprint!("{text}")),
    }
}

pub fn warning(message: impl fmt::Display) {
    write(&warning_line(message));
}

pub fn warning_line(message: impl fmt::Display) -> String {
    format!("oxsycl-c++: warning: {message}\n")
}

pub fn error(error: &anyhow::Error) {
    match error.downcast_ref::<Diagnostics>() {
        Some(Diagnostics(text)) => {
            write(text);
            if error.chain().count() > 1 {
                write(&format!("oxsycl-c++: error: {error}\n"));
            }
        }
        None => write(&format!("oxsycl-c++: error: {error:#}\n")),
    }
}
