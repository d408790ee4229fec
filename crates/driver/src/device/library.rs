//! Supplies what host code takes from the C and C++ libraries.

use super::{Build, Program};
use crate::pass::DevicePass;
use crate::target::{NvidiaGpu, Target};
use crate::toolchain;
use anyhow::{Context, Result};
use oxsycl_ir::{Builder, Linkage, Module, Place, TypeKind, Value};

/// Intrinsics that GPUs have no exact instruction for. Each is named as in C.
const LIBRARY_INTRINSICS: &str =
    "acos asin atan atan2 cos cosh exp exp10 exp2 ldexp log log10 log2 pow sin sinh tan tanh";

pub fn define_as_trap(function: Value) {
    function.set_linkage(Linkage::Internal);
    let builder = Builder::at_end(function.append_block(""));
    builder.intrinsic("llvm.trap", &[], &[]);
    builder.unreachable();
}

/// The standard library's containers report misuse through functions that never return.
pub fn trap_in_failure_handlers(module: &Module) {
    for function in module
        .functions()
        .into_iter()
        .filter(|function| function.is_declaration())
    {
        let name = function.name();
        let is_standard = name.starts_with("_ZSt") || name.starts_with("_ZNSt");
        if is_standard && function.attribute(Place::Function, "noreturn").is_some() {
            define_as_trap(function);
        }
    }
}

/// Links in the device library and NVIDIA's, if a GPU program needs them.
pub fn supply(build: &Build, program: &Program, gpu: NvidiaGpu) -> Result<()> {
    let Program { module, target, .. } = program;
    call_library_for_intrinsics(module);
    let needs = |wanted: fn(&str) -> bool| {
        let is_needed = |f: Value| f.is_declaration() && !f.is_intrinsic() && wanted(&f.name());
        module.functions().into_iter().any(is_needed)
    };
    if needs(|name| {
        !["_Z", "__oxsycl", "__nv_"]
            .iter()
            .any(|start| name.starts_with(start))
    }) {
        let mut pass = DevicePass::bare(build.toolchain, *target, gpu, "library");
        pass.add(["-fno-builtin", "-w"]);
        let source = build
            .toolchain
            .include()
            .join("sycl/detail/device_library.hpp");
        let file = build.scratch.join(format!("library-{target}.ii"));
        link_needed(
            module,
            &pass.compile(&pass.preprocess(&source, &file)?, &file)?,
        )?;
    }
    if *target == Target::Ptx && needs(|name| name.starts_with("__nv_")) {
        let file = toolchain::libdevice(build.options.cuda_path.as_deref())?;
        link_needed(module, &toolchain::read(&file)?)
            .with_context(|| format!("cannot link {}", file.display()))?;
    }
    Ok(())
}

fn call_library_for_intrinsics(module: &Module) {
    for intrinsic in module.functions() {
        let Some(name) = intrinsic.intrinsic_name() else {
            continue;
        };
        let name = name.trim_start_matches("llvm.");
        let suffix = match intrinsic.value_type().parts()[0].kind() {
            TypeKind::Float => "f",
            TypeKind::Double => "",
            _ => continue,
        };
        if LIBRARY_INTRINSICS.split(' ').any(|known| known == name) {
            let function = module.declare(&format!("{name}{suffix}"), intrinsic.value_type());
            if module.triple().starts_with("spir") {
                function.set_calling_convention(super::wrapper::SPIR_FUNCTION);
            }
            for call in intrinsic.users() {
                call.replace_uses_with(Builder::before(call).call(function, &call.arguments()));
                call.erase();
            }
        }
    }
}

fn link_needed(module: &Module, bitcode: &[u8]) -> Result<()> {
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
