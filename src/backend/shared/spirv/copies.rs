//! Turns long copies of a fixed size into loops, for a driver that would unroll them in full.
//!
//! Mesa does so, and its CPU device then takes many seconds to compile a copy of a few KiB.

use super::editor::{Editor, Instruction};
use rspirv::spirv::{Capability, FunctionControl, MemoryAccess, Op};
use std::collections::HashMap;

/// The bytes that each iteration copies.
const STEP: u32 = 8;
/// Mesa would unroll a loop for anything shorter.
const SHORTEST: u32 = 33 * STEP;

/// One kind of copy. Those of a kind share a function.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct LongCopy {
    /// The type and the storage class of the destination and of the source.
    pointers: [(u32, u32); 2],
    size: u32,
    alignment: u32,
}

pub fn roll(module: &mut Editor) {
    let types = module.value_types();
    let mut made = HashMap::new();
    for position in 0..module.functions.len() {
        if let Some(copy) = describe(module, &module.functions[position], &types) {
            let function = *made.entry(copy).or_insert_with(|| add_loop(module, &copy));
            let (void, result) = (module.declare_type(Op::TypeVoid, &[]), module.new_id());
            let old = &mut module.functions[position];
            let call = [void, result, function, old.operands[0], old.operands[1]];
            *old = Instruction::new(Op::FunctionCall, &call);
        }
    }
}

/// Returns `None` for other instructions, and for copies that are short or volatile.
fn describe(module: &Editor, copy: &Instruction, types: &HashMap<u32, u32>) -> Option<LongCopy> {
    let (Op::CopyMemorySized, &[to, from, size, ref access @ ..]) = (copy.op(), &copy.operands[..])
    else {
        return None;
    };
    let alignment = match *access {
        [] => 1,
        [kind, alignment] if kind == MemoryAccess::ALIGNED.bits() => alignment.min(STEP),
        _ => return None,
    };
    let size = (module.declarations(Op::Constant)).find_map(|constant| match *constant {
        [_, id, value] | [_, id, value, 0] if id == size => Some(value),
        _ => None,
    })?;
    let pointer = |value| {
        let ty = *types.get(&value)?;
        Some((ty, *module.type_parts(Op::TypePointer, ty)?.first()?))
    };
    (SHORTEST..1 << 31).contains(&size).then_some(LongCopy {
        pointers: [pointer(to)?, pointer(from)?],
        size,
        alignment,
    })
}

/// Adds a function that takes the destination and the source.
fn add_loop(module: &mut Editor, copy: &LongCopy) -> u32 {
    let [byte, uint] = [8, 32].map(|bits| module.declare_type(Op::TypeInt, &[bits, 0]));
    let [void, boolean] = [Op::TypeVoid, Op::TypeBool].map(|op| module.declare_type(op, &[]));
    let [to, from] = copy.pointers.map(|(ty, _)| ty);
    let signature = module.declare_type(Op::TypeFunction, &[void, to, from]);
    let rest = copy.size % STEP;
    let [zero, step, end] = [0, STEP, copy.size - rest].map(|value| module.constant(value));
    let [entry, body, done, next] = [(); 4].map(|()| module.new_id());

    let inline = FunctionControl::INLINE.bits();
    let function = module.value(Op::Function, void, &[inline, signature]);
    let parameters = [to, from].map(|ty| module.value(Op::FunctionParameter, ty, &[]));
    let copy_part = |module: &mut Editor, offset, size| {
        let [to, from] = [0, 1].map(|side| {
            let ty = module.declare_type(Op::TypePointer, &[copy.pointers[side].1, byte]);
            let bytes = module.value(Op::Bitcast, ty, &[parameters[side]]);
            module.value(Op::InBoundsPtrAccessChain, ty, &[bytes, offset])
        });
        let operands = [to, from, size, MemoryAccess::ALIGNED.bits(), copy.alignment];
        module.emit(Op::CopyMemorySized, &operands);
    };
    module.emit(Op::Label, &[entry]);
    module.emit(Op::Branch, &[body]);

    module.emit(Op::Label, &[body]);
    let offset = module.value(Op::Phi, uint, &[zero, entry, next, body]);
    copy_part(module, offset, step);
    module.emit(Op::IAdd, &[uint, next, offset, step]);
    let goes_on = module.value(Op::ULessThan, boolean, &[next, end]);
    module.emit(Op::BranchConditional, &[goes_on, body, done]);

    module.emit(Op::Label, &[done]);
    if rest != 0 {
        let rest = module.constant(rest);
        copy_part(module, end, rest);
    }
    module.emit(Op::Return, &[]);
    module.emit(Op::FunctionEnd, &[]);
    module.add_capability(Capability::Int8);
    function
}
