//! Builds arithmetic of any width from 64-bit instructions, for the pass in the parent module.

use crate::gpu::rewrite::{bits, by};
use oxsycl_ir::{Builder, Opcode, Predicate, Value};

/// The 64-bit parts of an integer, from the lowest. The operands of an operation have equally many.
pub type Limbs = Vec<Value>;

pub fn limb_count(bits: u32) -> usize {
    bits.div_ceil(64) as usize
}

pub struct Arithmetic(pub Builder);

impl Arithmetic {
    pub fn before(instruction: Value) -> Self {
        Self(Builder::before(instruction))
    }

    fn number(&self, value: i64) -> Value {
        self.0.context().int(64).const_int(value)
    }

    fn by(&self, opcode: Opcode, x: Value, constant: impl Into<i64>) -> Value {
        by(&self.0, opcode, x, constant)
    }

    fn widen(&self, x: Value) -> Value {
        self.0.resize(x, self.0.context().int(64))
    }

    /// The limbs of a constant, or of an integer of up to 64 bits.
    pub fn split(&self, x: Value) -> Limbs {
        let x = if x.is_undefined() { x.ty().zero() } else { x };
        let limb = |place| self.widen(self.by(Opcode::LShr, x, place));
        (0..bits(x)).step_by(64).map(limb).collect()
    }

    /// Adds or drops limbs to suit the width, and clears the bits above it.
    pub fn truncate(&self, mut x: Limbs, bits: u32) -> Limbs {
        x.resize(limb_count(bits), self.number(0));
        let mask = |index: u32| (u64::MAX >> (64 * (index + 1)).saturating_sub(bits)) as i64;
        (0..)
            .zip(x)
            .map(|(index, limb)| self.by(Opcode::And, limb, mask(index)))
            .collect()
    }

    /// Extends the sign of an integer that has `bits` bits, to fill `count` limbs.
    pub fn sign_extend(&self, mut x: Limbs, bits: u32, count: usize) -> Limbs {
        let (top, spare) = (x.len() - 1, bits.next_multiple_of(64) - bits);
        x[top] = self.by(Opcode::AShr, self.by(Opcode::Shl, x[top], spare), spare);
        x.resize(count, self.by(Opcode::AShr, x[top], 63));
        x
    }

    pub fn bitwise(&self, opcode: Opcode, x: &[Value], y: &[Value]) -> Limbs {
        x.iter()
            .zip(y)
            .map(|(&x, &y)| self.0.binary(opcode, x, y))
            .collect()
    }

    pub fn select(&self, condition: Value, x: &[Value], y: &[Value]) -> Limbs {
        x.iter()
            .zip(y)
            .map(|(&x, &y)| self.0.select(condition, x, y))
            .collect()
    }

    /// Adds or subtracts.
    pub fn carry_through(&self, opcode: Opcode, x: &[Value], y: &[Value]) -> Limbs {
        let (b, mut carry) = (&self.0, self.number(0));
        let step = |x, y| {
            let result = b.binary(opcode, x, y);
            let (small, large) = if opcode == Opcode::Add {
                (result, x)
            } else {
                (x, y)
            };
            (result, b.compare(Predicate::Ult, small, large))
        };
        let limb = |(&x, &y)| {
            let (partial, first) = step(x, y);
            let (result, second) = step(partial, carry);
            carry = self.widen(b.or(first, second));
            result
        };
        x.iter().zip(y).map(limb).collect()
    }

    pub fn multiply(&self, x: &[Value], y: &[Value]) -> Limbs {
        let mut sum = vec![self.number(0); x.len()];
        for (place, &x) in x.iter().enumerate() {
            let lows: Limbs = y.iter().map(|&y| self.0.mul(x, y)).collect();
            let highs: Limbs = y.iter().map(|&y| self.high_product(x, y)).collect();
            for (place, row) in [(place, lows), (place + 1, highs)] {
                let upper = self.carry_through(Opcode::Add, &sum[place..], &row);
                sum[place..].copy_from_slice(&upper);
            }
        }
        sum
    }

    fn high_product(&self, x: Value, y: Value) -> Value {
        let b = &self.0;
        let digits = |x| {
            [
                self.by(Opcode::And, x, u32::MAX),
                self.by(Opcode::LShr, x, 32),
            ]
        };
        let ([x0, x1], [y0, y1]) = (digits(x), digits(y));
        let first = digits(b.add(b.mul(x1, y0), digits(b.mul(x0, y0))[1]));
        let second = digits(b.add(b.mul(x0, y1), first[0]));
        b.add(b.mul(x1, y1), b.add(first[1], second[1]))
    }

