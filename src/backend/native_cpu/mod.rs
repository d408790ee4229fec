//! The host's own processor, which needs no driver.
//!
//! A `stream` is a backlog of commands that any one thread at a time may claim and run: a worker of
//! the `pool`, or a thread that is waiting for it. Whoever runs a kernel offers it as a `job`, whose
//! chunks other threads share. Each thread's part is a `task`, with a `stack` of its own. A `group`
//! with barriers runs on `fiber`s.

mod backlog;
mod cgroup;
mod command;
mod fiber;
pub mod group;
mod info;
mod job;
mod memory;
mod overflow;
mod pool;
mod program;
mod red_zones;
mod schedule;
mod stack;
mod stream;
pub mod switch;
pub mod task;
#[cfg(test)]
mod tests;
mod thread;
mod timeline;

pub use memory::ensure_host_can_hold;
pub use red_zones::LocalLayout;

use super::{
    Backend, Behavior, Code, Context, Device, Discovery, Format, Platform, Program, Stream, Value,
};
use crate::base::abi::{BackendKind, DeviceInfo, HardwareInfo, PlatformInfo, UsmKind};
use crate::base::error::Result;
use std::sync::Arc;

const FORMATS: [Format; 2] = [Format::HostSymbols, Format::HostLibrary];

/// The backend, its platform, its device and any of its contexts: none of them has state.
struct Cpu;

pub fn backend() -> Box<dyn Backend> {
    Box::new(Cpu)
}

impl Backend for Cpu {
    fn kind(&self) -> BackendKind {
        BackendKind::NativeCpu
    }

    fn name(&self) -> &str {
        "native_cpu"
    }

    fn formats(&self) -> &[Format] {
        &FORMATS
    }

    fn discover(&self) -> Discovery {
        Discovery {
            platforms: vec![Arc::new(Cpu)],
            notes: Vec::new(),
        }
    }
}

impl Platform for Cpu {
    fn info(&self, key: PlatformInfo) -> String {
        info::platform(key).into()
    }

    fn devices(&self) -> Vec<Arc<dyn Device>> {
        vec![Arc::new(Cpu)]
    }

    fn create_context(&self, _: &[&dyn Device]) -> Result<Arc<dyn Context>> {
        Ok(Arc::new(Cpu))
    }
}

impl Device for Cpu {
    fn info(&self, key: DeviceInfo) -> Result<Value> {
        info::device(key)
    }

    fn hardware(&self, key: HardwareInfo) -> Option<Vec<u64>> {
        info::hardware(key)
    }

    fn accepts(&self, format: Format) -> bool {
        FORMATS.contains(&format)
    }

    fn behavior(&self) -> Behavior {
        Behavior {
            works_in_waits: false,
            uses_host_memory: true,
            waits_for_events: true,
            pageable_copies_block: false,
            copies_between_devices: false,
        }
    }

    fn takes_local_layout(&self) -> bool {
        true
    }
}

impl Context for Cpu {
    fn allocate(
        &self,
        _: Option<&dyn Device>,
        _: UsmKind,
        size: usize,
        alignment: usize,
    ) -> Result<*mut u8> {
        memory::allocate(size, alignment)
    }

    unsafe fn free(
        &self,
        _: Option<&dyn Device>,
        _: UsmKind,
        pointer: *mut u8,
        _: usize,
    ) -> Result<()> {
        // SAFETY: it came from `posix_memalign`, in `memory::allocate`.
        unsafe { libc::free(pointer.cast()) };
        Ok(())
    }

    fn create_stream(
        &self,
        _: &dyn Device,
        options: super::StreamOptions,
    ) -> Result<Box<dyn Stream>> {
        Ok(Box::new(stream::CpuStream::new(options.priority)?))
    }

    fn build(&self, _: &dyn Device, code: &Code<'_>) -> Result<Arc<dyn Program>> {
        program::load(code)
    }
}
