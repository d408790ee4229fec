//! Works around bugs of LLVM's SPIR-V generator and of the devices' drivers, in code that is legal.

use super::subset;
use crate::generator::{SPIR_FUNCTION, SPIR_KERNEL};
use crate::gpu::rewrite;
use crate::graph::Graph;
use anyhow::Result;
use oxsycl_ir::{Builder, Module, Opcode, Place, TypeKind, Value};
use std::collections::HashSet;
use std::iter::successors;

/// Forbids contraction in kernels that convert a floating-point number to a narrower type and back.
/// Otherwise Mesa drops both conversions, and the rounding with them. Multiplications and additions
/// that Clang has already fused stay fused.
pub fn keep_roundings(module: &Module) {
    /// SPIR-V's execution mode.
    const CONTRACTION_OFF: i64 = 31;
    let rounds = |function: &Value| {
        let mut code = function.instructions().into_iter();
        // With fast-math flags, the program allows such a rounding to be dropped.
        code.any(|value| {
            value.is(Opcode::FpTrunc) && value.fast_math() == 0 && may_be_widened(value)
        })
    };
    let rounding: HashSet<_> = module.functions().into_iter().filter(rounds).collect();
    if rounding.is_empty() {
        return;
    }
    let (graph, context) = (Graph::new(module), module.context());
    for kernel in module.functions() {
        if kernel.calling_convention() == SPIR_KERNEL
            && !graph.reach([kernel]).is_disjoint(&rounding)
        {
            let mode = context.metadata_node(&[kernel, context.int(32).const_int(CONTRACTION_OFF)]);
            module.add_named_metadata("spirv.ExecutionMode", mode);
        }
    }
}

/// Whether a driver might follow the unchanged value to a conversion that widens it.
fn may_be_widened(value: Value) -> bool {
    use Opcode::*;
    let (mut seen, mut pending) = (HashSet::new(), value.users());
    while let Some(user) = pending.pop() {
        match user.opcode() {
            Some(FpExt | Ret) => return true,
            Some(Call) if user.callee().is_some_and(|f| !f.is_declaration()) => return true,
            Some(Store) if user.operand(1).ty() == value.context().pointer(0) => return true,
            Some(
                BitCast | Trunc | ZExt | Phi | Select | Freeze | InsertElement | ExtractElement
                | ShuffleVector,
            ) if seen.insert(user) => pending.extend(user.users()),
            _ => {}
        }
    }
    false
}

/// Writes a multiplication and addition that may be fused as OpenCL's `mad`. The generator would
/// write `fma`, which must be fused, and which Mesa's CPU device computes in software.
pub fn leave_fusing_open(module: &Module, function: Value) -> Result<()> {
    rewrite::each(module, function, |call| {
        (subset::intrinsic_of(call)? == "fmuladd").then_some(())?;
        let ty = call.ty();
        let letters = |kind| match kind {
            TypeKind::Half => "Dh",
            TypeKind::Float => "f",
            _ => "d",
        };
        let parameters = match ty.kind() {
            TypeKind::Vector(length) => format!("Dv{length}_{}S_S_", letters(ty.element().kind())),
            kind => letters(kind).repeat(3),
        };
        let (b, mad) = (
            Builder::before(call),
            format!("_Z15__spirv_ocl_mad{parameters}"),
        );
        Some(b.call_named(module, &mad, SPIR_FUNCTION, ty, &call.arguments()))
    })
}

/// Writes the zero extension of a truncated integer as a mask, if the result is still narrower than
/// that integer. The generator would do so itself, but forget to truncate.
pub fn mask_truncations(module: &Module, function: Value) -> Result<()> {
    rewrite::each(module, function, |extension| {
        let narrow = extension.is(Opcode::ZExt).then(|| extension.operand(0))?;
        let source = |value: &Value| value.is(Opcode::Trunc).then(|| value.operand(0));
        let (wide, ty) = (successors(Some(narrow), source).last()?, extension.ty());
        (module.bits_of(wide.ty()) > module.bits_of(ty)).then(|| {
            let b = Builder::before(extension);
            let mask = b.cast(Opcode::ZExt, b.not(narrow.ty().zero()), ty);
            b.and(b.cast(Opcode::Trunc, wide, ty), mask)
        })
    })
}

/// Turns stack variables that hold a pointer into 64-bit integers. The generator gives a pointer
/// variable the type of the first value stored in it, which may be smaller, but it leaves an
/// integer's size alone.
pub fn keep_pointers_in_integers(module: &Module) {
    let instructions = module.functions().into_iter().flat_map(Value::instructions);
    for variable in instructions.filter(|value| value.is(Opcode::Alloca)) {
        if variable.allocated_type().is_pointer() {
            let word = Builder::before(variable).alloca(module.context().int(64));
            variable.replace_uses_with(word.set_alignment(variable.alignment()));
            variable.erase();
        }
    }
}

/// When a pointer is loaded or stored at the start of a larger variable, the generator can shrink
/// the variable to that pointer. It leaves it alone if the access goes through an offset of zero.
pub fn keep_sizes_of_aggregates(module: &Module) {
    for access in module.functions().into_iter().flat_map(Value::instructions) {
        let (index, ty) = match access.opcode() {
            Some(Opcode::Load) => (0, access.ty()),
            Some(Opcode::Store) => (1, access.operand(0).ty()),
            _ => continue,
        };
        let variable = access.operand(index);
        if ty.is_pointer()
            && variable.is(Opcode::Alloca)
            && module.size_of(variable.allocated_type()) > module.size_of(ty)
        {
            let (byte, zero) = (module.context().int(8), module.context().int(64).zero());
            access.set_operand(index, Builder::before(access).gep(byte, variable, &[zero]));
        }
    }
}

/// Makes each test of a pointer's address space take a pointer to bytes, through an offset of zero.
/// Intel's GPU driver 22.43 has the test for no other type.
pub fn test_spaces_of_bytes(module: &Module) {
    let (byte, zero) = (module.context().int(8), module.context().int(64).zero());
    let is_test = |function: &Value| {
        function
            .name()
            .starts_with("llvm.spv.generic.cast.to.ptr.explicit")
    };
    for call in module
        .functions()
        .into_iter()
        .filter(is_test)
        .flat_map(Value::users)
    {
        call.set_operand(0, Builder::before(call).gep(byte, call.operand(0), &[zero]));
    }
}

/// Makes each function copy its by-value struct parameters itself, in place of `byval`. Intel's CPU
/// driver computes wrong results when the call has to make the copy.
pub fn copy_struct_arguments(module: &Module) {
    for function in module.functions() {
        for call in function
            .instructions()
            .into_iter()
            .filter(|value| value.is_call())
        {
            (0..call.arguments().len() as u32)
                .for_each(|index| call.remove_attribute(Place::Parameter(index), "byval"));
        }
        if function.is_declaration() || function.calling_convention() == SPIR_KERNEL {
            continue;
        }
        for (index, parameter) in (0..).zip(function.parameters()) {
            let place = Place::Parameter(index);
            let Some(ty) = function.type_attribute(place, "byval") else {
                continue;
            };
            function.remove_attribute(place, "byval");
            let alignment = function.attribute(place, "align").unwrap_or(1) as u32;
            let builder = Builder::at_start(function.blocks()[0]);
            let copy = builder
                .alloca(ty)
                .set_alignment(alignment.max(module.align_of(ty)));
            parameter.replace_uses_with(copy);
            let size = module
                .context()
                .int(64)
                .const_int(module.size_of(ty) as i64);
            builder.memcpy(copy, parameter, alignment, size);
        }
    }
}
