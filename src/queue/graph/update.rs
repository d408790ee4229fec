//! Updating an executable graph from the nodes of a graph.
//!
//! The executable graph keeps each node's commands. An update replaces some of those, and the
//! batches that they are in. Replays that were submitted earlier keep their own batches.

use super::{ExecutableGraph, Graph, Recorded, State, UNLOADED, append};
use crate::base::abi::NodeKind;
use crate::base::error::Result;
use crate::base::reserve;
use crate::ensure;
use crate::process::module::Module;
use std::sync::{Arc, Weak};

type Commands = Vec<Arc<Recorded>>;

/// What an executable graph that can be updated was made from.
#[derive(Clone)]
pub(super) struct Plan {
    origin: Weak<Graph>,
    /// The commands of each node, by its number.
    nodes: Vec<Commands>,
    order: Vec<usize>,
    /// The libraries that the executable graph has been made a dependent of.
    libraries: Vec<Arc<Module>>,
}

impl Plan {
    pub fn new(origin: &Arc<Graph>, state: &State) -> Result<Self> {
        let nodes = (0..state.nodes.len()).map(|node| state.commands_of(node));
        Ok(Self {
            origin: Arc::downgrade(origin),
            nodes: nodes.collect::<Result<_>>()?,
            order: state.edges.in_order(),
            libraries: state.libraries.clone(),
        })
    }

    pub fn commands(&self) -> Result<Commands> {
        let mut commands = Vec::new();
        (self.order.iter()).try_for_each(|&node| append(&mut commands, &self.nodes[node]))?;
        Ok(commands)
    }
}

impl State {
    fn commands_of(&self, node: usize) -> Result<Commands> {
        let mut commands = Vec::new();
        self.nodes[node].append_to(&mut commands).map(|()| commands)
    }
}

impl ExecutableGraph {
    /// Takes the present state of some nodes of the graph that it was finalized from.
    pub fn update_nodes(&self, graph: &Arc<Graph>, nodes: &[usize]) -> Result<()> {
        reserve::check()?;
        let state = graph.state.lock();
        ensure!(!state.emptied, Invalid, "{UNLOADED}");
        let current = |&node: &usize| {
            state.edges.of(node)?;
            let kind = state.nodes[node].kind;
            ensure!(
                !matches!(kind, NodeKind::Allocate | NodeKind::Free),
                Invalid,
                "a node that allocates or frees memory cannot be updated"
            );
            Ok((node, state.commands_of(node)?))
        };
        let updates: Vec<_> = nodes.iter().map(current).collect::<Result<_>>()?;
        drop(state);
        self.replan(|plan| {
            for (node, commands) in &updates {
                ensure!(
                    plan.origin.as_ptr() == Arc::as_ptr(graph) && *node < plan.nodes.len(),
                    Invalid,
                    "the node was not in the graph when this executable graph was finalized from it"
                );
                plan.nodes[*node].clone_from(commands);
            }
            Ok(())
        })
    }

    /// Takes the present state of all the nodes of a graph of the same shape.
    pub fn update(self: &Arc<Self>, source: &Arc<Graph>) -> Result<()> {
        use NodeKind::*;
        reserve::check()?;
        self.queue.ensure_same_place(&source.queue, "update")?;
        let state = source.state.lock();
        ensure!(!state.emptied, Invalid, "{UNLOADED}");
        ensure!(
            (state.nodes.iter())
                .all(|node| matches!(node.kind, Empty | Barrier | Kernel | HostTask)),
            Invalid,
            "a whole graph can be updated only from kernels, host tasks, barriers and empty nodes; finalize the new graph instead"
        );
        let fresh = Plan::new(source, &state)?;
        drop(state);
        let mut new_libraries = fresh.libraries.clone();
        self.replan(|plan| {
            let (own, given) = (plan.nodes.len(), fresh.nodes.len());
            ensure!(
                own == given,
                Invalid,
                "the executable graph has {own} nodes, and cannot be updated from a graph of {given}"
            );
            ensure!(
                plan.nodes.iter().flatten().all(|it| it.memory.is_none()),
                Invalid,
                "a graph that allocates memory cannot be updated as a whole"
            );
            new_libraries.retain(|new| !plan.libraries.iter().any(|old| Arc::ptr_eq(old, new)));
            plan.libraries.extend_from_slice(&new_libraries);
            plan.nodes.clone_from(&fresh.nodes);
            plan.order.clone_from(&fresh.order);
            Ok(())
        })?;
        for library in new_libraries {
            library.add_dependent(Arc::downgrade(self) as _);
        }
        Ok(())
    }
}
