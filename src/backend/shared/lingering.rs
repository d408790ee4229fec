//! Native queues that must outlive their streams until their work is done.

use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::sync::Arc;

pub struct Lingering<Queue>(Mutex<Queues<Queue>>);

struct Queues<Queue> {
    /// The queues of all of a driver's live streams, by address.
    open: BTreeMap<usize, Arc<Queue>>,
    /// The queues that were still busy when their streams were dropped.
    closed: Vec<Arc<Queue>>,
}

impl<Queue> Lingering<Queue> {
    pub const fn new() -> Self {
        Self(Mutex::new(Queues {
            open: BTreeMap::new(),
            closed: Vec::new(),
        }))
    }

    pub fn add(&self, queue: Queue) -> Arc<Queue> {
        let queue = Arc::new(queue);
        let address = Arc::as_ptr(&queue).addr();
        self.0.lock().open.insert(address, queue.clone());
        queue
    }

    pub fn all(&self) -> Vec<Arc<Queue>> {
        let Queues { open, closed } = &*self.0.lock();
        open.values().chain(closed).cloned().collect()
    }

    /// Releases the idle queues that have no stream. `ending` is the queue of a stream that is
    /// being dropped, if there is one.
    pub fn sweep(&self, ending: Option<&Arc<Queue>>, is_busy: impl Fn(&Queue) -> bool) {
        let mut queues = self.0.lock();
        let Queues { open, closed } = &mut *queues;
        closed.extend(ending.and_then(|queue| open.remove(&Arc::as_ptr(queue).addr())));
        let swept: Vec<_> = closed.extract_if(.., |queue| !is_busy(queue)).collect();
        // They are destroyed after the lock is released.
        drop(queues);
        drop(swept);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::cell::Cell;

    #[test]
    fn a_sweep_looks_only_at_queues_without_a_stream() {
        let (queues, looks) = (Lingering::new(), Cell::new(0));
        for queue in Vec::from_iter((0..1000).map(|number| queues.add(number))) {
            queues.sweep(Some(&queue), |&number| {
                looks.set(looks.get() + 1);
                number == 0
            });
        }
        assert_eq!((looks.get(), queues.all()), (1999, vec![Arc::new(0)]));
    }
}
