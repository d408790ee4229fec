//! Rewrites the floating-point atomics that a driver lacks.
//!
//! Atomic addition, minimum and maximum are extensions of SPIR-V. Images use them, since hardware
//! that has them is much faster under contention. For other drivers, each becomes a call of a new
//! function with a compare-and-exchange loop.

use super::editor::{Editor, Instruction};
use rspirv::spirv::{Capability, FunctionControl, Op, StorageClass};
use std::collections::HashMap;

/// What a driver can do atomically with `float` and with `double`. OpenCL's `cl_ext_float_atomics`
/// and Level Zero's `ZE_extension_float_atomics` use the same bits.
#[derive(Clone, Copy, Default)]
pub struct FloatAtomics {
    pub single: u64,
    pub double: u64,
}

/// The bits for global memory. Those for local memory are 16 places higher.
const ADD: u64 = 1 << 1;
const MIN_MAX: u64 = 1 << 2;

impl FloatAtomics {
    fn has(self, update: &Update) -> bool {
        let global = match update.op {
            Op::AtomicFAddEXT => ADD,
            _ => MIN_MAX,
        };
        let needed = match StorageClass::from_u32(update.storage) {
            Some(StorageClass::CrossWorkgroup) => global,
            Some(StorageClass::Workgroup) => global << 16,
            _ => global | global << 16,
        };
        let present = match update.bits {
            32 => self.single,
            _ => self.double,
        };
        present & needed == needed
    }
}

/// One kind of atomic update. Those of a kind share a function.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Update {
    op: Op,
    ty: u32,
    bits: u32,
    pointer_type: u32,
    storage: u32,
    scope: u32,
    semantics: u32,
}

fn is_update(instruction: &Instruction) -> bool {
    use Op::*;
    matches!(
        instruction.op(),
        AtomicFAddEXT | AtomicFMinEXT | AtomicFMaxEXT
    )
}

pub fn replace(module: &mut Editor, present: FloatAtomics) {
    if module.functions.iter().any(is_update) {
        replace_updates(module, present);
    }
    remove_unused_requirements(module);
}

fn replace_updates(module: &mut Editor, present: FloatAtomics) {
    let types = module.value_types();
    let mut made = HashMap::new();
    for position in 0..module.functions.len() {
        if let Some(update) = describe(module, &module.functions[position], &types)
            && !present.has(&update)
        {
            let function = *(made.entry(update)).or_insert_with(|| add_loop(module, &update));
            let atomic = &mut module.functions[position];
            let [result, pointer, operand] = [1, 2, 5].map(|index| atomic.operands[index]);
            let call = [update.ty, result, function, pointer, operand];
            *atomic = Instruction::new(Op::FunctionCall, &call);
        }
    }
}

/// Returns `None` for other instructions, and for updates that no loop can stand in for.
fn describe(module: &Editor, atomic: &Instruction, types: &HashMap<u32, u32>) -> Option<Update> {
    let (true, &[ty, _, pointer, scope, semantics, _]) = (is_update(atomic), &atomic.operands[..])
    else {
        return None;
    };
    let &[bits @ (32 | 64)] = module.type_parts(Op::TypeFloat, ty)? else {
        return None;
    };
    let pointer_type = *types.get(&pointer)?;
    // Another function can name only those that are constants.
    module.constant_value(scope)?;
    module.constant_value(semantics)?;
    Some(Update {
        op: atomic.op(),
        ty,
        bits,
        pointer_type,
        storage: *module.type_parts(Op::TypePointer, pointer_type)?.first()?,
        scope,
        semantics,
    })
}

