//! Graph algorithms for control flow: reachability, dominators and loops. They use no LLVM types,
//! so that small graphs can test them. A graph lists each node's successors, and node 0 is the
//! entry.

use oxsycl_ir::Block;
use std::collections::{BTreeSet, HashMap};

/// The graph of `blocks`, which must include all their successors.
pub fn edges(blocks: &[Block]) -> Vec<Vec<usize>> {
    let index: HashMap<_, _> = blocks.iter().copied().zip(0..).collect();
    let targets = |block: &Block| block.successors().iter().map(|to| index[to]).collect();
    blocks.iter().map(targets).collect()
}

pub fn walk(
    edges: &[Vec<usize>],
    starts: &[usize],
    enter: impl Fn(usize) -> bool,
) -> BTreeSet<usize> {
    let (mut found, mut pending) = (BTreeSet::new(), starts.to_vec());
    while let Some(node) = pending.pop() {
        if enter(node) && found.insert(node) {
            pending.extend(&edges[node]);
        }
    }
    found
}

pub fn reverse(edges: &[Vec<usize>]) -> Vec<Vec<usize>> {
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
pub fn dominators(edges: &[Vec<usize>], root: usize) -> Vec<Option<usize>> {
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

/// The reachable nodes in the order of [`super::Cfg`], or `None` if a loop has two entries.
pub fn loop_order(edges: &[Vec<usize>]) -> Option<Vec<usize>> {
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

/// A loop with several entries.
#[derive(Debug, PartialEq, Eq)]
pub struct Cycle {
    /// The entry that comes first in reverse post-order.
    pub first: usize,
    /// The edges that enter the loop, and those that close it by leading back to `first`. If
    /// `first` is also the header of an inner loop, that loop's back edge is not included.
    pub edges: BTreeSet<(usize, usize)>,
}

/// An outermost loop that has several entries, if there is one.
pub fn irreducible_cycle(edges: &[Vec<usize>]) -> Option<Cycle> {
    let ((order, place), sources) = (reverse_post_order(edges, 0), reverse(edges));
    let parent = dominators(edges, 0);
    let avoids = |node: usize, above: usize| {
        let mut path = std::iter::successors(Some(node), |&n| parent[n].filter(|_| n != 0));
        parent[node].is_some() && path.all(|n| n != above)
    };
    let first = order.into_iter().find(|&node| {
        let mut from = sources[node].iter();
        from.any(|&from| place[from] >= place[node] && avoids(from, node))
    })?;
    let later = walk(edges, &[first], |node| place[node] >= place[first]);
    let inside = walk(&sources, &[first], |node| later.contains(&node));
    let all = inside
        .iter()
        .flat_map(|&to| sources[to].iter().map(move |&from| (from, to)));
    let edges =
        all.filter(|&(from, to)| !inside.contains(&from) || to == first && avoids(from, first));
    Some(Cycle {
        first,
        edges: edges.collect(),
    })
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
    fn a_cycle_lists_its_entries_and_spares_an_inner_loop() {
        // 1 and 2 are both entered from 0, and 1 also heads a loop with 3.
        let edges = [vec![2, 1], vec![3], vec![1, 4], vec![1, 2], vec![]];
        let expected = Cycle {
            first: 1,
            edges: BTreeSet::from([(0, 1), (0, 2), (2, 1)]),
        };
        assert_eq!(irreducible_cycle(&edges), Some(expected));
        assert_eq!(irreducible_cycle(&[vec![1], vec![1, 2], vec![]]), None);
    }

    #[test]
    fn a_diamond_is_dominated_by_its_top() {
        let edges = [vec![1, 2], vec![3], vec![3], vec![4], vec![], vec![3]];
        let expected = [Some(0), Some(0), Some(0), Some(0), Some(3), None];
        assert_eq!(dominators(&edges, 0), expected);
    }
}
