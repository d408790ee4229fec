//! Builds the generic address space out of the others, for a driver that lacks it.
//!
//! Mesa follows a generic pointer back to its cast where it can, and takes any other for a global
//! one. That is right for nearly every kernel, and those stay as they are. Where a pointer to local
//! or private memory escapes, it gets a *tag* in its two highest bits, and each access through a
//! pointer of unknown origin branches on those bits.

mod origins;

use super::editor::{Editor, Instruction};
use origins::Origins;
use rspirv::spirv::{Op, StorageClass};
use std::collections::{BTreeSet, HashMap, HashSet};

const TAG_SHIFT: u32 = 62;
/// A global address has no tag: its highest bits are both zeros or both ones.
const TAGGED: [StorageClass; 2] = [StorageClass::Workgroup, StorageClass::Function];

fn tag(space: StorageClass) -> u32 {
    if space == TAGGED[0] { 1 } else { 2 }
}

pub fn replace(module: &mut Editor) {
    let origins = Origins::of(module);
    let asks = |each: &Instruction| each.op() == Op::GenericCastToPtrExplicit;
    if origins.escaping.is_empty() && !module.functions.iter().any(asks) {
        return;
    }
    let nulls = module.declarations(Op::ConstantNull);
    let mut rewrite = Rewrite {
        nulls: nulls.filter_map(|null| null.get(1).copied()).collect(),
        with_tags: (origins.escaping.iter().copied())
            .collect::<BTreeSet<_>>()
            .into_iter()
            .map(|pointer| (pointer, module.new_id()))
            .collect(),
        ulong: module.declare_type(Op::TypeInt, &[64, 0]),
        constants: HashMap::new(),
        ends: HashMap::new(),
        block: 0,
        origins: &origins,
        module,
    };
    rewrite.keep_null_in_constants();
    let (mut spaces, mut first_label) = (BTreeSet::new(), 0);
    for each in std::mem::take(&mut rewrite.module.functions) {
        match (each.op(), each.result()) {
            (Op::Function, Some(id)) => {
                spaces = origins.escaped.get(&id).cloned().unwrap_or_default();
            }
            (Op::Label, Some(id)) => (first_label, rewrite.block) = (id, id),
            _ => {}
        }
        rewrite.instruction(each, &spaces);
        rewrite.ends.insert(first_label, rewrite.block);
    }
    rewrite.repair_phis();
}

struct Rewrite<'a> {
    module: &'a mut Editor,
    origins: &'a Origins,
    nulls: HashSet<u32>,
    /// For each pointer that escapes, the id of its copy with a tag.
    with_tags: HashMap<u32, u32>,
    ulong: u32,
    constants: HashMap<u64, u32>,
    /// For each of the module's own blocks, the last of those that it was split into.
    ends: HashMap<u32, u32>,
    /// The block that is being written.
    block: u32,
}

