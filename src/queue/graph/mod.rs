//! Command graphs: commands that are checked once, and run many times.
//!
//! A graph owns its commands' kernel objects. Finalizing puts the nodes in one order, and joins
//! neighbours that run on the device into a single submission.
//!
//! When a library is unloaded, the graphs that hold its kernels or host tasks give up all their
//! commands, and can no longer be used.

mod alternatives;
mod batch;
mod changes;
mod edges;
mod executable;
mod node;
mod parameter;
mod update;
mod uses;

pub use executable::ExecutableGraph;
pub(super) use node::{Node, Recorded};
pub(super) use parameter::DynamicArgument;
pub use parameter::DynamicParameter;

use crate::base::abi::NodeKind;
use crate::base::error::Result;
use crate::base::reserve;
use crate::base::tag::{Kind, Tag};
use crate::platform::{Context, Device};
use crate::process::module::{Dependent, Module};
use crate::queue::{Queue, QueueOptions};
use crate::scheduler::Event;
use crate::{ensure, error};
use edges::Edges;
use parking_lot::Mutex;
use std::collections::HashMap;
use std::sync::{Arc, Weak};
use uses::Uses;

const UNLOADED: &str = "the graph held a kernel or host task of a library that has been unloaded, so \
    its commands are gone; keep the library loaded for as long as the graph is used";

#[repr(C)]
pub struct Graph {
    tag: Tag,
    /// Records into this graph for as long as it lives.
    pub queue: Arc<Queue>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    nodes: Vec<Node>,
    edges: Edges,
    uses: Uses,
    /// By their address.
    recorders: HashMap<usize, Weak<Queue>>,
    /// The libraries whose code the nodes hold.
    libraries: Vec<Arc<Module>>,
    /// One of those was unloaded.
    emptied: bool,
    choice: Option<alternatives::Choice>,
}

impl State {
    fn reserve_node(&mut self) -> Result<()> {
        ensure!(!self.emptied, Invalid, "{UNLOADED}");
        self.nodes.try_reserve(1)?;
        self.edges.reserve_node()
    }
}

/// What a queue that records remembers.
pub(super) struct Recorder {
    graph: Weak<Graph>,
    /// What every later node follows: the last barrier, or in order the last node.
    gate: Option<usize>,
    since_gate: Vec<usize>,
}

impl Graph {
    pub fn new(context: Arc<Context>, device: &Arc<Device>) -> Result<Arc<Self>> {
        let queue = Queue::new(context, device, QueueOptions::default())?;
        let graph = Arc::new(Self {
            tag: Tag::new(Kind::Graph),
            queue,
            state: Mutex::default(),
        });
        graph.queue.set_recorder(Some(graph.recorder()));
        Ok(graph)
    }

    /// The graph and the node that the event names, if it does and the graph still exists.
    #[inline]
    pub fn of_event(event: &Event) -> Option<(Arc<Self>, usize)> {
        let (graph, node) = event.node()?;
        Some((graph.downcast().ok()?, node))
    }

    fn recorder(self: &Arc<Self>) -> Recorder {
        Recorder {
            graph: Arc::downgrade(self),
            gate: None,
            since_gate: Vec::new(),
        }
    }

    /// From now on the queue's commands become nodes, and do not run.
    pub fn begin_recording(self: &Arc<Self>, queue: &Arc<Queue>) -> Result<()> {
        self.queue.ensure_same_place(queue, "record into")?;
        ensure!(
            queue.recording().is_none(),
            Invalid,
            "the queue is already recording; call end_recording first"
        );
        queue.set_recorder(Some(self.recorder()));
        let recorders = &mut self.state.lock().recorders;
        recorders.insert(Arc::as_ptr(queue).addr(), Arc::downgrade(queue));
        Ok(())
    }

