//! Kernels and their launches.

use super::api::*;
use super::program::Program;
use super::refit::Fit;
use crate::backend::shared::arguments::{self, Argument};
use crate::backend::shared::handle::Raw;
use crate::backend::shared::tiles;
use crate::backend::{self, Entry, Grid, KernelInfo, Launch};
use crate::base::abi::Shape;
use crate::base::error::Result;
use crate::{ensure, error, trace};
use oxsycl_image::Word;
use parking_lot::Mutex;
use smallvec::SmallVec;
use std::ffi::{c_uint, c_void};
use std::ptr::null_mut;
use std::sync::Arc;

/// Code for sub-groups smaller than a warp was written for Intel's GPUs. Those give out local memory
/// in whole KiB, so an overrun into the rest goes unnoticed there, and would be a fault here.
const INTEL_LOCAL_UNIT: usize = 1024;

pub struct Kernel {
    program: Arc<Program>,
    pub function: Raw,
    /// The specialized versions of the kernel. Only those that can take every launch that
    /// `function` can are kept.
    versions: Vec<(Raw, Vec<Word>)>,
    refits: Mutex<Vec<Refitted>>,
    /// The most local memory that a launch can ask for.
    local_room: usize,
    entry: Entry,
    info: KernelInfo,
}

struct Refitted {
    fit: Fit,
    function: Raw,
    max_group_size: usize,
    _program: Program,
}

/// # Safety
/// The function's context is current, and `arguments` point at values of its parameters' sizes.
#[inline]
pub unsafe fn launch_function(
    function: Raw,
    groups: [usize; 3],
    group: [usize; 3],
    local_memory: usize,
    stream: Raw,
    arguments: &[*const c_void],
) -> Result<()> {
    let ([gx, gy, gz], [x, y, z]) = (groups.map(|n| n as c_uint), group.map(|n| n as c_uint));
    let (local, arguments) = (local_memory as c_uint, arguments.as_ptr());
    // SAFETY: the caller's promise. The driver copies the values before it returns.
    unsafe {
        call!(cuLaunchKernel(
            function.0,
            gx,
            gy,
            gz,
            x,
            y,
            z,
            local,
            stream.0,
            arguments,
            null_mut()
        ))
    }
}

impl Kernel {
    pub fn new(program: Arc<Program>, entry: &Entry) -> Result<Self> {
        let (symbol, entry) = program.symbols.resolve(entry)?;
        let _current = program.gpu.enter()?;
        let (function, info) = program.prepare(&entry.symbol)?;
        let info = KernelInfo {
            signature: entry.signature.clone(),
            required_group_size: symbol.required_group_size,
            sub_group_size: entry.sub_group_size.unwrap_or(info.sub_group_size),
            ..info
        };
        let mut versions = Vec::new();
        for version in &entry.versions {
            let (function, own) = program.prepare(&version.symbol)?;
            if own.max_group_size >= info.max_group_size && own.local_memory <= info.local_memory {
                versions.push((function, version.words.clone()));
            }
        }
        Ok(Self {
            local_room: (program.gpu.device.local_memory_size()).saturating_sub(info.local_memory),
            program,
            function,
            versions,
            refits: Mutex::default(),
            entry,
            info,
        })
    }

    /// The first specialized version whose conditions the launch's object meets, or else the
    /// general code.
    #[inline]
    fn function_for(&self, launch: &Launch) -> Raw {
        let holds = |word: &Word| {
            let object = launch.object.as_ref();
            object.is_some_and(|object| object.word(word.offset) as u64 & word.mask == word.value)
        };
        let suited = self
            .versions
            .iter()
            .find(|(_, words)| words.iter().all(holds));
        suited.map_or(self.function, |(function, _)| *function)
    }

    /// The code for an `nd_range` that the kernel's own cannot take, if there can be any.
    #[cold]
    fn refitted(&self, grid: &Grid) -> Result<Option<(Raw, Fit)>> {
        let (gpu, symbol) = (self.program.gpu, &self.entry.symbol);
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
            let program = self.program.refit(symbol, fit)?;
            let (function, info) = program.prepare(symbol)?;
            refits.push(Refitted {
                fit,
                function,
                max_group_size: info.max_group_size,
                _program: program,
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
            self.program.gpu.limits.groups,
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
    pub unsafe fn launch(&self, stream: Raw, launch: &Launch) -> Result<()> {
        let (grid, entry, limits) = (&launch.grid, &self.entry, &self.program.gpu.limits);
        ensure!(
            entry.takes_bounds || grid.offset == [0; 3],
            FeatureNotSupported,
            "CUDA has no global offset, so kernel {} cannot take one; pass it as an argument",
            entry.symbol
        );
        let group = tiles::group_size(grid, entry, &self.info, limits);
        let (function, most_groups, long_axis) = if self.needs_refit(grid, group) {
            let (function, fit) = self.refitted(grid)?.ok_or_else(|| {
                error!(NdRange, "kernel {} cannot take this nd_range", entry.name)
            })?;
            (function, fit.most_groups(limits.groups), fit.long_axis)
        } else {
            (self.function_for(launch), limits.groups, 0)
        };
        let local = self.local_memory(launch.local_memory);
        tiles::for_each(grid, entry, group, most_groups, |bounds, mut groups| {
            groups.swap(0, long_axis);
            if entry.strides {
                groups = tiles::thin(groups, grid.dimensions as usize, limits);
            }
            let mut values = SmallVec::<[*const c_void; 16]>::new();
            arguments::for_each(entry, launch, bounds, |_, argument| {
                let (Argument::Value(at, _) | Argument::Pointer(at, _) | Argument::Local(at, _)) =
                    argument;
                values.push(at);
                Ok(())
            })?;
            // SAFETY: the caller's promise.
            unsafe { launch_function(function, groups, group, local, stream, &values) }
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
