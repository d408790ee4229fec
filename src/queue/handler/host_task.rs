//! Host tasks, native commands and epilogues.

use super::{Action, object};
use crate::backend::HostKernel;
use crate::base::error::Result;
use crate::base::timeline;
use crate::command::{Command, HostFunction, HostKind, Slots, fill_slots};
use crate::ensure;
use crate::memory::Accessor;
use crate::process::module::{Lease, Module};
use crate::queue::graph::Recorded;
use crate::queue::{Handler, Object, Queue};
use parking_lot::Mutex;
use std::sync::Arc;
use std::sync::atomic::Ordering::Release;

type HostTaskFn = Box<dyn Fn(&mut HostKernel, &Arc<Queue>) -> Result<()> + Send + Sync>;

/// A user's function and its object, as a handler is given them.
pub struct HostTask {
    pub object: Object,
    pub run: HostTaskFn,
    pub kind: HostKind,
}

impl HostTask {
    /// The shared library that holds its code, unless that is the executable.
    fn library(&self) -> Option<Arc<Module>> {
        self.object.kernel.lease.as_ref().map(Lease::module)
    }

    fn into_command(self, required: &[Arc<Accessor>]) -> Result<Command> {
        let Self { object, run, kind } = self;
        let mut slots = Slots::new();
        object::resolve(&object.slots, required, "the host task", &mut slots)?;
        // Only graphs that were finalized from the same one can contend for this lock.
        let (object, required) = (Mutex::new(object.kernel), required.to_vec());
        Ok(Command::Host(HostFunction::new(kind, move |call| {
            let name = call.stream.map_or("host task", |_| "native command");
            let _span = timeline::span(name, || name);
            let (queue, mut object) = (Queue::of(call), object.lock());
            fill_slots(&mut object, &slots, call.addresses);
            for (accessor, address) in required.iter().zip(call.addresses) {
                accessor.address.store(*address, Release);
            }
            queue.run_task(call, kind, &required, || run(&mut object, &queue))
        })))
    }
}

impl Handler {
    pub fn set_host_task(&mut self, mut task: HostTask) -> Result<()> {
        self.read_arguments(&mut task.object)?;
        self.set_action(Action::HostTask(Box::new(task)))
    }

    pub fn add_epilogue(&mut self, mut task: HostTask) -> Result<()> {
        ensure!(
            task.kind != HostKind::Native,
            Invalid,
            "an epilogue cannot be a native command; submit it in a group of its own"
        );
        self.read_arguments(&mut task.object)?;
        self.epilogues.push(task);
        Ok(())
    }

    /// Makes the group's host task its command. Returns the library that holds the task's code.
    #[inline(never)]
    pub(super) fn finish_host_task(&mut self) -> Result<Option<Arc<Module>>> {
        let Action::HostTask(mut task) = std::mem::replace(&mut self.action, Action::Ready) else {
            unreachable!("the caller has looked")
        };
        if task.kind == HostKind::Native && !self.queue()?.takes_native_commands(&self.required) {
            task.kind = HostKind::Interop;
        }
        let library = task.library();
        self.command = task.into_command(&self.required)?;
        Ok(library)
    }

    /// An epilogue requires just the accessors in its object.
    #[inline(never)]
    pub(super) fn finish_epilogues(&mut self) -> Result<Vec<Recorded>> {
        let finish = |task: HostTask| {
            let slots = task.object.slots.iter();
            let required = Vec::from_iter(slots.map(|slot| slot.accessor.clone()));
            let (library, command) = (task.library(), task.into_command(&required)?);
            Ok(Recorded::new(command, required, library))
        };
        self.epilogues.drain(..).map(finish).collect()
    }
}
