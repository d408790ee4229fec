//! Adds a grid-stride loop to short `range` kernels in PTX, so that one thread can run several
//! work-items.
//!
//! Starting a thread and computing its arrays' addresses costs more than such a kernel's own work,
//! and with a loop that is done only once. Longer kernels get no loop, because the values that are
//! hoisted out of it take up registers.

use crate::program::Program;
use crate::symbols::{calls_of, function};
use anyhow::Result;
use oxsycl_ir::{Block, Builder, Opcode, Place, Predicate, TargetMachine, Value, keep_rolled};
use std::collections::HashSet;

/// The function that the headers call for a work-item's index in the slowest dimension. It takes
/// the thread's first index, the end and the step.
pub const INDEX: &str = "__oxsycl_strided_index";
const MOST_INSTRUCTIONS: usize = 200;
const HOIST: &str =
    "simplifycfg,reassociate,loop-mssa(licm),instcombine<no-verify-fixpoint>,early-cse";

/// Runs after optimisation, when a kernel's length is known.
pub fn lower(program: &mut Program, machine: &TargetMachine) -> Result<()> {
    let module = &program.module;
    for (kernel, _) in &mut program.kernels {
        let code = function(module, kernel.symbol());
        let is_request = |i: &Value| i.callee().is_some_and(|callee| callee.name() == INDEX);
        let request = code.instructions().into_iter().find(is_request);
        let has_end = kernel.record.entry.takes_bounds;
        let suits =
            |&request: &Value| has_end && is_short(code, request) && is_guarded_once(request);
        if let Some(request) = request.filter(suits) {
            add_loop(code, request);
            module.run_function_passes(code, HOIST, Some(machine))?;
            kernel.record.entry.strides = true;
        }
    }
    for request in module.function(INDEX).map(calls_of).unwrap_or_default() {
        request.replace_uses_with(request.operand(0));
        request.erase();
    }
    Ok(())
}

fn is_short(code: Value, request: Value) -> bool {
    let is_simple = |callee: Value| {
        callee.is_intrinsic() && callee.attribute(Place::Function, "convergent").is_none()
    };
    let instructions = code.instructions();
    let mut calls = instructions
        .iter()
        .filter(|&&i| i.is_call() && i != request);
    // In whatever order blocks are listed, a loop has a branch to an earlier one.
    let mut seen = HashSet::new();
    instructions.len() <= MOST_INSTRUCTIONS
        && calls.all(|call| call.callee().is_some_and(is_simple))
        && code.blocks().into_iter().all(|block| {
            seen.insert(block);
            !block.successors().iter().any(|next| seen.contains(next))
        })
}

/// Whether the kernel still has the form that the header gives it: its first block either branches
/// to the request's block or returns.
fn is_guarded_once(request: Value) -> bool {
    let (head, guard) = (request.block(), request.block().function().entry_block());
    let leads_on = |next: &Block| *next == head || next.instructions()[0].is(Opcode::Ret);
    head.predecessors() == [guard] && guard.successors().iter().all(leads_on)
}

fn add_loop(code: Value, request: Value) {
    let [first, end, step] = [0, 1, 2].map(|index| request.operand(index));
    let head = request.block();
    let before = head.split_before(request);
    let index = Builder::at_start(head).phi(first.ty());
    request.replace_uses_with(index);
    request.erase();

    let (latch, done) = (code.append_block(""), code.append_block(""));
    for exit in code
        .instructions()
        .into_iter()
        .filter(|i| i.is(Opcode::Ret))
    {
        Builder::before(exit).branch(latch);
        exit.erase();
    }
    let builder = Builder::at_end(latch);
    let next = builder.add(index, step);
    keep_rolled(builder.branch_if(builder.compare(Predicate::Ult, next, end), head, done));
    index.add_incoming(first, before);
    index.add_incoming(next, latch);
    Builder::at_end(done).ret(None);
    let guard = code.entry_block();
    for (edge, next) in guard.successors().into_iter().enumerate() {
        if next != before {
            guard.set_successor(edge, done);
        }
    }
}
