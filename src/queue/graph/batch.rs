//! Consecutive commands of a graph on the device, which are submitted as one command.

use super::{Recorded, append};
use crate::backend::{self, Stream};
use crate::base::error::Result;
use crate::command::{Batch, Ordering, Reporter, Scratch};
use crate::memory::Accessor;
use crate::queue::Queue;
use crate::trace;
use parking_lot::Mutex;
use std::collections::HashMap;
use std::sync::Arc;

pub(super) struct DeviceBatch {
    pub(super) commands: Vec<Arc<Recorded>>,
    /// One accessor for each different use of a buffer, however many commands make it.
    pub(super) required: Vec<Arc<Accessor>>,
    /// For the accessors of each command in turn, which of `required` stands for it.
    positions: Vec<usize>,
    /// A driver's graph gains nothing for one command, and would give every replay the same failure
    /// word.
    is_capturable: bool,
    native: Mutex<Native>,
}

/// The driver's own graph of a batch.
struct Native {
    /// The addresses that it was captured for, once it has been.
    made_for: Option<Vec<usize>>,
    /// `None` if the driver has no such graphs.
    graph: Option<Arc<dyn backend::Replay>>,
    scratch: Scratch,
}

impl DeviceBatch {
    pub(super) fn new(queue: &Queue, commands: &[Arc<Recorded>]) -> Result<Arc<Self>> {
        let (mut required, mut known) = (Vec::new(), HashMap::new());
        let position = |accessor: &Arc<Accessor>| {
            let storage = Arc::as_ptr(&accessor.storage);
            let key = (storage, accessor.range.clone(), accessor.mode as u32);
            *known.entry(key).or_insert_with(|| {
                required.push(accessor.clone());
                required.len() - 1
            })
        };
        let accessors = commands.iter().flat_map(|recorded| &recorded.required);
        let (mut positions, mut own_commands) = (Vec::new(), Vec::new());
        positions.try_reserve_exact(accessors.clone().count())?;
        positions.extend(accessors.map(position));
        append(&mut own_commands, commands)?;
        Ok(Arc::new(Self {
            commands: own_commands,
            required,
            positions,
            is_capturable: commands.len() > 1 && !commands.iter().any(|it| it.can_fail()),
            native: Mutex::new(Native {
                made_for: None,
                graph: None,
                scratch: Scratch::new(queue.streams.pool()),
            }),
        }))
    }
}

impl Batch for DeviceBatch {
    fn ordering(&self) -> Ordering {
        self.commands[0].command.ordering()
    }

    fn add_to(
        &self,
        stream: &dyn Stream,
        addresses: &[usize],
        reporter: Reporter<'_>,
    ) -> Result<()> {
        let Native {
            made_for,
            graph,
            scratch,
        } = &mut *self.native.lock();
        if self.is_capturable && made_for.as_deref() != Some(addresses) {
            // Memory is cleared once, not in every replay.
            for object in self
                .commands
                .iter()
                .filter_map(|recorded| recorded.object.as_ref())
            {
                scratch.prepare(stream, object)?;
            }
            // SAFETY: the graph is replayed only while this batch, its buffers and its scratch live.
            let made = unsafe {
                stream.capture(&mut |capturing| {
                    self.add_commands(capturing, scratch, addresses, reporter)
                })?
            };
            let how = if made.is_some() {
                "as the driver's graph"
            } else {
                "one by one"
            };
            trace!(
                Launch,
                "{} commands of a graph replay {how}",
                self.commands.len()
            );
            (*made_for, *graph) = (Some(addresses.to_vec()), made);
        }
        match graph {
            // SAFETY: as above.
            Some(native) => unsafe { stream.replay(native) },
            None => self.add_commands(stream, scratch, addresses, reporter),
        }
    }
}

impl DeviceBatch {
    fn add_commands(
        &self,
        stream: &dyn Stream,
        scratch: &mut Scratch,
        required: &[usize],
        reporter: Reporter<'_>,
    ) -> Result<()> {
        let addresses = Vec::from_iter(self.positions.iter().map(|position| required[*position]));
        let mut addresses = &addresses[..];
        for recorded in &self.commands {
            let mut command = recorded.replica()?;
            command.bind(addresses);
            command.add_to(stream, scratch, reporter)?;
            addresses = &addresses[recorded.required.len()..];
        }
        Ok(())
    }
}
