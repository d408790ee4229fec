//! Keeps the results of a link's steps in the cache on disk, for later links.

use crate::unit::Part;
use oxsycl_cache::{DiskCache, Key};
use serde::{Serialize, de::DeserializeOwned};
use sha2::{Digest, Sha256};

pub struct LinkCache {
    pub disk: DiskCache,
    /// Identifies the programs that do the work. It is part of every key.
    pub tools: String,
    /// Runs a store so that a signal cannot leave a partial file behind.
    pub without_interruption: fn(&dyn Fn()),
}

/// Gives the stored result of a step, or else does the step and stores its result. `inputs` is all
/// that the result depends on, apart from what `is_current` checks. A failure is never stored.
pub fn reuse<T: Serialize + DeserializeOwned, E>(
    cache: Option<&LinkCache>,
    (kind, inputs): (&'static str, impl Serialize),
    is_current: impl FnOnce(&T) -> bool,
    step: impl FnOnce() -> Result<T, E>,
) -> Result<T, E> {
    let Some(cache) = cache else {
        return step();
    };
    let key = Key::new(kind, &inputs, cache.tools.as_bytes());
    let accept = |contents: &[u8]| rmp_serde::from_slice(contents).ok().filter(is_current);
    if let Some(stored) = cache.disk.load(&key, accept) {
        return Ok(stored);
    }
    let result = step()?;
    if let Ok(contents) = rmp_serde::to_vec_named(&result) {
        (cache.without_interruption)(&|| cache.disk.store(&key, &contents));
    }
    Ok(result)
}

/// Stands for the bytes in a key.
pub fn digest(bytes: &[u8]) -> String {
    format!("{:x}", Sha256::digest(bytes))
}

pub(crate) fn digest_of_part(part: &Part) -> String {
    let described = serde_json::to_vec(part).expect("a part has only string keys");
    digest(&described) + &digest(&part.bitcode)
}
