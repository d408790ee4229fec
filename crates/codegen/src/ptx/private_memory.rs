//! Makes the variables that stay in a PTX kernel's stack frame fewer and cheaper.

use super::pointers::{argument_blocks, kernels, offset_in};
use crate::gpu::rewrite::alignment_at;
use oxsycl_ir::{Builder, Module, Opcode, Place, Value};

/// The size of the widest load or store.
pub const WIDEST: u32 = 16;

/// Aligns variables so that neighbouring elements can be loaded or stored together.
pub fn align(module: &Module) {
    let code = module.functions().into_iter().flat_map(Value::instructions);
    for variable in code.filter(|instruction| instruction.is(Opcode::Alloca)) {
        if module.size_of(variable.allocated_type()) >= WIDEST.into() {
            variable.set_alignment(variable.alignment().max(WIDEST));
        }
    }
}

/// Reads a kernel's arguments in place, where each thread would copy them and only read the copy.
/// That happens when a captured struct with an array is passed to a function by value.
pub fn forward_arguments(module: &Module) {
    for kernel in kernels(module) {
        let mut variables = kernel.instructions();
        variables.retain(|instruction| instruction.is(Opcode::Alloca));
        for variable in variables {
            forward(module, kernel, variable);
        }
    }
}

fn forward(module: &Module, kernel: Value, variable: Value) -> Option<()> {
    let is = |call: Value, name: &str| {
        let callee = call.callee().and_then(Value::intrinsic_name);
        callee.is_some_and(|callee| callee == name)
    };
    let (mut pending, mut loads, mut copies) = (vec![variable], Vec::new(), Vec::new());
    while let Some(pointer) = pending.pop() {
        for user in pointer.users() {
            match user.opcode()? {
                Opcode::Gep | Opcode::AddrSpaceCast => pending.push(user),
                Opcode::Load if user.is_plain_access() => loads.push(user),
                _ if is(user, "llvm.lifetime.start") || is(user, "llvm.lifetime.end") => {}
                _ if is(user, "llvm.memcpy") => copies.push(user),
                _ => return None,
            }
        }
    }
    let [copy] = copies[..] else { return None };
    let fills_it = offset_in(copy.operand(0), variable) == Some(0)
        && variable.operand(0).as_uint() == Some(1)
        && copy.operand(2).as_uint() == Some(module.size_of(variable.allocated_type()));
    fills_it.then_some(())?;
    let in_block = |block| Some((block, offset_in(copy.operand(1), block)?));
    let (block, offset) = argument_blocks(kernel).into_iter().find_map(in_block)?;
    let index = kernel.parameters().iter().position(|&p| p == block)? as u32;
    let alignment = kernel.attribute(Place::Parameter(index), "align")? as u32;
    let alignment = alignment_at(alignment, offset as u64);
    for load in loads {
        let b = Builder::before(load);
        let address = moved(&b, load.operand(0), b.offset(block, offset as i64));
        let new = b.load(load.ty(), address);
        load.replace_uses_with(new.set_alignment(load.alignment().min(alignment)));
        load.erase();
    }
    // LLVM removes the variable, which nothing reads any more.
    copy.erase();
    Some(())
}

/// The address that `pointer` would be if its variable were at `base`.
fn moved(b: &Builder, pointer: Value, base: Value) -> Value {
    if pointer.is(Opcode::Alloca) {
        return base;
    }
    let (from, indices) = (moved(b, pointer.operand(0), base), pointer.operands());
    match pointer.is(Opcode::Gep) {
        true => b.gep(pointer.gep_source_type(), from, &indices[1..]),
        false => from,
    }
}
