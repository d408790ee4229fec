//! Expands the atomic updates that SPIR-V lacks into compare-and-exchange loops: rare operations such
//! as `nand`, and all those on 8 or 16 bits, which work on the 32-bit word around them.

use super::GENERIC_SPACE;
use super::atomics::{fence, word_access, word_compare_exchange};
use crate::gpu::rewrite::{self, by, pair};
use anyhow::Result;
use oxsycl_ir::{Builder, Module, Opcode, Predicate, Update, Value};

pub fn legalise(module: &Module, function: Value) -> Result<()> {
    rewrite::each(module, function, |atomic| expand(module, atomic))
}

fn expand(module: &Module, atomic: Value) -> Option<Value> {
    let opcode =
        (atomic.opcode()).filter(|&it| it == Opcode::AtomicRmw || it == Opcode::CmpXchg)?;
    let operand = atomic.operand(1);
    let bits = module.bits_of(operand.ty());
    if opcode == Opcode::CmpXchg {
        return matches!(bits, 8 | 16).then(|| {
            let swap = |b: &Builder, old| {
                b.select(
                    b.compare(Predicate::Eq, old, operand),
                    atomic.operand(2),
                    old,
                )
            };
            let (old, b) = (repeat(module, atomic, swap), Builder::before(atomic));
            pair(&b, atomic.ty(), old, b.compare(Predicate::Eq, old, operand))
        });
    }
    let update = atomic.update()?;
    let is_rare = matches!(
        update,
        Update::Nand | Update::IncrementWrap | Update::DecrementWrap
    );
    (matches!(bits, 8 | 16) || is_rare && matches!(bits, 32 | 64))
        .then(|| repeat(module, atomic, |b, old| apply(b, update, old, operand)))
}

fn apply(b: &Builder, update: Update, old: Value, operand: Value) -> Value {
    use Update::*;
    let call = |name| b.intrinsic(name, &[old.ty()], &[old, operand]);
    match update {
        Exchange => operand,
        Add => b.add(old, operand),
        Sub => b.sub(old, operand),
        And => b.and(old, operand),
        Nand => b.not(b.and(old, operand)),
        Or => b.or(old, operand),
        Xor => b.binary(Opcode::Xor, old, operand),
        Max => call("llvm.smax"),
        Min => call("llvm.smin"),
        UMax => call("llvm.umax"),
        UMin => call("llvm.umin"),
        FAdd => b.binary(Opcode::FAdd, old, operand),
        FSub => b.binary(Opcode::FSub, old, operand),
        FMax => call("llvm.maxnum"),
        FMin => call("llvm.minnum"),
        IncrementWrap => {
            let wraps = b.compare(Predicate::Uge, old, operand);
            b.select(wraps, old.ty().zero(), by(b, Opcode::Add, old, 1))
        }
        DecrementWrap => {
            // Zero wraps to the largest number, so it counts as above the limit too.
            let lower = by(b, Opcode::Sub, old, 1);
            b.select(b.compare(Predicate::Uge, lower, operand), operand, lower)
        }
    }
}

/// Builds a sequentially consistent loop before `atomic`, which stores `next(old)` and gives `old`.
fn repeat(module: &Module, atomic: Value, next: impl FnOnce(&Builder, Value) -> Value) -> Value {
    let (context, ty) = (module.context(), atomic.operand(1).ty());
    let bits = module.bits_of(ty) as u32;
    let (number, word) = (context.int(bits), context.int(bits.max(32)));
    let b = &Builder::before(atomic);
    let pointer = b.cast(
        Opcode::AddrSpaceCast,
        atomic.operand(0),
        context.pointer(GENERIC_SPACE),
    );
    let place = by(
        b,
        Opcode::And,
        b.cast(Opcode::PtrToInt, pointer, context.int(64)),
        3,
    );
    let cell = b.gep(context.int(8), pointer, &[b.sub(place.ty().zero(), place)]);
    let shift = b.resize(by(b, Opcode::Shl, place, 3), word);
    fence(module, b);
    let first = word_access(module, b, word, cell, None);

    let after = atomic.block();
    let (before, attempt) = (
        after.split_before(atomic),
        after.function().append_block(""),
    );
    before.set_successor(0, attempt);
    let b = &Builder::at_end(attempt);
    let expected = b.phi(word);
    let old_bits = b.resize(b.binary(Opcode::LShr, expected, shift), number);
    let old = b.cast(Opcode::BitCast, old_bits, ty);
    let new_bits = b.cast(Opcode::BitCast, next(b, old), number);
    let change = b.resize(b.binary(Opcode::Xor, old_bits, new_bits), word);
    let desired = b.binary(Opcode::Xor, expected, b.binary(Opcode::Shl, change, shift));
    let found = word_compare_exchange(module, b, cell, expected, desired);
    b.branch_if(b.compare(Predicate::Eq, found, expected), after, attempt);
    expected.add_incoming(first, before);
    expected.add_incoming(found, attempt);
    fence(module, &Builder::before(atomic));
    old
}
