//! Turns kernels, which are written for one work-item, into functions that run part of a launch on
//! a CPU thread. A CPU has no hardware for work-groups, so barriers become loops over work-items,
//! and neighbouring work-items run in the lanes of a vector.
//!
//! These terms are used throughout the crate:
//!
//! - A *chunk* is the part of a launch that the library gives to one call of the entry point: a run
//!   of work-items for a `range` kernel, or of work-groups for an `nd_range` kernel.
//! - The *kernel object*, `body` in the code, holds the user's function object.
//! - A *row* is a line of work-items along the fastest dimension, which is SYCL's last.
//! - A *region* is the code from one barrier to the next (see `split`).
//! - To *widen* a function is to vectorise it across work-items (see `widen`).
//! - A *version* is a specialization of a kernel for one x86-64 level (see `version`).
//! - A *fiber* is a user-level thread. Kernels that cannot become loops get one for each work-item
//!   (see `fibers`).
//!
//! `include/sycl/detail/hw/cpu.hpp` declares the built-in functions that this crate replaces, and
//! `docs/cpu.md` describes the result for users.

#![forbid(unsafe_code)]

mod analysis;
mod builtins;
mod chunk;
mod counters;
mod emit;
mod fibers;
mod functor;
mod groups;
mod independence;
mod interleave;
mod launch;
mod math;
mod prepare;
mod products;
mod range;
mod sanitizer;
mod scratch;
mod shared_memory;
mod shuffles;
mod split;
mod statics;
#[cfg(test)]
mod tests;
mod version;
mod widen;

pub use analysis::{Cfg, edges, is_reducible, loop_order, make_reducible, normalise};
pub use builtins::GROUP_STATIC;
pub use functor::{copy_written_functors, describe_functor_requests};
pub use math::Libmvec;
pub use scratch::{SCRATCH_BUILTINS, lower_scratch_offsets};
pub use shared_memory::make_barriers_affect_restrict;

use launch::LaunchShape;
use oxsycl_ir::{Error, Linkage, Module, Result, TargetMachine};

/// The sub-group sizes that a kernel may require. The runtime reports the same sizes.
pub const SUB_GROUP_SIZES: [u32; 6] = [1, 4, 8, 16, 32, 64];

#[derive(Clone, Debug, Default)]
pub struct Kernel {
    /// A function that calls `hw::run_chunk`. It becomes an `oxsycl_kernel_fn`.
    pub symbol: String,
    pub display_name: String,
    /// The work-group size that the kernel requires, in SYCL's order: the fastest dimension is
    /// last.
    pub required_group_size: Option<Vec<usize>>,
    pub required_sub_group_size: Option<u32>,
    /// Set by [`lower`]: the sub-group size that the kernel runs with. It is the required size if
    /// that is supported.
    pub sub_group_size: Option<u32>,
    /// Set by [`lower`]: the bytes of its `group_local_memory` and `work_group_static` objects.
    pub static_memory: usize,
    /// Set by [`lower`]: which path the kernel took and why, for `-Rpass=oxsycl`.
    pub remark: String,
}

#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// As for `-O`, from 0 to 3.
    pub opt_level: u8,
    pub libmvec: Libmvec,
}

/// Lowers and optimises a linked, unoptimised module, which is then ready for code generation.
/// Handles into the module are stale afterwards.
pub fn lower(module: &Module, kernels: &mut [Kernel], options: &Options) -> Result<()> {
    let level = options.opt_level;
    let machine = TargetMachine::new(&module.triple(), "x86-64", "", level)?;
    let mut launches = launch::take_all(module, kernels)?;
    shuffles::mark_barriers(module);
    describe_functor_requests(module);
    if level >= 2 {
        math::expand_compound_functions(module)?;
    }
    prepare::inline_and_simplify(module, &mut launches, level, &machine)?;
    if level >= 2 {
        math::inline_callers(module)?;
        counters::narrow(module)?;
        math::simplify_powers(module);
        math::offer_vector_forms(module, options.libmvec);
    }
    shuffles::drop_starts(module);
    copy_written_functors(module)?;
    let stragglers = groups::Stragglers::find(module, &launches);
    let shufflers = shuffles::Callers::find(module, &launches);
    let askers = builtins::calls_of(module, &builtins::PER_ITEM);
    let askers = builtins::leading_to(module, &launches, askers);
    for (kernel, launch) in kernels.iter_mut().zip(&launches) {
        let path = match launch.shape {
            LaunchShape::Groups => {
                kernel.sub_group_size = Some(launch.sub_group_size);
                groups::lower(module, launch, &stragglers, level)?
            }
            _ if askers.contains(&launch.item(module)) => {
                kernel.sub_group_size = kernel.required_sub_group_size;
                fibers::lower_without_groups(module, launch, kernel.sub_group_size.unwrap_or(1))
            }
            _ => {
                // This kernel never asks about its sub-group, so it meets any required size.
                kernel.sub_group_size = kernel.required_sub_group_size;
                range::lower(module, launch, level)?
            }
        };
        kernel.static_memory = launch.statics.size as usize;
        kernel.remark = format!("kernel '{}' {path}", kernel.display_name);
    }
    for launch in &launches {
        launch.item(module).set_linkage(Linkage::Internal);
    }
    shufflers.add_stops(module);
    fibers::define_builtins(module);
    if level > 0 {
        module.adopt_source_lines();
    }
    module
        .verify()
        .map_err(|e| Error(format!("lowering for native_cpu made invalid code: {e}")))?;
    match level {
        0 => module.run_passes("always-inline,globaldce", Some(&machine)),
        _ => module.run_vectorising_passes(&format!("globaldce,default<O{level}>"), &machine),
    }?;
    if level >= 2 {
        math::resolve(module, options.libmvec)?;
    }
    products::hide_shift_distances(module);
    sanitizer::instrument(module, &machine)
}
