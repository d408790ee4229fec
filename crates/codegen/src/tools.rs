//! What code generation needs from outside this process.

use crate::target::{NvidiaGpu, Target};
use anyhow::Result;
use std::path::PathBuf;
use std::sync::OnceLock;

pub trait Tools: Sync {
    /// Calls `job` with each number below `count`, in rising order and on as many threads as the
    /// user allows. `stage` says what the jobs do.
    fn run_jobs(&self, stage: &str, count: usize, job: &(dyn Fn(usize) + Sync));

    /// Runs LLVM's code generator, and gives its output and its warnings. It gets a process of its
    /// own, because it aborts on code that it cannot handle.
    fn llc(&self, bitcode: &[u8], flags: &[&str]) -> Result<(Vec<u8>, String)>;

    /// Compiles `device_library.hpp`, the C library of GPU kernels, into bitcode.
    fn device_library(&self, target: Target, gpu: NvidiaGpu) -> Result<Vec<u8>>;

    /// Finds NVIDIA's math library.
    fn libdevice(&self) -> Result<PathBuf>;

    /// Links an object file and liboxsycl into a shared library.
    fn shared_library(&self, object: &[u8]) -> Result<Vec<u8>>;

    /// Writes a file for `-fsycl-dump-device-code`, if that was given.
    fn dump(&self, name: &str, contents: &[u8]) -> Result<()>;

    /// Shows text to the user.
    fn report(&self, text: &str);
}

/// Does `work` for each item as a job, and gives the results in the items' order. The items that
/// cost most start first, so that the last jobs end close together.
pub fn map_jobs<'a, I: Sync, T: Send + Sync>(
    tools: &dyn Tools,
    stage: &str,
    items: &'a [I],
    cost: impl Fn(&I) -> usize,
    work: impl Fn(&'a I) -> T + Sync,
) -> Vec<T> {
    let results = Vec::from_iter(items.iter().map(|_| OnceLock::new()));
    let mut order = Vec::from_iter(items.iter().zip(&results));
    order.sort_by_key(|(item, _)| std::cmp::Reverse(cost(item)));
    tools.run_jobs(stage, order.len(), &|at| {
        let (item, result) = order[at];
        result.get_or_init(|| work(item));
    });
    let take = |result: OnceLock<T>| result.into_inner().expect("every job has run");
    results.into_iter().map(take).collect()
}
