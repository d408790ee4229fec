//! The application's programs and kernels. The runtime holds a reference to each.

use super::api::*;
use super::kernel;
use super::program::{ARGUMENT_INFO, Build, Program, describe};
use crate::backend::Owner;
use crate::backend::shared::handle::{Owned, Raw};
use crate::backend::shared::symbols::Symbols;
use crate::backend::shared::text;
use crate::base::abi::BundleState;
use crate::base::error::Result;
use crate::ensure;
use opencl3::kernel::get_kernel_data;
use opencl3::program::{get_program_build_data, get_program_data};
use parking_lot::Mutex;
use std::ptr::{null, null_mut};

impl Build<'_> {
    fn binary_type(&self, program: cl_program) -> Result<cl_uint> {
        let run = || get_program_build_data(program, self.device.id.0, CL_PROGRAM_BINARY_TYPE);
        query("clGetProgramBuildInfo", run).map(|bytes| number(&bytes) as cl_uint)
    }

    fn needs_compiling(&self, program: cl_program) -> Result<bool> {
        Ok(matches!(
            self.binary_type(program)?,
            CL_PROGRAM_BINARY_TYPE_NONE | CL_PROGRAM_BINARY_TYPE_INTERMEDIATE
        ))
    }

    fn check_context(&self, context: &[u8], kind: &str) -> Result<()> {
        ensure!(
            number(context) == self.context.handle.get() as u64,
            Invalid,
            "the {kind} belongs to another context; pass make_context of its own"
        );
        Ok(())
    }

    pub fn state_of(&self, program: cl_program) -> Result<BundleState> {
        let run = || get_program_data(program, CL_PROGRAM_CONTEXT);
        self.check_context(&query("clGetProgramInfo", run)?, "cl_program")?;
        Ok(match self.binary_type(program)? {
            CL_PROGRAM_BINARY_TYPE_NONE => BundleState::Input,
            CL_PROGRAM_BINARY_TYPE_EXECUTABLE => BundleState::Executable,
            _ => BundleState::Object,
        })
    }

    pub fn compile(&mut self, program: cl_program) -> Result<()> {
        if !self.needs_compiling(program)? {
            return Ok(());
        }
        let options = ARGUMENT_INFO.as_ptr();
        let compiled = call!(clCompileProgram(
            program,
            0,
            null(),
            options,
            0,
            null(),
            null(),
            None,
            null_mut()
        ));
        self.conclude(program, compiled)
    }

    /// Makes one executable from `parts`. If no linking is needed, the executable is the part
    /// itself.
    pub fn import(mut self, parts: &[cl_program], owner: &Owner) -> Result<Program> {
        let handle = match *parts {
            [whole] if self.needs_compiling(whole)? => {
                self.build_in_place(whole, ARGUMENT_INFO.as_ptr())?
            }
            [whole] if self.state_of(whole)? == BundleState::Executable => match is_built(whole)? {
                true => Owned::new(whole, drop),
                // A program made from an executable binary needs a build too.
                false => self.build_in_place(whole, null())?,
            },
            _ => {
                parts.iter().try_for_each(|&part| self.compile(part))?;
                self.link(parts)?
            }
        };
        let symbols = describe(&handle)?;
        Ok(self.into_program(handle, symbols, Some(owner)))
    }

    /// Builds it for all its devices, since a program with kernels cannot be built again.
    fn build_in_place(
        &mut self,
        program: cl_program,
        options: *const std::ffi::c_char,
    ) -> Result<Owned> {
        let built = call!(clBuildProgram(
            program,
            0,
            null(),
            options,
            None,
            null_mut()
        ));
        self.conclude(program, built)?;
        Ok(Owned::new(program, drop))
    }

    pub fn import_kernel(self, kernel: cl_kernel, owner: &Owner) -> Result<Program> {
        let ask = |name| query("clGetKernelInfo", || get_kernel_data(kernel, name));
        self.check_context(&ask(CL_KERNEL_CONTEXT)?, "cl_kernel")?;
        let program = number(&ask(CL_KERNEL_PROGRAM)?) as cl_program;
        let symbols = Symbols {
            kernels: vec![kernel::describe(
                kernel,
                &text(&ask(CL_KERNEL_FUNCTION_NAME)?),
            )?],
            functions: Vec::new(),
        };
        // A program that only its kernels keep alive may be refused as a handle.
        let (handle, template) = match raw!(clRetainProgram(program))? {
            CL_INVALID_PROGRAM if self.device.has_opencl_2_1() => {
                let template = create!(clCloneKernel(kernel), clReleaseKernel)?;
                (Owned::new(program, drop), Some(Mutex::new(template)))
            }
            status => {
                check("clRetainProgram", status)?;
                (owned!(program, clReleaseProgram), None)
            }
        };
        let mut program = self.into_program(handle, symbols, Some(owner));
        (program.imported_kernel, program.template) = (Some(Raw(kernel)), template);
        Ok(program)
    }
}

/// Asks for a kernel that cannot exist, as Intel's CPU driver says `CL_BUILD_SUCCESS` of any binary.
fn is_built(program: cl_program) -> Result<bool> {
    let mut status = CL_SUCCESS;
    raw!(clCreateKernel(program, c"?".as_ptr(), &mut status))?;
    Ok(status != CL_INVALID_PROGRAM_EXECUTABLE)
}
