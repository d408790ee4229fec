//! A *summary* says what one unit's code for a target defines, and what each definition refers to.
//! Partitions are planned from summaries alone, so bitcode that has not changed is never read.

use crate::common::checks;
use crate::graph::Graph;
use crate::symbols::globals;
use crate::unit::Part;
use crate::{marks, names};
use anyhow::Result;
use oxsycl_ir::{Context, Linkage, Module, Value};
use serde::{Deserialize, Serialize};
use std::collections::{HashMap, HashSet};

/// How a symbol relates to others of its name. Of several definitions, the first kind here wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Binding {
    Strong,
    Weak,
    /// One of several equivalent copies, as of an inline function or a template.
    Copy,
    /// It is defined elsewhere, if at all.
    Import,
    /// No other unit has a say in it.
    Local,
}

/// A function or a variable.
#[derive(Serialize, Deserialize)]
pub struct Symbol {
    /// See [`id`].
    pub id: u64,
    pub binding: Binding,
    /// The positions of the symbols that it refers to.
    pub uses: Vec<usize>,
    /// How many instructions it has.
    pub size: usize,
    /// The aspects that its code needs before it is optimised.
    pub aspects: Vec<u32>,
    /// Whether it takes or calls a function's address, or is a variable that kernels can change. All
    /// kernels that reach such a symbol must have the same copy of it.
    pub is_shared: bool,
    pub is_addressable: bool,
}

/// Stands for a symbol's name, which may be thousands of bytes long.
pub fn id(name: &str) -> u64 {
    names::hash([name])
}

pub fn summarise(context: Context, part: &Part) -> Result<Vec<Symbol>> {
    let module = Module::parse(context, &part.bitcode)?;
    let (graph, all) = (Graph::new(&module), globals(&module));
    let positions: HashMap<_, _> = all.iter().copied().zip(0..).collect();
    let variables = HashSet::<_>::from_iter(part.variables.iter().map(|it| &it.symbol));
    let describe = |global: Value| {
        let (name, alone) = (global.name(), HashSet::from([global]));
        let mut symbol = Symbol {
            id: id(&name),
            binding: Binding::Local,
            uses: Vec::new(),
            size: 0,
            aspects: Vec::from_iter(graph.aspects(&alone)),
            is_shared: false,
            is_addressable: marks::is_addressable(global),
        };
        // Device code never defines a `device_global`, so it does not matter which unit does.
        if variables.contains(&name) {
            return symbol;
        }
        symbol.binding = binding(global);
        symbol.uses = graph.uses(global).map(|used| positions[&used]).collect();
        symbol.uses.sort_unstable();
        symbol.is_shared = graph.calls_indirectly(&alone)
            || graph.takes_addresses(&alone)
            || checks::is_device_state(global);
        if global.is_function() {
            symbol.size = global.instructions().len();
        }
        symbol
    };
    Ok(all.into_iter().map(describe).collect())
}

pub fn binding(global: Value) -> Binding {
    match global.linkage() {
        _ if global.is_declaration() => Binding::Import,
        Linkage::AvailableExternally | Linkage::ExternalWeak => Binding::Import,
        Linkage::External => Binding::Strong,
        Linkage::Weak => Binding::Weak,
        Linkage::LinkOnceOdr | Linkage::WeakOdr => Binding::Copy,
        Linkage::Internal | Linkage::Private | Linkage::Appending => Binding::Local,
    }
}
