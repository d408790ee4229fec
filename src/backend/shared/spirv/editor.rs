//! A SPIR-V module as lists of instructions, to be changed and written out again.
//!
//! Operands stay plain words, so an instruction from an unknown extension passes through unchanged.

use rspirv::grammar::{INSTRUCTION_TABLE, LogicalOperand, OperandKind, OperandQuantifier};
use rspirv::spirv::{BuiltIn, Capability, Decoration, Op, StorageClass};
use std::collections::HashMap;

#[derive(Clone)]
pub struct Instruction {
    code: u32,
    pub operands: Vec<u32>,
}

impl Instruction {
    pub fn new(op: Op, operands: &[u32]) -> Self {
        Self {
            code: op as u32,
            operands: operands.to_vec(),
        }
    }

    /// An unknown instruction counts as `OpNop`.
    pub fn op(&self) -> Op {
        Op::from_u32(self.code).unwrap_or(Op::Nop)
    }

    fn grammar(&self) -> &'static [LogicalOperand] {
        (INSTRUCTION_TABLE.lookup_opcode(self.code)).map_or(&[], |known| known.operands)
    }

    fn leading(&self, kind: OperandKind) -> Option<u32> {
        let position = self.grammar().iter().position(|each| each.kind == kind)?;
        self.operands.get(position).copied()
    }

    pub fn result(&self) -> Option<u32> {
        self.leading(OperandKind::IdResult)
    }

    pub fn result_type(&self) -> Option<u32> {
        self.leading(OperandKind::IdResultType)
    }

    /// The ids that it names, apart from the labels of a switch. Where another instruction set
    /// gives the operands their meaning, they all count as ids.
    pub fn ids(&self) -> Vec<u32> {
        let positions = self.id_positions().into_iter();
        positions.map(|position| self.operands[position]).collect()
    }

    /// Where [`Self::ids`] are among the operands.
    pub fn id_positions(&self) -> Vec<usize> {
        use OperandKind::*;
        let (mut words, mut ids) = (0..self.operands.len(), Vec::new());
        for operand in self.grammar() {
            let is_list = operand.quantifier == OperandQuantifier::ZeroOrMore;
            match operand.kind {
                IdRef | PairIdRefIdRef if is_list => ids.extend(&mut words),
                IdRef | IdResult | IdResultType | IdScope | IdMemorySemantics => {
                    ids.extend(words.next());
                }
                LiteralSpecConstantOpInteger => ids.extend((&mut words).skip(1)),
                LiteralString => drop(words.find(|&at| ends_text(self.operands[at]))),
                _ => drop(words.next()),
            }
        }
        ids
    }

    pub fn scope_positions(&self) -> Vec<usize> {
        let kinds = (0..self.operands.len()).zip(self.grammar());
        let scopes = kinds.filter(|(_, operand)| operand.kind == OperandKind::IdScope);
        scopes.map(|(position, _)| position).collect()
    }

    /// For `OpEntryPoint`: lists only those of its variables that `keep` accepts.
    pub fn retain_interface(&mut self, keep: impl Fn(&u32) -> bool) {
        let listed = self.operands.split_off(self.interface_start());
        self.operands.extend(listed.into_iter().filter(keep));
    }

    /// For `OpEntryPoint`: one with the same variables, for another function.
    pub fn entry_point_for(&self, function: u32, name: &str) -> Self {
        let mut name = name.as_bytes().to_vec();
        name.resize(name.len() / 4 * 4 + 4, 0);
        let mut operands = vec![self.operands[0], function];
        operands.extend(name.as_chunks().0.iter().copied().map(u32::from_le_bytes));
        operands.extend(&self.operands[self.interface_start()..]);
        Self::new(Op::EntryPoint, &operands)
    }

    /// For `OpEntryPoint`: where its variables start, after the model, the function and the name.
    fn interface_start(&self) -> usize {
        let name = self.operands.iter().skip(2);
        (3 + name.take_while(|&&word| !ends_text(word)).count()).min(self.operands.len())
    }
}

/// A text's last word is padded with zeros, so its last byte is always one.
fn ends_text(word: u32) -> bool {
    word >> 24 == 0
}

pub struct Editor {
    pub version: u32,
    generator: u32,
    /// The lowest unused id.
    bound: u32,
    /// The instructions before the first function.
    pub globals: Vec<Instruction>,
    pub functions: Vec<Instruction>,
}

