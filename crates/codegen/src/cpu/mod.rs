//! Builds images for the native CPU device. `oxsycl_cpu_lowering` turns the kernels into loops.
//! The machine code is then an object for the linker or, in a source build, a shared library.

mod registration;
mod variables;

pub use registration::registration;
pub use variables::stand_ins;

use crate::blame::LlvmFailure;
use crate::build::{Build, Image};
use crate::common::{checks, failures};
use crate::generator::{C_FUNCTION, Conventions, Generator};
use crate::graph::Graph;
use crate::job::Job;
use crate::partition::Limit;
use crate::program::{Program, add_aspects};
use crate::symbols::function;
use crate::unit::Unit;
use anyhow::Result;
use oxsycl_cpu_lowering as lowering;
use oxsycl_image::{Table, Target};
use oxsycl_ir::{FileType, Module, TargetMachine, Visibility};
use std::ffi::{CStr, CString};

const TRIPLE: &str = "x86_64-unknown-linux-gnu";

pub struct Cpu;

impl Generator for Cpu {
    fn conventions(&self) -> Conventions {
        Conventions {
            generic_space: 0,
            literal_space: 0,
            function: C_FUNCTION,
            can_abort: true,
        }
    }

    /// All the code is linked into the program, so it can be divided in any way. A partition should
    /// take about a second, as each reads its source's debug information and simplifies common code.
    fn partition_limit(&self, _: &Build, units: &[Unit]) -> Option<Limit> {
        let size = if level(units) == 0 { 100_000 } else { 6_000 };
        let kernels = usize::MAX;
        Some(Limit { kernels, size })
    }

    /// Most kernels are built for three vector levels.
    fn cost(&self) -> usize {
        6
    }

    fn settings(&self, _: &Build, units: &[Unit]) -> String {
        format!("-O{} {:?}", level(units), libmvec())
    }

    fn undefine_variables(&self, program: &Program) {
        variables::undefine(program);
    }

    fn images(&self, job: &Job, program: Program) -> Result<Vec<Image>> {
        Ok(vec![image(job, program)?])
    }
}

/// The highest optimisation level of any unit that has kernels.
fn level(units: &[Unit]) -> u8 {
    let has_kernels =
        |unit: &&Unit| (unit.part(crate::Target::Cpu)).is_some_and(|part| !part.kernels.is_empty());
    let levels = units
        .iter()
        .filter(has_kernels)
        .map(|unit| unit.optimization);
    levels.max().unwrap_or(2) as u8
}

/// A code generator for baseline x86-64. A function that needs more says so in its own attributes.
pub fn host_machine(level: u8) -> Result<TargetMachine> {
    Ok(TargetMachine::new(TRIPLE, "x86-64", "", level)?)
}

/// The symbol of a device function. It needs a prefix, because the host has a function of that
/// name.
fn function_symbol(name: &str) -> String {
    format!("__oxsycl_device_function.{name}")
}

/// The symbols whose addresses are registered with the image.
fn linked_symbols(image: &Image) -> impl Iterator<Item = String> {
    let is_function = |name| image.table.functions.contains(name);
    let symbols = image.table.symbols.iter();
    symbols.map(move |name| {
        if is_function(name) {
            function_symbol(name)
        } else {
            name.clone()
        }
    })
}

fn image(job: &Job, mut program: Program) -> Result<Image> {
    let graph = Graph::new(&program.module);
    for (kernel, _) in &mut program.kernels {
        let reached = graph.reach([function(&program.module, kernel.symbol())]);
        add_aspects(kernel, graph.aspects(&reached));
    }
    let (build, level) = (job.build, level(program.units));
    failures::report_to_library(&program.module);
    lower(job, &mut program, level)?;
    let is_variable = |name: &str| program.variables.iter().any(|each| each.symbol == name);
    checks::all_defined(&program, |name| {
        is_variable(name) || is_in_host_libraries(name)
    })?;

    let Program {
        module,
        kernels,
        functions,
        ..
    } = program;
    let kernels = kernels
        .into_iter()
        .map(|(kernel, _)| kernel.record)
        .collect();
    let mut table = Table {
        kernels,
        functions,
        ..Default::default()
    };
    if build.from_source {
        table.target = Target::HostLibrary;
        let object = emit(&module, level)?;
        return Ok(Image {
            table,
            code: build.tools.shared_library(&object)?,
        });
    }
    let entries = table.kernels.iter().map(|kernel| &kernel.entry.symbol);
    table.symbols = entries.chain(&table.functions).cloned().collect();
    let mut image = Image {
        table,
        code: Vec::new(),
    };
    for (name, symbol) in image.table.symbols.iter().zip(linked_symbols(&image)) {
        let function = function(&module, name);
        function.set_name(&symbol);
        function.set_visibility(Visibility::Hidden);
    }
    image.code = emit(&module, level)?;
    Ok(image)
}

fn emit(module: &Module, level: u8) -> Result<Vec<u8>> {
    let object = host_machine(level)?.emit(module, FileType::Object);
    Ok(object.map_err(LlvmFailure::new)?)
}

fn lower(job: &Job, program: &mut Program, opt_level: u8) -> Result<()> {
    let kernels = program.kernels.iter().map(|(kernel, _)| lowering::Kernel {
        symbol: kernel.symbol().to_owned(),
        display_name: kernel.shown.clone(),
        required_group_size: kernel.record.required_group_size.clone(),
        required_sub_group_size: kernel.record.required_sub_group_size,
        ..Default::default()
    });
    let mut lowered: Vec<_> = kernels.collect();
    lowering::lower(
        &program.module,
        &mut lowered,
        &lowering::Options {
            opt_level,
            libmvec: libmvec(),
        },
    )?;
    for ((kernel, _), lowered) in program.kernels.iter_mut().zip(lowered) {
        kernel.record.entry.sub_group_size = lowered.sub_group_size;
        kernel.record.entry.static_local_memory = Some(lowered.static_memory).filter(|&n| n > 0);
        // A CPU kernel takes no bounds parameter, because each chunk says which work-items to run.
        kernel.record.entry.takes_bounds = false;
        job.remark(lowered.remark);
    }
    Ok(())
}

/// How much of glibc's vector library this machine has. `-lm` links it where it is needed.
fn libmvec() -> lowering::Libmvec {
    let has = |symbol| library_defines(c"libmvec.so.1", symbol);
    match (has(c"_ZGVeN8v_exp"), has(c"_ZGVeN8v_exp2")) {
        (true, true) => lowering::Libmvec::Whole,
        (true, false) => lowering::Libmvec::First,
        _ => lowering::Libmvec::Absent,
    }
}

/// Whether liboxsycl, the compiler's runtime or the C library defines the symbol. The user's own
/// functions do not count: they must come from device code, as on any other target.
fn is_in_host_libraries(symbol: &str) -> bool {
    if ["oxsycl_", "__", "_Unwind_", "_ZGV"]
        .iter()
        .any(|start| symbol.starts_with(start))
    {
        return true;
    }
    CString::new(symbol).is_ok_and(|symbol| library_defines(c"libm.so.6", &symbol))
}

/// Whether one of the C library's math libraries, or a library that it needs, defines the symbol.
fn library_defines(library: &CStr, symbol: &CStr) -> bool {
    // SAFETY: both names are C strings, and those libraries run no harmful code when they load.
    unsafe {
        let library = libc::dlopen(library.as_ptr(), libc::RTLD_LAZY);
        !library.is_null() && !libc::dlsym(library, symbol.as_ptr()).is_null()
    }
}
