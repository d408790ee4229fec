//! A function's control flow: dominators, post-dominators and loops.

use oxsycl_ir::{Block, Builder, Module, Opcode, Result, Value};
use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Range;

/// Blocks are numbered so that only back edges lead to lower numbers, and a loop is a range of
/// numbers that starts with its header.
pub struct Cfg {
    pub blocks: Vec<Block>,
    pub index: HashMap<Block, usize>,
    pub successors: Vec<Vec<usize>>,
    pub predecessors: Vec<Vec<usize>>,
    /// The entry block is its own.
    pub dominator: Vec<usize>,
    /// The exit block is its own.
    pub post_dominator: Vec<usize>,
    /// Outer ones first.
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
    module.run_function_passes(function, "fix-irreducible,loop-simplify,lcssa", None)
}

/// A block of a loop with no way to `exit`.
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
        let edges = |blocks: &[Block]| -> (HashMap<_, _>, Vec<Vec<usize>>) {
            let index: HashMap<_, _> = blocks.iter().copied().zip(0..).collect();
            let targets = |block: &Block| block.successors().iter().map(|to| index[to]).collect();
            let successors = blocks.iter().map(targets).collect();
            (index, successors)
        };
        let blocks: Vec<_> = loop_order(&edges(&all).1)?
            .into_iter()
            .map(|i| all[i])
            .collect();
        let (index, successors) = edges(&blocks);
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

    /// The same, against the edges.
    pub fn reaching(&self, starts: &[usize], enter: impl Fn(usize) -> bool) -> BTreeSet<usize> {
        walk(&self.predecessors, starts, enter)
    }
}

fn walk(edges: &[Vec<usize>], starts: &[usize], enter: impl Fn(usize) -> bool) -> BTreeSet<usize> {
    let (mut found, mut pending) = (BTreeSet::new(), starts.to_vec());
    while let Some(node) = pending.pop() {
        if enter(node) && found.insert(node) {
            pending.extend(&edges[node]);
        }
    }
    found
}

fn reverse(edges: &[Vec<usize>]) -> Vec<Vec<usize>> {
    let mut reversed = vec![Vec::new(); edges.len()];
    for (from, targets) in edges.iter().enumerate() {
        targets.iter().for_each(|&to| reversed[to].push(from));
    }
    reversed
}

/// The nodes that `root` reaches in reverse post-order, and each node's place in that order.
fn reverse_post_order(edges: &[Vec<usize>], root: usize) -> (Vec<usize>, Vec<usize>) {
    let (mut order, mut seen) = (Vec::new(), BTreeSet::from([root]));
    let mut path = vec![(root, edges[root].iter().rev())];
    while let Some((node, rest)) = path.last_mut() {
        match rest.next() {
            Some(&next) if seen.insert(next) => path.push((next, edges[next].iter().rev())),
            Some(_) => {}
            None => {
                order.push(*node);
                path.pop();
            }
        }
    }
    order.reverse();
    let mut place = vec![usize::MAX; edges.len()];
    order
        .iter()
        .enumerate()
        .for_each(|(at, &node)| place[node] = at);
    (order, place)
}

/// Each reachable node's immediate dominator, by iterating to a fixed point.
fn dominators(edges: &[Vec<usize>], root: usize) -> Vec<Option<usize>> {
    let ((order, place), sources) = (reverse_post_order(edges, root), reverse(edges));
    let mut parent = vec![None; edges.len()];
    parent[root] = Some(root);
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for &node in &order[1..] {
            let common = |mut a: usize, mut b: usize| {
                while a != b {
                    let later = if place[a] > place[b] { &mut a } else { &mut b };
                    *later = parent[*later].unwrap_or(root);
                }
                a
            };
            let new = sources[node]
                .iter()
                .copied()
                .filter(|&s| parent[s].is_some())
                .reduce(common);
            changed |= std::mem::replace(&mut parent[node], new) != new;
        }
    }
    parent
}

/// The reachable nodes in the order of [`Cfg`], or `None` if a loop has two entries.
fn loop_order(edges: &[Vec<usize>]) -> Option<Vec<usize>> {
    let ((mut order, place), sources) = (reverse_post_order(edges, 0), reverse(edges));
    // A node sorts by the headers of the loops around it, and then by itself.
    let mut keys = vec![Vec::new(); edges.len()];
    for &node in &order {
        let reached = |from: usize| place[from] != usize::MAX;
        let latches: Vec<_> = sources[node]
            .iter()
            .copied()
            .filter(|&s| reached(s) && place[s] >= place[node])
            .collect();
        for inside in walk(&sources, &latches, |n| n != node && reached(n)) {
            if place[inside] < place[node] {
                return None;
            }
            keys[inside].push(place[node]);
        }
        keys[node].push(place[node]);
    }
    order.sort_by_key(|&node| &keys[node]);
    Some(order)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn loops_are_ranges_even_when_an_exit_comes_first() {
        // 1 heads a loop of 1, 3, 4 and 5; 3 heads one of 3 and 4; 2 is the exit.
        let edges = [vec![1], vec![2, 3], vec![], vec![4], vec![5, 3], vec![1]];
        assert_eq!(loop_order(&edges), Some(vec![0, 1, 3, 4, 5, 2]));
    }

    #[test]
    fn a_loop_with_two_entries_is_refused() {
        assert_eq!(loop_order(&[vec![1, 2], vec![2], vec![1, 3], vec![]]), None);
    }

    #[test]
    fn a_diamond_is_dominated_by_its_top() {
        let edges = [vec![1, 2], vec![3], vec![3], vec![4], vec![], vec![3]];
        let expected = [Some(0), Some(0), Some(0), Some(0), Some(3), None];
        assert_eq!(dominators(&edges, 0), expected);
    }
}
