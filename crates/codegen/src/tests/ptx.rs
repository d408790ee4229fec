use super::{check_program, note_kernels};
use crate::ptx::{self, copies, division, inlining, pointers, powers, private_memory, read_only};
use crate::ptx::{group_ids, narrow, striding, sub_groups, trigonometry, versions, warp_masks};
use anyhow::Result;
use oxsycl_ir::{Module, TargetMachine};
use oxsycl_ir_check::check;

fn check_module(name: &str, pass: impl Fn(&Module, &TargetMachine) -> Result<()>) {
    check_program(name, |program| {
        pass(&program.module, &ptx::machine(program)?).map(|()| String::new())
    });
}

#[test]
fn loops_are_unrolled_by_size_and_use() {
    check_module("ptx/unroll", ptx::run_pipeline);
}

#[test]
fn arithmetic_stays_near_its_loads() {
    check_module("ptx/sinking", ptx::run_pipeline);
}

#[test]
fn pointers_keep_their_spaces_and_alignments() {
    check_module("ptx/pointers", |module, machine| {
        pointers::assume_alignments(module);
        module.run_passes("always-inline", None)?;
        pointers::apply_alignments(module, machine)?;
        pointers::mark_global(module, machine)
    });
}

#[test]
fn arguments_are_read_in_place_and_variables_are_aligned() {
    check_module("ptx/private_memory", |module, _| {
        private_memory::forward_arguments(module);
        private_memory::align(module);
        Ok(())
    });
}

#[test]
fn work_group_ids_may_pass_the_hardware_limit() {
    check_module("ptx/group_ids", |module, machine| {
        group_ids::hide_limits(module);
        Ok(module.run_passes("function(instsimplify)", Some(machine))?)
    });
}

#[test]
fn narrow_arithmetic_stays_narrow() {
    check_module("ptx/narrow", |module, machine| {
        narrow::keep(module);
        Ok(module.run_passes("function(loop(loop-reduce))", Some(machine))?)
    });
}

#[test]
fn null_is_the_lowest_pointer() {
    check_module("ptx/null", |module, _| {
        ptx::null::compare_by_equality(module)
    });
}

#[test]
fn copies_use_the_widest_accesses() {
    check_module("ptx/copies", |module, _| copies::expand(module));
}

#[test]
fn only_loads_that_nothing_changes_are_read_only() {
    check_module("ptx/read_only", |module, _| {
        read_only::mark(module);
        Ok(())
    });
}

#[test]
fn read_only_marks_stay_only_where_a_load_could_move() {
    check_module("ptx/useless_marks", |module, _| {
        read_only::unmark_where_useless(module);
        Ok(())
    });
}

#[test]
fn functions_that_take_pointers_are_inlined() {
    check_module("ptx/inlining", |module, _| {
        inlining::inline_large_functions(module).map(drop)
    });
}

#[test]
fn sine_and_cosine_of_one_angle_are_one_call() {
    check_module("ptx/trigonometry", |module, _| {
        trigonometry::plan(module)?;
        module.run_passes("function(early-cse)", None)?;
        trigonometry::lower(module)?;
        Ok(module.run_passes("globaldce", None)?)
    });
}

#[test]
fn division_is_approximate_only_where_allowed() {
    check_module("ptx/division", |module, _| {
        division::plan(module);
        division::lower(module)
    });
}

#[test]
fn dynamic_local_memory_is_an_array_in_ptx() {
    check("ptx/local_base", |module| {
        ptx::lower_local_base(module);
        Ok(String::new())
    });
}

#[test]
fn integer_powers_need_no_library() {
    check("ptx/powers", |module| {
        powers::expand(module).map(|()| String::new())
    });
}

#[test]
fn short_range_kernels_get_a_loop() {
    check_program("ptx/striding", |program| {
        let machine = ptx::machine(program)?;
        striding::lower(program, &machine)?;
        Ok(note_kernels(program, |record| {
            format!("strides {}", record.entry.strides)
        }))
    });
}

#[test]
fn versions_stay_if_they_save_accesses() {
    check_program("ptx/versions", |program| {
        let machine = ptx::machine(program)?;
        versions::add(program)?;
        program
            .module
            .run_passes(&crate::gpu::pipeline(3), Some(&machine))?;
        versions::drop_useless(program, &machine)?;
        Ok(note_kernels(program, |record| {
            format!("{:?}", record.entry.versions)
        }))
    });
}

#[test]
fn each_kernel_runs_code_for_its_own_sub_group_size() {
    check_program("ptx/sub_groups", |program| {
        sub_groups::lower(program);
        program.drop_unused()?;
        Ok(note_kernels(program, |record| {
            format!("{:?}", record.entry.sub_group_size)
        }))
    });
}

#[test]
fn lanes_vote_only_where_they_may_part() {
    check_program("ptx/warp_masks", |program| {
        sub_groups::lower(program);
        warp_masks::lower(program)?;
        Ok(String::new())
    });
}

#[test]
fn variables_follow_those_that_they_point_to() {
    check("ptx/variable_order", |module| {
        crate::ptx::variable_order::sort(module);
        Ok(String::new())
    });
}
