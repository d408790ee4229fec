//! Takes structs and arrays apart wherever they are loaded, stored or chosen between. LLVM's SPIR-V
//! generator crashes on many such values, and the later steps look only at scalars.

use super::subset::is_aggregate;
use crate::gpu::rewrite::{self, alignment_at};
use anyhow::Result;
use oxsycl_ir::{Builder, Module, Opcode, Type, TypeKind, Value};
use std::collections::HashMap;

pub fn legalise(module: &Module, function: Value) -> Result<()> {
    rewrite::each(module, function, |instruction| split(module, instruction))
}

/// Splits one level of the aggregate.
fn split(module: &Module, instruction: Value) -> Option<Value> {
    use Opcode::*;
    let (opcode, operand) = (instruction.opcode()?, |index| instruction.operand(index));
    let ty = if opcode == Store {
        operand(0).ty()
    } else {
        instruction.ty()
    };
    if !is_aggregate(ty) || !matches!(opcode, Load | Store | Phi | Select | Freeze) {
        return None;
    }
    let mut b = Builder::before(instruction);
    let part = |(index, part): (u32, Type)| {
        let (offset, of) = (module.offset_of(ty, index), |whole| {
            b.extract_value(operand(whole), index)
        });
        let access = |access: Value| {
            let alignment = alignment_at(instruction.alignment(), offset);
            access.set_alignment(alignment).copy_volatility(instruction)
        };
        match opcode {
            Load => access(b.load(part, b.offset(operand(0), offset as i64))),
            Store => access(b.store(of(0), b.offset(operand(1), offset as i64))),
            Select => b.select(operand(0), of(1), of(2)),
            Freeze => b.freeze(of(0)),
            _ => phi_of_part(instruction, index, part),
        }
    };
    let parts: Vec<_> = (0..).zip(parts_of(ty)).map(part).collect();
    if opcode == Store {
        return Some(instruction);
    }
    if opcode == Phi {
        b = Builder::before(instruction.block().phis().last()?.next()?);
    }
    Some((0..).zip(parts).fold(ty.poison(), |whole, (index, part)| {
        b.insert_value(whole, part, index)
    }))
}

fn parts_of(ty: Type) -> Vec<Type> {
    match ty.kind() {
        TypeKind::Array(length) => vec![ty.element(); length as usize],
        _ => ty.parts(),
    }
}

fn phi_of_part(whole: Value, index: u32, ty: Type) -> Value {
    // Two edges from one block must carry the same value.
    let (phi, mut by_block) = (Builder::before(whole).phi(ty), HashMap::new());
    for (value, from) in whole.incoming() {
        let end = from.terminator().expect("a predecessor is complete");
        let part = by_block
            .entry(from)
            .or_insert_with(|| Builder::before(end).extract_value(value, index));
        phi.add_incoming(*part, from);
    }
    phi
}
