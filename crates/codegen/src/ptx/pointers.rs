//! Follows pointers to their origins, and tells LLVM early what is known about them in PTX.

use crate::common::GLOBAL_SPACE;
use crate::generator::PTX_KERNEL;
use crate::raw;
use crate::symbols::calls_of;
use anyhow::Result;
use oxsycl_ir::{Builder, Module, Opcode, Place, TargetMachine, Value};
use std::collections::HashSet;

/// Marks the assumptions that [`assume_alignments`] adds.
const ASSUMED: &str = "oxsycl.alignment";

/// The values that a pointer is derived from, through offsets, casts and choices.
pub fn origins(pointer: Value) -> Vec<Value> {
    let (mut pending, mut seen, mut found) = (vec![pointer], HashSet::new(), Vec::new());
    while let Some(value) = pending.pop() {
        if !seen.insert(value) {
            continue;
        }
        match value.opcode() {
            Some(Opcode::Gep | Opcode::AddrSpaceCast | Opcode::Freeze) => {
                pending.push(value.operand(0));
            }
            Some(Opcode::Phi) => pending.extend(value.operands()),
            Some(Opcode::Select) => pending.extend([value.operand(1), value.operand(2)]),
            _ => found.push(value),
        }
    }
    found
}

/// How many bytes after `object` a pointer is, if that is a constant.
pub fn offset_in(pointer: Value, object: Value) -> Option<usize> {
    if pointer == object {
        return Some(0);
    }
    let step = match pointer.opcode()? {
        Opcode::AddrSpaceCast => 0,
        Opcode::Gep if pointer.gep_source_type().int_bits() == Some(8) => {
            usize::try_from(pointer.operand(1).as_int()?).ok()?
        }
        _ => return None,
    };
    Some(offset_in(pointer.operand(0), object)? + step)
}

pub fn kernels(module: &Module) -> Vec<Value> {
    let mut functions = module.functions();
    functions.retain(|f| f.calling_convention() == PTX_KERNEL && !f.is_declaration());
    functions
}

/// The parameters that point to the launch's arguments. The host wrote those, and no kernel does.
pub fn argument_blocks(kernel: Value) -> Vec<Value> {
    let has = |index, name| kernel.attribute(Place::Parameter(index), name).is_some();
    let is_block = |&(index, _): &(u32, Value)| {
        // Only the pointer to spilled arguments is `dereferenceable`.
        has(index, "byval") || has(index, "dereferenceable") && has(index, "readonly")
    };
    let blocks = (0..).zip(kernel.parameters()).filter(is_block);
    blocks.map(|(_, parameter)| parameter).collect()
}

/// Puts each pointer that the host passed into the global address space. LLVM's code generator does
/// so too, but by then the optimiser has had to assume that they may point to local memory.
pub fn mark_global(module: &Module, machine: &TargetMachine) -> Result<()> {
    let [generic, global] = [0, GLOBAL_SPACE].map(|space| module.context().pointer(space));
    for kernel in kernels(module) {
        let blocks = argument_blocks(kernel);
        let is_passed = |load: &Value| {
            load.is(Opcode::Load)
                && load.ty() == generic
                && (origins(load.operand(0)).iter()).all(|origin| blocks.contains(origin))
        };
        for load in kernel.instructions().into_iter().filter(is_passed) {
            let b = Builder::before(load.next().expect("a load does not end a block"));
            let there = b.cast(Opcode::AddrSpaceCast, load, global);
            load.replace_uses_with(b.cast(Opcode::AddrSpaceCast, there, generic));
            there.set_operand(0, load);
        }
    }
    module.run_passes("function(infer-address-spaces)", Some(machine))?;
    // That pass leaves `__builtin_assume_aligned` behind, on a pointer that no access uses any more.
    for call in assumptions(module) {
        if let [_, pointer, number, ..] = call.operands()[..]
            && pointer.is(Opcode::AddrSpaceCast)
            && pointer.ty() == generic
            && number.as_int().is_some()
        {
            call.set_operand(1, pointer.operand(0));
        }
    }
    Ok(())
}

fn assumptions(module: &Module) -> Vec<Value> {
    let assume = module.function("llvm.assume");
    assume.map(calls_of).unwrap_or_default()
}

/// Keeps what functions know about the alignment of their references, which inlining would lose.
/// The elements of a `vec` are reached through references, and can be loaded together only if the
/// whole is known to be aligned.
pub fn assume_alignments(module: &Module) {
    let functions = module.functions().into_iter();
    for function in functions.filter(|function| !function.is_declaration()) {
        let returns_pointer = function.value_type().parts()[0].is_pointer();
        for (index, parameter) in (0..).zip(function.parameters()) {
            let get = |name| function.attribute(Place::Parameter(index), name);
            let (Some(alignment), Some(size)) = (get("align"), get("dereferenceable")) else {
                continue;
            };
            // Most other objects are aligned no better than their members.
            if alignment >= 16 || returns_pointer && alignment == size && size > 1 {
                let b = Builder::at_start(function.entry_block());
                let mark = module.context().metadata_node(&[]);
                raw::assume_aligned(&b, parameter, alignment).set_metadata(ASSUMED, Some(mark));
            }
        }
    }
}

/// Moves those assumptions to the loads and stores, and removes them, since they hinder other passes.
pub fn apply_alignments(module: &Module, machine: &TargetMachine) -> Result<()> {
    let passes = "function(alignment-from-assumptions,infer-alignment)";
    module.run_passes(passes, Some(machine))?;
    assumptions(module)
        .into_iter()
        .filter(|call| call.metadata(ASSUMED).is_some())
        .for_each(Value::erase);
    Ok(())
}
