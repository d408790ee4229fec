//! Finds a module's functions and their calls, and removes the symbols that are not wanted.

use anyhow::Result;
use oxsycl_ir::{Linkage, Module, Place, Type, Value};
use std::collections::HashSet;

/// Looks up a kernel or an addressable function. Those are external, so no pass removes them.
pub fn function(module: &Module, symbol: &str) -> Value {
    module
        .function(symbol)
        .expect("a unit defines the symbols that it lists")
}

pub fn calls_of(function: Value) -> Vec<Value> {
    let is_call = |user: &Value| user.is_call() && user.callee() == Some(function);
    function.users().into_iter().filter(is_call).collect()
}

/// Has every function that leads to one of `names` inlined, so that the calls end up in kernels.
pub fn inline_callers(module: &Module, names: &[&str]) {
    let mut pending: Vec<_> = names.iter().filter_map(|n| module.function(n)).collect();
    let mut seen = HashSet::new();
    while let Some(callee) = pending.pop() {
        for call in calls_of(callee) {
            let caller = call.block().function();
            if seen.insert(caller) {
                force_inlining(caller);
                pending.push(caller);
            }
        }
    }
}

/// Has the functions inlined that take or return a type for which `is_odd` holds.
pub fn inline_by_signature(module: &Module, is_odd: impl Fn(Type) -> bool) {
    for function in module.functions() {
        if !function.is_declaration() && function.value_type().parts().into_iter().any(&is_odd) {
            force_inlining(function);
        }
    }
}

fn force_inlining(function: Value) {
    function.remove_attribute(Place::Function, "optnone");
    function.remove_attribute(Place::Function, "noinline");
    function.add_attribute(Place::Function, "alwaysinline", 0);
}

pub fn globals(module: &Module) -> Vec<Value> {
    [module.functions(), module.variables(), module.aliases()].concat()
}

/// Makes `symbols` the only external definitions, and removes what they do not reach.
pub fn keep_only<'s>(module: &Module, symbols: impl IntoIterator<Item = &'s str>) -> Result<()> {
    let symbols: HashSet<_> = symbols.into_iter().collect();
    for global in globals(module)
        .into_iter()
        .filter(|global| !global.is_declaration())
    {
        global.leave_comdat();
        if symbols.contains(global.name().as_str()) {
            global.set_linkage(Linkage::External);
        } else if !matches!(global.linkage(), Linkage::Private | Linkage::Appending) {
            global.set_linkage(Linkage::Internal);
        }
    }
    Ok(module.run_passes("globaldce", None)?)
}
