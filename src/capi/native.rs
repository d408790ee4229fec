//! What kernels on the native CPU device call while they run.
//!
//! These are on a kernel's innermost path, so they check nothing and return no error.

use crate::backend::native_cpu::group::{self, Stop};
use crate::backend::native_cpu::switch::pass_turn;
use crate::backend::native_cpu::task;
use crate::base::abi::{Chunk, WorkItems, WorkItemsFn};
use crate::error;
use oxsycl_image::Assertion;
use std::ffi::{CStr, c_char, c_uint, c_void};

/// Runs the work-groups of an `nd_range` kernel's chunk by calling `function(arguments, ...)`, which
/// may use barriers. Sub-groups are runs of `sub_group_size` linear local ids.
/// Only an `oxsycl_kernel_fn` that the library is running may call it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_chunk_run_groups(
    chunk: &Chunk,
    arguments: *const c_void,
    function: WorkItemsFn,
    sub_group_size: u32,
) {
    if let Some(function) = function {
        // SAFETY: only a running kernel may call this, with the chunk that it was given.
        unsafe { group::run_groups(chunk, arguments, function, sub_group_size as usize) }
    }
}

/// Waits for the rest of the work-group. Work-items leave in the order of their linear local ids.
/// If only some arrive, they go on and the launch fails with `OXSYCL_ERRC_KERNEL`.
/// Only an `oxsycl_work_items_fn` may call it, with the items that it was given and not a copy.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_work_items_barrier(
    items: *const WorkItems,
    linear_local_id: usize,
) {
    // SAFETY: only a running work-item may call this, with the items that it was given.
    unsafe { group::barrier(items, linear_local_id, Stop::GroupBarrier) }
}

/// `oxsycl_work_items_barrier` for inline assembly, where only the values that are live need saving.
/// It is not a C function: jump to it, with the items in `rdi`, the linear local id in `rsi`, and the
/// address to go on at in `rax`. It keeps `rsp`, `rbp`, `rbx` and the red zone. It leaves items of
/// the same group in `rdi`, which serve for later barriers, but whose `local_id` and `count` mean
/// nothing. Since 1.1.
#[unsafe(no_mangle)]
#[unsafe(naked)]
pub unsafe extern "C" fn oxsycl_work_items_jump_to_barrier() {
    pass_turn!(
        ["mov edx, {why}"],
        group::next_turn,
        [],
        why = Stop::GroupBarrier as u8
    )
}

/// Ends a work-item that has met a barrier, in place of a return from its `oxsycl_work_items_fn`.
/// Jump to it as to `oxsycl_work_items_jump_to_barrier`, with anything in `rsi`. If it leaves null in
/// `rdi`, the function must return. Otherwise the function must run the work-item with the same
/// local id in the group that those items describe. When there is no such group it never goes on, so
/// the function must own nothing. Since 1.1.
#[unsafe(no_mangle)]
#[unsafe(naked)]
pub unsafe extern "C" fn oxsycl_work_items_jump_to_next_group() {
    pass_turn!(
        ["mov edx, {why}"],
        group::next_group,
        [],
        why = Stop::Done as u8
    )
}

/// Like `oxsycl_work_items_barrier`, for the caller's sub-group.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_work_items_sub_group_barrier(
    items: *const WorkItems,
    linear_local_id: usize,
) {
    // SAFETY: only a running work-item may call this, with the items that it was given.
    unsafe { group::barrier(items, linear_local_id, Stop::SubGroupBarrier) }
}

/// A barrier that only part of the caller's sub-group need reach, as around a shuffle. Once every
/// work-item of the sub-group has stopped, those that gave the lowest `position` go on. The rules
/// of `oxsycl_work_items_barrier` for `items` apply.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_work_items_converge(
    items: *const WorkItems,
    linear_local_id: usize,
    position: u64,
) {
    // SAFETY: only a running work-item may call this, with the items that it was given.
    unsafe { group::converge(items, linear_local_id, position) }
}

/// For an `oxsycl_kernel_fn` without work-groups, returns a group of one work-item whose ids are
/// all 0. That group cannot be used in barriers. With `needs_ids`, a launch of several work-items
/// fails with `OXSYCL_ERRC_KERNEL`. It returns null outside a kernel.
#[unsafe(no_mangle)]
pub extern "C" fn oxsycl_work_items_get_lone(needs_ids: bool) -> *const WorkItems {
    task::lone_work_item(needs_ids)
}

/// Returns the items that the calling `oxsycl_work_items_fn` was given, or null outside such a
/// function.
#[unsafe(no_mangle)]
pub extern "C" fn oxsycl_work_items_get_current() -> *const WorkItems {
    group::current()
}

/// Fails the running launch with `OXSYCL_ERRC_KERNEL`. An `oxsycl_kernel_fn` that implements
/// barriers itself calls this if only some work-items reached one, and should then return.
#[unsafe(no_mangle)]
pub extern "C" fn oxsycl_chunk_report_divergence(chunk: *const Chunk) {
    _ = chunk;
    task::report_divergence();
}

/// Fails the running launch with `OXSYCL_ERRC_KERNEL`, and does not return. Its other threads may
/// still run work-items. The arguments are those of the C library's `__assert_fail`, and each text
/// may be null. No destructor runs. Outside a kernel that the library is running, it prints the
/// message and aborts the process. Since 1.1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_chunk_fail_assertion(
    condition: *const c_char,
    file: *const c_char,
    line: c_uint,
    function: *const c_char,
) {
    let text = |start: *const c_char| {
        // SAFETY: the caller passes null or a C string.
        let text = (!start.is_null()).then(|| unsafe { CStr::from_ptr(start) });
        text.map(|text| text.to_string_lossy().into_owned())
    };
    let failure = {
        let assertion = Assertion {
            condition: text(condition),
            file: text(file),
            line: line.into(),
            function: text(function),
        };
        error!(Kernel, "{assertion}")
    };
    // SAFETY: the texts have been dropped, and a kernel owns nothing.
    unsafe { task::fail_assertion(failure) }
}
