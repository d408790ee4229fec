//! Supports shuffles that only part of a sub-group reaches, while its other work-items are
//! elsewhere in the kernel.
//!
//! Vectorised code runs a sub-group in lockstep, so it needs no help. In other code, the work-items
//! that belong to a shuffle must be brought together. They stop at numbered *positions*, and those
//! at the lowest position always continue first. The numbers follow the control flow, so work-items
//! that took different paths meet again as early as they can. On fibers the library chooses who
//! continues, and in a split kernel `groups::runner::parts` does.

use crate::analysis::{Analysis, Cfg, Shape, edges, loop_order, normalise};
use crate::builtins::{self, SHUFFLE_BARRIER, SUB_GROUP_BARRIER, query};
use crate::emit::copy_function;
use crate::fibers;
use crate::launch::Launch;
use crate::split::parameter;
use oxsycl_ir::{Block, Builder, Module, Opcode, Result, Value};
use std::collections::HashSet;
use std::ops::Range;

/// The metadata of a sub-group barrier that belongs to a shuffle.
const MARK: &str = "oxsycl.shuffle";

/// Makes each shuffle's barrier a sub-group barrier with a mark, since most passes treat them alike.
pub fn mark_barriers(module: &Module) {
    let Some(shuffle) = module.function(SHUFFLE_BARRIER) else {
        return;
    };
    let mark = module.context().metadata_node(&[]);
    for call in shuffle.users() {
        call.set_metadata(MARK, Some(mark));
    }
    match module.function(SUB_GROUP_BARRIER) {
        Some(barrier) => shuffle.replace_uses_with(barrier),
        None => shuffle.set_name(SUB_GROUP_BARRIER),
    }
}

/// Removes the calls that mark the start of each shuffle, once the code has been simplified.
///
/// They keep LLVM from hoisting the shuffles' stores out of the two arms of a branch. If it did,
/// the later shuffles of one arm would overwrite the values that the other had stored.
pub fn drop_starts(module: &Module) {
    let starts = builtins::calls_of(module, &[builtins::SHUFFLE_START]);
    starts.into_iter().for_each(Value::erase);
}

pub fn is_shuffle(call: &Value) -> bool {
    call.metadata(MARK).is_some()
}

/// Whether only part of a sub-group may reach one of the shuffles of a kernel's work function.
pub fn may_be_partial(module: &Module, launch: &Launch, work: Value) -> Result<bool> {
    if !work.instructions().iter().any(is_shuffle) {
        return Ok(false);
    }
    let copy = copy_function(module, work);
    normalise(module, copy)?;
    let ids = (0..3).flat_map(|d| [query::LOCAL_ID + d, query::GLOBAL_ID + d]);
    let seeds: Vec<_> = (ids.map(|id| (id, Shape::Varying)))
        .chain([(query::LINEAR_ID, Shape::ALIGNED)])
        .map(|(id, shape)| (parameter::QUERIES + id, shape))
        .collect();
    let partial = Analysis::new(module, copy, &seeds, launch.sub_group_size).is_none_or(|found| {
        let mut blocks = found.cfg.blocks.iter().enumerate();
        blocks.any(|(at, block)| block.instructions().iter().any(is_shuffle) && found.is_masked(at))
    });
    copy.erase();
    Ok(partial)
}

/// Adds a shuffle barrier at each position where work-items must stop and that has none yet. Each
/// loop that has stops also gets one at its end, where work-items wait for the rest before they
/// start the next iteration.
pub fn add_barriers(module: &Module, work: Value) -> Result<()> {
    normalise(module, work)?;
    let Some(cfg) = Cfg::new(work) else {
        return Ok(());
    };
    let is_barrier = |i| builtins::is_call_of(i, SUB_GROUP_BARRIER);
    let in_blocks = cfg.blocks.iter().map(|&block| stops_in(block, is_barrier));
    let in_blocks: Vec<_> = in_blocks.collect();
    let has_stops = |blocks: &&Range<usize>| (*blocks).clone().any(|i| !in_blocks[i].is_empty());
    let latches = cfg.loops.iter().filter(has_stops);
    let latches = latches.filter_map(|blocks| cfg.blocks[blocks.end - 1].terminator());
    let barrier = module.function(SUB_GROUP_BARRIER).expect("it shuffles");
    for stop in (in_blocks.iter().flatten().copied().chain(latches)).filter(|i| !is_shuffle(i)) {
        let call = Builder::before(stop).call(barrier, &[]);
        call.set_metadata(MARK, Some(module.context().metadata_node(&[])));
    }
    Ok(())
}

