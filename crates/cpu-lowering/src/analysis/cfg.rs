//! A function's control-flow graph, with its dominators, post-dominators and loops.
//!
//! [`normalise`] first rewrites a function into a simple form, so that later steps have few cases
//! to handle.

use super::graph::{dominators, edges, loop_order, reverse, walk};
use super::irreducible::make_reducible;
use oxsycl_ir::{Block, Builder, Module, Opcode, Result, Value};
use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Range;

/// A control-flow graph whose blocks are numbered so that only back edges lead to lower numbers. A
/// loop is then a range of numbers that starts with its header.
pub struct Cfg {
    pub blocks: Vec<Block>,
    pub index: HashMap<Block, usize>,
    pub successors: Vec<Vec<usize>>,
    pub predecessors: Vec<Vec<usize>>,
    /// Each block's immediate dominator. For the entry block it is the block itself.
    pub dominator: Vec<usize>,
    /// Each block's immediate post-dominator. For the exit block it is the block itself.
    pub post_dominator: Vec<usize>,
    /// The blocks of each loop. A loop comes before the loops inside it.
    pub loops: Vec<Range<usize>>,
}

/// Gives a `void` function one exit that every block leads to, two-way branches, and loops that
/// have a preheader, one latch and a phi for each value that leaves them.
pub fn normalise(module: &Module, function: Value) -> Result<()> {
    module.run_function_passes(function, "lower-switch,unreachableblockelim", None)?;
    let ends: Vec<_> = function
        .blocks()
        .into_iter()
        .filter_map(Block::terminator)
        .collect();
    let is_simple = |end: &Value| {
        [Opcode::Br, Opcode::Ret, Opcode::Unreachable]
            .map(Some)
            .contains(&end.opcode())
    };
    if !ends.iter().all(is_simple) {
        // The edges of a computed jump cannot be moved, so `Cfg::new` will refuse the function.
        return Ok(());
    }
    let exit = function.append_block("exit");
    Builder::at_end(exit).ret(None);
    for end in ends
        .into_iter()
        .filter(|end| end.is(Opcode::Ret) || end.is(Opcode::Unreachable))
    {
        Builder::before(end).branch(exit);
        end.erase();
    }
    // Optimisation can leave an endless loop on a path that is never taken.
    while let Some(block) = stuck_block(function, exit) {
        let head = block.split_before(block.terminator().expect("the block is complete"));
        let jump = head.terminator().expect("the block is complete");
        Builder::before(jump).branch_if(module.context().int(1).const_int(1), block, exit);
        jump.erase();
    }
    make_reducible(module, function)?;
    module.run_function_passes(function, "loop-simplify,lcssa", None)
}

/// Finds a block in an endless loop, from which no path leads to `exit`.
fn stuck_block(function: Value, exit: Block) -> Option<Block> {
    let (mut leaves, mut pending) = (HashSet::new(), vec![exit]);
    while let Some(block) = pending.pop() {
        if leaves.insert(block) {
            pending.extend(block.predecessors());
        }
    }
    let first = function
        .blocks()
        .into_iter()
        .find(|block| !leaves.contains(block));
    let mut path = std::iter::successors(first, |block| block.successors().first().copied());
    path.find(|&block| !leaves.insert(block))
}

impl Cfg {
    /// `None` if the function is not normalised, or has a computed jump.
    pub fn new(function: Value) -> Option<Cfg> {
        let all = function.blocks();
        let blocks: Vec<_> = loop_order(&edges(&all))?
            .into_iter()
            .map(|i| all[i])
            .collect();
        let index = blocks.iter().copied().zip(0..).collect();
        let successors = edges(&blocks);
        let predecessors = reverse(&successors);
        let ends_with =
            |block: &Block, opcode| block.terminator().is_some_and(|end| end.is(opcode));
        let exit = blocks
            .iter()
            .position(|block| ends_with(block, Opcode::Ret))?;
        if blocks
            .iter()
            .filter(|block| !ends_with(block, Opcode::Br))
            .count()
            != 1
        {
            return None;
        }
        let mut loops = Vec::new();
        for (header, from) in predecessors.iter().enumerate() {
            match from.iter().filter(|&&latch| latch >= header).count() {
                0 => {}
                1 if from.len() == 2 => loops.push(header..from.iter().max()? + 1),
                _ => return None,
            }
        }
        Some(Cfg {
            dominator: dominators(&successors, 0)
                .into_iter()
                .collect::<Option<_>>()?,
            post_dominator: dominators(&predecessors, exit)
                .into_iter()
                .collect::<Option<_>>()?,
            blocks,
            index,
            successors,
            predecessors,
            loops,
        })
    }

    pub fn dominates(&self, above: usize, mut block: usize) -> bool {
        while block > above {
            block = self.dominator[block];
        }
        block == above
    }

    pub fn loop_at(&self, header: usize) -> Option<Range<usize>> {
        self.loops.iter().find(|l| l.start == header).cloned()
    }

    pub fn is_header(&self, block: usize) -> bool {
        self.loop_at(block).is_some()
    }

    pub fn loops_around(&self, block: usize) -> impl Iterator<Item = Range<usize>> {
        self.loops
            .iter()
            .filter(move |l| l.contains(&block))
            .cloned()
    }

    /// The blocks on paths from `starts` that pass only through blocks that `enter` accepts.
    pub fn reachable(&self, starts: &[usize], enter: impl Fn(usize) -> bool) -> BTreeSet<usize> {
        walk(&self.successors, starts, enter)
    }

    /// The blocks that lead to `starts`. This is [`Self::reachable`] with the edges reversed.
    pub fn reaching(&self, starts: &[usize], enter: impl Fn(usize) -> bool) -> BTreeSet<usize> {
        walk(&self.predecessors, starts, enter)
    }
}
