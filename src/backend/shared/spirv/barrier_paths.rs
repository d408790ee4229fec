//! Estimates how many different sequences of barriers a work-group can take through a function.
//!
//! PoCL's usual method copies the rest of a kernel after each barrier that might be skipped, so its
//! compile time grows with this count.

use super::editor::{Editor, Instruction};
use rspirv::spirv::{BuiltIn, Op};
use std::collections::{HashMap, HashSet};

/// PoCL needs about a second for this many, and several times as long for each doubling. A lower
/// limit would give more kernels the slower code of its other method.
const MOST: u32 = 64;

/// The number of sequences that end at each barrier, by the barrier's place in the function.
type Paths = HashMap<usize, u32>;

/// The ids of the functions with more than [`MOST`] sequences.
pub fn crowded_functions(module: &Editor) -> HashSet<u32> {
    let (varying, mut counts) = (varying_values(module), HashMap::new());
    // A caller's count depends on its callees'. Counts only rise, and stop above the limit.
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for function in module.each_function() {
            let Some(id) = function[0].result() else {
                continue;
            };
            let count = count(function, &varying, &counts);
            if count > counts.get(&id).copied().unwrap_or(0) {
                counts.insert(id, count);
                changed = true;
            }
        }
    }
    counts.retain(|_, &mut count| count > MOST);
    counts.into_keys().collect()
}

/// The values that are computed from a work-item's id, in the order of the code.
fn varying_values(module: &Editor) -> HashSet<u32> {
    use BuiltIn::*;
    let ids = [
        GlobalInvocationId,
        GlobalLinearId,
        LocalInvocationId,
        LocalInvocationIndex,
        SubgroupId,
        SubgroupLocalInvocationId,
    ];
    let variables = ids.into_iter().filter_map(|id| module.find_built_in(id));
    let mut varying: HashSet<_> = variables.collect();
    for each in &module.functions {
        if each.ids().iter().any(|id| varying.contains(id)) {
            varying.extend(each.result());
        }
    }
    varying
}

/// Returns zero for a function without barriers. It goes through the blocks in order, and so
/// through each loop once.
fn count(function: &[Instruction], varying: &HashSet<u32>, callees: &HashMap<u32, u32>) -> u32 {
    let ways_through = |each: &Instruction| match (each.op(), &each.operands[..]) {
        (Op::FunctionCall, [_, _, callee, ..]) => callees.get(callee).copied().unwrap_or(0),
        (op, _) => u32::from(is_barrier(op)),
    };
    let (mut block, mut here, mut returning) = (0, Paths::from([(0, 1)]), Paths::new());
    // The successors of the blocks that are done, and the sequences that reach the others.
    let (mut done, mut waiting) = (HashMap::<u32, &[u32]>::new(), HashMap::<u32, Paths>::new());
    // The blocks ahead at which some work-items wait while others are here.
    let (mut rejoining, mut has_barrier) = (HashSet::<u32>::new(), false);
    for (place, each) in function.iter().enumerate() {
        let (mut ways, targets) = (ways_through(each), targets(each));
        let mut is_divergent = !rejoining.is_empty();
        let goes_back = |target: u32, block: u32| target == block || done.contains_key(&target);
        match (each.op(), &each.operands[..]) {
            (Op::Label, &[label]) => {
                block = label;
                rejoining.remove(&label);
                here.extend(waiting.remove(&label).unwrap_or_default());
            }
            (Op::Return | Op::ReturnValue | Op::Unreachable, _) => returning.extend(here.drain()),
            (Op::BranchConditional, [condition, ..]) => {
                is_divergent |= varying.contains(condition);
                // PoCL puts a barrier of its own into a loop that all work-items run alike.
                ways = u32::from(!is_divergent && targets.iter().any(|&to| goes_back(to, block)));
            }
            _ => {}
        }
        if is_divergent && each.op() != Op::Switch {
            rejoining.extend(targets.iter().filter(|&&to| !goes_back(to, block)));
        }
        if ways > 0 {
            (here, has_barrier) = (Paths::from([(place, ways * total(&here))]), true);
        }
        if total(&here) > MOST {
            return MOST + 1;
        }
        for target in targets {
            // A branch back to the head of a loop goes on to the exit that the head may have.
            let onward = done.get(target).copied();
            for &next in onward.unwrap_or(std::slice::from_ref(target)) {
                waiting.entry(next).or_default().extend(&here);
            }
        }
        if !targets.is_empty() {
            done.insert(block, targets);
            here.clear();
        }
    }
    match has_barrier {
        true => total(&returning).min(MOST + 1),
        false => 0,
    }
}

/// The labels that an instruction branches to. Those of a switch are mixed with its numbers.
fn targets(instruction: &Instruction) -> &[u32] {
    match (instruction.op(), &instruction.operands[..]) {
        (Op::Branch, labels) | (Op::Switch, [_, labels @ ..]) => labels,
        (Op::BranchConditional, operands) => operands.get(1..3).unwrap_or_default(),
        _ => &[],
    }
}

fn total(paths: &Paths) -> u32 {
    paths.values().sum()
}

/// PoCL builds every collective from barriers of the work-group, even those of a sub-group.
fn is_barrier(op: Op) -> bool {
    op == Op::ControlBarrier
        || (Op::GroupAll..=Op::GroupSMax).contains(&op)
        || (Op::GroupNonUniformElect..=Op::GroupNonUniformQuadSwap).contains(&op)
}
