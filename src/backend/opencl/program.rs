//! Builds SPIR-V, OpenCL C and cached binaries.

use super::api::*;
use super::context::{Context, Memory};
use super::device::Device;
use super::kernel::{self, Kernel};
use crate::abi::Errc;
use crate::backend::shared::{handle::Owned, spirv, symbols::Symbols, text};
use crate::backend::{self, Code, Entry, Format};
use crate::error::{Error, Result, c_string};
use crate::{ensure, error};
use opencl3::kernel::get_kernel_data;
use opencl3::program::{get_program_build_data, get_program_data};
use std::ffi::{CStr, CString, c_char, c_void};
use std::ptr::{null, null_mut};
use std::sync::Arc;

/// Makes the driver remember which parameters are pointers.
const ARGUMENT_INFO: &CStr = c"-cl-kernel-arg-info";

pub struct Program {
    /// The application's kernel that it was made from, which is then its only one.
    pub imported_kernel: Option<Owned>,
    pub handle: Owned,
    pub device: Device,
    pub memory: Arc<Memory>,
    pub symbols: Symbols,
    log: String,
}

/// One build: its target, and what the compiler has said so far.
struct Build {
    context: cl_context,
    device: cl_device_id,
    options: CString,
    log: String,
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
        let mut build = Build {
            context: context.handle.get(),
            device: device.id.0,
            options: c_string(&options.join(" ")),
            log: String::new(),
        };
        let native = number(code.bytes) as *mut c_void;
        let mut imported_kernel = None;
        let (handle, symbols) = match code.format {
            Format::NativeProgram => build.import(native, None),
            Format::NativeKernel => {
                call!(clRetainKernel(native))?;
                imported_kernel = Some(owned!(native, clReleaseKernel));
                let ask = |name| query("clGetKernelInfo", || get_kernel_data(native, name));
                let name = text(&ask(CL_KERNEL_FUNCTION_NAME)?);
                build.import(number(&ask(CL_KERNEL_PROGRAM)?) as cl_program, Some(name))
            }
            Format::Spirv => build.spirv(code.bytes),
            Format::OpenClC => build.source(code),
            Format::DeviceBinary => build.binary(code.bytes),
            other => Err(error!(Build, "OpenCL cannot build {other:?}")),
        }?;
        Ok(Self {
            imported_kernel,
            handle,
            device: device.clone(),
            memory: context.memory.clone(),
            symbols,
            log: build.log,
        })
    }
}

impl Build {
    fn spirv(&mut self, bytes: &[u8]) -> Result<(Owned, Symbols)> {
        let symbols = spirv::symbols(bytes)?;
        let words: Vec<_> = (bytes.as_chunks().0.iter().copied().map(u32::from_ne_bytes)).collect();
        let program = create!(
            clCreateProgramWithIL(self.context, words.as_ptr().cast(), bytes.len()),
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
            clCreateProgramWithBinary(self.context, 1, &self.device, &size, &start, null_mut()),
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
        let names = kernel_names(&program)?;
        described(program, &names)
    }

    /// Takes the application's program as far as an executable.
    fn import(&mut self, native: cl_program, only: Option<String>) -> Result<(Owned, Symbols)> {
        call!(clRetainProgram(native))?;
        let program = owned!(native, clReleaseProgram);
        ensure!(
            number(&data(&program, CL_PROGRAM_CONTEXT)?) == self.context as u64,
            Invalid,
            "the cl_program belongs to another context; pass make_context of its own"
        );
        let state = query("clGetProgramBuildInfo", || {
            get_program_build_data(native, self.device, CL_PROGRAM_BINARY_TYPE)
        })?;
        let program = match number(&state) as cl_uint {
            CL_PROGRAM_BINARY_TYPE_EXECUTABLE if is_built(&program)? => program,
            // A program made from an executable binary needs a build too.
            state @ (CL_PROGRAM_BINARY_TYPE_NONE | CL_PROGRAM_BINARY_TYPE_EXECUTABLE) => {
                let options = match state {
                    CL_PROGRAM_BINARY_TYPE_NONE => ARGUMENT_INFO.as_ptr(),
                    _ => null(),
                };
                // For all its devices, since a program with kernels cannot be built again.
                let built = call!(clBuildProgram(native, 0, null(), options, None, null_mut()));
                self.conclude(&program, built).map(|()| program)?
            }
            _ => self.link(&program)?,
        };
        let names = only.map_or_else(|| kernel_names(&program), |name| Ok(vec![name]))?;
        described(program, &names)
    }

    fn text(&self, source: &str) -> Result<Owned> {
        // The line end makes an empty file a valid one.
        let source = c_string(&format!("{}\n", source.trim_start_matches('\u{feff}')));
        create!(
            clCreateProgramWithSource(self.context, 1, &source.as_ptr(), null()),
            clReleaseProgram
        )
    }

    fn finish(&mut self, program: Result<Owned>, options: *const c_char) -> Result<Owned> {
        let program = program.map_err(|cause| self.failure(&cause))?;
        let built = call!(clBuildProgram(
            program.get(),
            1,
            &self.device,
            options,
            None,
            null_mut()
        ));
        self.conclude(&program, built).map(|()| program)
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
            &self.device,
            self.options.as_ptr(),
            files.len() as cl_uint,
            raw_files.as_ptr(),
            raw_names.as_ptr(),
            None,
            null_mut()
        ));
        self.conclude(program, compiled)?;
        self.link(program)
    }

    fn link(&mut self, program: &Owned) -> Result<Owned> {
        // A failed link may still return a program, which holds the log.
        let mut status = CL_SUCCESS;
        let linked = raw!(clLinkProgram(
            self.context,
            1,
            &self.device,
            c"".as_ptr(),
            1,
            &program.get(),
            None,
            null_mut(),
            &mut status
        ))?;
        let linked = owned!(linked, clReleaseProgram);
        self.conclude(&linked, check("clLinkProgram", status))?;
        Ok(linked)
    }

    fn conclude(&mut self, program: &Owned, outcome: Result<()>) -> Result<()> {
        let log = query("clGetProgramBuildInfo", || {
            get_program_build_data(program.get(), self.device, CL_PROGRAM_BUILD_LOG)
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

/// Asks for a kernel that cannot exist, as Intel's CPU driver says `CL_BUILD_SUCCESS` of any binary.
fn is_built(program: &Owned) -> Result<bool> {
    let mut status = CL_SUCCESS;
    raw!(clCreateKernel(program.get(), c"?".as_ptr(), &mut status))?;
    Ok(status != CL_INVALID_PROGRAM_EXECUTABLE)
}

fn described(program: Owned, names: &[String]) -> Result<(Owned, Symbols)> {
    let kernels = names.iter().map(|name| kernel::describe(&program, name));
    let symbols = Symbols {
        kernels: kernels.collect::<Result<_>>()?,
        functions: Vec::new(),
    };
    Ok((program, symbols))
}

fn data(program: &Owned, name: cl_program_info) -> Result<Vec<u8>> {
    query("clGetProgramInfo", || get_program_data(program.get(), name))
}

fn kernel_names(program: &Owned) -> Result<Vec<String>> {
    let names = text(&data(program, CL_PROGRAM_KERNEL_NAMES)?);
    Ok(names.split_terminator(';').map(str::to_owned).collect())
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
        LIFELINE.check()?;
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
