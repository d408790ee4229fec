//! Expands the intrinsics that compare integers of any width, or that detect or avoid overflow.

use crate::gpu::rewrite::{bits, is_negative, limits, negate_if, pair, resize};
use oxsycl_ir::{Builder, Opcode, Predicate, Type, Value};

pub fn expand(b: &Builder, name: &str, arguments: &[Value], ty: Type) -> Option<Value> {
    let &[x, y] = arguments else {
        return None;
    };
    if name == "abs" {
        return Some(negate_if(b, is_negative(b, x), x));
    }
    let (signed, operation) = (name.starts_with('s'), name.strip_prefix(['s', 'u'])?);
    let less = |x, y| {
        b.compare(
            if signed {
                Predicate::Slt
            } else {
                Predicate::Ult
            },
            x,
            y,
        )
    };
    Some(match operation {
        "min" => b.select(less(x, y), x, y),
        "max" => b.select(less(x, y), y, x),
        "cmp" => b.sub(b.resize(less(y, x), ty), b.resize(less(x, y), ty)),
        _ => {
            let (operation, handling) = operation.split_once('.')?;
            if !["with.overflow", "sat"].contains(&handling) {
                return None;
            }
            let (result, overflows) = checked(b, operation, signed, x, y)?;
            if handling == "with.overflow" {
                return Some(pair(b, ty, result, overflows));
            }
            let [least, most] = limits(b, ty, signed);
            let limit = match operation {
                _ if signed => b.select(is_negative(b, x), least, most),
                "sub" => least,
                _ => most,
            };
            b.select(overflows, limit, result)
        }
    })
}

/// The wrapped result of an operation, and whether it differs from the exact one.
fn checked(
    b: &Builder,
    operation: &str,
    signed: bool,
    x: Value,
    y: Value,
) -> Option<(Value, Value)> {
    use Predicate::{Ne, Sgt, Slt, Ult};
    // A signed result is below `x` exactly when it ought to be, unless it has wrapped.
    let wraps = |result, falls_if| {
        let ought = b.compare(falls_if, y, y.ty().zero());
        (result, b.compare(Ne, b.compare(Slt, result, x), ought))
    };
    Some(match operation {
        "add" if signed => wraps(b.add(x, y), Slt),
        "sub" if signed => wraps(b.sub(x, y), Sgt),
        "add" => {
            let sum = b.add(x, y);
            (sum, b.compare(Ult, sum, x))
        }
        "sub" => (b.sub(x, y), b.compare(Ult, x, y)),
        "mul" => {
            let extend = |value| resize(b, value, x.context().int(2 * bits(x)), signed);
            let exact = b.mul(extend(x), extend(y));
            let product = b.resize(exact, x.ty());
            (product, b.compare(Ne, exact, extend(product)))
        }
        "shl" => {
            let shifted = b.binary(Opcode::Shl, x, y);
            let back = b.binary(if signed { Opcode::AShr } else { Opcode::LShr }, shifted, y);
            (shifted, b.compare(Ne, back, x))
        }
        _ => return None,
    })
}
