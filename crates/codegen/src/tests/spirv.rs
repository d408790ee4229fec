use super::{check_program, note_kernels};
use crate::gpu::{Gpu, wrapper};
use crate::spirv::{Spirv, legalise, local_base, printf};
use oxsycl_ir_check::check;

#[test]
fn dynamic_local_memory_is_a_parameter_in_spirv() {
    check_program("spirv/local_base", |program| {
        local_base::plan(program);
        wrapper::wrap_all(program, &Spirv);
        program.module.run_passes("always-inline", None)?;
        local_base::lower(program);
        Ok(note_kernels(program, |record| {
            format!("base {}", record.entry.takes_local_base)
        }))
    });
}

#[test]
fn printf_takes_constant_strings() {
    check("spirv/printf", |module| {
        printf::lower(module).map(|()| String::new())
    });
}

#[test]
fn types_and_forms_that_spirv_lacks_are_rewritten() {
    for name in ["spirv/integers", "spirv/vectors", "spirv/variables"] {
        check(name, |module| {
            legalise::legalise(module).map(|()| String::new())
        });
    }
}

#[test]
fn a_rounding_that_could_be_dropped_forbids_contraction() {
    check("spirv/roundings", |module| {
        Spirv.finish(module).map(|()| String::new())
    });
}
