//! An OpenCL context and its memory.

use super::api::*;
use super::device::Device;
use super::program::Program;
use super::stream::Stream;
use crate::backend::shared::handle::{Owned, Raw};
use crate::backend::shared::memory::Aligner;
use crate::backend::shared::{own, spirv};
use crate::backend::{self, Code, Context as _};
use crate::base::abi::UsmKind;
use crate::base::error::Result;
use crate::process::driver_guard;
use crate::{ensure, error};
use parking_lot::{Mutex, RwLock};
use std::collections::BTreeMap;
use std::ffi::c_void;
use std::ptr::{null, null_mut};
use std::sync::Arc;

/// The size of `long16`: the largest alignment and fill pattern that every driver takes.
pub const LARGEST_TYPE: usize = 128;

pub struct Context {
    pub handle: Owned,
    pub memory: Arc<Memory>,
    aligner: Aligner,
    /// The flags for an SVM allocation that the host can use.
    fine_grain: cl_svm_mem_flags,
    /// The blocks that hold programs' variables. They outlive the programs, whose kernels may still
    /// be running when those are released.
    variables: Mutex<Vec<usize>>,
}

/// How kernels and commands reach a context's memory.
pub struct Memory {
    /// If this is `None`, memory is SVM, and a kernel must be told of each block that it might
    /// reach.
    pub usm: Option<Usm>,
    /// The size of the block at each address.
    pub blocks: RwLock<BTreeMap<usize, usize>>,
}

impl Memory {
    pub fn holds(&self, address: usize) -> bool {
        let blocks = self.blocks.read();
        let block = blocks.range(..=address).next_back();
        block.is_some_and(|(start, size)| address - start < *size)
    }
}

impl Context {
    pub fn new(platform: Raw, devices: &[&dyn backend::Device]) -> Result<Self> {
        let ids: Vec<_> = devices
            .iter()
            .map(|&device| own::<Device>(device).id.0)
            .collect();
        let properties = [CL_CONTEXT_PLATFORM, platform.0 as cl_context_properties, 0];
        let (properties, count) = (properties.as_ptr(), ids.len() as cl_uint);
        let handle = create!(
            clCreateContext(properties, count, ids.as_ptr(), None, null_mut()),
            clReleaseContext
        )?;
        Ok(Self::around(handle, devices))
    }

    pub fn around(handle: Owned, devices: &[&dyn backend::Device]) -> Self {
        let devices: Vec<&Device> = devices.iter().map(|&device| own(device)).collect();
        let usm = devices.iter().map(|device| device.usm).reduce(Option::and);
        let memory = Memory {
            usm: usm.flatten(),
            blocks: RwLock::default(),
        };
        let atomics = |device: &&Device| device.has_svm(CL_DEVICE_SVM_ATOMICS);
        Self {
            handle,
            memory: Arc::new(memory),
            aligner: Aligner::default(),
            variables: Mutex::default(),
            fine_grain: match devices.iter().all(atomics) {
                true => CL_MEM_SVM_FINE_GRAIN_BUFFER | CL_MEM_SVM_ATOMICS,
                false => CL_MEM_SVM_FINE_GRAIN_BUFFER,
            },
        }
    }

    fn allocate_usm(
        &self,
        usm: &Usm,
        device: cl_device_id,
        kind: UsmKind,
        size: usize,
    ) -> Result<*mut c_void> {
        let (context, alignment) = (self.handle.get(), LARGEST_TYPE as cl_uint);
        let (mut block, mut status) = (null_mut(), CL_SUCCESS);
        let (name, for_device) = match kind {
            UsmKind::Host => {
                return call_extension("clHostMemAllocINTEL", usm.allocate_host, |allocate| {
                    // SAFETY: the context is alive, and the properties may be null.
                    block = unsafe { allocate(context, null(), size, alignment, &mut status) };
                    status
                })
                .map(|()| block);
            }
            UsmKind::Shared => ("clSharedMemAllocINTEL", usm.allocate_shared),
            _ => ("clDeviceMemAllocINTEL", usm.allocate_device),
        };
        call_extension(name, for_device, |allocate| {
            // SAFETY: as above, and the device is the context's.
            block = unsafe { allocate(context, device, null(), size, alignment, &mut status) };
            status
        })?;
        Ok(block)
    }

