//! Stops a whole work-group when one of its work-items has failed.
//!
//! The work-item cannot simply return, since the others may wait for it at a barrier. So it sets a
//! variable in local memory, and goes straight to that barrier, which becomes a *checkpoint*:
//!
//! ```text
//! barrier
//! if (stopped == round) return
//! round += 2
//! ```
//!
//! The work-item sets `stopped` to its `round`. A plain flag would not do, as a slower work-item
//! could see it one checkpoint too early. Rounds are odd, and `stopped` starts as 0.

use super::{regions, return_from};
use crate::generator::SPIR_FUNCTION;
use crate::gpu::{local_memory, rewrite};
use anyhow::Result;
use oxsycl_ir::{Block, Builder, CloneMap, Module, Opcode, Place, Predicate, Value, clone_blocks};
use std::collections::{HashMap, HashSet};

const BARRIER: &str = "_Z22__spirv_ControlBarrieriii";
const WORK_GROUP: u64 = 2;
/// The scopes and semantics of `hw::group_barrier`.
const BARRIER_ARGUMENTS: [u64; 3] = [WORK_GROUP, WORK_GROUP, 0x388];

/// Whether the instruction waits for the whole work-group, as a barrier or a reduction does.
pub fn is_group_wide(call: Value) -> bool {
    let name = call.callee().map(Value::name).unwrap_or_default();
    (name == BARRIER || name.contains("__spirv_Group"))
        && call.operand(0).as_uint() == Some(WORK_GROUP)
}

/// Whether a checkpoint does all that the call does.
fn is_plain_barrier(call: Value) -> bool {
    let arguments = || call.arguments().into_iter().map(Value::as_uint);
    call.callee().is_some_and(|callee| callee.name() == BARRIER)
        && arguments().eq(BARRIER_ARGUMENTS.map(Some))
}

/// Makes a work-item leave the kernel from each of the stops, with its group if need be.
pub fn leave_from(module: &Module, kernel: Value, stops: &[Block]) -> Result<()> {
    if !kernel.instructions().into_iter().any(is_group_wide) {
        return_from(stops);
        return Ok(());
    }
    let stops = &Vec::from_iter(stops.iter().flat_map(|&stop| copy_for_each_branch(stop)));
    // A barrier can be added only at the start of a block, so each edge gets one.
    module.run_function_passes(kernel, "loop-simplify,break-crit-edges", None)?;
    let barriers = split_blocks(kernel);
    let starts = HashSet::from_iter(barriers.iter().copied().chain([kernel.entry_block()]));
    let ends = regions::ends_of(kernel, stops, starts);
    if ends
        .as_ref()
        .is_some_and(|ends| ends.iter().all(Option::is_none))
    {
        return_from(stops);
        return Ok(());
    }

    // Edges are about to change, so values must cross them in memory.
    module.run_function_passes(kernel, "reg2mem", None)?;
    let ends = ends.unwrap_or_else(|| vec![Some(merge_barriers(kernel, &barriers)); stops.len()]);
    let (state, mut checkpoints) = (State::new(module, kernel), HashMap::new());
    for (&stop, end) in stops.iter().zip(ends) {
        match end {
            Some(end) => {
                let checkpoint = checkpoints
                    .entry(end)
                    .or_insert_with(|| state.check_before(end));
                state.stop(stop, *checkpoint);
            }
            None => return_from(&[stop]),
        }
    }
    let tidy = "mem2reg,lower-switch,fix-irreducible,loop-simplify";
    Ok(module.run_function_passes(kernel, tidy, None)?)
}

/// The copies of an unrolled loop's body share one stop, but are bound for different barriers.
fn copy_for_each_branch(stop: Block) -> Vec<Block> {
    let (mut sources, mut seen) = (stop.predecessors(), HashSet::new());
    sources.retain(|&source| seen.insert(source));
    if sources.len() <= 1 || stop.instructions().into_iter().any(is_group_wide) {
        return vec![stop];
    }
    let copy_for = |source: Block| {
        let mut map = CloneMap::default();
        map.blocks.insert(source, source);
        clone_blocks(&[stop], stop.function(), &mut map);
        for (edge, to) in source.successors().into_iter().enumerate() {
            if to == stop {
                source.set_successor(edge, map.blocks[&stop]);
            }
        }
        map.blocks[&stop]
    };
    let copies = sources.into_iter().map(copy_for).collect();
    Block::erase_all(&[stop]);
    copies
}

