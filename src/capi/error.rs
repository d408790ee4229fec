//! Errors.

use super::args::{choice, oxsycl_owned, text};
use super::handle::{borrow, give, oxsycl_error};
use crate::base::abi::Errc;
use crate::base::error::Error;
use crate::ensure;
use std::ffi::{c_char, c_void};

/// Payload kinds from this one up are oxSYCL's own. The C++ headers carry exceptions in them.
#[allow(dead_code, reason = "it is for the header")]
pub const OXSYCL_PAYLOAD_KIND_RESERVED: u32 = 0xffff_0000;

/// Makes an error for a callback to return. `payload_kind` is a number of the caller's choice that
/// identifies the payload's type, or 0 for no payload. If `code` is unknown or `SUCCESS`, or
/// `message` is null, the result is an error about that mistake instead.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_error_create(
    code: u32,
    message: *const c_char,
    payload_kind: u32,
    payload: oxsycl_owned,
) -> *mut oxsycl_error {
    let payload = Some((payload_kind, payload.adopt())).filter(|_| payload_kind != 0);
    let message = text(message, "message");
    let made = choice(code, "oxsycl_errc").and_then(|code| {
        ensure!(
            code != Errc::Success,
            Invalid,
            "an error cannot have the code SUCCESS; a callback returns null for that"
        );
        Ok(Error::with_payload(code, &message?, payload))
    });
    give(made.unwrap_or_else(|error| error).0)
}

/// Returns an `oxsycl_errc`. That is `SUCCESS` for null, and `INVALID` for a handle that is not an
/// error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_error_get_code(error: *const oxsycl_error) -> u32 {
    if error.is_null() {
        return Errc::Success as u32;
    }
    borrow(error).map_or(Errc::Invalid, |error| error.code) as u32
}

/// Returns the message, which is never null and lives as long as the error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_error_get_message(error: *const oxsycl_error) -> *const c_char {
    if error.is_null() {
        return c"no error".as_ptr();
    }
    borrow(error).map_or(c"the handle is not an error".as_ptr(), |error| {
        error.message.as_ptr()
    })
}

/// Returns the payload's `data`, or null if the error has no payload of this kind.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_error_get_payload(
    error: *const oxsycl_error,
    payload_kind: u32,
) -> *mut c_void {
    match borrow(error).as_ref().map(|error| &error.payload) {
        Ok(Some((kind, payload))) if *kind == payload_kind => payload.data(),
        _ => std::ptr::null_mut(),
    }
}
