//! One kernel's launches so far, and the decisions that follow from them.

use super::facts::Facts;
use crate::backend::shared::handle::Raw;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// A kernel is *hot* once its launches add up to this much of the GPU's time.
const HOT_NANOSECONDS: u64 = 10_000_000;
/// A launch that is shorter than this costs little more than an empty one.
const SHORTEST_NANOSECONDS: u64 = 12_000;
/// The first launch finds the caches cold, and shows nothing of which arguments change.
const TIMED_LAUNCH: u64 = 2;
/// Cold caches hardly show in a launch this long. A specialization that is slower costs much there, so
/// its first launch is timed.
const LONG_NANOSECONDS: u64 = 5_000_000;
/// After this many specializations, a new one assumes only what all of them do. So a kernel whose
/// arguments change now and then, or with each run, soon gets one that lasts.
const MOST_SPECIFIC: usize = 3;
const MOST_KEPT: usize = 4;

#[derive(Serialize, Deserialize)]
pub struct Specialization {
    pub facts: Facts,
    /// How many work-groups each thread block runs.
    pub turns: usize,
    /// How long the general code took, until this code has been timed against that.
    time_to_beat: Option<u64>,
    /// It is `None` while it is being compiled, and if it is of no use. Either way the general code
    /// runs, and the kernel is not specialized for these facts again.
    #[serde(skip)]
    pub machine_code: Option<Arc<[u8]>>,
    /// Once the code is loaded: its function, and the most work-items in a group.
    #[serde(skip)]
    pub loaded: Option<(Raw, usize)>,
    #[serde(skip)]
    pub is_compiling: bool,
    #[serde(skip)]
    pub id: u64,
    #[serde(skip)]
    launches: u64,
}

/// The latest launches that no specialization covers.
struct Window {
    facts: Facts,
    launches: u64,
    /// The work-groups and work-items of the launch that is timed.
    size: ([usize; 3], usize),
    nanoseconds: Option<u64>,
}

#[derive(Default)]
pub struct History {
    pub specializations: Vec<Specialization>,
    window: Option<Window>,
    last_id: u64,
}

/// Whose launch is timed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Subject {
    General,
    Specialization(u64),
}

#[derive(Debug, Default, PartialEq)]
pub struct Choice {
    /// The function and its turns, unless the general code is to run.
    pub specialized: Option<(Raw, usize)>,
    pub timed: Option<Subject>,
    /// Launches with up to this many work-items are too short to be worth recording.
    pub ignore_up_to: Option<usize>,
}

/// A specialization that is to be compiled.
pub struct Request {
    pub id: u64,
    pub facts: Facts,
    pub groups: [usize; 3],
    pub nanoseconds: u64,
}

impl History {
    pub fn add(&mut self, mut specialization: Specialization) {
        self.last_id += 1;
        specialization.id = self.last_id;
        if self.specializations.len() == MOST_KEPT {
            self.specializations.remove(0);
        }
        self.specializations.push(specialization);
    }

    pub fn find(&mut self, id: u64) -> Option<&mut Specialization> {
        self.specializations.iter_mut().find(|each| each.id == id)
    }

    /// Records a launch of `groups` work-groups of `threads` each, and says how to run it.
    pub fn launch(&mut self, launch: &[u8], groups: [usize; 3], threads: usize) -> Choice {
        let mut all = self.specializations.iter_mut();
        if let Some(own) = all.find(|each| each.facts.hold_for(launch)) {
            let Some((function, _)) = own.loaded.filter(|&(_, most)| threads <= most) else {
                return Choice::default();
            };
            own.launches += 1;
            let timed_launch = |time| {
                if time < LONG_NANOSECONDS {
                    TIMED_LAUNCH
                } else {
                    1
                }
            };
            let is_timed = own.time_to_beat.map(timed_launch) == Some(own.launches);
            return Choice {
                specialized: Some((function, own.turns)),
                timed: is_timed.then_some(Subject::Specialization(own.id)),
                ignore_up_to: None,
            };
        }
        let is_short = |it: &mut Window| it.nanoseconds.is_some_and(|it| it < SHORTEST_NANOSECONDS);
        if let Some(short) = self.window.take_if(is_short) {
            return Choice {
                ignore_up_to: Some(short.size.1),
                ..Choice::default()
            };
        }
        let window = self.window.get_or_insert_with(|| Window {
            facts: Facts::of(launch),
            launches: 0,
            size: ([0; 3], 0),
            nanoseconds: None,
        });
        window.facts.admit(launch);
        window.launches += 1;
        if window.launches != TIMED_LAUNCH {
            return Choice::default();
        }
        window.size = (
            groups,
            groups.into_iter().fold(threads, usize::saturating_mul),
        );
        Choice {
            timed: Some(Subject::General),
            ..Choice::default()
        }
    }

