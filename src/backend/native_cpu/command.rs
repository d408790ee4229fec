//! What a stream holds, and how each kind is spread over threads.

use super::super::{Copy2d, Fill2d, Grid, Kernel, Launch, Signature, Variables};
use super::job::{Cursor, Job, Work};
use super::pool::{Origin, Pool};
use super::program::{CpuKernel, Function};
use super::red_zones::GuardedMemory;
use super::stream::CpuEvent;
use super::task::Task;
use super::{info, memory};
use crate::backend::{HostKernel, ZEROED_SCRATCH};
use crate::base::abi::{ArgumentKind, Chunk, Shape};
use crate::base::error::{Error, Result};
use smallvec::SmallVec;
use std::ops::Range;
use std::ptr;
use std::sync::{Arc, OnceLock};

/// Fewer bytes than this are moved faster than another core can be told about them.
const MEMORY_GRAIN: usize = 128 << 10;

// Boxing `Run` would cost every launch an allocation.
#[allow(clippy::large_enum_variant)]
pub enum Command {
    Run(Run),
    Copy(Copy2d),
    Fill {
        destination: usize,
        pattern: SmallVec<[u8; 128]>,
        count: usize,
        rows: usize,
        pitch: usize,
    },
    RecordTime(Arc<CpuEvent>),
    /// Holds up the stream until another stream's event has completed.
    WaitFor(Arc<CpuEvent>),
}

pub struct Run {
    function: Function,
    takes_list: bool,
    launch: Launch,
    /// The kernel is held only where that is needed, since its reference count would travel between
    /// cores on every launch.
    kernel: Option<Arc<dyn Kernel>>,
}

/// The thread that runs a command, and what it needs to get help.
pub struct Executor<'a> {
    pub pool: &'static Pool,
    pub variables: &'a OnceLock<Arc<dyn Variables>>,
    pub origin: Origin,
    pub cursors: &'a [Cursor],
    pub home: usize,
}

impl Executor<'_> {
    #[inline]
    fn spread(&self, total: usize, grain: usize, work: Work<'_>) {
        if total < 2 * grain || self.cursors.len() == 1 {
            return work(&mut std::iter::once(0..total));
        }
        let threads = self.cursors.len().min(total / grain);
        let job = Job::new(total, grain, &self.cursors[..threads], work);
        self.pool.share(&job, self.origin, self.home);
    }
}

impl Command {
    /// False for the launch of a plain kernel, which owns nothing.
    #[inline]
    pub fn needs_drop(&self) -> bool {
        let Self::Run(run) = self else { return true };
        run.kernel.is_some() || (run.launch.object.as_ref()).is_some_and(HostKernel::needs_drop)
    }

    /// # Safety
    /// The memory that the command names must be valid.
    pub unsafe fn execute(&self, executor: &Executor<'_>) -> Result<()> {
        match self {
            Self::Run(run) => return run.execute(executor),
            Self::Copy(copy) => executor.spread(copy.width * copy.rows, MEMORY_GRAIN, &|chunks| {
                // SAFETY: the caller's promise.
                chunks.for_each(|bytes| unsafe { memory::copy(copy, bytes) });
            }),
            &Self::Fill {
                destination,
                ref pattern,
                count,
                rows,
                pitch,
            } => {
                let fill = Fill2d {
                    destination,
                    pattern,
                    count,
                    rows,
                    pitch,
                };
                executor.spread(
                    count * rows,
                    MEMORY_GRAIN.div_ceil(pattern.len()),
                    &|chunks| {
                        // SAFETY: the caller's promise.
                        chunks.for_each(|part| unsafe { memory::fill_rows(&fill, part) });
                    },
                )
            }
            Self::RecordTime(event) => event.record_time(),
            Self::WaitFor(_) => {}
        }
        Ok(())
    }
}

impl Run {
    /// `code` is the same object as `kernel`, with its own type.
    #[inline(always)]
    pub fn new(kernel: &Arc<dyn Kernel>, code: &CpuKernel, launch: &mut Launch) -> Self {
        let may_fail = launch.grid.shape == Shape::NdRange || launch.local_memory > 0;
        Self {
            function: code.function,
            takes_list: !matches!(code.info().signature, Signature::Object { .. }),
            kernel: (may_fail || code.owns_code()).then(|| kernel.clone()),
            launch: Launch {
                grid: launch.grid,
                local_memory: launch.local_memory,
                local_layout: launch.local_layout,
                object: launch.object.take(),
            },
        }
    }

