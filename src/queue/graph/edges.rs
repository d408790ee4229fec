//! Which nodes of a graph follow which. There is never a cycle.
//!
//! Each node has a rank, and every edge leads to a higher one. So a new edge that does too cannot
//! close a cycle, and only an edge against the ranks needs a search.

use crate::base::error::Result;
use crate::{ensure, error};
use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap, HashSet};

type Rank = i128;

/// The room that is left between ranks, for nodes that move there later.
const GAP: Rank = 1 << 64;

#[derive(Default)]
pub(super) struct Edges {
    nodes: Vec<Neighbours>,
    /// The nodes that nothing follows.
    leaves: BTreeSet<usize>,
    /// No rank is further from zero than this.
    extent: Rank,
}

pub(super) struct Neighbours {
    pub before: Vec<usize>,
    pub after: Vec<usize>,
    rank: Rank,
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
///
/// Ranks count with a `sign` that makes them fall along the search, so both directions read alike.
struct Search<'a> {
    nodes: &'a [Neighbours],
    sign: Rank,
    /// Nodes of a lower rank are in order already, and are not entered.
    limit: Rank,
    /// The highest rank among those.
    floor: Option<Rank>,
    seen: HashSet<usize>,
    /// The edges that are still to be followed.
    open: Vec<&'a [usize]>,
}

const ANCESTORS: Rank = 1;
const DESCENDANTS: Rank = -1;

impl<'a> Search<'a> {
    fn new(nodes: &'a [Neighbours], start: usize, sign: Rank, limit: Rank) -> Self {
        let mut search = Self {
            nodes,
            sign,
            limit,
            floor: None,
            seen: HashSet::new(),
            open: Vec::new(),
        };
        search.enter(start);
        search
    }

    fn enter(&mut self, node: usize) {
        let Neighbours {
            before,
            after,
            rank,
            ..
        } = &self.nodes[node];
        if self.sign * rank < self.limit {
            self.floor = self.floor.max(Some(self.sign * rank));
        } else if self.seen.insert(node) {
            self.open.push(if self.sign == ANCESTORS {
                before
            } else {
                after
            });
        }
    }

    /// Returns false once it has seen all that there is.
    fn step(&mut self) -> bool {
        let Some(edges) = self.open.pop() else {
            return false;
        };
        if let Some((&node, rest)) = edges.split_first() {
            self.open.push(rest);
            self.enter(node);
        }
        true
    }

    /// Ranks for the nodes that it has seen, in their order, between its floor and its limit.
    fn new_ranks(&self) -> Option<Vec<(usize, Rank)>> {
        let slots = self.seen.len() as Rank + 1;
        let step = (self.floor).map_or(GAP, |floor| GAP.min((self.limit - floor) / slots));
        let mut nodes = Vec::from_iter(self.seen.iter().copied());
        nodes.sort_unstable_by_key(|node| Reverse(self.sign * self.nodes[*node].rank));
        let ranks = (1..).map(|place| self.sign * (self.limit - place * step));
        (step > 0).then(|| nodes.into_iter().zip(ranks).collect())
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
        self.extent += GAP;
        self.nodes.push(Neighbours {
            before,
            after: Vec::new(),
            rank: self.extent,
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
    /// Either the ancestors of `from` move just before `to`, or the descendants of `to` move just
    /// behind `from`. Both are searched at once, so the cost is that of the smaller side.
    fn rank_before(&mut self, from: usize, to: usize) -> Result<()> {
        let moves = match self.find_moves(from, to, true)? {
            Some(moves) => moves,
            None => self.find_moves(from, to, false)?.unwrap_or_default(),
        };
        for (node, rank) in moves {
            self.nodes[node].rank = rank;
            self.extent = self.extent.max(rank.abs());
        }
        Ok(())
    }

    /// A `nearby` move may find no room. Otherwise a whole side moves beyond all other nodes.
    fn find_moves(
        &self,
        from: usize,
        to: usize,
        nearby: bool,
    ) -> Result<Option<Vec<(usize, Rank)>>> {
        let search = |start: usize, end: usize, sign| {
            let limit = if nearby {
                sign * self.nodes[end].rank
            } else {
                -self.extent
            };
            (Search::new(&self.nodes, start, sign, limit), end)
        };
        let mut sides = [search(from, to, ANCESTORS), search(to, from, DESCENDANTS)];
        while sides[0].0.step() {
            sides.swap(0, 1);
        }
        let [(side, end), _] = sides;
        ensure!(
            !side.seen.contains(&end),
            Invalid,
            "an edge from node {from} to node {to} would make a cycle"
        );
        Ok(side.new_ranks())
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
    fn ranks_stay_in_order_when_a_gap_runs_out() {
        // Each node of the second chain must fit between the one before it and node 1.
        let mut edges = Edges::default();
        edges.add_node(Vec::new());
        edges.add_node(vec![0]);
        for node in 2..300 {
            edges.add_node(vec![node - 1]);
        }
        for node in 300..600 {
            edges.add_node(vec![if node == 300 { 0 } else { node - 1 }]);
            edges.add(node, 1).unwrap();
            for later in &edges.nodes {
                assert!(
                    later
                        .before
                        .iter()
                        .all(|it| edges.nodes[*it].rank < later.rank)
                );
            }
        }
        assert!(edges.add(299, 300).is_err());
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
