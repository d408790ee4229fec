//! Which nodes of a graph follow which. There is never a cycle.
//!
//! Each node has a rank, and every edge leads to a higher one. So a new edge that does too cannot
//! close a cycle, and only an edge against the ranks needs a search.

use crate::error::Result;
use crate::{ensure, error};
use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap, HashSet};

#[derive(Default)]
pub(super) struct Edges {
    nodes: Vec<Neighbours>,
    /// The nodes that nothing follows.
    leaves: BTreeSet<usize>,
    /// No rank is below the first of these, or above the second.
    lowest: i64,
    highest: i64,
}

pub(super) struct Neighbours {
    pub before: Vec<usize>,
    pub after: Vec<usize>,
    rank: i64,
    /// The same as `before`, once that is too long to search.
    index: Option<Box<Index>>,
}

struct Index(HashSet<usize>);

impl Neighbours {
    fn follows(&mut self, node: usize) -> bool {
        if self.before.len() <= 16 {
            return self.before.contains(&node);
        }
        let Index(known) =
            &mut **(self.index).get_or_insert_with(|| Box::new(Index(HashSet::new())));
        known.extend(&self.before[known.len()..]);
        known.contains(&node)
    }
}

/// A search of a node's ancestors or descendants that goes one edge at a time.
struct Search<'a> {
    nodes: &'a [Neighbours],
    next: fn(&Neighbours) -> &[usize],
    seen: HashSet<usize>,
    /// The edges that are still to be followed.
    open: Vec<&'a [usize]>,
}

impl<'a> Search<'a> {
    fn new(nodes: &'a [Neighbours], start: usize, next: fn(&Neighbours) -> &[usize]) -> Self {
        Self {
            nodes,
            next,
            seen: HashSet::from([start]),
            open: vec![next(&nodes[start])],
        }
    }

    /// Returns false once it has seen all that there is.
    fn step(&mut self) -> bool {
        let Some(edges) = self.open.pop() else {
            return false;
        };
        if let Some((&node, rest)) = edges.split_first() {
            self.open.push(rest);
            if self.seen.insert(node) {
                self.open.push((self.next)(&self.nodes[node]));
            }
        }
        true
    }
}

impl Edges {
    pub fn of(&self, node: usize) -> Result<&Neighbours> {
        self.nodes.get(node).ok_or_else(|| {
            error!(
                Invalid,
                "the graph has {} nodes, so none is number {node}",
                self.nodes.len()
            )
        })
    }

    pub fn node_count(&self) -> usize {
        self.nodes.len()
    }

    pub fn leaves(&self) -> Vec<usize> {
        self.leaves.iter().copied().collect()
    }

    /// Makes room for `add_node`.
    pub fn reserve_node(&mut self) -> Result<()> {
        Ok(self.nodes.try_reserve(1)?)
    }

    pub fn add_node(&mut self, mut before: Vec<usize>) {
        before.sort_unstable();
        before.dedup();
        let node = self.nodes.len();
        before
            .iter()
            .for_each(|earlier| self.precede(*earlier, node));
        self.highest += 1;
        self.nodes.push(Neighbours {
            before,
            after: Vec::new(),
            rank: self.highest,
            index: None,
        });
        self.leaves.insert(node);
    }

    fn precede(&mut self, from: usize, to: usize) {
        self.nodes[from].after.push(to);
        self.leaves.remove(&from);
    }

    pub fn add(&mut self, from: usize, to: usize) -> Result<()> {
        if self.of(from)?.rank >= self.of(to)?.rank {
            self.rank_before(from, to)?;
        } else if self.nodes[to].follows(from) {
            return Ok(());
        }
        self.precede(from, to);
        self.nodes[to].before.push(from);
        Ok(())
    }

    /// Gives `from` a lower rank than `to`, unless it follows `to`.
    ///
    /// Either the ancestors of `from` move before all other nodes, or the descendants of `to` move
    /// behind them. Both are searched at once, so the cost is that of the smaller side.
    fn rank_before(&mut self, from: usize, to: usize) -> Result<()> {
        let mut ancestors = Search::new(&self.nodes, from, |node| &node.before);
        let mut descendants = Search::new(&self.nodes, to, |node| &node.after);
        let (side, other_end) = loop {
            if !ancestors.step() {
                break (ancestors.seen, to);
            }
            if !descendants.step() {
                break (descendants.seen, from);
            }
        };
        ensure!(
            !side.contains(&other_end),
            Invalid,
            "an edge from node {from} to node {to} would make a cycle"
        );
        let mut side = Vec::from_iter(side);
        side.sort_unstable_by_key(|node| self.nodes[*node].rank);
        let count = side.len() as i64;
        let first = if other_end == to {
            self.lowest -= count;
            self.lowest
        } else {
            self.highest += count;
            self.highest - count + 1
        };
        for (node, rank) in side.into_iter().zip(first..) {
            self.nodes[node].rank = rank;
        }
        Ok(())
    }

    /// As close to the order in which they were added as the edges allow.
    pub fn in_order(&self) -> Vec<usize> {
        let mut blockers: Vec<_> = self.nodes.iter().map(|node| node.before.len()).collect();
        let mut free: BinaryHeap<_> = (0..blockers.len())
            .filter(|node| blockers[*node] == 0)
            .map(Reverse)
            .collect();
        let mut order = Vec::new();
        while let Some(Reverse(node)) = free.pop() {
            order.push(node);
            for &next in &self.nodes[node].after {
                blockers[next] -= 1;
                free.extend((blockers[next] == 0).then_some(Reverse(next)));
            }
        }
        order
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn edges_reorder_nodes_and_cycles_are_refused() {
        let mut edges = Edges::default();
        for before in [vec![], vec![0, 0], vec![], vec![1]] {
            edges.add_node(before);
        }
        assert_eq!(edges.in_order(), [0, 1, 2, 3]);
        edges.add(2, 0).unwrap();
        assert_eq!(edges.in_order(), [2, 0, 1, 3]);
        for (from, to) in [(3, 2), (1, 1), (4, 0), (0, 4)] {
            assert!(edges.add(from, to).is_err(), "{from} to {to}");
        }
    }

    #[test]
    fn random_edges_are_refused_exactly_when_they_close_a_cycle() {
        const NODES: usize = 48;
        let mut edges = Edges::default();
        (0..NODES).for_each(|_| edges.add_node(Vec::new()));
        // Bit `b` of `reaches[a]` says that there is a path from `a` to `b`.
        let mut reaches: [u64; NODES] = std::array::from_fn(|node| 1 << node);
        let (mut made, mut random) = (HashSet::new(), 1_u32);
        for _ in 0..4000 {
            random = random.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
            let [from, to] = [16, 24].map(|shift| (random >> shift) as usize % NODES);
            let closes_cycle = reaches[to] & 1 << from != 0;
            assert_eq!(edges.add(from, to).is_err(), closes_cycle, "{from} to {to}");
            if !closes_cycle {
                made.insert((from, to));
                let gained = reaches[to];
                let ancestors = reaches.iter_mut().filter(|set| **set & 1 << from != 0);
                ancestors.for_each(|set| *set |= gained);
            }
            let is_leaf = |node: &usize| reaches[*node] == 1 << node;
            assert_eq!(edges.leaves(), Vec::from_iter((0..NODES).filter(is_leaf)));
        }
        let count: usize = edges.nodes.iter().map(|node| node.before.len()).sum();
        assert_eq!((count, edges.in_order().len()), (made.len(), NODES));
    }
}
