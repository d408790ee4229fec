//! Finds the functions that can fail, and inlines them where it can. A work-item can stop only by
//! returning from the kernel itself.

use super::checkpoints::is_group_wide;
use crate::generator::SPIR_KERNEL;
use crate::symbols::calls_of;
use anyhow::Result;
use oxsycl_ir::{Linkage, Module, Place, Value};
use std::collections::HashSet;

/// Some functions, and all that can lead to a call of one of them.
pub struct Callers {
    functions: HashSet<Value>,
    /// Whether one of them can be called through a pointer.
    is_pointed_to: bool,
}

impl Callers {
    fn of(module: &Module, roots: impl IntoIterator<Item = Value>) -> Self {
        let mut pending = Vec::from_iter(roots);
        let (mut functions, mut is_pointed_to) = (HashSet::from_iter(pending.clone()), false);
        while let Some(callee) = pending.pop() {
            let mut calls = calls_of(callee);
            if !is_pointed_to && has_address(callee) {
                is_pointed_to = true;
                calls.extend(instructions(module).filter(|&call| is_indirect(call)));
            }
            let callers = calls.into_iter().map(|call| call.block().function());
            pending.extend(callers.filter(|&caller| functions.insert(caller)));
        }
        Self {
            functions,
            is_pointed_to,
        }
    }

    /// Whether it is one of the functions, and has a body.
    pub fn contains(&self, function: Value) -> bool {
        self.functions.contains(&function) && !function.is_declaration()
    }

    /// Whether the instruction may call one of the functions.
    pub fn leads_on(&self, call: Value) -> bool {
        match call.callee() {
            Some(callee) => self.functions.contains(&callee),
            None => self.is_pointed_to && is_indirect(call),
        }
    }
}

fn instructions(module: &Module) -> impl Iterator<Item = Value> {
    module.functions().into_iter().flat_map(Value::instructions)
}

fn is_indirect(call: Value) -> bool {
    call.is_call() && call.callee().is_none()
}

/// Whether code or the host can take the function's address.
fn has_address(function: Value) -> bool {
    let is_exported = function.linkage() == Linkage::External
        && !function.is_declaration()
        && function.calling_convention() != SPIR_KERNEL;
    is_exported || calls_of(function).len() < function.users().len()
}

fn is_recursive(function: Value) -> bool {
    let (mut pending, mut seen) = (vec![function], HashSet::new());
    while let Some(callee) = pending.pop() {
        let callers = calls_of(callee)
            .into_iter()
            .map(|call| call.block().function());
        pending.extend(callers.filter(|&caller| seen.insert(caller)));
    }
    seen.contains(&function)
}

/// In each kernel that can call `handler`, inlines the calls that lead there or to a barrier. Other
/// kernels do not change. Returns the callers of `handler` that are left.
pub fn inline_into_kernels(module: &Module, handler: Value) -> Result<Callers> {
    loop {
        let failing = Callers::of(module, [handler]);
        let barriers = instructions(module).filter(|&call| is_group_wide(call));
        let waiting = Callers::of(module, barriers.map(|call| call.block().function()));
        let is_wanted = |call: &Value| {
            call.callee().is_some_and(|callee| {
                (failing.contains(callee) || waiting.contains(callee))
                    // LLVM has refused a call that is marked already.
                    && call.attribute(Place::Function, "alwaysinline").is_none()
                    && !is_recursive(callee)
            })
        };
        let mut kernels = module.functions();
        kernels.retain(|&it| it.calling_convention() == SPIR_KERNEL && failing.contains(it));
        let calls = kernels.into_iter().flat_map(Value::instructions);
        let calls = Vec::from_iter(calls.filter(is_wanted));
        if calls.is_empty() {
            return Ok(failing);
        }
        for call in calls {
            call.remove_attribute(Place::Function, "noinline");
            call.add_attribute(Place::Function, "alwaysinline", 0);
        }
        module.run_passes("always-inline,globaldce", None)?;
    }
}
