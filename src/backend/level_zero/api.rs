//! Calls into the Level Zero loader, with errors that name them.

use crate::base::abi::Errc;
use crate::base::error::{Error, Result};
use crate::error;
use crate::process::driver_guard::DriverGuard;
use std::sync::OnceLock;

pub use level_zero_sys::*;

static LOADER: OnceLock<Loader> = OnceLock::new();

pub static GUARD: DriverGuard = DriverGuard::new("Level Zero", super::queue::drain);

/// The status that a function returns.
macro_rules! status {
    ($function:ident($($argument:expr),* $(,)?)) => {
        loader().map(|loader| match loader.$function {
            Some(function) => function($($argument),*),
            None => ZE_RESULT_ERROR_UNSUPPORTED_VERSION,
        })
    };
}

macro_rules! call {
    ($function:ident $arguments:tt) => {
        status!($function $arguments).and_then(|status| check(stringify!($function), status))
    };
}

/// Calls one of the `zeCommandListAppend` functions.
macro_rules! append {
    ($function:ident($list:expr $(, $argument:expr)*), $links:expr) => {
        call!($function($list, $($argument,)* $links.0.raw(), $links.1, $links.2))
    };
}

/// Calls a function that gives a new object through a last parameter.
macro_rules! create {
    ($function:ident($($argument:expr),* $(,)?), $destroy:ident) => {{
        let mut object = std::ptr::null_mut();
        call!($function($($argument,)* &mut object)).map(|()| owned!(object, $destroy))
    }};
}

/// Takes ownership of a handle. The object must be idle, and the objects made from it destroyed,
/// when the result is dropped.
macro_rules! owned {
    ($object:expr, $destroy:ident) => {
        $crate::backend::shared::handle::Owned::new($object.cast(), |object| {
            drop(status!($destroy(object.cast())))
        })
    };
}

/// The structure that a function fills in through a last parameter. Returns early on failure.
macro_rules! properties {
    ($function:ident($handle:expr), $stype:expr) => {{
        let mut properties = blank($stype);
        let handle = $handle;
        // SAFETY: the handle is alive, and the output says which structure it is.
        unsafe { call!($function(handle, &mut properties)) }?;
        properties
    }};
}

/// One of the API's extensible structures, zero but for its `stype`.
pub fn blank<T: Default + Copy>(stype: ze_structure_type_t) -> T {
    const { assert!(size_of::<T>() >= 2 * size_of::<usize>()) };
    let mut structure = T::default();
    // SAFETY: it is plain data, and each such structure starts with its `stype`.
    unsafe {
        (&raw mut structure)
            .cast::<ze_structure_type_t>()
            .write(stype)
    };
    structure
}

/// Runs a query that is called twice: for the count, and then for the items. The second call may
/// lower the count.
pub fn list<T: Clone>(empty: T, ask: impl Fn(*mut u32, *mut T) -> Result<()>) -> Result<Vec<T>> {
    let mut count = 0;
    ask(&mut count, std::ptr::null_mut())?;
    let mut items = vec![empty; count as usize];
    if count > 0 {
        ask(&mut count, items.as_mut_ptr())?;
    }
    items.truncate(count as usize);
    Ok(items)
}

pub fn load() -> Result<()> {
    let loader = Loader::open().map_err(|cause| {
        error!(
            Platform,
            "the Level Zero loader did not load ({cause}); to use an Intel GPU, install it and \
             the GPU's driver (libze1 and libze-intel-gpu1 on Debian)"
        )
    })?;
    LOADER.get_or_init(|| loader);
    Ok(())
}

#[inline]
pub fn loader() -> Result<&'static Loader> {
    GUARD.check()?;
    let missing = || error!(Platform, "the Level Zero loader is not loaded");
    LOADER.get().ok_or_else(missing)
}

#[inline]
pub fn check(function: &str, status: ze_result_t) -> Result<()> {
    match status {
        ZE_RESULT_SUCCESS => Ok(()),
        _ => Err(failure(function, status)),
    }
}

#[cold]
fn failure(function: &str, status: ze_result_t) -> Error {
    macro_rules! classify {
        ($($code:ident: $($name:ident)|+,)*) => {
            match status {
                $($($name => (Errc::$code, stringify!($name).to_owned()),)+)*
                _ => (Errc::Runtime, format!("error {status:#x}")),
            }
        };
    }
    let (code, name) = classify! {
        MemoryAllocation: ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY
            | ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY
            | ZE_RESULT_ERROR_UNSUPPORTED_SIZE,
        Build: ZE_RESULT_ERROR_MODULE_BUILD_FAILURE
            | ZE_RESULT_ERROR_MODULE_LINK_FAILURE
            | ZE_RESULT_ERROR_INVALID_MODULE_UNLINKED
            | ZE_RESULT_ERROR_INVALID_NATIVE_BINARY,
        NdRange: ZE_RESULT_ERROR_INVALID_GROUP_SIZE_DIMENSION
            | ZE_RESULT_ERROR_INVALID_GLOBAL_WIDTH_DIMENSION,
        KernelArgument: ZE_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_INDEX
            | ZE_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_SIZE,
        FeatureNotSupported: ZE_RESULT_ERROR_UNSUPPORTED_FEATURE
            | ZE_RESULT_ERROR_UNSUPPORTED_VERSION,
        Runtime: ZE_RESULT_ERROR_DEVICE_LOST
            | ZE_RESULT_ERROR_DEVICE_REQUIRES_RESET
            | ZE_RESULT_ERROR_UNINITIALIZED
            | ZE_RESULT_ERROR_INSUFFICIENT_PERMISSIONS
            | ZE_RESULT_ERROR_INVALID_ARGUMENT
            | ZE_RESULT_ERROR_OVERLAPPING_REGIONS
            | ZE_RESULT_ERROR_UNKNOWN,
    };
    let advice = match status {
        ZE_RESULT_ERROR_DEVICE_LOST => {
            "; the device hung or was reset, and its work and memory are gone; use another \
             device, or start the program again"
        }
        _ => "",
    };
    Error::new(code, format!("{function} failed with {name}{advice}"))
}
