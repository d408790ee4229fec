//! Removes the vector types and operations that SPIR-V lacks.
//!
//! SPIR-V has vectors of 2, 3, 4, 8 and 16 numbers, and cannot cast booleans to bits. The optimiser
//! makes other lengths from arrays, and tests a vector of booleans by casting it to an integer. In
//! each function that has such a vector, this pass turns vector operations into scalar ones.

use super::subset::{self, is_number, is_odd_integer, is_vector};
use crate::gpu::rewrite;
use anyhow::Result;
use oxsycl_ir::{Builder, Module, Opcode, Predicate, Type, TypeKind, Value};

/// Whether it is a vector that SPIR-V cannot hold or cannot cast.
pub fn is_odd(ty: Type) -> bool {
    is_vector(ty) && !subset::is_memory_type(ty)
}

/// It may leave integers of odd widths, and intrinsics on scalars.
pub fn legalise(module: &Module, function: Value) -> Result<()> {
    rewrite::each(module, function, |instruction| replace(module, instruction))?;
    let needs_scalars = |instruction: Value| {
        let mut values = instruction.operands().into_iter().chain([instruction]);
        values.any(|value| is_odd(value.ty()))
    };
    if function.instructions().into_iter().any(needs_scalars) {
        let passes = "scalarize-masked-mem-intrin,scalarizer<load-store>";
        module.run_function_passes(function, passes, None)?;
        // Masked accesses leave casts of their masks behind.
        rewrite::each(module, function, |instruction| replace(module, instruction))?;
        rewrite::tidy(module, function)?;
    }
    Ok(())
}

/// Replaces what LLVM's scalarizer would leave as it is.
fn replace(module: &Module, instruction: Value) -> Option<Value> {
    let (ty, first) = (instruction.ty(), || instruction.operand(0));
    let casts_oddly = |from, to| is_odd(from) || is_vector(from) && is_odd_integer(to);
    match instruction.opcode()? {
        Opcode::BitCast if casts_oddly(first().ty(), ty) || casts_oddly(ty, first().ty()) => {
            Some(by_elements(module, instruction))
        }
        Opcode::Load => {
            let (b, whole) = (
                Builder::before(instruction),
                as_integer(module, instruction, ty)?,
            );
            Some(b.cast(
                Opcode::BitCast,
                like(b.load(whole, first()), instruction),
                ty,
            ))
        }
        Opcode::Store => {
            let whole = as_integer(module, instruction, first().ty())?;
            let b = Builder::before(instruction);
            let store = b.store(
                b.cast(Opcode::BitCast, first(), whole),
                instruction.operand(1),
            );
            Some(like(store, instruction))
        }
        Opcode::Call => reduce(instruction)
            .or_else(|| find_first(instruction))
            .or_else(|| call_for_each(module, instruction)),
        _ => None,
    }
}

fn like(access: Value, model: Value) -> Value {
    access
        .set_alignment(model.alignment())
        .copy_volatility(model)
}

/// The integer to load or store in place of an odd vector, if the access is volatile or the
/// elements are packed as bits.
fn as_integer(module: &Module, access: Value, ty: Type) -> Option<Type> {
    let (count, part, bits) = is_odd(ty).then(|| parts(module, ty))?;
    let is_split_later = part.is_pointer() || is_number(part) && access.is_plain_access();
    (!is_split_later).then(|| ty.context().int(count * bits))
}

/// Combines the elements of a `llvm.vector.reduce` intrinsic in order.
fn reduce(call: Value) -> Option<Value> {
    let name = subset::intrinsic_of(call)?;
    let (operation, mut arguments) = (name.strip_prefix("vector.reduce.")?, call.arguments());
    let (b, vector) = (Builder::before(call), arguments.pop()?);
    let TypeKind::Vector(length) = vector.ty().kind() else {
        return None;
    };
    let element = |at| b.extract_element(vector, call.context().int(32).const_int(at));
    // A floating-point sum or product starts with an argument of its own.
    let items = arguments.into_iter().chain((0..length.into()).map(element));
    items.reduce(|x, y| {
        let intrinsic = |name| b.intrinsic(&format!("llvm.{name}"), &[x.ty()], &[x, y]);
        match operation {
            "add" => b.add(x, y),
            "mul" => b.mul(x, y),
            "and" => b.and(x, y),
            "or" => b.or(x, y),
            "xor" => b.binary(Opcode::Xor, x, y),
            "fadd" => b.binary(Opcode::FAdd, x, y).set_fast_math(call.fast_math()),
            "fmul" => b.binary(Opcode::FMul, x, y).set_fast_math(call.fast_math()),
            "fmin" => intrinsic("minnum"),
            "fmax" => intrinsic("maxnum"),
            "fminimum" | "fmaximum" => intrinsic(&operation[1..]),
            _ => intrinsic(operation),
        }
    })
}

