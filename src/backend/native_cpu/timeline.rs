//! How far a stream has got, what failed on the way, and who is waiting for it.

use super::stream::Line;
use crate::error::{Error, Result};
use parking_lot::{Condvar, Mutex};
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64};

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
    followers: Vec<(u64, Arc<Line>)>,
    /// The first that has not been reported.
    failure: Option<(u64, Error)>,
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
        let due: Vec<_> = followers.extract_if(.., |(at, _)| *at <= number).collect();
        // Sleepers who wake too early set the alarm again.
        let next = followers.iter().map(|(at, _)| *at).min();
        self.alarm.store(next.unwrap_or(u64::MAX), SeqCst);
        drop(watchers);
        self.rang.notify_all();
        for (_, follower) in due {
            follower.unblock();
        }
    }

    /// Returns false if the command has completed. The caller holds the watchers' lock.
    fn set_alarm(&self, number: u64) -> bool {
        self.alarm.fetch_min(number, SeqCst);
        self.completed.load(SeqCst) < number
    }

    pub fn sleep_until(&self, number: u64) {
        self.rang
            .wait_while(&mut self.watchers.lock(), |_| self.set_alarm(number));
    }

    /// Unblocks `follower` once the command has completed, which may be now.
    pub fn unblock_at(&self, number: u64, follower: &Arc<Line>) {
        let mut watchers = self.watchers.lock();
        if self.set_alarm(number) {
            watchers.followers.push((number, follower.clone()));
        } else {
            drop(watchers);
            follower.unblock();
        }
    }

    /// Called before the command completes.
    #[cold]
    pub fn fail(&self, number: u64, error: Error) {
        let mut watchers = self.watchers.lock();
        watchers.failure.get_or_insert((number, error));
        self.failed.store(true, Relaxed);
    }

    /// Reports, once, a failure among the commands up to a completed one.
    pub fn take_failure(&self, number: u64) -> Result<()> {
        if self.failed.load(Relaxed) {
            let mut watchers = self.watchers.lock();
            if let Some((_, error)) = watchers.failure.take_if(|(at, _)| *at <= number) {
                self.failed.store(false, Relaxed);
                return Err(error);
            }
        }
        Ok(())
    }
}
