//! Reads a device pass's IR, which may hold host code.
//!
//! Clang emits every function of a vtable, and all that those call, although most are host code.
//! The link drops them, but until then they must be valid IR.

use anyhow::{Context as _, Result};
use oxsycl_ir::{Context, Module};
use std::sync::Once;

pub fn read_repaired(ir: &[u8]) -> Result<Module> {
    // Otherwise LLVM verifies a module while it reads it, and ends the process if it is invalid.
    static OPTIONS: Once = Once::new();
    OPTIONS.call_once(|| oxsycl_ir::set_options(&["-disable-auto-upgrade-debug-info"]));
    let module = Module::parse(Context::new(), ir)?;
    bypass_thread_local_lookups(&module);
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
