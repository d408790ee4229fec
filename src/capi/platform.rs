//! Platforms.

use super::args::{choice, put_list, required};
use super::entry::entry;
use super::handle::{
    borrow, give, oxsycl_context, oxsycl_device, oxsycl_error, oxsycl_platform, put,
};
use crate::platform::catalog;
use std::ffi::c_char;

/// Lists the platforms that have a device which `ONEAPI_DEVICE_SELECTOR` allows.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_platform_list(
    items: *mut *mut oxsycl_platform,
    capacity: usize,
    count: Option<&mut usize>,
) -> *mut oxsycl_error {
    entry(|| put_list(catalog::get()?.platforms(), give, items, capacity, count))
}

/// Lists the reasons why backends have no device or left one out, one line each. The texts live for
/// ever.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_platform_list_notes(
    items: *mut *const c_char,
    capacity: usize,
    count: Option<&mut usize>,
) -> *mut oxsycl_error {
    entry(|| {
        put_list(
            catalog::get()?.notes(),
            |note| note.as_ptr(),
            items,
            capacity,
            count,
        )
    })
}

/// Gives the platform's `oxsycl_backend`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_platform_get_backend(
    platform: *const oxsycl_platform,
    backend: Option<&mut u32>,
) -> *mut oxsycl_error {
    entry(|| {
        *required(backend, "backend")? = borrow(platform)?.kind as u32;
        Ok(())
    })
}

/// `key` is an `oxsycl_platform_info`. The text lives for ever.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_platform_get_text(
    platform: *const oxsycl_platform,
    key: u32,
    text: Option<&mut *const c_char>,
) -> *mut oxsycl_error {
    entry(|| {
        *required(text, "text")? = borrow(platform)?
            .text(choice(key, "oxsycl_platform_info")?)
            .as_ptr();
        Ok(())
    })
}

/// Lists the platform's devices. There is at least one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_platform_get_devices(
    platform: *const oxsycl_platform,
    items: *mut *mut oxsycl_device,
    capacity: usize,
    count: Option<&mut usize>,
) -> *mut oxsycl_error {
    entry(|| {
        put_list(
            borrow(platform)?.devices().iter().cloned(),
            give,
            items,
            capacity,
            count,
        )
    })
}

/// Gives the context of all the platform's devices, which queues share unless they are given
/// another.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_platform_get_default_context(
    platform: *const oxsycl_platform,
    context: Option<&mut *mut oxsycl_context>,
) -> *mut oxsycl_error {
    entry(|| put(context, "context", || borrow(platform)?.default_context()))
}
