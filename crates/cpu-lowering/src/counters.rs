//! Gives 32-bit loop counters their own width back.
//!
//! In `for (int i = id; i < n; i += range)`, the id and the range have 64 bits, and LLVM keeps `i` in
//! 64 bits too, cutting it down at each use. That hides its stride from the vectoriser, which would
//! then gather and scatter.

use oxsycl_ir::{Builder, Module, Opcode, Result, Value};

const BITS: i64 = 32;
const LOW_BITS: i64 = (1 << BITS) - 1;
/// How many operations deep a counter's next value is followed.
const MAX_DEPTH: u32 = 6;

pub fn narrow(module: &Module) -> Result<()> {
    for function in module.functions() {
        let mut counters = function.instructions();
        counters.retain(|&value| is_too_wide(value));
        for &wide in &counters {
            narrow_one(wide);
        }
        if !counters.is_empty() {
            let tidy = "instcombine<no-verify-fixpoint>,early-cse,simplifycfg";
            module.run_function_passes(function, tidy, None)?;
        }
    }
    Ok(())
}

fn is_too_wide(value: Value) -> bool {
    let uses_low_bits = |user: &Value| match user.opcode() {
        Some(Opcode::Trunc) => user.ty().int_bits() <= Some(BITS as u32),
        Some(Opcode::Shl) => user.operand(1).as_int().is_some_and(|by| by >= BITS),
        Some(Opcode::And) => (user.operand(1).as_int()).is_some_and(|mask| mask & !LOW_BITS == 0),
        _ => false,
    };
    value.is(Opcode::Phi)
        && value.ty().int_bits() == Some(64)
        && value.users().iter().all(uses_low_bits)
}

fn narrow_one(wide: Value) {
    let narrow = Builder::before(wide).phi(wide.context().int(BITS as u32));
    let block = wide.block();
    let after_phis = Builder::before(block.instructions()[block.phis().len()]);
    let extended = after_phis.cast(Opcode::ZExt, narrow, wide.ty());
    // Their flags spoke of the upper bits that the counter had.
    wide.users().into_iter().for_each(Value::drop_poison_flags);
    wide.replace_uses_with(extended);
    let mut made = Vec::new();
    for (value, from) in wide.incoming() {
        // A block that branches here twice must give the same value each time.
        let known = made.iter().find(|&&(_, other)| other == from).copied();
        let b = Builder::before(from.terminator().expect("the block is complete"));
        let low = known.map_or_else(|| low_bits(&b, value, MAX_DEPTH), |(low, _)| low);
        narrow.add_incoming(low, from);
        made.push((low, from));
    }
    wide.erase();
}

/// Computes the low 32 bits of a value in 32-bit arithmetic, as far as that is possible.
fn low_bits(b: &Builder, value: Value, depth: u32) -> Value {
    let ty = value.context().int(BITS as u32);
    let constant = |of: Value| of.operand(1).as_int();
    let low = |of: Value, index| low_bits(b, of.operand(index), depth - 1);
    match value.opcode().filter(|_| depth > 0) {
        Some(Opcode::ZExt | Opcode::SExt) if value.operand(0).ty() == ty => value.operand(0),
        Some(Opcode::And) if constant(value) == Some(LOW_BITS) => low(value, 0),
        Some(Opcode::AShr)
            if value.operand(0).is(Opcode::Shl)
                && [value, value.operand(0)].map(constant) == [Some(BITS); 2] =>
        {
            low(value.operand(0), 0)
        }
        Some(opcode @ (Opcode::Add | Opcode::Sub)) => {
            b.binary(opcode, low(value, 0), low(value, 1))
        }
        _ => b.cast(Opcode::Trunc, value, ty),
    }
}
