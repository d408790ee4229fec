//! Builds PTX images, for CUDA.

pub mod copies;
pub mod division;
mod early_start;
pub mod group_ids;
pub mod inlining;
pub mod libdevice;
mod loops;
pub mod narrow;
pub mod null;
pub mod pointers;
pub mod powers;
pub mod private_memory;
pub mod read_only;
mod rounding;
pub mod sinking;
mod stores;
pub mod striding;
pub mod sub_groups;
pub mod trigonometry;
pub mod unroll;
pub mod variable_order;
pub mod versions;
pub mod warp_masks;

use crate::build::{Build, Image};
use crate::common::LOCAL_SPACE;
use crate::generator::{C_FUNCTION, Conventions, Generator, PTX_KERNEL};
use crate::gpu::{self, Gpu, local_memory, split};
use crate::job::Job;
use crate::partition::Limit;
use crate::program::{Program, newest_gpu};
use crate::raw;
use crate::symbols::calls_of;
use crate::symbols::inline_by_signature;
use crate::target::NvidiaGpu;
use crate::unit::Unit;
use anyhow::Result;
use oxsycl_image::Table;
use oxsycl_ir::{Module, TargetMachine, Value};

const LEVEL: u8 = 3;
/// The array that is the dynamic local memory. The driver sizes it at the launch.
const LOCAL_ARRAY: &str = "__oxsycl_dynamic_local";

pub struct Ptx;

impl Generator for Ptx {
    fn conventions(&self) -> Conventions {
        Conventions {
            generic_space: 0,
            literal_space: 0,
            function: C_FUNCTION,
            can_abort: true,
        }
    }

    fn partition_limit(&self, build: &Build, _: &[Unit]) -> Option<Limit> {
        split::partition_limit(build.split)
    }

    fn cost(&self) -> usize {
        2
    }

    fn settings(&self, build: &Build, units: &[Unit]) -> String {
        format!("{:?} {}", build.split, newest_gpu(units))
    }

    fn undefine_variables(&self, program: &Program) {
        gpu::variables::undefine(program);
    }

    fn images(&self, job: &Job, program: Program) -> Result<Vec<Image>> {
        gpu::images(self, job, program)
    }
}

impl Gpu for Ptx {
    fn plan(&self, job: &Job, program: &mut Program) -> Result<()> {
        division::plan(&program.module);
        trigonometry::plan(&program.module)?;
        libdevice::supply(job, &program.module)?;
        group_ids::hide_limits(&program.module);
        sub_groups::lower(program);
        warp_masks::plan(&program.module);
        Ok(())
    }

    fn kernel_convention(&self) -> u32 {
        PTX_KERNEL
    }

    fn parameter_room(&self) -> usize {
        4096
    }

    fn parameter_alignment(&self, wanted: usize) -> usize {
        wanted
    }

    fn describe_object_parameter(&self, kernel: Value, index: u32) {
        // Without this, taking the functor's address makes every thread copy it.
        raw::add_parameter_flag(kernel, index, "nvvm.grid_constant");
    }

    fn require_group_size(&self, kernel: Value, [x, y, z]: [usize; 3]) {
        kernel.set_string_attribute("nvvm.reqntid", &format!("{x},{y},{z}"));
    }

    /// PTX has no such directive. [`sub_groups`] has already built the size into the code.
    fn require_sub_group_size(&self, _: Value, _: u32) {}