    /// With no queue, ends it for all that record into this graph.
    pub fn end_recording(self: &Arc<Self>, queue: Option<&Arc<Queue>>) -> Result<()> {
        let is_mine = |queue: &Queue| queue.recording().map(|graph| Arc::ptr_eq(&graph, self));
        let queues = match queue {
            Some(queue) => {
                ensure!(
                    is_mine(queue) != Some(false),
                    Invalid,
                    "the queue is recording into another graph; end it there"
                );
                let recorders = &mut self.state.lock().recorders;
                Vec::from_iter(recorders.remove(&Arc::as_ptr(queue).addr()))
            }
            None => Vec::from_iter(std::mem::take(&mut self.state.lock().recorders).into_values()),
        };
        for queue in queues.iter().filter_map(Weak::upgrade) {
            if is_mine(&queue) == Some(true) && !Arc::ptr_eq(&queue, &self.queue) {
                queue.set_recorder(None);
            }
        }
        Ok(())
    }

    /// Adds a node. The event only names the node.
    pub(super) fn add(
        self: &Arc<Self>,
        queue: &Queue,
        contents: Node,
        waits: &[Arc<Event>],
    ) -> Result<Arc<Event>> {
        // Alternatives depend on the nodes of the graph that they are for.
        let parent = self
            .state
            .lock()
            .choice
            .as_ref()
            .map(|it| it.parent.as_ptr());
        let is_own = |graph: &Arc<Self>| Arc::as_ptr(graph) == parent.unwrap_or(Arc::as_ptr(self));
        let mut after = Vec::new();
        for wait in waits.iter().filter(|wait| !wait.stands_for_nothing()) {
            let node = Self::of_event(wait).filter(|(graph, _)| is_own(graph));
            let (_, node) = node.ok_or_else(|| {
                error!(Invalid, "a recorded command can depend only on nodes of its own graph; let the graph's submission depend on other events")
            })?;
            after.push(node);
        }
        let barrier = contents.kind == NodeKind::Barrier;
        let mut recorder = queue.recorder.lock();
        let mut state = self.state.lock();
        state.reserve_node()?;
        if parent.is_some() {
            self.note_uses(&mut state, &contents.commands, &mut Vec::new());
            let node = state.add_alternative(contents, after)?;
            return Ok(Event::of_node((Arc::downgrade(self) as _, node)));
        }
        let node = state.nodes.len();
        if let Some(recorder) = recorder.as_mut() {
            if barrier && after.is_empty() {
                after.append(&mut recorder.since_gate);
            }
            after.extend(recorder.gate);
            match queue.in_order || barrier {
                true => recorder.gate = Some(node),
                false => recorder.since_gate.push(node),
            }
        }
        self.note_uses(&mut state, &contents.commands, &mut after);
        state.edges.add_node(after);
        state.nodes.push(contents);
        Ok(Event::of_node((Arc::downgrade(self) as _, node)))
    }

    /// Notes the buffers and libraries of the next node, and adds the nodes that it must follow.
    fn note_uses(
        self: &Arc<Self>,
        state: &mut State,
        commands: &[Arc<Recorded>],
        after: &mut Vec<usize>,
    ) {
        for recorded in commands {
            for accessor in &recorded.required {
                state.uses.add(state.nodes.len(), accessor, after);
            }
            if let Some(library) = &recorded.library
                && !state.libraries.iter().any(|it| Arc::ptr_eq(it, library))
            {
                state.libraries.push(library.clone());
                library.add_dependent(Arc::downgrade(self) as _);
            }
        }
    }

    /// See [`Node::set_range`]. `local` has as many sizes as `global`.
    pub fn set_range(&self, node: usize, global: &[usize], local: Option<&[usize]>) -> Result<()> {
        let mut state = self.state.lock();
        state.edges.of(node)?;
        ensure!(!state.emptied, Invalid, "{UNLOADED}");
        state.nodes[node].set_range(global, local, self.queue.device())
    }

    pub fn add_edge(&self, from: usize, to: usize) -> Result<()> {
        reserve::check()?;
        self.state.lock().edges.add(from, to)
    }

