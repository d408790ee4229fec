//! Puts each variable after those whose addresses it holds.
//!
//! PTX needs that order. LLVM would find it too, but by way of a hash table of pointers, so its
//! output would differ from run to run.

use oxsycl_ir::{Module, TypeKind, Value};
use std::collections::HashSet;

pub fn sort(module: &Module) {
    let (mut seen, mut holders) = (HashSet::new(), Vec::new());
    for variable in module.variables() {
        visit(variable, &mut seen, &mut holders);
    }
    for holder in holders {
        move_to_end(module, holder);
    }
}

/// Lists the variables that hold addresses of variables, each after those that it leads to. Returns
/// whether the constant has such an address in it.
fn visit(value: Value, seen: &mut HashSet<Value>, holders: &mut Vec<Value>) -> bool {
    if !value.is_global() {
        let parts = value.operands().into_iter();
        return parts.filter(|&part| visit(part, seen, holders)).count() > 0;
    }
    if value.is_variable()
        && seen.insert(value)
        && (value.initializer()).is_some_and(|initial| visit(initial, seen, holders))
    {
        holders.push(value);
    }
    value.is_variable()
}

/// LLVM's C API cannot move a variable, so a new one takes its place.
fn move_to_end(module: &Module, old: Value) {
    let (name, TypeKind::Pointer(space)) = (old.name(), old.ty().kind()) else {
        unreachable!("a variable is a pointer")
    };
    let new = module.add_variable("", old.value_type(), space);
    new.set_initializer(old.initializer().expect("it holds an address"));
    new.set_linkage(old.linkage());
    new.set_read_only(old.is_read_only());
    new.set_alignment(old.alignment());
    old.replace_uses_with(new);
    old.erase();
    new.set_name(&name);
}
