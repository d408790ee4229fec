//! Native queues that must outlive their streams until their work is done.

use parking_lot::Mutex;
use std::sync::Arc;

/// The queues of all of a driver's streams, and those of dropped streams that are still busy.
pub struct Lingering<Queue>(Mutex<Vec<Arc<Queue>>>);

impl<Queue> Lingering<Queue> {
    pub const fn new() -> Self {
        Self(Mutex::new(Vec::new()))
    }

    pub fn add(&self, queue: Queue) -> Arc<Queue> {
        let queue = Arc::new(queue);
        self.0.lock().push(queue.clone());
        queue
    }

    pub fn all(&self) -> Vec<Arc<Queue>> {
        self.0.lock().clone()
    }

    /// Lets go of the idle queues that have no stream, or whose stream is the one `ending`.
    pub fn sweep(&self, ending: Option<&Arc<Queue>>, is_busy: impl Fn(&Queue) -> bool) {
        let done = |queue: &mut Arc<Queue>| {
            let ends = ending.is_some_and(|ending| Arc::ptr_eq(queue, ending));
            (ends || Arc::strong_count(queue) == 1) && !is_busy(queue)
        };
        // They are destroyed after the lock is released.
        let swept: Vec<_> = self.0.lock().extract_if(.., done).collect();
        drop(swept);
    }
}
