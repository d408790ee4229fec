//! Removes host-only functions from the device's vtables.
//!
//! A vtable names every virtual function, but only those marked `indirectly_callable` are device
//! code. The others may call anything that the host has, so their slots get a function that fails.

use super::failures;
use crate::generator::Conventions;
use crate::marks;
use oxsycl_ir::{Builder, Linkage, Module, Value};

pub fn keep_callable_slots(module: &Module, conventions: Conventions) {
    for variable in module.variables() {
        // Vtables, and the construction vtables of classes with virtual bases.
        let is_vtable = ["_ZTV", "_ZTC"]
            .iter()
            .any(|start| variable.name().starts_with(start));
        if let Some(table) = variable.initializer().filter(|_| is_vtable) {
            variable.set_initializer(filter(module, conventions, table));
        }
    }
}

fn filter(module: &Module, conventions: Conventions, value: Value) -> Value {
    let ty = value.ty();
    if !ty.is_pointer() {
        let items: Vec<_> = value
            .items()
            .into_iter()
            .map(|item| filter(module, conventions, item))
            .collect();
        return if items.is_empty() {
            value
        } else {
            ty.const_aggregate(&items)
        };
    }
    match value.strip_casts() {
        // Run-time type information is not available on a device.
        target if target.is_variable() => ty.zero(),
        target if target.is_function() && !is_callable(target) => {
            trap(module, conventions, target).const_pointer_cast(ty)
        }
        _ => value,
    }
}

fn is_callable(function: Value) -> bool {
    let is_marked = |function: Value| function.string_attribute(marks::CALLABLE).is_some();
    // A thunk adjusts `this` and calls the real function.
    let is_thunk = function.name().starts_with("_ZT");
    let calls = || {
        function
            .instructions()
            .into_iter()
            .filter(|value| value.is_call())
    };
    is_marked(function) || is_thunk && calls().filter_map(Value::callee).any(is_marked)
}

/// A function of the same type as `model` that stops the kernel.
fn trap(module: &Module, conventions: Conventions, model: Value) -> Value {
    let function = module.add_function("__oxsycl_not_indirectly_callable", model.value_type());
    function.set_calling_convention(model.calling_convention());
    if conventions.can_abort {
        let condition = "the virtual function is marked indirectly_callable";
        failures::define_as_failure(module, conventions, function, condition, &model.name());
    } else {
        // An assertion here would slow every virtual call, and every launch that makes one.
        function.set_linkage(Linkage::Internal);
        let builder = Builder::at_end(function.append_block(""));
        builder.intrinsic("llvm.trap", &[], &[]);
        builder.unreachable();
    }
    function
}
