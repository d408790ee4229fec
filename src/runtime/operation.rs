//! Work for a device, with every address known.

use super::memory::Block;
use super::recording::Run;
use super::scratch::Scratch;
use crate::backend::{Copy2d, Launch, Stream};
use crate::error::Result;
use crate::host_kernel::HostKernel;
use crate::program::Executable;
use crate::trace;
use smallvec::SmallVec;
use std::sync::Arc;

pub(super) type Copies = SmallVec<[Copy2d; 1]>;
pub(super) type Pattern = SmallVec<[u8; 16]>;

// Boxing the launch would cost every submission an allocation.
#[allow(clippy::large_enum_variant)]
pub(super) enum Operation {
    /// Only takes its place in the order.
    Nothing,
    Launch {
        executable: Arc<Executable>,
        launch: Launch,
        /// The table of specialization constants, if the kernel takes one.
        constants: Vec<u8>,
    },
    Copy(Copies),
    /// To or from a device variable's instance, which its library may not outlive.
    CopyVariable(Copies, Arc<Block>),
    /// Only the destinations of `runs` count.
    Fill {
        runs: Copies,
        pattern: Pattern,
    },
    Prefetch {
        address: usize,
        size: usize,
    },
    Advise {
        address: usize,
        size: usize,
        advice: i32,
    },
    /// Part of a graph, and the addresses of its accessors.
    Replay {
        run: Arc<Run>,
        addresses: Vec<usize>,
    },
}

impl Operation {
    /// Takes the launch's object.
    pub fn launch(executable: &Arc<Executable>, launch: &mut Launch, constants: Vec<u8>) -> Self {
        Self::Launch {
            executable: executable.clone(),
            launch: Launch {
                object: launch.object.take(),
                ..*launch
            },
            constants,
        }
    }

    /// Its category and name in the timeline.
    pub fn describe(&self) -> (&'static str, String) {
        let bytes = |runs: &Copies| runs.iter().map(|run| run.width * run.rows).sum::<usize>();
        match self {
            Self::Launch { executable, .. } => ("kernel", executable.name.clone()),
            Self::Copy(runs) | Self::CopyVariable(runs, _) => {
                ("copy", format!("copy {} bytes", bytes(runs)))
            }
            Self::Fill { runs, .. } => ("fill", format!("fill {} bytes", bytes(runs))),
            Self::Replay { .. } => ("graph", "graph".into()),
            Self::Prefetch { .. } | Self::Advise { .. } => ("hint", "memory hint".into()),
            Self::Nothing => ("empty", "empty command".into()),
        }
    }

    /// The same work again. A launch gets a replica of `object`.
    pub fn replica(&self, object: Option<&Arc<HostKernel>>) -> Result<Self> {
        Ok(match self {
            Self::Nothing => Self::Nothing,
            Self::Launch {
                executable,
                launch,
                constants,
            } => Self::Launch {
                executable: executable.clone(),
                launch: Launch {
                    object: object.map(HostKernel::replica).transpose()?,
                    ..*launch
                },
                constants: constants.clone(),
            },
            Self::Copy(copies) => Self::Copy(copies.clone()),
            Self::CopyVariable(copies, instance) => {
                Self::CopyVariable(copies.clone(), instance.clone())
            }
            Self::Fill { runs, pattern } => Self::Fill {
                runs: runs.clone(),
                pattern: pattern.clone(),
            },
            &Self::Prefetch { address, size } => Self::Prefetch { address, size },
            &Self::Advise {
                address,
                size,
                advice,
            } => Self::Advise {
                address,
                size,
                advice,
            },
            Self::Replay { run, addresses } => Self::Replay {
                run: run.clone(),
                addresses: addresses.clone(),
            },
        })
    }

    #[inline]
    pub fn add_to(&mut self, stream: &dyn Stream, scratch: &mut Scratch) -> Result<()> {
        match self {
            Self::Nothing | Self::Prefetch { size: 0, .. } | Self::Advise { size: 0, .. } => Ok(()),
            Self::Replay { run, addresses } => run.add_to(stream, addresses),
            Self::Launch {
                executable,
                launch,
                constants,
            } => self::launch(stream, scratch, executable, launch, constants),
            // SAFETY: as in `launch`.
            Self::Copy(copies) | Self::CopyVariable(copies, _) => copies
                .iter()
                .try_for_each(|copy| unsafe { stream.copy(copy) }),
            Self::Fill { runs, pattern } => runs.iter().try_for_each(|run| {
                (0..run.rows).try_for_each(|row| {
                    let destination = run.destination + row * run.destination_pitch;
                    // SAFETY: as in `launch`.
                    unsafe { stream.fill(destination, pattern, run.width / pattern.len()) }
                })
            }),
            Self::Prefetch { address, size } => stream.prefetch(*address, *size),
            Self::Advise {
                address,
                size,
                advice,
            } => stream.advise(*address, *size, *advice),
        }
    }
}

#[inline(always)]
pub(super) fn launch(
    stream: &dyn Stream,
    scratch: &mut Scratch,
    executable: &Executable,
    launch: &mut Launch,
    constants: &[u8],
) -> Result<()> {
    if let Some(object) = launch
        .object
        .as_mut()
        .filter(|object| !object.arguments.is_empty())
    {
        scratch.supply(stream, object, constants)?;
    }
    let global = &launch.grid.global[..launch.grid.dimensions as usize];
    trace!(Launch, "{} over {global:?}", executable.name);
    // SAFETY: buffers keep their memory until their events complete, scratch memory lives with the
    // lane, and other pointers are the user's promise.
    unsafe { stream.launch(&executable.code, launch) }
}
