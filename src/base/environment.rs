//! The environment variables that the library reads.

use crate::base::trace;

pub use oxsycl_settings::{is_privileged, trusted};

/// Reads and parses a variable. If `parse` fails, the user gets a warning that quotes `expected`.
pub fn parsed<T>(name: &str, expected: &str, parse: impl FnOnce(&str) -> Option<T>) -> Option<T> {
    oxsycl_settings::parsed(name, expected, trace::report, parse)
}
