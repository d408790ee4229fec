//! Expands division, floating-point conversion and funnel shifts of integers wider than 64 bits into
//! simpler operations of the same width. LLVM would call a run-time library, which a GPU lacks.

use super::rewrite::{self, bits, by, is_negative, negate_if};
use anyhow::Result;
use oxsycl_ir::{Builder, FloatPredicate, Module, Opcode, Predicate, Type, TypeKind, Value};

/// Expands a whole module for a target that can divide by itself, though not within another
/// operation.
pub fn expand_all_but_division(module: &Module) -> Result<()> {
    for function in module.functions() {
        if function.instructions().into_iter().any(needs_scalars) {
            module.run_function_passes(function, "scalarizer", None)?;
        }
    }
    rewrite::everywhere(module, |instruction| {
        conversion(instruction)
            .or_else(|| saturating_conversion(instruction))
            .or_else(|| odd_funnel_shift(instruction))
    })
}

/// Whether it converts from or to, or is a call that returns, a vector of wide integers.
fn needs_scalars(instruction: Value) -> bool {
    use Opcode::*;
    let is_wide =
        |ty: Type| matches!(ty.kind(), TypeKind::Vector(_)) && ty.element().int_bits() > Some(64);
    match instruction.opcode() {
        Some(FpToUi | FpToSi | Call) => is_wide(instruction.ty()),
        Some(UiToFp | SiToFp) => is_wide(instruction.operand(0).ty()),
        _ => false,
    }
}

fn saturating_conversion(call: Value) -> Option<Value> {
    let name = call.callee().filter(|_| bits(call) > 64)?.name();
    let signed = name.starts_with("llvm.fptosi.sat.");
    (signed || name.starts_with("llvm.fptoui.sat."))
        .then(|| saturate(&Builder::before(call), call.operand(0), call.ty(), signed))?
}

/// Converts a float to an integer of any width. A number out of range gives the nearest limit, and
/// a NaN gives zero.
pub fn saturate(b: &Builder, x: Value, ty: Type, signed: bool) -> Option<Value> {
    let [least, most] = rewrite::limits(b, ty, signed);
    let above = 2f64.powi(ty.int_bits()? as i32 - i32::from(signed));
    let (opcode, below) = if signed {
        (Opcode::FpToSi, -above)
    } else {
        (Opcode::FpToUi, 0.0)
    };
    let cases = [
        (FloatPredicate::AtLeast, above, most),
        (FloatPredicate::AtMost, below, least),
        (FloatPredicate::Unordered, 0.0, ty.zero()),
    ];
    Some(cases.into_iter().fold(
        b.cast(opcode, x, ty),
        |otherwise, (predicate, bound, result)| {
            b.select(
                b.compare_floats(predicate, x, x.ty().const_float(bound)),
                result,
                otherwise,
            )
        },
    ))
}

/// A funnel shift takes its count modulo the width, which is a division for these widths.
fn odd_funnel_shift(call: Value) -> Option<Value> {
    let name = call.callee()?.name();
    let left = name.starts_with("llvm.fshl.i");
    let is_odd = || bits(call) > 64 && !bits(call).is_power_of_two();
    ((left || name.starts_with("llvm.fshr.i")) && is_odd()).then(|| {
        let [high, low, count] = [0, 1, 2].map(|index| call.operand(index));
        funnel_shift(&Builder::before(call), left, high, low, count)
    })
}

/// The replacement of an instruction, if it is such a division or conversion.
pub fn expand(instruction: Value) -> Option<Value> {
    use Opcode::*;
    match instruction.opcode()? {
        opcode @ (UDiv | URem | SDiv | SRem) if bits(instruction) > 64 => {
            Some(divide(instruction, opcode))
        }
        _ => conversion(instruction),
    }
}

fn conversion(instruction: Value) -> Option<Value> {
    use Opcode::*;
    match instruction.opcode()? {
        FpToUi | FpToSi if bits(instruction) > 64 => Some(to_integer(instruction)),
        UiToFp | SiToFp if bits(instruction.operand(0)) > 64 => Some(to_float(instruction)),
        _ => None,
    }
}

/// Whether the number is negative, and its magnitude.
fn sign_and_magnitude(b: &Builder, x: Value, signed: bool) -> (Value, Value) {
    let negative = if signed {
        is_negative(b, x)
    } else {
        x.context().int(1).zero()
    };
    (negative, negate_if(b, negative, x))
}

