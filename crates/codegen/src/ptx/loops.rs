//! Finds a function's loops, and estimates their sizes and trip counts.
//!
//! The answers only guide hints to LLVM's unroller, which proves what it needs by itself.

use oxsycl_cpu_lowering::{edges, loop_order};
use oxsycl_ir::{Block, Builder, Opcode, Value};
use std::collections::HashMap;

/// How many operations may lie between a counter and the test that ends its loop.
const DEPTH: u32 = 5;

pub struct Loop {
    /// The header comes first, and the latch last.
    blocks: Vec<Block>,
}

/// The loops that have one latch, each before those inside it. An irreducible function has none.
pub fn find(function: Value) -> Vec<Loop> {
    let all = function.blocks();
    let order = loop_order(&edges(&all)).unwrap_or_default();
    let blocks: Vec<_> = order.into_iter().map(|index| all[index]).collect();
    let position: HashMap<_, _> = blocks.iter().copied().zip(0..).collect();
    let starting_at = |header: usize| {
        let from = blocks[header].predecessors().into_iter();
        let mut latches = from.filter_map(|from| position.get(&from).filter(|&&at| at >= header));
        let (&latch, None) = (latches.next()?, latches.next()) else {
            return None;
        };
        let blocks = blocks[header..=latch].to_vec();
        Some(Loop { blocks })
    };
    (0..blocks.len()).filter_map(starting_at).collect()
}

/// About how many instructions of PTX this code becomes.
pub fn size(code: impl IntoIterator<Item = Value>) -> usize {
    use Opcode::*;
    let is_free = |instruction: &Value| match instruction.opcode() {
        Some(Phi | Trunc | ZExt | BitCast | AddrSpaceCast | Freeze | ExtractValue) => true,
        Some(Gep) => instruction.operands()[1..].iter().all(|i| i.is_constant()),
        Some(Br) => instruction.condition().is_none(),
        _ => false,
    };
    code.into_iter().filter(|i| !is_free(i)).count()
}

impl Loop {
    pub fn instructions(&self) -> impl Iterator<Item = Value> {
        self.blocks.iter().flat_map(|block| block.instructions())
    }

    pub fn defines(&self, value: Value) -> bool {
        value.is_instruction() && self.blocks.contains(&value.block())
    }

    pub fn surrounds(&self, other: &Loop) -> bool {
        self.blocks[1..].contains(&other.blocks[0])
    }

    /// The branch back to the header, which holds the loop's hints.
    pub fn latch(&self) -> Value {
        let latch = self.blocks[self.blocks.len() - 1];
        latch.terminator().expect("the block is complete")
    }

    /// The test of each two-way branch that can leave the loop, with the result that makes it leave.
    fn exits(&self) -> Vec<(Value, bool)> {
        let exit = |block: &Block| {
            let end = block.terminator().filter(|end| end.is(Opcode::Br))?;
            let leaves = |to: &Block| !self.blocks.contains(to);
            Some((
                end.condition()?,
                block.successors().iter().position(leaves)? == 0,
            ))
        };
        self.blocks.iter().filter_map(exit).collect()
    }

    /// A phi of the header: its first value, and its value in the next iteration.
    fn steps_of(&self, phi: Value) -> Option<(Value, Value)> {
        (phi.is(Opcode::Phi) && phi.block() == self.blocks[0]).then_some(())?;
        match phi.incoming()[..] {
            [(next, from), (first, _)] | [(first, _), (next, from)]
                if self.blocks.contains(&from) =>
            {
                Some((first, next))
            }
            _ => None,
        }
    }

    /// After how many iterations constants alone end the loop, if that is at most `most`.
    pub fn trip_count(&self, most: usize) -> Option<usize> {
        let (b, exits) = (Builder::before(self.latch()), self.exits());
        let phis = self.blocks[0].phis().into_iter();
        let steps: Vec<_> = phis
            .filter_map(|phi| Some((phi, self.steps_of(phi)?)))
            .collect();
        let known = |(phi, value): (Value, Value)| value.as_int().map(|_| (phi, value));
        let firsts = steps.iter().map(|&(phi, (first, _))| (phi, first));
        let mut values: HashMap<_, _> = firsts.filter_map(known).collect();
        for count in 1..=most {
            let fold = |value| fold(&b, value, &values, DEPTH);
            let ends = |&(test, leaves): &(Value, bool)| Some(fold(test)?.is_zero() != leaves);
            if exits.iter().filter_map(ends).reduce(|a, b| a || b)? {
                return Some(count);
            }
            let next = |&(phi, (_, next)): &(Value, (Value, Value))| Some((phi, fold(next)?));
            values = steps.iter().filter_map(next).collect();
        }
        None
    }

    /// If the loop's only exit compares a counter that takes constant steps with a fixed end, returns
    /// the counter's first value and that end.
    pub fn bounds(&self) -> Option<[Value; 2]> {
        let [(test, _)] = self.exits()[..] else {
            return None;
        };
        (test.is(Opcode::ICmp) && self.latch().condition() == Some(test)).then_some(())?;
        let unstepped = |value: Value| {
            (value.is(Opcode::Add) && value.operand(1).is_constant()).then(|| value.operand(0))
        };
        let with_counter = |side: u32| {
            let (counter, end) = (test.operand(side), test.operand(1 - side));
            let phi = unstepped(counter).unwrap_or(counter);
            let (first, next) = self.steps_of(phi)?;
            (unstepped(next) == Some(phi) && !self.defines(end)).then_some([first, end])
        };
        with_counter(0).or_else(|| with_counter(1))
    }
}

/// The constant that an integer is, given some phis' values. A builder folds constants, so this adds
/// no code.
fn fold(b: &Builder, value: Value, phis: &HashMap<Value, Value>, depth: u32) -> Option<Value> {
    use Opcode::*;
    if let Some(&known) = phis.get(&value).or(value.as_int().map(|_| &value)) {
        return Some(known);
    }
    let operand = |index| fold(b, value.operand(index), phis, depth.checked_sub(1)?);
    value.is_instruction().then_some(())?;
    let result = match value.opcode()? {
        ICmp => b.compare(value.predicate(), operand(0)?, operand(1)?),
        opcode @ (Trunc | ZExt | SExt) => b.cast(opcode, operand(0)?, value.ty()),
        opcode @ (Add | Sub | Mul | Shl | LShr | AShr | And | Or | Xor | UDiv | SDiv) => {
            b.binary(opcode, operand(0)?, operand(1)?)
        }
        _ => return None,
    };
    result.as_int().map(|_| result)
}