impl Editor {
    /// Returns `None` if the module is cut short.
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let words = Vec::from_iter(bytes.as_chunks().0.iter().copied().map(u32::from_ne_bytes));
        let (&[_, version, generator, bound, _], mut rest) = words.split_first_chunk()?;
        let mut globals = Vec::new();
        while let Some(&first) = rest.first() {
            let length = (first >> 16) as usize;
            globals.push(Instruction {
                code: first & 0xffff,
                operands: rest.get(1..length)?.to_vec(),
            });
            rest = &rest[length..];
        }
        let first_function = globals.iter().position(|each| each.op() == Op::Function);
        Some(Self {
            version,
            generator,
            bound,
            functions: globals.split_off(first_function?),
            globals,
        })
    }

    pub fn into_bytes(self) -> Vec<u8> {
        let magic = rspirv::spirv::MAGIC_NUMBER;
        let mut words = vec![magic, self.version, self.generator, self.bound, 0];
        for Instruction { code, operands } in self.globals.into_iter().chain(self.functions) {
            words.push((operands.len() as u32 + 1) << 16 | code);
            words.extend(operands);
        }
        words.into_iter().flat_map(u32::to_ne_bytes).collect()
    }

    pub fn each_function(&self) -> impl Iterator<Item = &[Instruction]> {
        (self.functions).split_inclusive(|each| each.op() == Op::FunctionEnd)
    }

    pub fn new_id(&mut self) -> u32 {
        // A bound this large is invalid, so the driver refuses the module in any case.
        let next = self.bound.wrapping_add(1);
        std::mem::replace(&mut self.bound, next)
    }

    /// Appends an instruction to the functions.
    pub fn emit(&mut self, op: Op, operands: &[u32]) {
        self.functions.push(Instruction::new(op, operands));
    }

    /// Appends an instruction that has a result, and returns its id.
    pub fn value(&mut self, op: Op, ty: u32, operands: &[u32]) -> u32 {
        let id = self.new_id();
        self.emit(op, &[&[ty, id], operands].concat());
        id
    }

    /// The type of each value, by its id.
    pub fn value_types(&self) -> HashMap<u32, u32> {
        let all = self.globals.iter().chain(&self.functions);
        all.filter_map(|each| each.result().zip(each.result_type()))
            .collect()
    }

    /// The operands of each global instruction of this kind.
    pub fn declarations(&self, op: Op) -> impl Iterator<Item = &[u32]> {
        let found = self.globals.iter().filter(move |each| each.op() == op);
        found.map(|each| &each.operands[..])
    }

    /// What follows the id in the declaration of `ty`, if it is a type of this kind.
    pub fn type_parts(&self, op: Op, ty: u32) -> Option<&[u32]> {
        (self.declarations(op)).find_map(|operands| operands.strip_prefix(&[ty]))
    }

    /// The value of a constant of up to 32 bits.
    pub fn constant_value(&self, id: u32) -> Option<u32> {
        self.globals
            .iter()
            .find_map(|each| match (each.op(), &each.operands[..]) {
                (Op::Constant, &[_, own, value]) if own == id => Some(value),
                (Op::ConstantNull, &[_, own]) if own == id => Some(0),
                _ => None,
            })
    }

    /// Finds or adds a type. A module may declare most types only once.
    pub fn declare_type(&mut self, op: Op, parts: &[u32]) -> u32 {
        let known = (self.declarations(op)).find(|operands| operands.get(1..) == Some(parts));
        known.map(|operands| operands[0]).unwrap_or_else(|| {
            let id = self.new_id();
            (self.globals).push(Instruction::new(op, &[&[id], parts].concat()));
            id
        })
    }

    /// Adds a constant of 32 bits.
    pub fn constant(&mut self, value: u32) -> u32 {
        let (uint, id) = (self.declare_type(Op::TypeInt, &[32, 0]), self.new_id());
        (self.globals).push(Instruction::new(Op::Constant, &[uint, id, value]));
        id
    }

    /// Where the types start. Decorations come before them.
    pub fn first_type(&self) -> usize {
        let types = Op::TypeVoid..=Op::TypeForwardPointer;
        let before = self.globals.iter();
        before
            .take_while(|each| !types.contains(&each.op()))
            .count()
    }

    /// Adds a variable outside the functions.
    pub fn variable(&mut self, storage: StorageClass, ty: u32) -> u32 {
        let pointer = self.declare_type(Op::TypePointer, &[storage as u32, ty]);
        let id = self.new_id();
        let variable = Instruction::new(Op::Variable, &[pointer, id, storage as u32]);
        self.globals.push(variable);
        id
    }

    pub fn find_built_in(&self, which: BuiltIn) -> Option<u32> {
        let decoration = [Decoration::BuiltIn as u32, which as u32];
        (self.declarations(Op::Decorate))
            .find(|operands| operands.get(1..) == Some(&decoration))
            .map(|operands| operands[0])
    }

    /// Finds or adds a built-in variable that holds a `ty`, and lets every kernel use it.
    pub fn built_in(&mut self, which: BuiltIn, ty: u32) -> u32 {
        let variable = self.find_built_in(which).unwrap_or_else(|| {
            let variable = self.variable(StorageClass::Input, ty);
            let decoration = [variable, Decoration::BuiltIn as u32, which as u32];
            let place = self.first_type();
            (self.globals).insert(place, Instruction::new(Op::Decorate, &decoration));
            variable
        });
        self.add_to_interfaces(variable);
        variable
    }

    pub fn add_to_interfaces(&mut self, variable: u32) {
        for each in &mut self.globals {
            if each.op() == Op::EntryPoint
                && !each.operands[each.interface_start()..].contains(&variable)
            {
                each.operands.push(variable);
            }
        }
    }

    pub fn add_capability(&mut self, capability: Capability) {
        self.remove_capability(capability);
        let declaration = Instruction::new(Op::Capability, &[capability as u32]);
        self.globals.insert(0, declaration);
    }

    pub fn remove_capability(&mut self, capability: Capability) {
        (self.globals)
            .retain(|each| each.op() != Op::Capability || each.operands != [capability as u32]);
    }

    pub fn remove_extension(&mut self, name: &str) {
        (self.globals)
            .retain(|each| each.op() != Op::Extension || super::text(&each.operands) != name);
    }
}
