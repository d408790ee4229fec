//! Keeps drivers from vectorising across work-items in kernels whose groups have only one: single
//! tasks and hierarchical kernels.
//!
//! PoCL puts barriers into loops that all work-items run alike. In a group of one, it then runs the
//! code before such a loop twice. Intel's CPU runtime spends most of its time on a version of the
//! kernel that never runs.

use super::queries::{LOCAL_ID, query};
use crate::gpu::rewrite;
use crate::graph::Graph;
use crate::program::Program;
use crate::symbols::function;
use oxsycl_ir::{Builder, Module, Predicate, Value};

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
        // A barrier must not be under a branch, and sub-groups need the vectoriser.
        let is_collective = |used: &Value| {
            let (name, parts) = (used.name(), ["ControlBarrier", "_Group", "Subgroup"]);
            name.contains("__spirv_") && parts.iter().any(|part| name.contains(part))
        };
        if !reached.iter().any(is_collective) && !graph.calls_indirectly(&reached) {
            guard(module, kernel);
            hint_at_vectors(module, kernel);
        }
    }
}

/// Has only the first work-item run the kernel, so that no loop seems to be run by all.
fn guard(module: &Module, kernel: Value) {
    let body = rewrite::split_off_variables(kernel);
    let jump = kernel.entry_block().terminator();
    let (jump, exit) = (jump.expect("it jumps to the body"), kernel.append_block(""));
    Builder::at_end(exit).ret(None);
    let b = Builder::before(jump);
    let id = query(module, &b, LOCAL_ID);
    b.branch_if(b.compare(Predicate::Eq, id, id.ty().zero()), body, exit);
    jump.erase();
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
