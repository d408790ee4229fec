//! Adds AddressSanitizer's checks. Under `-fsanitize=address` a device pass only marks its
//! functions, and they are instrumented here, after the last optimisation, as Clang would do it.

use oxsycl_ir::{Module, Place, Result, TargetMachine, Value};

pub fn covers(function: Value) -> bool {
    let mark = function.attribute(Place::Function, "sanitize_address");
    mark.is_some()
}

pub fn instrument(module: &Module, machine: &TargetMachine) -> Result<()> {
    if !module.functions().into_iter().any(covers) {
        return Ok(());
    }
    module.run_passes("asan<use-after-scope>", Some(machine))
}
