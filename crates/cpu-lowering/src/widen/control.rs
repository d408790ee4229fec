//! Vectorises control flow.
//!
//! A uniform branch stays a branch. After a divergent branch, different lanes need different
//! blocks, so all of them must run in turn, each under a mask. Those blocks are laid out as a
//! *chain* of *links*, and a link is skipped when no lane waits for it. A link is the largest group
//! of blocks that its lanes enter and leave together, and is itself laid out in the same way.

use super::Widener;
use crate::analysis::{Analysis, Shape};
use crate::emit::Emit;
use oxsycl_ir::{Block, Opcode, Value};
use std::collections::{BTreeMap, BTreeSet, HashMap};

/// The whole function, or one link of a chain.
struct Scope<'a> {
    /// The blocks that an edge can lead to without leaving the scope.
    inside: BTreeSet<usize>,
    /// The lanes that run the blocks outside the scope's own chains.
    mask: Value,
    /// The links of those chains, and a variable for the lanes that wait for each.
    waiting: HashMap<usize, Value>,
    /// Where to branch for each block.
    labels: HashMap<usize, Block>,
    /// Where a chain goes on after each of its divergent loops.
    after_loops: HashMap<usize, Block>,
    /// For a link: the scope that holds its chain, and the block where that chain continues.
    outside: Option<(&'a Scope<'a>, Block)>,
}

impl Scope<'_> {
    fn waiting_for(&self, block: usize) -> Option<Value> {
        match self.outside {
            Some((outer, _)) if !self.inside.contains(&block) => outer.waiting_for(block),
            _ => self.waiting.get(&block).copied(),
        }
    }

    fn label(&self, block: usize) -> Block {
        match self.outside {
            Some((_, after)) if !self.inside.contains(&block) => after,
            _ => self.labels[&block],
        }
    }
}

/// The link that starts at `first`: the largest set of `available` blocks that is entered only
/// through `first`, and that all lanes leave at the same time.
fn link_from(analysis: &Analysis, first: usize, available: &BTreeSet<usize>) -> BTreeSet<usize> {
    let cfg = &analysis.cfg;
    let around = cfg
        .loops_around(first)
        .filter(|l| analysis.divergent_loops.contains(&l.start))
        .last();
    let mut link: BTreeSet<_> = available
        .range(first..around.map_or(usize::MAX, |l| l.end))
        .copied()
        .filter(|&block| cfg.dominates(first, block))
        .collect();
    loop {
        let mut outside = BTreeSet::new();
        for (&branch, region) in analysis.regions.range(first..) {
            if link.contains(&branch) && !link.contains(&region.meet) {
                outside.extend(region.blocks.range(branch + 1..));
                outside.extend(
                    cfg.loops_around(branch)
                        .map(|l| l.start)
                        .filter(|&header| header > first),
                );
            }
        }
        let is_entered = |block: usize| {
            block != first
                && cfg.predecessors[block]
                    .iter()
                    .any(|from| !link.contains(from))
        };
        let kept: BTreeSet<_> = link
            .iter()
            .copied()
            .filter(|&block| !outside.contains(&block) && !is_entered(block))
            .collect();
        if kept.len() == link.len() {
            return link;
        }
        link = kept;
    }
}

