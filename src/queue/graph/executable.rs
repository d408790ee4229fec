//! A finalized graph, and replaying it.

use super::batch::DeviceBatch;
use super::update::Plan;
use super::{Recorded, UNLOADED, append};
use crate::base::error::Result;
use crate::base::tag::{Kind, Tag};
use crate::command::{Command, Ordering};
use crate::error;
use crate::memory::Accessor;
use crate::process::module::Dependent;
use crate::queue::Queue;
use crate::scheduler::{self, Event, Events};
use parking_lot::Mutex;
use std::collections::HashMap;
use std::mem::replace;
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
    /// Only a graph that can be updated has it.
    plan: Option<Plan>,
}

enum Part {
    Device(Arc<DeviceBatch>),
    Host(Arc<Recorded>),
}

impl ExecutableGraph {
    pub(super) fn new(
        queue: Arc<Queue>,
        commands: Vec<Arc<Recorded>>,
        plan: Option<Plan>,
    ) -> Result<Arc<Self>> {
        for memory in commands.iter().filter_map(|it| it.memory.as_ref()) {
            memory.prepare(&queue)?;
        }
        let contents = Contents {
            parts: Part::all(&queue, commands, &[])?,
            latest: None,
            plan,
        };
        Ok(Arc::new(Self {
            tag: Tag::new(Kind::ExecutableGraph),
            queue,
            contents: Mutex::new(Some(contents)),
        }))
    }

    /// Lets `change` edit the plan, and makes later replays follow that. A failure changes nothing.
    pub(super) fn replan(&self, change: impl FnOnce(&mut Plan) -> Result<()>) -> Result<()> {
        let mut contents = self.contents.lock();
        let Some(Contents {
            parts,
            latest,
            plan,
        }) = &mut *contents
        else {
            return Err(error!(Invalid, "{UNLOADED}"));
        };
        let plan = plan.as_mut().ok_or_else(|| {
            error!(
                Invalid,
                "the graph cannot be updated; finalize it with property::graph::updatable"
            )
        })?;
        let mut new_plan = plan.clone();
        change(&mut new_plan)?;
        let new_parts = Part::all(&self.queue, new_plan.commands()?, parts)?;
        let old = (replace(plan, new_plan), replace(parts, new_parts));
        let running = latest.iter().cloned().collect();
        // The old commands hold the user's objects, which are destroyed with no lock held.
        drop(contents);
        scheduler::keep_until(running, old);
        Ok(())
    }

    /// For a graph that this one is a node of.
    pub(super) fn commands(&self) -> Result<Vec<Arc<Recorded>>> {
        let contents = self.contents.lock();
        let Some(contents) = &*contents else {
            return Err(error!(Invalid, "{UNLOADED}"));
        };
        let mut commands = Vec::new();
        for part in &contents.parts {
            append(&mut commands, part.commands())?;
        }
        Ok(commands)
    }

    /// The size of the stream-ordered allocations that were recorded into it.
    pub fn memory_size(&self) -> Result<usize> {
        let size = |recorded: &Arc<Recorded>| Some(recorded.memory.as_ref()?.size);
        Ok(self.commands()?.iter().filter_map(size).sum())
    }

    /// `required` are the submitting group's own accessors, which the whole replay holds.
    pub(in crate::queue) fn replay(
        &self,
        queue: &Arc<Queue>,
        required: &[Arc<Accessor>],
        waits: &mut Events,
    ) -> Result<Arc<Event>> {
        self.queue.ensure_same_place(queue, "run")?;
        let Some(Contents { parts, latest, .. }) = &mut *self.contents.lock() else {
            return Err(error!(Invalid, "{UNLOADED}"));
        };
        // A replay that failed has been reported, and is no reason for this one to fail.
        latest.take_if(|latest| latest.failure().is_some());
        let fence =
            (!required.is_empty() || parts.is_empty()).then_some(Ok((Command::Nothing, required)));
        let closing = (!required.is_empty()).then_some(Ok((Command::Nothing, required)));
        let commands = fence
            .into_iter()
            .chain(parts.iter().map(Part::command))
            .chain(closing);
        let mut first = None;
        for part in commands {
            let (mut command, required) = part?;
            // Not a strong reference, which would cost the previous command a native event.
            let previous = latest.as_ref().map(Arc::downgrade);
            let issued = queue.streams.issued();
            waits.extend(latest.take());
            let submitted = queue.submit(&mut command, required, waits);
            *latest = Some(submitted.clone().unwrap_or_else(|_| {
                // The backend may have taken a part of the command before it refused the rest.
                let begun = queue.streams.unfinished();
                let begun = begun.filter(|_| queue.streams.issued() != issued);
                let previous = previous.and_then(|previous| previous.upgrade());
                scheduler::join(previous.into_iter().chain(begun).collect())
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
        if let Some(Contents { parts, latest, .. }) = contents {
            scheduler::keep_until(latest.into_iter().collect(), parts);
        }
    }
}

impl Drop for ExecutableGraph {
    fn drop(&mut self) {
        self.release_code();
    }
}

impl Part {
    /// Divides commands that are in order. Those of `old` that have not changed are used again, with
    /// what the driver has made of them.
    fn all(queue: &Queue, mut commands: Vec<Arc<Recorded>>, old: &[Self]) -> Result<Vec<Self>> {
        // The commands are in one order by now, so barriers have no more to do.
        commands.retain(|recorded| !matches!(recorded.command, Command::Barrier));
        let start = |commands: &[Arc<Recorded>]| Arc::as_ptr(&commands[0]);
        let old: HashMap<_, _> = old
            .iter()
            .map(|part| (start(part.commands()), part))
            .collect();
        // A command that would block the caller waits in a batch of its own. So does a kernel that
        // spills, since a driver's graph would go on reading staging memory that is reused.
        let joins = |it: &Recorded| it.command.ordering() == Ordering::Stream && !it.spills();
        let part = |commands: &[Arc<Recorded>]| match old.get(&start(commands)) {
            Some(Self::Device(batch))
                if (batch.commands.iter().map(Arc::as_ptr))
                    .eq(commands.iter().map(Arc::as_ptr)) =>
            {
                Ok(Self::Device(batch.clone()))
            }
            _ if commands[0].command.ordering() == Ordering::Host => {
                Ok(Self::Host(commands[0].clone()))
            }
            _ => DeviceBatch::new(queue, commands).map(Self::Device),
        };
        commands
            .chunk_by(|a, b| joins(a) && joins(b))
            .map(part)
            .collect()
    }

    fn commands(&self) -> &[Arc<Recorded>] {
        match self {
            Self::Device(batch) => &batch.commands,
            Self::Host(recorded) => std::slice::from_ref(recorded),
        }
    }

    fn command(&self) -> Result<(Command, &[Arc<Accessor>])> {
        Ok(match self {
            Self::Device(batch) => {
                let command = Command::Batch {
                    batch: batch.clone(),
                    addresses: Vec::new(),
                };
                (command, &batch.required)
            }
            Self::Host(recorded) => (recorded.replica()?, &recorded.required),
        })
    }
}
