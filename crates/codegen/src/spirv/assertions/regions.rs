//! Finds the barrier at which the rest of its group will meet a work-item that has failed.
//!
//! A *region* is the code from one barrier, or the kernel's start, to the next. The work-items of a
//! valid kernel all leave a region at the same *end*: a barrier, or the kernel's return. So if a
//! branch leads to ends that its other side cannot reach, the whole group is bound for those. Where
//! that leaves more than one, a barrier is added before the branch that decides among them.

use oxsycl_ir::{Block, Opcode, Value};
use std::collections::{HashMap, HashSet};

/// A block that starts with a barrier, or `None` for the kernel's return.
pub type End = Option<Block>;
type Ends = HashSet<End>;

/// The end for each stop. `starts` are the entry block and the blocks that start with a barrier. An
/// end may be another block, which needs one. Returns `None` if some stop has no single end.
pub fn ends_of(kernel: Value, stops: &[Block], mut starts: HashSet<Block>) -> Option<Vec<End>> {
    loop {
        let regions = Regions::new(kernel, &starts);
        match stops.iter().find_map(|&stop| regions.barrier_to_add(stop)) {
            Some(block) => starts.insert(block),
            None => return stops.iter().map(|&stop| regions.only_end(stop)).collect(),
        };
    }
}

struct Regions<'a> {
    blocks: Vec<Block>,
    starts: &'a HashSet<Block>,
    /// The blocks of the region that each start begins.
    members: HashMap<Block, HashSet<Block>>,
    /// The ends that each block leads to.
    ahead: HashMap<Block, Ends>,
    /// The ends that the group may be bound for, when one work-item is in a block. That work-item's
    /// own path may rule out more, since the optimiser assumes that it will not fail.
    bound_for: HashMap<Block, Ends>,
}

impl<'a> Regions<'a> {
    fn new(kernel: Value, starts: &'a HashSet<Block>) -> Self {
        let blocks = kernel.blocks();
        let empty = HashMap::from_iter(blocks.iter().map(|&block| (block, Ends::new())));
        let mut regions = Self {
            blocks,
            starts,
            members: HashMap::new(),
            ahead: empty.clone(),
            bound_for: empty,
        };
        for &start in starts {
            let mut members = regions.after([start], None);
            members.insert(start);
            regions.members.insert(start, members);
        }
        regions.find_ends_ahead();
        regions.follow_branches();
        regions
    }

    /// The blocks that follow some others in their regions, on paths that do not enter `avoided`.
    fn after(
        &self,
        blocks: impl IntoIterator<Item = Block>,
        avoided: Option<Block>,
    ) -> HashSet<Block> {
        let (mut pending, mut reached) = (Vec::from_iter(blocks), HashSet::new());
        while let Some(block) = pending.pop() {
            let is_inside = |next: &Block| !self.starts.contains(next) && Some(*next) != avoided;
            let inside = block.successors().into_iter().filter(is_inside);
            pending.extend(inside.filter(|&next| reached.insert(next)));
        }
        reached
    }

    /// The ends that a branch to `block` leads to.
    fn through(&self, block: Block) -> Ends {
        match self.starts.contains(&block) {
            true => Ends::from([Some(block)]),
            false => self.ahead[&block].clone(),
        }
    }

    /// The ends that directly follow a block.
    fn next_ends(&self, block: Block) -> impl Iterator<Item = End> {
        let returns = block.terminator().is_some_and(|end| end.is(Opcode::Ret));
        let barriers = block
            .successors()
            .into_iter()
            .filter(|next| self.starts.contains(next));
        barriers.map(Some).chain(returns.then_some(None))
    }

    fn find_ends_ahead(&mut self) {
        let with_ends = |&block: &Block| self.next_ends(block).map(move |end| (block, end));
        let mut pending = Vec::from_iter(self.blocks.iter().flat_map(with_ends));
        while let Some((block, end)) = pending.pop() {
            if self.ahead.entry(block).or_default().insert(end) && !self.starts.contains(&block) {
                pending.extend(block.predecessors().into_iter().map(|from| (from, end)));
            }
        }
    }

    fn follow_branches(&mut self) {
        let with_ends = |&start: &Block| self.ahead[&start].iter().map(move |&end| (start, end));
        let mut pending = Vec::from_iter(self.starts.iter().flat_map(with_ends));
        while let Some((block, end)) = pending.pop() {
            if !self.bound_for.entry(block).or_default().insert(end) {
                continue;
            }
            let sides = block.successors();
            for &side in sides.iter().filter(|side| !self.starts.contains(side)) {
                // A side that can only fail says nothing about the others' way.
                let own = &self.ahead[&side];
                let mut others = sides.iter().map(|&other| self.through(other));
                let is_ruled_out = !own.is_empty()
                    && others.any(|other| other.contains(&end) && other.is_disjoint(own));
                pending.extend((!is_ruled_out).then_some((side, end)));
            }
        }
    }

    /// If there is no end, every work-item fails, and each may as well return.
    fn only_end(&self, stop: Block) -> Option<End> {
        let ends = &self.bound_for[&stop];
        (ends.len() <= 1).then(|| ends.iter().copied().next().flatten())
    }

    /// The last block after a stop that the whole group is sure to pass once, unless the stop has a
    /// good end already.
    fn barrier_to_add(&self, stop: Block) -> Option<Block> {
        let (own, others): (Vec<Block>, Vec<Block>) =
            (self.starts.iter()).partition(|start| self.members[start].contains(&stop));
        // A branch to where other regions lead could enter a loop from the side, and drivers
        // optimise such a loop badly.
        let elsewhere = HashSet::<Block>::from_iter(
            others
                .iter()
                .flat_map(|start| &self.members[start])
                .copied(),
        );
        let is_shared = |barrier: Block| {
            barrier
                .predecessors()
                .iter()
                .any(|from| elsewhere.contains(from))
        };
        if self
            .only_end(stop)
            .is_some_and(|end| !end.is_some_and(is_shared))
        {
            return None;
        }
        let inside = self.after(own.iter().copied(), None);
        let candidate = |&block: &Block| {
            let ends = &self.ahead[&block];
            if !inside.contains(&block)
                || elsewhere.contains(&block)
                || !self.bound_for[&stop].is_subset(ends)
            {
                return None;
            }
            let (later, around) = (
                self.after([block], None),
                self.after(own.iter().copied(), Some(block)),
            );
            let mut other_ends = around
                .iter()
                .chain(&own)
                .flat_map(|&other| self.next_ends(other));
            let suits = !later.contains(&block)
                && !later.contains(&stop)
                && !other_ends.any(|end| ends.contains(&end));
            suits.then_some((later.len(), block))
        };
        let candidates = self.blocks.iter().filter_map(candidate);
        candidates
            .min_by_key(|&(later, _)| later)
            .map(|(_, block)| block)
    }
}
