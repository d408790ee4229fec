//! Launching kernels.

use super::object::{oxsycl_describe_argument_fn, oxsycl_host_kernel};
use crate::backend::Grid;
use crate::base::abi::{ArgumentKind, Shape};
use crate::base::error::Result;
use crate::capi::args::{choice, required, sized, slice};
use crate::capi::handle::{
    borrow, oxsycl_accessor, oxsycl_bundle, oxsycl_error, oxsycl_handler, oxsycl_kernel,
    read_handler, share, with_handler,
};
use crate::queue::ArgumentValue;
use crate::{ensure, error};
use std::ffi::c_void;

/// Sets the range of the launch, before or after the kernel is set. Without a range, the kernel is
/// a single task. `shape` is an `oxsycl_shape`. The arrays hold `dimensions` values, the last of
/// which varies fastest. `local` is read only for `ND_RANGE`, and may be all
/// `OXSYCL_GROUP_SIZE_AUTO`. `offset` may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_handler_set_range(
    handler: *mut oxsycl_handler,
    shape: u32,
    dimensions: u32,
    global: *const usize,
    local: *const usize,
    offset: *const usize,
) -> *mut oxsycl_error {
    with_handler(handler, |handler| {
        let mut grid = Grid {
            shape: choice(shape, "oxsycl_shape")?,
            ..Grid::SINGLE_TASK
        };
        if grid.shape != Shape::SingleTask {
            ensure!(
                (1..=3).contains(&dimensions),
                NdRange,
                "a range has 1, 2 or 3 dimensions, not {dimensions}"
            );
            grid.dimensions = dimensions;
            let read = |array: &mut [usize; 3], values, name| {
                let values = slice(values, dimensions as usize, name);
                values.map(|values| {
                    array
                        .iter_mut()
                        .zip(values)
                        .for_each(|(slot, value)| *slot = *value)
                })
            };
            read(&mut grid.global, global, "global")?;
            if grid.shape == Shape::NdRange {
                read(&mut grid.local, local, "local")?;
            }
            if !offset.is_null() {
                read(&mut grid.offset, offset, "offset")?;
            }
        }
        handler.set_grid(grid);
        Ok(())
    })
}

/// Gives each work-group `size` more bytes of local memory, at `*offset` from its start.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_handler_add_local_memory(
    handler: *mut oxsycl_handler,
    size: usize,
    alignment: usize,
    offset: Option<&mut usize>,
) -> *mut oxsycl_error {
    with_handler(handler, |handler| {
        let offset = required(offset, "offset")?;
        *offset = handler.add_local_memory(size, alignment)?;
        Ok(())
    })
}

/// Suggests the number and size of work-groups for a kernel that strides over `items` items, and
/// takes `local_bytes` of local memory for each work-item. Neither answer is 0, and the size is a
/// power of two. A size of 1 means that each group should take one contiguous block of the items.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_handler_advise_groups(
    handler: *const oxsycl_handler,
    items: usize,
    local_bytes: usize,
    groups: Option<&mut usize>,
    group_size: Option<&mut usize>,
) -> *mut oxsycl_error {
    read_handler(handler, |handler| {
        let outputs = (
            required(groups, "groups")?,
            required(group_size, "group_size")?,
        );
        (*outputs.0, *outputs.1) = handler.advise_groups(items, local_bytes)?;
        Ok(())
    })
}

/// Sets the kernel and its object, which must be trivially copyable. It copies the bytes and reads
/// the descriptions before it returns. See `oxsycl_host_kernel` for the parameters.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_handler_set_kernel_info_v1(
    handler: *mut oxsycl_handler,
    kernel: *const oxsycl_kernel,
    functor: *const c_void,
    size: usize,
    alignment: usize,
    argument_count: usize,
    describe: oxsycl_describe_argument_fn,
) -> *mut oxsycl_error {
    let desc = oxsycl_host_kernel {
        struct_size: size_of::<oxsycl_host_kernel>(),
        source: functor.cast_mut(),
        size,
        alignment,
        construct: None,
        destroy: None,
        argument_count,
        describe,
    };
    with_handler(handler, |handler| desc.give_to(handler, &*borrow(kernel)?))
}

