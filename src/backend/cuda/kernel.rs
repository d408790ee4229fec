//! Kernels and their launches.

use super::launch::Configuration;
use super::module::Module;
use super::program::Program;
use super::refit::Fit;
use super::specialize::Watch;
use crate::backend::shared::arguments::{self, Argument};
use crate::backend::shared::handle::Raw;
use crate::backend::shared::tiles;
use crate::backend::{self, Entry, Grid, KernelInfo, Launch, Signature};
use crate::base::abi::Shape;
use crate::base::error::Result;
use crate::{ensure, error, trace};
use oxsycl_image::Word;
use parking_lot::Mutex;
use smallvec::SmallVec;
use std::ffi::c_void;
use std::sync::Arc;

/// Code for sub-groups smaller than a warp was written for Intel's GPUs. Those give out local memory
/// in whole KiB, so an overrun into the rest goes unnoticed there, and would be a fault here.
const INTEL_LOCAL_UNIT: usize = 1024;

pub struct Kernel {
    program: Arc<Program>,
    pub general: Function,
    /// The versions that the compiler has added. Only those that can take every launch that `general`
    /// can are kept.
    versions: Vec<(Function, Vec<Word>)>,
    refits: Mutex<Vec<Refitted>>,
    /// The most local memory that a launch can ask for.
    local_room: usize,
    entry: Entry,
    info: KernelInfo,
}

/// Where in its stream a launch comes.
#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    /// After a wait, or after other work than a launch.
    First,
    AfterLaunch,
    InGraph,
}

pub struct Function {
    pub handle: Raw,
    watch: Option<Watch>,
}

struct Refitted {
    fit: Fit,
    function: Raw,
    max_group_size: usize,
    _module: Module,
}

impl Kernel {
    pub fn new(program: Arc<Program>, entry: &Entry) -> Result<Self> {
        let (symbol, entry) = program.symbols.resolve(entry)?;
        let _current = program.module.gpu.enter()?;
        let (function, info) = program.module.prepare(&entry.symbol)?;
        let info = KernelInfo {
            signature: entry.signature.clone(),
            required_group_size: symbol.required_group_size,
            sub_group_size: entry.sub_group_size.unwrap_or(info.sub_group_size),
            ..info
        };
        let can_specialize =
            entry.refits && matches!(entry.signature, Signature::Object { .. }) && entry.is_plain();
        let watched = |handle, symbol| Function {
            handle,
            watch: can_specialize.then(|| program.watch(symbol)).flatten(),
        };
        let general = watched(function, &entry.symbol);
        let mut versions = Vec::new();
        for version in &entry.versions {
            let (function, own) = program.module.prepare(&version.symbol)?;
            if own.max_group_size >= info.max_group_size && own.local_memory <= info.local_memory {
                versions.push((watched(function, &version.symbol), version.words.clone()));
            }
        }
        Ok(Self {
            local_room: (program.module.gpu.device.local_memory_size())
                .saturating_sub(info.local_memory),
            program,
            general,
            versions,
            refits: Mutex::default(),
            entry,
            info,
        })
    }

    /// The first version whose conditions the launch's object meets, or else the
    /// general code.
    #[inline]
    fn function_for(&self, launch: &Launch) -> &Function {
        let holds = |word: &Word| {
            let object = launch.object.as_ref();
            object.is_some_and(|object| object.word(word.offset) as u64 & word.mask == word.value)
        };
        let suited = self
            .versions
            .iter()
            .find(|(_, words)| words.iter().all(holds));
        suited.map_or(&self.general, |(function, _)| function)
    }

    /// The code for an `nd_range` that the kernel's own cannot take, if there can be any.
    #[cold]
    fn refitted(&self, grid: &Grid) -> Result<Option<(Raw, Fit)>> {
        let (gpu, symbol) = (self.program.module.gpu, &self.entry.symbol);
        let (global, group) = (
            grid.fastest_first(grid.global),
            grid.fastest_first(grid.local),
        );
        let Some(fit) = Fit::of(global, group, &self.info, gpu).filter(|_| self.entry.refits)
        else {
            return Ok(None);
        };
        let mut refits = self.refits.lock();
        if !refits.iter().any(|each| each.fit == fit) {
            trace!(Program, "refitting kernel \"{}\": {fit:?}", self.entry.name);
            let _current = gpu.enter()?;
            let module = self.program.refit(symbol, fit)?;
            let (function, info) = module.prepare(symbol)?;
            refits.push(Refitted {
                fit,
                function,
                max_group_size: info.max_group_size,
                _module: module,
            });
        }
        let suits =
            |each: &&Refitted| each.fit == fit && Grid::volume(&group) <= each.max_group_size;
        Ok(refits.iter().find(suits).map(|each| (each.function, fit)))
    }

