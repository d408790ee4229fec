//! Turns the floating-point operations that GPUs lack into calls of the
//! [device library](super::library).

use super::rewrite::pair;
use crate::generator::Conventions;
use oxsycl_ir::{Builder, Module, Opcode, Type, TypeKind, Value};

/// Intrinsics that GPUs have no exact instruction for. Each is named as in C.
const LIBRARY_INTRINSICS: &str = "acos asin atan atan2 cos cosh exp exp10 exp2 frexp ldexp llrint \
    llround log log10 log2 lrint lround modf pow sin sincos sinh tan tanh";

/// LLVM's `afn` flag, which `-ffast-math` sets.
pub const MAY_APPROXIMATE: u32 = 1 << 6;

pub fn call_library_for_intrinsics(module: &Module, conventions: Conventions) {
    for instruction in module.functions().into_iter().flat_map(Value::instructions) {
        let Some((name, arguments)) = library_operation(instruction) else {
            continue;
        };
        let calls = Calls {
            module,
            conventions,
            builder: Builder::before(instruction),
            flags: instruction.fast_math() & MAY_APPROXIMATE,
        };
        if let Some(result) = calls.any(name, instruction.ty(), &arguments) {
            instruction.replace_uses_with(result);
            instruction.erase();
        }
    }
}

/// The name in C and the arguments of an instruction that GPUs lack.
fn library_operation(instruction: Value) -> Option<(&'static str, Vec<Value>)> {
    if instruction.is(Opcode::FRem) {
        return Some(("fmod", instruction.operands()));
    }
    let intrinsic = instruction.callee()?.intrinsic_name()?;
    let name = LIBRARY_INTRINSICS
        .split_whitespace()
        .find(|&name| intrinsic.strip_prefix("llvm.") == Some(name))?;
    Some((name, instruction.arguments()))
}

struct Calls<'a> {
    module: &'a Module,
    conventions: Conventions,
    builder: Builder,
    /// The fast-math flags that the calls get.
    flags: u32,
}

impl Calls<'_> {
    /// Computes a result of type `ty` with C's functions for `float` and `double`, if they can.
    fn any(&self, name: &str, ty: Type, arguments: &[Value]) -> Option<Value> {
        let (b, context, first) = (&self.builder, self.module.context(), arguments[0].ty());

        match (ty.kind(), first.kind()) {
            _ if name == "sincos" => Some(pair(
                b,
                ty,
                self.any("sin", first, arguments)?,
                self.any("cos", first, arguments)?,
            )),
            (TypeKind::Vector(length), _) => (0..length).try_fold(ty.poison(), |vector, at| {
                let at = context.int(32).const_int(at.into());
                let items = Vec::from_iter(arguments.iter().map(|&x| b.extract_element(x, at)));
                Some(b.insert_element(vector, self.any(name, ty.element(), &items)?, at))
            }),
            (TypeKind::Struct, TypeKind::Float | TypeKind::Double) => {
                // C returns the second result through a pointer.
                let parts = ty.parts();
                let slot = Builder::at_start(b.block().function().entry_block()).alloca(parts[1]);
                let generic = context.pointer(self.conventions.generic_space);
                let arguments = [arguments[0], b.cast(Opcode::AddrSpaceCast, slot, generic)];
                Some(pair(
                    b,
                    ty,
                    self.any(name, parts[0], &arguments)?,
                    b.load(parts[1], slot),
                ))
            }
            (TypeKind::Struct, _) => None,
            (_, TypeKind::Half) => {
                let widened = |of: Type| if of == first { context.float() } else { of };
                let widen = |&x: &Value| b.cast(Opcode::FpExt, x, widened(x.ty()));
                let wide = self.any(
                    name,
                    widened(ty),
                    &Vec::from_iter(arguments.iter().map(widen)),
                )?;
                Some(b.cast(Opcode::FpTrunc, wide, ty))
            }
            (_, TypeKind::Float) => Some(self.call(&format!("{name}f"), ty, arguments)),
            (_, TypeKind::Double) => Some(self.call(name, ty, arguments)),
            _ => None,
        }
    }

    fn call(&self, symbol: &str, ty: Type, arguments: &[Value]) -> Value {
        let convention = self.conventions.function;
        let call = (self.builder).call_named(self.module, symbol, convention, ty, arguments);
        call.set_fast_math(self.flags)
    }
}
