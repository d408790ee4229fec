//! Builds SPIR-V, OpenCL C and cached binaries.

use super::api::*;
use super::context::{Context, Memory};
use super::device::Device;
use super::features::Driver;
use super::kernel::{self, Kernel};
use crate::backend::shared::handle::{Owned, Raw};
use crate::backend::shared::symbols::Symbols;
use crate::backend::shared::{spirv, text};
use crate::backend::{self, Code, Entry, Format, Owner};
use crate::base::abi::Errc;
use crate::base::error::{Error, Result, c_string};
use crate::error;
use opencl3::program::{get_program_build_data, get_program_data};
use parking_lot::Mutex;
use std::collections::HashMap;
use std::ffi::{CStr, CString, c_char};
use std::ptr::{null, null_mut};
use std::sync::Arc;

/// Makes the driver remember which parameters are pointers.
pub const ARGUMENT_INFO: &CStr = c"-cl-kernel-arg-info";

pub struct Program {
    /// If the program was made from one of the application's kernels, that kernel. It then has no
    /// other.
    pub imported_kernel: Option<Raw>,
    /// A copy of that kernel to make more from, if the driver no longer knows `handle`.
    pub template: Option<Mutex<Owned>>,
    pub handle: Owned,
    pub device: Device,
    pub memory: Arc<Memory>,
    pub symbols: Symbols,
    log: String,
    /// The sub-group sizes that kernels require, if the driver cannot tell them.
    pub sub_group_sizes: HashMap<String, u32>,
    /// Each kernel has a twin, for work-groups whose fastest dimension is 1.
    pub has_twins: bool,
    /// Its code has addresses of this process in it, so its binary is of no use later.
    holds_addresses: bool,
    /// This is set if the program was made from the application's objects.
    _owner: Option<Owner>,
}

/// One build: its target, and what the compiler has said so far.
pub struct Build<'a> {
    pub context: &'a Context,
    pub device: &'a Device,
    options: CString,
    log: String,
    sub_group_sizes: HashMap<String, u32>,
    has_twins: bool,
    holds_addresses: bool,
}

impl Program {
    pub fn build(context: &Context, device: &Device, code: &Code<'_>) -> Result<Self> {
        let quote = |option: &String| match option.contains(char::is_whitespace) {
            true => format!("\"{option}\""),
            false => option.clone(),
        };
        let mut options: Vec<_> = code.options.iter().map(quote).collect();
        if code.format == Format::OpenClC {
            options.push(text(ARGUMENT_INFO.to_bytes()));
        }
        let mut build = Build::new(context, device);
        build.options = c_string(&options.join(" "));
        let (handle, symbols) = match code.format {
            Format::Spirv => build.spirv(code.bytes),
            Format::OpenClC => build.source(code),
            Format::DeviceBinary => build.binary(code.bytes),
            other => Err(error!(Build, "OpenCL cannot build {other:?}")),
        }?;
        Ok(build.into_program(handle, symbols, None))
    }
}

impl<'a> Build<'a> {
    pub fn new(context: &'a Context, device: &'a Device) -> Self {
        Self {
            context,
            device,
            options: CString::default(),
            log: String::new(),
            sub_group_sizes: HashMap::new(),
            has_twins: false,
            holds_addresses: false,
        }
    }

    pub fn into_program(self, handle: Owned, symbols: Symbols, owner: Option<&Owner>) -> Program {
        Program {
            imported_kernel: None,
            template: None,
            handle,
            device: self.device.clone(),
            memory: self.context.memory.clone(),
            symbols,
            log: self.log,
            sub_group_sizes: self.sub_group_sizes,
            has_twins: self.has_twins,
            holds_addresses: self.holds_addresses,
            _owner: owner.cloned(),
        }
    }

