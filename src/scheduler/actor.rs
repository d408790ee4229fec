//! Tells apart the threads and host tasks that make host accessors.

use std::cell::Cell;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// A thread, or one host task on it. The system's thread ids would not do: it gives them out again
/// as soon as a thread has ended, while that thread's host accessor may live on.
#[derive(Clone, Copy, PartialEq)]
pub struct Actor(u64);

thread_local! {
    /// It has no destructor, so static objects can still use it as the process exits.
    static CURRENT: Cell<Option<Actor>> = const { Cell::new(None) };
}

impl Actor {
    fn new() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self(NEXT.fetch_add(1, Relaxed))
    }

    pub fn current() -> Self {
        let actor = CURRENT.get().unwrap_or_else(Self::new);
        CURRENT.set(Some(actor));
        actor
    }

    /// Runs a host task as an actor of its own, whatever ran on this thread before.
    pub fn run_as_new(task: impl FnOnce(Self)) {
        let actor = Self::new();
        let outer = CURRENT.replace(Some(actor));
        task(actor);
        CURRENT.set(outer);
    }
}
