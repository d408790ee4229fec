//! What is in a bundle.

use super::answer;
use crate::capi::args::{put_list, required, slice, text};
use crate::capi::entry::entry;
use crate::capi::handle::{
    borrow, give, oxsycl_bundle, oxsycl_context, oxsycl_device, oxsycl_device_image, oxsycl_error,
    oxsycl_kernel, oxsycl_kernel_id, share, share_optional,
};
use crate::ensure;
use std::ffi::{CStr, c_char, c_void};
use std::ptr::NonNull;

/// Whether the two have the same state, context, devices and images.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_bundle_equals(
    bundle: *const oxsycl_bundle,
    other: *const oxsycl_bundle,
    equal: Option<&mut bool>,
) -> *mut oxsycl_error {
    answer(equal, "equal", || {
        Ok(borrow(bundle)?.equals(&*share(other)?))
    })
}

/// The context whose queues can launch its kernels.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_bundle_get_context(
    bundle: *const oxsycl_bundle,
    context: Option<&mut *mut oxsycl_context>,
) -> *mut oxsycl_error {
    answer(context, "context", || {
        Ok(give(borrow(bundle)?.context().clone()))
    })
}

/// Lists the devices that the bundle was made for.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_bundle_get_devices(
    bundle: *const oxsycl_bundle,
    items: *mut *mut oxsycl_device,
    capacity: usize,
    count: Option<&mut usize>,
) -> *mut oxsycl_error {
    entry(|| {
        put_list(
            borrow(bundle)?.devices().to_vec(),
            give,
            items,
            capacity,
            count,
        )
    })
}

/// Gives the bundle's images. The array and the handles in it are borrowed, and live as long as the
/// bundle.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_bundle_get_images(
    bundle: *const oxsycl_bundle,
    images: Option<&mut *const *const oxsycl_device_image>,
    count: Option<&mut usize>,
) -> *mut oxsycl_error {
    answer(count, "count", || {
        let bundle = borrow(bundle)?;
        *required(images, "images")? = bundle.image_handles().as_ptr().cast();
        Ok(bundle.image_handles().len())
    })
}

/// The compiler's warnings about the source that the bundle was built from. The text lives as long
/// as the bundle.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_bundle_get_log(
    bundle: *const oxsycl_bundle,
    log: Option<&mut *const c_char>,
) -> *mut oxsycl_error {
    answer(log, "log", || Ok(borrow(bundle)?.log().as_ptr()))
}

/// Lists the ids of the bundle's kernels. Kernels that were built from source have no id, and so
/// are not listed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_bundle_get_kernel_ids(
    bundle: *const oxsycl_bundle,
    items: *mut *mut oxsycl_kernel_id,
    capacity: usize,
    count: Option<&mut usize>,
) -> *mut oxsycl_error {
    entry(|| put_list(borrow(bundle)?.ids(), give, items, capacity, count))
}

/// Tells whether the bundle holds the kernel. Unless `device` is null, the kernel must also be
/// compatible with it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_bundle_has_kernel_id(
    bundle: *const oxsycl_bundle,
    id: *const oxsycl_kernel_id,
    device: *const oxsycl_device,
    has: Option<&mut bool>,
) -> *mut oxsycl_error {
    answer(has, "has", || {
        borrow(bundle)?.has_id(&share(id)?, share_optional(device)?.as_deref())
    })
}

/// Gives the kernel with this id. The bundle must be executable.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_bundle_get_kernel_by_id(
    bundle: *const oxsycl_bundle,
    id: *const oxsycl_kernel_id,
    kernel: Option<&mut *mut oxsycl_kernel>,
) -> *mut oxsycl_error {
    answer(kernel, "kernel", || {
        share(bundle)?.kernel(&share(id)?).map(give)
    })
}

