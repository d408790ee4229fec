//! Reads a device pass's IR, which may hold host code.
//!
//! Clang emits every function of a vtable, each function whose static variable a kernel reads, and all
//! that those call, although most are host code. The link drops them, but until then they must be
//! valid IR.

use anyhow::{Context as _, Result, ensure};
use oxsycl_ir::{Context, Module, Value};
use std::collections::HashSet;
use std::sync::Once;

/// The undefined function template that the driver may put in place of x86 intrinsics.
pub const HOST_INTRINSIC: &str = "__oxsycl_x86_intrinsic";

/// Fails if a kernel calls [`HOST_INTRINSIC`], which only host code may do.
pub fn refuse_intrinsics(entries: impl Iterator<Item = Value>) -> Result<()> {
    let mut pending: Vec<_> = entries.collect();
    let mut seen = HashSet::new();
    while let Some(function) = pending.pop() {
        ensure!(
            !function.name().contains(HOST_INTRINSIC),
            "a kernel uses an x86 intrinsic"
        );
        let callees = function
            .instructions()
            .into_iter()
            .filter_map(Value::callee);
        pending.extend(callees.filter(|&callee| seen.insert(callee)));
    }
    Ok(())
}

pub fn read_repaired(ir: &[u8]) -> Result<Module> {
    // Otherwise LLVM verifies a module while it reads it, and ends the process if it is invalid.
    static OPTIONS: Once = Once::new();
    OPTIONS.call_once(|| oxsycl_ir::set_options(&["-disable-auto-upgrade-debug-info"]));
    let module = Module::parse(Context::new(), ir)?;
    bypass_thread_local_lookups(&module);
    replace_mistyped_intrinsics(&module);
    module.verify().context("Clang wrote invalid device code")?;
    Ok(module)
}

/// Clang looks up a thread's copy of a variable through a cast of its address, which LLVM does not
/// allow. Kernels cannot use such a variable, so its plain address serves as well.
fn bypass_thread_local_lookups(module: &Module) {
    for function in module.functions() {
        if function.name().starts_with("llvm.threadlocal.address") {
            for call in function.users() {
                call.replace_uses_with(call.operand(0));
                call.erase();
            }
        }
    }
}

/// Clang passes SPIR-V's generic pointers to x86 intrinsics that take plain ones, as for `_mm_getcsr`.
/// LLVM accepts such a call of an ordinary function.
fn replace_mistyped_intrinsics(module: &Module) {
    for function in module.functions() {
        let types = |values: Vec<Value>| Vec::from_iter(values.into_iter().map(Value::ty));
        let is_mistyped = |call: Value| types(call.arguments()) != types(function.parameters());
        if function.name().starts_with("llvm.x86.") && function.users().into_iter().any(is_mistyped)
        {
            function.set_name(&format!("{HOST_INTRINSIC}.{}", function.name()));
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_thread_local_variable_is_repaired_and_other_faults_are_errors() {
        let ir = "@v = thread_local addrspace(1) global i32 0
            define ptr addrspace(4) @f() {
              %p = call ptr addrspace(4) @llvm.threadlocal.address.p4(
                ptr addrspace(4) addrspacecast (ptr addrspace(1) @v to ptr addrspace(4)))
              ret ptr addrspace(4) %p
            }
            !llvm.module.flags = !{!0}
            !0 = !{i32 2, !\"Debug Info Version\", i32 3}";
        let module = super::read_repaired(ir.as_bytes()).unwrap();
        let text = module.to_string();
        assert!(
            text.contains("ret ptr addrspace(4) addrspacecast"),
            "{text}"
        );

        let invalid = ir.replace("ret ptr", "%x = add i32 %x, 1\nret ptr");
        let error = super::read_repaired(invalid.as_bytes()).err().unwrap();
        assert_eq!(error.to_string(), "Clang wrote invalid device code");
    }
}
