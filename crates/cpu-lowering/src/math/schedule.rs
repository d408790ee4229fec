//! Delays arithmetic on the result of a math function until something else needs it.
//!
//! Such an instruction waits for the whole function, and meanwhile takes room from those of the
//! next call, which could run. LLVM's own scheduler moves nothing across a call.

use super::{intrinsic, vector_function};
use oxsycl_ir::{Block, Builder, Opcode, Value};
use std::collections::HashSet;

pub fn delay_uses(block: Block) {
    let (mut delayed, mut held) = (Vec::new(), HashSet::new());
    for instruction in block.instructions() {
        let operands = instruction.operands();
        let needs_held = operands.iter().any(|operand| held.contains(operand));
        let is_result = |value: &Value| value.is_instruction() && vector_function(*value).is_some();
        if is_arithmetic(instruction) && (needs_held || operands.iter().any(is_result)) {
            delayed.push(instruction);
            held.insert(instruction);
        } else if needs_held || block.terminator() == Some(instruction) {
            let b = Builder::before(instruction);
            for each in delayed.drain(..) {
                b.take_location(each);
                b.insert(each);
            }
            held.clear();
        }
    }
}

fn is_arithmetic(instruction: Value) -> bool {
    use Opcode::{FAdd, FDiv, FMul, FNeg, FSub};
    matches!(instruction.opcode(), Some(FAdd | FSub | FMul | FDiv | FNeg))
        || matches!(intrinsic(instruction).as_deref(), Some("fma" | "fmuladd"))
}
