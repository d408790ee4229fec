//! Decides which kernels share a SPIR-V or PTX image. A driver builds a whole image at once, so
//! smaller images make a first launch faster, and keep one kernel's requirements from affecting the
//! others.

use super::Gpu;
use super::variables::is_word;
use crate::graph::Graph;
use crate::partition::Limit;
use crate::program::{Program, add_aspects};
use crate::symbols::{function, keep_only};
use anyhow::Result;
use oxsycl_image::{Kernel, Table, aspect};
use oxsycl_ir::Module;
use std::collections::{BTreeMap, BTreeSet};

/// How many images the kernels go into. A driver builds a whole image when one kernel is needed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Split {
    Off,
    /// One image for each source, or several if the source has many kernels.
    #[default]
    Auto,
    PerSource,
    PerKernel,
}

/// The most kernels in an image under `auto`. A first launch waits until the device's driver has
/// built the kernel's whole image.
const MOST_KERNELS: usize = 32;

/// An image comes from one partition, so a partition is no smaller than the images that were asked for.
pub fn partition_limit(split: Split) -> Option<Limit> {
    let (kernels, size) = match split {
        Split::Off => return None,
        Split::PerSource => (usize::MAX, usize::MAX),
        // Each image costs a driver some time however small it is, so only a large one is divided.
        Split::Auto => (MOST_KERNELS, 100_000),
        Split::PerKernel => (MOST_KERNELS, 20_000),
    };
    Some(Limit { kernels, size })
}

/// Kernels that differ in this go into different images, since a device that lacks what one kernel
/// needs refuses the whole image.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Group {
    Alike {
        /// The index of the source or of the kernel, depending on how the code is split.
        part: usize,
        aspects: Vec<u32>,
        group_size: Option<Vec<usize>>,
        sub_group_size: Option<u32>,
        version: u32,
        /// An image with a `device_global` needs program-scope variables, which are optional.
        has_variables: bool,
    },
    /// A function's address is valid only within one image, so all kernels that take or call one
    /// stay together.
    Indirect,
}

pub fn tables(program: &mut Program, gpu: &dyn Gpu, split: Split) -> Vec<Table> {
    let (module, graph) = (&program.module, Graph::new(&program.module));
    let addressable = program.functions.iter().map(|name| function(module, name));
    let mut shared_aspects = graph.aspects(&graph.reach(addressable));
    let mut groups = BTreeMap::<Group, Vec<Kernel>>::new();
    if !program.functions.is_empty() {
        groups.insert(Group::Indirect, Vec::new());
    }
    for (index, (kernel, unit)) in program.kernels.iter_mut().enumerate() {
        let reached = graph.reach([function(module, kernel.symbol())]);
        let used = graph.aspects(&reached);
        add_aspects(kernel, used.iter().copied());
        let record = &kernel.record;
        let group = if graph.calls_indirectly(&reached) || graph.takes_addresses(&reached) {
            shared_aspects.extend(used);
            Group::Indirect
        } else {
            Group::Alike {
                part: match split {
                    Split::Off => 0,
                    Split::Auto | Split::PerSource => *unit,
                    Split::PerKernel => index,
                },
                aspects: record.aspects.clone(),
                group_size: record.required_group_size.clone(),
                sub_group_size: record.required_sub_group_size,
                version: gpu.version(&reached),
                has_variables: reached.iter().any(|used| is_word(&used.name())),
            }
        };
        let is_stateless = matches!(group, Group::Alike { has_variables, .. } if !has_variables);
        let mut record = record.clone();
        record.entry.refits = is_stateless && gpu.refits();
        groups.entry(group).or_default().push(record);
    }
    shared_aspects.insert(aspect::VIRTUAL_FUNCTIONS);
    let table = |group: &Group, kernels| {
        let mut table = Table {
            target: gpu.image_target(),
            kernels,
            ..Default::default()
        };
        if *group == Group::Indirect {
            table.functions.clone_from(&program.functions);
            for kernel in &mut table.kernels {
                let all: BTreeSet<_> = kernel
                    .aspects
                    .iter()
                    .chain(&shared_aspects)
                    .copied()
                    .collect();
                kernel.aspects = all.into_iter().collect();
            }
        }
        table
    };
    let pieces = |(group, kernels): (Group, Vec<Kernel>)| match (split, &group) {
        (Split::Auto, Group::Alike { .. }) => (kernels.chunks(MOST_KERNELS))
            .map(|kernels| table(&group, kernels.to_vec()))
            .collect(),
        _ => vec![table(&group, kernels)],
    };
    groups.into_iter().flat_map(pieces).collect()
}

/// Calls `each` for every table, with a module that holds only that table's code. The list is
/// halved recursively, so that the whole program is not copied once for each table.
pub fn carve(
    module: Module,
    tables: &[Table],
    each: &mut dyn FnMut(&Module, &Table) -> Result<()>,
) -> Result<()> {
    let kernels = tables.iter().flat_map(|table| &table.kernels);
    let functions = tables.iter().flat_map(|table| &table.functions);
    let symbols = kernels
        .flat_map(|kernel| kernel.entry.symbols())
        .chain(functions);
    keep_only(&module, symbols.map(String::as_str))?;
    match tables {
        [] => Ok(()),
        [table] => each(&module, table),
        _ => {
            let (first, second) = tables.split_at(tables.len() / 2);
            carve(module.clone(), first, each)?;
            carve(module, second, each)
        }
    }
}
