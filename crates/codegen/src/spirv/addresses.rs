//! Makes stack variables and address arithmetic count in bytes where they use a type that SPIR-V
//! lacks, and compares pointers as integers, since `OpPtrEqual` needs SPIR-V 1.4.

use super::subset::{is_memory_type, is_number};
use crate::gpu::rewrite::{self, by, compare_addresses, resize};
use anyhow::Result;
use oxsycl_ir::{Builder, Module, Opcode, Place, TypeKind, Value};

pub fn legalise(module: &Module, function: Value) -> Result<()> {
    let calls = function
        .instructions()
        .into_iter()
        .filter(|value| value.is_call());
    for holder in calls.chain([function]) {
        forget_odd_result_type(holder);
    }
    rewrite::each(module, function, |instruction| {
        match instruction.opcode()? {
            Opcode::Alloca => variable(module, instruction),
            Opcode::Gep if !is_legal_address(instruction) || has_first_field(instruction) => {
                address(module, instruction)
            }
            Opcode::ICmp if instruction.operand(0).ty().is_pointer() => {
                Some(compare_addresses(instruction))
            }
            _ => None,
        }
    })
}

/// Whether a `getelementptr` uses only types that SPIR-V has.
pub fn is_legal_address(address: Value) -> bool {
    is_memory_type(address.gep_source_type())
        && address.operands()[1..]
            .iter()
            .all(|index| is_number(index.ty()))
}

/// Whether a `getelementptr` selects the first field of a struct. LLVM writes that index as
/// `OpConstantNull`, where SPIR-V wants `OpConstant`.
fn has_first_field(address: Value) -> bool {
    let mut ty = address.gep_source_type();
    address.operands().into_iter().skip(2).any(|index| {
        let field = index.as_uint().filter(|_| ty.kind() == TypeKind::Struct);
        ty = ty.parts()[field.unwrap_or(0) as usize];
        field == Some(0)
    })
}

/// LLVM declares the type that `sret` names, whether or not the code needs it.
fn forget_odd_result_type(holder: Value) {
    let place = Place::Parameter(0);
    if holder
        .type_attribute(place, "sret")
        .is_some_and(|ty| !is_memory_type(ty))
    {
        holder.remove_attribute(place, "sret");
    }
}

fn variable(module: &Module, variable: Value) -> Option<Value> {
    let (ty, count) = (variable.allocated_type(), variable.operand(0).as_uint()?);
    if count == 1 && is_memory_type(ty) {
        return None;
    }
    let size = u32::try_from(module.size_of(ty).checked_mul(count)?).ok()?;
    let bytes = module.context().int(8).array(size.max(1).into());
    Some(
        Builder::before(variable)
            .alloca(bytes)
            .set_alignment(variable.alignment()),
    )
}

fn address(module: &Module, address: Value) -> Option<Value> {
    if !address.ty().is_pointer() {
        return None;
    }
    let (b, long) = (&Builder::before(address), module.context().int(64));
    // The first index counts whole objects, as if in an array of them.
    let (mut ty, mut offset) = (address.gep_source_type().array(0), long.zero());
    for &index in &address.operands()[1..] {
        let step;
        (ty, step) = if ty.kind() == TypeKind::Struct {
            let field = index.as_uint()? as u32;
            (
                ty.parts()[field as usize],
                long.const_int(module.offset_of(ty, field) as i64),
            )
        } else {
            let size = module.size_of(ty.element()) as i64;
            (
                ty.element(),
                by(b, Opcode::Mul, resize(b, index, long, true), size),
            )
        };
        offset = b.add(offset, step);
    }
    Some(b.gep(module.context().int(8), address.operand(0), &[offset]))
}
