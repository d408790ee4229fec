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

use super::event::{Event, Events, Times};
use super::graph::Work;
use super::operation::Operation;
use super::queue::Command;
use super::storage::Request;
use super::{Accessor, Queue};
use crate::abi::{AccessMode, DeviceInfo};
use crate::error::Result;
use crate::tag::{Kind, Tag};
use crate::{ensure, error};
use smallvec::{SmallVec, smallvec};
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

enum Action {
    None,
    Barrier,
    /// The rest is in `Handler::launch`.
    Kernel,
    Memory(memory::Pending),
    HostTask(Box<HostTask>),
    /// Of this required accessor.
    UpdateHost(usize),
}

impl Handler {
    #[inline]
    pub fn new(queue: Arc<Queue>) -> Box<Self> {
        let spare = queue.spare_handler.lock().take();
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
        if let Some(position) = self.position(accessor) {
            return Ok(position);
        }
        ensure!(
            !accessor.is_on_host(),
            Invalid,
            "a command cannot use a host accessor; make an accessor of its own"
        );
        let offset = accessor.range.start;
        if offset != 0 {
            let device = self.queue()?.device();
            let alignment = (device.number(DeviceInfo::MemBaseAddrAlign)? as usize / 8).max(1);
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

    fn position(&self, accessor: &Arc<Accessor>) -> Option<usize> {
        self.required
            .iter()
            .position(|known| Arc::ptr_eq(known, accessor))
    }

    #[inline]
    fn set_action(&mut self, action: Action) -> Result<()> {
        ensure!(
            matches!(self.action, Action::None),
            Invalid,
            "a command group holds one command, and this one has its own already; submit another group"
        );
        self.action = action;
        Ok(())
    }

    pub fn set_barrier(&mut self) -> Result<()> {
        self.set_action(Action::Barrier)
    }

    pub fn update_host(&mut self, accessor: &Arc<Accessor>) -> Result<()> {
        let position = self.require(accessor)?;
        self.set_action(Action::UpdateHost(position))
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
        self.waits.clear();
        self.required.clear();
        if let Some(queue) = self.queue.take() {
            queue.spare_handler.lock().get_or_insert(self);
        }
    }

    #[inline]
    fn submit_all(&mut self) -> Result<Arc<Event>> {
        let command = self.submit_action()?;
        if self.epilogues.is_empty() {
            return Ok(command);
        }
        let mut last = command.clone();
        for epilogue in std::mem::take(&mut self.epilogues) {
            self.required = epilogue.accessors();
            self.waits = smallvec![last];
            last = self.submit_host_task(epilogue)?;
        }
        let wait_list = command.detail.lock().wait_list.clone();
        let mut detail = last.detail.lock();
        (detail.wait_list, detail.times) = (wait_list, Some(Box::new(Times::Of(command))));
        drop(detail);
        Ok(last)
    }

    #[inline]
    fn submit_action(&mut self) -> Result<Arc<Event>> {
        let nothing = || Work::Device {
            operation: Operation::Nothing,
            patient: false,
        };
        match std::mem::replace(&mut self.action, Action::None) {
            Action::Kernel => self.submit_kernel(),
            Action::Memory(pending) => self.submit_memory(pending),
            Action::HostTask(task) => self.submit_host_task(*task),
            Action::None => self.send(&mut nothing(), false, |_, _| Side::Device, |_, _| ()),
            Action::Barrier => self.send(&mut nothing(), true, |_, _| Side::Device, |_, _| ()),
            Action::UpdateHost(target) => {
                let side = |position, _: &Accessor| {
                    if position == target {
                        Side::Refresh
                    } else {
                        Side::Device
                    }
                };
                self.send(&mut Work::Join, false, side, |_, _| ())
            }
        }
    }

    /// `bind` is given the address of each required accessor, if there are any.
    #[inline]
    fn send(
        &mut self,
        work: &mut Work,
        barrier: bool,
        side: impl Fn(usize, &Accessor) -> Side,
        bind: impl FnOnce(&mut Work, &[usize]),
    ) -> Result<Arc<Event>> {
        self.queue()?;
        let Self {
            queue: Some(queue),
            waits,
            required,
            ..
        } = self
        else {
            unreachable!()
        };
        let mut requests = SmallVec::<[_; 4]>::new();
        for (position, accessor) in required.iter().enumerate() {
            let side = side(position, accessor);
            requests.push(Request {
                storage: &accessor.storage,
                range: accessor.range.clone(),
                mode: if side == Side::Refresh {
                    AccessMode::Read
                } else {
                    accessor.mode
                },
                device: (side == Side::Device).then(|| (&queue.context, queue.device())),
            });
        }
        queue.submit(
            Command {
                work,
                waits,
                requests: &requests,
                barrier,
            },
            bind,
        )
    }
}

/// Where a command needs an accessor's data.
#[derive(Clone, Copy, PartialEq)]
enum Side {
    Device,
    Host,
    /// On the host, and only to read, whatever the accessor's mode.
    Refresh,
}