    #[inline]
    fn needs_refit(&self, grid: &Grid, group: [usize; 3]) -> bool {
        let (global, most) = (
            grid.fastest_first(grid.global),
            self.program.module.gpu.limits.groups,
        );
        grid.shape == Shape::NdRange
            && (Grid::volume(&group) > self.info.max_group_size
                || (1..3).any(|d| global[d] > group[d] * most[d]))
    }

    #[inline]
    fn local_memory(&self, wanted: usize) -> usize {
        match self.entry.sub_group_size {
            Some(_) => (wanted.next_multiple_of(INTEL_LOCAL_UNIT)).min(self.local_room),
            None => wanted,
        }
    }

    /// # Safety
    /// The kernel's context is current, and the launch's arguments suit its signature.
    #[inline]
    pub unsafe fn launch(&self, stream: Raw, place: Place, launch: &Launch) -> Result<()> {
        let (grid, entry, limits) = (&launch.grid, &self.entry, &self.program.module.gpu.limits);
        ensure!(
            entry.takes_bounds || grid.offset == [0; 3],
            FeatureNotSupported,
            "CUDA has no global offset, so kernel {} cannot take one; pass it as an argument",
            entry.symbol
        );
        let group = tiles::group_size(grid, entry, &self.info, limits);
        let (function, watch, most_groups, long_axis) = if self.needs_refit(grid, group) {
            let (function, fit) = self.refitted(grid)?.ok_or_else(|| {
                error!(NdRange, "kernel {} cannot take this nd_range", entry.name)
            })?;
            (
                function,
                None,
                fit.most_groups(limits.groups),
                fit.long_axis,
            )
        } else {
            let Function { handle, watch } = self.function_for(launch);
            (
                *handle,
                watch.as_ref().filter(|_| place != Place::InGraph),
                limits.groups,
                0,
            )
        };
        let local_memory = self.local_memory(launch.local_memory);
        tiles::for_each(grid, entry, group, most_groups, |bounds, mut groups| {
            groups.swap(0, long_axis);
            if entry.strides {
                groups = tiles::thin(groups, grid.dimensions as usize, limits);
            }
            let watch = watch.filter(|watch| !watch.ignores(group, groups));
            let mut values = SmallVec::<[*const c_void; 16]>::new();
            let mut parameters = SmallVec::<[&[u8]; 2]>::new();
            arguments::for_each(entry, launch, bounds, |_, argument| {
                let (Argument::Value(at, _) | Argument::Pointer(at, _) | Argument::Local(at, _)) =
                    argument;
                values.push(at);
                if let (Argument::Value(_, size), Some(_)) = (argument, watch) {
                    // SAFETY: the value is in the launch or its bounds.
                    parameters.push(unsafe { std::slice::from_raw_parts(at.cast(), size) });
                }
                Ok(())
            })?;
            let run = |specialized: Option<Raw>, groups| {
                let configuration = Configuration {
                    groups,
                    group,
                    local_memory,
                    stream,
                    starts_early: entry.waits_for_previous && place == Place::AfterLaunch,
                };
                // SAFETY: the caller's promise.
                unsafe { configuration.launch(specialized.unwrap_or(function), &values) }
            };
            match watch {
                Some(watch) => watch.launch(stream, (group, groups), &parameters, run),
                None => run(None, groups),
            }
        })
    }
}

impl backend::Kernel for Kernel {
    fn info(&self) -> &KernelInfo {
        &self.info
    }

    fn refit(&self, grid: &Grid) -> Result<bool> {
        Ok(self.refitted(grid)?.is_some())
    }
}
