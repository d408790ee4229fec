//! Chooses the oldest version of SPIR-V that can hold some code, since drivers refuse newer ones.

use oxsycl_ir::{Module, Value};

/// The minor version that code needs if it uses these functions and variables.
pub fn minor_version(globals: impl IntoIterator<Item = Value>) -> u32 {
    let mut names = globals.into_iter().map(Value::name);
    // Shuffles within a sub-group came with SPIR-V 1.3.
    if names.any(|name| name.contains("__spirv_GroupNonUniform")) {
        3
    } else {
        2
    }
}

pub fn choose(module: &Module) {
    let minor = minor_version(module.functions());
    module.set_triple(&format!("spirv64v1.{minor}-unknown-unknown"));
}