impl Rewrite<'_> {
    fn instruction(&mut self, mut each: Instruction, spaces: &BTreeSet<StorageClass>) {
        let exits = self.origins.exits(&each);
        for operand in &mut each.operands[exits] {
            *operand = *self.with_tags.get(operand).unwrap_or(operand);
        }
        let result = each.result().zip(each.result_type());
        match (each.op(), &each.operands[..]) {
            (Op::GenericCastToPtrExplicit, &[ty, id, pointer, space]) => {
                self.checked_cast(ty, id, pointer, space);
            }
            (Op::GenericCastToPtr, &[ty, id, pointer]) if self.nulls.contains(&pointer) => {
                let null = self.null(ty);
                self.module.emit(Op::CopyObject, &[ty, id, null]);
            }
            (Op::GenericCastToPtr, &[ty, id, pointer]) if self.is_unknown(pointer) => {
                let bits = self.bits(pointer);
                let bits = self.without_tag(bits, self.origins.pointer(id).map(|found| found.0));
                self.module.emit(Op::ConvertUToPtr, &[ty, id, bits]);
            }
            _ => self.access(each, spaces),
        }
        if let Some((pointer, ty)) = result
            && let Some(&copy) = self.with_tags.get(&pointer)
        {
            let bits = self.bits(pointer);
            self.module.emit(Op::ConvertUToPtr, &[ty, copy, bits]);
        }
    }

    fn is_unknown(&self, pointer: u32) -> bool {
        self.origins.is_generic(pointer) && !self.origins.known.contains_key(&pointer)
    }

    /// Writes an instruction. If it reads or writes through an unknown pointer, there is a copy for
    /// each space that the pointer may be in.
    fn access(&mut self, each: Instruction, spaces: &BTreeSet<StorageClass>) {
        let is_unknown = |&&position: &&usize| {
            (each.operands.get(position)).is_some_and(|&pointer| self.is_unknown(pointer))
        };
        let found = pointer_positions(each.op()).iter().find(is_unknown);
        // Private memory has no atomic operations.
        let is_possible = |space: &_| *space != StorageClass::Function || !is_atomic(each.op());
        let tagged = Vec::from_iter(spaces.iter().copied().filter(is_possible));
        let Some(&position) = found.filter(|_| !tagged.is_empty()) else {
            return self.module.functions.push(each);
        };
        let pointer = each.operands[position];
        let (_, pointee) = self.origins.pointer(pointer).expect("it is generic");
        let (bits, join) = (self.bits(pointer), self.module.new_id());
        let mut incoming = Vec::new();
        for space in tagged.into_iter().chain([StorageClass::CrossWorkgroup]) {
            let otherwise = TAGGED.contains(&space).then(|| {
                let is_here = self.has_tag(bits, space);
                let [here, otherwise] = [(); 2].map(|()| self.module.new_id());
                (self.module).emit(Op::BranchConditional, &[is_here, here, otherwise]);
                self.start(here);
                otherwise
            });
            let ty = (self.module).declare_type(Op::TypePointer, &[space as u32, pointee]);
            let (address, mut copy) = (self.without_tag(bits, Some(space)), each.clone());
            copy.operands[position] = self.module.value(Op::ConvertUToPtr, ty, &[address]);
            let value = each.result().map(|_| self.module.new_id());
            if let Some(value) = value {
                copy.operands[1] = value;
            }
            self.access(copy, spaces);
            incoming.extend(value.into_iter().flat_map(|value| [value, self.block]));
            self.module.emit(Op::Branch, &[join]);
            self.start(otherwise.unwrap_or(join));
        }
        if !incoming.is_empty() {
            (self.module).emit(Op::Phi, &[&each.operands[..2], &incoming].concat());
        }
    }

    /// Defines `id` as the pointer if that is in `space`, and as null if not.
    fn checked_cast(&mut self, ty: u32, id: u32, pointer: u32, space: u32) {
        let (bits, space) = (self.bits(pointer), StorageClass::from_u32(space));
        let address = self.without_tag(bits, space);
        let cast = self.module.value(Op::ConvertUToPtr, ty, &[address]);
        let null = self.null(ty);
        let operands = match space.filter(|space| TAGGED.contains(space)) {
            Some(space) => [self.has_tag(bits, space), cast, null],
            None => {
                let boolean = self.module.declare_type(Op::TypeBool, &[]);
                let tests = TAGGED.map(|space| self.has_tag(bits, space));
                let is_tagged = self.module.value(Op::LogicalOr, boolean, &tests);
                [is_tagged, null, cast]
            }
        };
        (self.module).emit(Op::Select, &[&[ty, id], &operands[..]].concat());
    }

    /// Zero is a valid local or private address, so a cast of null must give that space's own null.
    fn keep_null_in_constants(&mut self) {
        for each in &mut self.module.globals {
            if let (Op::SpecConstantOp, &[ty, id, op, pointer]) = (each.op(), &each.operands[..])
                && op == Op::GenericCastToPtr as u32
                && self.nulls.contains(&pointer)
            {
                *each = Instruction::new(Op::ConstantNull, &[ty, id]);
            }
        }
    }

    /// A generic pointer as a number, with its tag.
    fn bits(&mut self, pointer: u32) -> u32 {
        let known = self.origins.known.get(&pointer);
        let Some((&space, (_, pointee))) =
            (known.filter(|space| TAGGED.contains(space))).zip(self.origins.pointer(pointer))
        else {
            return (self.module).value(Op::ConvertPtrToU, self.ulong, &[pointer]);
        };
        let ty = (self.module).declare_type(Op::TypePointer, &[space as u32, pointee]);
        let own = self.module.value(Op::GenericCastToPtr, ty, &[pointer]);
        let address = self.module.value(Op::ConvertPtrToU, self.ulong, &[own]);
        self.with_constant(Op::BitwiseOr, address, u64::from(tag(space)) << TAG_SHIFT)
    }

    /// A global address needs no change, but gets one that does nothing: given a plain conversion
    /// from a generic pointer in another block, Mesa's optimiser never ends.
    fn without_tag(&mut self, bits: u32, space: Option<StorageClass>) -> u32 {
        if space.is_some_and(|space| TAGGED.contains(&space)) {
            return self.with_constant(Op::BitwiseAnd, bits, (1 << TAG_SHIFT) - 1);
        }
        let width = (64 - TAG_SHIFT).into();
        let raised = self.with_constant(Op::ShiftLeftLogical, bits, width);
        self.with_constant(Op::ShiftRightArithmetic, raised, width)
    }

    fn has_tag(&mut self, bits: u32, space: StorageClass) -> u32 {
        let own = self.with_constant(Op::ShiftRightLogical, bits, TAG_SHIFT.into());
        let (boolean, wanted) = (
            self.module.declare_type(Op::TypeBool, &[]),
            self.constant(tag(space).into()),
        );
        self.module.value(Op::IEqual, boolean, &[own, wanted])
    }

    fn with_constant(&mut self, op: Op, value: u32, constant: u64) -> u32 {
        let constant = self.constant(constant);
        self.module.value(op, self.ulong, &[value, constant])
    }

    fn constant(&mut self, value: u64) -> u32 {
        *self.constants.entry(value).or_insert_with(|| {
            let id = self.module.new_id();
            let operands = [self.ulong, id, value as u32, (value >> 32) as u32];
            (self.module.globals).push(Instruction::new(Op::Constant, &operands));
            id
        })
    }

    fn null(&mut self, ty: u32) -> u32 {
        let id = self.module.new_id();
        (self.module.globals).push(Instruction::new(Op::ConstantNull, &[ty, id]));
        id
    }

    fn start(&mut self, block: u32) {
        self.module.emit(Op::Label, &[block]);
        self.block = block;
    }

    /// A phi names the block that jumps to its own. New phis name only new blocks.
    fn repair_phis(&mut self) {
        for each in &mut self.module.functions {
            if each.op() == Op::Phi {
                for from in each.operands.iter_mut().skip(3).step_by(2) {
                    *from = *self.ends.get(from).unwrap_or(from);
                }
            }
        }
    }
}

fn is_atomic(op: Op) -> bool {
    use Op::*;
    (AtomicLoad..=AtomicXor).contains(&op)
        || matches!(op, AtomicFAddEXT | AtomicFMinEXT | AtomicFMaxEXT)
}

/// The positions of the operands through which an instruction reads or writes.
fn pointer_positions(op: Op) -> &'static [usize] {
    match op {
        Op::Store | Op::AtomicStore => &[0],
        Op::CopyMemory | Op::CopyMemorySized => &[0, 1],
        _ if op == Op::Load || is_atomic(op) => &[2],
        _ => &[],
    }
}
