//! The one command type. A handler builds it, a queue orders it, and a stream or a host thread
//! runs it.
//!
//! A command has been checked by the time that it is submitted. Only the addresses of its accessors
//! are still unknown, and [`Command::bind`] fills those in.

mod failures;
mod host;
mod launch;
mod memory;
mod region;
mod ring;
mod scratch;

pub use failures::{Failures, Reporter};
pub use host::{HostCall, HostFunction, HostKind};
pub use launch::{KernelLaunch, Slots, fill_slots};
pub use memory::{Binding, Copies, CopyCommand, FillCommand};
pub use region::Region;
pub use scratch::Scratch;

use crate::backend::{HostKernel, NativeEvent, Stream};
use crate::base::error::Result;
use std::sync::{Arc, OnceLock};

/// A timed native event, once its command has been issued.
pub type Timestamp = Arc<OnceLock<Arc<dyn NativeEvent>>>;

// Boxing the launch would cost every submission an allocation.
#[allow(clippy::large_enum_variant)]
#[derive(Default)]
pub enum Command {
    /// It does no work, and only takes its place on a stream.
    #[default]
    Nothing,
    /// Like `Nothing`, and every later command of the queue waits for it.
    Barrier,
    /// A barrier that notes the device's time.
    ProfilingTag(Timestamp),
    Launch(KernelLaunch),
    Copy(CopyCommand),
    Fill(FillCommand),
    Prefetch {
        address: usize,
        size: usize,
    },
    Advise {
        address: usize,
        size: usize,
        advice: i32,
    },
    /// Part of a command graph, and the addresses of its accessors.
    Batch {
        batch: Arc<dyn Batch>,
        addresses: Vec<usize>,
    },
    Host(HostFunction),
    /// Brings the accessor at this position to the host. The transfers that it waits for do that.
    UpdateHost(usize),
    /// It completes as soon as its dependencies have.
    Join,
}

/// How a command is made to run after its dependencies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ordering {
    /// The device keeps the order, so the dependencies need only have been issued to streams.
    Stream,
    /// The dependencies must be complete before it is issued to a stream. The driver would
    /// otherwise block the thread that issues it.
    IdleStream,
    /// The dependencies must be complete, and it goes to no stream.
    Host,
}

/// Consecutive commands of a graph, which go to a stream as one.
pub trait Batch: Send + Sync {
    fn ordering(&self) -> Ordering;
    fn add_to(
        &self,
        stream: &dyn Stream,
        addresses: &[usize],
        reporter: Reporter<'_>,
    ) -> Result<()>;
}

impl Command {
    #[inline]
    pub fn ordering(&self) -> Ordering {
        match self {
            Self::Copy(CopyCommand { ordering, .. }) | Self::Fill(FillCommand { ordering, .. }) => {
                *ordering
            }
            Self::Batch { batch, .. } => batch.ordering(),
            Self::Host(function) if function.kind == HostKind::Native => Ordering::Stream,
            Self::Host(_) | Self::UpdateHost(_) | Self::Join => Ordering::Host,
            Self::Nothing
            | Self::Barrier
            | Self::ProfilingTag(_)
            | Self::Launch(_)
            | Self::Prefetch { .. }
            | Self::Advise { .. } => Ordering::Stream,
        }
    }

    /// Takes the address of each accessor that the command requires, in the handler's order.
    #[inline]
    pub fn bind(&mut self, found: &[usize]) {
        match self {
            Self::Launch(launch) => launch.bind(found),
            Self::Copy(CopyCommand {
                copies, binding, ..
            })
            | Self::Fill(FillCommand {
                rows: copies,
                binding,
                ..
            }) => binding.apply(copies, found),
            Self::Batch { addresses, .. } | Self::Host(HostFunction { addresses, .. }) => {
                *addresses = found.to_vec()
            }
            _ => {}
        }
    }

    /// Adds the command's work to a stream. The caller runs a host function itself.
    #[inline(always)]
    pub fn add_to(
        &mut self,
        stream: &dyn Stream,
        scratch: &mut Scratch,
        reporter: Reporter<'_>,
    ) -> Result<()> {
        match self {
            Self::Launch(launch) => launch.add_to(stream, scratch, reporter),
            Self::ProfilingTag(time) => stream.record_event(true).map(|it| drop(time.set(it))),
            Self::Copy(copy) => copy.add_to(stream),
            Self::Fill(fill) => fill.add_to(stream),
            Self::Batch { batch, addresses } => batch.add_to(stream, addresses, reporter),
            Self::Prefetch { size: 0, .. } | Self::Advise { size: 0, .. } => Ok(()),
            Self::Prefetch { address, size } => stream.prefetch(*address, *size),
            Self::Advise {
                address,
                size,
                advice,
            } => stream.advise(*address, *size, *advice),
            Self::Nothing | Self::Barrier | Self::Host(_) | Self::UpdateHost(_) | Self::Join => {
                Ok(())
            }
        }
    }

    /// The same command again, for a replay of a graph. A launch gets a replica of `object`.
    pub fn replica(&self, object: Option<&Arc<HostKernel>>) -> Result<Self> {
        Ok(match *self {
            Self::Nothing => Self::Nothing,
            Self::Barrier | Self::ProfilingTag(_) => Self::Barrier,
            Self::Launch(ref launch) => Self::Launch(launch.replica(object)?),
            Self::Copy(ref copy) => Self::Copy(copy.clone()),
            Self::Fill(ref fill) => Self::Fill(fill.clone()),
            Self::Prefetch { address, size } => Self::Prefetch { address, size },
            Self::Advise {
                address,
                size,
                advice,
            } => Self::Advise {
                address,
                size,
                advice,
            },
            Self::Batch { ref batch, .. } => Self::Batch {
                batch: batch.clone(),
                addresses: Vec::new(),
            },
            Self::Host(ref function) => Self::Host(function.clone()),
            Self::UpdateHost(position) => Self::UpdateHost(position),
            Self::Join => Self::Join,
        })
    }

    /// Its category and name in the timeline.
    pub fn describe(&self) -> (&'static str, String) {
        let bytes = |runs: &Copies| runs.iter().map(|run| run.width * run.rows).sum::<usize>();
        match self {
            Self::Launch(launch) => ("kernel", launch.kernel().name.clone()),
            Self::Copy(copy) => ("copy", format!("copy {} bytes", bytes(&copy.copies))),
            Self::Fill(fill) => ("fill", format!("fill {} bytes", bytes(&fill.rows))),
            Self::Batch { .. } => ("graph", "graph".into()),
            Self::Prefetch { .. } | Self::Advise { .. } => ("hint", "memory hint".into()),
            _ => ("empty", "empty command".into()),
        }
    }
}
