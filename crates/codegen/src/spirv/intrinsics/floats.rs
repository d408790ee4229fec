//! Expands the floating-point intrinsics that LLVM's SPIR-V generator lacks or gets wrong.

use crate::generator::SPIR_FUNCTION;
use crate::gpu::rewrite::pair;
use crate::gpu::wide::saturate;
use oxsycl_ir::{Builder, FloatPredicate, Module, Opcode, Type, TypeKind, Value};

pub fn expand(
    module: &Module,
    b: &Builder,
    name: &str,
    arguments: &[Value],
    ty: Type,
) -> Option<Value> {
    let (x, int) = (arguments[0], b.context().int(32));
    let call = |name: &str, arguments: &[Value]| b.intrinsic(name, &[x.ty()], arguments);
    Some(match name {
        "exp10" => opencl(module, b, name, "", arguments),
        "ldexp" if arguments[1].ty() == int => opencl(module, b, name, "i", arguments),
        "frexp" if ty.parts()[1] == int => {
            let exponent = Builder::at_start(b.block().function().entry_block()).alloca(int);
            let fraction = opencl(module, b, name, "Pi", &[x, exponent]);
            pair(b, ty, fraction, b.load(int, exponent))
        }
        "modf" => {
            let whole = call("llvm.trunc", &[x]);
            // An infinity has no fraction, though the difference would be NaN.
            let is_whole = b.compare_floats(FloatPredicate::Equal, x, whole);
            let fraction = b.select(is_whole, x.ty().zero(), b.binary(Opcode::FSub, x, whole));
            pair(b, ty, call("llvm.copysign", &[fraction, x]), whole)
        }
        "sincos" => pair(b, ty, call("llvm.sin", &[x]), call("llvm.cos", &[x])),
        "lrint" | "llrint" => b.cast(Opcode::FpToSi, call("llvm.rint", &[x]), ty),
        "fptosi.sat" | "fptoui.sat" => saturate(b, x, ty, name == "fptosi.sat")?,
        "minimum" | "maximum" | "minimumnum" | "maximumnum" => {
            extreme(module, b, name, x, arguments[1])
        }
        _ => return None,
    })
}

/// Calls one of OpenCL's math functions. `others` is the mangled form of the parameters after the
/// first.
fn opencl(module: &Module, b: &Builder, name: &str, others: &str, arguments: &[Value]) -> Value {
    let (ty, name) = (arguments[0].ty(), format!("__spirv_ocl_{name}"));
    let first = match ty.kind() {
        TypeKind::Half => "Dh",
        TypeKind::Float => "f",
        _ => "d",
    };
    let symbol = format!("_Z{}{name}{first}{others}", name.len());
    b.call_named(module, &symbol, SPIR_FUNCTION, ty, arguments)
}

/// Unlike OpenCL's `fmin` and `fmax`, these put -0 below +0, and those without `num` in their name
/// pass a NaN on.
fn extreme(module: &Module, b: &Builder, name: &str, x: Value, y: Value) -> Value {
    let (intrinsic, merge) = if name.starts_with("min") {
        ("llvm.minnum", Opcode::Or)
    } else {
        ("llvm.maxnum", Opcode::And)
    };
    let int = b.context().int(module.bits_of(x.ty()) as u32);
    let [x_bits, y_bits] = [x, y].map(|value| b.cast(Opcode::BitCast, value, int));
    let of_equals = b.cast(Opcode::BitCast, b.binary(merge, x_bits, y_bits), x.ty());
    let are_equal = b.compare_floats(FloatPredicate::Equal, x, y);
    let number = b.select(
        are_equal,
        of_equals,
        b.intrinsic(intrinsic, &[x.ty()], &[x, y]),
    );
    if name.ends_with("num") {
        return number;
    }
    let has_nan = b.compare_floats(FloatPredicate::Unordered, x, y);
    b.select(has_nan, b.binary(Opcode::FAdd, x, y), number)
}
