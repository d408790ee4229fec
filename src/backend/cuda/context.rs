//! A set of GPUs and their memory.

use super::api::*;
use super::device::{Device, Gpu};
use super::fill::Filler;
use super::program::Program;
use super::stream::Stream;
use crate::backend::shared::memory::Aligner;
use crate::backend::shared::own;
use crate::backend::{self, Code};
use crate::base::abi::UsmKind;
use crate::base::error::Result;
use crate::ensure;
use crate::process::driver_guard;
use std::sync::Arc;

/// The alignment that the driver promises for every allocation.
pub const ALIGNMENT: usize = 256;

pub struct Context {
    /// Host memory is allocated through the first device, and all of them can use it.
    pub devices: Vec<Device>,
    aligner: Aligner,
}

impl Context {
    pub fn new(devices: &[&dyn backend::Device]) -> Self {
        Self {
            devices: devices.iter().map(|&device| *own(device)).collect(),
            aligner: Aligner::default(),
        }
    }

    fn gpu(&self, device: Option<&dyn backend::Device>) -> Result<&'static Gpu> {
        device.map_or(self.devices[0], |device| *own(device)).open()
    }
}

impl backend::Context for Context {
    fn allocate(
        &self,
        device: Option<&dyn backend::Device>,
        kind: UsmKind,
        size: usize,
        alignment: usize,
    ) -> Result<*mut u8> {
        let gpu = self.gpu(device)?;
        let _current = gpu.enter()?;
        self.aligner.allocate(size, alignment, ALIGNMENT, |size| {
            if kind == UsmKind::Shared {
                // The driver would grant it, and fail only when the memory is touched.
                let limit = gpu.device.memory_size()?;
                ensure!(
                    size <= limit,
                    MemoryAllocation,
                    "a shared allocation of {size} bytes exceeds the GPU's {limit}; split it"
                );
            }
            let (mut block, mapped) = (0, MEMHOSTALLOC_PORTABLE | MEMHOSTALLOC_DEVICEMAP);
            // SAFETY: the output is valid, and a context is current.
            let allocated = unsafe {
                match kind {
                    UsmKind::Host => call!(cuMemHostAlloc(&mut block, size, mapped)),
                    UsmKind::Shared => {
                        call!(cuMemAllocManaged(&mut block, size, MEM_ATTACH_GLOBAL))
                    }
                    _ => call!(cuMemAlloc_v2(&mut block, size)),
                }
            };
            let no_memory =
                |cause| crate::error!(MemoryAllocation, "no room for {size} bytes: {cause}");
            allocated.map(|()| block).map_err(no_memory)
        })
    }

    unsafe fn free(
        &self,
        device: Option<&dyn backend::Device>,
        kind: UsmKind,
        pointer: *mut u8,
        _: usize,
    ) -> Result<()> {
        if GUARD.has_ended() {
            return Ok(());
        }
        let _current = self.gpu(device)?.enter()?;
        let block = self.aligner.remove(pointer);
        // SAFETY: the block is of this kind, and nothing uses it.
        unsafe {
            match kind {
                UsmKind::Host => call!(cuMemFreeHost(block)),
                _ => call!(cuMemFree_v2(block)),
            }
        }
    }

    fn free_waits_for_device(&self) -> bool {
        true
    }

    fn create_stream(
        &self,
        device: &dyn backend::Device,
        options: backend::StreamOptions,
    ) -> Result<Box<dyn backend::Stream>> {
        Ok(Box::new(Stream::new(
            self.gpu(Some(device))?,
            options.priority,
        )?))
    }

    fn build(
        &self,
        device: &dyn backend::Device,
        code: &Code<'_>,
    ) -> Result<Arc<dyn backend::Program>> {
        let program = Program::build(self.gpu(Some(device))?, code);
        driver_guard::after_build();
        Ok(Arc::new(program?))
    }

    fn load(
        &self,
        device: &dyn backend::Device,
        code: &Code<'_>,
        machine_code: &[u8],
    ) -> Result<Arc<dyn backend::Program>> {
        let gpu = self.gpu(Some(device))?;
        let program = Program::load(gpu, code, machine_code);
        driver_guard::after_build();
        let program = Arc::new(program?);
        Filler::adopt(gpu, code.bytes, &program)?;
        Ok(program)
    }
}
