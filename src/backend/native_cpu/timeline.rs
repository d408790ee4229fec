//! How far a stream has got, what failed on the way, and who is waiting for it.

use super::stream::Line;
use crate::base::error::{Error, Result};
use parking_lot::{Condvar, Mutex};
use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Duration;

/// How many failures one error names.
const NAMED_FAILURES: usize = 8;

/// Commands are numbered from 1.
pub struct Timeline {
    completed: AtomicU64,
    /// The first command that someone asked to hear of.
    alarm: AtomicU64,
    failed: AtomicBool,
    watchers: Mutex<Watchers>,
    rang: Condvar,
}

#[derive(Default)]
struct Watchers {
    /// By the command that they wait for.
    followers: BTreeMap<u64, Vec<Arc<Line>>>,
    /// Those that have not been reported, oldest first.
    failures: VecDeque<(u64, Error)>,
}

impl Timeline {
    pub fn new() -> Self {
        Self {
            completed: AtomicU64::new(0),
            alarm: AtomicU64::new(u64::MAX),
            failed: AtomicBool::new(false),
            watchers: Mutex::default(),
            rang: Condvar::new(),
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
        if self.alarm.load(SeqCst) <= number {
            self.ring(number);
        }
    }

    #[cold]
    fn ring(&self, number: u64) {
        let mut watchers = self.watchers.lock();
        let followers = &mut watchers.followers;
        let later = followers.split_off(&(number + 1));
        let due = std::mem::replace(followers, later);
        // Sleepers who wake too early set the alarm again.
        let next = followers.keys().next().copied();
        self.alarm.store(next.unwrap_or(u64::MAX), SeqCst);
        drop(watchers);
        self.rang.notify_all();
        for follower in due.into_values().flatten() {
            follower.unblock();
        }
    }

    /// Returns false if the command has completed. The caller holds the watchers' lock.
    fn set_alarm(&self, number: u64) -> bool {
        self.alarm.fetch_min(number, SeqCst);
        self.completed.load(SeqCst) < number
    }

    /// Returns false if the command has not completed after `limit`.
    pub fn sleep_until(&self, number: u64, limit: Duration) -> bool {
        let watchers = &mut self.watchers.lock();
        let unfinished = |_: &mut Watchers| self.set_alarm(number);
        !(self.rang.wait_while_for(watchers, unfinished, limit)).timed_out()
    }

    /// Unblocks `follower` once the command has completed, which may be now.
    pub fn unblock_at(&self, number: u64, follower: &Arc<Line>) {
        let mut watchers = self.watchers.lock();
        if self.set_alarm(number) {
            (watchers.followers.entry(number).or_default()).push(follower.clone());
        } else {
            drop(watchers);
            follower.unblock();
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
