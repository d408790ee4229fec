//! Implements `device_global`. The library identifies a variable by the address of the host's
//! object, so device code never defines one. An image lists the host's symbols, and the linker
//! supplies their addresses. The library allocates an *instance* of the variable on each device.
//!
//! `cpu::variables` and `gpu::variables` make each target's code find the instance.

use crate::names::demangle;
use crate::raw;
use crate::unit::{Part, Variable};
use anyhow::{Result, bail};
use oxsycl_ir::{Linkage, Module, Type, TypeKind, Value, Visibility};
use std::collections::BTreeMap;

/// The type of a zero-size member by which a `device_global` is recognised. The variable's own type
/// cannot be used, because Clang drops its name when the initial value has another layout.
const MARK: &str = "struct.sycl::ox_v2::detail::variable_mark";

fn has_mark(ty: Type, depth: u32) -> bool {
    match ty.kind() {
        TypeKind::Array(0) => raw::struct_name(ty.element()) == MARK,
        TypeKind::Struct if depth > 0 => ty.parts().into_iter().any(|p| has_mark(p, depth - 1)),
        _ => false,
    }
}

/// Lists the variables that a unit's code uses, and gives each a symbol that is unique and visible
/// in the whole program.
pub fn find(module: &Module, unit: Option<&str>) -> Result<Vec<Variable>> {
    let is_marked = |global: &Value| has_mark(global.value_type(), 2);
    let describe = |global: Value| {
        let (name, linkage) = (global.name(), global.linkage());
        let Some(unit) = unit else {
            bail!(
                "the device_global '{}' has no host object, as it is in source that is built at \
                 run time; pass the kernel a pointer to USM instead",
                demangle(&name)
            );
        };
        let is_local = linkage == Linkage::Internal;
        if is_local {
            global.set_name(&format!("{name}.{unit}"));
            global.set_linkage(Linkage::External);
            global.set_visibility(Visibility::Hidden);
        }
        Ok(Variable {
            symbol: global.name(),
            local_symbol: is_local.then_some(name),
            size: module.size_of(global.value_type()) as usize,
            host_may_omit: !global.is_declaration() && linkage != Linkage::External,
        })
    };
    let marked = module.variables().into_iter().filter(is_marked);
    marked.map(describe).collect()
}

/// Each variable of the parts, once.
pub fn of_parts<'a>(parts: impl Iterator<Item = &'a Part>) -> Vec<oxsycl_image::Variable> {
    let sizes: BTreeMap<_, _> = (parts.flat_map(|part| &part.variables))
        .map(|variable| (variable.symbol.clone(), variable.size))
        .collect();
    let row = |(symbol, size)| oxsycl_image::Variable { symbol, size };
    sizes.into_iter().map(row).collect()
}
