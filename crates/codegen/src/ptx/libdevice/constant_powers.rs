//! Makes `pow` cheap where an argument turns out to be a constant, as in `pow(x, 2)`.
//!
//! Each `pow` is wrapped in tests of `llvm.is.constant`, which LLVM answers after inlining. Every
//! short cut gives `pow`'s results for zeros, infinities and NaNs.

use crate::gpu::library::link_needed;
use anyhow::Result;
use oxsycl_ir::Module;

/// Each `pow`, with its type, LLVM's suffix for that type, and the `exp2` of the same accuracy.
const POWERS: [[&str; 4]; 3] = [
    ["__nv_pow", "double", "f64", "__nv_exp2"],
    ["__nv_powf", "float", "f32", "__nv_exp2f"],
    ["__oxsycl_fast_powf", "float", "f32", "__oxsycl_fast_exp2f"],
];

/// It must run while those functions are still declarations.
pub fn wrap(module: &Module) -> Result<()> {
    for power @ [pow, ..] in POWERS {
        if let Some(function) = module.function(pow).filter(|it| it.is_declaration()) {
            function.set_name(&format!("{pow}.wrapped"));
            link_needed(module, wrapper(power).as_bytes())?;
        }
    }
    Ok(())
}

/// A product of 8 factors is within 7 units in the last place, and SYCL allows 16. Below -1, the
/// product could overflow before it is inverted.
fn wrapper([pow, ty, suffix, exp2]: [&str; 4]) -> String {
    format!(
        "declare {ty} @{pow}({ty}, {ty})
        declare {ty} @{exp2}({ty})
        define {ty} @{pow}.wrapped({ty} %x, {ty} %y) alwaysinline {{
          %knows_y = call i1 @llvm.is.constant.{suffix}({ty} %y)
          br i1 %knows_y, label %exponent, label %base
        exponent:
          %count = call i32 @llvm.fptosi.sat.i32.{suffix}({ty} %y)
          %whole = sitofp i32 %count to {ty}
          %is_whole = fcmp oeq {ty} %y, %whole
          %from_least = add i32 %count, 1
          %is_small = icmp ule i32 %from_least, 9
          %multiplies = and i1 %is_whole, %is_small
          br i1 %multiplies, label %multiply, label %fraction
        multiply:
          %product = call {ty} @llvm.powi.{suffix}.i32({ty} %x, i32 %count)
          ret {ty} %product
        fraction:
          %is_half = fcmp oeq {ty} %y, 0.5
          br i1 %is_half, label %root, label %base
        root:
          %signed = call {ty} @llvm.sqrt.{suffix}({ty} %x)
          %is_lowest = fcmp oeq {ty} %x, 0xFFF0000000000000
          %either = select i1 %is_lowest, {ty} %x, {ty} %signed
          %size = call {ty} @llvm.fabs.{suffix}({ty} %either)
          ret {ty} %size
        base:
          %knows_x = call i1 @llvm.is.constant.{suffix}({ty} %x)
          %is_two = fcmp oeq {ty} %x, 2.0
          %doubles = and i1 %knows_x, %is_two
          br i1 %doubles, label %double, label %general
        double:
          %doubled = call {ty} @{exp2}({ty} %y)
          ret {ty} %doubled
        general:
          %power = call {ty} @{pow}({ty} %x, {ty} %y)
          ret {ty} %power
        }}"
    )
}
