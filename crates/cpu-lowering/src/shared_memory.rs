//! Removes pointer attributes that are true for one work-item, but not for a group that shares
//! memory across barriers. This must happen before LLVM optimises, or it would rely on them.

use crate::builtins::{self, GROUP_BARRIER, SUB_GROUP_BARRIER};
use crate::functor;
use crate::launch::Launch;
use oxsycl_ir::{Module, Place, Result, Value};
use std::collections::HashSet;

const BARRIERS: [&str; 2] = [GROUP_BARRIER, SUB_GROUP_BARRIER];

fn parameter_places(count: usize) -> impl Iterator<Item = Place> {
    (0..count as u32).map(Place::Parameter)
}

/// Removes `dereferenceable` attributes, which let LLVM move a read through a reference ahead of
/// the test that guards it. Every work-item would then seem to do the read, so the value would be
/// stored once for the group. That is wrong, because the one work-item that really reads it is free
/// to change it afterwards. Only the kernel object stays safe to read early.
pub fn keep_loads_behind_their_tests(module: &Module, launches: &[Launch]) {
    if builtins::reaching(module, &BARRIERS).is_empty() {
        return;
    }
    let items: HashSet<_> = launches.iter().map(|launch| launch.item(module)).collect();
    let forget = |function_or_call: Value, parameters: usize| {
        for place in parameter_places(parameters).chain([Place::Result]) {
            function_or_call.remove_attribute(place, "dereferenceable");
            function_or_call.remove_attribute(place, "dereferenceable_or_null");
        }
    };
    for function in module.functions() {
        if !items.contains(&function) {
            forget(function, function.parameters().len());
        }
        let mut calls = function.instructions();
        calls.retain(|&i| i.is_call() && !builtins::is_call_of(i, functor::REQUEST));
        for call in calls {
            forget(call, call.arguments().len());
        }
    }
}

/// Makes LLVM assume that a barrier may change memory behind a `restrict` pointer.
///
/// LLVM takes a `restrict` parameter to mean that no call changes its memory, not even a barrier.
/// But code written for GPUs passes local memory that way, and means only that its pointers do not
/// overlap. The driver runs this for SPIR-V and PTX too.
pub fn make_barriers_affect_restrict(module: &Module) -> Result<()> {
    let restricted = |function: Value| {
        parameter_places(function.parameters().len()).filter(move |&place| {
            function.attribute(place, "noalias").is_some()
                && function.type_attribute(place, "sret").is_none()
        })
    };
    let names = module.functions().into_iter().map(Value::name);
    let names: Vec<_> = names.filter(|name| is_barrier(name)).collect();
    let names: Vec<_> = names.iter().map(String::as_str).collect();
    let mut affected = builtins::reaching(module, &names);
    affected.retain(|&function| restricted(function).next().is_some());
    if affected.is_empty() {
        return Ok(());
    }
    // Inlining turns `restrict` into metadata on each access and call. It can then be removed from
    // the barriers alone, while loads and stores keep it.
    for function in affected {
        if function.attribute(Place::Function, "noinline").is_none() {
            function.add_attribute(Place::Function, "alwaysinline", 0);
        }
    }
    module.run_passes("function(sroa),always-inline", None)?;
    let barriers = names.iter().filter_map(|name| module.function(name));
    for function in barriers.chain(builtins::reaching(module, &names)) {
        restricted(function).for_each(|place| function.remove_attribute(place, "noalias"));
        for call in function.users().into_iter().filter(|user| user.is_call()) {
            call.set_metadata("noalias", None);
        }
    }
    Ok(())
}

/// Whether a function of this name is a barrier of the CPU, of SPIR-V or of PTX.
fn is_barrier(name: &str) -> bool {
    BARRIERS.contains(&name)
        || name.contains("__spirv_ControlBarrier")
        || name.starts_with("llvm.nvvm.bar")
}
