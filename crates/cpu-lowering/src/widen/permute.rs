//! Accesses whose lanes lie within one vector, in another order: butterflies and shuffles.

use super::{Plan, Widener};
use crate::version::Level;
use oxsycl_ir::{Opcode, Type, Value};

impl Plan<'_> {
    /// Whether the processor can reorder a vector of this type by indices known at run time.
    pub(super) fn can_permute(&self, ty: Type) -> bool {
        let widths: &[u32] = match self.target.level {
            Level::Avx512 => &[8, 16, 32],
            Level::Avx2 => &[8],
            Level::Base => &[],
        };
        self.module.size_of(ty) == 4 && widths.contains(&self.width)
    }

    /// The `index ^ uniform` that is the only way in which `value` depends on the lane.
    pub(super) fn butterfly(&self, value: Value) -> Option<Value> {
        let operands = value.operands();
        let mut varying = operands
            .iter()
            .copied()
            .filter(|&v| !self.analysis.is_uniform(v));
        let (only, None) = (varying.next()?, varying.next()) else {
            return None;
        };
        if self.analysis.shape(value).stride().is_some() {
            return None;
        }
        if value.is(Opcode::Xor) && self.probable_stride(only) == Some(1) {
            Some(value)
        } else {
            self.butterfly(only)
        }
    }

    /// The index of `address` if it selects an element of the memory that shuffles go through.
    pub(super) fn shuffle_index(&self, address: Value, ty: Type) -> Option<Value> {
        let [base, index] = address.is(Opcode::Gep).then(|| address.operands())?[..] else {
            return None;
        };
        let is_element = self.module.size_of(address.gep_source_type()) == self.module.size_of(ty);
        (is_element && base == self.source.parameters()[self.target.shuffle_area?]).then_some(index)
    }
}

impl Widener<'_> {
    /// The lane that each lane trades places with under a butterfly.
    pub(super) fn partners(&self, butterfly: Value) -> Value {
        let (b, int) = (&self.b, self.b.context().int(32));
        let uniform = butterfly
            .operands()
            .into_iter()
            .find(|&v| self.plan.analysis.is_uniform(v));
        let bits = b.resize(self.get(uniform.expect("a butterfly has one")), int);
        let lanes: Vec<_> = (0..self.plan.width)
            .map(|lane| int.const_int(lane.into()))
            .collect();
        let within = b.and(bits, int.const_int(i64::from(self.plan.width) - 1));
        b.binary(Opcode::Xor, Value::const_vector(&lanes), self.splat(within))
    }

    /// Lane `i` of the result is lane `indices[i]` of `value`, which is a mask or has 32-bit lanes.
    pub(super) fn permute(&self, value: Value, indices: Value) -> Value {
        let (b, ty) = (&self.b, value.ty());
        if value == self.all {
            return value;
        }
        let is_mask = ty == self.all.ty();
        let words = b.cast(
            if is_mask {
                Opcode::SExt
            } else {
                Opcode::BitCast
            },
            value,
            indices.ty(),
        );
        let permuted = match self.plan.width {
            8 => b.intrinsic("llvm.x86.avx2.permd", &[], &[words, indices]),
            16 => b.intrinsic("llvm.x86.avx512.permvar.si.512", &[], &[words, indices]),
            _ => {
                let halves = |v: Value| [0..16, 16..32].map(|lanes| b.shuffle(v, v, lanes));
                let [low, high] = halves(words);
                let [first, second] = halves(indices).map(|half| {
                    b.intrinsic("llvm.x86.avx512.vpermi2var.d.512", &[], &[low, half, high])
                });
                b.shuffle(first, second, 0..32)
            }
        };
        if is_mask {
            b.compare(oxsycl_ir::Predicate::Slt, permuted, permuted.ty().zero())
        } else {
            b.cast(Opcode::BitCast, permuted, ty)
        }
    }
}
