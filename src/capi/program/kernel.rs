//! Questions about kernels and their ids. A text lives as long as the handle that gave it.

use super::answer;
use crate::capi::args::{choice, put_list, required, slice, text};
use crate::capi::entry::entry;
use crate::capi::handle::{
    borrow, give, oxsycl_bundle, oxsycl_device, oxsycl_device_image, oxsycl_error, oxsycl_handler,
    oxsycl_kernel, oxsycl_kernel_id, oxsycl_queue, read_handler, share, share_optional,
};
use crate::ensure;
use crate::program::registry;
use std::ffi::{c_char, c_void};

/// Gives the kernel's name, which lives as long as the kernel.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_kernel_get_name(
    kernel: *const oxsycl_kernel,
    name: Option<&mut *const c_char>,
) -> *mut oxsycl_error {
    answer(name, "name", || Ok(borrow(kernel)?.c_name().as_ptr()))
}

/// The bundle that the kernel came from, which it keeps alive.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_kernel_get_bundle(
    kernel: *const oxsycl_kernel,
    bundle: Option<&mut *mut oxsycl_bundle>,
) -> *mut oxsycl_error {
    answer(bundle, "bundle", || {
        Ok(give(borrow(kernel)?.bundle()?.clone()))
    })
}

/// Gives the kernel's attributes, such as `reqd_work_group_size(4,2) device_has(fp64)`. The text
/// lives as long as the kernel.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_kernel_get_attributes(
    kernel: *const oxsycl_kernel,
    attributes: Option<&mut *const c_char>,
) -> *mut oxsycl_error {
    answer(attributes, "attributes", || {
        Ok(borrow(kernel)?.attributes()?.as_ptr())
    })
}

/// Gives the number of the kernel's parameters. It fails for a kernel that takes an object.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_kernel_get_argument_count(
    kernel: *const oxsycl_kernel,
    count: Option<&mut usize>,
) -> *mut oxsycl_error {
    answer(count, "count", || borrow(kernel)?.argument_count())
}

/// `query` is an `oxsycl_kernel_query`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_kernel_get_number(
    kernel: *const oxsycl_kernel,
    device: *const oxsycl_device,
    query: u32,
    number: Option<&mut u64>,
) -> *mut oxsycl_error {
    answer(number, "number", || {
        let query = choice(query, "oxsycl_kernel_query")?;
        borrow(kernel)?.on(&share(device)?)?.number(query)
    })
}

/// `query` is an `oxsycl_launch_query`. If it takes a work-group size, `sizes` holds `dimensions`
/// values in SYCL's order, and `local_bytes` is the local memory that the launch adds. Otherwise
/// `dimensions` may be 0. Since 1.1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_kernel_get_launch_number(
    kernel: *const oxsycl_kernel,
    queue: *const oxsycl_queue,
    query: u32,
    dimensions: u32,
    sizes: *const usize,
    local_bytes: usize,
    number: Option<&mut usize>,
) -> *mut oxsycl_error {
    answer(number, "number", || {
        let query = choice(query, "oxsycl_launch_query")?;
        let sizes = slice(sizes, dimensions as usize, "sizes")?;
        borrow(queue)?.launch_number(&*borrow(kernel)?, query, sizes, local_bytes)
    })
}

/// Lists the required work-group size: up to three values in SYCL's order, or none if any size will
/// do.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_kernel_get_required_group_size(
    kernel: *const oxsycl_kernel,
    device: *const oxsycl_device,
    items: *mut usize,
    capacity: usize,
    count: Option<&mut usize>,
) -> *mut oxsycl_error {
    entry(|| {
        let built = borrow(kernel)?.on(&share(device)?)?;
        put_list(
            built.required_group_size(),
            |&size| size,
            items,
            capacity,
            count,
        )
    })
}

/// Checks a launch of a kernel with `OXSYCL_KERNEL_FLAG_ONE_ITEM_GROUPS`. `sizes` holds the
/// `dimensions` sizes, in SYCL's order, of the work-group that each work-item stands for. It fails
/// unless the handler's device can run the kernel with that size.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_handler_check_group_size(
    handler: *const oxsycl_handler,
    kernel: *const oxsycl_kernel,
    dimensions: u32,
    sizes: *const usize,
) -> *mut oxsycl_error {
    read_handler(handler, |handler| {
        let sizes = slice(sizes, dimensions as usize, "sizes")?;
        let queue = handler.queue()?;
        borrow(kernel)?
            .built_for(&queue.context, queue.device(), None)?
            .check_sizes(sizes)
    })
}

/// Gives the work-group size that `OXSYCL_GROUP_SIZE_AUTO` stands for in a launch of this kernel.
/// `global` holds `dimensions` sizes in SYCL's order, and `local` gets as many. Since 1.1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_handler_choose_group_size(
    handler: *const oxsycl_handler,
    kernel: *const oxsycl_kernel,
    dimensions: u32,
    global: *const usize,
    local: *mut usize,
) -> *mut oxsycl_error {
    read_handler(handler, |handler| {
        ensure!(
            (1..=3).contains(&dimensions),
            NdRange,
            "a range has 1, 2 or 3 dimensions, not {dimensions}"
        );
        let global = slice(global, dimensions as usize, "global")?;
        let local = required(std::ptr::NonNull::new(local), "local")?;
        let chosen = handler.choose_group_size(&*borrow(kernel)?, global)?;
        // SAFETY: the caller gives room for `dimensions` sizes.
        unsafe {
            local
                .as_ptr()
                .copy_from(chosen.as_ptr(), dimensions as usize)
        };
        Ok(())
    })
}

/// The ids of the application's kernels, in all the libraries that are loaded.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_kernel_id_list(
    items: *mut *mut oxsycl_kernel_id,
    capacity: usize,
    count: Option<&mut usize>,
) -> *mut oxsycl_error {
    entry(|| put_list(registry::ids(), give, items, capacity, count))
}

/// Finds the id that `module` registered with `key`, or else an id of another module with this
/// name. If `key` is null, it searches by name alone, and `module` may be null too.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_kernel_id_find(
    module: *const c_void,
    key: *const c_void,
    name: *const c_char,
    id: Option<&mut *mut oxsycl_kernel_id>,
) -> *mut oxsycl_error {
    answer(id, "id", || {
        let name = text(name, "name")?;
        registry::find(module.addr(), (!key.is_null()).then(|| key.addr()), &name).map(give)
    })
}

/// Gives the kernel's name, which lives as long as the id.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_kernel_id_get_name(
    id: *const oxsycl_kernel_id,
    name: Option<&mut *const c_char>,
) -> *mut oxsycl_error {
    answer(name, "name", || Ok(borrow(id)?.name().as_ptr()))
}

/// Tells whether the kernel has code for the device, and the device meets the kernel's
/// requirements.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_kernel_id_is_compatible(
    id: *const oxsycl_kernel_id,
    device: *const oxsycl_device,
    compatible: Option<&mut bool>,
) -> *mut oxsycl_error {
    answer(compatible, "compatible", || {
        borrow(id)?.is_compatible(&*share(device)?)
    })
}

/// Tells whether the image holds the kernel. Unless `device` is null, the kernel must also be
/// compatible with it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_device_image_has_kernel(
    image: *const oxsycl_device_image,
    id: *const oxsycl_kernel_id,
    device: *const oxsycl_device,
    has: Option<&mut bool>,
) -> *mut oxsycl_error {
    answer(has, "has", || {
        borrow(image)?.has_kernel(&share(id)?, share_optional(device)?.as_deref())
    })
}
