//! Modules, from PTX or from machine code.

use super::api::*;
use super::device::Gpu;
use super::extract::extract;
use super::kernel::Kernel;
use super::ptx;
use super::refit::Fit;
use crate::backend::shared::handle::Raw;
use crate::backend::shared::symbols::Symbols;
use crate::backend::shared::text;
use crate::backend::{self, Code, Entry, Format, KernelInfo};
use crate::base::error::{Result, c_string};
use crate::{ensure, error};
use std::ffi::{c_int, c_uint};
use std::fmt::Write;
use std::ptr::null_mut;
use std::sync::Arc;

const LOG_SIZE: usize = 1 << 16;
/// A variable with this prefix before a function's name holds that function's address.
const ADDRESS_OF: &str = "__oxsycl_address_of_";

pub struct Program {
    pub gpu: &'static Gpu,
    pub module: Raw,
    pub symbols: Symbols,
    /// The PTX, for refits.
    source: String,
    log: String,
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

impl Program {
    pub fn build(gpu: &'static Gpu, code: &Code<'_>) -> Result<Self> {
        let format = code.format;
        ensure!(format == Format::Ptx, Build, "CUDA cannot build {format:?}");
        ensure!(
            code.options.is_empty(),
            Invalid,
            "PTX takes no build options, but was given {:?}; remove them",
            code.options
        );
        let source = String::from_utf8_lossy(code.bytes);
        let mut source = source.trim_start_matches('\u{feff}').to_owned();
        let symbols = ptx::symbols(&source);
        // The driver has no query for a device function's address, but it does fill in variables.
        for name in &symbols.functions {
            let _ = write!(
                source,
                "\n.visible .global .u64 {ADDRESS_OF}{name} = {name};\n"
            );
        }
        let _current = gpu.enter()?;
        gpu.unload_released()?;
        let (module, log) = compile(&source, None)?;
        // The driver loads a kernel when it is first asked for, and may wait for the whole GPU then.
        // That would block a submission behind other streams' work, so all of them are loaded now.
        for name in symbols.kernel_names() {
            // A failure comes again, with its error, if the kernel is ever used.
            let _ = get_function(module, &name);
        }
        Ok(Self {
            gpu,
            module,
            symbols,
            source,
            log,
        })
    }

    /// `code` is the PTX that the machine code was assembled from. The program gives no addresses of
    /// device functions, which only source builds are asked for.
    pub fn load(gpu: &'static Gpu, code: &Code<'_>, machine_code: &[u8]) -> Result<Self> {
        let source = String::from_utf8_lossy(code.bytes).into_owned();
        let symbols = Symbols {
            functions: Vec::new(),
            ..ptx::symbols(&source)
        };
        // The driver reads the ELF file's words in place.
        let mut aligned = vec![0u64; machine_code.len().div_ceil(size_of::<u64>())];
        let (_current, mut module) = (gpu.enter()?, Raw::default());
        gpu.unload_released()?;
        // SAFETY: `aligned` has room for the copy. The file is as ptxas wrote it, and the driver keeps
        // no pointer into it.
        unsafe {
            let start = aligned.as_mut_ptr().cast::<u8>();
            start.copy_from_nonoverlapping(machine_code.as_ptr(), machine_code.len());
            call!(cuModuleLoadDataEx(
                &mut module.0,
                start.cast(),
                0,
                null_mut(),
                null_mut()
            ))
        }?;
        let program = Self {
            gpu,
            module,
            symbols,
            source,
            log: String::new(),
        };
        // As in `build`, but a driver may refuse machine code only now, and the PTX may still work.
        for kernel in &program.symbols.kernels {
            get_function(module, &kernel.name)?;
        }
        Ok(program)
    }

    /// Compiles one of its kernels again, as a program of its own. The context is current.
    pub fn refit(&self, symbol: &str, fit: Fit) -> Result<Self> {
        let alone = extract(&self.source, &[symbol]);
        let alone =
            alone.ok_or_else(|| error!(Build, "the PTX of kernel {symbol} is cut short"))?;
        let (module, log) = compile(&fit.transpose(&alone), fit.registers)?;
        Ok(Self {
            gpu: self.gpu,
            module,
            symbols: Symbols::default(),
            source: String::new(),
            log,
        })
    }

    /// Finds a kernel and asks what it needs. The context is current.
    pub fn prepare(&self, symbol: &str) -> Result<(Raw, KernelInfo)> {
        let (device, function) = (self.gpu.device, get_function(self.module, symbol)?);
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

impl Drop for Program {
    fn drop(&mut self) {
        self.gpu.release(self.module);
    }
}

impl backend::Program for Program {
    fn kernel_names(&self) -> Result<Option<Vec<String>>> {
        Ok(Some(self.symbols.kernel_names()))
    }

    fn kernel(self: Arc<Self>, entry: &Entry) -> Result<Arc<dyn backend::Kernel>> {
        Ok(Arc::new(Kernel::new(self, entry)?))
    }

    fn function(&self, symbol: &str) -> Result<Option<u64>> {
        if !self.symbols.functions.iter().any(|name| name == symbol) {
            return Ok(None);
        }
        let _current = self.gpu.enter()?;
        let name = c_string(&format!("{ADDRESS_OF}{symbol}"));
        let (mut variable, mut size, mut address) = (0, 0, 0u64);
        // SAFETY: the outputs are valid, and the variable has 8 bytes.
        unsafe {
            call!(cuModuleGetGlobal_v2(
                &mut variable,
                &mut size,
                self.module.0,
                name.as_ptr()
            ))?;
            call!(cuMemcpy(
                &raw mut address as usize,
                variable,
                size_of::<u64>()
            ))?;
        }
        Ok(Some(address))
    }

    fn binary(&self) -> Result<Option<Vec<u8>>> {
        // The driver keeps its own cache of compiled PTX.
        Ok(None)
    }

    fn log(&self) -> String {
        self.log.clone()
    }
}
