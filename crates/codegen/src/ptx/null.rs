//! Keeps the null pointer below every other in comparisons.
//!
//! Where LLVM finds that a pointer is in local or private memory, it compares offsets in that memory,
//! and converts null to such an offset too. The result differs from every real offset, but it is not
//! the lowest.

use crate::gpu::rewrite::{self, compare_addresses, is_signed};
use anyhow::Result;
use oxsycl_ir::{Builder, Module, Opcode, Predicate, Value};

/// Turns each test of a pointer's order against null into a test of equality, or a constant.
pub fn compare_by_equality(module: &Module) -> Result<()> {
    rewrite::everywhere(module, |instruction| match instruction.opcode()? {
        Opcode::ICmp => without_order(instruction),
        _ => None,
    })
}

fn without_order(comparison: Value) -> Option<Value> {
    use Predicate::*;
    let (left, right) = (comparison.operand(0), comparison.operand(1));
    let is_null = |value: Value| {
        value.ty().is_pointer() && value.is_constant() && value.strip_casts().is_zero()
    };
    let null = [right, left].into_iter().find(|&value| is_null(value))?;
    let (b, predicate) = (Builder::before(comparison), comparison.predicate());
    if null.is_zero() && is_signed(predicate) {
        // A generic pointer may be a negative number. LLVM leaves a comparison of integers alone.
        return Some(compare_addresses(comparison));
    }
    let (asks_greater, or_equal) = match predicate {
        Ugt | Sgt => (true, false),
        Uge | Sge => (true, true),
        Ult | Slt => (false, false),
        Ule | Sle => (false, true),
        Eq | Ne => return None,
    };
    let holds_unless_equal = asks_greater == (null == right);
    Some(match (holds_unless_equal, or_equal) {
        (true, false) => b.compare(Ne, left, right),
        (false, true) => b.compare(Eq, left, right),
        (always, _) => comparison.ty().const_int(always.into()),
    })
}
