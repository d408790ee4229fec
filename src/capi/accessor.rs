//! Accessors.

use super::args::{self, choice, required};
use super::entry::entry;
use super::handle::{borrow, oxsycl_accessor, oxsycl_buffer, oxsycl_error, put, share};
use crate::memory::Accessor;
use crate::queue::report_accessor;
use std::ffi::c_void;
use std::sync::Arc;

/// The accessor's data is on the host, even in a host task with `OXSYCL_HOST_TASK_FLAG_INTEROP`.
pub const OXSYCL_ACCESSOR_FLAG_HOST_TASK: u64 = 1;

/// Makes an accessor through which commands use the whole (sub-)buffer. `mode` is an
/// `oxsycl_access_mode`. It has no effect until a handler requires it, and any number of handlers
/// may do so.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_accessor_create(
    buffer: *const oxsycl_buffer,
    mode: u32,
    flags: u64,
    accessor: Option<&mut *mut oxsycl_accessor>,
) -> *mut oxsycl_error {
    entry(|| {
        let mode = choice(mode, "oxsycl_access_mode")?;
        let for_host_task = args::flags(flags, OXSYCL_ACCESSOR_FLAG_HOST_TASK, "accessor")? != 0;
        put(accessor, "accessor", || {
            Ok(Arc::new(Accessor::new(
                &*borrow(buffer)?,
                mode,
                for_host_task,
            )))
        })
    })
}

/// Waits until the host can use the data. Commands that conflict with it then wait until its last
/// handle is released. One thread's host accessors do not wait for each other.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_accessor_create_host(
    buffer: *const oxsycl_buffer,
    mode: u32,
    accessor: Option<&mut *mut oxsycl_accessor>,
) -> *mut oxsycl_error {
    entry(|| {
        let (buffer, mode) = (borrow(buffer)?, choice(mode, "oxsycl_access_mode")?);
        put(accessor, "accessor", || {
            Accessor::on_host(&buffer, mode).map(Arc::new)
        })
    })
}

/// Gives the address of the (sub-)buffer's first byte. It works for a host accessor, and inside a
/// host task that requires the accessor.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_accessor_get_address(
    accessor: *const oxsycl_accessor,
    address: Option<&mut *mut c_void>,
) -> *mut oxsycl_error {
    entry(|| {
        *required(address, "address")? = borrow(accessor)?.address()? as *mut c_void;
        Ok(())
    })
}

/// An accessor's copy and move constructors call this. It returns true if `slot` lies in the object
/// that an `oxsycl_construct_fn` is building on this thread. The library then writes the address of
/// the (sub-)buffer's first byte there before the command runs, and keeps the accessor alive until
/// the object has been destroyed. The handler must require the accessor.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_accessor_report(
    accessor: *const oxsycl_accessor,
    slot: *mut c_void,
) -> bool {
    report_accessor(|| share(accessor).ok(), slot.addr())
}
