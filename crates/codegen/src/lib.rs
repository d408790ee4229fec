//! Turns the bitcode of device passes into images.
//!
//! [`prepare()`] runs when a source is compiled, and [`Build::images`] when a program is linked.
//! Nothing is optimised before the link, so code from other units inlines like any other.
//!
//! The link divides the kernels into partitions, and builds each as a `job`. In it, the passes in
//! `common` run for every target. Then the target's `Generator`, in `cpu`, `spirv` or `ptx`, takes
//! over. The last two share the steps in `gpu`.

mod blame;
mod build;
pub mod cache;
mod common;
mod cpu;
mod crash;
mod generator;
mod gpu;
mod graph;
mod job;
mod libraries;
mod marks;
pub mod names;
mod partition;
mod prepare;
mod program;
mod ptx;
mod raw;
mod spirv;
mod symbols;
mod target;
mod threads;
mod tools;
pub mod unit;

pub use build::{Build, Image};
pub use cpu::{host_machine, registration, stand_ins};
pub use gpu::split::Split;
pub use libraries::to_bitcode;
pub use prepare::{
    DebugInfo, HOST_INTRINSIC, Layouts, Partner, Preparation, Prepared, Statics, prepare,
};
pub use raw::append_assembly;
pub use target::{Assembly, NvidiaGpu, Target};
pub use threads::in_parallel;
pub use tools::{Tools, map_jobs};

#[cfg(test)]
mod tests;