/// The functions that may lead to a shuffle, and those that may lead to any sub-group barrier.
pub struct Callers {
    of_shuffles: HashSet<Value>,
    of_barriers: HashSet<Value>,
}

impl Callers {
    /// Runs before the kernels are lowered, so that it finds only code that can run on fibers.
    pub fn find(module: &Module, launches: &[Launch]) -> Self {
        let barriers = builtins::calls_of(module, &[SUB_GROUP_BARRIER]);
        let shuffles = barriers.iter().copied().filter(is_shuffle).collect();
        Self {
            of_shuffles: builtins::leading_to(module, launches, shuffles),
            of_barriers: builtins::leading_to(module, launches, barriers),
        }
    }

    /// Adds the stops for code that runs on fibers. It runs after the kernels are lowered, because
    /// the copies that lowering makes need no such stops.
    pub fn add_stops(&self, module: &Module) {
        let mut position = 0;
        let functions = module.functions().into_iter();
        for function in functions.filter(|function| self.of_shuffles.contains(function)) {
            let (start, stops) = (first_of(function.entry_block()), self.stops(function));
            fibers::change_depth(module, &Builder::before(start), 1);
            for stop in stops {
                fibers::converge(module, &Builder::before(stop), position);
                position += 1;
            }
            for instruction in function.instructions() {
                if is_shuffle(&instruction) {
                    instruction.erase();
                } else if instruction.is(Opcode::Ret) {
                    fibers::change_depth(module, &Builder::before(instruction), -1);
                }
            }
        }
    }

    fn may_wait(&self, instruction: Value) -> bool {
        builtins::is_call_of(instruction, SUB_GROUP_BARRIER)
            || builtins::is_indirect_call(instruction)
            || (instruction.callee()).is_some_and(|callee| self.of_barriers.contains(&callee))
    }

    /// The instructions that get a stop before them, from the lowest position to the highest.
    fn stops(&self, function: Value) -> Vec<Value> {
        let all = function.blocks();
        // A loop with several entries has no best order, so any will do.
        let order = loop_order(&edges(&all)).unwrap_or_else(|| (0..all.len()).collect());
        let blocks: Vec<_> = order.into_iter().map(|index| all[index]).collect();
        let in_blocks: Vec<_> = blocks
            .iter()
            .map(|&block| stops_in(block, |i| self.may_wait(i)))
            .collect();
        let ends = loop_ends(&edges(&blocks));

        // A work-item that goes round a loop waits for those still in the last iteration, so a
        // loop starts with a stop whose position is above all those inside it.
        let mut stops = Vec::new();
        for (index, own) in in_blocks.iter().enumerate() {
            stops.extend(own);
            let closed = (0..=index).rev().filter(|&first| ends[first] == index + 1);
            for header in closed {
                if in_blocks[header..=index].iter().any(|own| !own.is_empty()) {
                    stops.push(first_of(
                        blocks[header].split_before(first_of(blocks[header])),
                    ));
                }
            }
        }
        stops
    }
}

/// The instructions of `block` that work-items must stop before. Group algorithms share scratch
/// memory, and write to it before their barriers. So a work-item stops not only at a shuffle, but
/// also where the code leading to a barrier starts: at the block's start, or after a call.
fn stops_in(block: Block, may_wait: impl Fn(Value) -> bool) -> Vec<Value> {
    let (mut stops, mut start) = (Vec::new(), Some(first_of(block)));
    for wait in block.instructions() {
        if !may_wait(wait) {
            continue;
        }
        stops.extend(start.take());
        if is_shuffle(&wait) {
            stops.push(wait);
        } else {
            start = wait.next();
        }
    }
    stops
}

/// The first instruction that a call can be put before.
fn first_of(block: Block) -> Value {
    let mut code = block.instructions().into_iter();
    code.find(|i| !i.is(Opcode::Phi) && !i.is(Opcode::Alloca))
        .expect("a block has a terminator")
}

/// For blocks in loop order: where the loop that each one heads ends, or 0 if it heads none.
fn loop_ends(successors: &[Vec<usize>]) -> Vec<usize> {
    let mut ends = vec![0; successors.len()];
    for (from, targets) in successors.iter().enumerate() {
        for &header in targets.iter().filter(|&&to| to <= from) {
            ends[header] = from + 1;
        }
    }
    // An inner loop can reach beyond the outer one's last back edge.
    for header in (0..ends.len()).rev() {
        ends[header] = (header..ends[header]).map(|i| ends[i]).max().unwrap_or(0);
    }
    ends
}
