//! Builds a program's images for one target, with the help of the driver's tools.

use crate::blame::{self, LlvmFailure};
use crate::common::{checks, failures, vtables};
use crate::crash;
use crate::gpu::split::Split;
use crate::program::Program;
use crate::target::{NvidiaGpu, Target};
use crate::unit::Unit;
use anyhow::Result;
use oxsycl_image::{MachineCode, Table};
use std::path::PathBuf;

pub struct Image {
    pub table: Table,
    /// Its code, followed by the machine code that the table lists.
    pub code: Vec<u8>,
}

impl Image {
    /// Whether its code is an object file for the linker. The encoded image then holds only the
    /// table.
    pub fn is_linked_in(&self) -> bool {
        self.table.target == oxsycl_image::Target::HostSymbols
    }

    pub fn add_machine_code(&mut self, gpu: NvidiaGpu, bytes: &[u8]) {
        let piece = MachineCode::new(gpu.to_string(), bytes);
        self.table.machine_code.push(piece);
        self.code.extend(bytes);
    }

    /// Its code, and each piece of machine code with its architecture.
    pub fn parts(&self) -> (&[u8], Vec<(&str, &[u8])>) {
        let (mut code, mut pieces) = (self.code.as_slice(), Vec::new());
        for piece in self.table.machine_code.iter().rev() {
            let (before, bytes) = code.split_at(code.len() - piece.length);
            pieces.push((piece.architecture.as_str(), bytes));
            code = before;
        }
        (code, pieces)
    }

    pub fn encode(&self) -> Vec<u8> {
        oxsycl_image::encode(
            &self.table,
            if self.is_linked_in() { &[] } else { &self.code },
        )
    }
}

/// What code generation needs from outside this process.
pub trait Tools: Sync {
    /// Runs LLVM's code generator. It gets a process of its own, because it aborts on code that it
    /// cannot handle.
    fn llc(&self, bitcode: &[u8], flags: &[&str]) -> Result<Vec<u8>>;

    /// Compiles `device_library.hpp`, the C library of GPU kernels, into IR.
    fn device_library(&self, target: Target, gpu: NvidiaGpu) -> Result<Vec<u8>>;

    /// Finds NVIDIA's math library.
    fn libdevice(&self) -> Result<PathBuf>;

    /// Links an object file and liboxsycl into a shared library.
    fn shared_library(&self, object: &[u8]) -> Result<Vec<u8>>;

    /// Writes a file for `-fsycl-dump-device-code`, if that was given.
    fn dump(&self, name: &str, contents: &[u8]) -> Result<()>;

    /// Shows text to the user.
    fn report(&self, text: &str);
}

pub struct Build<'a> {
    pub tools: &'a dyn Tools,
    pub split: Split,
    /// Whether to report how every kernel runs on the CPU, even if its unit did not ask for that.
    pub remarks: bool,
    /// Whether this is a source build, whose images go to a running program and not to the linker.
    pub from_source: bool,
}

impl Build<'_> {
    pub fn images(&self, units: &[Unit], target: Target) -> Result<Vec<Image>> {
        let images = self.attempt(units, target, &|_| true);
        images.map_err(|error| match error.downcast() {
            Ok(failure) => blame::explain(self, units, target, failure),
            Err(other) => other,
        })
    }

    /// Builds the kernels whose symbols are wanted. A crash becomes an [`LlvmFailure`].
    pub(crate) fn attempt(
        &self,
        units: &[Unit],
        target: Target,
        is_wanted: &(dyn Fn(&str) -> bool + Sync),
    ) -> Result<Vec<Image>> {
        crash::survive(|| self.generate(units, target, is_wanted))?.map_err(LlvmFailure::new)?
    }

    fn generate(
        &self,
        units: &[Unit],
        target: Target,
        is_wanted: &dyn Fn(&str) -> bool,
    ) -> Result<Vec<Image>> {
        let Some(mut program) = Program::link(units, target)? else {
            return Ok(Vec::new());
        };
        program
            .kernels
            .retain(|(kernel, _)| is_wanted(kernel.symbol()));
        let generator = target.generator();
        let conventions = generator.conventions();
        vtables::keep_callable_slots(&program.module, conventions);
        generator.undefine_variables(&program);
        program.drop_unused()?;
        program.host_variables = checks::undefine_host_variables(&program.module);
        failures::assert_in_standard_library(&program.module, conventions)?;
        program.add_declared_needs();
        generator.images(self, program)
    }
}