/// The names that `oxsycl_bundle_get_kernel` takes. They live as long as the bundle.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_bundle_get_kernel_names(
    bundle: *const oxsycl_bundle,
    items: *mut *const c_char,
    capacity: usize,
    count: Option<&mut usize>,
) -> *mut oxsycl_error {
    entry(|| {
        put_list(
            borrow(bundle)?.kernel_names(),
            CStr::as_ptr,
            items,
            capacity,
            count,
        )
    })
}

/// Whether the bundle was built from source that has a kernel of exactly this name. A device
/// function is not a kernel.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_bundle_has_kernel(
    bundle: *const oxsycl_bundle,
    name: *const c_char,
    has: Option<&mut bool>,
) -> *mut oxsycl_error {
    answer(has, "has", || {
        let name = text(name, "name")?;
        Ok(borrow(bundle)?.has_kernel_named(&name))
    })
}

/// Gives a kernel that was built from source. The kernel keeps its program alive.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_bundle_get_kernel(
    bundle: *const oxsycl_bundle,
    name: *const c_char,
    kernel: Option<&mut *mut oxsycl_kernel>,
) -> *mut oxsycl_error {
    answer(kernel, "kernel", || {
        let name = text(name, "name")?;
        share(bundle)?.kernel_named(&name).map(give)
    })
}

/// The name that the compiler gave a source-built kernel. It lives as long as the bundle.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_bundle_get_kernel_symbol(
    bundle: *const oxsycl_bundle,
    name: *const c_char,
    symbol: Option<&mut *const c_char>,
) -> *mut oxsycl_error {
    answer(symbol, "symbol", || {
        let name = text(name, "name")?;
        Ok(borrow(bundle)?.symbol(&name)?.as_ptr())
    })
}

/// The address by which the bundle's kernels can call a device function, or 0 if it has none of
/// that name. A kernel is not a device function. Gives `OXSYCL_ERRC_FEATURE_NOT_SUPPORTED` where
/// the device has no such addresses.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_bundle_get_function(
    bundle: *const oxsycl_bundle,
    device: *const oxsycl_device,
    name: *const c_char,
    address: Option<&mut u64>,
) -> *mut oxsycl_error {
    answer(address, "address", || {
        let name = text(name, "name")?;
        Ok(borrow(bundle)?
            .function(&share(device)?, &name)?
            .unwrap_or(0))
    })
}

/// The keys of the specialization constants that the bundle's kernels read.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_bundle_get_constant_keys(
    bundle: *const oxsycl_bundle,
    items: *mut u64,
    capacity: usize,
    count: Option<&mut usize>,
) -> *mut oxsycl_error {
    entry(|| {
        put_list(
            borrow(bundle)?.constant_keys(),
            |key| key,
            items,
            capacity,
            count,
        )
    })
}

/// The bundle must be in the input state. Those that are made from it later keep the value. A key
/// that an image lists may be XORed with its module's handle, to set it for that module alone.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_bundle_set_specialization_constant(
    bundle: *const oxsycl_bundle,
    key: u64,
    value: *const c_void,
    size: usize,
) -> *mut oxsycl_error {
    entry(|| borrow(bundle)?.set_constant(key, slice(value.cast(), size, "value")?))
}

/// Reads a specialization constant, and leaves `value` alone if it has not been set.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_bundle_get_specialization_constant(
    bundle: *const oxsycl_bundle,
    key: u64,
    value: *mut c_void,
    size: usize,
) -> *mut oxsycl_error {
    entry(|| {
        let value = required(NonNull::new(value), "value")?;
        if let Some(set) = borrow(bundle)?.constants().get(key) {
            ensure!(
                set.len() == size,
                Invalid,
                "the specialization constant was set with {} bytes, not {size}",
                set.len()
            );
            // SAFETY: `value` has room for `size` bytes, which is the length of the constant.
            unsafe {
                set.as_ptr()
                    .copy_to_nonoverlapping(value.as_ptr().cast(), size)
            }
        }
        Ok(())
    })
}
