//! A graph of which functions and variables refer to which, and of the aspects that each function's
//! code needs, such as `fp64`. What a kernel needs from a device follows from what it reaches.

use crate::symbols::globals;
use oxsycl_image::aspect;
use oxsycl_ir::{Module, Opcode, Type, TypeKind, Value};
use std::collections::{BTreeSet, HashMap, HashSet};

const CPU_LAUNCH: &str = "__oxsycl_launch";

#[derive(Default)]
struct Node {
    uses: HashSet<Value>,
    /// The functions in `uses` whose address is taken, rather than only called.
    addresses: HashSet<Value>,
    aspects: BTreeSet<u32>,
}

/// A snapshot of a module's references. It is stale once the module changes.
pub struct Graph(HashMap<Value, Node>);

impl Graph {
    pub fn new(module: &Module) -> Self {
        let globals = globals(module).into_iter();
        Self(globals.map(|global| (global, Node::new(global))).collect())
    }

    /// What it refers to itself.
    pub fn uses(&self, global: Value) -> impl Iterator<Item = Value> {
        self.0[&global].uses.iter().copied()
    }

    /// The roots, and all that they refer to.
    pub fn reach(&self, roots: impl IntoIterator<Item = Value>) -> HashSet<Value> {
        let mut pending: Vec<_> = roots.into_iter().collect();
        let mut reached: HashSet<_> = pending.iter().copied().collect();
        while let Some(global) = pending.pop() {
            pending.extend(
                self.0[&global]
                    .uses
                    .iter()
                    .filter(|&&used| reached.insert(used)),
            );
        }
        reached
    }

    pub fn aspects(&self, reached: &HashSet<Value>) -> BTreeSet<u32> {
        reached
            .iter()
            .flat_map(|global| &self.0[global].aspects)
            .copied()
            .collect()
    }

    pub fn calls_indirectly(&self, reached: &HashSet<Value>) -> bool {
        self.aspects(reached).contains(&aspect::VIRTUAL_FUNCTIONS)
    }

    pub fn takes_addresses(&self, reached: &HashSet<Value>) -> bool {
        reached
            .iter()
            .any(|global| !self.0[global].addresses.is_empty())
    }

    /// The functions that an indirect call may lead to.
    pub fn address_taken(&self) -> HashSet<Value> {
        self.0
            .values()
            .flat_map(|node| &node.addresses)
            .copied()
            .collect()
    }
}

impl Node {
    fn new(global: Value) -> Self {
        let mut node = Self::default();
        if !global.is_function() {
            global
                .operands()
                .into_iter()
                .for_each(|value| node.add_constant(value));
            return node;
        }
        for instruction in global.instructions() {
            let mut operands = instruction.operands();
            if instruction.is_call() {
                let callee = operands.pop().expect("a call has a callee").strip_casts();
                node.add_call(callee);
                if callee.is_function() && callee.name() == CPU_LAUNCH {
                    // Lowering will call the work-item function directly, so this does not take its
                    // address.
                    node.uses
                        .extend(operands.extract_if(.., |operand| operand.is_function()));
                }
            }
            let is_atomic = matches!(
                instruction.opcode(),
                Some(Opcode::AtomicRmw | Opcode::CmpXchg)
            );
            if is_atomic && is_64_bits(operands[1].ty()) {
                node.aspects.insert(aspect::ATOMIC64);
            }
            node.add_type(instruction.ty());
            for operand in operands.into_iter().filter(|operand| operand.is_constant()) {
                node.add_type(operand.ty());
                node.add_constant(operand);
            }
        }
        node
    }

    fn add_call(&mut self, callee: Value) {
        if callee.is_function() {
            self.uses.insert(callee);
            if callee.is_declaration() && callee.name().contains("__spirv_Atomic") {
                let parts = callee.value_type().parts();
                // The value is the result, or for a store the last parameter.
                let value = if parts[0].is_void() {
                    parts[parts.len() - 1]
                } else {
                    parts[0]
                };
                self.aspects
                    .extend(is_64_bits(value).then_some(aspect::ATOMIC64));
            }
        } else if !callee.is_inline_assembly() {
            self.aspects.insert(aspect::VIRTUAL_FUNCTIONS);
        }
    }

    fn add_constant(&mut self, value: Value) {
        if !value.is_global() {
            return value
                .operands()
                .into_iter()
                .for_each(|part| self.add_constant(part));
        }
        self.uses.insert(value);
        if value.is_function() {
            self.addresses.insert(value);
        }
    }

    fn add_type(&mut self, ty: Type) {
        match ty.kind() {
            TypeKind::Half => _ = self.aspects.insert(aspect::FP16),
            TypeKind::Double => _ = self.aspects.insert(aspect::FP64),
            TypeKind::Vector(_) => self.add_type(ty.element()),
            _ => {}
        }
    }
}

fn is_64_bits(ty: Type) -> bool {
    ty.int_bits() == Some(64) || ty.is_pointer() || ty.kind() == TypeKind::Double
}
