//! Finds the kernels in a device pass's bitcode, and makes it ready to be linked with others.

mod debug_info;
mod group_statics;
mod host_code;
mod layouts;
mod lines;
mod pairing;
mod statics;

pub use debug_info::DebugInfo;
pub use host_code::HOST_INTRINSIC;
pub use layouts::{Layouts, Partner};
pub use statics::Statics;

use crate::common::{constants, variables};
use crate::generator::{PTX_KERNEL, SPIR_KERNEL};
use crate::marks::{self, Mark};
use crate::symbols::globals;
use crate::target::Target;
use crate::unit::{Kernel, Part};
use crate::{crash, names, raw};
use anyhow::{Context as _, Result, anyhow, ensure};
use oxsycl_image::{Parameter, Signature};
use oxsycl_ir::{Linkage, Module, Place, Value};
use std::collections::{BTreeMap, HashMap, HashSet};

pub struct Preparation<'a> {
    pub target: Target,
    /// The translation unit's id, or `None` in a source build.
    pub unit: Option<&'a str>,
    pub debug_info: DebugInfo,
}

pub struct Prepared {
    pub part: Part,
    /// This and `statics` are empty unless the pass emitted debug information for its types.
    pub layouts: Layouts,
    pub statics: Statics,
    /// The symbol of each name that a source build registered.
    pub registered_names: Vec<String>,
}

impl Prepared {
    /// The symbols of the device variables that are local to a function.
    pub fn local_statics(&self) -> impl Iterator<Item = &str> {
        let variables = self.part.variables.iter();
        let symbols = variables.filter_map(|variable| variable.local_symbol.as_deref());
        symbols.filter(|symbol| self.statics.has(symbol))
    }
}

const MALFORMED: &str = "the SYCL headers do not belong to this release of oxsycl-c++";

/// A crash of LLVM becomes an error.
pub fn prepare(bitcode: &[u8], preparation: &Preparation) -> Result<Prepared> {
    let target = preparation.target;
    crash::survive(|| read(bitcode, preparation))?.map_err(|cause| {
        anyhow!(
            "LLVM cannot read the {target} code that Clang wrote\n  {cause:.300}\n  \
             change that source, or leave {target} out of -fsycl-targets"
        )
    })?
}

fn read(bitcode: &[u8], preparation: &Preparation) -> Result<Prepared> {
    let module = host_code::read_repaired(bitcode)?;
    let marks = marks::take(&module);
    let (layouts, statics) = (Layouts::of_device(&marks), Statics::of(&module));
    let mut by_function = HashMap::<Value, Vec<&Mark>>::new();
    for (function, mark) in &marks {
        by_function.entry(*function).or_default().push(mark);
    }
    let (mut entries, mut registered) = (Vec::new(), BTreeMap::new());
    for &(function, ref mark) in &marks {
        match mark {
            Mark::Kernel(values) => {
                entries.push((function, object_kernel(values).context(MALFORMED)?))
            }
            Mark::FreeEntry(values) => {
                entries.push((function, free_kernel(values).context(MALFORMED)?))
            }
            Mark::Registered(values) => {
                registered.insert(values[0].as_uint(), values[1].strip_casts().name());
            }
            Mark::Callable => function.set_string_attribute(marks::CALLABLE, ""),
            Mark::Addressable => function.set_string_attribute(marks::ADDRESSABLE, ""),
            Mark::Aspects(aspects) => marks::add_numbers(function, marks::ASPECTS, aspects),
            Mark::Constant { key, .. } => marks::add_numbers(function, marks::CONSTANTS, &[*key]),
            _ => {}
        }
    }
    remove_host_parts(&module);
    if preparation.unit.is_none() {
        mark_c_functions_addressable(&module, &by_function);
    }
    for (entry, kernel) in &mut entries {
        add_attributes(kernel, *entry, &by_function)?;
        name_entry(kernel, *entry, preparation.unit);
    }
    host_code::refuse_intrinsics(entries.iter().map(|&(entry, _)| entry))?;
    let kernels: Vec<_> = entries.into_iter().map(|(_, kernel)| kernel).collect();
    let shared_reads = constants::shared_reads(&marks);
    let module = debug_info::reduce(module, preparation.debug_info)?;
    let conventions = preparation.target.generator().conventions();
    group_statics::replace_variables(&module, conventions, preparation.unit.unwrap_or_default());
    let variables = variables::find(&module, preparation.unit)?;
    let (exports, imports) = symbols(&module, &kernels);
    let bitcode = module.to_bitcode();
    let part = Part {
        target: preparation.target,
        kernels,
        exports,
        imports,
        variables,
        shared_reads,
        bitcode,
    };
    Ok(Prepared {
        part,
        layouts,
        statics,
        registered_names: registered.into_values().collect(),
    })
}

fn object_kernel(values: &[Value]) -> Option<Kernel> {
    let &[
        name,
        shown,
        is_range,
        is_nd_range,
        has_logical_size,
        size,
        alignment,
    ] = values
    else {
        return None;
    };
    let mut kernel = Kernel {
        shown: names::demangle(&shown.as_string()?),
        nd_range: !is_nd_range.is_zero(),
        has_logical_size: !has_logical_size.is_zero(),
        ..Default::default()
    };
    kernel.record.name = name.as_string()?;
    kernel.record.entry.takes_bounds = !is_range.is_zero();
    kernel.record.entry.signature = Signature::Object {
        size: size.as_uint()? as usize,
        alignment: alignment.as_uint()? as usize,
    };
    Some(kernel)
}

