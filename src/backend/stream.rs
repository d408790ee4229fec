//! In-order streams of device work.

use super::Kernel;
use crate::backend::{HostKernel, LocalLayout};
use crate::base::abi::Shape;
use crate::base::error::Result;
use std::any::Any;
use std::sync::Arc;

/// Work starts without any further call, and runs in the order in which it was added.
///
/// The runtime adds work from one thread at a time, with its locks held, so those methods neither
/// wait for the device nor run the user's code. `finish` and events are used from any thread at any
/// time. Dropping a stream neither waits nor cancels.
///
/// # Safety
/// For the unsafe methods: the memory that the work names stays valid until it has run.
#[allow(clippy::missing_safety_doc)]
pub trait Stream: Any + Send + Sync {
    /// A backend that needs the object after it returns takes it out of `launch`.
    unsafe fn launch(&self, kernel: &Arc<dyn Kernel>, launch: &mut Launch) -> Result<()>;
    /// Either side is ordinary host memory or an allocation of this context, or one of another
    /// context if the device has `Behavior::copies_between_devices`. The copy is never empty.
    unsafe fn copy(&self, copy: &Copy2d) -> Result<()>;
    /// Writes `pattern`, of any length, `count` times. The fill is never empty.
    unsafe fn fill(&self, destination: usize, pattern: &[u8], count: usize) -> Result<()>;
    /// Fills a rectangle, which is never empty. By default it makes one `fill` for each row.
    unsafe fn fill_rows(&self, fill: &Fill2d<'_>) -> Result<()> {
        // SAFETY: the caller's promise.
        (0..fill.rows)
            .try_for_each(|row| unsafe { self.fill(fill.row(row), fill.pattern, fill.count) })
    }
    /// Whether the driver allocated this memory, for another context or for the application's
    /// native code. The host may be unable to touch it. See `Behavior::pageable_copies_block`, without
    /// which the runtime never asks.
    fn is_driver_memory(&self, _address: usize) -> bool {
        false
    }
    /// A hint that a shared allocation will be used on the device.
    fn prefetch(&self, _address: usize, _size: usize) -> Result<()> {
        Ok(())
    }
    /// A hint whose meaning is the backend's.
    fn advise(&self, _address: usize, _size: usize, _advice: i32) -> Result<()> {
        Ok(())
    }
    /// Records the launches, copies, fills and hints that `work` adds to the stream that it is
    /// given, as a graph of the driver's. None of them runs. Returns `None` if the driver has no
    /// graphs, or none for this work.
    unsafe fn capture(
        &self,
        _work: &mut dyn FnMut(&dyn Stream) -> Result<()>,
    ) -> Result<Option<Arc<dyn Replay>>> {
        Ok(None)
    }
    /// Adds a graph that `capture` made on any stream of the same context and device.
    unsafe fn replay(&self, _graph: &Arc<dyn Replay>) -> Result<()> {
        unreachable!("a backend that captures also replays")
    }
    /// Called once, before any launch. Only kernels that run on the host's processor need it.
    fn use_variables(&self, _variables: Arc<dyn Variables>) {}
    /// Gives the calling thread, which is about to run a host task, the state that native calls on
    /// the stream's device need.
    fn prepare_thread(&self) -> Result<()> {
        Ok(())
    }
    /// Calls `work`, which adds the application's own commands to the stream through the native API.
    /// They run after the stream's earlier work, and later work and events come after them. The
    /// runtime holds no lock during the call, so another thread may be adding work meanwhile.
    fn add_native_work(&self, work: &mut dyn FnMut() -> Result<()>) -> Result<()> {
        work()
    }
    /// An event that completes with all the work added so far.
    fn record_event(&self, timed: bool) -> Result<Arc<dyn NativeEvent>>;
    /// Makes later work wait for another stream's event. See `Behavior::waits_for_events`.
    fn wait_for_event(&self, event: &Arc<dyn NativeEvent>) -> Result<()>;
    /// Waits for the work added before the call. Fails if some of it failed.
    fn finish(&self) -> Result<()>;
}

#[derive(Clone, Copy, Default)]
pub struct StreamOptions {
    /// Only a stream that was made with this is asked for timed events, unless its device has
    /// `Aspect::ExtOneapiQueueProfilingTag`.
    pub timed: bool,
    pub priority: Priority,
}

