//! Runs each pass on its fixture. `oxsycl_ir_check` describes the format.
//!
//! A case's triple chooses the target, and its functions whose names start with `kernel` are the
//! kernels. [`kernel`] reads their records from string attributes.

mod assertions;
mod blame;
mod common;
mod gpu;
mod partition;
mod ptx;
mod spirv;
mod subset;

use crate::marks;
use crate::program::Program;
use crate::target::{NvidiaGpu, Target};
use crate::unit::{Kernel, Unit};
use anyhow::Result;
use oxsycl_image::{Parameter, Signature};
use oxsycl_ir::{Module, Value};

fn target_of(module: &Module) -> Target {
    match module.triple().as_str() {
        "" | "x86_64-unknown-linux-gnu" => Target::Cpu,
        "spirv64-unknown-unknown" => Target::Spirv,
        "nvptx64-nvidia-cuda" => Target::Ptx,
        other => panic!("no target has the triple {other}"),
    }
}

fn unit(source: &str) -> Unit {
    Unit {
        id: source.to_owned(),
        source: source.to_owned(),
        optimization: 2,
        gpu: NvidiaGpu::default(),
        assembly: Default::default(),
        remarks: false,
        parts: Vec::new(),
    }
}

/// A kernel's record, and the index of its unit: 0 for `a.cpp`, or 1 for `b.cpp`.
fn kernel(function: Value) -> (Kernel, usize) {
    let has = |key| function.string_attribute(key).is_some();
    let numbers = |key| Vec::from_iter(marks::numbers(function, key).iter().map(|&n| n as usize));
    let number = |key| numbers(key).first().copied();
    let mut kernel = Kernel {
        shown: function.name(),
        nd_range: !has("range"),
        ..Default::default()
    };
    let record = &mut kernel.record;
    record.entry.symbol = function.name();
    record.entry.takes_bounds = has("range");
    record.required_group_size = has("group-size").then(|| numbers("group-size"));
    record.required_sub_group_size = number("sub-group-size").map(|size| size as u32);
    // Each number is the size of a free function's parameter, or 0 for a pointer.
    let parameters = numbers("parameters");
    let parameter = |&size: &usize| match size {
        0 => Parameter::Pointer,
        _ => Parameter::Value { size },
    };
    record.entry.signature = match parameters[..] {
        [] => Signature::Object {
            size: number("size").unwrap_or(8),
            alignment: number("alignment").unwrap_or(8),
        },
        _ => Signature::List(parameters.iter().map(parameter).collect()),
    };
    kernel.alignments = parameters;
    (kernel, number("unit").unwrap_or(0))
}

fn kernels_of(module: &Module) -> impl Iterator<Item = (Kernel, usize)> {
    let functions = module.functions().into_iter();
    functions
        .filter(|f| f.name().starts_with("kernel"))
        .map(kernel)
}

/// Checks a pass over a whole program. Variables whose names start with `device_global` are its
/// device variables.
#[track_caller]
fn check_program(name: &str, pass: impl Fn(&mut Program) -> Result<String>) {
    oxsycl_ir_check::check_owned(name, |module| {
        let symbols = module.variables().into_iter().map(Value::name);
        let symbols = symbols.filter(|symbol| symbol.starts_with("device_global"));
        let variables = symbols.map(|symbol| oxsycl_image::Variable { symbol, size: 4 });
        let mut program = Program {
            target: target_of(&module),
            units: &[unit("a.cpp"), unit("b.cpp")],
            kernels: kernels_of(&module).collect(),
            functions: Vec::new(),
            variables: variables.collect(),
            host_variables: Default::default(),
            module,
        };
        let notes = pass(&mut program)?;
        Ok((program.module, notes))
    });
}

/// A line of notes for each kernel.
fn note_kernels(program: &Program, note: impl Fn(&oxsycl_image::Kernel) -> String) -> String {
    let line = |(kernel, _): &(Kernel, _)| format!("{}: {}\n", kernel.shown, note(&kernel.record));
    program.kernels.iter().map(line).collect()
}
