//! Turns the bitcode of device passes into images.
//!
//! [`prepare`] runs when a source is compiled, and [`Build::images`] when a program is linked.
//! Nothing is optimised before the link, so code from other units inlines like any other.

mod checks;
mod constants;
mod cpu;
mod failures;
mod gpu;
mod graph;
mod integers;
mod layouts;
mod library;
mod local_memory;
mod marks;
mod prepare;
mod printf;
mod ptx;
mod raw;
mod registration;
mod spirv;
mod split;
mod statics;
mod striding;
mod variables;
mod vectors;
mod versions;
mod vtables;
mod warp_masks;
mod wrapper;

pub use cpu::host_machine;
pub use layouts::Layouts;
pub use prepare::{Preparation, Prepared, prepare};
pub use raw::append_assembly;
pub use registration::registration;
pub use statics::Statics;
pub use variables::stand_ins;

use crate::options::SyclOptions;
use crate::target::Target;
use crate::toolchain::Toolchain;
use crate::unit::{Kernel, Unit};
use anyhow::{Context as _, Result};
use graph::Graph;
use oxsycl_image::Table;
use oxsycl_ir::{Context, Linkage, Module, Place, Value};
use std::collections::{BTreeSet, HashSet};
use std::path::Path;

pub struct Image {
    pub table: Table,
    pub code: Vec<u8>,
}

impl Image {
    /// Whether its code is an object file for the linker. The encoded image then holds only the
    /// table.
    pub fn is_linked_in(&self) -> bool {
        self.table.target == oxsycl_image::Target::HostSymbols
    }

    pub fn encode(&self) -> Vec<u8> {
        oxsycl_image::encode(
            &self.table,
            if self.is_linked_in() { &[] } else { &self.code },
        )
    }
}

pub struct Build<'a> {
    pub toolchain: &'a Toolchain,
    pub options: &'a SyclOptions,
    pub scratch: &'a Path,
    /// Whether this is a source build, whose images go to a running program and not to the linker.
    pub from_source: bool,
}

/// All the code for one target.
struct Program<'a> {
    module: Module,
    target: Target,
    units: &'a [Unit],
    /// Each kernel, with the index of its unit.
    kernels: Vec<(Kernel, usize)>,
    /// The functions whose address may be asked for.
    functions: Vec<String>,
    /// Each `device_global`.
    variables: Vec<oxsycl_image::Variable>,
    /// Variables that the host may change, and that device code therefore has no copy of.
    host_variables: HashSet<String>,
}

impl Build<'_> {
    /// Writes a file for `-fsycl-dump-device-code`, if that was given.
    pub fn dump(&self, name: &str, contents: &[u8]) -> Result<()> {
        let Some(folder) = &self.options.dump else {
            return Ok(());
        };
        std::fs::create_dir_all(folder)
            .with_context(|| format!("cannot make {}", folder.display()))?;
        crate::toolchain::write(&folder.join(name), contents)
    }

    pub fn images(&self, units: &[Unit], target: Target) -> Result<Vec<Image>> {
        let Some(mut program) = Program::link(units, target)? else {
            return Ok(Vec::new());
        };
        vtables::keep_callable_slots(&program.module);
        variables::undefine(&program);
        program.drop_unused()?;
        program.host_variables = checks::undefine_host_variables(&program.module);
        failures::assert_in_standard_library(&program.module)?;
        program.add_declared_needs();
        match target {
            Target::Cpu => cpu::image(self, program).map(|image| vec![image]),
            Target::Spirv | Target::Ptx => gpu::images(self, program),
        }
    }
}

