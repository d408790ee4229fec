//! Removes the integer widths that SPIR-V lacks, which this file calls *odd*.
//!
//! SPIR-V has integers of 8, 16, 32 and 64 bits, but the optimiser makes others: `i24` for a small
//! copy, `i65` for the closed form of a sum. This pass computes those in two 64-bit halves. For a
//! width of up to 64 bits, the work on the high half is unused, and is removed afterwards.

use crate::raw;
use anyhow::{Context, Result, bail};
use oxsycl_ir::{Builder, Module, Opcode, Predicate, Type, Value};
use pair::{Pair, Pairs};
use std::collections::HashMap;

mod pair;

fn is_odd(ty: Type) -> bool {
    ty.int_bits()
        .is_some_and(|bits| ![1, 8, 16, 32, 64].contains(&bits))
}

fn bits(value: Value) -> u32 {
    value.ty().int_bits().unwrap_or_default()
}

pub fn legalise(module: &Module) -> Result<()> {
    for function in module.functions() {
        let expanded = function
            .instructions()
            .into_iter()
            .filter_map(expand_overflow)
            .count();
        let touches_odd = |instruction: &Value| {
            is_odd(instruction.ty())
                || instruction
                    .operands()
                    .iter()
                    .any(|value| is_odd(value.ty()))
        };
        let old: Vec<_> = function
            .instructions()
            .into_iter()
            .filter(touches_odd)
            .collect();
        if expanded > 0 || !old.is_empty() {
            let failed = || format!("cannot generate spir64 code for {}", function.name());
            Rewriter::default().rewrite(&old).with_context(failed)?;
            module.run_function_passes(function, "instsimplify,adce", None)?;
        }
    }
    Ok(module.run_passes("strip-dead-prototypes", None)?)
}

/// Expands an `llvm.*.with.overflow` intrinsic into plain arithmetic of twice the width. The code
/// generator lacks some of these intrinsics, and drivers lack the instructions that it emits for
/// the others.
fn expand_overflow(call: Value) -> Option<()> {
    let name = call.is_call().then(|| call.callee()?.intrinsic_name())??;
    let (sign, operation) = name
        .strip_prefix("llvm.")?
        .strip_suffix(".with.overflow")?
        .split_at(1);
    let extension = if sign == "s" {
        Opcode::SExt
    } else {
        Opcode::ZExt
    };
    let opcode = match operation {
        "add" => Opcode::Add,
        "sub" => Opcode::Sub,
        _ => Opcode::Mul,
    };
    let (b, ty) = (Builder::before(call), call.operand(0).ty());
    let double = call.context().int(2 * ty.int_bits()?);
    let extend = |value| b.cast(extension, value, double);
    let exact = b.binary(opcode, extend(call.operand(0)), extend(call.operand(1)));
    let result = b.resize(exact, ty);
    let overflow = b.compare(Predicate::Ne, exact, extend(result));
    call.replace_uses_with(b.insert_value(
        b.insert_value(call.ty().poison(), result, 0),
        overflow,
        1,
    ));
    call.erase();
    Some(())
}

/// The halves of each odd value, with zeros above its width.
#[derive(Default)]
struct Rewriter(HashMap<Value, Pair>);

impl Rewriter {
    fn rewrite(mut self, old: &[Value]) -> Result<()> {
        let phis: Vec<_> = old
            .iter()
            .copied()
            .filter(|value| value.is(Opcode::Phi))
            .collect();
        for &phi in &phis {
            let half = || Builder::before(phi).phi(phi.context().int(64));
            self.0.insert(phi, [half(), half()]);
        }
        let mut replacements = Vec::new();
        for &instruction in old.iter().filter(|instruction| !is_odd(instruction.ty())) {
            replacements.push((instruction, self.consume(instruction)?));
        }
        for phi in phis {
            for (value, from) in phi.incoming() {
                let halves = self.halves(value, &Pairs::before(phi))?;
                self.0[&phi]
                    .iter()
                    .zip(halves)
                    .for_each(|(new, half)| new.add_incoming(half, from));
            }
        }
        for (instruction, new) in replacements
            .into_iter()
            .filter(|(old, _)| !old.ty().is_void())
        {
            instruction.replace_uses_with(new);
        }
        old.iter().copied().for_each(Value::erase);
        Ok(())
    }

    /// The two halves of an integer of any width. `at` builds code before the value's user.
    fn halves(&mut self, value: Value, at: &Pairs) -> Result<Pair> {
        if !is_odd(value.ty()) || value.is_constant() {
            return Ok(at.split(value));
        }
        if let Some(&known) = self.0.get(&value) {
            return Ok(known);
        }
        if !value.is_instruction() || bits(value) > 128 {
            return unsupported(value);
        }
        let p = Pairs::before(value);
        let halves = p.truncate(self.produce(value, &p)?, bits(value));
        self.0.insert(value, halves);
        Ok(halves)
    }

