//! Rewrites SPIR-V's work-group reductions and scans for a driver that has only those of sub-groups.
//!
//! OpenCL 3 makes them optional, and Mesa runs one over the sub-group without complaint. Each becomes
//! a call of a new function: sub-groups leave their totals in local memory, and every work-item
//! combines those that it needs. Other drivers get the module as it is, so they pay nothing.

use crate::base::error::Result;
use crate::ensure;
use std::collections::HashMap;

const HEADER_WORDS: usize = 5;
/// From this version on, an entry point lists every global variable that it uses.
const VERSION_1_4: u32 = 0x1_0400;

/// Opcodes, from the SPIR-V specification, section 3.
mod op {
    pub const ENTRY_POINT: u32 = 15;
    pub const TYPE_VOID: u32 = 19;
    pub const TYPE_BOOL: u32 = 20;
    pub const TYPE_INT: u32 = 21;
    pub const TYPE_FLOAT: u32 = 22;
    pub const TYPE_ARRAY: u32 = 28;
    pub const TYPE_POINTER: u32 = 32;
    pub const TYPE_FUNCTION: u32 = 33;
    pub const TYPE_FORWARD_POINTER: u32 = 39;
    pub const CONSTANT: u32 = 43;
    pub const FUNCTION: u32 = 54;
    pub const FUNCTION_PARAMETER: u32 = 55;
    pub const FUNCTION_END: u32 = 56;
    pub const FUNCTION_CALL: u32 = 57;
    pub const VARIABLE: u32 = 59;
    pub const LOAD: u32 = 61;
    pub const STORE: u32 = 62;
    pub const IN_BOUNDS_ACCESS_CHAIN: u32 = 66;
    pub const DECORATE: u32 = 71;
    pub const I_ADD: u32 = 128;
    pub const F_ADD: u32 = 129;
    pub const SELECT: u32 = 169;
    pub const U_LESS_THAN: u32 = 176;
    pub const S_LESS_THAN: u32 = 177;
    pub const F_ORD_LESS_THAN: u32 = 184;
    pub const CONTROL_BARRIER: u32 = 224;
    pub const PHI: u32 = 245;
    pub const LABEL: u32 = 248;
    pub const BRANCH: u32 = 249;
    pub const BRANCH_CONDITIONAL: u32 = 250;
    pub const RETURN_VALUE: u32 = 254;
    pub const GROUP_ALL: u32 = 261;
    pub const GROUP_I_ADD: u32 = 264;
    pub const GROUP_F_ADD: u32 = 265;
    pub const GROUP_F_MIN: u32 = 266;
    pub const GROUP_U_MIN: u32 = 267;
    pub const GROUP_S_MIN: u32 = 268;
    pub const GROUP_F_MAX: u32 = 269;
    pub const GROUP_U_MAX: u32 = 270;
    pub const GROUP_S_MAX: u32 = 271;
}

// Scopes, storage classes, a group operation, memory semantics and decorations.
const WORKGROUP: u32 = 2;
const SUBGROUP: u32 = 3;
const INPUT: u32 = 1;
const LOCAL_MEMORY: u32 = 4;
const REDUCE: u32 = 0;
const ACQUIRE_RELEASE_LOCAL: u32 = 0x108;
const BUILT_IN: u32 = 11;
const NUM_SUBGROUPS: u32 = 38;
const SUBGROUP_ID: u32 = 40;

type Instruction = (u32, Vec<u32>);

/// `words` must be a whole module, as `spirv::symbols` checks. A work-group has at most
/// `most_sub_groups`.
pub fn replace(words: &[u32], most_sub_groups: u32) -> Result<Vec<u32>> {
    let (header, mut rest) = words.split_at(HEADER_WORDS);
    let mut globals = Vec::new();
    while let Some(&first) = rest.first() {
        let (instruction, later) = rest.split_at((first >> 16) as usize);
        globals.push((first & 0xffff, instruction[1..].to_vec()));
        rest = later;
    }
    let first_function = globals.iter().position(|(code, _)| *code == op::FUNCTION);
    let mut functions = globals.split_off(first_function.unwrap_or(globals.len()));
    let mut module = Module {
        globals,
        added: Vec::new(),
        bound: header[3],
        lists_all_variables: header[1] >= VERSION_1_4,
        most_sub_groups,
        slots: HashMap::new(),
    };
    let mut made = HashMap::new();
    for (code, operands) in &mut functions {
        if !(op::GROUP_ALL..=op::GROUP_S_MAX).contains(code)
            || !(operands.get(2)).is_some_and(|&scope| module.is_constant(scope, WORKGROUP))
        {
            continue;
        }
        let can_replace = *code >= op::GROUP_I_ADD && most_sub_groups > 0;
        ensure!(
            can_replace && operands.len() == 5 && module.is_number(operands[0]),
            FeatureNotSupported,
            "the code uses a work-group collective function, which this OpenCL driver lacks; \
             choose another device"
        );
        let [ty, result, _, operation, value] = std::array::from_fn(|index| operands[index]);
        let function = made.entry((*code, ty, operation));
        let function = *function.or_insert_with(|| module.add_fold(*code, ty, operation));
        (*code, *operands) = (op::FUNCTION_CALL, vec![ty, result, function, value]);
    }
    let mut words = header.to_vec();
    words[3] = module.bound;
    for (code, operands) in [module.globals, functions, module.added].concat() {
        words.push((operands.len() as u32 + 1) << 16 | code);
        words.extend(operands);
    }
    Ok(words)
}

