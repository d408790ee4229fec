//! Rewrites optimised code into the [`subset`] of IR that LLVM turns into valid SPIR-V.
//!
//! Each step may use what a later step removes, so their order matters. None of them fails: what
//! they cannot rewrite stays as it is, and [`verify`](super::verify) reports it.

use super::{addresses, aggregates, booleans, freezes, integers, intrinsics, subset, tables};
use super::{alignments, atomic_loops, atomics, divergence, vectors, workarounds};
use crate::gpu::entries::give_loops_one_entry;
use crate::symbols::inline_by_signature;
use anyhow::Result;
use oxsycl_ir::{Module, Place};

pub fn legalise(module: &Module) -> Result<()> {
    inline_odd_signatures(module)?;
    workarounds::copy_struct_arguments(module);
    tables::legalise(module);
    for function in module.functions() {
        if function.is_declaration() {
            continue;
        }
        give_loops_one_entry(module, function)?;
        divergence::expose(module, function);
        atomics::legalise(module, function);
        atomic_loops::legalise(module, function)?;
        aggregates::legalise(module, function)?;
        vectors::legalise(module, function)?;
        intrinsics::legalise(module, function)?;
        workarounds::leave_fusing_open(module, function)?;
        addresses::legalise(module, function)?;
        integers::legalise(module, function)?;
        booleans::legalise(module, function)?;
        freezes::remove(function);
        workarounds::mask_truncations(module, function)?;
        alignments::legalise(module, function);
    }
    workarounds::keep_pointers_in_integers(module);
    workarounds::test_spaces_of_bytes(module);
    workarounds::keep_sizes_of_aggregates(module);
    Ok(module.run_passes("strip-dead-prototypes", None)?)
}

/// Inlines the functions that take or return a type that the other steps take apart, since those
/// work within one function.
fn inline_odd_signatures(module: &Module) -> Result<()> {
    for function in module.functions() {
        // LLVM's passes skip a function with this attribute.
        function.remove_attribute(Place::Function, "optnone");
    }
    inline_by_signature(module, |ty| {
        !subset::is_value_type(ty) || vectors::is_odd(ty)
    });
    Ok(module.run_passes(
        "always-inline,globaldce,function(lower-constant-intrinsics)",
        None,
    )?)
}
