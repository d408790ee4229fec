//! Whose turn it is among the work-items of a group that has met a barrier.
//!
//! They run in linear order, each until it stops. A sub-group that has stopped at a barrier of its
//! own goes round again before the next one starts. Work-items of a sub-group may also stop at
//! different points of convergence, and then those at the earliest one go round alone.

use super::info::MAX_GROUP_SIZE;
use crate::base::error::Error;
use crate::error;
use std::mem::take;
use std::ops::Range;

/// Why a work-item is not running.
///
/// It is also an index into `Relay::last`, so the first two values are part of the C ABI.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub enum Stop {
    /// A work-item that has not started yet also has this value.
    GroupBarrier,
    Done,
    SubGroupBarrier,
    /// A point that only some of the sub-group need reach, such as a shuffle.
    Convergence,
}

/// Which work-items of the sub-group get a turn.
#[derive(Clone, Copy)]
enum Round {
    All,
    AtSubGroupBarrier,
    AtPosition(u64),
}

pub struct Schedule {
    running: usize,
    sub_group: Range<usize>,
    round: Round,
    /// In a `Round::AtPosition`, the work-items from the running one up to this one all take part.
    last_at_position: usize,
    at_convergence: usize,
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
            round: Round::All,
            last_at_position: 0,
            at_convergence: 0,
            at_sub_group_barrier: 0,
            at_group_barrier: 0,
            size,
            sub_group_size,
            failure: None,
            stops,
        }
    }

    /// Returns the work-item up to which the turn simply passes to the next in linear order,
    /// whatever each one stops for.
    pub fn last_in_line(&self) -> usize {
        match (&self.failure, self.round) {
            (Some(_), _) => self.running,
            (None, Round::AtPosition(_)) => self.last_at_position,
            (None, _) => self.sub_group.end - 1,
        }
    }

    /// Notes that the work-items before `running` have had their turns, and stopped.
    pub fn catch_up(&mut self, running: usize, why: Stop) {
        self.stops[self.running..running].fill(why);
        match why {
            Stop::GroupBarrier => self.at_group_barrier += running - self.running,
            Stop::SubGroupBarrier => self.at_sub_group_barrier += running - self.running,
            Stop::Convergence => self.at_convergence += running - self.running,
            Stop::Done => {}
        }
        self.running = running;
    }

    /// The work-item that follows the running one, unless all are done. `position` says where a
    /// work-item waits for convergence.
    pub fn next(&mut self, why: Stop, position: impl Fn(usize) -> u64 + Copy) -> Option<usize> {
        self.catch_up(self.running + 1, why);
        loop {
            if self.running == self.sub_group.end {
                self.sub_group = self.next_round(position)?;
                self.running = self.sub_group.start;
            }
            if self.has_turn(self.running, position) {
                break;
            }
            self.running += 1;
        }
        if let Round::AtPosition(_) = self.round {
            let later = self.running + 1..self.sub_group.end;
            let neighbours = later.take_while(|&item| self.has_turn(item, position));
            self.last_at_position = self.running + neighbours.count();
        }
        Some(self.running)
    }

    fn has_turn(&self, item: usize, position: impl Fn(usize) -> u64) -> bool {
        let stop = self.stops[item];
        match self.round {
            Round::All => stop != Stop::Done,
            Round::AtSubGroupBarrier => stop == Stop::SubGroupBarrier,
            Round::AtPosition(earliest) => stop == Stop::Convergence && position(item) == earliest,
        }
    }

    /// Decides which work-items run in the next round, and returns their sub-group. If only some
    /// work-items reach a barrier, they are let through, since their stacks cannot be unwound.
    fn next_round(&mut self, position: impl Fn(usize) -> u64) -> Option<Range<usize>> {
        if self.at_convergence > 0 {
            let waiting = (self.sub_group.clone())
                .filter(|&item| self.stops[item] == Stop::Convergence)
                .map(&position);
            let earliest = waiting.clone().min()?;
            self.at_convergence -= waiting.filter(|&at| at == earliest).count();
            self.round = Round::AtPosition(earliest);
            return Some(self.sub_group.clone());
        }
        let waiting = take(&mut self.at_sub_group_barrier);
        if waiting > 0 {
            self.check_arrivals(waiting, self.sub_group.len(), "sub-group");
            self.round = Round::AtSubGroupBarrier;
            return Some(self.sub_group.clone());
        }
        self.round = Round::All;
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
