//! Checks that legalisation has left only what LLVM turns into valid SPIR-V, and otherwise names
//! the construct and the kernels that use it.

use super::subset::{self, is_aggregate, is_memory_type, is_value_type};
use super::{addresses, booleans, integers};
use crate::common::checks::used_by;
use crate::graph::Graph;
use crate::program::Program;
use anyhow::{Result, bail};
use oxsycl_ir::{Opcode, Type, Value};

pub fn verify(program: &Program) -> Result<()> {
    let faults = program
        .module
        .functions()
        .into_iter()
        .filter_map(|function| Some((function, first_fault(function)?)));
    let faults: Vec<_> = faults.collect();
    if faults.is_empty() {
        return Ok(());
    }
    let graph = Graph::new(&program.module);
    let describe = |(function, fault): &(Value, String)| {
        format!("{fault}{}\n", used_by(program, &graph, *function))
    };
    let faults: String = faults.iter().map(describe).collect();
    bail!("{faults}  change that code, or leave spir64 out of -fsycl-targets")
}

/// Describes what keeps a function out of the subset.
pub fn first_fault(function: Value) -> Option<String> {
    let faults = function
        .instructions()
        .into_iter()
        .filter_map(|value| Some((value, fault(value)?)));
    // One instruction that cannot be rewritten leaves all of a function's odd integers in place.
    let (instruction, construct) = faults.min_by_key(|&(value, _)| integers::can_rewrite(value))?;
    let text = format!("{instruction:?}");
    Some(format!(
        "SPIR-V cannot express {construct}\n  in `{:.200}`",
        text.trim()
    ))
}

fn fault(instruction: Value) -> Option<String> {
    use Opcode::*;
    let operands = instruction.operands();
    let construct = match instruction.opcode() {
        None | Some(Invoke | Freeze) => "this instruction",
        Some(Call) if operands.last()?.is_inline_assembly() => "inline assembly",
        Some(Call) if subset::calls_foreign_intrinsic(instruction) => {
            return Some(format!("the intrinsic {}", instruction.callee()?.name()));
        }
        Some(Alloca) if !operands[0].is_constant() => "an array whose size is not a constant",
        Some(Alloca)
            if operands[0].as_int() != Some(1) || !is_memory_type(instruction.allocated_type()) =>
        {
            "a variable of this size"
        }
        Some(AtomicRmw) if instruction.update().is_none() => "this atomic operation",
        _ if booleans::is_illegal(instruction) => "this use of a boolean",
        Some(opcode) => {
            let moves_aggregates =
                matches!(opcode, Call | Ret | CmpXchg | ExtractValue | InsertValue);
            let mut values = operands.into_iter().chain([instruction]);
            let ty = values.find_map(|value| odd_type(value, instruction, moves_aggregates))?;
            return Some(format!("the type {ty:?} here"));
        }
    };
    Some(construct.to_owned())
}

/// A type outside the subset that `user` needs for this operand or result.
fn odd_type(value: Value, user: Value, may_be_aggregate: bool) -> Option<Type> {
    let ty = value.ty();
    let has_legal_parts = || {
        ty.parts()
            .into_iter()
            .all(|part| is_memory_type(part) || is_value_type(part))
    };
    if !(is_value_type(ty) || may_be_aggregate && is_aggregate(ty) && has_legal_parts()) {
        return Some(ty);
    }
    let is_part_of_user = value == user || value.is_constant_expression();
    if is_part_of_user && value.opcode() == Some(Opcode::Gep) && !addresses::is_legal_address(value)
    {
        return Some(value.gep_source_type());
    }
    if value.is_variable() && !is_memory_type(value.value_type()) {
        return Some(value.value_type());
    }
    let parts = value.is_constant_expression().then(|| value.operands())?;
    parts
        .into_iter()
        .find_map(|part| odd_type(part, user, false))
}