/// The position of a vector's first element that is not zero, or else its length. A vectorised loop
/// with an early exit asks for that.
fn find_first(call: Value) -> Option<Value> {
    (subset::intrinsic_of(call)? == "experimental.cttz.elts").then_some(())?;
    let (b, vector, ty) = (Builder::before(call), call.operand(0), call.ty());
    let TypeKind::Vector(length) = vector.ty().kind() else {
        return None;
    };
    let consider = |later, at| {
        let element = b.extract_element(vector, call.context().int(32).const_int(at));
        let is_set = b.compare(Predicate::Ne, element, element.ty().zero());
        b.select(is_set, ty.const_int(at), later)
    };
    Some(
        (0..length.into())
            .rev()
            .fold(ty.const_int(length.into()), consider),
    )
}

/// Calls an intrinsic on each element, if LLVM cannot translate it for the vector.
fn call_for_each(module: &Module, call: Value) -> Option<Value> {
    /// These families of intrinsics do not work element by element.
    const WHOLE: [&str; 5] = ["experimental.", "masked.", "matrix.", "vector.", "vp."];
    let (name, arguments) = (subset::intrinsic_of(call)?, call.arguments());
    let TypeKind::Vector(length) = arguments.first()?.ty().kind() else {
        return None;
    };
    if !subset::calls_foreign_intrinsic(call) || WHOLE.iter().any(|start| name.starts_with(start)) {
        return None;
    }
    let (b, ty, context) = (Builder::before(call), call.ty(), call.context());
    let has_several = subset::is_aggregate(ty);
    let results = if has_several { ty.parts() } else { vec![ty] };
    if !results.iter().copied().all(is_vector) {
        return None;
    }
    let scalars: Vec<_> = results.iter().map(|ty| ty.element()).collect();
    let result = if has_several {
        context.structure(&scalars, false)
    } else {
        scalars[0]
    };
    let parameters: Vec<_> = arguments
        .iter()
        .map(|argument| parts(module, argument.ty()).1)
        .collect();
    // The types in an intrinsic's name are like `v4f32` for vectors, and `f32` for scalars.
    let symbol = call.callee()?.name().replace(&format!(".v{length}"), ".");
    let scalar = module.declare(&symbol, result.function(&parameters));

    let mut vectors: Vec<_> = results.into_iter().map(Type::poison).collect();
    for at in (0..length).map(|at| context.int(32).const_int(at.into())) {
        let element = |&x: &Value| {
            if is_vector(x.ty()) {
                b.extract_element(x, at)
            } else {
                x
            }
        };
        let one = b.call(scalar, &arguments.iter().map(element).collect::<Vec<_>>());
        for (index, vector) in (0..).zip(&mut vectors) {
            let item = if has_several {
                b.extract_value(one, index)
            } else {
                one
            };
            *vector = b.insert_element(*vector, item, at);
        }
    }
    if !has_several {
        return Some(vectors[0]);
    }
    Some(
        (0..)
            .zip(vectors)
            .fold(ty.poison(), |all, (index, vector)| {
                b.insert_value(all, vector, index)
            }),
    )
}

/// The number of elements in a type, and their type and width. A scalar counts as one element.
fn parts(module: &Module, ty: Type) -> (u32, Type, u32) {
    let (count, part) = match ty.kind() {
        TypeKind::Vector(length) => (length, ty.element()),
        _ => (1, ty),
    };
    (count, part, module.bits_of(part) as u32)
}

/// Builds the same cast by packing the source's elements into one integer, and then unpacking it.
fn by_elements(module: &Module, cast: Value) -> Value {
    let (b, context) = (Builder::before(cast), cast.context());
    let (from, to) = (cast.operand(0), cast.ty());
    let index = |index: u32| context.int(32).const_int(index.into());

    let (count, part, bits) = parts(module, from.ty());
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

    let (count, part, bits) = parts(module, to);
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
