//! Expands `llvm.powi` where LLVM would call a run-time library, which a GPU lacks.

use crate::gpu::rewrite::{self, by, is_negative, negate_if};
use anyhow::Result;
use oxsycl_ir::{Builder, Module, Opcode, Place, Predicate, Value};

pub fn expand(module: &Module) -> Result<()> {
    rewrite::everywhere(module, power)
}

/// Multiplies the squares of the base that the exponent's bits select.
fn power(call: Value) -> Option<Value> {
    (call.callee()?.intrinsic_name()? == "llvm.powi").then_some(())?;
    let (base, exponent) = (call.operand(0), call.operand(1));
    // LLVM unrolls a constant power itself, unless it is saving space.
    let saves_space = call
        .block()
        .function()
        .attribute(Place::Function, "optsize");
    if exponent.is_constant() && saves_space.is_none() {
        return None;
    }
    let (b, one) = (&Builder::before(call), base.ty().const_float(1.0));
    let negative = is_negative(b, exponent);
    let first = [one, base, negate_if(b, negative, exponent)];
    let step = |b: &Builder, _, [product, square, rest]: [Value; 3]| {
        let is_even = b.compare(Predicate::Eq, by(b, Opcode::And, rest, 1), rest.ty().zero());
        [
            b.select(is_even, product, b.binary(Opcode::FMul, product, square)),
            b.binary(Opcode::FMul, square, square),
            by(b, Opcode::LShr, rest, 1),
        ]
    };
    let [product, ..] = rewrite::repeat(call, rewrite::bits(exponent).into(), first, step);
    let b = Builder::before(call);
    Some(b.select(negative, b.binary(Opcode::FDiv, one, product), product))
}
