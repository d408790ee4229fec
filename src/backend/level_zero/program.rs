//! Modules, from SPIR-V or from a cached native binary.

use super::api::*;
use super::context::Native;
use super::device::Device;
use super::kernel::Kernel;
use crate::abi::Errc;
use crate::backend::shared::{handle::Owned, spirv, symbols::Symbols, text};
use crate::backend::{self, Code, Entry, Format};
use crate::error;
use crate::error::{Error, Result, c_string};
use std::ffi::CStr;
use std::ptr::{null, null_mut};
use std::sync::Arc;

pub struct Program {
    module: Owned,
    pub device: Device,
    pub symbols: Symbols,
    log: String,
    _context: Arc<Native>,
}

/// Level Zero has no query for this, so the device is asked to build a module that needs it.
pub fn builds_indirect_calls(device: &Device) -> bool {
    let code = Code {
        format: Format::Spirv,
        bytes: &spirv::indirect_call(),
        symbols: &[],
        options: &[],
        includes: &[],
    };
    let context = Native::new(device.0.driver.handle);
    context.is_ok_and(|context| Program::build(&context, device, &code).is_ok())
}

/// A two-call query for bytes.
fn bytes(ask: impl Fn(*mut usize, *mut u8) -> Result<()>) -> Result<Vec<u8>> {
    let mut size = 0;
    ask(&mut size, null_mut())?;
    let mut bytes = vec![0; size];
    ask(&mut size, bytes.as_mut_ptr())?;
    bytes.truncate(size);
    Ok(bytes)
}

/// Reads a build log, and destroys it.
fn take_log(log: ze_module_build_log_handle_t) -> String {
    if log.is_null() {
        return String::new();
    }
    // SAFETY: the log is ours, and `bytes` passes room for `size` bytes.
    unsafe {
        let _log = owned!(log, zeModuleBuildLogDestroy);
        let read = bytes(|size, to| call!(zeModuleBuildLogGetString(log, size, to.cast())));
        text(&read.unwrap_or_default())
    }
}

impl Program {
    pub fn build(context: &Arc<Native>, device: &Device, code: &Code<'_>) -> Result<Self> {
        let (format, (symbols, input)) = match code.format {
            Format::Spirv => (
                ZE_MODULE_FORMAT_IL_SPIRV,
                (spirv::symbols(code.bytes)?, code.bytes),
            ),
            Format::DeviceBinary => (ZE_MODULE_FORMAT_NATIVE, Symbols::unpack(code.bytes)?),
            other => return Err(error!(Build, "Level Zero cannot build {other:?}")),
        };
        // A copy, because drivers read the input in place and need it aligned.
        let (input, options) = (input.to_vec(), c_string(&code.options.join(" ")));
        let description = ze_module_desc_t {
            format,
            inputSize: input.len(),
            pInputModule: input.as_ptr(),
            pBuildFlags: options.as_ptr(),
            ..blank(ZE_STRUCTURE_TYPE_MODULE_DESC)
        };
        let (mut module, mut log) = (null_mut(), null_mut());
        // SAFETY: the description and the outputs are valid. Kernels hold the program, and streams
        // hold the kernels that they run.
        let built = unsafe {
            call!(zeModuleCreate(
                context.raw(),
                device.raw(),
                &description,
                &mut module,
                &mut log
            ))
            .map(|()| owned!(module, zeModuleDestroy))
        };
        let log = take_log(log);
        let with_log = |cause: Error| match cause.code() {
            Errc::MemoryAllocation => cause,
            _ => error!(Build, "{cause}\n{log}"),
        };
        Ok(Self {
            module: built.map_err(with_log)?,
            device: device.clone(),
            symbols,
            log,
            _context: context.clone(),
        })
    }

    pub fn raw(&self) -> ze_module_handle_t {
        self.module.get().cast()
    }
}

impl backend::Program for Program {
    fn kernel_names(&self) -> Result<Option<Vec<String>>> {
        // SAFETY: `list` passes room for `count` names, which live as long as the module.
        unsafe {
            let names = list(null(), |count, names| {
                call!(zeModuleGetKernelNames(self.raw(), count, names))
            })?;
            let copy = |name| text(CStr::from_ptr(name).to_bytes());
            Ok(Some(names.into_iter().map(copy).collect()))
        }
    }

    fn kernel(self: Arc<Self>, entry: &Entry) -> Result<Arc<dyn backend::Kernel>> {
        Ok(Arc::new(Kernel::new(self, entry)?))
    }

    fn function(&self, symbol: &str) -> Result<Option<u64>> {
        let (name, mut address) = (c_string(symbol), null_mut());
        // SAFETY: the name ends in a NUL, and the output is valid.
        match unsafe {
            status!(zeModuleGetFunctionPointer(
                self.raw(),
                name.as_ptr(),
                &mut address
            ))
        }? {
            ZE_RESULT_ERROR_INVALID_FUNCTION_NAME => return Ok(None),
            status => check("zeModuleGetFunctionPointer", status)?,
        }
        // For a kernel's name, drivers succeed with no address.
        Ok((!address.is_null()).then_some(address as u64))
    }

    fn binary(&self) -> Result<Option<Vec<u8>>> {
        // SAFETY: `bytes` passes room for `size` bytes.
        let binary =
            bytes(|size, to| unsafe { call!(zeModuleGetNativeBinary(self.raw(), size, to)) })?;
        Ok(self.symbols.pack(&binary))
    }

    fn log(&self) -> String {
        self.log.clone()
    }
}
