//! Links in the C library functions that kernels call, such as `sin` and `memcmp`. A GPU has no C
//! library, so they come from `device_library.hpp`.

use crate::build::Build;
use crate::common::failures::ASSERT_FAIL;
use crate::generator::Conventions;
use crate::program::Program;
use anyhow::Result;
use oxsycl_ir::{Builder, Linkage, Module, Opcode, Type, TypeKind, Value};

/// Intrinsics that GPUs have no exact instruction for. Each is named as in C.
const LIBRARY_INTRINSICS: &str = "acos asin atan atan2 cos cosh exp exp10 exp2 frexp ldexp llrint \
    llround log log10 log2 lrint lround modf pow sin sinh tan tanh";

/// Links in the device library, if the program needs it.
pub fn supply(build: &Build, program: &Program) -> Result<()> {
    let Program { module, target, .. } = program;
    let conventions = target.generator().conventions();
    call_library_for_intrinsics(module, conventions);
    let may_be_c = |name: &str| {
        let others = ["_Z", "__oxsycl", "__nv_"];
        let is_lowered = name == ASSERT_FAIL && !conventions.can_abort;
        !is_lowered && !others.iter().any(|start| name.starts_with(start))
    };
    if needs(module, may_be_c) {
        let library = build.tools.device_library(*target, program.nvidia_gpu())?;
        link_needed(module, &library)?;
    }
    Ok(())
}

/// Keeps the optimiser from turning a loop into a call, which the library comes too early to define.
pub fn keep_string_loops(module: &Module) {
    for function in module.functions() {
        if !function.is_declaration() {
            function.set_string_attribute("no-builtin-strlen", "");
            function.set_string_attribute("no-builtin-wcslen", "");
        }
    }
}

/// Whether the module lacks the definition of a function with a wanted name.
pub fn needs(module: &Module, wanted: impl Fn(&str) -> bool) -> bool {
    let is_needed = |f: Value| f.is_declaration() && !f.is_intrinsic() && wanted(&f.name());
    module.functions().into_iter().any(is_needed)
}

/// The C function for values of type `ty`, if there is one.
fn c_name(name: &str, ty: Type) -> Option<String> {
    match ty.kind() {
        TypeKind::Float => Some(format!("{name}f")),
        TypeKind::Double => Some(name.to_owned()),
        _ => None,
    }
}

pub fn call_library_for_intrinsics(module: &Module, conventions: Conventions) {
    let call_c = |builder: &Builder, name: &str, result: Type, arguments: &[Value]| {
        builder.call_named(module, name, conventions.function, result, arguments)
    };
    let generic = module.context().pointer(conventions.generic_space);
    for instruction in module.functions().into_iter().flat_map(Value::instructions) {
        let Some((name, mut arguments)) = library_operation(instruction) else {
            continue;
        };
        let (builder, ty) = (Builder::before(instruction), instruction.ty());
        let result = if let (TypeKind::Struct, &[first, second]) = (ty.kind(), &ty.parts()[..]) {
            // C returns the second result through a pointer.
            let slot = Builder::at_start(instruction.block().function().blocks()[0]).alloca(second);
            arguments.push(builder.cast(Opcode::AddrSpaceCast, slot, generic));
            let pair =
                builder.insert_value(ty.poison(), call_c(&builder, &name, first, &arguments), 0);
            builder.insert_value(pair, builder.load(second, slot), 1)
        } else {
            call_c(&builder, &name, ty, &arguments)
        };
        instruction.replace_uses_with(result);
        instruction.erase();
    }
}

/// The C function and the arguments that do the work of an instruction that GPUs lack.
fn library_operation(instruction: Value) -> Option<(String, Vec<Value>)> {
    if instruction.is(Opcode::FRem) {
        return Some((c_name("fmod", instruction.ty())?, instruction.operands()));
    }
    let intrinsic = instruction
        .is_call()
        .then(|| instruction.callee())??
        .intrinsic_name()?;
    let name = LIBRARY_INTRINSICS
        .split_whitespace()
        .find(|&name| intrinsic.strip_prefix("llvm.") == Some(name))?;
    Some((
        c_name(name, instruction.operand(0).ty())?,
        instruction.arguments(),
    ))
}

/// Links in those of a library's functions that the module uses and does not define.
pub fn link_needed(module: &Module, bitcode: &[u8]) -> Result<()> {
    let library = Module::parse(module.context(), bitcode)?;
    library.set_triple(&module.triple());
    library.set_data_layout(&module.data_layout());
    for function in library.functions() {
        // The linker takes link-once definitions only on demand, and prefers the user's own.
        if !function.is_declaration() && function.linkage() == Linkage::External {
            function.set_linkage(Linkage::LinkOnceOdr);
        }
    }
    Ok(module.link(library)?)
}
