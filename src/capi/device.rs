//! Devices, and choosing one.

use super::args::{choice, put_list, required, text};
use super::entry::entry;
use super::handle::{
    borrow, give, lend, outcome, oxsycl_device, oxsycl_error, oxsycl_platform, put,
};
use crate::platform::catalog;
use crate::program;
use std::ffi::{c_char, c_void};

/// Scores a device, which is borrowed. A negative score refuses it.
pub type oxsycl_score_fn = Option<
    unsafe extern "C" fn(
        data: *mut c_void,
        device: *const oxsycl_device,
        score: *mut i32,
    ) -> *mut oxsycl_error,
>;

/// Lists the devices that `ONEAPI_DEVICE_SELECTOR` allows. It loads every driver.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_device_list(
    items: *mut *mut oxsycl_device,
    capacity: usize,
    count: Option<&mut usize>,
) -> *mut oxsycl_error {
    entry(|| put_list(catalog::get()?.devices(), give, items, capacity, count))
}

/// Lists those of the devices that `filter` accepts. It is a text such as "opencl:gpu:1,cpu", as
/// `sycl::ext::oneapi::filter_selector` takes. If it is not valid, the error is `RUNTIME`.
/// Since 1.1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_device_list_matching(
    filter: *const c_char,
    items: *mut *mut oxsycl_device,
    capacity: usize,
    count: Option<&mut usize>,
) -> *mut oxsycl_error {
    entry(|| {
        let devices = catalog::get()?.devices_matching(&text(filter, "filter")?)?;
        put_list(devices, give, items, capacity, count)
    })
}

/// Selects the device with the highest default score. It loads only the drivers that it has to.
#[unsafe(no_mangle)]
pub extern "C" fn oxsycl_device_select_default(
    device: Option<&mut *mut oxsycl_device>,
) -> *mut oxsycl_error {
    entry(|| {
        put(
            device,
            "device",
            || program::default_device(catalog::get()?),
        )
    })
}

/// Gives the default selector's score, which is never negative. A device that the program has code
/// for scores above all others. If no kernel is registered, every device counts as having code.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_device_get_default_score(
    device: *const oxsycl_device,
    score: Option<&mut i32>,
) -> *mut oxsycl_error {
    entry(|| {
        *required(score, "score")? = program::default_score(&*borrow(device)?);
        Ok(())
    })
}

/// Selects the first device with the highest score. If all are refused, the error is `RUNTIME`, and
/// says why each backend has no further device. The message quotes `wanted`, such as "a GPU", which
/// may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_device_select(
    score: oxsycl_score_fn,
    data: *mut c_void,
    wanted: *const c_char,
    device: Option<&mut *mut oxsycl_device>,
) -> *mut oxsycl_error {
    entry(|| {
        let score = required(score, "score")?;
        let wanted = text(wanted, "wanted").unwrap_or("accepted by the selector".into());
        let ask = |device: &_| {
            let mut value = -1;
            // SAFETY: the callback gets its own data, and returns null or an error that we own.
            unsafe { outcome(score(data, lend(device), &mut value)) }.map(|()| value)
        };
        put(device, "device", || catalog::get()?.select(&wanted, ask))
    })
}

/// Gives the device's platform.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_device_get_platform(
    device: *const oxsycl_device,
    platform: Option<&mut *mut oxsycl_platform>,
) -> *mut oxsycl_error {
    entry(|| {
        put(platform, "platform", || {
            Ok(borrow(device)?.platform.clone())
        })
    })
}

/// Gives the device's name in `ONEAPI_DEVICE_SELECTOR`, such as "opencl:0". The text lives for
/// ever.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_device_get_label(
    device: *const oxsycl_device,
    label: Option<&mut *const c_char>,
) -> *mut oxsycl_error {
    entry(|| {
        *required(label, "label")? = borrow(device)?.c_label.as_ptr();
        Ok(())
    })
}

/// `key` is an `oxsycl_device_info` below 100. The text lives for ever.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_device_get_text(
    device: *const oxsycl_device,
    key: u32,
    text: Option<&mut *const c_char>,
) -> *mut oxsycl_error {
    entry(|| {
        *required(text, "text")? = borrow(device)?
            .text(choice(key, "oxsycl_device_info")?)?
            .as_ptr();
        Ok(())
    })
}

/// `key` is an `oxsycl_device_info` from 100 to 199.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_device_get_list(
    device: *const oxsycl_device,
    key: u32,
    items: *mut u64,
    capacity: usize,
    count: Option<&mut usize>,
) -> *mut oxsycl_error {
    entry(|| {
        let list = borrow(device)?.list(choice(key, "oxsycl_device_info")?)?;
        put_list(list, |item| *item, items, capacity, count)
    })
}

/// `key` is an `oxsycl_device_info` from 200 up.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_device_get_number(
    device: *const oxsycl_device,
    key: u32,
    number: Option<&mut u64>,
) -> *mut oxsycl_error {
    entry(|| {
        *required(number, "number")? =
            borrow(device)?.number(choice(key, "oxsycl_device_info")?)?;
        Ok(())
    })
}

/// `key` is an `oxsycl_hardware_info`. If the device lacks the key's aspect, the error is
/// `FEATURE_NOT_SUPPORTED`. Since 1.1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_device_get_hardware_info(
    device: *const oxsycl_device,
    key: u32,
    items: *mut u64,
    capacity: usize,
    count: Option<&mut usize>,
) -> *mut oxsycl_error {
    entry(|| {
        let list = borrow(device)?.hardware(choice(key, "oxsycl_hardware_info")?)?;
        put_list(list, |item| item, items, capacity, count)
    })
}

/// `aspect` is an `oxsycl_aspect`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_device_has_aspect(
    device: *const oxsycl_device,
    aspect: u32,
    has: Option<&mut bool>,
) -> *mut oxsycl_error {
    entry(|| {
        *required(has, "has")? = borrow(device)?.has(choice(aspect, "oxsycl_aspect")?);
        Ok(())
    })
}
