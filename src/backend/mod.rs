//! What the runtime asks of a backend. Backends translate; they don't validate or schedule.
//!
//! The runtime has checked ranges, sizes, aspects and arguments before it calls, and hands a backend
//! only objects that the same backend made. A backend's error names the native call that failed.

mod cuda;
mod host_kernel;
mod interop;
mod level_zero;
pub mod native_cpu;
mod opencl;
mod plugin;
mod program;
mod shared;
mod stream;

pub use host_kernel::{Argument, HostKernel, ZEROED_SCRATCH};
pub use interop::*;
pub use native_cpu::{LocalLayout, ensure_host_can_hold};
pub use program::*;
pub use stream::*;

use crate::base::abi::{BackendKind, DeviceInfo, HardwareInfo, PeerAccess, PlatformInfo, UsmKind};
use crate::base::error::Result;
use std::any::Any;
use std::sync::Arc;

/// Returns the backends, in the order in which their devices are listed.
pub fn all() -> Vec<Box<dyn Backend>> {
    let mut all = vec![
        native_cpu::backend(),
        opencl::backend(),
        level_zero::backend(),
        cuda::backend(),
    ];
    plugin::add_to(&mut all);
    all
}

/// One kind of driver. Making a backend does not load its driver.
pub trait Backend: Send + Sync {
    fn kind(&self) -> BackendKind;
    /// Its name, as `ONEAPI_DEVICE_SELECTOR` spells it.
    fn name(&self) -> &str;
    /// Every format that one of its devices might take, known without loading a driver.
    fn formats(&self) -> &[Format];
    /// Loads the driver. Called at most once.
    fn discover(&self) -> Discovery;
}

#[derive(Default)]
pub struct Discovery {
    pub platforms: Vec<Arc<dyn Platform>>,
    /// Why there is no device, or why one was left out: the cause and the cure.
    pub notes: Vec<String>,
}

pub trait Platform: Send + Sync {
    /// The runtime never asks for `BackendName`.
    fn info(&self, key: PlatformInfo) -> String;
    /// A platform has at least one device.
    fn devices(&self) -> Vec<Arc<dyn Device>>;
    fn create_context(&self, devices: &[&dyn Device]) -> Result<Arc<dyn Context>>;
    fn interop(&self) -> Option<&dyn Interop> {
        None
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Text(String),
    List(Vec<u64>),
    Number(u64),
}

pub trait Device: Any + Send + Sync {
    /// The runtime asks once for each key and keeps the answer, except that it asks for
    /// `FreeMemory` each time, and only of a device with that aspect.
    fn info(&self, key: DeviceInfo) -> Result<Value>;
    /// Returns `None` if the driver cannot tell. The device has an aspect for each answer.
    fn hardware(&self, _key: HardwareInfo) -> Option<Vec<u64>> {
        None
    }
    fn accepts(&self, format: Format) -> bool;
    /// Whether the device is new enough for this code, whose format it accepts. It builds nothing.
    fn support(&self, _code: &Code<'_>) -> Support {
        Support::Full
    }
    /// The architectures whose machine code it runs, by the names that images give them. Its own
    /// comes first, and the rest in the order in which it prefers them.
    fn architectures(&self) -> Vec<String> {
        Vec::new()
    }
    /// Names what the backend changes in code before this device's driver builds it. Cache keys
    /// cover it.
    fn code_changes(&self) -> Vec<&'static str> {
        Vec::new()
    }
    fn behavior(&self) -> Behavior;
    /// Whether its streams honour [`Launch::local_layout`].
    fn takes_local_layout(&self) -> bool {
        false
    }
    /// `peer` is another device of the same platform.
    fn can_access_peer(&self, _peer: &dyn Device, _access: PeerAccess) -> Result<bool> {
        Ok(false)
    }
    /// Lets this device's kernels use the peer's device memory, or stops that. The runtime calls it
    /// only for a peer that the device can access, and only to make a change.
    fn set_peer_access(&self, _peer: &dyn Device, _enabled: bool) -> Result<()> {
        unreachable!("a backend that can access peers also enables that")
    }
}

/// Each text says what the code needs that the device lacks, and the cure.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Support {
    Full,
    /// The driver makes no promise, so only building the code can tell.
    Unpromised(String),
    Lacking(String),
}

/// What the scheduler needs to know about a device.
#[derive(Clone, Copy, Debug, Default)]
pub struct Behavior {
    /// The driver counts on waiting threads to do part of the work. With few cores, a command may
    /// not start beside a long kernel until some thread waits for it.
    pub works_in_waits: bool,
    /// Kernels work on ordinary host memory at full speed, so a buffer needs no second copy.
    pub uses_host_memory: bool,
    /// [`Stream::wait_for_event`] works, for events of the same context. Without it, an
    /// out-of-order queue has only one stream.
    pub waits_for_events: bool,
    /// A copy or fill that involves memory that is not USM, or a copy within host memory, returns
    /// only after the stream's earlier work.
    pub pageable_copies_block: bool,
    /// [`Stream::copy`] can read the memory of any device of the platform, in any context. Without
    /// it, a buffer moves between two devices through the host.
    pub copies_between_devices: bool,
}

/// A backend's context. It outlives its streams, programs and allocations.
pub trait Context: Any + Send + Sync {
    /// `size` is not zero and `alignment` is a power of two. Host memory has no device.
    fn allocate(
        &self,
        device: Option<&dyn Device>,
        kind: UsmKind,
        size: usize,
        alignment: usize,
    ) -> Result<*mut u8>;

    /// # Safety
    /// `pointer` came from `allocate` with these arguments, and nothing uses it any more.
    unsafe fn free(
        &self,
        device: Option<&dyn Device>,
        kind: UsmKind,
        pointer: *mut u8,
        size: usize,
    ) -> Result<()>;

    /// Whether `free` may wait for work that does not use the memory, or hold up new work meanwhile.
    fn free_waits_for_device(&self) -> bool {
        false
    }

    fn create_stream(&self, device: &dyn Device, options: StreamOptions)
    -> Result<Box<dyn Stream>>;

    /// Fails with `Errc::Build` and the compiler's log.
    fn build(&self, device: &dyn Device, code: &Code<'_>) -> Result<Arc<dyn Program>>;

    /// Makes the same program as `build` from what the code was assembled into, and compiles nothing.
    /// The machine code is for one of [`Device::architectures`].
    fn load(&self, _: &dyn Device, _: &Code<'_>, _machine_code: &[u8]) -> Result<Arc<dyn Program>> {
        unreachable!("a backend that names architectures also loads their code")
    }
}
