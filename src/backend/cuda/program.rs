//! Modules, from PTX or from machine code, and their kernels.

use super::api::*;
use super::device::Gpu;
use super::ptx;
use crate::backend::shared::arguments::{self, Argument};
use crate::backend::shared::handle::Raw;
use crate::backend::shared::symbols::Symbols;
use crate::backend::shared::{text, tiles};
use crate::backend::{self, Code, Entry, Format, KernelInfo, Launch};
use crate::base::error::{Result, c_string};
use crate::{ensure, error};
use oxsycl_image::Word;
use smallvec::SmallVec;
use std::ffi::{c_int, c_uint, c_void};
use std::fmt::Write;
use std::ptr::null_mut;
use std::sync::Arc;

const LOG_SIZE: usize = 1 << 16;
/// A variable with this prefix before a function's name holds that function's address.
const ADDRESS_OF: &str = "__oxsycl_address_of_";

pub struct Program {
    gpu: &'static Gpu,
    pub module: Raw,
    symbols: Symbols,
    log: String,
}

pub struct Kernel {
    program: Arc<Program>,
    pub function: Raw,
    /// The specialized versions of the kernel. Only those that can take every launch that
    /// `function` can are kept.
    versions: Vec<(Raw, Vec<Word>)>,
    entry: Entry,
    info: KernelInfo,
}

/// Compiles PTX into the current context, and returns the module and the compiler's remarks.
pub fn compile(source: &str) -> Result<(Raw, String)> {
    let (mut remarks, mut errors) = (vec![0u8; LOG_SIZE], vec![0u8; LOG_SIZE]);
    let mut options = [
        JIT_INFO_LOG_BUFFER,
        JIT_INFO_LOG_BUFFER_SIZE_BYTES,
        JIT_ERROR_LOG_BUFFER,
        JIT_ERROR_LOG_BUFFER_SIZE_BYTES,
    ];
    let buffers = [&mut remarks, &mut errors].map(|log| log.as_mut_ptr() as usize);
    let mut values = [buffers[0], LOG_SIZE, buffers[1], LOG_SIZE];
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

/// # Safety
/// The function's context is current, and `arguments` point at values of its parameters' sizes.
#[inline]
pub unsafe fn launch_function(
    function: Raw,
    groups: [usize; 3],
    group: [usize; 3],
    local_memory: usize,
    stream: Raw,
    arguments: &[*const c_void],
) -> Result<()> {
    let ([gx, gy, gz], [x, y, z]) = (groups.map(|n| n as c_uint), group.map(|n| n as c_uint));
    let (local, arguments) = (local_memory as c_uint, arguments.as_ptr());
    // SAFETY: the caller's promise. The driver copies the values before it returns.
    unsafe {
        call!(cuLaunchKernel(
            function.0,
            gx,
            gy,
            gz,
            x,
            y,
            z,
            local,
            stream.0,
            arguments,
            null_mut()
        ))
    }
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
        let (module, log) = compile(&source)?;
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
            log,
        })
    }

    /// `code` is the PTX that the machine code was assembled from. The program gives no addresses of
    /// device functions, which only source builds are asked for.
    pub fn load(gpu: &'static Gpu, code: &Code<'_>, machine_code: &[u8]) -> Result<Self> {
        let symbols = Symbols {
            functions: Vec::new(),
            ..ptx::symbols(&String::from_utf8_lossy(code.bytes))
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
            log: String::new(),
        };
        // As in `build`, but a driver may refuse machine code only now, and the PTX may still work.
        for kernel in &program.symbols.kernels {
            get_function(module, &kernel.name)?;
        }
        Ok(program)
    }

    /// Finds a kernel and asks what it needs. The context is current.
    fn prepare(&self, symbol: &str) -> Result<(Raw, KernelInfo)> {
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

impl Kernel {
    fn new(program: Arc<Program>, entry: &Entry) -> Result<Self> {
        let (symbol, entry) = program.symbols.resolve(entry)?;
        let _current = program.gpu.enter()?;
        let (function, info) = program.prepare(&entry.symbol)?;
        let info = KernelInfo {
            signature: entry.signature.clone(),
            required_group_size: symbol.required_group_size,
            sub_group_size: entry.sub_group_size.unwrap_or(info.sub_group_size),
            ..info
        };
        let mut versions = Vec::new();
        for version in &entry.versions {
            let (function, own) = program.prepare(&version.symbol)?;
            if own.max_group_size >= info.max_group_size && own.local_memory <= info.local_memory {
                versions.push((function, version.words.clone()));
            }
        }
        Ok(Self {
            program,
            function,
            versions,
            entry,
            info,
        })
    }

    /// The first specialized version whose conditions the launch's object meets, or else the
    /// general code.
    #[inline]
    fn function_for(&self, launch: &Launch) -> Raw {
        let holds = |word: &Word| {
            let object = launch.object.as_ref();
            object.is_some_and(|object| object.word(word.offset) as u64 & word.mask == word.value)
        };
        let suited = self
            .versions
            .iter()
            .find(|(_, words)| words.iter().all(holds));
        suited.map_or(self.function, |(function, _)| *function)
    }

    /// # Safety
    /// The kernel's context is current, and the launch's arguments suit its signature.
    #[inline]
    pub unsafe fn launch(&self, stream: Raw, launch: &Launch) -> Result<()> {
        let (grid, entry, limits) = (&launch.grid, &self.entry, &self.program.gpu.limits);
        ensure!(
            entry.takes_bounds || grid.offset == [0; 3],
            FeatureNotSupported,
            "CUDA has no global offset, so kernel {} cannot take one; pass it as an argument",
            entry.symbol
        );
        let group = tiles::group_size(grid, entry, &self.info, limits);
        let function = self.function_for(launch);
        tiles::for_each(grid, entry, group, limits.groups, |bounds, mut groups| {
            if entry.strides {
                groups = tiles::thin(groups, grid.dimensions as usize, limits);
            }
            let mut values = SmallVec::<[*const c_void; 16]>::new();
            arguments::for_each(entry, launch, bounds, |_, argument| {
                let (Argument::Value(at, _) | Argument::Pointer(at, _) | Argument::Local(at, _)) =
                    argument;
                values.push(at);
                Ok(())
            })?;
            let local = launch.local_memory;
            // SAFETY: the caller's promise.
            unsafe { launch_function(function, groups, group, local, stream, &values) }
        })
    }
}

impl backend::Kernel for Kernel {
    fn info(&self) -> &KernelInfo {
        &self.info
    }
}
