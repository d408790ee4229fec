//! Writes math functions in terms of instructions, and of the functions that have vector forms.

use super::{c_name, calls_of, intrinsic, is_float_or_double, lanes, replace, template};
use crate::emit::Emit;
use oxsycl_ir::{Builder, Linkage, Module, Opcode, Result, Type, Value};

const COMPOUND: &str = include_str!("compound.ll");
const COMPLEX: &str = include_str!("complex.ll");

/// Each multiplication may add one unit in the last place, and SYCL allows `pow` 16.
const MAX_MULTIPLIED_POWER: u32 = 8;

/// Replaces the functions in `compound.ll` and `complex.ll`. This runs before kernels are simplified,
/// so that results which go through pointers end up in registers.
pub fn expand_compound_functions(module: &Module) -> Result<()> {
    // The templates of C functions may call intrinsics that have templates themselves.
    expand(module, |f| f.is_declaration() && !f.is_intrinsic())?;
    expand(module, Value::is_intrinsic)
}

fn expand(module: &Module, is_wanted: fn(Value) -> bool) -> Result<()> {
    for function in module.functions().into_iter().filter(|&f| is_wanted(f)) {
        let (Some((text, real)), calls) = (template_for(function), calls_of(function)) else {
            continue;
        };
        let symbol = format!("oxsycl.compound.{}", function.name());
        let text = text
            .replace("@this", &format!("@{symbol}"))
            .replace("@original", &format!("@{}", function.name()));
        module.link(template::parse(module, &text, real, None)?)?;
        let definition = module.function(&symbol).expect("it was linked");
        definition.set_linkage(Linkage::Internal);
        if definition.value_type() == function.value_type() {
            for call in calls {
                let b = Builder::before(call);
                replace(call, b.call_inline(definition, &call.arguments()));
            }
        }
    }
    Ok(())
}

/// A declared function's template, and whether that is for `float` or `double`.
fn template_for(function: Value) -> Option<(&'static str, Type)> {
    let &first = function.value_type().parts().get(1)?;
    if let Some(text) = template::find(COMPLEX, &function.name()) {
        // Two floats are passed as a vector.
        let real = lanes(first).map_or(first, |_| first.element());
        return is_float_or_double(real).then_some((text, real));
    }
    let name = c_name(function)?;
    let text = template::find(COMPOUND, &function.intrinsic_name().unwrap_or(name))?;
    Some((text, first))
}

/// Multiplies out small constant powers. A `powi` with a variable exponent, which LLVM makes under
/// `-ffast-math` and computes in a loop, becomes `pow` again.
pub fn simplify_powers(module: &Module) {
    for call in module.functions().into_iter().flat_map(Value::instructions) {
        let (name, ty) = (intrinsic(call), call.ty());
        match name.as_deref().filter(|_| is_float_or_double(ty)) {
            Some("pow") => {
                let is_exponent = |&n: &u32| call.operand(1) == ty.const_float(n.into());
                if let Some(n) = (2..=MAX_MULTIPLIED_POWER).find(is_exponent) {
                    replace(call, power(&Builder::before(call), call.operand(0), n));
                }
            }
            Some("powi") => {
                let (b, x, exponent) = (Builder::before(call), call.operand(0), call.operand(1));
                let one = ty.const_float(1.0);
                let result = match exponent.as_int() {
                    Some(0) => one,
                    Some(n @ 1..) => power(&b, x, n as u32),
                    Some(n) => b.binary(Opcode::FDiv, one, power(&b, x, n.unsigned_abs() as u32)),
                    None => {
                        let y = b.cast(Opcode::SiToFp, exponent, ty);
                        b.intrinsic("llvm.pow", &[ty], &[x, y])
                    }
                };
                replace(call, result);
            }
            _ => {}
        }
    }
}

fn power(b: &Builder, x: Value, n: u32) -> Value {
    match n {
        1 => x,
        _ if n.is_multiple_of(2) => power(b, b.binary(Opcode::FMul, x, x), n / 2),
        _ => b.binary(Opcode::FMul, power(b, x, n - 1), x),
    }
}