struct Module {
    /// The instructions before the first function.
    globals: Vec<Instruction>,
    /// The new functions.
    added: Vec<Instruction>,
    /// The lowest unused id.
    bound: u32,
    lists_all_variables: bool,
    most_sub_groups: u32,
    /// For each type, an array in local memory with a slot for each sub-group.
    slots: HashMap<u32, u32>,
}

impl Module {
    /// Adds a function that does over the work-group what `code` and `operation` say.
    fn add_fold(&mut self, code: u32, ty: u32, operation: u32) -> u32 {
        let uint = self.declare_type(op::TYPE_INT, &[32, 0]);
        let boolean = self.declare_type(op::TYPE_BOOL, &[]);
        let signature = self.declare_type(op::TYPE_FUNCTION, &[ty, ty]);
        let pointer = self.declare_type(op::TYPE_POINTER, &[LOCAL_MEMORY, ty]);
        let [zero, one, group, sub_group, semantics] =
            [0, 1, WORKGROUP, SUBGROUP, ACQUIRE_RELEASE_LOCAL].map(|value| self.constant(value));
        let [id, count] = [SUBGROUP_ID, NUM_SUBGROUPS].map(|which| self.built_in(which));
        let slots = self.slots(ty);
        let [entry, test, body, done, next_index, next_sum] = [(); 6].map(|()| self.new_id());

        let function = self.value(op::FUNCTION, ty, &[0, signature]);
        let x = self.value(op::FUNCTION_PARAMETER, ty, &[]);
        self.emit(op::LABEL, &[entry]);
        let total = self.value(code, ty, &[sub_group, REDUCE, x]);
        let id = self.value(op::LOAD, uint, &[id]);
        // The first barrier waits for those that still read the slots of an earlier call.
        self.emit(op::CONTROL_BARRIER, &[group, group, semantics]);
        let own_slot = self.value(op::IN_BOUNDS_ACCESS_CHAIN, pointer, &[slots, id]);
        self.emit(op::STORE, &[own_slot, total]);
        self.emit(op::CONTROL_BARRIER, &[group, group, semantics]);
        let load = |this: &mut Self, index| {
            let slot = this.value(op::IN_BOUNDS_ACCESS_CHAIN, pointer, &[slots, index]);
            this.value(op::LOAD, ty, &[slot])
        };
        // A reduction takes every slot. A scan adds the earlier slots to the sub-group's own scan.
        let (start, first, end) = match operation {
            REDUCE => (load(self, zero), one, self.value(op::LOAD, uint, &[count])),
            _ => (self.value(code, ty, &[sub_group, operation, x]), zero, id),
        };
        self.emit(op::BRANCH, &[test]);

        self.emit(op::LABEL, &[test]);
        let index = self.value(op::PHI, uint, &[first, entry, next_index, body]);
        let sum = self.value(op::PHI, ty, &[start, entry, next_sum, body]);
        let goes_on = self.value(op::U_LESS_THAN, boolean, &[index, end]);
        self.emit(op::BRANCH_CONDITIONAL, &[goes_on, body, done]);

        self.emit(op::LABEL, &[body]);
        let other = load(self, index);
        let mut choose = |less_than, left, right| {
            let is_better = self.value(less_than, boolean, &[left, right]);
            (op::SELECT, vec![is_better, other, sum])
        };
        let (combine, operands) = match code {
            op::GROUP_I_ADD => (op::I_ADD, vec![sum, other]),
            op::GROUP_F_ADD => (op::F_ADD, vec![sum, other]),
            op::GROUP_F_MIN => choose(op::F_ORD_LESS_THAN, other, sum),
            op::GROUP_U_MIN => choose(op::U_LESS_THAN, other, sum),
            op::GROUP_S_MIN => choose(op::S_LESS_THAN, other, sum),
            op::GROUP_F_MAX => choose(op::F_ORD_LESS_THAN, sum, other),
            op::GROUP_U_MAX => choose(op::U_LESS_THAN, sum, other),
            _ => choose(op::S_LESS_THAN, sum, other),
        };
        self.emit(combine, &[&[ty, next_sum], &operands[..]].concat());
        self.emit(op::I_ADD, &[uint, next_index, index, one]);
        self.emit(op::BRANCH, &[test]);

        self.emit(op::LABEL, &[done]);
        self.emit(op::RETURN_VALUE, &[sum]);
        self.emit(op::FUNCTION_END, &[]);
        function
    }

