use super::{check_program, note_kernels};
use crate::ptx::{self, powers, striding, sub_groups, versions, warp_masks};
use oxsycl_ir_check::check;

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
