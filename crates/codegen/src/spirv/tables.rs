//! Rebuilds global variables whose type or initial value LLVM's SPIR-V generator cannot translate.
//!
//! It copes with arrays of numbers, but not with padding, very long arrays or most constant
//! expressions. So any other value is flattened into 64-bit words, with a field for each address.
//! Three kinds of address can be such a field: a function, the start of a variable, and a place in
//! an array of bytes. The last is because LLVM takes any offset for an index into the variable.
//! Each kernel stores the remaining addresses as it starts.

use super::subset::{MOST_ITEMS, is_aggregate, is_memory_type, is_number};
use crate::generator::SPIR_KERNEL;
use crate::gpu::cycles::store_at_start;
use crate::graph::Graph;
use contents::{Contents, target_of};
use oxsycl_ir::{Builder, Context, Module, Opcode, TypeKind, Value};
use std::collections::HashSet;

mod contents;

/// The most items in one array or struct of a rebuilt table. Longer ones are nested.
const ROW: usize = 4096;

/// A variable to rebuild.
struct Table {
    variable: Value,
    contents: Contents,
}

pub fn legalise(module: &Module) {
    let Some(code) = module
        .functions()
        .into_iter()
        .find(|function| !function.is_declaration())
    else {
        return;
    };
    let (folder, graph) = (&Builder::at_start(code.entry_block()), Graph::new(module));
    let flatten = |variable: Value| {
        let contents = Contents::of(module, folder, variable.initializer()?);
        Some(Table { variable, contents })
    };
    let is_plain = |variable: &Value| variable.initializer().is_none_or(is_plain);
    let (plain, odd): (Vec<_>, Vec<_>) = module.variables().into_iter().partition(is_plain);
    let mut tables: Vec<_> = odd.into_iter().filter_map(flatten).collect();

    // The variables that are pointed into become arrays of bytes, if they can.
    let addresses = tables.iter().flat_map(|table| &table.contents.symbolic);
    let targets = addresses.filter_map(|&(_, address)| target_of(address));
    let mut as_bytes: HashSet<_> = targets
        .filter(|&(_, offset)| offset != 0)
        .map(|(target, _)| target)
        .collect();
    as_bytes.retain(|&target| {
        graph.reach([target]).len() == 1
            && target.is_variable()
            && !target.is_declaration()
            && module.size_of(target.value_type()) < MOST_ITEMS
    });
    tables.extend(
        plain
            .into_iter()
            .filter(|variable| as_bytes.contains(variable))
            .filter_map(flatten),
    );

    let mut replacements = Vec::new();
    for Table { variable, contents } in tables {
        let (mut fields, mut stores) = (Vec::new(), Vec::new());
        for &(offset, value) in &contents.symbolic {
            let target = target_of(value).filter(|&(target, within)| {
                let is_exact = within == 0 || within > 0 && as_bytes.contains(&target);
                offset % 8 == 0 && is_exact
            });
            match target {
                Some((target, within)) => fields.push((
                    offset,
                    folder.offset(target, within).const_pointer_cast(value.ty()),
                )),
                None => stores.push((offset as u64, value)),
            }
        }
        let (context, mut bytes) = (module.context(), contents.bytes);
        let mut value = if as_bytes.contains(&variable) {
            // One more byte makes the address of the end a valid index.
            bytes.push(0);
            context.const_bytes(&bytes)
        } else {
            bytes.resize(bytes.len().max(1).next_multiple_of(8), 0);
            words_and_fields(context, &bytes, &fields)
        };
        if variable.initializer().is_some_and(Value::is_undefined) {
            // Local memory must not have an initial value.
            value = value.ty().poison();
        }
        let new = replacement(module, variable, value);
        new.set_read_only(variable.is_read_only() && stores.is_empty());
        if !stores.is_empty() {
            store_at_start(module, &graph, SPIR_KERNEL, variable, &stores);
        }
        replacements.push((variable, new));
    }
    // This comes last, because it replaces the constants that refer to the old variables.
    for (old, new) in replacements {
        let name = old.name();
        old.replace_uses_with(new);
        old.erase();
        new.set_name(&name);
    }
}

/// Whether LLVM translates this initial value as it is.
fn is_plain(value: Value) -> bool {
    let is_blank = value.is_zero() || value.is_undefined();
    is_memory_type(value.ty()) && (is_blank || has_only_numbers(value) || has_only_functions(value))
}

fn has_only_numbers(value: Value) -> bool {
    match value.ty().kind() {
        _ if value.is_undefined() || value.is_constant_expression() => false,
        TypeKind::Array(length) => {
            length <= MOST_ITEMS && value.items().into_iter().all(has_only_numbers)
        }
        _ => is_number(value.ty()),
    }
}

/// Whether it is like a vtable, which also has offsets in the form of pointers.
fn has_only_functions(value: Value) -> bool {
    if is_aggregate(value.ty()) {
        let items = value.items();
        return items.len() <= ROW && items.into_iter().all(has_only_functions);
    }
    let target = value.strip_casts();
    value.ty().is_pointer()
        && (target.is_function() || target.is_zero() || target.opcode() == Some(Opcode::IntToPtr))
}

/// A constant with these bytes, but with a pointer at each offset that `fields` lists.
fn words_and_fields(context: Context, bytes: &[u8], fields: &[(usize, Value)]) -> Value {
    let long = context.int(64);
    let rows = |bytes: &[u8]| -> Vec<Value> {
        let word = |word: &[u8; 8]| long.const_int(i64::from_le_bytes(*word));
        let words: Vec<_> = bytes.as_chunks().0.iter().map(word).collect();
        words
            .chunks(ROW)
            .map(|row| long.array(row.len() as u64).const_aggregate(row))
            .collect()
    };
    let (mut items, mut end) = (Vec::new(), 0);
    for &(offset, pointer) in fields {
        items.extend(rows(&bytes[end..offset]));
        items.push(pointer);
        end = offset + 8;
    }
    items.extend(rows(&bytes[end..]));
    let structure = |items: &[Value]| {
        let types: Vec<_> = items.iter().map(|item| item.ty()).collect();
        context.structure(&types, false).const_aggregate(items)
    };
    while items.len() > 1 {
        items = items.chunks(ROW).map(structure).collect();
    }
    items[0]
}

fn replacement(module: &Module, old: Value, value: Value) -> Value {
    let TypeKind::Pointer(space) = old.ty().kind() else {
        unreachable!("a variable is a pointer")
    };
    let new = module.add_variable("", value.ty(), space);
    new.set_initializer(value);
    new.set_linkage(old.linkage());
    new.set_alignment(
        old.alignment()
            .max(module.align_of(old.value_type()))
            .max(8),
    )
}