    fn execute(&self, executor: &Executor<'_>) -> Result<()> {
        let Launch { grid, object, .. } = &self.launch;
        let mut list = SmallVec::<[*const u8; 32]>::new();
        let mut arguments = object.as_ref().map_or(ptr::null(), HostKernel::as_ptr);
        if self.takes_list {
            let described = object.iter().flat_map(|object| &object.arguments);
            list.extend(described.map(|argument| arguments.wrapping_add(argument.offset)));
            arguments = list.as_ptr().cast();
        }
        let arguments = arguments as usize;
        let failure = OnceLock::new();
        let total = units(grid);
        let grain = kernel_grain(grid.shape, total, executor.cursors.len());
        executor.spread(total, grain, &|chunks| {
            if let Err(error) = self.run_chunks(arguments, chunks, executor) {
                _ = failure.set(error);
            }
        });
        match failure.into_inner() {
            Some(error) => {
                self.reset_scratch();
                Err(self.named(&error))
            }
            None => Ok(()),
        }
    }

    /// Runs one thread's part of the launch.
    #[inline]
    fn run_chunks(
        &self,
        arguments: usize,
        chunks: &mut dyn Iterator<Item = Range<usize>>,
        executor: &Executor<'_>,
    ) -> Result<()> {
        let grid = &self.launch.grid;
        let mut guarded = self.launch.local_layout.map(GuardedMemory::new);
        let chunk = Chunk {
            struct_size: size_of::<Chunk>(),
            begin: 0,
            end: 0,
            global: grid.global,
            local: grid.local,
            offset: grid.offset,
            local_memory: ptr::null_mut(),
            dimensions: grid.dimensions,
            vector_level: info::vector_level(),
        };
        let mut task = Task::new(chunk, &executor.pool.depot, executor.variables);
        if let Some(memory) = &mut guarded {
            task.use_local_memory(memory.addresses().start);
        } else if grid.shape == Shape::NdRange || self.launch.local_memory > 0 {
            task.provide_local_memory();
        }
        for part in chunks {
            // SAFETY: the runtime checked that these are the arguments that the kernel takes.
            unsafe { task.run(self.function, arguments as *const _, part) }?;
        }
        Ok(())
    }

    /// A kernel that stopped early may have left a reduction's count in its scratch memory, where
    /// the stream's next kernel must find zeros.
    #[cold]
    fn reset_scratch(&self) {
        let Some(object) = &self.launch.object else {
            return;
        };
        for argument in &object.arguments {
            if argument.kind == ArgumentKind::Scratch {
                let scratch = object.word(argument.offset) as *mut u8;
                // SAFETY: the memory is this launch's, and no thread runs the kernel any more.
                unsafe { scratch.write_bytes(0, ZEROED_SCRATCH) };
            }
        }
    }

    #[cold]
    fn named(&self, error: &Error) -> Error {
        let code = self
            .kernel
            .as_ref()
            .and_then(|kernel| CpuKernel::of(kernel).ok());
        let name = code.map_or("without work-groups", |code| &code.name);
        Error::new(error.code(), format!("kernel {name}: {error}"))
    }
}

/// How many work-items there are, or for an `nd_range` work-groups.
fn units(grid: &Grid) -> usize {
    let items: usize = grid.global.iter().product();
    match grid.shape {
        Shape::NdRange => items / grid.local.iter().product::<usize>(),
        _ => items,
    }
}

/// What is left of a chunk after its last whole vector runs one work-item at a time. So a range is
/// shared in whole vectors of the widest kind, unless it is too short to share evenly in that way.
pub(super) fn kernel_grain(shape: Shape, units: usize, threads: usize) -> usize {
    const LANES: usize = 16;
    match shape {
        Shape::Range if units >= 4 * LANES * threads => LANES,
        _ => 1,
    }
}
