//! Keeps a 32-bit division by a constant in 32 bits.
//!
//! In `sum += i % 3` with a 64-bit `sum`, LLVM's loop strength reduction computes the remainder
//! again from a 64-bit counter, which takes a GPU about four times as long. It does not look through
//! a `freeze`, and that costs no instruction.

use oxsycl_ir::{Builder, Module, Opcode, Value};

pub fn keep_narrow(module: &Module) {
    let instructions = module.functions().into_iter().flat_map(Value::instructions);
    for division in instructions.filter(|&each| is_narrow_division(each)) {
        let copy = Builder::before(division).copy(division);
        division.replace_uses_with(Builder::before(division).freeze(copy));
        division.erase();
    }
}

fn is_narrow_division(instruction: Value) -> bool {
    matches!(instruction.opcode(), Some(Opcode::UDiv | Opcode::URem))
        && instruction.ty().int_bits().is_some_and(|bits| bits <= 32)
        && instruction.operand(1).is_constant()
}