    /// The nodes that no other follows.
    pub fn leaves(&self) -> Vec<usize> {
        self.state.lock().edges.leaves()
    }

    pub fn node_count(&self) -> usize {
        self.state.lock().edges.node_count()
    }

    pub fn predecessors(&self, node: usize) -> Result<Vec<usize>> {
        Ok(self.state.lock().edges.of(node)?.before.clone())
    }

    pub fn successors(&self, node: usize) -> Result<Vec<usize>> {
        Ok(self.state.lock().edges.of(node)?.after.clone())
    }

    pub fn kind(&self, node: usize) -> Result<NodeKind> {
        let state = self.state.lock();
        state.edges.of(node)?;
        ensure!(!state.emptied, Invalid, "{UNLOADED}");
        Ok(state.nodes[node].kind)
    }

    /// Later changes to this graph reach the result only through an update.
    pub fn finalize(self: &Arc<Self>, updatable: bool) -> Result<Arc<ExecutableGraph>> {
        reserve::check()?;
        let state = self.state.lock();
        ensure!(!state.emptied, Invalid, "{UNLOADED}");
        ensure!(
            state.choice.is_none(),
            Invalid,
            "a set of alternatives cannot be finalized; add it to its graph"
        );
        let plan = updatable
            .then(|| update::Plan::new(self, &state))
            .transpose()?;
        let (mut commands, libraries) = (Vec::new(), state.libraries.clone());
        match &plan {
            Some(plan) => commands = plan.commands()?,
            None => (state.edges.in_order().into_iter())
                .try_for_each(|node| state.nodes[node].append_to(&mut commands))?,
        }
        drop(state);
        let executable = ExecutableGraph::new(self.queue.clone(), commands, plan)?;
        for library in libraries {
            library.add_dependent(Arc::downgrade(&executable) as _);
        }
        Ok(executable)
    }
}

/// Nested graphs multiply their commands, so these lists can be larger than any memory.
fn append(commands: &mut Vec<Arc<Recorded>>, more: &[Arc<Recorded>]) -> Result<()> {
    commands.try_reserve(more.len())?;
    commands.extend_from_slice(more);
    Ok(())
}

impl Dependent for Graph {
    fn release_code(&self) {
        let mut state = self.state.lock();
        state.emptied = true;
        let nodes = std::mem::take(&mut state.nodes);
        // The nodes hold the user's objects, which are destroyed with no lock held.
        drop(state);
        drop(nodes);
    }
}

impl Queue {
    /// The graph that it records into.
    #[inline]
    pub fn recording(&self) -> Option<Arc<Graph>> {
        self.may_record()
            .then(|| self.recorder.lock().as_ref()?.graph.upgrade())?
    }

    /// A command that depends on a recorded one is recorded too.
    #[inline]
    pub(super) fn recording_for(
        self: &Arc<Self>,
        waits: &[Arc<Event>],
    ) -> Result<Option<Arc<Graph>>> {
        if let Some(graph) = self.recording() {
            return Ok(Some(graph));
        }
        let Some((graph, _)) = waits.iter().find_map(|wait| Graph::of_event(wait)) else {
            return Ok(None);
        };
        let is_live = |queue: &Weak<Queue>| queue.strong_count() > 0;
        let is_recording = graph.state.lock().recorders.values().any(is_live);
        ensure!(
            is_recording,
            Invalid,
            "the event names a node of a graph, and never completes; depend on the event of the graph's submission"
        );
        graph.begin_recording(self).map(|()| Some(graph))
    }

    fn ensure_same_place(&self, other: &Self, verb: &str) -> Result<()> {
        ensure!(
            Arc::ptr_eq(&self.context, &other.context)
                && Arc::ptr_eq(self.device(), other.device()),
            Invalid,
            "a queue can {verb} only a graph of its own context and device; this graph is for {}, and the queue for {}",
            self.device(),
            other.device()
        );
        Ok(())
    }
}
