//! Keeps LLVM from moving a load of shared memory ahead of the test that guards it.
//!
//! LLVM allows such a load to race if its value goes unused, but OpenCL allows no race. PoCL and
//! Intel's CPU runtime rely on that: they keep one copy of a value that all work-items load from one
//! address. If the work-item that really wanted the value changes the memory afterwards, it then
//! gets its own later value.
//!
//! LLVM moves a load only if it knows that the address is valid. It still knows that of private
//! variables, constants and the function object, none of which another work-item can change.

use crate::common::LOCAL_SPACE;
use crate::generator::SPIR_KERNEL;
use oxsycl_ir::{Linkage, Module, Opcode, Place, Value};
use std::collections::HashSet;

/// Removes the promise that a reference is valid. It must run before inlining.
pub fn distrust_references(module: &Module) {
    let forget = |owner: Value, parameters: usize| {
        let places = (0..parameters as u32).map(Place::Parameter);
        for place in places.chain([Place::Result]) {
            owner.remove_attribute(place, "dereferenceable");
            owner.remove_attribute(place, "dereferenceable_or_null");
        }
    };
    for function in module.functions() {
        // The parameters of a kernel are never references, and nothing writes to spilled ones.
        if function.calling_convention() != SPIR_KERNEL {
            forget(function, function.parameters().len());
        }
        for call in function.instructions().into_iter().filter(|i| i.is_call()) {
            forget(call, call.arguments().len());
        }
    }
}

/// Runs `optimise` while each variable in local memory is a weak declaration, which may be absent.
pub fn with_local_variables_hidden<T>(module: &Module, optimise: impl FnOnce() -> T) -> T {
    for variable in local_variables(module).filter(|variable| !variable.is_declaration()) {
        let (name, ty) = (variable.name(), variable.value_type());
        let hidden = module.add_variable("", ty, LOCAL_SPACE);
        hidden.set_linkage(Linkage::ExternalWeak);
        variable.replace_uses_with(hidden.set_alignment(variable.alignment()));
        variable.erase();
        hidden.set_name(&name);
    }
    let outcome = optimise();
    for variable in
        local_variables(module).filter(|variable| variable.linkage() == Linkage::ExternalWeak)
    {
        variable.set_initializer(variable.value_type().poison());
        variable.set_linkage(Linkage::Internal);
    }
    outcome
}

/// Keeps the driver's own optimiser from making the same race. It sees the local variables, so a
/// load from a constant place in one becomes volatile if a write may follow before the next barrier.
pub fn pin_local_loads(module: &Module) {
    for variable in local_variables(module) {
        let (mut loads, mut writes) = (Vec::new(), HashSet::new());
        let (mut seen, mut pending) = (HashSet::new(), vec![(variable, true)]);
        while let Some((pointer, is_constant)) = pending.pop() {
            for user in pointer
                .users()
                .into_iter()
                .filter(|&user| seen.insert(user))
            {
                match user.opcode() {
                    Some(Opcode::Load) => loads.extend(is_constant.then_some(user)),
                    Some(Opcode::Store | Opcode::Call | Opcode::AtomicRmw | Opcode::CmpXchg) => {
                        writes.insert(user);
                    }
                    Some(_) if user.ty().is_pointer() => {
                        pending.push((user, is_constant && !user.is_instruction()));
                    }
                    _ => {}
                }
            }
        }
        for load in loads {
            if may_be_guarded(load) && reaches_before_barrier(load, &writes) {
                load.make_volatile();
            }
        }
    }
}

fn local_variables(module: &Module) -> impl Iterator<Item = Value> {
    let pointer = module.context().pointer(LOCAL_SPACE);
    (module.variables().into_iter()).filter(move |variable| variable.ty() == pointer)
}

fn is_barrier(instruction: &Value) -> bool {
    (instruction.callee()).is_some_and(|callee| callee.name().contains("__spirv_ControlBarrier"))
}

/// All work-items run a block that has a barrier, and the first block of a kernel.
fn may_be_guarded(load: Value) -> bool {
    let (block, function) = (load.block(), load.block().function());
    let is_first = function.calling_convention() == SPIR_KERNEL && block == function.entry_block();
    !is_first && !block.instructions().iter().any(is_barrier)
}

/// Whether one of `writes` can run after the load's block, with no barrier in between. A write in
/// that block itself keeps the block under its test.
fn reaches_before_barrier(load: Value, writes: &HashSet<Value>) -> bool {
    let (mut seen, mut pending) = (HashSet::from([load.block()]), load.block().successors());
    while let Some(block) = pending.pop() {
        if !seen.insert(block) {
            continue;
        }
        let mut code = block.instructions().into_iter();
        match code.find(|instruction| is_barrier(instruction) || writes.contains(instruction)) {
            Some(first) if is_barrier(&first) => {}
            Some(_) => return true,
            None => pending.extend(block.successors()),
        }
    }
    false
}
