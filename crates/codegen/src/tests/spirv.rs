use super::{check_program, note_kernels};
use crate::gpu::{Gpu, wrapper};
use crate::spirv::{Spirv, divergence, legalise, local_base, lone_items, printf, speculation};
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
fn values_that_only_branches_make_vary_depend_on_the_id() {
    check("spirv/divergence", |module| {
        let mut functions = module.functions();
        functions.retain(|function| !function.is_declaration());
        (functions.into_iter()).for_each(|function| divergence::expose(module, function));
        Ok(String::new())
    });
}

#[test]
fn loops_get_one_entry() {
    check("spirv/entries", |module| {
        legalise::legalise(module)?;
        let is_reducible = oxsycl_cpu_lowering::is_reducible(module.functions()[0]);
        Ok(format!("reducible: {is_reducible}"))
    });
}

#[test]
fn groups_of_one_are_not_vectorised() {
    check_program("spirv/lone_items", |program| {
        for (kernel, _) in &mut program.kernels {
            kernel.nd_range &= kernel.shown != "kernel_task";
            kernel.has_logical_size = kernel.shown == "kernel_hierarchical";
        }
        lone_items::plan(program);
        lone_items::keep_scalar(&program.module);
        Ok(String::new())
    });
}

#[test]
fn loads_of_shared_memory_stay_behind_their_tests() {
    check("spirv/speculation", |module| {
        speculation::distrust_references(module);
        speculation::with_local_variables_hidden(module, || {
            module.run_passes("simplifycfg", None)
        })?;
        speculation::pin_local_loads(module);
        Ok(String::new())
    });
}

#[test]
fn a_product_that_may_be_fused_is_a_mad() {
    check("spirv/mad", |module| {
        legalise::legalise(module).map(|()| String::new())
    });
}

#[test]
fn a_rounding_that_could_be_dropped_forbids_contraction() {
    check("spirv/roundings", |module| {
        Spirv.finish(module).map(|()| String::new())
    });
}
