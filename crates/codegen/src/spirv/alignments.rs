//! Keeps alignments below 128 bytes, because LLVM's SPIR-V generator passes some of them through a
//! signed byte. A stack variable whose address can be seen is aligned by hand.

use crate::gpu::rewrite::by;
use oxsycl_ir::{Builder, Module, Opcode, Place, Value};
use std::collections::HashSet;

const LARGEST: u32 = 64;

pub fn legalise(module: &Module, function: Value) {
    let needs_padding =
        |it: &Value| it.is(Opcode::Alloca) && it.alignment() > LARGEST && is_seen(*it);
    for variable in Vec::from_iter(function.instructions().into_iter().filter(needs_padding)) {
        pad(module, variable);
    }
    for instruction in function.instructions() {
        if let Some(Opcode::Alloca | Opcode::Load | Opcode::Store) = instruction.opcode() {
            instruction.set_alignment(instruction.alignment().min(LARGEST));
        }
    }
    // Copies must not claim the alignment that their variables have lost.
    for call in function
        .instructions()
        .into_iter()
        .filter(|it| is_intrinsic(*it))
    {
        for place in (0..call.arguments().len() as u32).map(Place::Parameter) {
            if call.attribute(place, "align") > Some(LARGEST.into()) {
                call.add_attribute(place, "align", LARGEST.into());
            }
        }
    }
}

fn is_intrinsic(call: Value) -> bool {
    call.callee().is_some_and(Value::is_intrinsic)
}

/// Whether the code does more with the address than access memory.
fn is_seen(variable: Value) -> bool {
    use Opcode::*;
    let (mut known, mut pending) = (HashSet::new(), vec![variable]);
    while let Some(pointer) = pending.pop() {
        for user in pointer.users() {
            match user.opcode() {
                Some(Gep | AddrSpaceCast | Phi | Select) => {
                    pending.extend(known.insert(user).then_some(user))
                }
                Some(Load) => {}
                Some(Store) if user.operand(0) != pointer => {}
                Some(Call) if is_intrinsic(user) && user.ty().is_void() => {}
                _ => return true,
            }
        }
    }
    false
}

/// Replaces the variable with the first aligned address in a larger one.
fn pad(module: &Module, variable: Value) {
    let (context, alignment) = (module.context(), u64::from(variable.alignment()));
    // Intel's CPU driver puts the work-items' copies side by side, and gives them all the same gap.
    let size = (module.size_of(variable.allocated_type()) + alignment).next_multiple_of(alignment);
    let padded = Builder::before(variable).alloca(context.int(8).array(size));
    // A lifetime marker must name the variable itself.
    for marker in variable.users() {
        if marker
            .callee()
            .is_some_and(|callee| callee.name().starts_with("llvm.lifetime"))
        {
            marker.erase();
        }
    }
    // SPIR-V wants all of a function's variables before its other instructions.
    let later = variable
        .block()
        .instructions()
        .into_iter()
        .skip_while(|&it| it != variable);
    let b = &Builder::before(
        later
            .into_iter()
            .find(|it| !it.is(Opcode::Alloca))
            .expect("a block ends in a branch"),
    );
    let address = b.cast(Opcode::PtrToInt, padded, context.int(64));
    let gap = by(
        b,
        Opcode::And,
        b.sub(address.ty().zero(), address),
        alignment as i64 - 1,
    );
    variable.replace_uses_with(b.gep(context.int(8), padded, &[gap]));
    variable.erase();
}
