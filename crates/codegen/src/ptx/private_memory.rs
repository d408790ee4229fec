//! Makes the variables that stay in a PTX kernel's stack frame fewer and cheaper.

use super::pointers::{argument_blocks, kernels, offset_in};
use crate::gpu::rewrite::alignment_at;
use oxsycl_ir::{Module, Opcode, Place, Value};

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
        callee.is_some_and(|callee| callee.starts_with(name))
    };
    let (mut pending, mut loads, mut copies, mut marks) = (vec![variable], vec![], vec![], vec![]);
    while let Some(pointer) = pending.pop() {
        for user in pointer.users() {
            match user.opcode()? {
                Opcode::Gep => pending.push(user),
                Opcode::Load if user.is_plain_access() => loads.push(user),
                _ if is(user, "llvm.lifetime") => marks.push(user),
                _ if is(user, "llvm.memcpy") && user.operand(0) == variable => copies.push(user),
                _ => return None,
            }
        }
    }
    let [copy] = copies[..] else { return None };
    let (source, size) = (copy.operand(1), module.size_of(variable.allocated_type()));
    let is_whole = variable.operand(0).as_uint() == Some(1)
        && copy.operand(2).as_uint() == Some(size)
        && source.ty() == variable.ty();
    let in_block = |block| Some((block, offset_in(source, block)?));
    let (block, offset) = argument_blocks(kernel).into_iter().find_map(in_block)?;
    (is_whole && block.ty() == variable.ty()).then_some(())?;
    // Loads keep their alignments, which may rest on the variable's.
    let index = kernel.parameters().iter().position(|&p| p == block)? as u32;
    let alignment = kernel.attribute(Place::Parameter(index), "align")? as u32;
    let alignment = alignment_at(alignment, offset as u64);
    for load in loads {
        load.set_alignment(load.alignment().min(alignment));
        // They name the variable as memory of its own.
        load.set_metadata("alias.scope", None);
        load.set_metadata("noalias", None);
    }
    marks.into_iter().chain([copy]).for_each(Value::erase);
    let b = oxsycl_ir::Builder::before(variable);
    variable.replace_uses_with(b.offset(block, offset as i64));
    variable.erase();
    Some(())
}
