//! Host tasks and epilogues.

use super::object::{self, Object};
use super::{Action, Handler, Side};
use crate::error::Result;
use crate::host_kernel::HostKernel;
use crate::runtime::graph::Work;
use crate::runtime::{Accessor, Event, Queue};
use std::sync::Arc;
use std::sync::atomic::Ordering;

pub type HostTaskFn = Box<dyn Fn(&mut HostKernel, &Arc<Queue>) -> Result<()> + Send>;

pub struct HostTask {
    pub object: Object,
    pub run: HostTaskFn,
    /// Accessors that are not marked for the host stay on the device.
    pub interop: bool,
}

impl HostTask {
    pub(super) fn accessors(&self) -> Vec<Arc<Accessor>> {
        self.object
            .slots
            .iter()
            .map(|slot| slot.accessor.clone())
            .collect()
    }
}

impl Handler {
    pub fn set_host_task(&mut self, mut task: HostTask) -> Result<()> {
        self.read_arguments(&mut task.object)?;
        self.set_action(Action::HostTask(Box::new(task)))
    }

    pub fn add_epilogue(&mut self, mut task: HostTask) -> Result<()> {
        self.read_arguments(&mut task.object)?;
        self.epilogues.push(task);
        Ok(())
    }

    pub(super) fn submit_host_task(&mut self, task: HostTask) -> Result<Arc<Event>> {
        let HostTask {
            object: Object { mut kernel, slots },
            run,
            interop,
        } = task;
        let bindings = self.bindings(&slots, "the host task")?;
        let (queue, required) = (self.queue()?.clone(), self.required.clone());
        let mut work = Work::host(move |addresses| {
            object::bind(&mut kernel, &bindings, addresses);
            for (accessor, address) in required.iter().zip(addresses) {
                accessor.address.store(*address, Ordering::Release);
            }
            run(&mut kernel, &queue)
        });
        let side = |_, accessor: &Accessor| {
            if interop && !accessor.for_host_task {
                Side::Device
            } else {
                Side::Host
            }
        };
        self.send(&mut work, false, side, |work, found| {
            if let Work::Host { addresses, .. } = work {
                *addresses = found.to_vec();
            }
        })
    }
}
