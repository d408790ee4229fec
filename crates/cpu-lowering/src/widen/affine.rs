//! Handles addresses that are usually linear but cannot be proved so, such as `a[unsigned(i + n)]`
//! or `a[(i + k) % n]`.
//!
//! The code guesses the stride, and a few scalar instructions test the guess at run time. That
//! costs far less than a gather.

use super::{Plan, Widener};
use crate::analysis::gep_scales;
use crate::emit::Emit;
use oxsycl_ir::{Opcode, Predicate, Value};

const MAX_DEPTH: u32 = 10;

/// What must hold for an operation's result to have its probable stride.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Proof {
    /// It is enough that the operands have their probable strides.
    Operands,
    /// The result never grows faster than the operand, so it is enough to test the first and last
    /// lanes.
    Ends,
    /// As for `Ends`, but for a bitwise operation. Its operand must also be consecutive numbers
    /// that start at a multiple of the width.
    AlignedEnds,
}

fn is_low_mask(bits: i64) -> bool {
    bits.wrapping_add(1).count_ones() == 1
}

impl Plan<'_> {
    pub(super) fn probable_stride(&self, value: Value) -> Option<i64> {
        self.stride_within(value, MAX_DEPTH)
    }

    fn stride_within(&self, value: Value, depth: u32) -> Option<i64> {
        self.analysis
            .shape(value)
            .stride()
            .or_else(|| Some(self.guess(value, depth.checked_sub(1)?)?.0))
    }

    fn guess(&self, value: Value, depth: u32) -> Option<(i64, Proof)> {
        use Opcode::*;
        let opcode = value.opcode()?;
        let is_clamp = || {
            matches!(
                value.callee().and_then(Value::intrinsic_name).as_deref(),
                Some("llvm.smin" | "llvm.smax" | "llvm.umin" | "llvm.umax")
            )
        };
        let known = [
            Gep, Add, Sub, Mul, Shl, Trunc, Freeze, ZExt, SExt, And, Or, Xor, LShr, AShr, UDiv,
            SDiv, URem, SRem,
        ];
        let fits = |v: Value| v.ty().is_pointer() || matches!(v.ty().int_bits(), Some(32 | 64));
        if !(known.contains(&opcode) || is_clamp())
            || !value.operands().into_iter().chain([value]).all(fits)
        {
            return None;
        }
        let strides: Vec<_> = value
            .operands()
            .into_iter()
            .map(|v| self.stride_within(v, depth))
            .collect::<Option<_>>()?;
        let (a, b) = (strides[0], strides.get(1).copied().unwrap_or(0));
        let (width, constant) = (
            i64::from(self.width),
            value.operands().get(1).and_then(|v| v.as_int()),
        );
        let by_uniform = || self.analysis.is_uniform(value.operand(1));
        let (stride, proof) = match opcode {
            UDiv | SDiv | URem | SRem if !by_uniform() || constant.is_some_and(|c| c < width) => {
                return None;
            }
            Shl | LShr | AShr if !by_uniform() => return None,
            Gep => {
                let scales = gep_scales(self.module, value);
                let narrow = value
                    .operands()
                    .iter()
                    .zip(&strides)
                    .any(|(v, &stride)| stride != 0 && v.ty().int_bits() == Some(32));
                let total = strides
                    .iter()
                    .zip(scales)
                    .try_fold(0i64, |sum, (stride, scale)| {
                        sum.checked_add(stride.checked_mul(scale)?)
                    });
                (total.filter(|_| !narrow)?, Proof::Operands)
            }
            Add => (a.checked_add(b)?, Proof::Operands),
            Or if value.is_disjoint_or() => (a.checked_add(b)?, Proof::Operands),
            Sub => (a.checked_sub(b)?, Proof::Operands),
            SDiv | SRem if a == 0 => (0, Proof::Ends),
            _ if a == 0 && b == 0 => (0, Proof::Operands),
            Mul => (a.checked_mul(constant?)?, Proof::Operands),
            Shl => (
                a.checked_mul(1 << constant.filter(|c| (0..40).contains(c))?)?,
                Proof::Operands,
            ),
            Trunc | Freeze => (a, Proof::Operands),
            ZExt | SExt => (a, Proof::Ends),
            And if a > 0
                && constant.is_some_and(|c| {
                    is_low_mask(c | ((1 << a.trailing_zeros()) - 1)) && c >= a * (width - 1)
                }) =>
            {
                (a, Proof::Ends)
            }
            And | Or | Xor if a + b == 1 && a * b == 0 => {
                let low = constant.map(|c| c & (width - 1));
                let kept = if opcode == And { width - 1 } else { 0 };
                let stride = match low {
                    Some(0) if opcode == And => 0,
                    Some(low) if low != kept && opcode != Xor => return None,
                    _ => 1,
                };
                (stride, Proof::AlignedEnds)
            }
            LShr | AShr
                if a > 0 && constant.is_some_and(|c| i64::from(a.trailing_zeros()) >= c) =>
            {
                (a >> constant?, Proof::Ends)
            }
            LShr | AShr if a == 1 && constant.is_none_or(|c| c >= width.ilog2().into()) => {
                (0, Proof::Ends)
            }
            UDiv | SDiv if a == 1 => (0, Proof::Ends),
            URem | SRem if a == 1 => (1, Proof::Ends),
            Call if a + b == 1 && a * b == 0 => (1, Proof::Ends),
            _ => return None,
        };
        let limit = if value.ty().int_bits() == Some(32) {
            1 << 20
        } else {
            1 << 40
        };
        (stride.unsigned_abs() < limit).then_some((stride, proof))
    }
}

