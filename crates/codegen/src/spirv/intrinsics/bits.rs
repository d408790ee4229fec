//! Expands the intrinsics that count, reverse or shift the bits of an integer of any width.

use crate::gpu::rewrite::{bits, by};
use crate::gpu::wide::funnel_shift;
use crate::spirv::subset::is_number;
use oxsycl_ir::{Builder, Opcode, Predicate, Value};

pub fn expand(b: &Builder, name: &str, arguments: &[Value]) -> Option<Value> {
    let x = arguments[0];
    Some(match name {
        "bitreverse" if is_number(x.ty()) => reverse_by_swaps(b, x),
        "bitreverse" | "bswap" => reverse_by_words(b, name, x),
        "ctpop" | "ctlz" | "cttz" => b.resize(count(b, name, x), x.ty()),
        "fshl" | "fshr" => funnel_shift(b, name == "fshl", x, arguments[1], arguments[2]),
        _ => return None,
    })
}

/// The 64-bit words of an integer from the lowest, each with the place of its first bit.
fn words(b: &Builder, x: Value) -> Vec<(i64, Value)> {
    let word = |place| {
        (
            place,
            b.resize(by(b, Opcode::LShr, x, place), x.context().int(64)),
        )
    };
    (0..i64::from(bits(x))).step_by(64).map(word).collect()
}

/// Swaps neighbouring bits, then neighbouring pairs, and so on.
fn reverse_by_swaps(b: &Builder, x: Value) -> Value {
    (0..bits(x).ilog2()).fold(x, |x, step| {
        let distance = 1u32 << step;
        // The lower of each two groups: 0x5555..., 0x3333... and so on.
        let mask = (u64::MAX / ((1 << distance) + 1)) as i64;
        let up = by(b, Opcode::Shl, by(b, Opcode::And, x, mask), distance);
        b.or(
            up,
            by(b, Opcode::And, by(b, Opcode::LShr, x, distance), mask),
        )
    })
}

fn reverse_by_words(b: &Builder, name: &str, x: Value) -> Value {
    let width = bits(x).next_multiple_of(64);
    let whole = x.context().int(width);
    let reversed = words(b, x)
        .into_iter()
        .fold(whole.zero(), |reversed, (place, word)| {
            let word = b.intrinsic(&format!("llvm.{name}"), &[word.ty()], &[word]);
            let place = i64::from(width) - 64 - place;
            b.or(reversed, by(b, Opcode::Shl, b.resize(word, whole), place))
        });
    b.resize(by(b, Opcode::LShr, reversed, width - bits(x)), x.ty())
}

/// The number of ones, leading zeros or trailing zeros, in 64 bits.
fn count(b: &Builder, name: &str, x: Value) -> Value {
    let (long, width, mut words) = (x.context().int(64), i64::from(bits(x)), words(b, x));
    if name == "ctpop" {
        let ones = words
            .iter()
            .map(|&(_, word)| b.intrinsic("llvm.ctpop", &[long], &[word]));
        return ones.fold(long.zero(), |sum, ones| b.add(sum, ones));
    }
    if name == "cttz" {
        words.reverse();
    }
    // The last word that is not zero decides.
    words
        .into_iter()
        .fold(long.const_int(width), |earlier, (place, word)| {
            let arguments = [word, x.context().int(1).zero()];
            let within = b.intrinsic(&format!("llvm.{name}"), &[long], &arguments);
            let outside = if name == "cttz" {
                place
            } else {
                width - 64 - place
            };
            let is_zero = b.compare(Predicate::Eq, word, long.zero());
            b.select(is_zero, earlier, by(b, Opcode::Add, within, outside))
        })
}
