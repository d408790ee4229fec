//! Host tasks and epilogues.

use super::object::{self, Object};
use super::{Action, Handler};
use crate::error::Result;
use crate::runtime::Accessor;
use crate::runtime::command::{Command, HostCall, HostTaskFn};
use parking_lot::Mutex;
use std::sync::Arc;

pub struct HostTask {
    pub object: Object,
    pub run: HostTaskFn,
    /// Accessors that are not marked for the host stay on the device.
    pub interop: bool,
}

impl HostTask {
    pub(super) fn command(self, required: &[Arc<Accessor>]) -> Result<Command> {
        let Self {
            object,
            run,
            interop,
        } = self;
        let slots = object::resolve(&object.slots, required, "the host task")?;
        Ok(Command::Host(Arc::new(HostCall {
            object: Mutex::new(object.kernel),
            slots,
            run,
            interop,
        })))
    }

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
}