    fn spirv(&mut self, bytes: &[u8]) -> Result<(Owned, Symbols)> {
        let symbols = spirv::symbols(bytes)?;
        if self.device.driver == Driver::Pocl {
            self.sub_group_sizes = spirv::required_sub_group_sizes(bytes);
        }
        let features = self.device.features();
        self.has_twins = features.needs_twins;
        let mut module = spirv::adapt(bytes, features)?;
        if self.device.lacks_program_variables()
            && let Some(moved) = self.context.move_variables(self.device, &module)?
        {
            (module, self.holds_addresses) = (moved, true);
        }
        let program = create!(
            clCreateProgramWithIL(
                self.context.handle.get(),
                module.as_ptr().cast(),
                module.len()
            ),
            clReleaseProgram
        );
        Ok((self.finish(program, self.options.as_ptr())?, symbols))
    }

    fn binary(&mut self, packed: &[u8]) -> Result<(Owned, Symbols)> {
        let (symbols, binary) = Symbols::unpack(packed)?;
        // A copy, because drivers read the binary's header in place and need it aligned.
        let binary = binary.to_vec();
        let (size, start) = (binary.len(), binary.as_ptr());
        let program = create!(
            clCreateProgramWithBinary(
                self.context.handle.get(),
                1,
                &self.device.id.0,
                &size,
                &start,
                null_mut()
            ),
            clReleaseProgram
        );
        // Only a null pointer is sure to mean the options that the binary was built with.
        Ok((self.finish(program, null())?, symbols))
    }

    fn source(&mut self, code: &Code<'_>) -> Result<(Owned, Symbols)> {
        let program = self.text(&String::from_utf8_lossy(code.bytes));
        let program = match code.includes {
            [] => self.finish(program, self.options.as_ptr())?,
            includes => self.compile_and_link(&program?, includes)?,
        };
        describe(&program).map(|symbols| (program, symbols))
    }

    fn text(&self, source: &str) -> Result<Owned> {
        // The line end makes an empty file a valid one.
        let source = c_string(&format!("{}\n", source.trim_start_matches('\u{feff}')));
        create!(
            clCreateProgramWithSource(self.context.handle.get(), 1, &source.as_ptr(), null()),
            clReleaseProgram
        )
    }

    fn finish(&mut self, program: Result<Owned>, options: *const c_char) -> Result<Owned> {
        let program = program.map_err(|cause| self.failure(&cause))?;
        let built = call!(clBuildProgram(
            program.get(),
            1,
            &self.device.id.0,
            options,
            None,
            null_mut()
        ));
        self.conclude(program.get(), built).map(|()| program)
    }

    /// Only the two-step build takes include files from memory.
    fn compile_and_link(
        &mut self,
        program: &Owned,
        includes: &[(String, String)],
    ) -> Result<Owned> {
        let files = includes.iter().map(|(_, contents)| self.text(contents));
        let files = files.collect::<Result<Vec<_>>>()?;
        let names: Vec<_> = includes.iter().map(|(name, _)| c_string(name)).collect();
        let raw_files: Vec<_> = files.iter().map(Owned::get).collect();
        let raw_names: Vec<_> = names.iter().map(|name| name.as_ptr()).collect();
        let compiled = call!(clCompileProgram(
            program.get(),
            1,
            &self.device.id.0,
            self.options.as_ptr(),
            files.len() as cl_uint,
            raw_files.as_ptr(),
            raw_names.as_ptr(),
            None,
            null_mut()
        ));
        self.conclude(program.get(), compiled)?;
        self.link(&[program.get()])
    }

    pub fn link(&mut self, parts: &[cl_program]) -> Result<Owned> {
        // A failed link may still return a program, which holds the log.
        let mut status = CL_SUCCESS;
        let linked = raw!(clLinkProgram(
            self.context.handle.get(),
            1,
            &self.device.id.0,
            c"".as_ptr(),
            parts.len() as cl_uint,
            parts.as_ptr(),
            None,
            null_mut(),
            &mut status
        ))?;
        let linked = owned!(linked, clReleaseProgram);
        self.conclude(linked.get(), check("clLinkProgram", status))?;
        Ok(linked)
    }

    pub fn conclude(&mut self, program: cl_program, outcome: Result<()>) -> Result<()> {
        let log = query("clGetProgramBuildInfo", || {
            get_program_build_data(program, self.device.id.0, CL_PROGRAM_BUILD_LOG)
        });
        let log = text(&log.unwrap_or_default());
        self.log = format!("{}\n{log}", self.log).trim().to_owned();
        outcome.map_err(|cause| self.failure(&cause))
    }

