//! Makes linear values *exact*: they follow their stride in every lane, so that the value of any
//! lane can be computed from that of any other.
//!
//! The analysis uses flags such as `nsw`, `nneg` and `disjoint` to show that a value is linear. But
//! these flags say nothing about a lane that breaks them: its value is poison, which is harmless
//! until it is used. LLVM moves such instructions out of the tests that guard them, so even an
//! active lane may hold poison. The code is therefore rewritten to need no flags. For example,
//! `sext(i +nsw k)` becomes `sext(i) + sext(k)`.

use super::{Analysis, Shape};
use oxsycl_ir::{Builder, Opcode, Value};
use std::collections::{HashMap, HashSet};

impl Analysis {
    /// Makes `roots`, and the values that they are computed from, exact. No root may be varying.
    /// Returns the instructions that are now exact, and erases those that it replaced.
    pub fn make_exact(&mut self, roots: Vec<Value>) -> HashSet<Value> {
        let mut rewriter = Rewriter {
            analysis: self,
            extended: HashMap::new(),
        };
        let (mut exact, mut replaced, mut pending) = (HashSet::new(), HashSet::new(), roots);
        while let Some(value) = pending.pop() {
            if !value.is_instruction() || exact.contains(&value) || replaced.contains(&value) {
                continue;
            }
            if let Some(replacement) = rewriter.without_flags(value) {
                value.replace_uses_with(replacement);
                replaced.insert(value);
                pending.push(replacement);
                continue;
            }
            exact.insert(value);
            if !value.is(Opcode::Load) {
                pending.extend(value.operands());
            }
        }
        for value in replaced {
            self.shapes.remove(&value);
            value.erase();
        }
        exact
    }
}

struct Rewriter<'a> {
    analysis: &'a mut Analysis,
    /// The 64-bit forms built so far. The key is the value, whether it was sign-extended, and the
    /// instruction that the extension was put before.
    extended: HashMap<(Value, bool, Value), Value>,
}

impl Rewriter<'_> {
    /// Drops an instruction's flags, or builds its replacement if its stride depends on them.
    fn without_flags(&mut self, value: Value) -> Option<Value> {
        let shape = self.analysis.shape(value);
        let is_linear = |v: &Value| matches!(self.analysis.shape(*v), Shape::Linear(_));
        if !value.operands().iter().any(is_linear) {
            return None;
        }
        let replacement = if value.is_disjoint_or() {
            Builder::before(value).add(value.operand(0), value.operand(1))
        } else if (value.is(Opcode::SExt) || value.is(Opcode::ZExt)) && !shape.is_aligned() {
            let wide = self.extend_source(value);
            Builder::before(value).resize(wide, value.ty())
        } else {
            value.drop_poison_flags();
            return None;
        };
        self.analysis.shapes.entry(replacement).or_insert(shape);
        Some(replacement)
    }

    /// The operand of a linear `sext` or `zext`, extended to 64 bits.
    fn extend_source(&mut self, extension: Value) -> Value {
        let source = extension.operand(0);
        let is_unsigned = matches!(self.analysis.shape(source), Shape::Linear(l) if l.unsigned);
        // If the operand may wrap as an unsigned number, a `zext` of it is linear only because the
        // operand is not negative. It can then be extended as a signed number.
        self.extend(
            source,
            extension.is(Opcode::SExt) || !is_unsigned,
            extension,
        )
    }

    /// Extends `value` to 64 bits, for use by `user`. The value's shape must say that it does not
    /// wrap between lanes, as a signed number if `signed` is set and as an unsigned one otherwise.
    fn extend(&mut self, value: Value, signed: bool, user: Value) -> Value {
        let (wide, shape) = (value.context().int(64), self.analysis.shape(value));
        if value.ty() == wide {
            return value;
        }
        let cannot_wrap = shape == Shape::Uniform || shape.is_aligned();
        let at = if cannot_wrap { user } else { value };
        if let Some(&known) = self.extended.get(&(value, signed, at)) {
            return known;
        }
        let b = Builder::before(at);
        let mut operand = |index| self.extend(value.operand(index), signed, value);
        let result = match value.opcode() {
            _ if cannot_wrap && signed => b.cast(Opcode::SExt, value, wide),
            _ if cannot_wrap => b.cast(Opcode::ZExt, value, wide),
            Some(Opcode::Trunc) => return operand(0),
            Some(Opcode::SExt | Opcode::ZExt) => return self.extend_source(value),
            Some(Opcode::Or) => b.add(operand(0), operand(1)),
            Some(opcode @ (Opcode::Add | Opcode::Sub | Opcode::Mul | Opcode::Shl)) => {
                b.binary(opcode, operand(0), operand(1))
            }
            Some(Opcode::Select) => b.select(value.operand(0), operand(1), operand(2)),
            Some(Opcode::Phi) => b.phi(wide),
            _ => unreachable!("only these pass on that a value does not wrap: {value:?}"),
        };
        self.analysis.shapes.insert(result, shape);
        self.extended.insert((value, signed, at), result);
        if result.is(Opcode::Phi) {
            for (input, from) in value.incoming() {
                let end = from.terminator().expect("the block is complete");
                result.add_incoming(self.extend(input, signed, end), from);
            }
        }
        result
    }
}
