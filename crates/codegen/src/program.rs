//! Links the code of one partition into one module.

use crate::common::{constants, variables};
use crate::graph::Graph;
use crate::marks;
use crate::partition::Partition;
use crate::partition::summary::{self, Binding};
use crate::symbols::{function, globals, keep_only};
use crate::target::{NvidiaGpu, Target};
use crate::unit::{Kernel, Unit};
use anyhow::{Context as _, Result};
use oxsycl_ir::{Context, Linkage, Module, Value};
use std::collections::{BTreeSet, HashSet};

/// All the code of one partition. To the passes, that is the whole program.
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
    pub fn link(context: Context, units: &'a [Unit], partition: &Partition) -> Result<Self> {
        let target = partition.target;
        let part = |&index: &usize| units[index].part(target).expect("it has a summary");
        let module = Module::new(context, "");
        for (index, wanted) in &partition.sources {
            let choose = |source: &Module| choose(source, wanted, partition.is_shared);
            let failed = || format!("cannot link the {target} code of {}", units[*index].source);
            (module.link_lazily(&part(index).bitcode, choose)).with_context(failed)?;
        }
        constants::join_keys(&module, &partition.joined_keys);
        // Another partition may have a copy of such a function too, but only calls it.
        let is_addressable = |&it: &Value| partition.is_shared && marks::is_addressable(it);
        let functions = module.functions().into_iter().filter(is_addressable);
        let kernels = partition.kernels.iter();
        Ok(Self {
            target,
            units,
            kernels: kernels
                .map(|&(kernel, unit)| (kernel.clone(), unit))
                .collect(),
            functions: functions.map(Value::name).collect(),
            variables: variables::of_parts(partition.sources.keys().map(part)),
            host_variables: HashSet::new(),
            module,
        })
    }

    pub fn nvidia_gpu(&self) -> NvidiaGpu {
        newest_gpu(self.units)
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

/// Has the linker take a unit's wanted definitions, and the others only if something uses them. The
/// shared partition takes all that are exported, as only they may lead to an addressable function
/// of internal linkage.
fn choose(source: &Module, wanted: &BTreeSet<u64>, takes_exports: bool) {
    for global in globals(source) {
        if matches!(summary::binding(global), Binding::Import | Binding::Local) {
            continue;
        }
        let is_wanted = wanted.contains(&summary::id(&global.name()));
        match global.linkage() {
            Linkage::LinkOnceOdr if is_wanted => global.set_linkage(Linkage::WeakOdr),
            _ if is_wanted || takes_exports => {}
            _ => global.set_linkage(Linkage::LinkOnceOdr),
        }
    }
}

/// The newest GPU that any unit was compiled for. Its code may not run on an older one.
pub fn newest_gpu(units: &[Unit]) -> NvidiaGpu {
    units.iter().map(|unit| unit.gpu).max().unwrap_or_default()
}

pub fn add_aspects(kernel: &mut Kernel, aspects: impl IntoIterator<Item = u32>) {
    kernel.record.aspects.extend(aspects);
    kernel.record.aspects.sort_unstable();
    kernel.record.aspects.dedup();
}
