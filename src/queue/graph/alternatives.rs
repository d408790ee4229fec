//! Dynamic command groups: kernels or host tasks, of which a node runs the active one.
//!
//! The alternatives are recorded as the nodes of a graph of their own, which is never run. Locks are
//! taken in the order graph, alternatives.

use super::changes::Changes;
use super::{Graph, Node, Recorded, State, UNLOADED};
use crate::base::abi::NodeKind;
use crate::base::error::Result;
use crate::{ensure, error};
use std::collections::BTreeSet;
use std::sync::{Arc, Weak};

/// What makes a graph a set of alternatives.
pub(super) struct Choice {
    /// The graph that they are for.
    pub parent: Weak<Graph>,
    active: usize,
    /// For each alternative, the parent's nodes that it depends on through events.
    after: Vec<Vec<usize>>,
    /// A node stands for them, so no more may be added.
    is_used: bool,
}

impl State {
    /// Adds an alternative, and returns its number.
    pub(super) fn add_alternative(&mut self, node: Node, after: Vec<usize>) -> Result<usize> {
        let first = self.nodes.first().map_or(node.kind, |first| first.kind);
        let choice = self.choice()?;
        ensure!(
            matches!(first, NodeKind::Kernel | NodeKind::HostTask) && node.kind == first,
            Invalid,
            "the functions of a dynamic command group must all launch a kernel with work-items, or all be host tasks"
        );
        ensure!(
            !choice.is_used,
            Invalid,
            "a node already stands for these alternatives, so no more can be added"
        );
        choice.after.push(after);
        self.edges.add_node(Vec::new());
        self.nodes.push(node);
        Ok(self.nodes.len() - 1)
    }

    fn choice(&mut self) -> Result<&mut Choice> {
        ensure!(!self.emptied, Invalid, "{UNLOADED}");
        self.choice.as_mut().ok_or_else(|| {
            error!(Invalid, "the graph is not a set of alternatives; make it with oxsycl_graph_create_alternatives")
        })
    }
}

impl Graph {
    pub fn new_alternatives(self: &Arc<Self>) -> Result<Arc<Self>> {
        ensure!(
            self.state.lock().choice.is_none(),
            Invalid,
            "a set of alternatives cannot have alternatives of its own"
        );
        let graph = Self::new(self.queue.context.clone(), self.queue.device())?;
        graph.state.lock().choice = Some(Choice {
            parent: Arc::downgrade(self),
            active: 0,
            after: Vec::new(),
            is_used: false,
        });
        Ok(graph)
    }

    pub fn active(&self) -> Result<usize> {
        Ok(self.state.lock().choice()?.active)
    }

    pub fn set_active(&self, index: usize) -> Result<()> {
        let mut state = self.state.lock();
        let choice = state.choice()?;
        let count = choice.after.len();
        ensure!(
            index < count,
            Invalid,
            "the dynamic command group has {count} functions, so none has the index {index}"
        );
        choice.active = index;
        Ok(())
    }

    pub(super) fn with_active(&self, work: impl FnOnce(&mut Node) -> Result<()>) -> Result<()> {
        let mut state = self.state.lock();
        let active = state.choice()?.active;
        work(&mut state.nodes[active])
    }

    /// Adds a node that stands for the active one of the alternatives, and returns its number.
    pub fn add_alternatives(self: &Arc<Self>, alternatives: &Arc<Self>) -> Result<usize> {
        let (kind, waits, commands) = {
            let mut own = alternatives.state.lock();
            let first = own.nodes.first().map(|node| node.kind);
            let choice = own.choice()?;
            ensure!(
                choice.parent.as_ptr() == Arc::as_ptr(self),
                Invalid,
                "the dynamic command group was made for another graph"
            );
            let kind = first
                .ok_or_else(|| error!(Invalid, "the dynamic command group has no function"))?;
            choice.is_used = true;
            let waits = choice.after.clone();
            (
                kind,
                waits,
                Vec::from_iter(own.nodes.iter().map(|node| node.commands.clone())),
            )
        };
        let mut state = self.state.lock();
        state.reserve_node()?;
        let predecessors = |(waits, commands): (&Vec<usize>, &Vec<Arc<Recorded>>)| {
            let required = Vec::from_iter(commands.iter().flat_map(|it| it.required.clone()));
            let mut all = state.uses.before(&required);
            all.extend(waits);
            all
        };
        let all = BTreeSet::from_iter(waits.iter().zip(&commands).map(predecessors));
        ensure!(
            all.len() == 1,
            Invalid,
            "the functions of the dynamic command group depend on different nodes; give them the same events and buffers"
        );
        let mut after = waits[0].clone();
        for commands in &commands {
            self.note_uses(&mut state, commands, &mut after);
        }
        state.edges.add_node(after);
        state.nodes.push(Node {
            kind,
            commands: Vec::new(),
            changes: Some(Box::new(Changes::Alternatives(alternatives.clone()))),
        });
        Ok(state.nodes.len() - 1)
    }
}
