//! Gives SPIR-V kernels their dynamic local memory, which OpenCL passes as a pointer parameter.

use crate::common::LOCAL_SPACE;
use crate::gpu::local_memory::{BASE, define, replace};
use crate::graph::Graph;
use crate::program::Program;
use crate::symbols::{calls_of, function};
use oxsycl_ir::{Builder, Value};

/// Decides which kernels get the base as a parameter.
pub fn plan(program: &mut Program) {
    let module = &program.module;
    let Some(base) = module.function(BASE) else {
        return;
    };
    let graph = Graph::new(module);
    let is_called_indirectly = graph.reach(graph.address_taken()).contains(&base);
    for (kernel, _) in &mut program.kernels {
        let reached = graph.reach([function(module, kernel.symbol())]);
        kernel.record.entry.takes_local_base = reached.contains(&base)
            || is_called_indirectly && kernel.nd_range && graph.calls_indirectly(&reached);
    }
}

/// Replaces each request for the base with that parameter. It must run after inlining.
pub fn lower(program: &Program) {
    let module = &program.module;
    let calls = module.function(BASE).map(calls_of).unwrap_or_default();
    let kernels = program
        .kernels
        .iter()
        .filter(|(kernel, _)| kernel.record.entry.takes_local_base);
    let kernels: Vec<_> = kernels
        .map(|(kernel, _)| function(module, kernel.symbol()))
        .collect();
    let base_of = |kernel: Value| *kernel.parameters().last().expect("it takes the base");
    let pointer = module.context().pointer(LOCAL_SPACE);
    let mut saved_base = None;
    for call in calls {
        let caller = call.block().function();
        if kernels.contains(&caller) {
            replace(call, base_of(caller));
        } else {
            // A virtual function cannot be inlined, so it reads the base from a variable that each
            // kernel sets when it starts.
            let saved =
                *saved_base.get_or_insert_with(|| define(module, "__oxsycl_local_base", pointer));
            replace(call, Builder::before(call).load(pointer, saved));
        }
    }
    if let Some(saved) = saved_base {
        for kernel in kernels {
            Builder::at_start(kernel.blocks()[0]).store(base_of(kernel), saved);
        }
    }
}
