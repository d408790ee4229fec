//! Command graphs: commands that are checked once, and run many times.
//!
//! A graph owns its commands' kernel objects. Finalizing puts the nodes in one order, and joins
//! neighbours that run on the device into a single submission.

mod edges;
mod executable;

pub use executable::ExecutableGraph;
pub(super) use executable::Run;

use super::command::Command;
use super::event::Event;
use super::operation::Operation;
use super::{Accessor, Context, Device, Queue, QueueOptions};
use crate::abi::{AccessMode, NodeKind};
use crate::error::Result;
use crate::host_kernel::HostKernel;
use crate::tag::{Kind, Tag};
use crate::{ensure, error};
use edges::Edges;
use parking_lot::Mutex;
use std::collections::HashMap;
use std::sync::{Arc, Weak};

#[repr(C)]
pub struct Graph {
    tag: Tag,
    /// Records into this graph for as long as it lives.
    pub queue: Arc<Queue>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    nodes: Vec<Vec<Arc<Step>>>,
    edges: Edges,
    /// By storage: the nodes that use it, from the last that wrote all of it.
    users: HashMap<usize, Vec<(usize, Arc<Accessor>)>>,
    recorders: Vec<Weak<Queue>>,
}

/// A node's command, or one of its epilogues.
pub(super) struct Step {
    command: Command,
    required: Vec<Arc<Accessor>>,
    /// A launch's object, which replays copy.
    object: Option<Arc<HostKernel>>,
}

/// What a queue that records remembers.
pub(super) struct Recorder {
    graph: Weak<Graph>,
    /// What every later node follows: the last barrier, or in order the last node.
    gate: Option<usize>,
    since_gate: Vec<usize>,
}

impl Step {
    pub(super) fn new(mut command: Command, required: Vec<Arc<Accessor>>) -> Arc<Self> {
        let object = match &mut command {
            Command::Device {
                operation: Operation::Launch { launch, .. },
                ..
            } => launch.object.take().map(Arc::new),
            _ => None,
        };
        Arc::new(Self {
            command,
            required,
            object,
        })
    }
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
        self.state.lock().recorders.push(Arc::downgrade(queue));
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
                vec![Arc::downgrade(queue)]
            }
            None => std::mem::take(&mut self.state.lock().recorders),
        };
        for queue in queues.iter().filter_map(Weak::upgrade) {
            if is_mine(&queue) == Some(true) && !Arc::ptr_eq(&queue, &self.queue) {
                queue.set_recorder(None);
            }
        }
        Ok(())
    }

    /// Makes a node of a command and its epilogues. The event only names the node.
    pub(super) fn add(
        self: &Arc<Self>,
        queue: &Queue,
        steps: Vec<Arc<Step>>,
        waits: &[Arc<Event>],
    ) -> Result<Arc<Event>> {
        let mut after = Vec::new();
        for wait in waits.iter().filter(|wait| !wait.stands_for_nothing()) {
            let node = wait.node().filter(|(graph, _)| Arc::ptr_eq(graph, self));
            let (_, node) = node.ok_or_else(|| {
                error!(Invalid, "a recorded command can depend only on nodes of its own graph; let the graph's submission depend on other events")
            })?;
            after.push(node);
        }
        if let Command::Graph(inner) = &steps[0].command {
            inner.queue.ensure_same_place(queue, "run")?;
        }
        let barrier = matches!(steps[0].command, Command::Barrier);
        let mut recorder = queue.recorder.lock();
        let mut state = self.state.lock();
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
        for accessor in steps.iter().flat_map(|step| step.accessors()) {
            state.order_by_use(node, accessor, &mut after);
        }
        state.edges.add_node(after);
        state.nodes.push(steps);
        Ok(Event::of_node(Arc::downgrade(self), node))
    }

    pub fn add_edge(&self, from: usize, to: usize) -> Result<()> {
        self.state.lock().edges.add(from, to)
    }

    pub fn node_count(&self) -> usize {
        self.state.lock().nodes.len()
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
        Ok(match &state.nodes[node][0].command {
            Command::Barrier => NodeKind::Barrier,
            Command::Host(_) => NodeKind::HostTask,
            Command::UpdateHost(_) => NodeKind::Copy,
            Command::Graph(_) => NodeKind::Graph,
            Command::Device { operation, .. } => match operation {
                Operation::Launch { .. } => NodeKind::Kernel,
                Operation::Copy(_) | Operation::CopyVariable(..) => NodeKind::Copy,
                Operation::Fill { .. } => NodeKind::Fill,
                Operation::Prefetch { .. } => NodeKind::Prefetch,
                Operation::Advise { .. } => NodeKind::Advise,
                Operation::Nothing | Operation::Replay { .. } => NodeKind::Empty,
            },
        })
    }

    /// Later changes to this graph do not reach the result.
    pub fn finalize(&self) -> Arc<ExecutableGraph> {
        let state = self.state.lock();
        let steps = state
            .edges
            .in_order()
            .into_iter()
            .flat_map(|node| &state.nodes[node]);
        ExecutableGraph::new(self.queue.clone(), steps)
    }
}

impl Step {
    fn accessors(&self) -> Vec<&Arc<Accessor>> {
        let inner = match &self.command {
            Command::Graph(graph) => graph.steps.as_slice(),
            _ => &[],
        };
        self.required
            .iter()
            .chain(inner.iter().flat_map(|step| &step.required))
            .collect()
    }
}

impl State {
    fn order_by_use(&mut self, node: usize, accessor: &Arc<Accessor>, after: &mut Vec<usize>) {
        let users = self
            .users
            .entry(Arc::as_ptr(&accessor.storage).addr())
            .or_default();
        let (own, writes) = (&accessor.range, accessor.mode != AccessMode::Read);
        users.retain(|(user, other)| {
            let overlaps = other.range.start < own.end && own.start < other.range.end;
            if overlaps && *user != node && (writes || other.mode != AccessMode::Read) {
                after.push(*user);
            }
            !(writes && own.start <= other.range.start && other.range.end <= own.end)
        });
        users.push((node, accessor.clone()));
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
        let Some((graph, _)) = waits.iter().find_map(|wait| wait.node()) else {
            return Ok(None);
        };
        let recorders = graph.state.lock().recorders.clone();
        ensure!(
            recorders
                .iter()
                .filter_map(Weak::upgrade)
                .any(|queue| queue.may_record()),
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
