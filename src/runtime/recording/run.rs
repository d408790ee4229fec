//! Consecutive steps of a graph on the device, which are submitted as one command.

use super::{Step, append};
use crate::backend::{self, Stream};
use crate::error::Result;
use crate::runtime::command::Command;
use crate::runtime::scratch::Scratch;
use crate::runtime::{Accessor, Queue};
use crate::trace;
use parking_lot::Mutex;
use std::collections::HashMap;
use std::sync::Arc;

pub(in crate::runtime) struct Run {
    pub(super) steps: Vec<Arc<Step>>,
    /// One accessor for each different use of a buffer, however many steps make it.
    pub(super) required: Vec<Arc<Accessor>>,
    /// For the accessors of each step in turn, which of `required` stands for it.
    positions: Vec<usize>,
    native: Mutex<Native>,
}

/// The driver's own graph of a run.
struct Native {
    /// The addresses that it was captured for, once it has been.
    made_for: Option<Vec<usize>>,
    /// `None` if the driver has no such graphs.
    graph: Option<Arc<dyn backend::Replay>>,
    scratch: Scratch,
}

impl Run {
    pub(super) fn new(queue: &Queue, steps: &[Arc<Step>]) -> Result<Arc<Self>> {
        let (mut required, mut known) = (Vec::new(), HashMap::new());
        let position = |accessor: &Arc<Accessor>| {
            let storage = Arc::as_ptr(&accessor.storage);
            let key = (storage, accessor.range.clone(), accessor.mode as u32);
            *known.entry(key).or_insert_with(|| {
                required.push(accessor.clone());
                required.len() - 1
            })
        };
        let accessors = steps.iter().flat_map(|step| &step.required);
        let (mut positions, mut own_steps) = (Vec::new(), Vec::new());
        positions.try_reserve_exact(accessors.clone().count())?;
        positions.extend(accessors.map(position));
        append(&mut own_steps, steps)?;
        Ok(Arc::new(Self {
            steps: own_steps,
            required,
            positions,
            native: Mutex::new(Native {
                made_for: None,
                graph: None,
                scratch: Scratch::new(&queue.context.backend, queue.device()),
            }),
        }))
    }

    pub(super) fn is_patient(&self) -> bool {
        matches!(self.steps[0].command, Command::Device { patient: true, .. })
    }

    pub fn add_to(&self, stream: &dyn Stream, addresses: &[usize]) -> Result<()> {
        let Native {
            made_for,
            graph,
            scratch,
        } = &mut *self.native.lock();
        if self.steps.len() > 1 && made_for.as_deref() != Some(addresses) {
            // Memory is cleared once, not in every replay.
            for object in self.steps.iter().filter_map(|step| step.object.as_ref()) {
                scratch.prepare(stream, object)?;
            }
            // SAFETY: the graph is replayed only while this run, its buffers and its scratch live.
            let made = unsafe {
                stream.capture(&mut |capturing| self.add_steps(capturing, scratch, addresses))?
            };
            let how = if made.is_some() {
                "as the driver's graph"
            } else {
                "one by one"
            };
            trace!(
                Launch,
                "{} commands of a graph replay {how}",
                self.steps.len()
            );
            (*made_for, *graph) = (Some(addresses.to_vec()), made);
        }
        match graph {
            // SAFETY: as above.
            Some(native) => unsafe { stream.replay(native) },
            None => self.add_steps(stream, scratch, addresses),
        }
    }

    fn add_steps(
        &self,
        stream: &dyn Stream,
        scratch: &mut Scratch,
        required: &[usize],
    ) -> Result<()> {
        let addresses = Vec::from_iter(self.positions.iter().map(|position| required[*position]));
        let mut addresses = &addresses[..];
        for step in &self.steps {
            if let Command::Device {
                operation, binding, ..
            } = &step.command
            {
                let mut operation = operation.replica(step.object.as_ref())?;
                binding.apply(&mut operation, addresses);
                operation.add_to(stream, scratch)?;
            }
            addresses = &addresses[step.required.len()..];
        }
        Ok(())
    }
}
