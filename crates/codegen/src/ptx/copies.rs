//! Expands `memcpy`, `memmove` and `memset` of a constant size into the widest accesses that their
//! alignments allow. Above 64 bytes, LLVM would make a loop that moves one byte at a time.

use super::private_memory::WIDEST;
use crate::gpu::rewrite::{self, alignment_at, by};
use anyhow::Result;
use oxsycl_ir::{Builder, Module, Opcode, Place, Type, Value};

/// How many accesses are made together. A longer operation loops over such batches.
const BATCH: u64 = 16;

pub fn expand(module: &Module) -> Result<()> {
    rewrite::everywhere(module, operation)
}

fn operation(call: Value) -> Option<Value> {
    let name = call.callee()?.intrinsic_name()?;
    let pointers = match name.as_str() {
        "llvm.memset" => 1,
        "llvm.memcpy" | "llvm.memmove" => 2,
        _ => return None,
    };
    let is_volatile = !call.operand(3).is_zero();
    let size = call.operand(2).as_uint().filter(|_| !is_volatile)?;
    let alignment = |index| call.attribute(Place::Parameter(index), "align");
    let width = (0..pointers).map(|index| alignment(index).unwrap_or(1));
    let width = width.fold(WIDEST.into(), u64::min);
    let (turns, rest) = (size / (BATCH * width), size % (BATCH * width));
    let long = call.context().int(64);
    if size <= BATCH * width {
        batch(&Builder::before(call), call, long.zero(), size, width);
    } else if name == "llvm.memmove" {
        // The order of its batches would depend on how the two sides overlap.
        return None;
    } else {
        rewrite::repeat(call, turns as i64, [], |b, turn, []| {
            let start = by(b, Opcode::Mul, turn, (BATCH * width) as i64);
            batch(b, call, start, BATCH * width, width);
            []
        });
        let start = long.const_int((size - rest) as i64);
        batch(&Builder::before(call), call, start, rest, width);
    }
    Some(call)
}

/// Handles `size` bytes from `start`, which is a multiple of `width`. All loads come first.
fn batch(b: &Builder, call: Value, start: Value, size: u64, width: u64) {
    let (context, source) = (call.context(), call.operand(1));
    let at = |base, offset: u64| b.offset(b.gep(context.int(8), base, &[start]), offset as i64);
    let describe = |access: Value, offset| {
        for kind in ["alias.scope", "noalias"] {
            access.set_metadata(kind, call.metadata(kind));
        }
        access.set_alignment(alignment_at(width as u32, offset))
    };
    let (mut values, mut offset) = (Vec::new(), 0);
    while offset < size {
        let bytes = 1 << width.min(size - offset).ilog2();
        let ty = match bytes {
            16 => context.int(64).vector(2),
            _ => context.int(8 * bytes),
        };
        let value = match source.ty().is_pointer() {
            true => describe(b.load(ty, at(source, offset)), offset),
            false => repeated(b, source, ty),
        };
        values.push((value, offset));
        offset += u64::from(bytes);
    }
    for (value, offset) in values {
        describe(b.store(value, at(call.operand(0), offset)), offset);
    }
}

/// An integer, or a pair of them, with this in every byte.
fn repeated(b: &Builder, byte: Value, ty: Type) -> Value {
    if ty.int_bits().is_some() {
        return by(
            b,
            Opcode::Mul,
            b.resize(byte, ty),
            0x0101_0101_0101_0101_i64,
        );
    }
    let (half, index) = (repeated(b, byte, ty.element()), ty.element());
    (0..2).fold(ty.poison(), |pair, lane| {
        b.insert_element(pair, half, index.const_int(lane))
    })
}
