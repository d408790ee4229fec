//! A kernel that is ready to launch on one device.

use super::Requirements;
use super::built_program::BuiltProgram;
use crate::backend::{self, Entry, Grid, Spill};
use crate::base::abi::{KernelQuery, Shape};
use crate::base::error::Result;
use crate::process::module::Module;
use crate::{ensure, error, trace};
use std::sync::Arc;

pub struct BuiltKernel {
    pub name: String,
    pub code: Arc<dyn backend::Kernel>,
    /// The executable or library that its host code lives in.
    pub module: Arc<Module>,
    /// The keys of the specialization constants that its image says it reads.
    pub constants: Vec<u64>,
    /// The layout of its arguments in device memory, if it takes them there.
    pub spill: Option<Spill>,
    /// The message of each assertion, if it takes a failure word.
    pub assertions: Option<Arc<[String]>>,
    pub(super) requirements: Requirements,
    required_extents: Option<[usize; 3]>,
    /// The most work-items in a work-group that the device, the code and the kernel's properties
    /// all allow.
    pub max_group_size: usize,
    /// The most that the device and the properties allow, for a backend that can refit the code.
    pub max_refitted_group_size: usize,
    /// The same for each dimension, with the fastest last.
    pub max_group_extents: [usize; 3],
    pub(super) program: Arc<BuiltProgram>,
}

impl BuiltKernel {
    pub(super) fn new(
        name: &str,
        program: Arc<BuiltProgram>,
        entry: &Entry,
        mut requirements: Requirements,
        module: Arc<Module>,
        constants: Vec<u64>,
    ) -> Result<Arc<Self>> {
        let entry = Entry {
            name: name.to_owned(),
            ..entry.clone()
        };
        let corrupt = || {
            error!(
                Build,
                "a device image is corrupt: the parameters of kernel \"{name}\" have no layout; rebuild the program"
            )
        };
        let spill = (entry.spills).then(|| entry.signature.spill().ok_or_else(corrupt));
        let spill = spill.transpose()?;
        let messages = (entry.assertions.iter()).map(|text| format!("kernel {name}: {text}"));
        let code = program.backend.clone().kernel(&entry)?;
        let info = code.info();
        requirements.check_sub_group_size(name, &program.device, info.sub_group_size)?;
        if requirements.group_size.is_empty() {
            requirements
                .group_size
                .extend(info.required_group_size.iter().flatten().rev());
        }
        let limits = &program.device.limits;
        let max_refitted_group_size =
            (limits.group_size).min(requirements.max_linear_group_size.unwrap_or(usize::MAX));
        let max_group_size = max_refitted_group_size.min(info.max_group_size);
        let mut max_group_extents = limits.group_extents;
        let promised = requirements.max_group_size.iter().rev();
        for (most, promised) in max_group_extents.iter_mut().rev().zip(promised) {
            *most = (*most).min(*promised);
        }
        trace!(Program, "created kernel \"{name}\" in #{}", program.number);
        Ok(Arc::new(Self {
            name: name.to_owned(),
            required_extents: (!requirements.group_size.is_empty())
                .then(|| extents(&requirements.group_size)),
            max_group_size,
            max_refitted_group_size,
            max_group_extents,
            code,
            module,
            constants,
            spill,
            assertions: entry.takes_failure_word().then(|| messages.collect()),
            requirements,
            program,
        }))
    }

    /// Refuses an `nd_range` whose work-groups are not of the size that the kernel requires.
    #[inline]
    pub fn check_group_size(&self, grid: &Grid) -> Result<()> {
        match grid.shape == Shape::NdRange && !self.requirements.one_item_groups {
            true => self.check_sizes(&grid.local[..grid.dimensions as usize]),
            false => Ok(()),
        }
    }

    /// Refuses work-group sizes, given in SYCL's order, that differ from those the kernel requires.
    #[inline]
    pub fn check_sizes(&self, sizes: &[usize]) -> Result<()> {
        ensure!(
            self.required_extents
                .is_none_or(|required| required == extents(sizes)),
            NdRange,
            "kernel \"{}\" requires work-groups of {:?}, but the launch has {sizes:?}; launch it with the required size",
            self.name,
            self.requirements.group_size
        );
        Ok(())
    }

    /// The required work-group size, in SYCL's order. It is empty if any size will do.
    pub fn required_group_size(&self) -> &[usize] {
        &self.requirements.group_size
    }

    /// The work-group size that launches are likely to have, given in the same way.
    pub fn group_size_hint(&self) -> &[usize] {
        &self.requirements.group_size_hint
    }

    /// Whether a launch stays right if only its range is changed, here and at `range_offset`.
    pub fn is_resizable(&self) -> bool {
        !self.requirements.one_item_groups
    }

    pub fn range_offset(&self) -> Option<usize> {
        self.requirements.range_offset
    }

    pub fn number(&self, query: KernelQuery) -> Result<u64> {
        let info = self.code.info();
        let most = match &self.requirements.max_group_size[..] {
            [] => self.max_group_size,
            sizes => Grid::volume(sizes).min(self.max_group_size),
        } as u64;
        let sub_group = u64::from(info.sub_group_size.max(1));
        let required = self
            .required_extents
            .map(|sizes| sizes.iter().product::<usize>() as u64);
        Ok(match query {
            KernelQuery::WorkGroupSize => required.map_or(most, |required| required.min(most)),
            KernelQuery::PreferredWorkGroupSizeMultiple => (info.preferred_group_multiple as u64)
                .min(self.number(KernelQuery::WorkGroupSize)?)
                .max(1),
            KernelQuery::PrivateMemSize => info.private_memory as u64,
            KernelQuery::LocalMemSize => info.local_memory as u64,
            KernelQuery::MaxNumSubGroups => {
                self.number(KernelQuery::WorkGroupSize)?.div_ceil(sub_group)
            }
            // SYCL has no attribute that asks for a number of sub-groups.
            KernelQuery::CompileNumSubGroups => 0,
            KernelQuery::MaxSubGroupSize => sub_group,
            KernelQuery::CompileSubGroupSize => {
                self.requirements.sub_group_size.unwrap_or(0).into()
            }
        })
    }
}

/// Puts the fastest dimension first and pads with ones. Sizes are compared in this form because
/// OpenCL C does not say how many dimensions a required size has.
fn extents(sizes: &[usize]) -> [usize; 3] {
    std::array::from_fn(|d| sizes.iter().rev().nth(d).copied().unwrap_or(1))
}