    fn operand(&mut self, user: Value, index: u32, signed: bool, p: &Pairs) -> Result<Pair> {
        let value = user.operand(index);
        let halves = self.halves(value, p)?;
        Ok(if signed {
            p.sign_extend(halves, bits(value))
        } else {
            halves
        })
    }

    /// Builds the halves of an instruction's result. The bits above its width are not yet cleared.
    fn produce(&mut self, instruction: Value, p: &Pairs) -> Result<Pair> {
        use Opcode::*;
        let Some(opcode) = instruction.opcode() else {
            return unsupported(instruction);
        };
        let signed = matches!(opcode, SExt | AShr | SDiv | SRem);
        let mut operand = |index| self.operand(instruction, index, signed, p);
        let is_narrow = bits(instruction) <= 64;
        Ok(match opcode {
            Trunc | ZExt | SExt | Freeze => operand(0)?,
            And | Or | Xor => p.bitwise(opcode, operand(0)?, operand(1)?),
            Add => p.add(operand(0)?, operand(1)?),
            Sub => p.subtract(operand(0)?, operand(1)?),
            Mul => p.multiply(operand(0)?, operand(1)?),
            Shl | LShr | AShr => p.shift(opcode, operand(0)?, operand(1)?[0]),
            UDiv | URem | SDiv | SRem if is_narrow => {
                p.split(p.0.binary(opcode, operand(0)?[0], operand(1)?[0]))
            }
            Select => p.select(instruction.operand(0), operand(1)?, operand(2)?),
            Load => p.load(
                instruction.operand(0),
                bits(instruction),
                instruction.alignment(),
            ),
            Call => return self.extreme(instruction, p),
            _ => return unsupported(instruction),
        })
    }

    fn extreme(&mut self, call: Value, p: &Pairs) -> Result<Pair> {
        let predicate = match call.callee().and_then(Value::intrinsic_name).as_deref() {
            Some("llvm.umin") => Predicate::Ult,
            Some("llvm.umax") => Predicate::Ugt,
            Some("llvm.smin") => Predicate::Slt,
            Some("llvm.smax") => Predicate::Sgt,
            _ => return unsupported(call),
        };
        let [x, y] = self.compared(call, predicate, p)?;
        Ok(p.select(p.compare(predicate, x, y), x, y))
    }

    fn compared(&mut self, user: Value, predicate: Predicate, p: &Pairs) -> Result<[Pair; 2]> {
        let signed = matches!(
            predicate,
            Predicate::Slt | Predicate::Sle | Predicate::Sgt | Predicate::Sge
        );
        Ok([
            self.operand(user, 0, signed, p)?,
            self.operand(user, 1, signed, p)?,
        ])
    }

    /// What replaces an instruction that takes an odd integer but does not make one.
    fn consume(&mut self, instruction: Value) -> Result<Value> {
        use Opcode::*;
        let (p, ty, first) = (
            Pairs::before(instruction),
            instruction.ty(),
            instruction.operand(0),
        );
        Ok(match instruction.opcode() {
            Some(opcode @ (Trunc | ZExt | SExt)) => {
                p.0.resize(self.operand(instruction, 0, opcode == SExt, &p)?[0], ty)
            }
            Some(opcode @ (UiToFp | SiToFp)) if bits(first) <= 64 => p.0.cast(
                opcode,
                self.operand(instruction, 0, opcode == SiToFp, &p)?[0],
                ty,
            ),
            Some(ICmp) => {
                let [x, y] = self.compared(instruction, instruction.predicate(), &p)?;
                p.compare(instruction.predicate(), x, y)
            }
            Some(Store) => {
                p.store(
                    self.halves(first, &p)?,
                    instruction.operand(1),
                    bits(first),
                    instruction.alignment(),
                );
                instruction
            }
            Some(Switch) if bits(first) <= 64 => {
                let targets = instruction.block().successors();
                let cases: Vec<_> = raw::case_values(instruction)
                    .zip(targets[1..].iter().copied())
                    .collect();
                p.0.switch(self.halves(first, &p)?[0], targets[0], &cases)
            }
            _ => return unsupported(instruction),
        })
    }
}

fn unsupported<T>(value: Value) -> Result<T> {
    let text = format!("{value:?}");
    bail!(
        "SPIR-V has no integers of this width, and `{}` cannot be done without",
        text.trim()
    )
}
