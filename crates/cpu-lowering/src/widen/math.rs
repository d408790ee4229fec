//! Vectorises calls of math functions by calling glibc's vector forms of them (libmvec). Those are
//! less exact, so they are used only where the user's flags allow approximations.

use super::Widener;
use oxsycl_ir::{FAST_MATH_APPROXIMATE, Place, TypeKind, Value};

/// The functions that libmvec has had since glibc 2.22.
const FUNCTIONS: [&str; 5] = ["cos", "exp", "log", "pow", "sin"];

/// The C name of the function that a call stands for, if its vector form may be used.
pub fn vector_function(call: Value) -> Option<String> {
    let intrinsic = call.callee()?.intrinsic_name()?;
    let name = FUNCTIONS
        .into_iter()
        .find(|name| intrinsic.strip_prefix("llvm.") == Some(name))?;
    match call.ty().kind() {
        _ if call.fast_math() & FAST_MATH_APPROXIMATE == 0 => None,
        TypeKind::Float => Some(format!("{name}f")),
        TypeKind::Double => Some(name.to_owned()),
        _ => None,
    }
}

impl Widener<'_> {
    pub(super) fn math(&self, call: Value, name: &str) -> Value {
        let (b, module, width) = (&self.b, self.plan.module, self.plan.width);
        let size = module.size_of(call.ty()) as u32;
        let lanes = width.min(self.plan.target.level.lanes() * 4 / size);
        // Inactive lanes get 1.0, because whatever they hold could send the function down its slow
        // path.
        let harmless = self.splat(call.ty().const_float(1.0));
        let arguments: Vec<_> = call
            .arguments()
            .into_iter()
            .map(|v| b.select(self.mask, self.vector(v), harmless))
            .collect();
        // The x86-64 vector function ABI names the register width with a letter.
        let registers = match lanes * size {
            16 => 'b',
            32 => 'd',
            _ => 'e',
        };
        let (symbol, ty) = (
            format!(
                "_ZGV{registers}N{lanes}{}_{name}",
                "v".repeat(arguments.len())
            ),
            call.ty().vector(lanes),
        );
        let function = module.declare(&symbol, ty.function(&vec![ty; arguments.len()]));
        for attribute in ["memory", "nounwind", "willreturn"] {
            function.add_attribute(Place::Function, attribute, 0);
        }
        let part = |first| {
            b.call(
                function,
                &Vec::from_iter(
                    arguments
                        .iter()
                        .map(|&v| b.shuffle(v, v, first..first + lanes)),
                ),
            )
        };
        self.concatenate((0..width).step_by(lanes as usize).map(part).collect())
    }
}