    /// Takes the time of a launch. For a specialization, it returns the general code's time. One that
    /// is slower is given up.
    pub fn timed(&mut self, subject: Subject, nanoseconds: u64) -> Option<u64> {
        let Subject::Specialization(id) = subject else {
            self.window.as_mut()?.nanoseconds = Some(nanoseconds);
            return None;
        };
        let own = self.find(id)?;
        let general = own.time_to_beat.take()?;
        // Two timings of the same code differ by about this much.
        if nanoseconds > general + general / 32 {
            (own.machine_code, own.loaded) = (None, None);
        }
        Some(general)
    }

    /// Ends the window if it has become hot.
    pub fn request(&mut self) -> Option<Request> {
        let time = |it: &Window| it.nanoseconds.filter(|&it| it >= SHORTEST_NANOSECONDS);
        let is_hot =
            |it: &mut Window| time(it).is_some_and(|ns| it.launches >= HOT_NANOSECONDS / ns);
        let window = self.window.take_if(is_hot)?;
        let (mut facts, nanoseconds) = (window.facts, window.nanoseconds?);
        if self.specializations.len() >= MOST_SPECIFIC {
            (self.specializations.iter()).for_each(|earlier| facts.intersect(&earlier.facts));
        }
        self.add(Specialization {
            facts: facts.clone(),
            turns: 1,
            time_to_beat: Some(nanoseconds),
            machine_code: None,
            loaded: None,
            is_compiling: true,
            id: 0,
            launches: 0,
        });
        Some(Request {
            id: self.last_id,
            facts,
            groups: window.size.0,
            nanoseconds,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MILLISECOND: u64 = 1_000_000;

    /// Launches with one argument, each of which takes the same time. Returns the last choice and
    /// the requests.
    fn run(history: &mut History, argument: u8, count: usize, time: u64) -> (Choice, Vec<Request>) {
        let (mut choice, mut requests) = (Choice::default(), Vec::new());
        for _ in 0..count {
            choice = history.launch(&[argument], [4, 1, 1], 64);
            choice
                .timed
                .and_then(|subject| history.timed(subject, time));
            requests.extend(history.request());
        }
        (choice, requests)
    }

    #[test]
    fn a_kernel_is_specialized_once_when_it_gets_hot() {
        let mut history = History::default();
        assert!(run(&mut history, 1, 9, MILLISECOND).1.is_empty());
        assert_eq!(run(&mut history, 1, 100, MILLISECOND).1.len(), 1);
    }

    #[test]
    fn short_launches_are_ignored() {
        let (choice, requests) = run(&mut History::default(), 1, 3, 1000);
        assert_eq!((choice.ignore_up_to, requests.len()), (Some(256), 0));
    }

    #[test]
    fn an_argument_that_keeps_changing_is_left_out() {
        let mut history = History::default();
        let requests = (0..50).flat_map(|argument| run(&mut history, argument, 20, MILLISECOND).1);
        let values = Vec::from_iter(requests.map(|request| request.facts.value(0..1)));
        assert_eq!(values, [Some(0), Some(1), Some(2), None]);
    }

    #[test]
    fn a_long_launch_is_judged_at_once() {
        let mut history = History::default();
        let id = run(&mut history, 1, 2, 50 * MILLISECOND).1[0].id;
        history.find(id).unwrap().loaded = Some((Raw::default(), 64));
        assert_eq!(
            run(&mut history, 1, 2, 60 * MILLISECOND).0.specialized,
            None
        );
    }

    #[test]
    fn loaded_code_runs_where_it_fits_unless_it_is_slower() {
        for (most, time, runs) in [(64, 1, true), (64, 2, false), (32, 1, false)] {
            let mut history = History::default();
            let id = run(&mut history, 1, 10, MILLISECOND).1[0].id;
            history.find(id).unwrap().loaded = Some((Raw::default(), most));
            let (choice, requests) = run(&mut history, 1, 50, time * MILLISECOND);
            assert_eq!((choice.specialized.is_some(), requests.len()), (runs, 0));
            assert_eq!(run(&mut history, 2, 1, MILLISECOND).0.specialized, None);
        }
    }
}