/// Makes each barrier start a block, and returns those. The entry block keeps only the variables.
fn split_blocks(kernel: Value) -> Vec<Block> {
    rewrite::split_off_variables(kernel);
    let mut barriers = kernel.instructions();
    barriers.retain(|&call| is_group_wide(call));
    for &barrier in &barriers {
        barrier.block().split_before(barrier);
    }
    barriers.into_iter().map(Value::block).collect()
}

/// Turns the kernel into a loop that runs from one barrier to the next in each turn, and returns
/// the loop's first block. That suits any kernel, but hides its own loops from the driver, which can
/// make it many times slower.
fn merge_barriers(kernel: Value, barriers: &[Block]) -> Block {
    let (entry, int) = (kernel.entry_block(), kernel.context().int(32));
    let next = Builder::at_start(entry).alloca(int);
    let mut returns = kernel.blocks();
    returns.retain(|block| block.terminator().is_some_and(|end| end.is(Opcode::Ret)));
    let [dispatch, end] = [(); 2].map(|()| kernel.append_block(""));
    Builder::at_end(end).ret(None);

    let mut edges = vec![(entry, entry.successors()[0])];
    edges.extend(
        barriers
            .iter()
            .map(|&block| (block.predecessors()[0], block)),
    );
    edges.extend(returns.into_iter().map(|block| (block, end)));
    let mut cases = Vec::new();
    for (number, (from, to)) in (0..).zip(edges) {
        let b = without_end(from);
        b.store(int.const_int(number), next);
        b.branch(dispatch);
        cases.push((number, to));
    }
    barriers.iter().copied().for_each(erase_barrier);
    let b = Builder::at_end(dispatch);
    b.switch(b.load(int, next), end, &cases);
    dispatch
}

/// Erases the barrier that a block starts with, if a checkpoint can take its place.
fn erase_barrier(block: Block) {
    let barrier = block
        .instructions()
        .into_iter()
        .find(|&call| is_plain_barrier(call));
    barrier.into_iter().for_each(Value::erase);
}

/// A builder for a new end of the block.
pub fn without_end(block: Block) -> Builder {
    block.terminator().into_iter().for_each(Value::erase);
    Builder::at_end(block)
}

/// The variables that a kernel's checkpoints use.
struct State<'a> {
    module: &'a Module,
    stopped: Value,
    round: Value,
    exit: Block,
}

impl<'a> State<'a> {
    fn new(module: &'a Module, kernel: Value) -> Self {
        let (entry, int) = (kernel.entry_block(), module.context().int(32));
        let state = Self {
            module,
            stopped: local_memory::define(module, "__oxsycl_stopped", int).set_alignment(4),
            round: Builder::at_start(entry).alloca(int),
            exit: kernel.append_block(""),
        };
        Builder::at_end(state.exit).ret(None);
        let b = Builder::before(entry.terminator().expect("the block is complete"));
        b.store(int.const_int(1), state.round);
        b.store(int.zero(), state.stopped);
        state.barrier(&b);
        state
    }

    fn barrier(&self, b: &Builder) {
        let context = b.context();
        let arguments = BARRIER_ARGUMENTS.map(|number| context.int(32).const_int(number as i64));
        b.call_named(
            self.module,
            BARRIER,
            SPIR_FUNCTION,
            context.void(),
            &arguments,
        )
        .add_attribute(Place::Function, "convergent", 0);
    }

    /// Puts a checkpoint before the block, and returns it.
    fn check_before(&self, block: Block) -> Block {
        erase_barrier(block);
        let checkpoint = block.split_before(block.instructions()[0]);
        let b = without_end(checkpoint);
        let int = b.context().int(32);
        self.barrier(&b);
        let (stopped, round) = (b.load(int, self.stopped), b.load(int, self.round));
        b.store(b.add(round, int.const_int(2)), self.round);
        b.branch_if(b.compare(Predicate::Eq, stopped, round), self.exit, block);
        checkpoint
    }

    fn stop(&self, stop: Block, checkpoint: Block) {
        let b = without_end(stop);
        b.store(b.load(b.context().int(32), self.round), self.stopped);
        b.branch(checkpoint);
    }
}
