//! Moves decisions that are the same for the whole group out of the loops over work-items.
//!
//! A barrier is often followed by a *prologue* of uniform code, such as the counters and tests of
//! the loops around it, which picks the next piece of work. All work-items get there together, so
//! adding a barrier between the prologue and that work is safe and free. The prologue then runs
//! once for the group, and the work is not copied into every region that can lead to it.

use super::group_seeds;
use crate::analysis::{Analysis, normalise};
use crate::builtins::{self, GROUP_BARRIER};
use oxsycl_ir::{Builder, Module, Opcode, Result, Value};
use std::collections::BTreeSet;

pub fn separate(module: &Module, work: Value) -> Result<()> {
    normalise(module, work)?;
    let Some(barrier) = module.function(GROUP_BARRIER) else {
        return Ok(());
    };
    let calls = builtins::calls_in(work, GROUP_BARRIER);
    calls.iter().for_each(|&call| super::isolate(call));
    let Some(group) = Analysis::in_any_order(module, work, &group_seeds(), 1) else {
        return Ok(());
    };
    let cfg = &group.cfg;
    let cuts: Vec<_> = calls
        .iter()
        .filter_map(|call| cfg.index.get(&call.block()).copied())
        .collect();
    let decides = |i: Value| group.is_uniform(i) && !super::early_stop::has_effect(i, None);
    let is_quiet =
        |block: &usize| *block != 0 && cfg.blocks[*block].instructions().into_iter().all(decides);

    // Find the prologues: blocks that are uniform and have no side effect, and that are reached
    // only from barriers and from other such blocks.
    let mut early: BTreeSet<_> = (0..cfg.blocks.len()).filter(is_quiet).collect();
    let follows = |early: &BTreeSet<usize>, block: usize| {
        cfg.predecessors[block]
            .iter()
            .all(|from| early.contains(from) || cuts.contains(from))
    };
    while let Some(&block) = early.iter().find(|&&block| !follows(&early, block)) {
        early.remove(&block);
    }
    for block in (1..cfg.blocks.len())
        .filter(|b| !early.contains(b) && !cuts.contains(b) && follows(&early, *b))
    {
        let lead = cfg.reaching(&cfg.predecessors[block], |from| early.contains(&from));
        let chosen = lead.iter().any(|&from| cfg.successors[from].len() > 1);
        let (phis, instructions) = (cfg.blocks[block].phis(), cfg.blocks[block].instructions());
        if chosen
            && phis.iter().all(|&phi| group.is_uniform(phi))
            && !instructions[phis.len()].is(Opcode::Br)
        {
            Builder::before(instructions[phis.len()]).call(barrier, &[]);
        }
    }
    Ok(())
}
