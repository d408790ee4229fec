//! Builds 128-bit arithmetic from 64-bit instructions, for the pass in the parent module.

use oxsycl_ir::{Builder, Opcode, Predicate, Value};

/// The low half, then the high half.
pub type Pair = [Value; 2];

pub struct Pairs(pub Builder);

impl Pairs {
    pub fn before(instruction: Value) -> Self {
        Self(Builder::before(instruction))
    }

    fn number(&self, value: i64) -> Value {
        self.0.context().int(64).const_int(value)
    }

    fn by(&self, opcode: Opcode, x: Value, constant: impl Into<i64>) -> Value {
        self.0.binary(opcode, x, self.number(constant.into()))
    }

    fn widen(&self, x: Value) -> Value {
        self.0.resize(x, self.0.context().int(64))
    }

    /// The halves of a constant, or of an integer of up to 64 bits.
    pub fn split(&self, x: Value) -> Pair {
        if x.is_undefined() {
            return [self.number(0); 2];
        }
        let high = match x.ty().int_bits() {
            Some(65..) => self.widen(self.0.binary(Opcode::LShr, x, x.ty().const_int(64))),
            _ => self.number(0),
        };
        [
            x.as_uint()
                .map_or_else(|| self.widen(x), |low| self.number(low as i64)),
            high,
        ]
    }

    pub fn truncate(&self, [low, high]: Pair, bits: u32) -> Pair {
        let mask = u128::MAX >> (128 - bits);
        [
            self.by(Opcode::And, low, mask as i64),
            self.by(Opcode::And, high, (mask >> 64) as i64),
        ]
    }

    pub fn sign_extend(&self, [low, high]: Pair, bits: u32) -> Pair {
        let extend = |x, spare: u32| self.by(Opcode::AShr, self.by(Opcode::Shl, x, spare), spare);
        if bits > 64 {
            return [low, extend(high, 128 - bits)];
        }
        let low = extend(low, 64 - bits);
        [low, self.by(Opcode::AShr, low, 63)]
    }

    pub fn bitwise(&self, opcode: Opcode, x: Pair, y: Pair) -> Pair {
        [0, 1].map(|half| self.0.binary(opcode, x[half], y[half]))
    }

    pub fn select(&self, condition: Value, x: Pair, y: Pair) -> Pair {
        [0, 1].map(|half| self.0.select(condition, x[half], y[half]))
    }

    pub fn add(&self, x: Pair, y: Pair) -> Pair {
        let [low, high] = self.bitwise(Opcode::Add, x, y);
        [
            low,
            self.0
                .add(high, self.widen(self.0.compare(Predicate::Ult, low, x[0]))),
        ]
    }

    pub fn subtract(&self, x: Pair, y: Pair) -> Pair {
        let [low, high] = self.bitwise(Opcode::Sub, x, y);
        [
            low,
            self.0
                .sub(high, self.widen(self.0.compare(Predicate::Ult, x[0], y[0]))),
        ]
    }

    pub fn multiply(&self, x: Pair, y: Pair) -> Pair {
        let b = &self.0;
        let digits = |x| {
            [
                self.by(Opcode::And, x, u32::MAX),
                self.by(Opcode::LShr, x, 32),
            ]
        };
        let ([x0, x1], [y0, y1]) = (digits(x[0]), digits(y[0]));
        let first = digits(b.add(b.mul(x1, y0), digits(b.mul(x0, y0))[1]));
        let second = digits(b.add(b.mul(x0, y1), first[0]));
        let carried = b.add(b.mul(x1, y1), b.add(first[1], second[1]));
        [
            b.mul(x[0], y[0]),
            b.add(carried, b.add(b.mul(x[0], y[1]), b.mul(x[1], y[0]))),
        ]
    }

    pub fn shift(&self, opcode: Opcode, [low, high]: Pair, count: Value) -> Pair {
        let b = &self.0;
        let is_long = b.compare(Predicate::Uge, count, self.number(64));
        let count = self.by(Opcode::And, count, 63);
        // The bits that cross between the halves are shifted in two steps, since a shift by 64 is
        // undefined.
        let spill = |opcode, x| {
            b.binary(
                opcode,
                self.by(opcode, x, 1),
                self.by(Opcode::Xor, count, 63),
            )
        };
        if opcode == Opcode::Shl {
            let [moved, kept] = [low, high].map(|x| b.binary(opcode, x, count));
            let short = [moved, b.or(kept, spill(Opcode::LShr, low))];
            return self.select(is_long, [self.number(0), moved], short);
        }
        let fill = if opcode == Opcode::AShr {
            self.by(opcode, high, 63)
        } else {
            self.number(0)
        };
        let moved = b.binary(opcode, high, count);
        let short = [
            b.or(b.binary(Opcode::LShr, low, count), spill(Opcode::Shl, high)),
            moved,
        ];
        self.select(is_long, [moved, fill], short)
    }

    pub fn compare(&self, predicate: Predicate, x: Pair, y: Pair) -> Value {
        let unsigned = match predicate {
            Predicate::Slt => Predicate::Ult,
            Predicate::Sle => Predicate::Ule,
            Predicate::Sgt => Predicate::Ugt,
            Predicate::Sge => Predicate::Uge,
            other => other,
        };
        let b = &self.0;
        let highs_tie = b.compare(Predicate::Eq, x[1], y[1]);
        b.select(
            highs_tie,
            b.compare(unsigned, x[0], y[0]),
            b.compare(predicate, x[1], y[1]),
        )
    }

    pub fn load(&self, pointer: Value, bits: u32, alignment: u32) -> Pair {
        let mut halves = [self.number(0); 2];
        for (offset, size) in pieces(bits, alignment) {
            let address = self.0.offset(pointer, offset.into());
            let piece = self
                .0
                .load(self.0.context().int(8 * size), address)
                .set_alignment(size);
            let half = &mut halves[offset as usize / 8];
            *half = self.0.or(
                *half,
                self.by(Opcode::Shl, self.widen(piece), offset % 8 * 8),
            );
        }
        halves
    }

    pub fn store(&self, x: Pair, pointer: Value, bits: u32, alignment: u32) {
        for (offset, size) in pieces(bits, alignment) {
            let piece = self.by(Opcode::LShr, x[offset as usize / 8], offset % 8 * 8);
            let piece = self.0.resize(piece, self.0.context().int(8 * size));
            self.0
                .store(piece, self.0.offset(pointer, offset.into()))
                .set_alignment(size);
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