/// Adds a function that takes the pointer and the operand, and returns the old value.
fn add_loop(module: &mut Editor, update: &Update) -> u32 {
    let &Update { ty, scope, .. } = update;
    if update.bits == 64 {
        module.add_capability(Capability::Int64);
        module.add_capability(Capability::Int64Atomics);
    }
    let word = module.declare_type(Op::TypeInt, &[update.bits, 0]);
    let word_pointer = module.declare_type(Op::TypePointer, &[update.storage, word]);
    let boolean = module.declare_type(Op::TypeBool, &[]);
    let signature = module.declare_type(Op::TypeFunction, &[ty, update.pointer_type, ty]);
    let relaxed = module.constant(0);
    let [entry, attempt, done, found] = [(); 4].map(|()| module.new_id());

    let inline = FunctionControl::INLINE.bits();
    let function = module.value(Op::Function, ty, &[inline, signature]);
    let pointer = module.value(Op::FunctionParameter, update.pointer_type, &[]);
    let operand = module.value(Op::FunctionParameter, ty, &[]);
    module.emit(Op::Label, &[entry]);
    let cell = module.value(Op::Bitcast, word_pointer, &[pointer]);
    let first = module.value(Op::AtomicLoad, word, &[cell, scope, relaxed]);
    module.emit(Op::Branch, &[attempt]);

    module.emit(Op::Label, &[attempt]);
    let expected = module.value(Op::Phi, word, &[first, entry, found, attempt]);
    let old = module.value(Op::Bitcast, ty, &[expected]);
    // The extension's minimum and maximum prefer any number to a NaN.
    let choose = |module: &mut Editor, comparison| {
        let is_better = module.value(comparison, boolean, &[operand, old]);
        let is_nan = module.value(Op::IsNan, boolean, &[old]);
        let replaces = module.value(Op::LogicalOr, boolean, &[is_better, is_nan]);
        module.value(Op::Select, ty, &[replaces, operand, old])
    };
    let new = match update.op {
        Op::AtomicFAddEXT => module.value(Op::FAdd, ty, &[old, operand]),
        Op::AtomicFMinEXT => choose(module, Op::FOrdLessThan),
        _ => choose(module, Op::FOrdGreaterThan),
    };
    let desired = module.value(Op::Bitcast, word, &[new]);
    let orders = [update.semantics, relaxed];
    let exchange = [
        &[word, found, cell, scope],
        &orders[..],
        &[desired, expected],
    ]
    .concat();
    module.emit(Op::AtomicCompareExchange, &exchange);
    let is_done = module.value(Op::IEqual, boolean, &[found, expected]);
    module.emit(Op::BranchConditional, &[is_done, done, attempt]);

    module.emit(Op::Label, &[done]);
    module.emit(Op::ReturnValue, &[old]);
    module.emit(Op::FunctionEnd, &[]);
    function
}

/// A driver may refuse a module for what it declares, even if no instruction needs it.
fn remove_unused_requirements(module: &mut Editor) {
    use Capability::*;
    let families: [(&[Op], _, &[_]); 2] = [
        (
            &[Op::AtomicFAddEXT],
            "SPV_EXT_shader_atomic_float_add",
            &[(32, AtomicFloat32AddEXT), (64, AtomicFloat64AddEXT)],
        ),
        (
            &[Op::AtomicFMinEXT, Op::AtomicFMaxEXT],
            "SPV_EXT_shader_atomic_float_min_max",
            &[
                (16, AtomicFloat16MinMaxEXT),
                (32, AtomicFloat32MinMaxEXT),
                (64, AtomicFloat64MinMaxEXT),
            ],
        ),
    ];
    for (ops, extension, capabilities) in families {
        let left = (module.functions.iter()).filter(|each| ops.contains(&each.op()));
        let bits_of = |atomic: &Instruction| {
            let parts = module.type_parts(Op::TypeFloat, atomic.result_type()?)?;
            parts.first().copied()
        };
        let widths = Vec::from_iter(left.map(bits_of));
        for &(bits, capability) in capabilities {
            if !widths.contains(&Some(bits)) {
                module.remove_capability(capability);
            }
        }
        if widths.is_empty() {
            module.remove_extension(extension);
        }
    }
}
