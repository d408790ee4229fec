//! How far a stream has got, what failed on the way, and who is waiting for it.

use super::stream::SharedStream;
use crate::base::error::{Error, Result};
use parking_lot::{Condvar, Mutex};
use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Duration;

/// How many failures one error names.
const NAMED_FAILURES: usize = 8;

/// The progress of one stream. Sequence numbers start at 1.
pub struct Timeline {
    completed: AtomicU64,
    /// The earliest command that a sleeping thread or a blocked stream waits for.
    wake_at: AtomicU64,
    failed: AtomicBool,
    watchers: Mutex<Watchers>,
    progressed: Condvar,
}

#[derive(Default)]
struct Watchers {
    /// The blocked streams, by the sequence number that they wait for.
    blocked: BTreeMap<u64, Vec<Arc<SharedStream>>>,
    /// The failures that have not been reported, oldest first.
    failures: VecDeque<(u64, Error)>,
}

impl Timeline {
    pub fn new() -> Self {
        Self {
            completed: AtomicU64::new(0),
            wake_at: AtomicU64::new(u64::MAX),
            failed: AtomicBool::new(false),
            watchers: Mutex::default(),
            progressed: Condvar::new(),
        }
    }

    pub fn completed(&self) -> u64 {
        self.completed.load(Acquire)
    }

    pub fn has_reached(&self, number: u64) -> bool {
        self.completed() >= number
    }

    #[inline]
    pub fn complete(&self, number: u64) {
        self.completed.store(number, SeqCst);
        if self.wake_at.load(SeqCst) <= number {
            self.wake_watchers(number);
        }
    }

    #[cold]
    fn wake_watchers(&self, number: u64) {
        let mut watchers = self.watchers.lock();
        let blocked = &mut watchers.blocked;
        let later = blocked.split_off(&(number + 1));
        let due = std::mem::replace(blocked, later);
        // A sleeping thread that wakes too early asks for another wake-up.
        let next = blocked.keys().next().copied();
        self.wake_at.store(next.unwrap_or(u64::MAX), SeqCst);
        drop(watchers);
        self.progressed.notify_all();
        for waiting in due.into_values().flatten() {
            waiting.unblock();
        }
    }

    /// Returns false if the command has completed. The caller holds the watchers' lock.
    fn ask_for_wake_up(&self, number: u64) -> bool {
        self.wake_at.fetch_min(number, SeqCst);
        self.completed.load(SeqCst) < number
    }

    /// Returns false if the command has not completed after `limit`.
    pub fn sleep_until(&self, number: u64, limit: Duration) -> bool {
        let watchers = &mut self.watchers.lock();
        let unfinished = |_: &mut Watchers| self.ask_for_wake_up(number);
        !(self.progressed.wait_while_for(watchers, unfinished, limit)).timed_out()
    }

    /// Unblocks `waiting` once the command has completed, which may be now.
    pub fn unblock_at(&self, number: u64, waiting: &Arc<SharedStream>) {
        let mut watchers = self.watchers.lock();
        if self.ask_for_wake_up(number) {
            (watchers.blocked.entry(number).or_default()).push(waiting.clone());
        } else {
            drop(watchers);
            waiting.unblock();
        }
    }

    /// Called before the command completes.
    #[cold]
    pub fn fail(&self, number: u64, error: Error) {
        let mut watchers = self.watchers.lock();
        watchers.failures.push_back((number, error));
        self.failed.store(true, Relaxed);
    }

    /// Reports, once, the failures among the commands up to a completed one.
    #[inline]
    pub fn take_failure(&self, number: u64) -> Result<()> {
        match self.failed.load(Relaxed) {
            true => self.take_failures(number),
            false => Ok(()),
        }
    }

    #[cold]
    fn take_failures(&self, number: u64) -> Result<()> {
        let failures = &mut self.watchers.lock().failures;
        let count = failures.partition_point(|(at, _)| *at <= number);
        let taken: Vec<_> = failures.drain(..count).map(|(_, error)| error).collect();
        self.failed.store(!failures.is_empty(), Relaxed);
        match &taken[..] {
            [] => Ok(()),
            [only] => Err(only.clone()),
            [first, ..] => {
                let named = taken.iter().take(NAMED_FAILURES);
                let named: Vec<_> = named.map(Error::to_string).collect();
                let message = format!("{count} commands failed:\n{}", named.join("\n"));
                Err(Error::new(first.code(), message))
            }
        }
    }
}
