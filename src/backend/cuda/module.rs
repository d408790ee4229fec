//! The driver's modules, and its compiler.

use super::api::*;
use super::device::Gpu;
use crate::backend::KernelInfo;
use crate::backend::shared::handle::Raw;
use crate::backend::shared::text;
use crate::base::error::{Result, c_string};
use crate::error;
use crate::process::driver_guard;
use std::ffi::{c_int, c_uint};
use std::ptr::{null, null_mut};

const LOG_SIZE: usize = 1 << 16;

/// Code that is loaded on a GPU. That GPU's context must be current for each of its functions.
pub struct Module {
    pub gpu: &'static Gpu,
    pub handle: Raw,
}

/// Compiles PTX into the current context, and returns the module and the compiler's remarks.
pub fn compile(source: &str, most_registers: Option<usize>) -> Result<(Raw, String)> {
    let (mut remarks, mut errors) = (vec![0u8; LOG_SIZE], vec![0u8; LOG_SIZE]);
    let mut options = vec![
        JIT_INFO_LOG_BUFFER,
        JIT_INFO_LOG_BUFFER_SIZE_BYTES,
        JIT_ERROR_LOG_BUFFER,
        JIT_ERROR_LOG_BUFFER_SIZE_BYTES,
    ];
    let buffers = [&mut remarks, &mut errors].map(|log| log.as_mut_ptr() as usize);
    let mut values = vec![buffers[0], LOG_SIZE, buffers[1], LOG_SIZE];
    options.extend(most_registers.map(|_| JIT_MAX_REGISTERS));
    values.extend(most_registers);
    let (source, mut module) = (c_string(source), Raw::default());
    // SAFETY: the source ends in a NUL, and each buffer has the size that follows it.
    let loaded = unsafe {
        call!(cuModuleLoadDataEx(
            &mut module.0,
            source.as_ptr(),
            options.len() as c_uint,
            options.as_mut_ptr(),
            values.as_mut_ptr()
        ))
    };
    loaded.map_err(|cause| error!(Build, "{cause}\n{}", text(&errors)))?;
    Ok((module, text(&remarks)))
}

pub fn get_function(module: Raw, name: &str) -> Result<Raw> {
    let (name, mut function) = (c_string(name), Raw::default());
    // SAFETY: the module is loaded, and the name ends in a NUL.
    unsafe {
        call!(cuModuleGetFunction(
            &mut function.0,
            module.0,
            name.as_ptr()
        ))
    }?;
    Ok(function)
}

/// Compiles PTX into machine code. It loads nothing, so it neither waits for the GPU nor holds it up.
pub fn assemble(gpu: &Gpu, source: &str) -> Result<Vec<u8>> {
    let (_current, source, mut link) = (gpu.enter()?, c_string(source), null_mut());
    let mut errors = vec![0u8; LOG_SIZE];
    let mut options = [JIT_ERROR_LOG_BUFFER, JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
    let mut values = [errors.as_mut_ptr() as usize, LOG_SIZE];
    let (length, mut code, mut size) = (source.as_bytes_with_nul().len(), null(), 0);
    // SAFETY: the options and the log outlive the link, and the code is copied before the link ends.
    let assembled = unsafe {
        call!(cuLinkCreate_v2(
            2,
            options.as_mut_ptr(),
            values.as_mut_ptr(),
            &mut link
        ))?;
        let assembled = call!(cuLinkAddData_v2(
            link,
            JIT_INPUT_PTX,
            source.as_ptr(),
            length,
            null(),
            0,
            null_mut(),
            null_mut()
        ))
        .and_then(|()| call!(cuLinkComplete(link, &mut code, &mut size)))
        .map(|()| std::slice::from_raw_parts(code, size).to_vec());
        call!(cuLinkDestroy(link)).and(assembled)
    };
    driver_guard::after_build();
    assembled.map_err(|cause| error!(Build, "{cause}\n{}", text(&errors)))
}

impl Module {
    pub fn load(gpu: &'static Gpu, machine_code: &[u8]) -> Result<Self> {
        // The driver reads the ELF file's words in place.
        let mut aligned = vec![0u64; machine_code.len().div_ceil(size_of::<u64>())];
        let mut handle = Raw::default();
        // SAFETY: `aligned` has room for the copy. The file is as ptxas wrote it, and the driver keeps
        // no pointer into it.
        unsafe {
            let start = aligned.as_mut_ptr().cast::<u8>();
            start.copy_from_nonoverlapping(machine_code.as_ptr(), machine_code.len());
            call!(cuModuleLoadDataEx(
                &mut handle.0,
                start.cast(),
                0,
                null_mut(),
                null_mut()
            ))
        }?;
        Ok(Self { gpu, handle })
    }

    /// Finds a kernel and asks what it needs.
    pub fn prepare(&self, symbol: &str) -> Result<(Raw, KernelInfo)> {
        let (device, function) = (self.gpu.device, get_function(self.handle, symbol)?);
        let get = |attribute| {
            let mut value = 0;
            // SAFETY: the output is valid, and the function is loaded.
            unsafe { call!(cuFuncGetAttribute(&mut value, attribute, function.0)) }
                .map(|()| value as usize)
        };
        let warp = device.get(Attribute::WarpSize);
        let info = KernelInfo {
            max_group_size: get(FUNC_MAX_THREADS_PER_BLOCK)?,
            preferred_group_multiple: warp,
            sub_group_size: warp as u32,
            private_memory: get(FUNC_LOCAL_SIZE_BYTES)?,
            local_memory: get(FUNC_SHARED_SIZE_BYTES)?,
            ..KernelInfo::default()
        };
        // Without this a launch gets at most 48 KiB. It raises a limit, and reserves nothing.
        let most = device.local_memory_size().saturating_sub(info.local_memory) as c_int;
        // SAFETY: the function is loaded.
        unsafe {
            call!(cuFuncSetAttribute(
                function.0,
                FUNC_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                most
            ))
        }?;
        Ok((function, info))
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        self.gpu.release(self.handle);
    }
}
