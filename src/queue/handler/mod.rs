//! One command group: what it depends on, what it accesses, and its one command.

mod allocation;
mod arguments;
pub(super) mod grid;
mod host_task;
mod launch;
mod memory;
mod object;
mod reduction;

pub use arguments::ArgumentValue;
pub use host_task::HostTask;
pub use memory::Location;
pub use object::{Object, report_accessor};
pub use reduction::ReductionNeeds;

use crate::base::error::Result;
use crate::base::tag::{Kind, Tag};
use crate::base::{reserve, timeline};
use crate::command::Command;
use crate::memory::Accessor;
use crate::queue::graph::{Node, Recorded};
use crate::queue::{ExecutableGraph, Queue};
use crate::scheduler::{Event, Events};
use crate::{ensure, error};
use smallvec::smallvec;
use std::mem::take;
use std::sync::Arc;

#[repr(C)]
pub struct Handler {
    tag: Tag,
    /// `None` once the group has ended, and the handler waits to be used again.
    queue: Option<Arc<Queue>>,
    waits: Events,
    required: Vec<Arc<Accessor>>,
    action: Action,
    /// It is built where it will be submitted from, since moving it is much of a launch's cost.
    command: Command,
    launch: launch::Settings,
    epilogues: Vec<HostTask>,
}

/// What the group has been told to do, and so what is left to do before its command is ready.
enum Action {
    None,
    /// The command is a launch, which has yet to be checked against `Handler::launch`.
    Kernel,
    /// Its accessors can be looked up only once the group has required them all.
    HostTask(Box<HostTask>),
    /// It stands for many commands.
    Graph(Arc<ExecutableGraph>),
    /// A stream-ordered allocation or free, which its pool must learn the outcome of.
    Memory(Box<allocation::MemoryChange>),
    /// The command needs nothing more.
    Ready,
}

impl Handler {
    #[inline]
    pub fn new(queue: Arc<Queue>) -> Box<Self> {
        let spare = queue.spare_handler.replace(None);
        let mut handler = spare.unwrap_or_else(|| {
            Box::new(Self {
                tag: Tag::new(Kind::Handler),
                queue: None,
                waits: Events::new(),
                required: Vec::new(),
                action: Action::None,
                command: Command::Nothing,
                launch: launch::Settings::default(),
                epilogues: Vec::new(),
            })
        });
        handler.queue = Some(queue);
        handler
    }

    #[inline]
    pub fn queue(&self) -> Result<&Arc<Queue>> {
        self.queue.as_ref().ok_or_else(|| {
            error!(
                Invalid,
                "the handler was already submitted or discarded; create another"
            )
        })
    }

    pub fn depend_on(&mut self, event: Arc<Event>) {
        self.waits.push(event);
    }

    /// Returns its position among the required accessors.
    pub fn require(&mut self, accessor: &Arc<Accessor>) -> Result<usize> {
        // To list an accessor twice does no harm, so a long list is not searched to its start.
        let recent = self.required.len().saturating_sub(16);
        if let Some(position) = position(&self.required[recent..], accessor) {
            return Ok(recent + position);
        }
        ensure!(
            !accessor.is_on_host(),
            Invalid,
            "a command cannot use a host accessor; make an accessor of its own"
        );
        let offset = accessor.range.start;
        if offset != 0 {
            let device = self.queue()?.device();
            let alignment = device.limits.sub_buffer_alignment;
            ensure!(
                offset.is_multiple_of(alignment),
                Invalid,
                "the sub-buffer starts at byte {offset}, and {device} needs a multiple of {alignment} \
                 (info::device::mem_base_addr_align); move it, or use a ranged accessor"
            );
        }
        self.required.push(accessor.clone());
        Ok(self.required.len() - 1)
    }

    #[inline]
    fn ensure_no_action(&self) -> Result<()> {
        ensure!(
            matches!(self.action, Action::None),
            Invalid,
            "a command group holds one command, and this one has its own already; submit another group"
        );
        Ok(())
    }