    fn allocate_block(&self, device: cl_device_id, kind: UsmKind, size: usize) -> Result<usize> {
        let block = match &self.memory.usm {
            Some(usm) => self.allocate_usm(usm, device, kind, size),
            None => {
                let flags = match kind {
                    UsmKind::Device => CL_MEM_READ_WRITE,
                    _ => CL_MEM_READ_WRITE | self.fine_grain,
                };
                let (context, alignment) = (self.handle.get(), LARGEST_TYPE as cl_uint);
                let block = raw!(clSVMAlloc(context, flags, size, alignment))?;
                ensure!(
                    !block.is_null(),
                    MemoryAllocation,
                    "clSVMAlloc found no room for {size} bytes"
                );

                Ok(block)
            }
        };
        let no_memory = |cause| error!(MemoryAllocation, "no room for {size} bytes: {cause}");
        let block = block.map_err(no_memory)? as usize;
        self.memory.blocks.write().insert(block, size);
        Ok(block)
    }

    /// Gives a SPIR-V module's variables a block of device memory. Returns the module that uses it,
    /// or `None` if there are no variables.
    pub fn move_variables(&self, device: &Device, module: &[u8]) -> Result<Option<Vec<u8>>> {
        let allocate = |size, alignment| {
            let block = self.allocate(Some(device), UsmKind::Device, size, alignment)? as usize;
            self.variables.lock().push(block);
            Ok(block as u64)
        };
        let Some(moved) = spirv::move_variables(module, allocate)? else {
            return Ok(None);
        };
        let (raw, to) = (self.handle.get(), moved.address as *mut c_void);
        let (from, size) = (moved.contents.as_ptr().cast(), moved.contents.len());
        let handle = create!(
            clCreateCommandQueueWithProperties(raw, device.id.0, null()),
            clReleaseCommandQueue
        )?;
        let (queue, waits, event) = (handle.get(), null(), null_mut());
        match &self.memory.usm {
            Some(usm) => call_extension("clEnqueueMemcpyINTEL", usm.copy, |copy| {
                // SAFETY: both sides have this size, and the call waits for the copy.
                unsafe { copy(queue, CL_TRUE, to, from, size, 0, waits, event) }
            }),
            None => call!(clEnqueueSVMMemcpy(
                queue, CL_TRUE, to, from, size, 0, waits, event
            )),
        }?;
        Ok(Some(moved.module))
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        for block in std::mem::take(self.variables.get_mut()) {
            // SAFETY: a context ends after its commands.
            let _ = unsafe { self.free(None, UsmKind::Device, block as *mut u8, 0) };
        }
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
        GUARD.check()?;
        let device = device.map_or(null_mut(), |device| own::<Device>(device).id.0);
        let allocate = |size| self.allocate_block(device, kind, size);
        self.aligner
            .allocate(size, alignment, LARGEST_TYPE, allocate)
    }

    unsafe fn free(
        &self,
        _: Option<&dyn backend::Device>,
        _: UsmKind,
        pointer: *mut u8,
        _: usize,
    ) -> Result<()> {
        if GUARD.has_ended() {
            return Ok(());
        }
        let (context, block) = (self.handle.get(), self.aligner.remove(pointer));
        self.memory.blocks.write().remove(&block);
        match &self.memory.usm {
            Some(usm) => call_extension("clMemBlockingFreeINTEL", usm.free, |free| {
                // SAFETY: the block is the context's, and nothing uses it.
                unsafe { free(context, block as *mut c_void) }
            }),
            None => {
                raw!(clSVMFree(context, block as *mut c_void))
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
        Ok(Box::new(Stream::new(self, own(device), options)?))
    }

    fn build(
        &self,
        device: &dyn backend::Device,
        code: &Code<'_>,
    ) -> Result<Arc<dyn backend::Program>> {
        let program = Program::build(self, own(device), code);
        driver_guard::after_build();
        Ok(Arc::new(program?))
    }
}