impl Widener<'_> {
    pub(super) fn function(mut self) {
        let cfg = &self.plan.analysis.cfg;
        for value in cfg
            .blocks
            .iter()
            .flat_map(|block| block.instructions())
            .filter(|v| !v.ty().is_void())
        {
            let ty = self.held_type(value);
            let used_elsewhere = value
                .users()
                .iter()
                .any(|user| user.block() != value.block() || user.is(Opcode::Phi));
            // A load or store may use the values that its address was computed from, in whichever
            // block they are. So every value that could be part of an address gets a variable.
            if used_elsewhere || !value.ty().is_floating() {
                self.homes.insert(value, self.b.variable(ty));
            }
            if value.is(Opcode::Phi) {
                self.arrivals.insert(value, self.b.variable(ty));
            }
        }
        self.scope(&(0..cfg.blocks.len()).collect(), self.all, None);
    }

    fn scope(&mut self, blocks: &BTreeSet<usize>, mask: Value, outside: Option<(&Scope, Block)>) {
        let (analysis, first) = (
            &self.plan.analysis,
            *blocks.first().expect("a scope has blocks"),
        );
        let regions = analysis
            .regions
            .iter()
            .filter(|(branch, region)| blocks.contains(branch) && blocks.contains(&region.meet));
        let masked: BTreeSet<_> = regions
            .flat_map(|(_, region)| &region.blocks)
            .copied()
            .collect();
        let mut scope = Scope {
            inside: blocks.clone(),
            mask,
            waiting: HashMap::new(),
            labels: HashMap::new(),
            after_loops: HashMap::new(),
            outside,
        };
        if analysis.divergent_loops.contains(&first) {
            scope.inside.remove(&first); // The chain around this link goes round that loop.
        }
        // Each chain ends at one block.
        let (mut chains, mut available) = (BTreeMap::<usize, Vec<_>>::new(), masked.clone());
        while let Some(&block) = available.first() {
            let link = link_from(analysis, block, &available);
            available.retain(|block| !link.contains(block));
            let mut later =
                std::iter::successors(Some(block), |&b| Some(analysis.cfg.post_dominator[b]));
            let end = later
                .find(|b| !masked.contains(b))
                .expect("the exit block is never masked");
            chains.entry(end).or_default().push((block, link));
            let waiting = self.b.variable(self.all.ty());
            self.b.store(self.all.ty().zero(), waiting);
            scope.waiting.insert(block, waiting);
            scope.labels.insert(block, self.b.new_block("link"));
            if analysis.divergent_loops.contains(&block) {
                scope.after_loops.insert(block, self.b.new_block("left"));
            }
        }
        scope.labels.extend(
            blocks
                .difference(&masked)
                .map(|&block| (block, self.b.new_block(""))),
        );
        self.b.branch(scope.labels[&first]);
        for &block in blocks.difference(&masked) {
            self.b.move_to_end(scope.labels[&block]);
            self.block(&scope, block);
        }
        for (end, links) in chains {
            for (index, (block, link)) in links.iter().enumerate() {
                let next = links.get(index + 1).map(|link| link.0);
                self.link(&scope, *block, link);
                self.close_loops(&scope, *block, next);
                self.b.branch(scope.labels[&next.unwrap_or(end)]);
            }
        }
    }

    /// Runs a link if any lane waits for it.
    fn link(&mut self, scope: &Scope, first: usize, link: &BTreeSet<usize>) {
        self.b.move_to_end(scope.labels[&first]);
        let mask = self.b.get(scope.waiting[&first]);
        self.b.store(mask.ty().zero(), scope.waiting[&first]);
        // The link's variables are set to poison. Otherwise their values from an earlier iteration
        // would be kept alive on the path that skips the link.
        let cfg = &self.plan.analysis.cfg;
        let skipped = link
            .iter()
            .copied()
            .chain(cfg.loop_at(first).into_iter().flatten());
        for value in skipped.flat_map(|block| cfg.blocks[block].instructions()) {
            self.homes.get(&value).inspect(|&&home| self.forget(home));
        }
        let [run, skip, after] = ["run", "skip", "next"].map(|name| self.b.new_block(name));
        self.b.branch_if(self.any(mask), run, skip);
        self.b.move_to_end(skip);
        cfg.blocks[first]
            .phis()
            .iter()
            .for_each(|phi| self.forget(self.arrivals[phi]));
        self.b
            .branch(scope.after_loops.get(&first).copied().unwrap_or(after));
        self.b.move_to_end(run);
        self.scope(link, mask, Some((scope, after)));
        self.b.move_to_end(after);
    }

    /// Ends each divergent loop that contains the link `last` but not the link `next`, with a
    /// branch back to its header while any lane remains in it.
    fn close_loops(&self, scope: &Scope, last: usize, next: Option<usize>) {
        let loops = self.plan.analysis.cfg.loops.iter().rev();
        let ending =
            loops.filter(|l| l.contains(&last) && next.is_none_or(|next| !l.contains(&next)));
        for (header, &done) in
            ending.filter_map(|l| Some((l.start, scope.after_loops.get(&l.start)?)))
        {
            self.b.branch_if(
                self.any(self.b.get(scope.waiting[&header])),
                scope.labels[&header],
                done,
            );
            self.b.move_to_end(done);
        }
    }

    fn forget(&self, variable: Value) {
        self.b.store(variable.allocated_type().poison(), variable);
    }

    fn block(&mut self, scope: &Scope, block: usize) {
        let (cfg, mask) = (&self.plan.analysis.cfg, scope.mask);
        self.mask = mask;
        self.here.clear();
        let mut instructions = cfg.blocks[block].instructions();
        let end = instructions.pop().expect("a block has a terminator");
        for instruction in instructions {
            self.b.take_location(instruction);
            let result = match self.arrivals.get(&instruction) {
                Some(&arrival) => {
                    let value = self.b.get(arrival);
                    self.forget(arrival);
                    Some(value)
                }
                None => self.instruction(instruction),
            };
            if let Some(result) = result.filter(|_| !instruction.ty().is_void()) {
                self.here.insert(instruction, result);
                self.homes
                    .get(&instruction)
                    .map(|&home| self.b.store(result, home));
            }
        }
        self.b.take_location(end);
        let go = |to: usize| _ = self.b.branch(scope.label(to));
        match (end.condition(), &cfg.successors[block][..]) {
            (Some(condition), &[yes, no]) if self.shape(condition) == Shape::Uniform => {
                let edges = [yes, no].map(|to| (to, self.b.new_block("edge")));
                self.b
                    .branch_if(self.get(condition), edges[0].1, edges[1].1);
                for (to, edge) in edges {
                    self.b.move_to_end(edge);
                    self.send(scope, block, to, mask);
                    go(to);
                }
            }
            (Some(condition), &[yes, no]) => {
                // Unlike `and`, a select ignores the poison that inactive lanes may hold.
                let taken = self
                    .b
                    .select(mask, self.vector(condition), mask.ty().zero());
                self.send(scope, block, yes, taken);
                self.send(scope, block, no, self.b.binary(Opcode::Xor, mask, taken));
                go([yes, no]
                    .into_iter()
                    .filter(|to| scope.waiting.contains_key(to))
                    .min()
                    .unwrap_or(yes));
            }
            (_, &[to]) => {
                self.send(scope, block, to, mask);
                go(to);
            }
            _ => {
                self.b.ret(None);
            }
        }
    }

    /// Sends `lanes` along an edge: stores their values for the phis of `to`, and adds them to the
    /// lanes that wait for it.
    fn send(&self, scope: &Scope, from: usize, to: usize, lanes: Value) {
        let blocks = &self.plan.analysis.cfg.blocks;
        for phi in blocks[to].phis() {
            let edge = phi
                .incoming()
                .into_iter()
                .find(|&(_, block)| block == blocks[from]);
            let Some((value, _)) = edge.filter(|(value, _)| !value.is_undefined()) else {
                continue;
            };
            let arrival = self.arrivals[&phi];
            let value = match self.shape(phi) {
                Shape::Varying if lanes == scope.mask && scope.inside.contains(&to) => {
                    self.vector(value)
                }
                Shape::Varying => self
                    .b
                    .select(lanes, self.vector(value), self.b.get(arrival)),
                _ => self.get(value),
            };
            self.b.store(value, arrival);
        }
        if let Some(waiting) = scope.waiting_for(to) {
            self.b.store(self.b.or(self.b.get(waiting), lanes), waiting);
        }
    }
}
