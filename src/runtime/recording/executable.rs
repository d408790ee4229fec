//! A finalized graph, and replaying it.

use super::Step;
use crate::backend::{self, Stream};
use crate::error::Result;
use crate::runtime::command::{Binding, Command};
use crate::runtime::event::{Event, Events};
use crate::runtime::operation::Operation;
use crate::runtime::scratch::Scratch;
use crate::runtime::{Accessor, Queue, graph};
use crate::tag::{Kind, Tag};
use crate::trace;
use parking_lot::Mutex;
use std::sync::Arc;

#[repr(C)]
pub struct ExecutableGraph {
    tag: Tag,
    /// Stands for the context and the device.
    pub(super) queue: Arc<Queue>,
    /// In order, with inner graphs unfolded.
    pub(super) steps: Vec<Arc<Step>>,
    parts: Vec<Part>,
    /// The latest replay, which the next one follows: they share scratch memory and host tasks.
    latest: Mutex<Option<Arc<Event>>>,
}

enum Part {
    Device(Arc<Run>),
    Host(Arc<Step>),
}

/// Consecutive steps on the device, which are submitted as one command.
pub(in crate::runtime) struct Run {
    steps: Vec<Arc<Step>>,
    /// Those of each step in turn.
    required: Vec<Arc<Accessor>>,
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

impl ExecutableGraph {
    pub(super) fn new<'a>(
        queue: Arc<Queue>,
        nodes: impl Iterator<Item = &'a Arc<Step>>,
    ) -> Arc<Self> {
        let mut steps = Vec::new();
        for step in nodes {
            match &step.command {
                Command::Graph(inner) => steps.extend(inner.steps.iter().cloned()),
                Command::Barrier => {}
                _ => steps.push(step.clone()),
            }
        }
        // A step that would block the caller waits in a run of its own.
        let joins = |step: &Step| matches!(step.command, Command::Device { patient: false, .. });
        let part = |steps: &[Arc<Step>]| match steps[0].command {
            Command::Device { .. } => Part::Device(Arc::new(Run {
                required: steps
                    .iter()
                    .flat_map(|step| step.required.clone())
                    .collect(),
                steps: steps.to_vec(),
                native: Mutex::new(Native {
                    made_for: None,
                    graph: None,
                    scratch: Scratch::new(&queue.context.backend, queue.device()),
                }),
            })),
            _ => Part::Host(steps[0].clone()),
        };
        let parts = steps
            .chunk_by(|a, b| joins(a) && joins(b))
            .map(part)
            .collect();
        Arc::new(Self {
            tag: Tag::new(Kind::ExecutableGraph),
            queue,
            steps,
            parts,
            latest: Mutex::new(None),
        })
    }

    /// `required` are the submitting group's own accessors, which the whole replay holds.
    pub(in crate::runtime) fn replay(
        &self,
        queue: &Arc<Queue>,
        required: &[Arc<Accessor>],
        waits: &mut Events,
    ) -> Result<Arc<Event>> {
        self.queue.ensure_same_place(queue, "run")?;
        let fence =
            (!required.is_empty() || self.parts.is_empty()).then_some((Command::NOTHING, required));
        let closing = (!required.is_empty()).then_some((Command::NOTHING, required));
        let commands = fence
            .into_iter()
            .chain(self.parts.iter().map(Part::command))
            .chain(closing);
        let mut latest = self.latest.lock();
        let mut first = None;
        for (command, required) in commands {
            let previous = latest.as_ref().map(Arc::downgrade);
            waits.extend(latest.take());
            let submitted = command.submit(queue, required, waits);
            waits.clear();
            let unfinished = || previous?.upgrade().or_else(|| queue.lane.unfinished());
            *latest = submitted.as_ref().ok().cloned().or_else(unfinished);
            first.get_or_insert(submitted?);
        }
        let (Some(first), Some(last)) = (first, latest.clone()) else {
            unreachable!("there is a part or a fence")
        };
        last.start_with(first);
        Ok(last)
    }
}

impl Drop for ExecutableGraph {
    fn drop(&mut self) {
        graph::keep_until(
            self.latest.get_mut().take().into_iter().collect(),
            std::mem::take(&mut self.parts),
        );
    }
}

impl Part {
    fn command(&self) -> (Command, &[Arc<Accessor>]) {
        match self {
            Self::Device(run) => {
                let operation = Operation::Replay {
                    run: run.clone(),
                    addresses: Vec::new(),
                };
                (
                    Command::Device {
                        operation,
                        binding: Binding::Replay,
                        patient: run.is_patient(),
                    },
                    &run.required,
                )
            }
            Self::Host(step) => match &step.command {
                Command::Host(call) => (Command::Host(call.clone()), &step.required),
                Command::UpdateHost(target) => (Command::UpdateHost(*target), &step.required),
                _ => unreachable!("the others are unfolded, dropped or in runs"),
            },
        }
    }
}

impl Run {
    fn is_patient(&self) -> bool {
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
        mut addresses: &[usize],
    ) -> Result<()> {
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
