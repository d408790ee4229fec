//! Rewrites optimised code into the [`subset`] of IR that LLVM turns into valid SPIR-V.
//!
//! Each step may use what a later step removes, so their order matters. None of them fails: what
//! they cannot rewrite stays as it is, and [`verify`](super::verify) reports it.

use super::{addresses, aggregates, booleans, freezes, integers, intrinsics, subset, tables};
use super::{alignments, atomic_loops, atomics, divergence, vectors, workarounds};
use crate::symbols::inline_by_signature;
use anyhow::Result;
use oxsycl_cpu_lowering::{is_reducible, make_reducible};
use oxsycl_ir::{Module, Opcode, Place, Value};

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

/// OpenCL leaves it to the driver whether a loop may have several entries. On Mesa one may not end.
fn give_loops_one_entry(module: &Module, function: Value) -> Result<()> {
    use Opcode::{Br, Ret, Unreachable};
    if is_reducible(function) {
        return Ok(());
    }
    module.run_function_passes(function, "lower-switch,unreachableblockelim", None)?;
    // The edges of a computed jump cannot be moved.
    let mut ends = function
        .blocks()
        .into_iter()
        .filter_map(|block| block.terminator());
    if ends.all(|end| matches!(end.opcode(), Some(Br | Ret | Unreachable))) {
        make_reducible(module, function)?;
    }
    Ok(())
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
