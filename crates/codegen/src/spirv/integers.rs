//! Removes the integer widths that SPIR-V lacks, which are called *odd*.
//!
//! SPIR-V has integers of 8, 16, 32 and 64 bits, but the optimiser makes others: `i24` for a small
//! copy, `i65` for the closed form of a sum, `i192` for a run of bit fields. This pass computes
//! those in 64-bit *limbs*. Intrinsics and wide divisions have been expanded by now.

use super::subset::{is_boolean, is_number, is_odd_integer};
use crate::gpu::rewrite::{self, bits, is_signed};
use crate::raw;
use anyhow::Result;
use limbs::{Arithmetic, Limbs, limb_count};
use oxsycl_ir::{Builder, Module, Opcode, Value};
use std::collections::HashMap;

mod limbs;

/// Leaves the function as it is if any of its odd integers cannot be removed.
pub fn legalise(module: &Module, function: Value) -> Result<()> {
    let is_odd_switch = |switch: Value| {
        switch.is(Opcode::Switch)
            && (bits(switch.operand(0)) > 64 || is_boolean(switch.operand(0).ty()))
    };
    if function.instructions().into_iter().any(is_odd_switch) {
        module.run_function_passes(function, "lower-switch", None)?;
    }
    let mut old = function.instructions();
    old.retain(|&value| is_odd(value) || value.operands().into_iter().any(is_odd));
    if old.is_empty() || !old.iter().copied().all(can_rewrite) {
        return Ok(());
    }
    Rewriter::default().rewrite(&old);
    rewrite::tidy(module, function)
}

fn is_odd(value: Value) -> bool {
    is_odd_integer(value.ty())
}

/// Whether this pass can replace an instruction that makes or takes an odd integer.
pub fn can_rewrite(instruction: Value) -> bool {
    use Opcode::*;
    let is_opaque =
        |value: &Value| is_odd(*value) && (value.is_argument() || value.is_constant_expression());
    let first = || instruction.operand(0);
    let has_rule = match instruction.opcode() {
        Some(
            Trunc | ZExt | SExt | Freeze | And | Or | Xor | Add | Sub | Mul | Shl | LShr | AShr
            | Select | Phi | ICmp | PtrToInt | IntToPtr,
        ) => true,
        Some(Load | Store) => !instruction.is_atomic_access(),
        Some(UDiv | URem | SDiv | SRem | Switch) => bits(first()) <= 64,
        Some(FpToUi | FpToSi) => is_number(first().ty()),
        Some(UiToFp | SiToFp) => is_number(instruction.ty()),
        _ => false,
    };
    has_rule && !instruction.operands().iter().any(is_opaque)
}

/// The limbs of each odd value, with zeros above its width.
#[derive(Default)]
struct Rewriter(HashMap<Value, Limbs>);

impl Rewriter {
    fn rewrite(mut self, old: &[Value]) {
        let phis = || old.iter().copied().filter(|value| value.is(Opcode::Phi));
        for phi in phis() {
            let limb = |_| Builder::before(phi).phi(phi.context().int(64));
            self.0
                .insert(phi, (0..limb_count(bits(phi))).map(limb).collect());
        }
        // Going in order keeps the recursion from operand to operand shallow.
        let mut replacements = Vec::new();
        for &instruction in old {
            if is_odd(instruction) {
                self.limbs(instruction, &Arithmetic::before(instruction));
            } else {
                replacements.push((instruction, self.consume(instruction)));
            }
        }
        for phi in phis() {
            for (value, from) in phi.incoming() {
                let limbs = self.limbs(value, &Arithmetic::before(phi));
                for (new, limb) in self.0[&phi].iter().zip(limbs) {
                    new.add_incoming(limb, from);
                }
            }
        }
        for (instruction, new) in replacements {
            if !instruction.ty().is_void() {
                instruction.replace_uses_with(new);
            }
        }
        old.iter().copied().for_each(Value::erase);
    }

    /// The limbs of an integer of any width. `at` builds code before the value's user.
    fn limbs(&mut self, value: Value, at: &Arithmetic) -> Limbs {
        if !is_odd(value) || value.is_constant() {
            return at.split(value);
        }
        if let Some(known) = self.0.get(&value) {
            return known.clone();
        }
        let a = Arithmetic::before(value);
        let limbs = a.truncate(self.produce(value, &a), bits(value));
        self.0.insert(value, limbs.clone());
        limbs
    }

    /// With `signed`, the sign fills the operand's limbs, and as many more as the result has.
    fn operand(&mut self, user: Value, index: u32, signed: bool, a: &Arithmetic) -> Limbs {
        let value = user.operand(index);
        let limbs = self.limbs(value, a);
        if signed {
            a.sign_extend(limbs, bits(value), limb_count(bits(value).max(bits(user))))
        } else {
            limbs
        }
    }

    /// Builds the limbs of an instruction's result. The bits above its width are not yet cleared.
    fn produce(&mut self, instruction: Value, a: &Arithmetic) -> Limbs {
        use Opcode::*;
        let opcode = instruction
            .opcode()
            .expect("`can_rewrite` knows the opcode");
        let signed = matches!(opcode, SExt | AShr | SDiv | SRem);
        let mut operand = |index| self.operand(instruction, index, signed, a);
        let (first, long) = (instruction.operand(0), instruction.context().int(64));
        match opcode {
            Trunc | ZExt | SExt => operand(0),
            Freeze => operand(0)
                .into_iter()
                .map(|limb| a.0.freeze(limb))
                .collect(),
            And | Or | Xor => a.bitwise(opcode, &operand(0), &operand(1)),
            Add | Sub => a.carry_through(opcode, &operand(0), &operand(1)),
            Mul => a.multiply(&operand(0), &operand(1)),
            Shl | LShr | AShr => {
                let x = operand(0);
                a.shift(opcode, x, self.operand(instruction, 1, false, a)[0])
            }
            UDiv | URem | SDiv | SRem => vec![a.0.binary(opcode, operand(0)[0], operand(1)[0])],
            FpToUi | FpToSi | PtrToInt => vec![a.0.cast(opcode, first, long)],
            Select => a.select(first, &operand(1), &operand(2)),
            Load => a.load(instruction),
            _ => unreachable!("`can_rewrite` accepts no {opcode:?}"),
        }
    }

    /// What replaces an instruction that takes an odd integer but does not make one.
    fn consume(&mut self, instruction: Value) -> Value {
        use Opcode::*;
        let opcode = instruction
            .opcode()
            .expect("`can_rewrite` knows the opcode");
        let signed =
            matches!(opcode, SExt | SiToFp) || opcode == ICmp && is_signed(instruction.predicate());
        let (a, ty) = (&Arithmetic::before(instruction), instruction.ty());
        let x = self.operand(instruction, 0, signed, a);
        match opcode {
            Trunc | ZExt | SExt => a.0.resize(x[0], ty),
            UiToFp | SiToFp | IntToPtr => a.0.cast(opcode, x[0], ty),
            ICmp => a.compare(
                instruction.predicate(),
                &x,
                &self.operand(instruction, 1, signed, a),
            ),
            Store => {
                a.store(&x, instruction);
                instruction
            }
            Switch => {
                let targets = instruction.block().successors();
                let cases: Vec<_> = raw::case_values(instruction)
                    .zip(targets[1..].iter().copied())
                    .collect();
                a.0.switch(x[0], targets[0], &cases)
            }
            _ => unreachable!("`can_rewrite` accepts no {opcode:?}"),
        }
    }
}
