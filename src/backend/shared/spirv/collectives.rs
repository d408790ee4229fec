//! Rewrites SPIR-V's work-group reductions and scans for a driver that has only those of sub-groups.
//!
//! OpenCL 3 makes them optional, and Mesa runs one over the sub-group without complaint. Each becomes
//! a call of a new function: sub-groups leave their totals in local memory, and every work-item
//! combines those that it needs. Other drivers get the module as it is, so they pay nothing.

use super::editor::{Editor, Instruction};
use crate::base::error::Result;
use crate::ensure;
use rspirv::spirv::{BuiltIn, Op, StorageClass};
use std::collections::HashMap;

/// From this version on, an entry point lists every global variable that it uses.
const VERSION_1_4: u32 = 0x1_0400;

// Scopes, a storage class, a group operation and memory semantics.
const WORKGROUP: u32 = 2;
const SUBGROUP: u32 = 3;
const LOCAL_MEMORY: u32 = 4;
const REDUCE: u32 = 0;
const ACQUIRE_RELEASE_LOCAL: u32 = 0x108;

/// A work-group has at most `most_sub_groups`.
pub fn replace(module: &mut Editor, most_sub_groups: u32) -> Result<()> {
    let mut folds = Folds {
        module,
        most_sub_groups,
        slots: HashMap::new(),
    };
    let mut made = HashMap::new();
    for position in 0..folds.module.functions.len() {
        let module = &*folds.module;
        let (op, operands) = (
            module.functions[position].op(),
            &module.functions[position].operands,
        );
        if !(Op::GroupAll..=Op::GroupSMax).contains(&op)
            || (operands.get(2)).and_then(|&scope| module.constant_value(scope)) != Some(WORKGROUP)
        {
            continue;
        }
        let is_number = |ty| {
            [Op::TypeInt, Op::TypeFloat]
                .iter()
                .any(|&kind| module.type_parts(kind, ty).is_some())
        };
        let can_replace = op >= Op::GroupIAdd && most_sub_groups > 0;
        ensure!(
            can_replace && operands.len() == 5 && is_number(operands[0]),
            FeatureNotSupported,
            "the code uses a work-group collective function, which this OpenCL driver lacks; \
             choose another device"
        );
        let [ty, result, _, operation, value] = std::array::from_fn(|index| operands[index]);
        let function = made.entry((op, ty, operation));
        let function = *function.or_insert_with(|| folds.add_fold(op, ty, operation));
        folds.module.functions[position] =
            Instruction::new(Op::FunctionCall, &[ty, result, function, value]);
    }
    Ok(())
}

struct Folds<'a> {
    module: &'a mut Editor,
    most_sub_groups: u32,
    /// For each type, an array in local memory with a slot for each sub-group.
    slots: HashMap<u32, u32>,
}

impl Folds<'_> {
    /// Adds a function that does over the work-group what `op` and `operation` say.
    fn add_fold(&mut self, op: Op, ty: u32, operation: u32) -> u32 {
        let slots = self.slots(ty);
        let module = &mut *self.module;
        let uint = module.declare_type(Op::TypeInt, &[32, 0]);
        let [id, count] =
            [BuiltIn::SubgroupId, BuiltIn::NumSubgroups].map(|which| module.built_in(which, uint));
        let boolean = module.declare_type(Op::TypeBool, &[]);
        let signature = module.declare_type(Op::TypeFunction, &[ty, ty]);
        let pointer = module.declare_type(Op::TypePointer, &[LOCAL_MEMORY, ty]);
        let [zero, one, group, sub_group, semantics] =
            [0, 1, WORKGROUP, SUBGROUP, ACQUIRE_RELEASE_LOCAL].map(|value| module.constant(value));
        let [entry, test, body, done, next_index, next_sum] = [(); 6].map(|()| module.new_id());

        let function = module.value(Op::Function, ty, &[0, signature]);
        let x = module.value(Op::FunctionParameter, ty, &[]);
        module.emit(Op::Label, &[entry]);
        let total = module.value(op, ty, &[sub_group, REDUCE, x]);
        let id = module.value(Op::Load, uint, &[id]);
        // The first barrier waits for those that still read the slots of an earlier call.
        module.emit(Op::ControlBarrier, &[group, group, semantics]);
        let own_slot = module.value(Op::InBoundsAccessChain, pointer, &[slots, id]);
        module.emit(Op::Store, &[own_slot, total]);
        module.emit(Op::ControlBarrier, &[group, group, semantics]);
        let load = |module: &mut Editor, index| {
            let slot = module.value(Op::InBoundsAccessChain, pointer, &[slots, index]);
            module.value(Op::Load, ty, &[slot])
        };
        // A reduction takes every slot. A scan adds the earlier slots to the sub-group's own scan.
        let (start, first, end) = match operation {
            REDUCE => (
                load(module, zero),
                one,
                module.value(Op::Load, uint, &[count]),
            ),
            _ => (module.value(op, ty, &[sub_group, operation, x]), zero, id),
        };
        module.emit(Op::Branch, &[test]);

        module.emit(Op::Label, &[test]);
        let index = module.value(Op::Phi, uint, &[first, entry, next_index, body]);
        let sum = module.value(Op::Phi, ty, &[start, entry, next_sum, body]);
        let goes_on = module.value(Op::ULessThan, boolean, &[index, end]);
        module.emit(Op::BranchConditional, &[goes_on, body, done]);

        module.emit(Op::Label, &[body]);
        let other = load(module, index);
        let mut choose = |less_than, left, right| {
            let is_better = module.value(less_than, boolean, &[left, right]);
            (Op::Select, vec![is_better, other, sum])
        };
        let (combine, operands) = match op {
            Op::GroupIAdd => (Op::IAdd, vec![sum, other]),
            Op::GroupFAdd => (Op::FAdd, vec![sum, other]),
            Op::GroupFMin => choose(Op::FOrdLessThan, other, sum),
            Op::GroupUMin => choose(Op::ULessThan, other, sum),
            Op::GroupSMin => choose(Op::SLessThan, other, sum),
            Op::GroupFMax => choose(Op::FOrdLessThan, sum, other),
            Op::GroupUMax => choose(Op::ULessThan, sum, other),
            _ => choose(Op::SLessThan, sum, other),
        };
        module.emit(combine, &[&[ty, next_sum], &operands[..]].concat());
        module.emit(Op::IAdd, &[uint, next_index, index, one]);
        module.emit(Op::Branch, &[test]);

        module.emit(Op::Label, &[done]);
        module.emit(Op::ReturnValue, &[sum]);
        module.emit(Op::FunctionEnd, &[]);
        function
    }

    fn slots(&mut self, ty: u32) -> u32 {
        if let Some(&slots) = self.slots.get(&ty) {
            return slots;
        }
        let length = self.module.constant(self.most_sub_groups);
        let array = self.module.declare_type(Op::TypeArray, &[ty, length]);
        let slots = self.module.variable(StorageClass::Workgroup, array);
        if self.module.version >= VERSION_1_4 {
            self.module.add_to_interfaces(slots);
        }
        self.slots.insert(ty, slots);
        slots
    }
}
