//! Which nodes of a graph follow which. There is never a cycle.

use crate::error::Result;
use crate::{ensure, error};
use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashSet};

#[derive(Default)]
pub(super) struct Edges(Vec<Neighbours>);

#[derive(Default)]
pub(super) struct Neighbours {
    pub before: Vec<usize>,
    pub after: Vec<usize>,
}

impl Edges {
    pub fn of(&self, node: usize) -> Result<&Neighbours> {
        self.0.get(node).ok_or_else(|| {
            error!(
                Invalid,
                "the graph has {} nodes, so none is number {node}",
                self.0.len()
            )
        })
    }

    pub fn add_node(&mut self, mut before: Vec<usize>) {
        before.sort_unstable();
        before.dedup();
        let node = self.0.len();
        before
            .iter()
            .for_each(|earlier| self.0[*earlier].after.push(node));
        self.0.push(Neighbours {
            before,
            after: Vec::new(),
        });
    }

    pub fn add(&mut self, from: usize, to: usize) -> Result<()> {
        self.of(from)?;
        if self.of(to)?.before.contains(&from) {
            return Ok(());
        }
        ensure!(
            !self.leads(to, from),
            Invalid,
            "an edge from node {from} to node {to} would make a cycle"
        );
        self.0[from].after.push(to);
        self.0[to].before.push(from);
        Ok(())
    }

    fn leads(&self, from: usize, to: usize) -> bool {
        let (mut seen, mut open) = (HashSet::from([from]), vec![from]);
        while let Some(node) = open.pop() {
            open.extend(self.0[node].after.iter().filter(|next| seen.insert(**next)));
        }
        seen.contains(&to)
    }

    /// As close to the order in which they were added as the edges allow.
    pub fn in_order(&self) -> Vec<usize> {
        let mut blockers: Vec<_> = self.0.iter().map(|node| node.before.len()).collect();
        let mut free: BinaryHeap<_> = (0..blockers.len())
            .filter(|node| blockers[*node] == 0)
            .map(Reverse)
            .collect();
        let mut order = Vec::new();
        while let Some(Reverse(node)) = free.pop() {
            order.push(node);
            for &next in &self.0[node].after {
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
}
