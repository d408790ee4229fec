//! Links the units' code for one target into one module.

use crate::common::{constants, variables};
use crate::graph::Graph;
use crate::marks;
use crate::symbols::{function, keep_only};
use crate::target::{NvidiaGpu, Target};
use crate::unit::{Kernel, Unit};
use anyhow::{Context as _, Result};
use oxsycl_ir::{Context, Module, Value};
use std::collections::{BTreeSet, HashSet};

/// All the code for one target.
pub struct Program<'a> {
    pub module: Module,
    pub target: Target,
    pub units: &'a [Unit],
    /// Each kernel, with the index of its unit.
    pub kernels: Vec<(Kernel, usize)>,
    /// The functions whose address may be asked for.
    pub functions: Vec<String>,
    /// Each `device_global`.
    pub variables: Vec<oxsycl_image::Variable>,
    /// Variables that the host may change, and that device code therefore has no copy of.
    pub host_variables: HashSet<String>,
}

impl<'a> Program<'a> {
    /// Links the units' bitcode for one target. Returns `None` if it has no kernel or addressable
    /// function.
    pub fn link(units: &'a [Unit], target: Target) -> Result<Option<Self>> {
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

    /// The newest GPU that any unit was compiled for. Its code may not run on an older one.
    pub fn nvidia_gpu(&self) -> NvidiaGpu {
        let gpus = self.units.iter().map(|unit| unit.gpu);
        gpus.max().unwrap_or_default()
    }

    pub fn drop_unused(&self) -> Result<()> {
        let kernels = self.kernels.iter().map(|(kernel, _)| kernel.symbol());
        keep_only(
            &self.module,
            kernels.chain(self.functions.iter().map(String::as_str)),
        )
    }

    /// Adds to each kernel's record the aspects and specialization constants that are marked on the
    /// functions that it reaches.
    pub fn add_declared_needs(&mut self) {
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

pub fn add_aspects(kernel: &mut Kernel, aspects: impl IntoIterator<Item = u32>) {
    kernel.record.aspects.extend(aspects);
    kernel.record.aspects.sort_unstable();
    kernel.record.aspects.dedup();
}