/// Sets the kernel and its object, which may have its own copy, move and destruction.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_handler_set_kernel_info_v2(
    handler: *mut oxsycl_handler,
    kernel: *const oxsycl_kernel,
    object: *const oxsycl_host_kernel,
) -> *mut oxsycl_error {
    with_handler(handler, |handler| {
        sized(object, "object")?.give_to(handler, &*borrow(kernel)?)
    })
}

/// Sets a kernel with a parameter list. Its arguments come from `oxsycl_handler_set_argument`,
/// before or after.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_handler_set_kernel(
    handler: *mut oxsycl_handler,
    kernel: *const oxsycl_kernel,
) -> *mut oxsycl_error {
    with_handler(handler, |handler| {
        handler.set_kernel(&*borrow(kernel)?, None)
    })
}

/// `kind` is an `oxsycl_argument_kind`:
/// - `VALUE`: the `size` bytes at `value` are copied. Eight of them may stand for a pointer.
/// - `POINTER`: `value` is the pointer.
/// - `ACCESSOR`: `value` is the accessor, which is now required, and `size` an offset in bytes.
/// - `LOCAL`: `size` bytes of local memory.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_handler_set_argument(
    handler: *mut oxsycl_handler,
    index: usize,
    kind: u32,
    value: *const c_void,
    size: usize,
) -> *mut oxsycl_error {
    with_handler(handler, |handler| {
        let value = argument(kind, value, size)?;
        // SAFETY: the header requires the memory to stay valid until the command completes.
        unsafe { handler.set_argument(index, value) }
    })
}

/// # Safety
/// The parameters are as `oxsycl_handler_set_argument` describes them.
pub(in crate::capi) unsafe fn argument(
    kind: u32,
    value: *const c_void,
    size: usize,
) -> Result<ArgumentValue> {
    Ok(match choice(kind, "oxsycl_argument_kind")? {
        ArgumentKind::Value => ArgumentValue::Bytes(slice(value.cast(), size, "value")?.to_vec()),
        ArgumentKind::Pointer => ArgumentValue::Pointer(value as usize),
        ArgumentKind::Accessor => {
            ArgumentValue::Accessor(share(value.cast::<oxsycl_accessor>())?, size)
        }
        ArgumentKind::Local => ArgumentValue::Local(size),
        kind => {
            return Err(error!(
                KernelArgument,
                "an argument of kind {kind:?} can only be described within a kernel object"
            ));
        }
    })
}

/// The kernel's code and specialization constants come from this executable bundle.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_handler_use_bundle(
    handler: *mut oxsycl_handler,
    bundle: *const oxsycl_bundle,
) -> *mut oxsycl_error {
    with_handler(handler, |handler| handler.use_bundle(share(bundle)?))
}

/// Sets a specialization constant for this command alone. It fails if the handler uses a bundle.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_handler_set_specialization_constant(
    handler: *mut oxsycl_handler,
    key: u64,
    value: *const c_void,
    size: usize,
) -> *mut oxsycl_error {
    with_handler(handler, |handler| {
        handler.set_constant(key, slice(value.cast(), size, "value")?)
    })
}

/// Reads a specialization constant, and leaves `value` alone if it has not been set. It fails if
/// the handler uses a bundle.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_handler_get_specialization_constant(
    handler: *const oxsycl_handler,
    key: u64,
    value: *mut c_void,
    size: usize,
) -> *mut oxsycl_error {
    read_handler(handler, |handler| {
        let value = required(std::ptr::NonNull::new(value), "value")?;
        let Some(set) = handler.constant(key)? else {
            return Ok(());
        };
        ensure!(
            set.len() == size,
            Invalid,
            "the specialization constant has {} bytes, not {size}",
            set.len()
        );
        // SAFETY: `value` has room for `size` bytes, which is the length of the constant.
        unsafe {
            value
                .as_ptr()
                .copy_from_nonoverlapping(set.as_ptr().cast(), size)
        };
        Ok(())
    })
}
