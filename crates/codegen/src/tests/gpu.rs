use super::{check_program, note_kernels, target_of};
use crate::gpu::split::{self, Split};
use crate::gpu::{Gpu, library, local_memory, math, variables, wide, wrapper};
use crate::ptx::Ptx;
use crate::spirv::Spirv;
use crate::target::Target;
use oxsycl_ir::Value;
use oxsycl_ir_check::check;

fn gpu(target: Target) -> &'static dyn Gpu {
    match target {
        Target::Spirv => &Spirv,
        Target::Ptx => &Ptx,
        Target::Cpu => panic!("the case names no GPU target"),
    }
}

#[test]
fn entry_points_are_wrapped_in_kernels() {
    check_program("gpu/wrapper", |program| {
        let gpu = gpu(program.target);
        wrapper::wrap_all(program, gpu);
        Ok(note_kernels(program, |record| {
            format!(
                "bounds {}, spills {}",
                record.entry.takes_bounds, record.entry.spills
            )
        }))
    });
}

#[test]
fn inexact_intrinsics_call_the_library() {
    const LIBRARY: &[u8] = b"
        define float @from_library(float %x) { ret float 1.0 }
        define float @unused(float %x) { ret float 2.0 }";
    check("gpu/library", |module| {
        math::call_library_for_intrinsics(module, target_of(module).generator().conventions());
        library::link_needed(module, LIBRARY)?;
        Ok(String::new())
    });
}

#[test]
fn wide_conversions_need_no_library() {
    check("gpu/wide", |module| {
        wide::expand_all_but_division(module)?;
        module.run_passes("function(instsimplify)", None)?;
        Ok(String::new())
    });
}

#[test]
fn static_local_memory_becomes_arrays() {
    check("gpu/local_memory", |module| {
        local_memory::plan(module);
        module.run_passes("always-inline,globaldce", None)?;
        local_memory::lower_static(module)?;
        Ok(String::new())
    });
}

#[test]
fn gpu_code_finds_device_globals_through_words() {
    check_program("gpu/variables", |program| {
        variables::undefine(program);
        program.drop_unused()?;
        let mut table = oxsycl_image::Table::default();
        variables::add_binder(
            &program.module,
            gpu(program.target),
            &program.variables,
            &mut table,
        );
        Ok(format!("binder {:?} for {:?}", table.binder, table.symbols))
    });
}

#[test]
fn kernels_with_other_needs_get_other_images() {
    check_program("gpu/split", |program| {
        let mut notes = String::new();
        for mode in [Split::Off, Split::Auto, Split::PerKernel] {
            let tables = split::tables(program, &Spirv, mode);
            split::carve(program.module.clone(), &tables, &mut |module, table| {
                let functions = Vec::from_iter(module.functions().into_iter().map(Value::name));
                let aspects = Vec::from_iter(table.kernels.iter().map(|kernel| &kernel.aspects));
                notes += &format!("{mode:?}: {} {aspects:?}\n", functions.join(" "));
                Ok(())
            })?;
        }
        Ok(notes)
    });
}
