//! Contexts, and handlers of asynchronous errors.

use super::args::{oxsycl_owned, put_list, sized};
use super::entry::entry;
use super::handle::{
    borrow, give, lend, outcome, oxsycl_context, oxsycl_device, oxsycl_error, put, share_all,
};
use crate::base::error::Error;
use crate::base::foreign::Foreign;
use crate::platform::{AsyncHandler, Context};
use std::ffi::c_void;
use std::sync::Arc;

/// Receives a queue's errors, which are borrowed. An error that it returns is returned by the call
/// that asked for them.
pub type oxsycl_async_handler_fn = Option<
    unsafe extern "C" fn(
        data: *mut c_void,
        errors: *const *mut oxsycl_error,
        count: usize,
    ) -> *mut oxsycl_error,
>;

#[repr(C)]
pub struct oxsycl_context_desc {
    pub struct_size: usize,
    /// There must be at least one device, and all must be of one platform.
    pub devices: *const *const oxsycl_device,
    pub device_count: usize,
    /// The handler for queues that have none of their own. It may be null.
    pub handler: oxsycl_async_handler_fn,
    pub handler_data: oxsycl_owned,
}

pub(super) fn async_handler(
    handler: oxsycl_async_handler_fn,
    data: Option<Foreign>,
) -> Option<AsyncHandler> {
    let handler = handler?;
    Some(Arc::new(move |errors: &[Error]| {
        let handles: Vec<*mut oxsycl_error> = errors
            .iter()
            .map(|error| lend::<oxsycl_error>(&error.0).cast_mut())
            .collect();
        let data = data.as_ref().map_or(std::ptr::null_mut(), Foreign::data);
        // SAFETY: the callback gets its own data, and returns null or an error that we own.
        unsafe { outcome(handler(data, handles.as_ptr(), handles.len())) }
    }))
}

/// Makes a context, which shares no allocation or built code with any other.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_context_create(
    desc: *const oxsycl_context_desc,
    context: Option<&mut *mut oxsycl_context>,
) -> *mut oxsycl_error {
    entry(|| {
        let desc = sized(desc, "desc")?;
        let handler = async_handler(desc.handler, Some(desc.handler_data.adopt()));
        let devices = share_all(desc.devices, desc.device_count, "devices")?;
        put(context, "context", || Context::new(devices, handler))
    })
}

/// Lists the context's devices in the order in which they were given, without duplicates.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_context_get_devices(
    context: *const oxsycl_context,
    items: *mut *mut oxsycl_device,
    capacity: usize,
    count: Option<&mut usize>,
) -> *mut oxsycl_error {
    entry(|| {
        put_list(
            borrow(context)?.devices.iter().cloned(),
            give,
            items,
            capacity,
            count,
        )
    })
}