fn free_kernel(values: &[Value]) -> Option<Kernel> {
    let ([name, function], numbers) = values.split_first_chunk()?;
    let numbers = numbers
        .iter()
        .map(|number| Some(number.as_uint()? as usize));
    let numbers = numbers.collect::<Option<Vec<_>>>()?;
    let (sizes, rest) = numbers.split_at(numbers.len() / 3);
    let (alignments, are_pointers) = rest.split_at(sizes.len());
    let parameters = sizes
        .iter()
        .zip(are_pointers)
        .map(|(&size, &is_pointer)| match is_pointer {
            0 => Parameter::Value { size },
            _ => Parameter::Pointer,
        });
    let function = function.strip_casts().name();
    let mut kernel = Kernel {
        shown: names::demangle(&function),
        nd_range: true,

        alignments: alignments.to_vec(),
        ..Default::default()
    };
    kernel.record.name = name.as_string()?;
    kernel.record.function = Some(function);
    kernel.record.entry.signature = Signature::List(parameters.collect());
    Some(kernel)
}

/// Names the entry point so that two units get the same symbol only for the same kernel. The linker
/// then merges the copies of that kernel.
fn name_entry(kernel: &mut Kernel, entry: Value, unit: Option<&str>) {
    let record = &mut kernel.record;
    match (unit, &record.function) {
        (Some(unit), _) if entry.linkage() == Linkage::Internal => record.unit = Some(unit.into()),
        (None, Some(function)) => record.name.clone_from(function),
        _ => {}
    }
    record.entry.symbol = names::entry_symbol(&kernel.shown, &record.name, record.unit.as_deref());
    entry.set_name(&record.entry.symbol);
    entry.leave_comdat();
    entry.set_linkage(Linkage::WeakOdr);
}

/// Records the kernel's size attributes. They count only on the user's kernel function, not on
/// functions that it calls, so the search from the entry point passes only through the SYCL
/// headers' own functions.
fn add_attributes(
    kernel: &mut Kernel,
    entry: Value,
    marks: &HashMap<Value, Vec<&Mark>>,
) -> Result<()> {
    let (mut pending, mut seen) = (vec![entry], HashSet::from([entry]));
    let sizes = |sizes: &[u64]| {
        ensure!(
            (1..=3).contains(&sizes.len()) && !sizes.contains(&0),
            "kernel '{}' must give one to three positive work-group sizes",
            kernel.shown
        );
        Ok(Some(sizes.iter().map(|&size| size as usize).collect()))
    };
    while let Some(function) = pending.pop() {
        for mark in marks.get(&function).into_iter().flatten() {
            match mark {
                Mark::GroupSize(given) => kernel.record.required_group_size = sizes(given)?,
                Mark::GroupSizeHint(given) => kernel.record.group_size_hint = sizes(given)?,
                Mark::SubGroupSize(size) => {
                    kernel.record.required_sub_group_size = Some(*size as u32)
                }
                _ => {}
            }
        }
        if function == entry || is_plumbing(&function.name()) {
            let calls = function
                .instructions()
                .into_iter()
                .filter(|value| value.is_call());
            // On the CPU, the work-item's function is an argument of the launch.
            let named = calls.flat_map(Value::operands).map(Value::strip_casts);
            pending.extend(named.filter(|&named| named.is_function() && seen.insert(named)));
        }
    }
    Ok(())
}

fn is_plumbing(symbol: &str) -> bool {
    let scope = symbol
        .strip_prefix("_Z")
        .unwrap_or_default()
        .trim_start_matches(['Z', 'N', 'K']);
    scope.starts_with("4sycl")
}

/// Removes what device code does not need: the kernels whose only purpose was to make Clang emit
/// the entry points, and the lists of constructors and other data meant for the host's loader.
fn remove_host_parts(module: &Module) {
    for name in [
        "llvm.used",
        "llvm.compiler.used",
        "llvm.global_ctors",
        "llvm.global_dtors",
    ] {
        module.variable(name).into_iter().for_each(Value::erase);
    }
    let is_kernel = |f: &Value| matches!(f.calling_convention(), SPIR_KERNEL | PTX_KERNEL);
    module
        .functions()
        .into_iter()
        .filter(is_kernel)
        .for_each(Value::erase);
    // Clang marks functions `norecurse` because SYCL forbids recursion, but the CPU and CUDA
    // support it.
    for function in module.functions() {
        function.remove_attribute(Place::Function, "norecurse");
    }
    module.set_assembly("");
    raw::forget_source_name(module);
}

fn mark_c_functions_addressable(module: &Module, marks: &HashMap<Value, Vec<&Mark>>) {
    for function in module.functions() {
        let is_kernel = marks
            .get(&function)
            .into_iter()
            .flatten()
            .any(|m| matches!(m, Mark::FreeKernel));
        let is_exported = !function.is_declaration() && function.linkage() == Linkage::External;
        if is_exported && !is_kernel && !function.name().starts_with('_') {
            function.set_string_attribute(marks::ADDRESSABLE, "");
        }
    }
}

/// The symbols that the module defines for other units, and those that it needs from them.
fn symbols(module: &Module, kernels: &[Kernel]) -> (Vec<String>, Vec<String>) {
    let entries: HashSet<_> = kernels.iter().map(Kernel::symbol).collect();
    let (mut exports, mut imports) = (Vec::new(), Vec::new());
    for global in globals(module) {
        let name = global.name();
        if global.is_intrinsic() || entries.contains(name.as_str()) || name.contains("__spirv_") {
            continue;
        }
        match global.linkage() {
            _ if global.is_declaration() => imports.push(name),
            Linkage::AvailableExternally => imports.push(name),
            Linkage::External | Linkage::WeakOdr | Linkage::Weak => exports.push(name),
            _ => {}
        }
    }
    (exports, imports)
}
