//! Makes `float` division and `sycl::sqrt` approximate in PTX, in the sources that allow it.
//!
//! SYCL allows errors of 2.5 and 3 units in the last place. `div.full` has at most 2 and
//! `sqrt.approx` 1, both keep subnormal and special values, and neither needs a branch. The SYCL
//! headers' own arithmetic stays exact, because the accuracy of other functions rests on it.

use crate::gpu::rewrite;
use anyhow::Result;
use oxsycl_ir::{Builder, FAST_MATH_APPROXIMATE, Module, Opcode, Value};

/// The attributes that the driver has Clang put on each function of such a source.
const DIVISION: &str = "oxsycl-approximate-division";
const SQUARE_ROOT: &str = "oxsycl-approximate-sqrt";
/// The symbol of `sycl::sqrt(float)`.
const SYCL_SQRT: &str = "_ZN4sycl5ox_v24sqrtILi0EEEff";

/// Records the allowed error on each operation, where LLVM keeps it right. It must run before
/// inlining.
pub fn plan(module: &Module) {
    let (context, float) = (module.context(), module.context().float());
    let error = Some(context.metadata_node(&[float.const_float(2.5)]));
    let is_ours = |function: &Value| {
        let name = function.name();
        (name.trim_start_matches(['_', 'Z', 'N', 'K'])).starts_with("4sycl")
    };
    let sqrt = module.function(SYCL_SQRT);
    for function in module.functions().into_iter().filter(|f| !is_ours(f)) {
        let [divides, roots] = [DIVISION, SQUARE_ROOT].map(|key| function.string_attribute(key));
        for operation in function.instructions() {
            if divides.is_some() && operation.is(Opcode::FDiv) && operation.ty() == float {
                operation.set_metadata("fpmath", error);
            } else if roots.is_some() && sqrt.is_some() && operation.callee() == sqrt {
                let b = Builder::before(operation);
                let root = b.intrinsic("llvm.sqrt", &[float], &[operation.operand(0)]);
                root.set_fast_math(operation.fast_math())
                    .set_metadata("fpmath", error);
                operation.replace_uses_with(root);
                operation.erase();
            }
        }
    }
}

/// Runs after optimisation, so that constants have been folded exactly.
pub fn lower(module: &Module) -> Result<()> {
    rewrite::everywhere(module, |operation| {
        operation.metadata("fpmath")?;
        // Under `-ffast-math`, LLVM chooses instructions that are faster still.
        let is_strict = operation.fast_math() & FAST_MATH_APPROXIMATE == 0;
        (is_strict && operation.ty() == module.context().float()).then_some(())?;
        let b = Builder::before(operation);
        if operation.is(Opcode::FDiv) {
            return Some(b.intrinsic("llvm.nvvm.div.full", &[], &operation.operands()));
        }
        (operation.callee()?.intrinsic_name()? == "llvm.sqrt")
            .then(|| b.intrinsic("llvm.nvvm.sqrt.approx.f", &[], &operation.arguments()))
    })
}
