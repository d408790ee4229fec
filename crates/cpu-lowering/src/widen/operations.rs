//! Vectorises single instructions. Each is dropped, stays scalar, becomes a vector instruction, or
//! runs in a loop over the active lanes if it has no vector form.

use super::{Widener, fits_lane};
use crate::analysis::{Shape, private_size};
use crate::builtins::{self, SUB_GROUP_BARRIER};
use crate::emit::Emit;
use crate::math::{stand_in, vector_function};
use oxsycl_ir::{Opcode, Predicate, Value};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Treatment {
    /// A hint, or a barrier between lanes that are in lockstep anyway.
    Dropped,
    /// One scalar instruction serves all lanes.
    Scalar,
    Vector,
    /// A loop runs it for each active lane in turn.
    Serial,
}

/// Intrinsics that work lane by lane, and how many of their arguments become vectors.
fn lanewise_arguments(name: &str) -> Option<usize> {
    Some(match name.strip_prefix("llvm.")? {
        "abs" | "bitreverse" | "bswap" | "canonicalize" | "ceil" | "ctlz" | "ctpop" | "cttz"
        | "fabs" | "floor" | "is.fpclass" | "nearbyint" | "rint" | "round" | "roundeven"
        | "sqrt" | "trunc" => 1,
        "copysign" | "maximum" | "maximumnum" | "maxnum" | "minimum" | "minimumnum" | "minnum"
        | "sadd.sat" | "smax" | "smin" | "ssub.sat" | "uadd.sat" | "umax" | "umin" | "usub.sat" => {
            2
        }
        "fma" | "fmuladd" | "fshl" | "fshr" => 3,
        _ => return None,
    })
}

pub(super) fn treatment(instruction: Value, shape: Shape) -> Treatment {
    let intrinsic = instruction
        .callee()
        .and_then(Value::intrinsic_name)
        .unwrap_or_default();
    let hints = ["llvm.assume", "llvm.lifetime.", "llvm.prefetch"];
    if hints.iter().any(|hint| intrinsic.starts_with(hint))
        || builtins::is_call_of(instruction, SUB_GROUP_BARRIER)
    {
        return Treatment::Dropped;
    }
    if shape != Shape::Varying {
        return Treatment::Scalar;
    }
    let ty = instruction.ty();
    let types_fit =
        (ty.is_void() || fits_lane(ty)) && instruction.operands().iter().all(|v| fits_lane(v.ty()));
    let has_vector_form = match instruction.opcode() {
        Some(Opcode::Load) => instruction.is_plain_access() && ty.int_bits() != Some(1),
        Some(Opcode::Store) => {
            instruction.is_plain_access() && instruction.operand(0).ty().int_bits() != Some(1)
        }
        Some(Opcode::Call) => {
            lanewise_arguments(&intrinsic).is_some() || vector_function(instruction).is_some()
        }
        Some(Opcode::AtomicRmw | Opcode::CmpXchg | Opcode::FRem) | None => false,
        Some(_) => true,
    };
    if types_fit && has_vector_form {
        Treatment::Vector
    } else {
        Treatment::Serial
    }
}

