//! Compiles hot kernels again, for the arguments and sizes that their launches have in common.
//!
//! A kernel's second launch is timed. If its launches then add up to enough time, another thread writes
//! what they share into the PTX, has the driver compile that, and stores it in the cache. The new code
//! is loaded when the GPU is idle, since a load may wait for the whole GPU. It runs each launch for
//! which its facts hold, unless it turns out to be slower.

mod approximations;
mod constants;
mod facts;
mod history;
mod rewrite;
mod statements;
mod stored;
mod turns;
mod watch;
pub mod worker;

pub use watch::{Errands, Watch};

use super::device::Gpu;
use super::extract::extract;
use super::module::{self, Module};
use crate::backend::shared::handle::Raw;
use crate::base::cache::{self, DiskCache, Key};
use crate::base::environment;
use crate::trace;
use history::{History, Request};
use parking_lot::Mutex;
use std::sync::{Arc, LazyLock};
use watch::Sample;

/// The specializations of one image on one GPU.
pub struct Specializer {
    gpu: &'static Gpu,
    source: Arc<str>,
    cache: Option<(DiskCache, Key)>,
    kernels: Mutex<Vec<Watched>>,
    samples: Mutex<Vec<Sample>>,
    /// All that were ever loaded. Another thread may be about to launch one that has been given up.
    modules: Mutex<Vec<Module>>,
}

#[derive(Default)]
struct Watched {
    symbol: String,
    /// The sizes of its parameters, from its first launch on.
    sizes: Vec<usize>,
    history: History,
}

impl Specializer {
    /// Returns `None` if the user has turned specialization off. The GPU's context is current.
    pub fn new(gpu: &'static Gpu, source: &Arc<str>) -> Option<Arc<Self>> {
        static IS_ON: LazyLock<bool> = LazyLock::new(|| {
            let expected = "1, 0, on, off, true, false, yes or no";
            environment::parsed("OXSYCL_SPECIALIZE", expected, oxsycl_settings::switch)
                != Some(false)
        });
        let described = (
            stored::REVISION,
            gpu.device.name().ok()?,
            super::driver_number(),
        );
        let key = || Key::new("specializations", &described, source.as_bytes());
        let own = Arc::new(Self {
            gpu,
            source: source.clone(),
            cache: IS_ON.then(cache::open)?.map(|cache| (cache, key())),
            kernels: Mutex::default(),
            samples: Mutex::default(),
            modules: Mutex::default(),
        });
        let stored = (own.cache.as_ref()).and_then(|(cache, key)| cache.load(key, stored::decode));
        for (symbol, specialization) in stored.unwrap_or_default() {
            own.change(own.kernel(&symbol), |it| it.history.add(specialization));
        }
        if !own.load_if_idle() {
            gpu.errands.add(&own);
        }
        Some(own)
    }

    /// The position of a kernel in `kernels`.
    fn kernel(&self, symbol: &str) -> usize {
        let mut kernels = self.kernels.lock();
        let known = kernels.iter().position(|each| each.symbol == symbol);
        known.unwrap_or_else(|| {
            kernels.push(Watched {
                symbol: symbol.to_owned(),
                ..Watched::default()
            });
            kernels.len() - 1
        })
    }

    /// Changes what is known of a kernel, and has it compiled if that makes it hot.
    #[inline]
    fn change<T>(self: &Arc<Self>, kernel: usize, change: impl FnOnce(&mut Watched) -> T) -> T {
        let mut kernels = self.kernels.lock();
        let result = change(&mut kernels[kernel]);
        let request = kernels[kernel].history.request();
        drop(kernels);
        if let Some(request) = request {
            let own = self.clone();
            worker::submit(move || own.compile(kernel, &request));
        }
        result
    }

    fn add_sample(self: &Arc<Self>, sample: Sample) {
        self.samples.lock().push(sample);
        self.gpu.errands.add(self);
    }

