//! Lowers the two ways in which the headers ask for local memory on a GPU. *Dynamic* local memory
//! holds the local accessors, and is sized at the launch. *Static* local memory holds each
//! `group_local_memory` and `work_group_static`, and is sized here. Each target has its own way to
//! reach the dynamic memory.

use crate::common::LOCAL_SPACE;
use crate::symbols::{calls_of, inline_callers};
use anyhow::{Context, Result};
use oxsycl_cpu_lowering::{GROUP_STATIC, SCRATCH_BUILTINS};
use oxsycl_ir::{Builder, Linkage, Module, Opcode, Place, Type, Value};
use std::collections::HashMap;

/// The alignment that the runtime assumes for the start of dynamic local memory.
pub const ALIGNMENT: u32 = 128;
/// The function that returns the *base*: the start of the launch's dynamic local memory.
pub const BASE: &str = "__oxsycl_local_memory";
/// The function that asks for static local memory. Each call gets an array of its own, of the given
/// size and alignment.
const STATIC: &str = "__oxsycl_group_local";

/// Has every request inlined.
pub fn plan(module: &Module) {
    // If LLVM merged two requests, their arguments would no longer be constants.
    if let Some(request) = module.function(GROUP_STATIC) {
        request.add_attribute(Place::Function, "nomerge", 0);
    }
    inline_callers(module, &[BASE, STATIC, GROUP_STATIC]);
    inline_callers(module, &SCRATCH_BUILTINS);
}

/// Replaces each request for static memory with an address. It must run after inlining.
pub fn lower_static(module: &Module) -> Result<()> {
    let byte = module.context().int(8);
    let requests = [STATIC, GROUP_STATIC].map(|name| module.function(name));
    let mut by_key = HashMap::new();
    for call in requests.into_iter().flatten().flat_map(calls_of) {
        let [size, alignment] = [0, 1].map(|index| call.operand(index).as_uint());
        let (size, alignment) = size
            .zip(alignment)
            .context("local memory must have a constant size")?;
        let add = || define(module, STATIC, byte.array(size)).set_alignment(alignment as u32);
        let array = match call.arguments().get(2) {
            Some(key) => *by_key.entry(key.as_uint()).or_insert_with(add),
            None => add(),
        };
        replace(call, array);
    }
    Ok(())
}

pub fn define(module: &Module, name: &str, ty: Type) -> Value {
    let variable = module.add_variable(&format!("{name}_"), ty, LOCAL_SPACE);
    variable.set_initializer(ty.poison());
    variable.set_linkage(Linkage::Internal);
    variable
}

/// Replaces a request with a pointer to local memory.
pub fn replace(call: Value, pointer: Value) {
    call.replace_uses_with(Builder::before(call).cast(Opcode::AddrSpaceCast, pointer, call.ty()));
    call.erase();
}
