//! Keeps 32-bit arithmetic in 32 bits, where LLVM would do it in 64.
//!
//! A GPU's registers have 32 bits, so 64-bit arithmetic takes two to four times as long. Each rule
//! puts a `freeze` on the narrow value. LLVM does not look through that, and it costs no instruction.

use crate::gpu::rewrite::by;
use oxsycl_ir::{Builder, Module, Opcode, Value};

pub fn keep(module: &Module) {
    for old in module.functions().into_iter().flat_map(Value::instructions) {
        if let Some(new) = division(old).or_else(|| extension(old)) {
            old.replace_uses_with(new);
            old.erase();
        }
    }
}

/// In `sum += i % 3` with a 64-bit `sum`, loop strength reduction would compute the remainder again
/// from a 64-bit counter.
fn division(value: Value) -> Option<Value> {
    let is_narrow = matches!(value.opcode()?, Opcode::UDiv | Opcode::URem)
        && value.ty().int_bits()? <= 32
        && value.operand(1).is_constant();
    let b = Builder::before(is_narrow.then_some(value)?);
    Some(b.freeze(b.copy(value)))
}

/// After `int i = get_global_id(0)`, LLVM makes the index with two shifts of the 64-bit id, or with
/// a mask. From a 32-bit value, the address of `a[i]` is one instruction.
fn extension(value: Value) -> Option<Value> {
    (value.ty().int_bits()? == 64).then_some(())?;
    let constant = |of: Value, opcode| of.is(opcode).then(|| of.operand(1).as_uint())?;
    let extend = |opcode, wide| {
        let b = Builder::before(value);
        let low = b.freeze(b.cast(Opcode::Trunc, wide, b.context().int(32)));
        b.cast(opcode, low, value.ty())
    };
    if constant(value, Opcode::And) == Some(u32::MAX.into()) {
        return Some(extend(Opcode::ZExt, value.operand(0)));
    }
    let scale = 32_u32.checked_sub(constant(value, Opcode::AShr)?.try_into().ok()?)?;
    (constant(value.operand(0), Opcode::Shl)? == 32).then_some(())?;
    let index = extend(Opcode::SExt, value.operand(0).operand(0));
    Some(match scale {
        0 => index,
        _ => by(&Builder::before(value), Opcode::Shl, index, scale),
    })
}