/// A hint about which stream's work a busy device should start first. A backend may ignore it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Priority {
    Low,
    #[default]
    Normal,
    High,
}

/// The device variables of a stream's context and device.
pub trait Variables: Send + Sync {
    /// The address of the device's instance of the host object at `variable`. Running kernels may
    /// call this.
    fn address_of(&self, variable: usize, size: usize) -> Result<usize>;
}

/// A graph that the driver has recorded. It may outlive its stream, and may be dropped while it
/// runs. Its replays never overlap.
pub trait Replay: Any + Send + Sync {}

/// A point in a stream's work, which completes with the work before it. It may outlive its stream.
pub trait NativeEvent: Any + Send + Sync {
    fn is_complete(&self) -> Result<bool>;
    /// Fails if some of the work before it failed.
    fn wait(&self) -> Result<()>;
    /// When a timed event completed, on [`crate::clock`]. The runtime asks only after `wait`.
    fn time(&self) -> Result<u64>;
}

/// Arrays are in SYCL's order, hold `dimensions` values and are padded with sizes of 1 and
/// offsets of 0. A single task is one item in one dimension.
#[derive(Clone, Copy, Debug)]
pub struct Grid {
    pub shape: Shape,
    pub dimensions: u32,
    pub global: [usize; 3],
    /// The work-group size. It has a meaning only for `Shape::NdRange`.
    pub local: [usize; 3],
    /// Only a kernel with a parameter list has an offset here. A function object carries its own.
    pub offset: [usize; 3],
}

/// One launch of a kernel. It has at least one work-item.
pub struct Launch {
    pub grid: Grid,
    /// Bytes of local memory for each work-group. Its start must be aligned to 128.
    pub local_memory: usize,
    /// Under AddressSanitizer, the local memory is laid out like this instead, with red zones.
    pub local_layout: Option<&'static LocalLayout>,
    /// The kernel object, with every address filled in. `Signature::Object` takes it whole; other
    /// signatures take `HostKernel::arguments` one by one.
    pub object: Option<HostKernel>,
}

/// `rows` runs of `width` bytes. The pitches mean nothing when there is one row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Copy2d {
    pub destination: usize,
    pub source: usize,
    pub width: usize,
    pub rows: usize,
    pub destination_pitch: usize,
    pub source_pitch: usize,
}

/// `rows` runs of `count` copies of `pattern`. The pitch is in bytes.
#[derive(Clone, Copy, Debug)]
pub struct Fill2d<'a> {
    pub destination: usize,
    pub pattern: &'a [u8],
    pub count: usize,
    pub rows: usize,
    pub pitch: usize,
}

impl<'a> Fill2d<'a> {
    pub fn contiguous(destination: usize, pattern: &'a [u8], count: usize) -> Self {
        Self {
            destination,
            pattern,
            count,
            rows: 1,
            pitch: pattern.len() * count,
        }
    }

    /// The size of a row in bytes.
    pub fn width(&self) -> usize {
        self.pattern.len() * self.count
    }

    /// The address of a row.
    pub fn row(&self, index: usize) -> usize {
        self.destination + index * self.pitch
    }
}

impl Grid {
    /// The product of some sizes, or `usize::MAX` if that overflows.
    #[inline]
    pub fn volume(sizes: &[usize]) -> usize {
        sizes.iter().fold(1, |all, &size| all.saturating_mul(size))
    }

    pub const SINGLE_TASK: Self = Self {
        shape: Shape::SingleTask,
        dimensions: 1,
        global: [1; 3],
        local: [1; 3],
        offset: [0; 3],
    };

    /// One of the arrays as drivers want it: fastest dimension first, with the padding still last.
    pub fn fastest_first(&self, mut sizes: [usize; 3]) -> [usize; 3] {
        sizes[..self.dimensions as usize].reverse();
        sizes
    }
}

impl Copy2d {
    pub fn contiguous(destination: usize, source: usize, width: usize) -> Self {
        Self {
            destination,
            source,
            width,
            rows: 1,
            destination_pitch: width,
            source_pitch: width,
        }
    }
}
