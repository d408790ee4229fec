//! Finds the sizes of sub-groups, for drivers that report them wrongly.

use super::editor::{Editor, Instruction};
use rspirv::spirv::{BuiltIn, ExecutionMode, FunctionControl, Op};
use std::collections::HashMap;

/// The size that each kernel requires, by its name. PoCL obeys it, but then reports another.
pub fn required_sub_group_sizes(bytes: &[u8]) -> HashMap<String, u32> {
    let Some(module) = Editor::parse(bytes) else {
        return HashMap::new();
    };
    let size = |mode: &[u32]| match *mode {
        [kernel, kind, size] if kind == ExecutionMode::SubgroupSize as u32 => Some((kernel, size)),
        _ => None,
    };
    let sizes: HashMap<_, _> = (module.declarations(Op::ExecutionMode).filter_map(size)).collect();
    let named = |entry: &[u32]| Some((super::text(entry.get(2..)?), *sizes.get(&entry[1])?));
    (module.declarations(Op::EntryPoint).filter_map(named)).collect()
}

/// Computes the size of a short sub-group, for which Mesa gives the full size. It fills sub-groups
/// in order, so only the last of a work-group can be short.
pub fn correct(module: &mut Editor) {
    let Some(variable) = module.find_built_in(BuiltIn::SubgroupSize) else {
        return;
    };
    let own_code = module.functions.len();
    let function = add_function(module, variable);
    for each in &mut module.functions[..own_code] {
        if let (Op::Load, &[ty, result, pointer, ..]) = (each.op(), &each.operands[..])
            && pointer == variable
        {
            *each = Instruction::new(Op::FunctionCall, &[ty, result, function]);
        }
    }
}

/// Adds a function that returns the lesser of the reported size and the work-items that are left.
fn add_function(module: &mut Editor, reported: u32) -> u32 {
    let [uint, ulong] = [32, 64].map(|bits| module.declare_type(Op::TypeInt, &[bits, 0]));
    let triple = module.declare_type(Op::TypeVector, &[ulong, 3]);
    let boolean = module.declare_type(Op::TypeBool, &[]);
    let signature = module.declare_type(Op::TypeFunction, &[uint]);
    let sizes = module.built_in(BuiltIn::WorkgroupSize, triple);
    let (id, entry) = (module.built_in(BuiltIn::SubgroupId, uint), module.new_id());

    let inline = FunctionControl::INLINE.bits();
    let function = module.value(Op::Function, uint, &[inline, signature]);
    module.emit(Op::Label, &[entry]);
    let sizes = module.value(Op::Load, triple, &[sizes]);
    let [x, y, z] = [0, 1, 2].map(|axis| {
        let size = module.value(Op::CompositeExtract, ulong, &[sizes, axis]);
        module.value(Op::UConvert, uint, &[size])
    });
    let plane = module.value(Op::IMul, uint, &[x, y]);
    let all = module.value(Op::IMul, uint, &[plane, z]);
    let [id, reported] = [id, reported].map(|variable| module.value(Op::Load, uint, &[variable]));
    let earlier = module.value(Op::IMul, uint, &[id, reported]);
    let left = module.value(Op::ISub, uint, &[all, earlier]);
    let is_short = module.value(Op::ULessThan, boolean, &[left, reported]);
    let size = module.value(Op::Select, uint, &[is_short, left, reported]);
    module.emit(Op::ReturnValue, &[size]);
    module.emit(Op::FunctionEnd, &[]);
    function
}