    fn optimise(&self, program: &mut Program) -> Result<()> {
        let machine = machine(program)?;
        // LLVM passes these widths in a parameter type that needs a later version of PTX.
        inline_by_signature(&program.module, |ty| matches!(ty.int_bits(), Some(65..128)));
        pointers::assume_alignments(&program.module);
        gpu::simplify(&program.module, &machine)?;
        trigonometry::lower(&program.module)?;
        pointers::apply_alignments(&program.module, &machine)?;
        warp_masks::lower(program)?;
        local_memory::lower_static(&program.module)?;
        lower_local_base(&program.module);
        versions::add(program)?;
        run_pipeline(&program.module, &machine)?;
        versions::drop_useless(program, &machine)?;
        gpu::cycles::remove(&program.module, PTX_KERNEL);
        division::lower(&program.module)?;
        copies::expand(&program.module)?;
        read_only::mark(&program.module);
        striding::lower(program, &machine)?;
        if early_start::is_possible_on(program.nvidia_gpu()) {
            read_only::unmark_where_useless(&program.module);
        }
        powers::expand(&program.module)?;
        narrow::keep(&program.module);
        null::compare_by_equality(&program.module)?;
        gpu::wide::expand_all_but_division(&program.module)?;
        let functions = program.module.functions().into_iter();
        (functions.filter(|function| !function.is_declaration()))
            .try_for_each(|function| gpu::entries::give_loops_one_entry(&program.module, function))
    }

    fn supplies(&self, symbol: &str) -> bool {
        ["vprintf", "__assertfail", LOCAL_ARRAY].contains(&symbol)
    }

    fn image_target(&self) -> oxsycl_image::Target {
        oxsycl_image::Target::Ptx
    }

    fn refits(&self) -> bool {
        true
    }

    fn finish(&self, module: &Module) -> Result<()> {
        module.adopt_source_lines();
        variable_order::sort(module);
        Ok(())
    }

    fn generate(
        &self,
        job: &Job,
        bitcode: &[u8],
        nvidia: NvidiaGpu,
        table: &mut Table,
    ) -> Result<Vec<u8>> {
        let (cpu, features) = (
            format!("-mcpu={nvidia}"),
            format!("-mattr={}", nvidia.isa_feature()),
        );
        let code = job.llc(bitcode, &["-O3", sinking::LLC_FLAG, &cpu, &features])?;
        let code = without_location_comments(&String::from_utf8_lossy(&code));
        let code = group_ids::restore(stores::narrow_stores(&rounding::fix(&code)));
        Ok(match early_start::is_possible_on(nvidia) {
            true => early_start::add_waits(&code, table).into_bytes(),
            false => code.into_bytes(),
        })
    }
}

/// LLVM's optimiser, with our own steps between its simplification and the rest.
pub fn run_pipeline(module: &Module, machine: &TargetMachine) -> Result<()> {
    sinking::prevent(module);
    let simplify = || -> Result<()> {
        pointers::mark_global(module, machine)?;
        Ok(module.run_passes(&format!("thinlto-pre-link<O{LEVEL}>"), Some(machine))?)
    };
    simplify()?;
    if inlining::inline_large_functions(module)? {
        simplify()?;
    }
    private_memory::forward_arguments(module);
    unroll::plan(module, machine)?;
    private_memory::align(module);
    // Some pointers have only now come out of variables.
    pointers::mark_global(module, machine)?;
    module.run_passes(&gpu::pipeline(LEVEL), Some(machine))?;
    sinking::allow(module, machine)
}

/// LLVM follows each `.loc` with a long comment of paths, and `ptxas` refuses any that is not ASCII.
fn without_location_comments(ptx: &str) -> String {
    let lines = ptx.lines().map(|line| match line.split_once("//") {
        Some((directive, _)) if directive.starts_with("\t.loc\t") => directive.trim_end(),
        _ => line,
    });
    lines.flat_map(|line| [line, "\n"]).collect()
}

pub fn machine(program: &Program) -> Result<TargetMachine> {
    let (triple, gpu) = (program.module.triple(), program.nvidia_gpu());
    Ok(TargetMachine::new(
        &triple,
        &gpu.to_string(),
        gpu.isa_feature(),
        LEVEL,
    )?)
}

/// Replaces each request for the base of the dynamic local memory with that array.
pub fn lower_local_base(module: &Module) {
    let calls = module.function(local_memory::BASE).map(calls_of);
    let Some(calls) = calls.filter(|calls| !calls.is_empty()) else {
        return;
    };
    let array = module.add_variable(LOCAL_ARRAY, module.context().int(8).array(0), LOCAL_SPACE);
    array.set_alignment(local_memory::ALIGNMENT);
    for call in calls {
        local_memory::replace(call, array);
    }
}
