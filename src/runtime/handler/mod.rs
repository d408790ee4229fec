//! One command group: what it depends on, what it accesses, and its one command.

mod arguments;
mod grid;
mod host_task;
mod launch;
mod memory;
mod object;

pub use arguments::ArgumentValue;
pub use host_task::HostTask;
pub use memory::Location;
pub use object::{Object, report_accessor};

use super::command::Command;
use super::event::{Event, Events};
use super::recording::Step;
use super::{Accessor, ExecutableGraph, Queue};
use crate::error::Result;
use crate::tag::{Kind, Tag};
use crate::{ensure, error, reserve, timeline};
use smallvec::smallvec;
use std::sync::Arc;

#[repr(C)]
pub struct Handler {
    tag: Tag,
    /// `None` once the group has ended, and the handler waits to be used again.
    queue: Option<Arc<Queue>>,
    waits: Events,
    required: Vec<Arc<Accessor>>,
    action: Action,
    launch: launch::Settings,
    epilogues: Vec<HostTask>,
}

// A box would cost every copy and fill an allocation.
#[allow(clippy::large_enum_variant)]
enum Action {
    None,
    /// The rest is in `Handler::launch`.
    Kernel,
    HostTask(Box<HostTask>),
    Ready(Command),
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

    fn set_action(&mut self, action: Action) -> Result<()> {
        self.ensure_no_action()?;
        self.action = action;
        Ok(())
    }

    pub fn set_barrier(&mut self) -> Result<()> {
        self.set_action(Action::Ready(Command::Barrier))
    }

    pub fn set_graph(&mut self, graph: Arc<ExecutableGraph>) -> Result<()> {
        self.set_action(Action::Ready(Command::Graph(graph)))
    }

    pub fn update_host(&mut self, accessor: &Arc<Accessor>) -> Result<()> {
        let position = self.require(accessor)?;
        self.set_action(Action::Ready(Command::UpdateHost(position)))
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
        self.launch.clear();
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
        if matches!(self.action, Action::Kernel) {
            self.check_launch()?;
            if self.is_plain_launch() {
                return self.submit_plain_launch();
            }
        }
        self.submit_command()
    }

    #[inline(never)]
    fn submit_command(&mut self) -> Result<Arc<Event>> {
        let command = match std::mem::replace(&mut self.action, Action::None) {
            Action::None => Command::NOTHING,
            Action::Kernel => self.launch_command()?,
            Action::Ready(command) => command,
            Action::HostTask(task) => task.command(&self.required)?,
        };
        let mut epilogues = Vec::new();
        for epilogue in self.epilogues.drain(..) {
            let required = epilogue.accessors();
            epilogues.push((epilogue.command(&required)?, required));
        }
        let Some(queue) = &self.queue else {
            unreachable!("only open handlers are submitted")
        };
        if let Some(graph) = queue.recording_for(&self.waits)? {
            let all = std::iter::once((command, self.required.clone())).chain(epilogues);
            return graph.add(
                queue,
                all.map(|(command, required)| Step::new(command, required))
                    .collect(),
                &self.waits,
            );
        }
        let event = command.submit(queue, &self.required, &mut self.waits)?;
        if epilogues.is_empty() {
            return Ok(event);
        }
        let mut last = event.clone();
        for (epilogue, required) in epilogues {
            last = epilogue.submit(queue, &required, &mut smallvec![last])?;
        }
        last.start_with(event);
        Ok(last)
    }
}

#[inline]
fn position(required: &[Arc<Accessor>], accessor: &Arc<Accessor>) -> Option<usize> {
    required
        .iter()
        .position(|known| Arc::ptr_eq(known, accessor))
}
