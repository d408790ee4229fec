//! Defines the types and intrinsics that LLVM 22 turns into valid SPIR-V 1.2.
//!
//! On anything else its code generator aborts, writes an invalid module, or computes something else.

use oxsycl_ir::{Type, TypeKind, Value};

/// A SPIR-V instruction has at most 65,535 words, and three of a constant's are not items.
pub const MOST_ITEMS: u64 = 65_532;
/// SPIR-V's limit on the members of a struct.
const MOST_FIELDS: usize = 16_383;

/// The intrinsics that are translated correctly for numbers and vectors of numbers.
const ARITHMETIC: &[&str] = &[
    "abs",
    "acos",
    "arithmetic.fence",
    "asin",
    "atan",
    "atan2",
    "bswap",
    "ceil",
    "copysign",
    "cos",
    "cosh",
    "ctlz",
    "ctpop",
    "cttz",
    "exp",
    "exp2",
    "fabs",
    "floor",
    "fma",
    "fmuladd",
    "is.fpclass",
    "llround",
    "log",
    "log10",
    "log2",
    "lround",
    "maxnum",
    "minnum",
    "nearbyint",
    "pow",
    "powi",
    "rint",
    "round",
    "roundeven",
    "sadd.sat",
    "sin",
    "sinh",
    "smax",
    "smin",
    "sqrt",
    "ssub.sat",
    "tan",
    "tanh",
    "trunc",
    "uadd.sat",
    "umax",
    "umin",
    "usub.sat",
];
/// The other intrinsics that are translated correctly.
const EFFECTS: &[&str] = &[
    "debugtrap",
    "lifetime.end",
    "lifetime.start",
    "memcpy",
    "memmove",
    "memset",
    "trap",
    "ubsantrap",
];

pub fn is_boolean(ty: Type) -> bool {
    ty.int_bits() == Some(1)
}

pub fn is_number(ty: Type) -> bool {
    use TypeKind::*;
    matches!(ty.kind(), Int(8 | 16 | 32 | 64) | Half | Float | Double)
}

/// Whether it is an integer of a width that SPIR-V lacks.
pub fn is_odd_integer(ty: Type) -> bool {
    ty.int_bits().is_some() && !is_number(ty) && !is_boolean(ty)
}

pub fn is_vector(ty: Type) -> bool {
    matches!(ty.kind(), TypeKind::Vector(_))
}

pub fn is_aggregate(ty: Type) -> bool {
    matches!(ty.kind(), TypeKind::Array(_) | TypeKind::Struct)
}

/// Whether any instruction may make or take this type. Labels and `void` count, but aggregates do
/// not.
pub fn is_value_type(ty: Type) -> bool {
    match ty.kind() {
        TypeKind::Vector(2 | 3 | 4 | 8 | 16) => is_number(ty.element()) || is_boolean(ty.element()),
        TypeKind::Void | TypeKind::Pointer(_) | TypeKind::Other => true,
        _ => is_number(ty) || is_boolean(ty),
    }
}

/// Whether a variable may have this type, and an address may be computed with it.
pub fn is_memory_type(ty: Type) -> bool {
    match ty.kind() {
        TypeKind::Vector(_) => is_value_type(ty) && is_number(ty.element()),
        TypeKind::Array(length) => {
            (1..=u32::MAX.into()).contains(&length) && is_memory_type(ty.element())
        }
        TypeKind::Struct => {
            let fields = ty.parts();
            fields.len() <= MOST_FIELDS && fields.into_iter().all(is_memory_type)
        }
        _ => is_number(ty) || ty.is_pointer(),
    }
}

/// The name of the intrinsic that an instruction calls, without `llvm.` and without its types.
pub fn intrinsic_of(instruction: Value) -> Option<String> {
    let name = instruction.callee()?.intrinsic_name()?;
    Some(name.strip_prefix("llvm.")?.to_owned())
}

/// Whether an instruction calls an intrinsic that is outside the subset, at least for these types.
pub fn calls_foreign_intrinsic(instruction: Value) -> bool {
    intrinsic_of(instruction).is_some_and(|name| {
        if ARITHMETIC.contains(&name.as_str()) {
            let ty = instruction.operand(0).ty();
            // OpenCL's `pown` wants an exponent for each element.
            return !is_memory_type(ty) || name == "powi" && is_vector(ty);
        }
        !EFFECTS.contains(&name.as_str()) && !name.starts_with("spv.")
    })
}
