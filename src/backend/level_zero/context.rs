//! A Level Zero context and its memory.

use super::api::*;
use super::device::Device;
use super::event::Events;
use super::program::Program;
use super::queue;
use super::stream::Stream;
use crate::backend::shared::handle::{Owned, Raw};
use crate::backend::shared::memory::Aligner;
use crate::backend::shared::own;
use crate::backend::{self, Code};
use crate::base::abi::UsmKind;
use crate::base::error::{self, Result};
use crate::base::foreign::Foreign;
use crate::ensure;
use crate::process::driver_guard;
use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::Arc;

/// The alignment that every allocation asks the driver for.
pub const ALIGNMENT: usize = 128;

pub struct Context {
    pub native: Arc<Native>,
    aligner: Aligner,
    /// The least of its devices' limits on one allocation, which holds for host memory too.
    host_limit: u64,
}

/// Level Zero counts no references, so each object holds its context through one of these.
pub struct Native {
    pub events: Events,
    handle: Owned,
    /// This is set if the context came from the application.
    _owner: Option<Foreign>,
}

impl Native {
    pub fn new(driver: Raw) -> Result<Arc<Self>> {
        let description = blank(ZE_STRUCTURE_TYPE_CONTEXT_DESC);
        // SAFETY: the description is valid, and the context's children hold it.
        let handle = unsafe {
            create!(
                zeContextCreate(driver.0.cast(), &description),
                zeContextDestroy
            )
        }?;
        Ok(Self::around(handle, None))
    }

    pub fn around(handle: Owned, owner: Option<Foreign>) -> Arc<Self> {
        Arc::new(Self {
            events: Events::default(),
            handle,
            _owner: owner,
        })
    }

    pub fn raw(&self) -> ze_context_handle_t {
        self.handle.get().cast()
    }

    pub fn allocate(
        &self,
        device: ze_device_handle_t,
        kind: UsmKind,
        size: usize,
    ) -> Result<usize> {
        let on_host = blank(ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC);
        let on_device = blank(ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC);
        let (context, mut block) = (self.raw(), null_mut());
        // SAFETY: the descriptions and the output are valid.
        let allocated = unsafe {
            match kind {
                UsmKind::Host => call!(zeMemAllocHost(
                    context, &on_host, size, ALIGNMENT, &mut block
                )),
                UsmKind::Shared => call!(zeMemAllocShared(
                    context, &on_device, &on_host, size, ALIGNMENT, device, &mut block
                )),
                _ => call!(zeMemAllocDevice(
                    context, &on_device, size, ALIGNMENT, device, &mut block
                )),
            }
        };
        let explain = |cause: error::Error| {
            error::Error::new(
                cause.code(),
                format!("cannot allocate {size} bytes: {cause}"),
            )
        };
        allocated.map(|()| block as usize).map_err(explain)
    }

    /// Whether the address is in USM, and not in ordinary host memory.
    pub fn is_usm(&self, address: usize) -> Result<bool> {
        let mut facts: ze_memory_allocation_properties_t =
            blank(ZE_STRUCTURE_TYPE_MEMORY_ALLOCATION_PROPERTIES);
        let (context, pointer) = (self.raw(), address as *const c_void);
        // SAFETY: the output is valid, and this query takes any pointer.
        unsafe {
            call!(zeMemGetAllocProperties(
                context,
                pointer,
                &mut facts,
                null_mut()
            ))
        }?;
        Ok(facts.type_ != ZE_MEMORY_TYPE_UNKNOWN)
    }

    /// # Safety
    /// `allocate` returned the block, and nothing uses it.
    pub unsafe fn free(&self, block: usize) -> Result<()> {
        if GUARD.has_ended() {
            return Ok(());
        }
        // SAFETY: the caller's promise.
        unsafe { call!(zeMemFree(self.raw(), block as *mut c_void)) }
    }
}

impl Drop for Native {
    fn drop(&mut self) {
        for block in self.events.timestamp_blocks() {
            // SAFETY: a pending event would still hold the context.
            let _ = unsafe { self.free(block) };
        }
    }
}

impl Context {
    pub fn new(native: Arc<Native>, devices: &[&dyn backend::Device]) -> Self {
        let limit =
            |&device: &&dyn backend::Device| own::<Device>(device).0.general.maxMemAllocSize;
        Self {
            native,
            aligner: Aligner::default(),
            host_limit: devices.iter().map(limit).min().unwrap_or(0),
        }
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        queue::sweep(None);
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
        let device = device.map(|device| own::<Device>(device));
        let limit = device.map_or(self.host_limit, |device| device.0.general.maxMemAllocSize);
        let allocate = |size| {
            // The specification leaves this check to the caller.
            ensure!(
                size as u64 <= limit,
                MemoryAllocation,
                "an allocation of {size} bytes exceeds the device's max_mem_alloc_size of {limit}; \
                 split it"
            );
            self.native
                .allocate(device.map_or(null_mut(), Device::raw), kind, size)
        };
        self.aligner.allocate(size, alignment, ALIGNMENT, allocate)
    }

    unsafe fn free(
        &self,
        _: Option<&dyn backend::Device>,
        _: UsmKind,
        pointer: *mut u8,
        _: usize,
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.native.free(self.aligner.remove(pointer)) }
    }

    fn create_stream(
        &self,
        device: &dyn backend::Device,
        options: backend::StreamOptions,
    ) -> Result<Box<dyn backend::Stream>> {
        Ok(Box::new(Stream::new(
            &self.native,
            own(device),
            options.priority,
        )?))
    }

    fn build(
        &self,
        device: &dyn backend::Device,
        code: &Code<'_>,
    ) -> Result<Arc<dyn backend::Program>> {
        let program = Program::build(&self.native, own(device), code);
        driver_guard::after_build();
        Ok(Arc::new(program?))
    }
}
