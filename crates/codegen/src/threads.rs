//! Runs work on threads that LLVM can use.

use anyhow::Result;

/// LLVM's passes recurse deeply, and expect a main thread's stack.
pub const STACK: usize = 64 << 20;

/// Does `work` for all the items at once, and returns the first failure in their order.
pub fn in_parallel<I: Send, T: Send>(
    items: impl IntoIterator<Item = I>,
    work: impl Fn(I) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    std::thread::scope(|scope| {
        let work = &work;
        let threads = items
            .into_iter()
            .map(|item| {
                let builder = std::thread::Builder::new().stack_size(STACK);
                builder.spawn_scoped(scope, move || work(item))
            })
            .collect::<Result<Vec<_>, _>>()?;
        threads
            .into_iter()
            .map(|thread| {
                thread
                    .join()
                    .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            })
            .collect()
    })
}
