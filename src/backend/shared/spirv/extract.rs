//! Cuts a SPIR-V module down to some of its kernels and what they use.

use super::editor::{Editor, Instruction};
use rspirv::spirv::{Capability, Op, StorageClass};
use std::collections::{HashMap, HashSet};

/// `bytes` must be an image from `oxsycl-c++`. Returns `None` if it is cut short.
pub fn extract(bytes: &[u8], kernels: &[&str]) -> Option<Vec<u8>> {
    let mut module = Editor::parse(bytes)?;
    module.globals.retain(|each| {
        let name = || super::text(each.operands.get(2..).unwrap_or_default());
        each.op() != Op::EntryPoint || kernels.contains(&&*name())
    });
    let used = used_ids(&module);
    let is_used =
        |instruction: &Instruction| instruction.result().is_none_or(|id| used.contains(&id));
    module.globals.retain(is_used);
    let functions = module
        .each_function()
        .filter(|function| is_used(&function[0]));
    module.functions = functions.flatten().cloned().collect();

    let all = module.globals.iter().chain(&module.functions);
    let defined: HashSet<_> = all.filter_map(Instruction::result).collect();
    module.globals.retain_mut(|each| {
        if each.op() == Op::EntryPoint {
            each.retain_interface(|id| defined.contains(id));
        }
        subject(each).is_none_or(|id| defined.contains(&id))
    });
    remove_unused_capabilities(&mut module);
    Some(module.into_bytes())
}

/// The id that an instruction only describes, and so does not keep alive.
fn subject(instruction: &Instruction) -> Option<u32> {
    use Op::*;
    match instruction.op() {
        Name | MemberName | Decorate | MemberDecorate | DecorateString | ExecutionMode
        | TypeForwardPointer => instruction.operands.first().copied(),
        _ => None,
    }
}

/// Follows references from the entry points, through functions, variables, constants and types.
fn used_ids(module: &Editor) -> HashSet<u32> {
    let globals = module.globals.iter().map(std::slice::from_ref);
    let (mut definitions, mut pending) = (HashMap::new(), Vec::new());
    for definition in globals.chain(module.each_function()) {
        let first = &definition[0];
        match first.result() {
            Some(id) => drop(definitions.insert(id, definition)),
            None if first.op() == Op::EntryPoint => pending.extend(first.operands.get(1)),
            None if subject(first).is_none() => pending.extend(first.ids()),
            None => {}
        }
    }
    let mut used = HashSet::new();
    while let Some(id) = pending.pop() {
        if let Some(definition) = definitions.remove(&id) {
            used.insert(id);
            pending.extend(definition.iter().flat_map(Instruction::ids));
        }
    }
    used
}

/// Kernels that share an image differ only in these optional capabilities: the compiler keeps
/// those with other aspects or versions apart, and float atomics are checked at each build.
fn remove_unused_capabilities(module: &mut Editor) {
    let generic = StorageClass::Generic as u32;
    if !(module.declarations(Op::TypePointer)).any(|pointer| pointer.get(1) == Some(&generic)) {
        module.remove_capability(Capability::GenericPointer);
    }
    let collectives = Op::GroupAll..=Op::GroupSMax;
    if !(module.functions.iter()).any(|each| collectives.contains(&each.op())) {
        module.remove_capability(Capability::Groups);
    }
}
