//! The steps that SPIR-V and PTX share. [`images`] runs them in order, and asks a [`Gpu`] for the
//! rest.

pub mod cycles;
pub mod entries;
pub mod library;
pub mod local_memory;
pub mod math;
pub mod rewrite;
pub mod split;
pub mod variables;
pub mod wide;
pub mod wrapper;

use crate::blame::LlvmFailure;
use crate::build::Image;
use crate::common::checks;
use crate::generator::{PTX_KERNEL, SPIR_KERNEL};
use crate::job::Job;
use crate::program::Program;
use crate::symbols::function;
use crate::target::NvidiaGpu;
use anyhow::Result;
use oxsycl_cpu_lowering::{
    copy_written_functors, describe_functor_requests, lower_scratch_offsets,
    make_barriers_affect_restrict,
};
use oxsycl_image::Table;
use oxsycl_ir::{Module, TargetMachine, Value};
use std::collections::HashSet;

/// What differs between the GPU targets, in the order in which it is needed.
pub trait Gpu: Sync {
    /// Runs before the entry points are wrapped, and before any inlining.
    fn plan(&self, job: &Job, program: &mut Program) -> Result<()>;

    /// The calling convention of a kernel.
    fn kernel_convention(&self) -> u32;

    /// How many bytes of parameters every driver takes for one kernel.
    fn parameter_room(&self) -> usize;

    /// The alignment that a driver gives to a by-value parameter that needs `wanted`.
    fn parameter_alignment(&self, wanted: usize) -> usize;

    /// Adds the target's own attributes to a kernel's by-value parameter.
    fn describe_object_parameter(&self, kernel: Value, index: u32);

    /// Tells the device's compiler the work-group size, with the fastest dimension first.
    fn require_group_size(&self, kernel: Value, sizes: [usize; 3]);

    fn require_sub_group_size(&self, kernel: Value, size: u32);

    /// Optimises the whole program, starting with [`simplify`], and lowers what the headers ask for.
    fn optimise(&self, program: &mut Program) -> Result<()>;

    /// Whether the code generator or the device's driver defines this symbol.
    fn supplies(&self, symbol: &str) -> bool;

    /// Fails if the optimised program has something that the target cannot express. A target that
    /// takes all of LLVM's IR has nothing to check.
    fn verify(&self, _: &Program) -> Result<()> {
        Ok(())
    }

    fn image_target(&self) -> oxsycl_image::Target;

    /// Ranks code by how new a driver it needs, given the functions and variables that it uses.
    fn version(&self, _: &HashSet<Value>) -> u32 {
        0
    }

    /// Whether the library may compile one of its kernels again, as `Entry::refits` describes.
    fn refits(&self) -> bool {
        false
    }

    /// Makes the last changes to the module of one image.
    fn finish(&self, module: &Module) -> Result<()>;

    /// Turns the bitcode of one image into its code, and tells the table what only that shows.
    fn generate(
        &self,
        job: &Job,
        bitcode: &[u8],
        nvidia: NvidiaGpu,
        table: &mut Table,
    ) -> Result<Vec<u8>>;
}

pub fn images(gpu: &dyn Gpu, job: &Job, mut program: Program) -> Result<Vec<Image>> {
    let nvidia = program.nvidia_gpu();
    library::supply(job, &program)?;
    gpu.plan(job, &mut program)?;
    local_memory::plan(&program.module);
    wrapper::wrap_all(&mut program, gpu);
    program.drop_unused()?;
    gpu.optimise(&mut program)?;
    checks::all_defined(&program, |name| {
        variables::is_word(name) || gpu.supplies(name)
    })?;
    gpu.verify(&program)?;

    let tables = split::tables(&mut program, gpu, job.build.split);
    let mut images = Vec::new();
    split::carve(program.module, &tables, &mut |module, table| {
        for name in &table.functions {
            function(module, name).set_string_attribute("referenced-indirectly", "");
        }
        let mut table = table.clone();
        variables::add_binder(module, gpu, &program.variables, &mut table);
        gpu.finish(module)?;
        let code = gpu.generate(job, &job.bitcode_of(module), nvidia, &mut table);
        let code = code.map_err(|cause| LlvmFailure::in_image(&table, cause))?;
        images.push(Image { table, code });
        Ok(())
    })?;
    Ok(images)
}

/// Inlines calls and tidies the result, but leaves loops and branches as the source has them.
pub fn simplify(module: &Module, machine: &TargetMachine) -> Result<()> {
    for function in module.functions() {
        if !function.is_declaration() {
            function.remove_string_attribute("frame-pointer");
        }
    }
    describe_functor_requests(module);
    make_barriers_affect_restrict(module)?;
    let passes = "always-inline,cgscc(inline,function(sroa,early-cse,simplifycfg)),globaldce";
    module.run_passes(passes, Some(machine))?;
    let mut kernels = module.functions();
    kernels.retain(|f| matches!(f.calling_convention(), SPIR_KERNEL | PTX_KERNEL));
    lower_scratch_offsets(module, &kernels)?;
    Ok(copy_written_functors(module)?)
}

/// The passes that optimise GPU code at this level.
pub fn pipeline(level: u8) -> String {
    format!("function(infer-address-spaces),default<O{level}>,strip-nondebug")
}