impl Widener<'_> {
    /// Builds lane 0 of a value that has a probable stride, and the test of whether all lanes have
    /// that stride. If the value is computed from the `xor` that `butterfly` names, the test
    /// ignores how that reorders the lanes.
    pub(super) fn test_stride(&self, value: Value, butterfly: Option<Value>) -> (Value, Value) {
        let mut holds = self.b.context().int(1).const_int(1);
        (self.first_lane(value, butterfly, &mut holds), holds)
    }

    fn first_lane(&self, value: Value, butterfly: Option<Value>, holds: &mut Value) -> Value {
        if self.shape(value).stride().is_some() {
            return self.get(value);
        }
        let (b, sources) = (&self.b, value.operands());
        let (stride, proof) = self
            .plan
            .guess(value, MAX_DEPTH)
            .expect("it has a probable stride");
        let firsts = sources.iter().map(|&source| {
            let first = self.first_lane(source, butterfly, holds);
            let reorders = butterfly == Some(value) && self.plan.analysis.is_uniform(source);
            if reorders {
                b.and(first, first.ty().const_int(-i64::from(self.plan.width)))
            } else {
                first
            }
        });
        let firsts: Vec<_> = firsts.collect();
        if proof == Proof::Operands {
            return self.wrapping(value, &firsts);
        }
        let mut require = |predicate, x, y| *holds = b.and(*holds, b.compare(predicate, x, y));
        let (last_lane, mut lasts) = (b.size(u64::from(self.plan.width) - 1), firsts.clone());
        for (index, &source) in sources.iter().enumerate() {
            let step = self.plan.probable_stride(source).filter(|&step| step != 0);
            let Some(step) = step else { continue };
            let (first, ty) = (firsts[index], source.ty());
            lasts[index] = self.at_lane(first, step, last_lane);
            if proof == Proof::AlignedEnds {
                require(
                    Predicate::Eq,
                    b.and(first, b.resize(last_lane, ty)),
                    ty.zero(),
                );
            } else if !value.is(Opcode::ZExt) && !value.is(Opcode::SExt) {
                // If neither end is negative, the operand does not wrap, whether signed or
                // unsigned.
                require(Predicate::Sge, b.or(first, lasts[index]), ty.zero());
            }
        }
        // Signed division could trap on the value of an inactive lane. So the test divides as
        // unsigned, and requires operands that are not negative.
        let unsigned = [(Opcode::SDiv, Opcode::UDiv), (Opcode::SRem, Opcode::URem)]
            .into_iter()
            .find(|pair| value.is(pair.0));
        let apply = |operands: &[Value]| match unsigned {
            Some((_, opcode)) => b.binary(opcode, operands[0], operands[1]),
            None => self.wrapping(value, operands),
        };
        if unsigned.is_some() {
            require(
                Predicate::Sge,
                b.or(firsts[0], firsts[1]),
                value.ty().zero(),
            );
        }
        let first = apply(&firsts);
        require(
            Predicate::Eq,
            apply(&lasts),
            self.at_lane(first, stride, last_lane),
        );
        first
    }
}
