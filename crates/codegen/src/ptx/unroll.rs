//! Chooses loops to unroll in PTX, where LLVM's own limits are far too low.
//!
//! A private array stays in memory while any loop computes indices into it, and a GPU overlaps only
//! the loads that it sees together. LLVM's limits are the same for the whole process, so each loop
//! gets the hint that a `#pragma unroll` would give it. The user's own pragmas come first.

use super::loops::{self, Loop, size};
use super::pointers::origins;
use anyhow::Result;
use oxsycl_ir::{Module, Opcode, Place, TargetMachine, Value};

/// The size up to which any innermost loop is unrolled completely.
const FULL_SIZE: usize = 500;
/// The same for a loop that indexes a private array, which may then go into registers.
const FULL_SIZE_WITH_ARRAY: usize = 2500;
/// The largest array that could fit into registers, in bytes.
const LARGEST_ARRAY: u64 = 512;
/// No function grows past this size, which bounds the time that `ptxas` takes.
const FUNCTION_SIZE: usize = 12000;
/// The size up to which a loop with many iterations is unrolled in part, and the most copies if its
/// bounds are unknown. Such a loop may be short, and would then run mostly in its remainder.
const LIGHT_LOOP: (usize, usize) = (256, 8);
/// The same for a loop with stores or divisions, each copy of which takes more registers.
const HEAVY_LOOP: (usize, usize) = (200, 4);
/// The most copies if the bounds are constants.
const MOST_COPIES: usize = 32;
/// Between them, LLVM and `ptxas` make at least four copies of a loop up to this size.
const SMALL_LOOP: usize = 24;
const DEEPEST_NEST: usize = 6;
const UNROLL: &str = "loop(indvars,loop-unroll-full),sroa,early-cse<memssa>,\
    instcombine<no-verify-fixpoint>,simplifycfg,loop-simplify";
/// Unrolls the loops that run at most 8 times, whatever their exact count.
const UNROLL_BOUNDED: &str = "loop-unroll<O3;upperbound;no-runtime;no-partial;no-peeling>,sroa,\
    instcombine<no-verify-fixpoint>,loop-simplify";

/// Runs on simplified code. The rest of LLVM's pipeline must follow, and does the partial unrolling.
pub fn plan(module: &Module, machine: &TargetMachine) -> Result<()> {
    for function in module.functions() {
        let has = |name| function.attribute(Place::Function, name).is_some();
        if function.is_declaration() || has("optnone") || has("optsize") {
            continue;
        }
        module.run_function_passes(function, "loop-simplify", Some(machine))?;
        for _ in 0..DEEPEST_NEST {
            if !hint_full(module, function) {
                break;
            }
            module.run_function_passes(function, UNROLL, Some(machine))?;
        }
        module.run_function_passes(function, UNROLL_BOUNDED, Some(machine))?;
        hint_partial(function);
    }
    Ok(())
}

/// Marks the innermost of the loops that are worth unrolling completely, and says if there were any.
/// Those around them are judged in the next round, by what is left after simplification.
fn hint_full(module: &Module, function: Value) -> bool {
    let all = loops::find(function);
    let mut room = FUNCTION_SIZE.saturating_sub(size(function.instructions()));
    let mut chosen = Vec::<&Loop>::new();
    for this in all.iter().rev() {
        if has_hint(this) || chosen.iter().any(|inner| this.surrounds(inner)) {
            continue;
        }
        let limit = if this.instructions().any(|i| indexes_array(module, this, i)) {
            FULL_SIZE_WITH_ARRAY
        } else if is_innermost(this, &all) {
            FULL_SIZE
        } else {
            continue;
        };
        let body = size(this.instructions()).max(1);
        if let Some(count) = this.trip_count(limit.min(room) / body) {
            room -= count * body;
            add_hints(this, &[node(function, "llvm.loop.unroll.full", &[])]);
            chosen.push(this);
        }
    }
    !chosen.is_empty()
}

fn hint_partial(function: Value) {
    let all = loops::find(function);
    let mut room = FUNCTION_SIZE.saturating_sub(size(function.instructions()));
    for this in all.iter().filter(|this| is_innermost(this, &all)) {
        let Some(bounds) = this.bounds().filter(|_| !has_hint(this)) else {
            continue;
        };
        let body = size(this.instructions()).max(1);
        let is_heavy = |i: Value| i.is(Opcode::Store) || i.is(Opcode::FDiv);
        let (limit, most) = match this.instructions().any(is_heavy) {
            true => HEAVY_LOOP,
            false => LIGHT_LOOP,
        };
        let most = match bounds.iter().all(|bound| bound.is_constant()) {
            true => MOST_COPIES,
            false if body <= SMALL_LOOP => continue,
            false => most,
        };
        let count = (limit.min(room) / body).min(most);
        if count < 2 || !gains_from_overlap(this) {
            continue;
        }
        let count = 1 << count.ilog2();
        room -= count * body;
        let number = function.context().int(32).const_int(count as i64);
        // Without a follow-up, LLVM would forbid `ptxas` to unroll the result any further.
        let again = node(function, "llvm.loop.disable_nonforced", &[]);
        let hints = [
            node(function, "llvm.loop.unroll.count", &[number]),
            node(function, "llvm.loop.unroll.followup_unrolled", &[again]),
        ];
        add_hints(this, &hints);
    }
}

fn is_innermost(this: &Loop, all: &[Loop]) -> bool {
    !all.iter().any(|other| this.surrounds(other))
}

/// Whether this is an access to a small private array, at an address that the loop computes.
fn indexes_array(module: &Module, this: &Loop, access: Value) -> bool {
    let address = match access.opcode() {
        Some(Opcode::Load) => access.operand(0),
        Some(Opcode::Store) => access.operand(1),
        _ => return false,
    };
    let is_small_array = |origin: &Value| {
        origin.is(Opcode::Alloca) && module.size_of(origin.allocated_type()) <= LARGEST_ARRAY
    };
    this.defines(address) && origins(address).iter().any(is_small_array)
}

/// Whether the loop has loads to overlap, and no call that they would have to wait for.
fn gains_from_overlap(this: &Loop) -> bool {
    let is_plain = |callee: Value| {
        callee.is_intrinsic() && callee.attribute(Place::Function, "convergent").is_none()
    };
    let mut calls = this.instructions().filter(|i| i.is_call());
    this.instructions().any(|i| i.is(Opcode::Load))
        && calls.all(|call| call.callee().is_some_and(is_plain))
}

fn hints(this: &Loop) -> Vec<Value> {
    let list = this.latch().metadata("llvm.loop");
    // The list's first item is the list itself.
    list.map_or(Vec::new(), |list| list.operands().split_off(1))
}

fn has_hint(this: &Loop) -> bool {
    let name = |hint: &Value| hint.operands().first()?.as_string();
    (hints(this).iter().filter_map(name))
        .any(|name| name.starts_with("llvm.loop.unroll") || name == "llvm.loop.disable_nonforced")
}

fn add_hints(this: &Loop, more: &[Value]) {
    let latch = this.latch();
    let list = (latch.context()).metadata_identity(&[&hints(this), more].concat());
    latch.set_metadata("llvm.loop", Some(list));
}

fn node(function: Value, name: &str, values: &[Value]) -> Value {
    let context = function.context();
    context.metadata_node(&[&[context.metadata_string(name)], values].concat())
}
