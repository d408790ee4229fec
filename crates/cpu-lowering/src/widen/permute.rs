//! Vectorises accesses whose elements all lie within one vector, but in another order. One plain
//! vector access and a permutation then replace a gather or scatter. There are two such patterns:
//! *butterflies*, such as `a[i ^ mask]`, and sub-group shuffles.

use super::{Plan, Widener};

use oxsycl_ir::{Opcode, Predicate, Type, Value};

impl Plan<'_> {
    /// Whether the processor can reorder a vector of this type by indices known at run time.
    pub(super) fn can_permute(&self, ty: Type) -> bool {
        let registers = self.width / self.target.level.lanes();
        self.module.size_of(ty) == 4 && self.width >= 8 && registers <= 4
    }

    /// Finds the `index ^ uniform` that `value` is computed from, if that is the only way in which
    /// `value` depends on the lane.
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

    /// Whether `address` is an offset from the memory that shuffles go through.
    pub(super) fn is_shuffle(&self, address: Value) -> bool {
        let area = self
            .target
            .shuffle_area
            .map(|index| self.source.parameters()[index]);
        address.is(Opcode::Gep) && address.operand_count() == 2 && Some(address.operand(0)) == area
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
        let (width, lanes) = (
            self.plan.width,
            self.plan.width.min(self.plan.target.level.lanes()),
        );
        let name = if lanes == 8 {
            "llvm.x86.avx2.permd"
        } else {
            "llvm.x86.avx512.permvar.si.512"
        };
        let (starts, part) = (
            || (0..width).step_by(lanes as usize),
            |v: Value, first: u32| b.shuffle(v, v, first..first + lanes),
        );
        // Each register of the result takes its lanes from every register of the value.
        let registers = starts().map(|first| {
            let indices = part(indices, first);
            starts().fold(indices.ty().poison(), |earlier, source| {
                let here = b.compare(
                    Predicate::Uge,
                    indices,
                    indices.ty().const_int(source.into()),
                );
                b.select(
                    here,
                    b.intrinsic(name, &[], &[part(words, source), indices]),
                    earlier,
                )
            })
        });
        let permuted = self.concatenate(registers.collect());
        if is_mask {
            b.compare(Predicate::Slt, permuted, permuted.ty().zero())
        } else {
            b.cast(Opcode::BitCast, permuted, ty)
        }
    }
}