    pub fn shift(&self, opcode: Opcode, mut x: Limbs, count: Value) -> Limbs {
        use Opcode::{AShr, And, LShr, Shl, Xor};
        let (b, length) = (&self.0, x.len());
        if length == 1 {
            return vec![b.binary(opcode, x[0], self.by(And, count, 63))];
        }
        let fill = if opcode == AShr {
            self.by(AShr, x[length - 1], 63)
        } else {
            self.number(0)
        };
        // From here on, bits move towards the first limb.
        let (along, against) = if opcode == Shl {
            (Shl, LShr)
        } else {
            (LShr, Shl)
        };
        if opcode == Shl {
            x.reverse();
        }
        let moved = |x: &[Value], limbs| [&x[limbs..], &vec![fill; limbs]].concat();
        for limbs in (0..)
            .map(|power| 1 << power)
            .take_while(|&limbs| limbs < length)
        {
            let bit = self.by(And, count, 64 * limbs as i64);
            x = self.select(
                b.compare(Predicate::Ne, bit, self.number(0)),
                &moved(&x, limbs),
                &x,
            );
        }
        let count = self.by(And, count, 63);
        // The bits that cross between limbs are shifted in two steps, since a shift by 64 is
        // undefined.
        let spill = |next| b.binary(against, self.by(against, next, 1), self.by(Xor, count, 63));
        let limb = |(&own, next)| b.or(b.binary(along, own, count), spill(next));
        let mut result: Limbs = x.iter().zip(moved(&x, 1)).map(limb).collect();
        if opcode == Shl {
            result.reverse();
        }
        result
    }

    /// The highest limbs that differ decide, and only the top ones have a sign.
    pub fn compare(&self, predicate: Predicate, x: &[Value], y: &[Value]) -> Value {
        let unsigned = match predicate {
            Predicate::Slt => Predicate::Ult,
            Predicate::Sle => Predicate::Ule,
            Predicate::Sgt => Predicate::Ugt,
            Predicate::Sge => Predicate::Uge,
            other => other,
        };
        let b = &self.0;
        let at = |index: usize| {
            let is_top = index + 1 == x.len();
            b.compare(
                if is_top { predicate } else { unsigned },
                x[index],
                y[index],
            )
        };
        (1..x.len()).fold(at(0), |lower, index| {
            b.select(
                b.compare(Predicate::Eq, x[index], y[index]),
                lower,
                at(index),
            )
        })
    }

    /// Does the work of the instruction `load`.
    pub fn load(&self, load: Value) -> Limbs {
        let (b, mut limbs) = (&self.0, vec![self.number(0); limb_count(bits(load))]);
        for (offset, size) in pieces(bits(load), load.alignment()) {
            let piece = b.load(
                b.context().int(8 * size),
                b.offset(load.operand(0), offset.into()),
            );
            let piece = self.widen(piece.set_alignment(size).copy_volatility(load));
            let limb = &mut limbs[offset as usize / 8];
            *limb = b.or(*limb, self.by(Opcode::Shl, piece, offset % 8 * 8));
        }
        limbs
    }

    /// Does the work of the instruction `store`, whose value has the limbs `x`.
    pub fn store(&self, x: &[Value], store: Value) {
        let b = &self.0;
        for (offset, size) in pieces(bits(store.operand(0)), store.alignment()) {
            let piece = self.by(Opcode::LShr, x[offset as usize / 8], offset % 8 * 8);
            let piece = b.resize(piece, b.context().int(8 * size));
            let address = b.offset(store.operand(1), offset.into());
            b.store(piece, address)
                .set_alignment(size)
                .copy_volatility(store);
        }
    }
}

/// The offsets and sizes of aligned accesses that cover exactly the integer's bytes.
fn pieces(bits: u32, alignment: u32) -> impl Iterator<Item = (u32, u32)> {
    let piece_at = move |offset: u32| {
        let largest = (bits.div_ceil(8) - offset).checked_ilog2()?;
        Some((offset, (1 << largest).min(alignment).min(8)))
    };
    std::iter::successors(piece_at(0), move |&(offset, size)| piece_at(offset + size))
}

#[cfg(test)]
mod tests {
    #[test]
    fn pieces_stay_inside_and_aligned() {
        assert_eq!(
            super::pieces(56, 8).collect::<Vec<_>>(),
            [(0, 4), (4, 2), (6, 1)]
        );
        assert_eq!(
            super::pieces(33, 2).collect::<Vec<_>>(),
            [(0, 2), (2, 2), (4, 1)]
        );
    }
}
