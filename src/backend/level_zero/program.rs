//! Modules, from SPIR-V or from a cached native binary.

use super::api::*;
use super::context::Native;
use super::device::Device;
use super::kernel::{self, Kernel};
use crate::backend::shared::handle::{Owned, Raw};
use crate::backend::shared::symbols::Symbols;
use crate::backend::shared::{spirv, text};
use crate::backend::{self, Code, Entry, Format, Owner};
use crate::base::abi::Errc;
use crate::base::error::{Error, Result, c_string};
use crate::error;
use std::ffi::CStr;
use std::ptr::{null, null_mut};
use std::sync::Arc;

pub struct Program {
    module: Owned,
    pub device: Device,
    pub symbols: Symbols,
    log: String,
    /// If the program was made from one of the application's kernels, that kernel. It then has no
    /// other.
    pub imported_kernel: Option<Raw>,
    /// This is set if the module came from the application.
    owner: Option<Owner>,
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

/// Runs a query that is called twice: for the size, and then for the bytes.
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

fn kernel_names(module: ze_module_handle_t) -> Result<Vec<String>> {
    // SAFETY: `list` passes room for `count` names, which live as long as the module.
    unsafe {
        let names = list(null(), |count, names| {
            call!(zeModuleGetKernelNames(module, count, names))
        })?;
        let copy = |name| text(CStr::from_ptr(name).to_bytes());
        Ok(names.into_iter().map(copy).collect())
    }
}

impl Program {
    pub fn build(context: &Arc<Native>, device: &Device, code: &Code<'_>) -> Result<Self> {
        // The input is a copy in both cases, because drivers read it in place and need it aligned.
        let (format, symbols, input) = match code.format {
            Format::Spirv => {
                let features = spirv::Features {
                    float_atomics: device.0.float_atomics,
                    ..Default::default()
                };
                let symbols = spirv::symbols(code.bytes)?;
                (
                    ZE_MODULE_FORMAT_IL_SPIRV,
                    symbols,
                    spirv::adapt(code.bytes, features)?,
                )
            }
            Format::DeviceBinary => {
                let (symbols, binary) = Symbols::unpack(code.bytes)?;
                (ZE_MODULE_FORMAT_NATIVE, symbols, binary.to_vec())
            }
            other => return Err(error!(Build, "Level Zero cannot build {other:?}")),
        };
        let options = c_string(&code.options.join(" "));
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
            imported_kernel: None,
            owner: None,
            _context: context.clone(),
        })
    }

    /// The application's module, with all its kernels or only `kernel`.
    pub fn import(
        context: &Arc<Native>,
        device: &Device,
        module: ze_module_handle_t,
        kernel: Option<ze_kernel_handle_t>,
        owner: &Owner,
    ) -> Result<Self> {
        let names = match kernel {
            // SAFETY: the application vouches for the kernel, and `bytes` passes room for `size` bytes.
            Some(kernel) => vec![text(&bytes(|size, to| unsafe {
                call!(zeKernelGetName(kernel, size, to.cast()))
            })?)],
            None => kernel_names(module)?,
        };
        let kernels = names.into_iter().map(|name| kernel::describe(module, name));
        Ok(Self {
            module: Owned::new(module.cast(), drop),
            device: device.clone(),
            symbols: Symbols {
                kernels: kernels.collect::<Result<_>>()?,
                functions: Vec::new(),
            },
            log: String::new(),
            imported_kernel: kernel.map(|kernel| Raw(kernel.cast())),
            owner: Some(owner.clone()),
            _context: context.clone(),
        })
    }

    pub fn raw(&self) -> ze_module_handle_t {
        self.module.get().cast()
    }
}

impl backend::Program for Program {
    fn kernel_names(&self) -> Result<Option<Vec<String>>> {
        match self.imported_kernel {
            Some(_) => Ok(Some(self.symbols.kernel_names())),
            None => kernel_names(self.raw()).map(Some),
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

    /// The application may destroy its module next, and by then our kernels in it must be gone.
    fn abandon(&self) {
        if self.owner.is_some() {
            super::queue::retire_all();
        }
    }
}
