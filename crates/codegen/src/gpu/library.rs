//! Links in the C library functions that kernels call, such as `sin` and `memcmp`. A GPU has no C
//! library, so they come from `device_library.hpp`.

use super::math::call_library_for_intrinsics;
use crate::common::failures::ASSERT_FAIL;
use crate::job::Job;
use crate::libraries::Library;
use crate::program::Program;
use anyhow::Result;
use oxsycl_ir::{Linkage, Module, Value};

/// Links in the device library, if the program needs it.
pub fn supply(job: &Job, program: &Program) -> Result<()> {
    let Program { module, target, .. } = program;
    let conventions = target.generator().conventions();
    call_library_for_intrinsics(module, conventions);
    let may_be_c = |name: &str| {
        let others = ["_Z", "__oxsycl", "__nv_"];
        let is_lowered = name == ASSERT_FAIL && !conventions.can_abort;
        !is_lowered && !others.iter().any(|start| name.starts_with(start))
    };
    if needs(module, may_be_c) {
        let library = job.library(Library::Own(*target, program.nvidia_gpu()))?;
        link_needed(module, &library.bitcode)?;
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

/// Links in those of a library's functions that the module uses and does not define.
pub fn link_needed(module: &Module, bitcode: &[u8]) -> Result<()> {
    let choose = |library: &Module| {
        library.set_triple(&module.triple());
        library.set_data_layout(&module.data_layout());
        for function in library.functions() {
            // The linker takes link-once definitions only on demand, and prefers the user's own.
            if !function.is_declaration() && function.linkage() == Linkage::External {
                function.set_linkage(Linkage::LinkOnceOdr);
            }
        }
    };
    Ok(module.link_lazily(bitcode, choose)?)
}
