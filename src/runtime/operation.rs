//! Work for a device, with every address known.

use super::scratch::Scratch;
use crate::backend::{Copy2d, Launch, Stream};
use crate::error::Result;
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
}

impl Operation {
    #[inline]
    pub fn add_to(&mut self, stream: &dyn Stream, scratch: &mut Scratch) -> Result<()> {
        match self {
            Self::Nothing => Ok(()),
            Self::Launch {
                executable,
                launch,
                constants,
            } => {
                if let Some(object) = launch
                    .object
                    .as_mut()
                    .filter(|object| !object.arguments.is_empty())
                {
                    scratch.supply(stream, object, constants)?;
                }
                let global = &launch.grid.global[..launch.grid.dimensions as usize];
                trace!(Launch, "{} over {global:?}", executable.name);
                // SAFETY: buffers keep their memory until their events complete, scratch memory lives
                // with the lane, and other pointers are the user's promise. Likewise below.
                unsafe { stream.launch(&executable.code, launch) }
            }
            // SAFETY: as above.
            Self::Copy(copies) => copies
                .iter()
                .try_for_each(|copy| unsafe { stream.copy(copy) }),
            Self::Fill { runs, pattern } => runs.iter().try_for_each(|run| {
                (0..run.rows).try_for_each(|row| {
                    let destination = run.destination + row * run.destination_pitch;
                    // SAFETY: as above.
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
