//! Writes math functions in terms of instructions, and of the functions that have vector forms.

use super::{c_name, calls_of, intrinsic, is_float_or_double, replace, template};
use crate::emit::Emit;
use oxsycl_ir::{Builder, Linkage, Module, Opcode, Result, Value};

const TEMPLATES: &str = include_str!("compound.ll");

/// Each multiplication may add one unit in the last place, and SYCL allows `pow` 16.
const MAX_MULTIPLIED_POWER: u32 = 8;

/// Replaces the functions in `compound.ll`. This runs before kernels are simplified, so that results
/// which go through pointers end up in registers.
pub fn expand_compound_functions(module: &Module) -> Result<()> {
    for function in module.functions() {
        let name = c_name(function).map(|name| function.intrinsic_name().unwrap_or(name));
        let Some(text) = name.and_then(|name| template::find(TEMPLATES, &name)) else {
            continue;
        };
        let symbol = format!("oxsycl.compound.{}", function.name());
        let text = text.replace("@this", &format!("@{symbol}"));
        let real = function.value_type().parts()[1];
        module.link(template::parse(module, &text, real, None)?)?;
        let definition = module.function(&symbol).expect("it was linked");
        definition.set_linkage(Linkage::Internal);
        if definition.value_type() == function.value_type() {
            for call in calls_of(function) {
                let b = Builder::before(call);
                replace(call, b.call_inline(definition, &call.arguments()));
            }
        }
    }
    Ok(())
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
