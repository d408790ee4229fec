//! Unified shared memory.

use super::args::{choice, required};
use super::entry::{entry, on_object};
use super::handle::{borrow, oxsycl_context, oxsycl_device, oxsycl_error, put, share_optional};
use crate::platform::Context;
use crate::queue::usm;
use std::ffi::c_void;
use std::sync::Arc;

/// `kind` is an `oxsycl_usm_kind`. `device` may be null for host memory, and `alignment` may be 0.
/// A size of 0 gives a null pointer, and too little memory the error `MEMORY_ALLOCATION`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_usm_allocate(
    context: *const oxsycl_context,
    device: *const oxsycl_device,
    kind: u32,
    size: usize,
    alignment: usize,
    pointer: Option<&mut *mut c_void>,
) -> *mut oxsycl_error {
    entry(|| {
        let (pointer, kind) = (
            required(pointer, "pointer")?,
            choice(kind, "oxsycl_usm_kind")?,
        );
        let (context, device) = (borrow(context)?, share_optional(device)?);
        *pointer = usm::allocate(&context, device, kind, size, alignment)?.cast();
        Ok(())
    })
}

/// Frees an allocation without waiting. The memory stays valid for the commands that were submitted
/// to the context's queues before the call. A null pointer is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_usm_free(
    context: *const oxsycl_context,
    pointer: *mut c_void,
) -> *mut oxsycl_error {
    let address = pointer as usize;
    // SAFETY: the header allows only commands that were submitted earlier to use the memory.
    let free = move |context: &Arc<Context>| unsafe { usm::free(context, address as *mut u8) };
    entry(|| on_object(&*borrow(context)?, free))
}

/// Gives the `oxsycl_usm_kind` of the allocation that `pointer` lies in. `pointer` may have any
/// value.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_usm_get_kind(
    context: *const oxsycl_context,
    pointer: *const c_void,
    kind: Option<&mut u32>,
) -> *mut oxsycl_error {
    entry(|| {
        *required(kind, "kind")? = borrow(context)?.kind_of(pointer.addr()) as u32;
        Ok(())
    })
}

/// Gives the device of the allocation that `pointer` lies in. For host memory, that is the
/// context's first device.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_usm_get_device(
    context: *const oxsycl_context,
    pointer: *const c_void,
    device: Option<&mut *mut oxsycl_device>,
) -> *mut oxsycl_error {
    entry(|| {
        put(device, "device", || {
            borrow(context)?.device_of(pointer.addr())
        })
    })
}