    #[inline]
    fn set_action(&mut self, action: Action) -> Result<()> {
        self.ensure_no_action()?;
        self.action = action;
        Ok(())
    }

    fn set_command(&mut self, command: Command) -> Result<()> {
        self.set_action(Action::Ready)?;
        self.command = command;
        Ok(())
    }

    pub fn set_barrier(&mut self) -> Result<()> {
        self.set_command(Command::Barrier)
    }

    pub fn set_graph(&mut self, graph: Arc<ExecutableGraph>) -> Result<()> {
        self.set_action(Action::Graph(graph))
    }

    pub fn update_host(&mut self, accessor: &Arc<Accessor>) -> Result<()> {
        let position = self.require(accessor)?;
        self.set_command(Command::UpdateHost(position))
    }

    /// Ends the group, whether or not the command is accepted.
    #[inline]
    pub fn submit(mut self: Box<Self>) -> Result<Arc<Event>> {
        let submitted = self.submit_all();
        self.discard();
        submitted
    }

    #[inline]
    pub fn discard(mut self: Box<Self>) {
        self.action = Action::None;
        self.launch.clear(&mut self.command);
        self.epilogues.clear();
        if !self.waits.is_empty() {
            self.waits.clear();
        }
        self.required.clear();
        if let Some(queue) = self.queue.take() {
            queue.spare_handler.replace(Some(self));
        }
    }

    #[inline]
    fn submit_all(&mut self) -> Result<Arc<Event>> {
        let _span = timeline::span("submit", || "submit");
        reserve::check()?;
        // A graph that records a host task must know which library holds its code.
        let mut library = None;
        match self.action {
            Action::Kernel => self.finish_launch()?,
            Action::HostTask(_) => library = self.finish_host_task()?,
            Action::Memory(_) => return self.submit_memory_change(),
            Action::None => self.command = Command::Nothing,
            Action::Graph(_) | Action::Ready => {}
        }
        let epilogues = match self.epilogues.is_empty() {
            true => Vec::new(),
            false => self.finish_epilogues()?,
        };
        let Some(queue) = &self.queue else {
            unreachable!("only open handlers are submitted")
        };
        let (required, waits) = (&self.required, &mut self.waits);
        if let Some(graph) = queue.recording_for(waits)? {
            // A launch takes the arguments that were set, unless its kernel is a function object.
            ensure!(
                self.launch.dynamic.is_empty() || self.launch.arguments.is_empty(),
                Invalid,
                "a dynamic parameter must be an argument of a sycl::kernel, and this command is not a launch of one; to change a lambda's captures, use a dynamic_command_group"
            );
            let node = match &self.action {
                Action::Graph(inner) => Node::of_graph(inner, queue, required.clone())?,
                _ => Node::of(Recorded::new(
                    take(&mut self.command),
                    required.clone(),
                    library,
                )),
            };
            let node = node.with_arguments(take(&mut self.launch.dynamic));
            return graph.add(queue, node.followed_by(epilogues), waits);
        }
        let event = match &self.action {
            Action::Graph(graph) => graph.replay(queue, required, waits)?,
            _ => queue.submit(&mut self.command, required, waits)?,
        };
        match epilogues.is_empty() {
            true => Ok(event),
            false => submit_epilogues(queue, event, epilogues),
        }
    }
}

/// Returns the last one's event, which stands for the whole group.
#[inline(never)]
fn submit_epilogues(
    queue: &Arc<Queue>,
    first: Arc<Event>,
    epilogues: Vec<Recorded>,
) -> Result<Arc<Event>> {
    let mut last = first.clone();
    for mut epilogue in epilogues {
        let waits = &mut smallvec![last];
        last = queue.submit(&mut epilogue.command, &epilogue.required, waits)?;
    }
    last.start_with(first);
    Ok(last)
}

#[inline]
fn position(required: &[Arc<Accessor>], accessor: &Arc<Accessor>) -> Option<usize> {
    required
        .iter()
        .position(|known| Arc::ptr_eq(known, accessor))
}