    fn new_id(&mut self) -> u32 {
        // A bound this large is invalid, so the driver refuses the module in any case.
        let next = self.bound.wrapping_add(1);
        std::mem::replace(&mut self.bound, next)
    }

    fn emit(&mut self, code: u32, operands: &[u32]) {
        self.added.push((code, operands.to_vec()));
    }

    /// Emits an instruction that has a result, and returns its id.
    fn value(&mut self, code: u32, ty: u32, operands: &[u32]) -> u32 {
        let id = self.new_id();
        self.emit(code, &[&[ty, id], operands].concat());
        id
    }

    fn declarations(&self, wanted: u32) -> impl Iterator<Item = &[u32]> {
        let found = self.globals.iter().filter(move |(code, _)| *code == wanted);
        found.map(|(_, operands)| &operands[..])
    }

    fn is_constant(&self, id: u32, value: u32) -> bool {
        (self.declarations(op::CONSTANT)).any(|operands| operands.get(1..) == Some(&[id, value]))
    }

    fn is_number(&self, ty: u32) -> bool {
        let mut numbers =
            (self.declarations(op::TYPE_INT)).chain(self.declarations(op::TYPE_FLOAT));
        numbers.any(|operands| operands.first() == Some(&ty))
    }

    /// A module may declare most types only once.
    fn declare_type(&mut self, code: u32, parts: &[u32]) -> u32 {
        let known = (self.declarations(code)).find(|operands| operands.get(1..) == Some(parts));
        known.map(|operands| operands[0]).unwrap_or_else(|| {
            let id = self.new_id();
            self.globals.push((code, [&[id], parts].concat()));
            id
        })
    }

    fn constant(&mut self, value: u32) -> u32 {
        let (uint, id) = (self.declare_type(op::TYPE_INT, &[32, 0]), self.new_id());
        self.globals.push((op::CONSTANT, vec![uint, id, value]));
        id
    }

    fn variable(&mut self, storage: u32, ty: u32) -> u32 {
        let pointer = self.declare_type(op::TYPE_POINTER, &[storage, ty]);
        let id = self.new_id();
        (self.globals).push((op::VARIABLE, vec![pointer, id, storage]));
        id
    }

    fn slots(&mut self, ty: u32) -> u32 {
        if let Some(&slots) = self.slots.get(&ty) {
            return slots;
        }
        let length = self.constant(self.most_sub_groups);
        let array = self.declare_type(op::TYPE_ARRAY, &[ty, length]);
        let slots = self.variable(LOCAL_MEMORY, array);
        if self.lists_all_variables {
            self.add_to_interfaces(slots);
        }
        self.slots.insert(ty, slots);
        slots
    }

    fn built_in(&mut self, which: u32) -> u32 {
        let known = (self.declarations(op::DECORATE))
            .find(|operands| operands.get(1..) == Some(&[BUILT_IN, which]));
        let variable = known.map(|operands| operands[0]).unwrap_or_else(|| {
            let uint = self.declare_type(op::TYPE_INT, &[32, 0]);
            let variable = self.variable(INPUT, uint);
            // Decorations come before all types.
            let types = op::TYPE_VOID..=op::TYPE_FORWARD_POINTER;
            let before = self
                .globals
                .iter()
                .take_while(|(code, _)| !types.contains(code));
            let decoration = (op::DECORATE, vec![variable, BUILT_IN, which]);
            self.globals.insert(before.count(), decoration);
            variable
        });
        self.add_to_interfaces(variable);
        variable
    }

    fn add_to_interfaces(&mut self, variable: u32) {
        for (code, operands) in &mut self.globals {
            // The variables follow the model, the function and a name whose last byte is zero.
            let listed = operands.iter().skip(2).skip_while(|&word| word >> 24 != 0);
            if *code == op::ENTRY_POINT && !listed.skip(1).any(|&other| other == variable) {
                operands.push(variable);
            }
        }
    }
}
