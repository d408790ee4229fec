//! Whose turn it is among the work-items of a group that has met a barrier.
//!
//! They run in linear order, each until it stops. A sub-group that has stopped at a barrier of its
//! own goes round again before the next one starts.

use super::info::MAX_GROUP_SIZE;
use crate::error;
use crate::error::Error;
use std::mem::take;
use std::ops::Range;

/// Why a work-item is not running.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub enum Stop {
    /// Or not started yet.
    GroupBarrier,
    SubGroupBarrier,
    Done,
}

pub struct Schedule {
    running: usize,
    sub_group: Range<usize>,
    /// Whether the sub-group is leaving a barrier of its own, which those at the group's must not.
    repeating: bool,
    at_sub_group_barrier: usize,
    at_group_barrier: usize,
    size: usize,
    sub_group_size: usize,
    pub failure: Option<Error>,
    stops: [Stop; MAX_GROUP_SIZE],
}

impl Schedule {
    /// The work-items before the running one are done.
    #[inline]
    pub fn new(size: usize, sub_group_size: usize, running: usize) -> Self {
        // Sub-groups of one never wait for themselves, so the group can go round as a whole.
        let sub_group_size = if sub_group_size > 1 {
            sub_group_size
        } else {
            size
        };
        let first = running - running % sub_group_size;
        let mut stops = [Stop::GroupBarrier; MAX_GROUP_SIZE];
        stops[..running].fill(Stop::Done);
        Self {
            running,
            sub_group: first..size.min(first + sub_group_size),
            repeating: false,
            at_sub_group_barrier: 0,
            at_group_barrier: 0,
            size,
            sub_group_size,
            failure: None,
            stops,
        }
    }

    /// Up to here each work-item is followed by its neighbour, whatever it stops for.
    pub fn last_in_line(&self) -> usize {
        match self.failure {
            None => self.sub_group.end - 1,
            Some(_) => self.running,
        }
    }

    /// Notes that the work-items before `running` have had their turns, and stopped.
    pub fn catch_up(&mut self, running: usize, why: Stop) {
        self.stops[self.running..running].fill(why);
        match why {
            Stop::GroupBarrier => self.at_group_barrier += running - self.running,
            Stop::SubGroupBarrier => self.at_sub_group_barrier += running - self.running,
            Stop::Done => {}
        }
        self.running = running;
    }

    /// The work-item that follows the running one, unless all are done.
    pub fn next(&mut self, why: Stop) -> Option<usize> {
        self.catch_up(self.running + 1, why);
        loop {
            if self.running == self.sub_group.end {
                self.sub_group = self.next_sub_group()?;
                self.running = self.sub_group.start;
            }
            match self.stops[self.running] {
                Stop::Done => {}
                Stop::GroupBarrier if self.repeating => {}
                _ => return Some(self.running),
            }
            self.running += 1;
        }
    }

    /// A barrier that only some reach is opened for them, since their stacks cannot be unwound.
    fn next_sub_group(&mut self) -> Option<Range<usize>> {
        let waiting = take(&mut self.at_sub_group_barrier);
        self.repeating = waiting > 0;
        if self.repeating {
            self.check_arrivals(waiting, self.sub_group.len(), "sub-group");
            return Some(self.sub_group.clone());
        }
        let mut first = self.sub_group.end;
        if first == self.size {
            let waiting = take(&mut self.at_group_barrier);
            if waiting == 0 {
                return None;
            }
            self.check_arrivals(waiting, self.size, "work-group");
            first = 0;
        }
        Some(first..self.size.min(first + self.sub_group_size))
    }

    fn check_arrivals(&mut self, arrived: usize, all: usize, of: &str) {
        if arrived != all && self.failure.is_none() {
            let who = format!("{arrived} of the {all} work-items of a {of}");
            self.failure = Some(divergence(&who));
        }
    }
}

pub fn divergence(who: &str) -> Error {
    error!(
        Kernel,
        "only {who} reached a barrier or a group algorithm; all must reach it, so move it out of \
         code that only some of them run"
    )
}