/// Long division, one bit in each turn. The dividend is shifted out as the quotient is shifted in.
fn divide(instruction: Value, opcode: Opcode) -> Value {
    let (ty, width) = (instruction.ty(), bits(instruction));
    let signed = matches!(opcode, Opcode::SDiv | Opcode::SRem);
    let [(x_negative, x), (y_negative, y)] = [0, 1].map(|index| {
        sign_and_magnitude(
            &Builder::before(instruction),
            instruction.operand(index),
            signed,
        )
    });
    let step = |b: &Builder, _, [digits, rest]: [Value; 2]| {
        let doubled = b.or(
            by(b, Opcode::Shl, rest, 1),
            by(b, Opcode::LShr, digits, width - 1),
        );
        let fits = b.compare(Predicate::Uge, doubled, y);
        let digits = b.or(by(b, Opcode::Shl, digits, 1), b.resize(fits, ty));
        [digits, b.select(fits, b.sub(doubled, y), doubled)]
    };
    let [quotient, rest] = rewrite::repeat(instruction, width.into(), [x, ty.zero()], step);
    let b = &Builder::before(instruction);
    if matches!(opcode, Opcode::UDiv | Opcode::SDiv) {
        negate_if(b, b.binary(Opcode::Xor, x_negative, y_negative), quotient)
    } else {
        negate_if(b, x_negative, rest)
    }
}

fn scale(b: &Builder, x: Value, exponent: Value) -> Value {
    b.intrinsic("llvm.ldexp", &[x.ty(), exponent.ty()], &[x, exponent])
}

/// Takes 64 bits at a time off the top of the number. Every step is exact.
fn to_integer(instruction: Value) -> Value {
    let (b, context) = (&Builder::before(instruction), instruction.context());
    let (x, ty) = (instruction.operand(0), instruction.ty());
    let (mut rest, mut result) = (b.intrinsic("llvm.fabs", &[x.ty()], &[x]), ty.zero());
    for place in (0..bits(instruction)).step_by(64).rev().map(i64::from) {
        let scaled = scale(b, rest, context.int(32).const_int(-place));
        let digit = b.intrinsic("llvm.trunc", &[x.ty()], &[scaled]);
        rest = b.binary(
            Opcode::FSub,
            rest,
            scale(b, digit, context.int(32).const_int(place)),
        );
        let digit = b.resize(b.cast(Opcode::FpToUi, digit, context.int(64)), ty);
        result = b.or(result, by(b, Opcode::Shl, digit, place));
    }
    negate_if(
        b,
        b.compare_floats(FloatPredicate::Less, x, x.ty().zero()),
        result,
    )
}

/// Converts the leading 64 bits and scales the result. The last of those bits is set if any later
/// one is, so that the conversion rounds as it would for the whole number.
fn to_float(instruction: Value) -> Value {
    let (b, context) = (&Builder::before(instruction), instruction.context());
    let signed = instruction.is(Opcode::SiToFp);
    let (negative, x) = sign_and_magnitude(b, instruction.operand(0), signed);
    let (int, long) = (context.int(32), context.int(64));
    let zeros = b.intrinsic("llvm.ctlz", &[x.ty()], &[x, context.int(1).zero()]);
    let most = int.const_int(i64::from(bits(x)) - 64);
    let dropped = b.intrinsic("llvm.usub.sat", &[int], &[most, b.resize(zeros, int)]);
    let count = b.resize(dropped, x.ty());
    let leading = b.binary(Opcode::LShr, x, count);
    let inexact = b.compare(Predicate::Ne, b.binary(Opcode::Shl, leading, count), x);
    let leading = b.or(b.resize(leading, long), b.resize(inexact, long));
    let magnitude = scale(
        b,
        b.cast(Opcode::UiToFp, leading, instruction.ty()),
        dropped,
    );
    b.select(negative, b.negate_float(magnitude), magnitude)
}

/// LLVM's own expansion shifts by the whole width when the count is zero, which SPIR-V leaves
/// undefined.
pub fn funnel_shift(b: &Builder, left: bool, high: Value, low: Value, count: Value) -> Value {
    let (ty, width) = (high.ty(), bits(high));
    let count = if width.is_power_of_two() {
        by(b, Opcode::And, count, width - 1)
    } else {
        by(b, Opcode::URem, count, width)
    };
    let rest = b.sub(ty.const_int(width.into()), count);
    let (up, down, unshifted) = if left {
        (count, rest, high)
    } else {
        (rest, count, low)
    };
    let shifted = b.or(
        b.binary(Opcode::Shl, high, up),
        b.binary(Opcode::LShr, low, down),
    );
    b.select(
        b.compare(Predicate::Eq, count, ty.zero()),
        unshifted,
        shifted,
    )
}
