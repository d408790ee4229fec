//! Opens the persistent cache of built code, which the library shares with `oxsycl-c++`.

use crate::base::trace::report;
use crate::trace;

pub use oxsycl_cache::{DiskCache, Key};

/// Returns `None` if there is to be no cache.
pub fn open() -> Option<DiskCache> {
    DiskCache::from_environment(report, |message| trace!(Cache, "{message}"))
}
