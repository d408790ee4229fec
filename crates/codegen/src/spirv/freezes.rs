//! Removes `freeze`, which SPIR-V lacks.
//!
//! Each use of an undefined value may see other bits, and `freeze` is there to prevent that. So the
//! undefined values that can reach one become zero.

use oxsycl_ir::{Opcode, Value};
use std::collections::HashSet;

pub fn remove(function: Value) {
    let mut freezes = function.instructions();
    freezes.retain(|value| value.is(Opcode::Freeze));
    let (mut pending, mut seen) = (freezes.clone(), HashSet::new());
    while let Some(user) = pending.pop() {
        for (index, operand) in (0..).zip(user.operands()) {
            if operand.is_undefined() {
                user.set_operand(index, operand.ty().zero());
            } else if operand.is_instruction() && !operand.is_call() && seen.insert(operand) {
                pending.push(operand);
            }
        }
    }
    for freeze in freezes {
        freeze.replace_uses_with(freeze.operand(0));
        freeze.erase();
    }
}
