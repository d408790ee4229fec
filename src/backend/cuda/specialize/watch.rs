//! The specializer's part in launches and in waits.

use super::super::device::Gpu;
use super::super::event::Event;
use super::history::Subject;
use super::{Specializer, facts};
use crate::backend::shared::handle::Raw;
use crate::base::error::Result;
use parking_lot::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Weak};

/// A launch also looks for finished samples this often, for programs that seldom wait.
const LAUNCHES_PER_LOOK: usize = 64;

/// Records the launches of one function.
pub struct Watch {
    specializer: Arc<Specializer>,
    kernel: usize,
    ignore_up_to: AtomicUsize,
    launches: AtomicUsize,
}

/// A launch between two timed events.
pub struct Sample {
    pub kernel: usize,
    pub subject: Subject,
    pub stream: Raw,
    pub start: Event,
    pub end: Event,
}

impl Watch {
    pub fn new(specializer: &Arc<Specializer>, symbol: &str) -> Self {
        Self {
            specializer: specializer.clone(),
            kernel: specializer.kernel(symbol),
            ignore_up_to: AtomicUsize::new(0),
            launches: AtomicUsize::new(0),
        }
    }

    #[inline]
    pub fn ignores(&self, group: [usize; 3], groups: [usize; 3]) -> bool {
        let items = group
            .into_iter()
            .chain(groups)
            .fold(1, usize::saturating_mul);
        items <= self.ignore_up_to.load(Relaxed)
    }

    /// Calls `launch` with the specialized function, if there is one, and the thread blocks that it
    /// needs. The GPU's context is current.
    pub fn launch(
        &self,
        stream: Raw,
        (group, mut groups): ([usize; 3], [usize; 3]),
        parameters: &[&[u8]],
        launch: impl FnOnce(Option<Raw>, [usize; 3]) -> Result<()>,
    ) -> Result<()> {
        let (specializer, kernel) = (&self.specializer, self.kernel);
        if self.launches.fetch_add(1, Relaxed) % LAUNCHES_PER_LOOK == LAUNCHES_PER_LOOK - 1 {
            specializer.collect_samples(None);
        }
        let description = facts::describe(group, groups, parameters);
        let choice = specializer.change(kernel, |watched| {
            if watched.sizes.is_empty() {
                watched.sizes.extend(parameters.iter().map(|it| it.len()));
            }
            (watched.history).launch(&description, groups, group.iter().product())
        });
        if let Some(items) = choice.ignore_up_to {
            self.ignore_up_to.store(items, Relaxed);
        }
        if let Some((_, turns)) = choice.specialized {
            groups[0] = groups[0].div_ceil(turns);
        }
        let record = || Event::record(specializer.gpu, stream, true).ok();
        let start = choice.timed.and_then(|subject| Some((subject, record()?)));
        launch(choice.specialized.map(|(function, _)| function), groups)?;
        if let Some((subject, start)) = start
            && let Some(end) = record()
        {
            specializer.add_sample(Sample {
                kernel,
                subject,
                stream,
                start,
                end,
            });
        }
        Ok(())
    }
}

/// A GPU's specializers that have samples to collect or code to load.
#[derive(Default)]
pub struct Errands {
    specializers: Mutex<Vec<Weak<Specializer>>>,
    /// Whether there are any. Waits read this without taking a lock.
    are_due: AtomicBool,
}

impl Errands {
    pub fn add(&self, specializer: &Arc<Specializer>) {
        let (mut all, own) = (self.specializers.lock(), Arc::downgrade(specializer));
        if !all.iter().any(|other| other.ptr_eq(&own)) {
            all.push(own);
        }
        self.are_due.store(true, Relaxed);
    }

    fn take(&self) -> Vec<Arc<Specializer>> {
        let mut all = self.specializers.lock();
        self.are_due.store(false, Relaxed);
        all.drain(..).filter_map(|each| each.upgrade()).collect()
    }
}

impl Gpu {
    /// Call this after a wait, and with the `stream` before a wait for all of one. A hot kernel is then
    /// compiled while the rest of that stream runs.
    #[inline]
    pub fn run_errands(&self, stream: Option<Raw>) {
        if self.errands.are_due.load(Relaxed) {
            self.run_due_errands(stream);
        }
    }

    #[cold]
    fn run_due_errands(&self, stream: Option<Raw>) {
        let Ok(_current) = self.enter() else {
            return;
        };
        for specializer in self.errands.take() {
            if !(specializer.collect_samples(stream) & specializer.load_if_idle()) {
                self.errands.add(&specializer);
            }
        }
    }
}
