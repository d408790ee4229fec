//! Breaks the cycles among the initial values of variables, as in a constant linked list.
//!
//! In SPIR-V and PTX, an initial value can name only a variable that is already defined. So the
//! addresses that lead back are left out, and each kernel stores them as it starts.

use crate::graph::Graph;
use oxsycl_ir::{Builder, Module, Place, TypeKind, Value};
use std::collections::HashSet;

pub fn remove(module: &Module, kernel_convention: u32) {
    let graph = Graph::new(module);
    for variable in module.variables() {
        let Some(value) = variable
            .initializer()
            .filter(|&value| leads_to(value, variable))
        else {
            continue;
        };
        let mut stores = Vec::new();
        variable.set_initializer(without(module, variable, 0, value, &mut stores));
        variable.set_read_only(false);
        store_at_start(module, &graph, kernel_convention, variable, &stores);
    }
}

/// Whether a constant refers to `variable`, perhaps through other variables.
fn leads_to(value: Value, variable: Value) -> bool {
    let (mut pending, mut seen) = (vec![value], HashSet::from([value]));
    while let Some(next) = pending.pop() {
        if !next.is_function() {
            pending.extend(
                next.operands()
                    .into_iter()
                    .filter(|&part| seen.insert(part)),
            );
        }
        if next == variable {
            return true;
        }
    }
    false
}

/// The part of a variable's value at `offset`, with zero for each address that leads back.
fn without(
    module: &Module,
    variable: Value,
    offset: u64,
    value: Value,
    stores: &mut Vec<(u64, Value)>,
) -> Value {
    let ty = value.ty();
    if !leads_to(value, variable) {
        return value;
    }
    if !matches!(ty.kind(), TypeKind::Array(_) | TypeKind::Struct) {
        stores.push((offset, value));
        return ty.zero();
    }
    let item = |(index, item)| {
        without(
            module,
            variable,
            offset + module.offset_of(ty, index),
            item,
            stores,
        )
    };
    ty.const_aggregate(&(0..).zip(value.items()).map(item).collect::<Vec<_>>())
}

/// Has each kernel that may read the variable first store these values at these offsets. All
/// work-items store the same bits, so none has to wait for another.
pub fn store_at_start(
    module: &Module,
    graph: &Graph,
    kernel_convention: u32,
    variable: Value,
    stores: &[(u64, Value)],
) {
    let alignment = u64::from(variable.alignment().clamp(1, 8));
    for kernel in module.functions() {
        if kernel.calling_convention() != kernel_convention {
            continue;
        }
        let reached = graph.reach([kernel]);
        if !reached.contains(&variable) && !graph.calls_indirectly(&reached) {
            continue;
        }
        kernel.remove_attribute(Place::Function, "memory");
        let b = Builder::at_start(kernel.entry_block());
        for &(offset, value) in stores {
            let store = b.store(value, b.offset(variable, offset as i64));
            store.set_alignment(1 << (alignment | offset).trailing_zeros());
        }
    }
}
