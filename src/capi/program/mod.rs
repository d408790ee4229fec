//! The C entry points for kernels, ids and bundles.

pub(super) mod bundle;
mod contents;
mod kernel;
mod registration;

use super::args::required;
use super::entry::entry;
use super::handle::oxsycl_error;
use crate::base::error::Result;

/// An entry point with one output, which is checked before any work is done.
fn answer<T>(
    output: Option<&mut T>,
    name: &str,
    body: impl FnOnce() -> Result<T>,
) -> *mut oxsycl_error {
    entry(|| {
        let output = required(output, name)?;
        *output = body()?;
        Ok(())
    })
}
