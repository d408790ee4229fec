//! Keeps LLVM from moving a kernel's arithmetic to its end.
//!
//! `instcombine` sinks an instruction into a block that returns, if only that block uses it. The loads
//! that it depends on stay behind, so their values occupy registers all the way there. An unrolled
//! loop can run out of registers that way. While the optimiser runs, each kernel therefore ends in a
//! branch that LLVM cannot decide, and its last code is not in a block that returns.

use super::pointers::kernels;
use crate::symbols::calls_of;
use anyhow::Result;
use oxsycl_ir::{Builder, Module, Opcode, Place, TargetMachine};

/// LLVM's code generator has a pass that does the same, across any number of blocks.
pub const LLC_FLAG: &str = "-disable-machine-sink";
const UNKNOWN: &str = "__oxsycl_unknown";
/// LLVM's number for `memory(inaccessiblemem: readwrite)`, which keeps the calls where they are.
const HIDDEN_MEMORY: u64 = 0b11_00;

pub fn prevent(module: &Module) {
    let unknown = module.declare(UNKNOWN, module.context().int(1).function(&[]));
    unknown.add_attribute(Place::Function, "memory", HIDDEN_MEMORY);
    for attribute in ["nounwind", "willreturn", "nosync", "nofree", "nocallback"] {
        unknown.add_attribute(Place::Function, attribute, 0);
    }
    for kernel in kernels(module) {
        let mut returns = kernel.instructions();
        returns.retain(|instruction| instruction.is(Opcode::Ret));
        let [test, detour, end] = [(); 3].map(|()| kernel.append_block(""));
        for old in returns {
            Builder::before(old).branch(test);
            old.erase();
        }
        let b = Builder::at_end(test);
        b.branch_if(b.call(unknown, &[]), detour, end);
        b.move_to_end(detour);
        b.call(unknown, &[]);
        b.branch(end);
        b.move_to_end(end);
        b.ret(None);
    }
}

/// Removes those branches again.
pub fn allow(module: &Module, machine: &TargetMachine) -> Result<()> {
    let Some(unknown) = module.function(UNKNOWN) else {
        return Ok(());
    };
    for call in calls_of(unknown) {
        call.replace_uses_with(call.ty().zero());
        call.erase();
    }
    unknown.erase();
    Ok(module.run_passes("function(simplifycfg)", Some(machine))?)
}
