//! The trait that each target implements. No other code asks which target it is building for.

use crate::build::{Build, Image};
use crate::job::Job;
use crate::partition::Limit;
use crate::program::Program;
use crate::target::Target;
use crate::unit::Unit;
use crate::{cpu, ptx, spirv};
use anyhow::Result;

pub trait Generator: Sync {
    fn conventions(&self) -> Conventions;

    /// How much a partition may hold, or `None` if the code must not be divided.
    fn partition_limit(&self, build: &Build, units: &[Unit]) -> Option<Limit>;

    /// Roughly how long it takes over a given amount of code, beside the other targets.
    fn cost(&self) -> usize;

    /// Describes all that its output depends on, apart from the partition's own code, the libraries
    /// that a job loads and the tools themselves. It is part of the key in the cache.
    fn settings(&self, build: &Build, units: &[Unit]) -> String;

    /// Removes the definition of each `device_global`. This must come before optimisation, which
    /// could treat an initial value as a constant.
    fn undefine_variables(&self, program: &Program);

    /// Optimises a program that has been through the common passes, and generates its code.
    fn images(&self, job: &Job, program: Program) -> Result<Vec<Image>>;
}

/// What a pass must know of a target to add code that fits with Clang's.
#[derive(Clone, Copy)]
pub struct Conventions {
    /// The address space of a C++ pointer.
    pub generic_space: u32,
    /// The address space that holds string literals.
    pub literal_space: u32,
    /// The calling convention of a function that is not a kernel.
    pub function: u32,
    /// Whether a work-item can stop from within any function. If not, it can stop only by
    /// returning from the kernel itself.
    pub can_abort: bool,
}

// LLVM's calling conventions.
pub const C_FUNCTION: u32 = 0;
pub const PTX_KERNEL: u32 = 71;
pub const SPIR_FUNCTION: u32 = 75;
pub const SPIR_KERNEL: u32 = 76;

impl Target {
    pub(crate) fn generator(self) -> &'static dyn Generator {
        match self {
            Self::Cpu => &cpu::Cpu,
            Self::Spirv => &spirv::Spirv,
            Self::Ptx => &ptx::Ptx,
        }
    }
}
