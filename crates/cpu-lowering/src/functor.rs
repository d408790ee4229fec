//! Gives a work-item its own copy of the function object, if it may write to it.
//!
//! `include/sycl/detail/launch/functor_copy.hpp` requests a copy in every kernel, and this pass makes one
//! only where it is needed. The driver runs it for SPIR-V and PTX too.

use oxsycl_ir::{Builder, Module, Opcode, Place, Result, Value};
use std::collections::HashSet;

/// The function that requests a copy. It takes the original's address, size and alignment.
pub const REQUEST: &str = "__oxsycl_functor_copy";
/// LLVM's number for `memory(argmem: read, inaccessiblemem: readwrite)`. The second part keeps the
/// requests of a loop over work-items from being merged into one.
const READS_ARGUMENT: u64 = 0b11_01;

fn requests(module: &Module) -> Vec<Value> {
    let request = module.function(REQUEST);
    request.map(Value::users).unwrap_or_default()
}

/// Tells LLVM that a request only reads its argument, so that it does not hinder optimisation.
pub fn describe_functor_requests(module: &Module) {
    let Some(request) = module.function(REQUEST) else {
        return;
    };
    request.add_attribute(Place::Function, "memory", READS_ARGUMENT);
    request.add_attribute(Place::Parameter(0), "captures", 0);
    for attribute in ["willreturn", "nosync", "nofree"] {
        request.add_attribute(Place::Function, attribute, 0);
    }
    for call in requests(module) {
        if let Some(size) = call.operand(1).as_uint() {
            call.add_attribute(Place::Result, "dereferenceable", size);
        }
    }
}

/// Replaces each request with a copy or with the original. It runs after inlining, when most
/// kernels can be seen to only read the object.
pub fn copy_written_functors(module: &Module) -> Result<()> {
    let mut changed = HashSet::new();
    for call in requests(module) {
        let (original, size) = (call.operand(0), call.operand(1));
        if may_be_written(call) {
            let [bytes, alignment] = [size, call.operand(2)].map(|number| {
                number
                    .as_uint()
                    .expect("the header passes sizeof and alignof")
            });
            let (function, b) = (call.block().function(), Builder::before(call));
            let copy = Builder::at_start(function.entry_block())
                .alloca(module.context().int(8).array(bytes))
                .set_alignment(alignment as u32);
            b.memcpy(copy, original, alignment as u32, size);
            call.replace_uses_with(b.cast(Opcode::AddrSpaceCast, copy, call.ty()));
            changed.insert(function);
        } else {
            call.replace_uses_with(original);
        }
        call.erase();
    }
    for function in changed {
        // The copy is on the stack, so no call may keep the `tail` mark, which promises that the
        // callee uses nothing on its caller's stack.
        let calls = function
            .instructions()
            .into_iter()
            .filter(|i| i.is(Opcode::Call));
        calls.for_each(Value::clear_tail_mark);
        module.run_function_passes(function, "sroa", None)?;
    }
    Ok(())
}

/// Returns false only if every pointer derived from `object` can be followed, and is only read
/// from.
fn may_be_written(object: Value) -> bool {
    let (mut seen, mut pending) = (HashSet::from([object]), vec![object]);
    while let Some(pointer) = pending.pop() {
        for user in pointer.users() {
            let Some(derived) = pointers_made_by(user, pointer) else {
                return true;
            };
            pending.extend(derived.into_iter().filter(|&next| seen.insert(next)));
        }
    }
    false
}

/// The pointers that `user` derives from `pointer`. Returns `None` if `user` may write through it,
/// or passes it on to where it cannot be followed.
fn pointers_made_by(user: Value, pointer: Value) -> Option<Vec<Value>> {
    match user.opcode()? {
        Opcode::Load | Opcode::ICmp => Some(Vec::new()),
        Opcode::Gep | Opcode::AddrSpaceCast | Opcode::Phi | Opcode::Select | Opcode::Freeze => {
            Some(vec![user])
        }
        Opcode::Ret => {
            let function = user.block().function();
            let calls = function.users().into_iter();
            Some(calls.filter(|c| c.callee() == Some(function)).collect())
        }
        Opcode::Call => {
            let callee = user.callee()?;
            let mut parameters = Vec::new();
            for (index, _) in (0..).zip(user.arguments()).filter(|&(_, a)| a == pointer) {
                let place = Place::Parameter(index);
                let only_reads = callee.attribute(place, "readonly").is_some()
                    && callee.attribute(place, "captures") == Some(0);
                if only_reads || callee.type_attribute(place, "byval").is_some() {
                    continue;
                }
                let parameter = callee.parameters().get(index as usize).copied();
                parameters.push(parameter.filter(|_| !callee.is_declaration())?);
            }
            Some(parameters)
        }
        _ => None,
    }
}