    /// Reads the samples that have finished, after waiting for those on `stream`. Returns whether that
    /// was all of them.
    fn collect_samples(self: &Arc<Self>, stream: Option<Raw>) -> bool {
        let samples = std::mem::take(&mut *self.samples.lock());
        for sample in samples {
            // The caller's own wait reports a kernel's fault.
            let has_ended = match stream == Some(sample.stream) {
                true => sample.end.wait().map(|()| true),
                false => sample.end.is_complete(),
            };
            if matches!(has_ended, Ok(false)) {
                self.add_sample(sample);
            } else if let Ok(time) = sample.end.nanoseconds_since(&sample.start) {
                self.take_time(&sample, time);
            }
        }
        self.samples.lock().is_empty()
    }

    fn take_time(self: &Arc<Self>, sample: &Sample, time: u64) {
        let compared = self.change(
            sample.kernel,
            |Watched {
                 symbol, history, ..
             }| { Some((history.timed(sample.subject, time)?, symbol.clone())) },
        );
        if let Some((general, symbol)) = compared {
            trace!(
                Program,
                "specialized {symbol} took {time} ns, and its general code {general}"
            );
            let own = self.clone();
            worker::submit(move || own.save());
        }
    }

    fn compile(self: &Arc<Self>, kernel: usize, request: &Request) {
        let (symbol, sizes) = self.change(kernel, |it| (it.symbol.clone(), it.sizes.clone()));
        let turns = turns::count(
            request.groups,
            request.nanoseconds,
            self.gpu.limits.compute_units,
        );
        let general = extract(&self.source, &[&symbol]);
        let rewritten =
            general.and_then(|ptx| rewrite::rewrite(&ptx, &sizes, &request.facts, turns));
        let machine_code = rewritten.as_ref().and_then(|it| {
            trace!(
                Program,
                "specializing {symbol}, with {} work-groups in a block", it.turns
            );
            let assembled = module::assemble(self.gpu, &it.ptx);
            let report = |cause: &_| trace!(Program, "{symbol} stays general: {cause}");
            assembled.inspect_err(report).ok()
        });
        self.change(kernel, |watched| {
            let Some(own) = watched.history.find(request.id) else {
                return;
            };
            (own.machine_code, own.is_compiling) = (machine_code.map(Arc::from), false);
            match rewritten {
                Some(rewritten) => (own.facts, own.turns) = (rewritten.facts, rewritten.turns),
                None => own.facts = own.facts.only(&[]),
            }
        });
        self.save();
        self.gpu.errands.add(self);
    }

    fn save(&self) {
        let Some((cache, key)) = &self.cache else {
            return;
        };
        let entry = stored::encode(self.kernels.lock().iter().flat_map(|kernel| {
            let all = kernel.history.specializations.iter();
            all.map(|each| (kernel.symbol.as_str(), each))
        }));
        cache.store(key, &entry);
    }

    /// Loads the code that has been compiled. Returns false if some must wait.
    fn load_if_idle(self: &Arc<Self>) -> bool {
        while let Some((kernel, symbol, id, code)) = self.next_to_load() {
            if !self.gpu.is_idle() {
                return false;
            }
            let load = || {
                let module = Module::load(self.gpu, &code)?;
                let (function, info) = module.prepare(&symbol)?;
                self.modules.lock().push(module);
                crate::base::error::Result::Ok((function, info.max_group_size))
            };
            let report = |cause: &_| trace!(Program, "{symbol} stays general: {cause}");
            let loaded = load().inspect_err(report).ok();
            self.change(kernel, |watched| {
                if let Some(own) = watched.history.find(id) {
                    own.machine_code.take_if(|_| loaded.is_none());
                    own.loaded = loaded.filter(|_| own.machine_code.is_some());
                }
            });
        }
        true
    }

    fn next_to_load(&self) -> Option<(usize, String, u64, Arc<[u8]>)> {
        (self.kernels.lock().iter().enumerate()).find_map(|(index, kernel)| {
            let mut all = kernel.history.specializations.iter();
            let own = all.find(|each| each.machine_code.is_some() && each.loaded.is_none())?;
            Some((
                index,
                kernel.symbol.clone(),
                own.id,
                own.machine_code.clone()?,
            ))
        })
    }
}