    fn failure(&self, cause: &Error) -> Error {
        let code = match cause.code() {
            code @ (Errc::Invalid | Errc::MemoryAllocation) => code,
            _ => Errc::Build,
        };
        Error::new(code, format!("{cause}\n{}", self.log))
    }
}

pub fn describe(program: &Owned) -> Result<Symbols> {
    let names = kernel_names(program)?;
    let describe = |name: &String| kernel::describe(kernel::create(program, name)?.get(), name);
    let kernels = names.iter().map(describe);
    Ok(Symbols {
        kernels: kernels.collect::<Result<_>>()?,
        functions: Vec::new(),
    })
}

fn data(program: &Owned, name: cl_program_info) -> Result<Vec<u8>> {
    query("clGetProgramInfo", || get_program_data(program.get(), name))
}

fn kernel_names(program: &Owned) -> Result<Vec<String>> {
    let names = text(&data(program, CL_PROGRAM_KERNEL_NAMES)?);
    let names = names.split_terminator(';');
    let own = names.filter(|name| !name.starts_with(spirv::TWIN_PREFIX));
    Ok(own.map(str::to_owned).collect())
}

impl backend::Program for Program {
    fn kernel_names(&self) -> Result<Option<Vec<String>>> {
        match self.imported_kernel {
            Some(_) => Ok(Some(self.symbols.kernel_names())),
            None => kernel_names(&self.handle).map(Some),
        }
    }

    fn kernel(self: Arc<Self>, entry: &Entry) -> Result<Arc<dyn backend::Kernel>> {
        Ok(Arc::new(Kernel::new(self, entry)?))
    }

    fn function(&self, symbol: &str) -> Result<Option<u64>> {
        let get = self.device.get_function_pointer.ok_or_else(|| {
            error!(
                FeatureNotSupported,
                "this OpenCL driver gives no addresses of device functions, as it lacks \
                 clGetDeviceFunctionPointerINTEL"
            )
        })?;
        if self.symbols.kernels.iter().any(|k| k.name == symbol) {
            return Ok(None);
        }
        GUARD.check()?;
        let (name, mut address) = (c_string(symbol), 0);
        // SAFETY: the program was built for the device, and the name ends in a NUL.
        match unsafe {
            get(
                self.device.id.0,
                self.handle.get(),
                name.as_ptr(),
                &mut address,
            )
        } {
            CL_SUCCESS => Ok((address != 0).then_some(address)),
            CL_INVALID_ARG_VALUE | CL_INVALID_KERNEL_NAME => Ok(None),
            status => Err(failure("clGetDeviceFunctionPointerINTEL", status)),
        }
    }

    fn binary(&self) -> Result<Option<Vec<u8>>> {
        // PoCL has a cache of its own. Asked for a binary, it compiles every kernel for every group
        // size, which takes long and can leave a kernel that crashes.
        if self.holds_addresses || self.device.driver == Driver::Pocl {
            return Ok(None);
        }
        // The program has a slot for each of its devices, and those not built for stay empty.
        let words = |name| data(&self.handle, name).map(|data| numbers(&data, size_of::<usize>()));
        let (devices, sizes) = (words(CL_PROGRAM_DEVICES)?, words(CL_PROGRAM_BINARY_SIZES)?);
        let mut binaries: Vec<_> = sizes.iter().map(|&size| vec![0; size as usize]).collect();
        let slot = |binary: &mut Vec<u8>| match binary.len() {
            0 => null_mut(),
            _ => binary.as_mut_ptr(),
        };
        let mut slots: Vec<_> = binaries.iter_mut().map(slot).collect();
        call!(clGetProgramInfo(
            self.handle.get(),
            CL_PROGRAM_BINARIES,
            size_of_val(&*slots),
            slots.as_mut_ptr().cast(),
            null_mut()
        ))?;
        let mut built = devices.iter().zip(&binaries);
        let ours = built.find(|&(&id, binary)| id == self.device.id.0 as u64 && !binary.is_empty());
        Ok(ours.and_then(|(_, binary)| self.symbols.pack(binary)))
    }

    fn log(&self) -> String {
        self.log.clone()
    }
}
