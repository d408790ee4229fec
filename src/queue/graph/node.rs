//! The nodes of a command graph, and the commands in them.

use super::append;
use super::changes::Changes;
use crate::backend::HostKernel;
use crate::base::abi::NodeKind;
use crate::base::error::Result;
use crate::command::{Command, HostKind};
use crate::memory::Accessor;
use crate::process::module::{Lease, Module};
use crate::queue::usm::GraphMemory;
use crate::queue::{ExecutableGraph, Queue};
use std::sync::Arc;

/// One command group that was recorded.
pub struct Node {
    pub(super) kind: NodeKind,
    /// The group's command and then its epilogues. An inner graph is unfolded into its commands.
    pub(super) commands: Vec<Arc<Recorded>>,
    pub(super) changes: Option<Box<Changes>>,
}

/// A command that is kept for later, with the accessors that it requires.
pub struct Recorded {
    pub command: Command,
    pub required: Vec<Arc<Accessor>>,
    /// A launch's object, which replays copy.
    pub(super) object: Option<Arc<HostKernel>>,
    /// Where its code is, unless that is the executable.
    pub(super) library: Option<Arc<Module>>,
    /// What the command allocates. It is freed when no graph has the command any more.
    pub(super) memory: Option<GraphMemory>,
}

impl Recorded {
    /// `library` holds the code of a host task. A launch's object names its own.
    pub fn new(
        mut command: Command,
        required: Vec<Arc<Accessor>>,
        library: Option<Arc<Module>>,
    ) -> Self {
        // A replay holds the graph's lock, under which the user's code must not run. So a native
        // command becomes a host task.
        if let Command::Host(function) = &mut command
            && function.kind == HostKind::Native
        {
            function.kind = HostKind::Interop;
        }
        let object = match &mut command {
            Command::Launch(it) => it.launch.object.take().map(Arc::new),
            _ => None,
        };
        let lease = object.as_ref().and_then(|object| object.lease.as_ref());
        Self {
            library: library.or(lease.map(Lease::module)),
            command,
            required,
            object,
            memory: None,
        }
    }

    /// Whether it launches a kernel that takes its arguments in device memory.
    pub(super) fn spills(&self) -> bool {
        matches!(&self.command, Command::Launch(it) if it.kernel().spill.is_some())
    }

    /// Whether it launches a kernel that takes a failure word.
    pub(super) fn can_fail(&self) -> bool {
        matches!(&self.command, Command::Launch(it) if it.kernel().assertions.is_some())
    }

    /// The command for one replay.
    pub(super) fn replica(&self) -> Result<Command> {
        self.command.replica(self.object.as_ref())
    }
}

impl Node {
    pub fn of(recorded: Recorded) -> Self {
        let kind = match recorded.command {
            Command::Barrier | Command::ProfilingTag(_) => NodeKind::Barrier,
            Command::Launch(_) => NodeKind::Kernel,
            Command::Copy(_) | Command::UpdateHost(_) => NodeKind::Copy,
            Command::Fill(_) => NodeKind::Fill,
            Command::Prefetch { .. } => NodeKind::Prefetch,
            Command::Advise { .. } => NodeKind::Advise,
            Command::Host(_) => NodeKind::HostTask,
            Command::Nothing | Command::Batch { .. } | Command::Join => NodeKind::Empty,
        };
        Self::of_kind(kind, recorded)
    }

    fn of_kind(kind: NodeKind, recorded: Recorded) -> Self {
        Self {
            kind,
            commands: vec![Arc::new(recorded)],
            changes: None,
        }
    }

    /// A stream-ordered allocation with its memory, or a free.
    pub fn of_memory(kind: NodeKind, mut recorded: Recorded, memory: Option<GraphMemory>) -> Self {
        recorded.memory = memory;
        Self::of_kind(kind, recorded)
    }

    /// `required` are the accessors of the group that submits the inner graph.
    pub fn of_graph(
        inner: &ExecutableGraph,
        queue: &Queue,
        required: Vec<Arc<Accessor>>,
    ) -> Result<Self> {
        inner.queue.ensure_same_place(queue, "run")?;
        // This barrier gives the node its edges. Like every barrier, it is dropped by `finalize`.
        let mut node = Self::of(Recorded::new(Command::Barrier, required, None));
        node.kind = NodeKind::Graph;
        append(&mut node.commands, &inner.commands()?).map(|()| node)
    }

    pub fn followed_by(mut self, epilogues: Vec<Recorded>) -> Self {
        self.commands.extend(epilogues.into_iter().map(Arc::new));
        self
    }
}
