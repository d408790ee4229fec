//! Under `-ffast-math`, calls the hardware's approximations in place of `float` math functions, as
//! `nvcc --use_fast_math` does.

use crate::gpu::library::{link_needed, needs};
use crate::gpu::math::MAY_APPROXIMATE;
use crate::graph::Graph;
use anyhow::Result;
use oxsycl_ir::{Linkage, Module, Value};

const DEFINITIONS: &str = include_str!("approximations.ll");
const PREFIX: &str = "__oxsycl_fast_";
/// The names in C of the functions that [`DEFINITIONS`] has.
const FUNCTIONS: &str =
    "cosf exp10f exp2f expf fdividef log10f log2f logf powf rsqrtf sinf sqrtf tanf";

pub fn substitute(module: &Module) {
    let code = module.functions().into_iter().flat_map(Value::instructions);
    let calls = Vec::from_iter(code.filter_map(|call| Some((call, approximation(call)?))));
    if calls.is_empty() {
        return;
    }
    // The linker keeps one copy of an inline function, which may be that of a source with
    // `-ffast-math` although one without it calls the function too.
    let mut strict = module.functions();
    strict.retain(|&function| !function.is_declaration() && !has_fast_math(function));
    let exact = Graph::new(module).reach(strict);
    for (call, name) in calls {
        if !exact.contains(&call.block().function()) {
            let last = call.operand_count() - 1;
            let signature = call.operand(last).value_type();
            call.set_operand(last, module.declare(&name, signature));
        }
    }
}

pub fn define(module: &Module) -> Result<()> {
    if needs(module, |name| name.starts_with(PREFIX)) {
        link_needed(module, DEFINITIONS.as_bytes())?;
    }
    Ok(())
}

fn approximation(call: Value) -> Option<String> {
    let callee = call.callee().filter(|&callee| is_from_library(callee))?;
    (call.fast_math() & MAY_APPROXIMATE != 0).then_some(())?;
    let symbol = callee.name();
    let name = match symbol.as_str() {
        "llvm.nvvm.sqrt.approx.f" => "sqrtf",
        other => other
            .trim_start_matches("__nv_fast_")
            .trim_start_matches("__nv_"),
    };
    (FUNCTIONS.split(' ').any(|known| known == name)).then(|| format!("{PREFIX}{name}"))
}

/// The device library's functions are linked on demand. A program's own `expf` is not.
fn is_from_library(function: Value) -> bool {
    function.is_declaration() || function.linkage() == Linkage::LinkOnceOdr
}

fn has_fast_math(function: Value) -> bool {
    let flags = ["no-nans-fp-math", "no-signed-zeros-fp-math"];
    flags.map(|flag| function.string_attribute(flag).as_deref() == Some("true")) == [true; 2]
}
