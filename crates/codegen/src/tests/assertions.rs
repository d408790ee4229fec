use super::{check_program, note_kernels};
use crate::gpu::wrapper;
use crate::spirv::{Spirv, assertions};

#[test]
fn failed_assertions_in_spirv_set_a_word_and_stop_the_group() {
    check_program("spirv/assertions", |program| {
        wrapper::wrap_all(program, &Spirv);
        program
            .module
            .run_passes("always-inline,function(sroa),globaldce", None)?;
        assertions::lower(program)?;
        Ok(note_kernels(program, |record| {
            format!("{:?}", record.entry.assertions)
        }))
    });
}