impl<'a> Program<'a> {
    /// Links the units' bitcode for one target. Returns `None` if it has no kernel or addressable
    /// function.
    fn link(units: &'a [Unit], target: Target) -> Result<Option<Self>> {
        let context = Context::new();
        let (mut linked, mut kernels, mut symbols) = (None::<Module>, Vec::new(), HashSet::new());
        for (index, unit) in units.iter().enumerate() {
            let Some(part) = unit.parts.iter().find(|part| part.target == target) else {
                continue;
            };
            let failed = || format!("cannot link the {target} code of {}", unit.source);
            let module = Module::parse(context, &part.bitcode).with_context(failed)?;
            match &linked {
                Some(linked) => linked.link(module).with_context(failed)?,
                None => linked = Some(module),
            }
            let new = part
                .kernels
                .iter()
                .filter(|kernel| symbols.insert(kernel.symbol()));
            kernels.extend(new.map(|kernel| (kernel.clone(), index)));
        }
        let Some(module) = linked else {
            return Ok(None);
        };
        let parts = units.iter().flat_map(|unit| &unit.parts);
        constants::join_keys(&module, parts.filter(|part| part.target == target));
        let addressable = |function: &Value| {
            !function.is_declaration() && function.string_attribute(marks::ADDRESSABLE).is_some()
        };
        let functions = module.functions().into_iter().filter(addressable);
        let functions: Vec<_> = functions.map(Value::name).collect();
        let is_empty = kernels.is_empty() && functions.is_empty();
        let host_variables = HashSet::new();
        Ok((!is_empty).then_some(Self {
            module,
            target,
            units,
            kernels,
            functions,
            variables: variables::of_units(units, target),
            host_variables,
        }))
    }

    fn drop_unused(&self) -> Result<()> {
        let kernels = self.kernels.iter().map(|(kernel, _)| kernel.symbol());
        keep_only(
            &self.module,
            kernels.chain(self.functions.iter().map(String::as_str)),
        )
    }

    /// Adds to each kernel's record the aspects and specialization constants that are marked on the
    /// functions that it reaches.
    fn add_declared_needs(&mut self) {
        let graph = Graph::new(&self.module);
        let callable = graph.address_taken();
        for (kernel, _) in &mut self.kernels {
            let mut reached = graph.reach([function(&self.module, kernel.symbol())]);
            if graph.calls_indirectly(&reached) {
                reached.extend(graph.reach(callable.iter().copied()));
            }
            let numbers = |key| -> BTreeSet<u64> {
                reached
                    .iter()
                    .flat_map(|&global| marks::numbers(global, key))
                    .collect()
            };
            kernel.record.specialization_constants =
                numbers(marks::CONSTANTS).into_iter().collect();
            add_aspects(
                kernel,
                numbers(marks::ASPECTS)
                    .into_iter()
                    .map(|aspect| aspect as u32),
            );
        }
    }
}

fn add_aspects(kernel: &mut Kernel, aspects: impl IntoIterator<Item = u32>) {
    kernel.record.aspects.extend(aspects);
    kernel.record.aspects.sort_unstable();
    kernel.record.aspects.dedup();
}

/// Looks up a kernel or an addressable function. Those are external, so no pass removes them.
fn function(module: &Module, symbol: &str) -> Value {
    module
        .function(symbol)
        .expect("a unit defines the symbols that it lists")
}

fn calls_of(function: Value) -> Vec<Value> {
    let is_call = |user: &Value| user.is_call() && user.callee() == Some(function);
    function.users().into_iter().filter(is_call).collect()
}

/// Has every function that leads to one of `names` inlined, so that the calls end up in kernels.
fn inline_callers(module: &Module, names: &[&str]) {
    let mut pending: Vec<_> = names.iter().filter_map(|n| module.function(n)).collect();
    let mut seen = HashSet::new();
    while let Some(callee) = pending.pop() {
        for call in calls_of(callee) {
            let caller = call.block().function();
            if seen.insert(caller) {
                caller.remove_attribute(Place::Function, "optnone");
                caller.remove_attribute(Place::Function, "noinline");
                caller.add_attribute(Place::Function, "alwaysinline", 0);
                pending.push(caller);
            }
        }
    }
}

fn globals(module: &Module) -> Vec<Value> {
    [module.functions(), module.variables(), module.aliases()].concat()
}

/// Makes `symbols` the only external definitions, and removes what they do not reach.
fn keep_only<'s>(module: &Module, symbols: impl IntoIterator<Item = &'s str>) -> Result<()> {
    let symbols: HashSet<_> = symbols.into_iter().collect();
    for global in globals(module)
        .into_iter()
        .filter(|global| !global.is_declaration())
    {
        global.leave_comdat();
        if symbols.contains(global.name().as_str()) {
            global.set_linkage(Linkage::External);
        } else if !matches!(global.linkage(), Linkage::Private | Linkage::Appending) {
            global.set_linkage(Linkage::Internal);
        }
    }
    Ok(module.run_passes("globaldce", None)?)
}
