//! Removes the vector types that SPIR-V lacks.
//!
//! SPIR-V has vectors of 2, 3, 4, 8 and 16 elements, and cannot cast booleans to bits. The
//! optimiser makes other lengths from arrays, and tests a vector of booleans by casting it to an
//! integer. In each function that has such a vector, this pass turns vector operations into scalar
//! ones.

use anyhow::Result;
use oxsycl_ir::{Builder, Module, Opcode, Type, TypeKind, Value};

/// The length, if the type is a vector that SPIR-V cannot hold or cannot cast.
fn odd_length(ty: Type) -> Option<u32> {
    let TypeKind::Vector(length) = ty.kind() else {
        return None;
    };
    (![2, 3, 4, 8, 16].contains(&length) || ty.element().int_bits() == Some(1)).then_some(length)
}

/// Rewrites those functions. It may leave integers of odd widths, so `integers` must run after it.
pub fn legalise(module: &Module) -> Result<()> {
    for function in module.functions() {
        let is_odd = |value: &Value| odd_length(value.ty()).is_some();
        let mut touching = function.instructions();
        touching.retain(|value| is_odd(value) || value.operands().iter().any(is_odd));
        if touching.is_empty() {
            continue;
        }
        // Casts to or from a scalar or a vector of booleans are rewritten here. LLVM's scalarizer
        // handles the others.
        let is_bits = |ty: Type| {
            !matches!(ty.kind(), TypeKind::Vector(_)) || ty.element().int_bits() == Some(1)
        };
        touching.retain(|value| {
            value.is(Opcode::BitCast) && (is_bits(value.ty()) || is_bits(value.operand(0).ty()))
        });
        for cast in touching {
            cast.replace_uses_with(by_elements(module, cast));
            cast.erase();
        }
        let passes = "expand-reductions,scalarizer<load-store>,instsimplify,adce";
        module.run_function_passes(function, passes, None)?;
    }
    Ok(())
}

/// Builds the same cast by packing the source's elements into one integer, and then unpacking it.
fn by_elements(module: &Module, cast: Value) -> Value {
    let (b, context) = (Builder::before(cast), cast.context());
    let (from, to) = (cast.operand(0), cast.ty());
    // The number of elements in a type, and their type and width. A scalar counts as one element.
    let parts = |ty: Type| {
        let (count, part) = match ty.kind() {
            TypeKind::Vector(length) => (length, ty.element()),
            _ => (1, ty),
        };
        let bits = part
            .int_bits()
            .unwrap_or_else(|| 8 * module.size_of(part) as u32);
        (count, part, bits)
    };
    let index = |index: u32| context.int(32).const_int(index.into());

    let (count, part, bits) = parts(from.ty());
    let whole = context.int(count * bits);
    let shift = |opcode, value, bits: u32| b.binary(opcode, value, whole.const_int(bits.into()));
    let packed = (0..count).fold(whole.zero(), |packed, at| {
        let element = if part == from.ty() {
            from
        } else {
            b.extract_element(from, index(at))
        };
        let element = b.resize(b.cast(Opcode::BitCast, element, context.int(bits)), whole);
        b.or(shift(Opcode::Shl, element, at * bits), packed)
    });

    let (count, part, bits) = parts(to);
    (0..count).fold(to.poison(), |result, at| {
        let element = b.resize(shift(Opcode::LShr, packed, at * bits), context.int(bits));
        let element = b.cast(Opcode::BitCast, element, part);
        if part == to {
            element
        } else {
            b.insert_element(result, element, index(at))
        }
    })
}
