//! Builds SPIR-V images, for OpenCL and Level Zero.

pub mod addresses;
pub mod aggregates;
pub mod alignments;
pub mod assertions;
pub mod atomic_loops;
pub mod atomics;
pub mod booleans;
pub mod constant_space;
pub mod divergence;
pub mod freezes;
pub mod integers;
pub mod intrinsics;
pub mod legalise;
pub mod local_base;
pub mod lone_items;
pub mod printf;
pub mod queries;
pub mod speculation;
pub mod subset;
pub mod tables;
pub mod vectors;
pub mod verify;
pub mod version;
pub mod workarounds;

use crate::build::{Build, Image};
use crate::common::GLOBAL_SPACE;
use crate::generator::{Conventions, Generator, SPIR_FUNCTION, SPIR_KERNEL};
use crate::gpu::{self, Gpu, local_memory, split};
use crate::job::Job;
use crate::partition::Limit;
use crate::program::Program;
use crate::raw;
use crate::target::NvidiaGpu;
use crate::unit::Unit;
use anyhow::Result;
use oxsycl_image::Table;
use oxsycl_ir::{Module, Place, TargetMachine, Value};
use std::collections::HashSet;

const CONSTANT_SPACE: u32 = 2;
const GENERIC_SPACE: u32 = 4;
/// Level 2 is enough, because the device's own compiler optimises the code again.
const LEVEL: u8 = 2;
/// The extensions that the code generator may use. An image declares only those that it needs.
const EXTENSIONS: &str = "--spirv-ext=+SPV_EXT_shader_atomic_float_add,\
    +SPV_EXT_shader_atomic_float_min_max,+SPV_INTEL_function_pointers,\
    +SPV_EXT_relaxed_printf_string_address_space";

pub struct Spirv;

impl Generator for Spirv {
    fn conventions(&self) -> Conventions {
        Conventions {
            generic_space: GENERIC_SPACE,
            literal_space: GLOBAL_SPACE,
            function: SPIR_FUNCTION,
            can_abort: false,
        }
    }

    fn partition_limit(&self, build: &Build, _: &[Unit]) -> Option<Limit> {
        split::partition_limit(build.split)
    }

    fn cost(&self) -> usize {
        1
    }

    fn settings(&self, build: &Build, _: &[Unit]) -> String {
        format!("{:?}", build.split)
    }

    fn undefine_variables(&self, program: &Program) {
        gpu::variables::undefine(program);
    }

    fn images(&self, job: &Job, program: Program) -> Result<Vec<Image>> {
        gpu::images(self, job, program)
    }
}

impl Gpu for Spirv {
    fn plan(&self, _: &Job, program: &mut Program) -> Result<()> {
        local_base::plan(program);
        lone_items::plan(program);
        Ok(())
    }

    fn kernel_convention(&self) -> u32 {
        SPIR_KERNEL
    }

    /// OpenCL promises 1,024 bytes, and a kernel may yet get a failure word.
    fn parameter_room(&self) -> usize {
        1024 - size_of::<u64>()
    }

    /// OpenCL does not promise more alignment than a parameter's type has.
    fn parameter_alignment(&self, wanted: usize) -> usize {
        wanted.min(8)
    }

    /// SPIR-V needs nothing beyond `byval`.
    fn describe_object_parameter(&self, _: Value, _: u32) {}

    fn require_group_size(&self, kernel: Value, sizes: [usize; 3]) {
        raw::set_numbers(kernel, "reqd_work_group_size", &sizes);
    }

    fn require_sub_group_size(&self, kernel: Value, size: u32) {
        raw::set_numbers(kernel, "intel_reqd_sub_group_size", &[size as usize]);
    }

    fn optimise(&self, program: &mut Program) -> Result<()> {
        let module = &program.module;
        let machine = TargetMachine::new(&module.triple(), "", "", LEVEL)?;
        inline_calls(module);
        assertions::keep_apart(module);
        speculation::distrust_references(module);
        gpu::simplify(module, &machine)?;
        local_memory::lower_static(module)?;
        local_base::lower(program);
        printf::lower(module)?;
        gpu::library::keep_string_loops(module);
        // Without this, the device may not fuse a multiplication with an addition.
        module.add_named_metadata(
            "opencl.enable.FP_CONTRACT",
            module.context().metadata_node(&[]),
        );
        speculation::with_local_variables_hidden(module, || {
            module.run_passes(&gpu::pipeline(LEVEL), Some(&machine))
        })?;
        speculation::pin_local_loads(module);
        assertions::lower(program)?;
        gpu::cycles::remove(&program.module, SPIR_KERNEL);
        legalise::legalise(&program.module)
    }

    fn supplies(&self, symbol: &str) -> bool {
        symbol.contains("__spirv_")
    }

    fn verify(&self, program: &Program) -> Result<()> {
        verify::verify(program)
    }

    fn image_target(&self) -> oxsycl_image::Target {
        oxsycl_image::Target::Spirv
    }

    fn version(&self, used: &HashSet<Value>) -> u32 {
        version::minor_version(used.iter().copied())
    }

    fn finish(&self, module: &Module) -> Result<()> {
        workarounds::keep_roundings(module);
        lone_items::keep_scalar(module);
        constant_space::move_tables(module);
        version::choose(module);
        Ok(())
    }

    fn generate(&self, job: &Job, bitcode: &[u8], _: NvidiaGpu, _: &mut Table) -> Result<Vec<u8>> {
        let code = job.llc(bitcode, &["-O0", "-filetype=obj", EXTENSIONS])?;
        Ok(printf::without_relaxed_extension(code))
    }
}

/// Has nearly every call inlined, because a call hides which address space a pointer is in, and a
/// GPU has no cheap stack.
fn inline_calls(module: &Module) {
    for function in module.functions() {
        if !function.is_declaration() && function.attribute(Place::Function, "noinline").is_none() {
            function.set_string_attribute("function-inline-threshold", "100000");
        }
    }
}
