//! A finalized graph, and replaying it.

use super::{Run, Step, UNLOADED, append};
use crate::error;
use crate::error::Result;
use crate::module::Dependent;
use crate::runtime::command::{Binding, Command};
use crate::runtime::event::{Event, Events};
use crate::runtime::operation::Operation;
use crate::runtime::{Accessor, Queue, graph};
use crate::tag::{Kind, Tag};
use parking_lot::Mutex;
use std::sync::Arc;

#[repr(C)]
pub struct ExecutableGraph {
    tag: Tag,
    /// Stands for the context and the device.
    pub(super) queue: Arc<Queue>,
    /// `None` once a library that it needs has been unloaded.
    contents: Mutex<Option<Contents>>,
}

struct Contents {
    /// In order, with inner graphs unfolded.
    parts: Vec<Part>,
    /// The latest replay, which the next one follows: they share scratch memory and host tasks.
    latest: Option<Arc<Event>>,
}

enum Part {
    Device(Arc<Run>),
    Host(Arc<Step>),
}

impl ExecutableGraph {
    pub(super) fn new(queue: Arc<Queue>, nodes: Vec<Arc<Step>>) -> Result<Arc<Self>> {
        let mut steps = Vec::new();
        for step in nodes {
            match &step.command {
                Command::Graph(inner) => append(&mut steps, &inner.steps()?)?,
                Command::Barrier => {}
                _ => append(&mut steps, &[step])?,
            }
        }
        // A step that would block the caller waits in a run of its own.
        let joins = |step: &Step| matches!(step.command, Command::Device { patient: false, .. });
        let part = |steps: &[Arc<Step>]| match steps[0].command {
            Command::Device { .. } => Run::new(&queue, steps).map(Part::Device),
            _ => Ok(Part::Host(steps[0].clone())),
        };
        let parts = steps.chunk_by(|a, b| joins(a) && joins(b)).map(part);
        let contents = Contents {
            parts: parts.collect::<Result<_>>()?,
            latest: None,
        };
        Ok(Arc::new(Self {
            tag: Tag::new(Kind::ExecutableGraph),
            queue,
            contents: Mutex::new(Some(contents)),
        }))
    }

    /// For a graph that this one is a node of.
    pub(super) fn steps(&self) -> Result<Vec<Arc<Step>>> {
        let contents = self.contents.lock();
        let Some(contents) = &*contents else {
            return Err(error!(Invalid, "{UNLOADED}"));
        };
        let mut steps = Vec::new();
        for part in &contents.parts {
            append(&mut steps, part.steps())?;
        }
        Ok(steps)
    }

    /// `required` are the submitting group's own accessors, which the whole replay holds.
    pub(in crate::runtime) fn replay(
        &self,
        queue: &Arc<Queue>,
        required: &[Arc<Accessor>],
        waits: &mut Events,
    ) -> Result<Arc<Event>> {
        self.queue.ensure_same_place(queue, "run")?;
        let Some(Contents { parts, latest }) = &mut *self.contents.lock() else {
            return Err(error!(Invalid, "{UNLOADED}"));
        };
        // A replay that failed has been reported, and is no reason for this one to fail.
        latest.take_if(|latest| latest.failure().is_some());
        let fence =
            (!required.is_empty() || parts.is_empty()).then_some((Command::NOTHING, required));
        let closing = (!required.is_empty()).then_some((Command::NOTHING, required));
        let commands = fence
            .into_iter()
            .chain(parts.iter().map(Part::command))
            .chain(closing);
        let mut first = None;
        for (command, required) in commands {
            // Not a strong reference, which would cost the previous command a marker.
            let previous = latest.as_ref().map(Arc::downgrade);
            let issued = queue.lane.issued();
            waits.extend(latest.take());
            let submitted = command.submit(queue, required, waits);
            *latest = Some(submitted.clone().unwrap_or_else(|_| {
                // The backend may have taken a part of the command before it refused the rest.
                let begun = queue.lane.unfinished();
                let begun = begun.filter(|_| queue.lane.issued() != issued);
                let previous = previous.and_then(|previous| previous.upgrade());
                graph::join(previous.into_iter().chain(begun).collect())
            }));
            waits.clear();
            first.get_or_insert(submitted?);
        }
        let (Some(first), Some(last)) = (first, latest.clone()) else {
            unreachable!("there is a part or a fence")
        };
        last.start_with(first);
        Ok(last)
    }
}

impl Dependent for ExecutableGraph {
    /// Replays that have been submitted still run.
    fn release_code(&self) {
        let contents = self.contents.lock().take();
        if let Some(Contents { parts, latest }) = contents {
            graph::keep_until(latest.into_iter().collect(), parts);
        }
    }
}

impl Drop for ExecutableGraph {
    fn drop(&mut self) {
        self.release_code();
    }
}

impl Part {
    fn steps(&self) -> &[Arc<Step>] {
        match self {
            Self::Device(run) => &run.steps,
            Self::Host(step) => std::slice::from_ref(step),
        }
    }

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
