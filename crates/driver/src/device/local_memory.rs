//! Lowers the two ways in which the headers ask for local memory on a GPU. *Dynamic* local memory
//! holds the local accessors, and is sized at the launch. *Static* local memory holds each
//! `group_local_memory`, and is sized here.

use super::graph::Graph;
use super::{Program, calls_of, function, inline_callers};
use crate::target::Target;
use anyhow::{Context, Result};
use oxsycl_ir::{Builder, Linkage, Module, Opcode, Type, Value};

/// The address space of local memory, in both SPIR-V and PTX.
pub const SPACE: u32 = 3;
/// The alignment that the runtime assumes for the start of dynamic local memory.
pub const ALIGNMENT: u32 = 128;
/// The function that returns the *base*: the start of the launch's dynamic local memory.
const BASE: &str = "__oxsycl_local_memory";
/// The function that asks for static local memory. Each call gets an array of its own, of the given
/// size and alignment.
const STATIC: &str = "__oxsycl_group_local";
/// PTX's name for the dynamic memory, which the driver sizes at the launch.
pub const PTX_ARRAY: &str = "__oxsycl_dynamic_local";

/// Decides which kernels get the base as a parameter, and has every request inlined.
pub fn plan(program: &mut Program) {
    let module = &program.module;
    inline_callers(module, &[BASE, STATIC]);
    if let (Target::Spirv, Some(base)) = (program.target, module.function(BASE)) {
        let graph = Graph::new(module);
        let is_called_indirectly = graph.reach(graph.address_taken()).contains(&base);
        for (kernel, _) in &mut program.kernels {
            let reached = graph.reach([function(module, kernel.symbol())]);
            kernel.record.entry.takes_local_base = reached.contains(&base)
                || is_called_indirectly && kernel.nd_range && graph.calls_indirectly(&reached);
        }
    }
}

/// Replaces each request with an address. It must run after inlining.
pub fn lower(program: &Program) -> Result<()> {
    let module = &program.module;
    let byte = module.context().int(8);
    for call in module.function(STATIC).map(calls_of).unwrap_or_default() {
        let [size, alignment] = [0, 1].map(|index| call.operand(index).as_uint());
        let (size, alignment) = size
            .zip(alignment)
            .context("local memory must have a constant size")?;
        replace(
            call,
            define(module, STATIC, byte.array(size)).set_alignment(alignment as u32),
        );
    }
    let calls = module.function(BASE).map(calls_of).unwrap_or_default();
    if program.target == Target::Ptx && !calls.is_empty() {
        let array = module
            .add_variable(PTX_ARRAY, byte.array(0), SPACE)
            .set_alignment(ALIGNMENT);
        calls.into_iter().for_each(|call| replace(call, array));
        return Ok(());
    }
    let kernels = program
        .kernels
        .iter()
        .filter(|(kernel, _)| kernel.record.entry.takes_local_base);
    let kernels: Vec<_> = kernels
        .map(|(kernel, _)| function(module, kernel.symbol()))
        .collect();
    let base_of = |kernel: Value| *kernel.parameters().last().expect("it takes the base");
    let pointer = module.context().pointer(SPACE);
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
    Ok(())
}

fn define(module: &Module, name: &str, ty: Type) -> Value {
    let variable = module.add_variable(&format!("{name}_"), ty, SPACE);
    variable.set_initializer(ty.poison());
    variable.set_linkage(Linkage::Internal);
    variable
}

fn replace(call: Value, pointer: Value) {
    call.replace_uses_with(Builder::before(call).cast(Opcode::AddrSpaceCast, pointer, call.ty()));
    call.erase();
}
