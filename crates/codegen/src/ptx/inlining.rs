//! Inlines the large functions that LLVM leaves as calls in PTX, if they take pointers.
//!
//! Across a call, a pointer's address space is unknown, and the variable that it points to must stay
//! in the stack frame. That costs far more than the call does.

use super::loops::size;
use crate::symbols::calls_of;
use anyhow::Result;
use oxsycl_ir::{Module, Place, Value};

/// How many instructions all the extra copies of one function may have.
const MOST_GROWTH: usize = 12000;
/// The same for the whole program.
const MOST_TOTAL_GROWTH: usize = 100_000;

/// Returns whether anything was inlined.
pub fn inline_large_functions(module: &Module) -> Result<bool> {
    let (mut room, mut changed) = (MOST_TOTAL_GROWTH, false);
    loop {
        let growth = |f: Value| size(f.instructions()) * (calls_of(f).len() - 1);
        let mut suited = module.functions();
        suited.retain(|&f| gains(f) && growth(f) <= MOST_GROWTH.min(room));
        // Callees go first, so that their callers are judged by their final size. A recursive
        // function never gets its turn.
        let is_suited = |i: &Value| i.callee().is_some_and(|callee| suited.contains(&callee));
        let mut found = false;
        for &function in &suited {
            if !function.instructions().iter().any(is_suited) && growth(function) <= room {
                room -= growth(function);
                function.add_attribute(Place::Function, "alwaysinline", 0);
                found = true;
            }
        }
        if !found {
            return Ok(changed);
        }
        module.run_passes("always-inline", None)?;
        changed = true;
    }
}

fn gains(function: Value) -> bool {
    // One that is still marked `alwaysinline` is one that LLVM cannot inline.
    let refusals = ["noinline", "alwaysinline", "cold", "optsize"];
    !function.is_declaration()
        && (refusals.iter()).all(|name| function.attribute(Place::Function, name).is_none())
        && !calls_of(function).is_empty()
        && function.parameters().iter().any(|p| p.ty().is_pointer())
}