impl Widener<'_> {
    pub(super) fn instruction(&self, instruction: Value) -> Option<Value> {
        match treatment(instruction, self.shape(instruction)) {
            Treatment::Dropped => None,
            Treatment::Scalar => Some(self.scalar(instruction)),
            Treatment::Vector if instruction.is(Opcode::Load) => Some(self.load(instruction)),
            Treatment::Vector if instruction.is(Opcode::Store) => {
                self.store(instruction);
                None
            }
            Treatment::Vector => Some(
                self.lanewise(instruction)
                    .set_fast_math(instruction.fast_math()),
            ),
            Treatment::Serial => self.serial(instruction),
        }
    }

    fn copy_with(&self, instruction: Value, operands: &[Value]) -> Value {
        let copy = self.b.copy(instruction);
        (0..)
            .zip(operands)
            .for_each(|(index, &operand)| copy.set_operand(index, operand));
        copy
    }

    fn scalar(&self, instruction: Value) -> Value {
        let (b, sources) = (&self.b, instruction.operands());
        if instruction.is(Opcode::Alloca) {
            let size = private_size(self.plan.module, instruction).expect("others are varying");
            return b.bytes(size * u64::from(self.plan.width), instruction.alignment());
        }
        let operands: Vec<_> = sources.iter().map(|&v| self.get(v)).collect();
        if sources.iter().all(|&v| self.shape(v) == Shape::Uniform) {
            return self.copy_with(instruction, &operands);
        }
        if !instruction.is(Opcode::Load) {
            return self.wrapping(instruction, &operands);
        }
        // Only active lanes are known to have stored a value. So load that of the first active
        // lane, and compute lane 0's from it.
        let lane = self.first_active();
        let operand = match self.shape(sources[0]).stride() {
            Some(stride) => self.at_lane(operands[0], stride, lane),
            None => b.extract_element(operands[0], lane),
        };
        let result = self.copy_with(instruction, &[operand]);
        match self.shape(instruction) {
            Shape::Linear(linear) => self.at_lane(result, -linear.stride, lane),
            _ => result,
        }
    }

    /// Builds the operation without its no-overflow flags, which inactive lanes may break.
    pub(super) fn wrapping(&self, instruction: Value, operands: &[Value]) -> Value {
        let b = &self.b;
        match (
            instruction.opcode().expect("it is a known operation"),
            operands,
        ) {
            (Opcode::Gep, _) => b.gep(instruction.gep_source_type(), operands[0], &operands[1..]),
            (Opcode::Select, &[condition, x, y]) => b.select(condition, x, y),
            (Opcode::ICmp, &[x, y]) => b.compare(instruction.predicate(), x, y),
            (Opcode::Or, &[x, y]) if instruction.is_disjoint_or() => b.add(x, y),
            (Opcode::Freeze, &[x]) => b.freeze(x),
            // The minimum or maximum is called afresh, because a copy would keep its `range`
            // attribute.
            (Opcode::Call, &[x, y, callee]) => b.call(callee, &[x, y]),
            (opcode, &[x]) => b.cast(opcode, x, instruction.ty()),
            (opcode, _) => b.binary(opcode, operands[0], operands[1]),
        }
    }

    fn lanewise(&self, instruction: Value) -> Value {
        let (b, sources) = (&self.b, instruction.operands());
        let all = |index: usize| self.vector(sources[index]);
        match instruction.opcode().expect("it is a known operation") {
            Opcode::Gep => {
                let operands: Vec<_> = sources.iter().map(|&v| self.scalar_or_vector(v)).collect();
                let uniform = sources.iter().all(|&v| self.shape(v) == Shape::Uniform);
                b.gep(
                    instruction.gep_source_type(),
                    if uniform { all(0) } else { operands[0] },
                    &operands[1..],
                )
            }
            Opcode::Select => b.select(self.scalar_or_vector(sources[0]), all(1), all(2)),
            Opcode::ICmp => b.compare(instruction.predicate(), all(0), all(1)),
            Opcode::FCmp => b.compare_floats_like(instruction, all(0), all(1)),
            Opcode::FNeg => b.negate_float(all(0)),
            Opcode::Freeze => b.freeze(all(0)),
            Opcode::Call => {
                if let Some(scalar) = vector_function(instruction).and(instruction.callee()) {
                    let arguments = (0..instruction.arguments().len()).map(all);
                    return b.call(
                        stand_in(self.plan.module, scalar, self.plan.width),
                        &Vec::from_iter(arguments.chain([self.mask])),
                    );
                }
                let name = instruction
                    .callee()
                    .and_then(Value::intrinsic_name)
                    .unwrap_or_default();
                let count = lanewise_arguments(&name).unwrap_or(0);
                let mut arguments = instruction.arguments();
                (0..count).for_each(|index| arguments[index] = all(index));
                b.intrinsic(&name, &[arguments[0].ty()], &arguments)
            }
            opcode @ (Opcode::UDiv | Opcode::SDiv | Opcode::URem | Opcode::SRem)
                if !sources[1].is_constant() =>
            {
                let divisor = all(1);
                self.divide(
                    opcode,
                    all(0),
                    b.select(self.mask, divisor, divisor.ty().const_int(1)),
                )
            }
            opcode if sources.len() == 1 => {
                b.cast(opcode, all(0), self.wide_type(instruction.ty()))
            }
            opcode => b.binary(opcode, all(0), all(1)),
        }
    }

    /// Builds a vector division or remainder. x86 has no vector instruction for that, so integers
    /// of up to 32 bits are divided as doubles, which gives the exact quotient after truncation.
    fn divide(&self, opcode: Opcode, dividend: Value, divisor: Value) -> Value {
        let (b, ty) = (&self.b, dividend.ty());
        // An inactive lane must not trap on poison.
        let dividend = b.freeze(dividend);
        if ty.element().int_bits() > Some(32) {
            return b.binary(opcode, dividend, divisor);
        }
        let (to_float, to_int) = match opcode {
            Opcode::UDiv | Opcode::URem => (Opcode::UiToFp, Opcode::FpToUi),
            _ => (Opcode::SiToFp, Opcode::FpToSi),
        };
        let float = |value| b.cast(to_float, value, self.wide_type(b.context().double()));
        let quotient = b.cast(
            to_int,
            b.binary(Opcode::FDiv, float(dividend), float(divisor)),
            ty,
        );
        if matches!(opcode, Opcode::UDiv | Opcode::SDiv) {
            quotient
        } else {
            b.sub(dividend, b.mul(quotient, divisor))
        }
    }

    pub(super) fn serial(&self, instruction: Value) -> Option<Value> {
        let (b, ty, sources) = (&self.b, instruction.ty(), instruction.operands());
        // Each lane's operand is loaded from an array on the stack, where a boolean needs a whole
        // byte.
        let stored = |ty: oxsycl_ir::Type| {
            if ty.int_bits() == Some(1) {
                b.context().int(8)
            } else {
                ty
            }
        };
        let convert = |value: Value, to| {
            if value.ty() == to {
                value
            } else {
                b.resize(value, to)
            }
        };
        let inputs = sources.iter().map(|&source| {
            if self.shape(source) != Shape::Varying {
                return self.get(source);
            }
            let array = b.variable(self.wide_type(stored(source.ty())));
            b.store(convert(self.get(source), array.allocated_type()), array);
            array
        });
        let inputs: Vec<_> = inputs.collect();
        let results = (!ty.is_void()).then(|| b.variable(self.wide_type(stored(ty))));
        let pending = b.variable(b.context().int(64));
        b.store(self.bits(self.mask), pending);

        let (head, done) = (b.new_block("lane"), b.new_block("lanes"));
        b.branch(head);
        b.move_to_end(head);
        let bits = b.get(pending);
        let lane = self.count_zeros("llvm.cttz", bits);
        let operands =
            sources
                .iter()
                .zip(inputs)
                .map(|(&source, input)| match self.shape(source).stride() {
                    Some(0) => input,
                    Some(stride) => self.at_lane(input, stride, lane),
                    None => convert(
                        b.load(
                            stored(source.ty()),
                            b.gep(stored(source.ty()), input, &[lane]),
                        ),
                        source.ty(),
                    ),
                });
        let result = self.copy_with(instruction, &operands.collect::<Vec<_>>());
        results.map(|array| {
            b.store(
                convert(result, stored(ty)),
                b.gep(stored(ty), array, &[lane]),
            )
        });
        let rest = b.and(bits, b.sub(bits, b.size(1)));
        b.store(rest, pending);
        let latch = b.branch_if(b.compare(Predicate::Ne, rest, b.size(0)), head, done);
        oxsycl_ir::keep_rolled(latch);
        b.move_to_end(done);
        results.map(|array| convert(b.get(array), self.wide_type(ty)))
    }
}
