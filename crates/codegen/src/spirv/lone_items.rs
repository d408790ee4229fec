//! Keeps drivers from vectorising across work-items in kernels whose groups have only one: single
//! tasks and hierarchical kernels.
//!
//! Intel's CPU runtime would spend most of its build time on a version of the kernel that never
//! runs.

use crate::graph::Graph;
use crate::program::Program;
use crate::symbols::function;
use oxsycl_ir::{Module, Value};

const MARK: &str = "oxsycl-lone-item";

/// Marks those kernels. It must run while all `range` kernels still take bounds.
pub fn plan(program: &Program) {
    for (kernel, _) in &program.kernels {
        let is_task = !kernel.nd_range && !kernel.record.entry.takes_bounds;
        if (is_task || kernel.has_logical_size) && kernel.record.required_sub_group_size.is_none() {
            function(&program.module, kernel.symbol()).set_string_attribute(MARK, "");
        }
    }
}

/// Runs after the last optimisation, on the module of one image.
pub fn keep_scalar(module: &Module) {
    let mut kernels = module.functions();
    kernels.retain(|f| f.string_attribute(MARK).is_some() && !f.is_declaration());
    if kernels.is_empty() {
        return;
    }
    let graph = Graph::new(module);
    for kernel in kernels {
        let reached = graph.reach([kernel]);
        // Barriers and sub-groups need the vectoriser.
        let is_collective = |used: &Value| {
            let (name, parts) = (used.name(), ["ControlBarrier", "_Group", "Subgroup"]);
            name.contains("__spirv_") && parts.iter().any(|part| name.contains(part))
        };
        if !reached.iter().any(is_collective) && !graph.calls_indirectly(&reached) {
            hint_at_vectors(module, kernel);
        }
    }
}

/// Says that the kernel computes with `float4`, which tells a driver to leave its width alone.
fn hint_at_vectors(module: &Module, kernel: Value) {
    const VEC_TYPE_HINT: i64 = 30;
    const FLOAT4: i64 = 4 << 16 | 5;
    let context = module.context();
    let [mode, ty] = [VEC_TYPE_HINT, FLOAT4].map(|number| context.int(32).const_int(number));
    let mode = context.metadata_node(&[kernel, mode, ty]);
    module.add_named_metadata("spirv.ExecutionMode", mode);
}
