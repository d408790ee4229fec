//! Copies, fills and memory hints.

use crate::base::error::Result;
use crate::capi::args::{sized, slice};
use crate::capi::handle::{
    borrow, oxsycl_accessor, oxsycl_error, oxsycl_handler, share_optional, with_handler,
};
use crate::command::Region;
use crate::queue::Location;
use std::ffi::c_void;

/// A region of `slices` slices, each of `rows` rows of `width` bytes. A count of 0 rows or slices
/// means 1, and a pitch of 0 means no gaps.
#[repr(C)]
pub struct oxsycl_region {
    pub struct_size: usize,
    /// The region is in this accessor's (sub-)buffer, and the command requires it. May be null.
    pub accessor: *const oxsycl_accessor,
    /// Used when there is no accessor.
    pub pointer: *const c_void,
    /// The offset in bytes from the start of the (sub-)buffer, or from `pointer`.
    pub offset: usize,
    pub width: usize,
    pub rows: usize,
    pub row_pitch: usize,
    pub slices: usize,
    pub slice_pitch: usize,
}

/// # Safety
/// `region` is null or as the C API asks.
unsafe fn read(region: *const oxsycl_region, name: &str) -> Result<(Location, Region)> {
    let region = sized(region, name)?;
    let accessor = share_optional(region.accessor)?;
    let (rows, slices) = (
        (region.rows, region.row_pitch),
        (region.slices, region.slice_pitch),
    );
    Ok((
        accessor.map_or(
            Location::Pointer(region.pointer as usize),
            Location::Accessor,
        ),
        Region::new(region.offset, region.width, rows, slices)?,
    ))
}

/// Copies `size` bytes. Each side is ordinary host memory or USM of the queue's context, and they
/// must not overlap.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_handler_memcpy(
    handler: *mut oxsycl_handler,
    destination: *mut c_void,
    source: *const c_void,
    size: usize,
) -> *mut oxsycl_error {
    let side = |address| (Location::Pointer(address), Region::contiguous(size));
    with_handler(handler, |handler| {
        // SAFETY: the header requires the memory to stay valid until the command completes.
        unsafe { handler.copy(side(destination as usize), side(source as usize)) }
    })
}

/// Copies all of `source`, in order, into `destination`, which may be larger or shaped differently.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_handler_copy(
    handler: *mut oxsycl_handler,
    destination: *const oxsycl_region,
    source: *const oxsycl_region,
) -> *mut oxsycl_error {
    // SAFETY: the header requires the memory to stay valid until the command completes.
    with_handler(handler, |handler| unsafe {
        handler.copy(read(destination, "destination")?, read(source, "source")?)
    })
}

/// Fills a region with a pattern, which is copied during the call. The pattern may have any size
/// that divides the width.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_handler_fill(
    handler: *mut oxsycl_handler,
    destination: *const oxsycl_region,
    pattern: *const c_void,
    pattern_size: usize,
) -> *mut oxsycl_error {
    // SAFETY: the header requires the memory to stay valid until the command completes.
    with_handler(handler, |handler| unsafe {
        handler.fill(
            read(destination, "destination")?,
            slice(pattern.cast(), pattern_size, "pattern")?,
        )
    })
}

/// Brings the buffer's host memory up to date.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_handler_update_host(
    handler: *mut oxsycl_handler,
    accessor: *const oxsycl_accessor,
) -> *mut oxsycl_error {
    with_handler(handler, |handler| handler.update_host(&*borrow(accessor)?))
}

/// A hint that shared memory will be used on the queue's device.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_handler_prefetch(
    handler: *mut oxsycl_handler,
    pointer: *const c_void,
    size: usize,
) -> *mut oxsycl_error {
    with_handler(handler, |handler| handler.hint(pointer.addr(), size, None))
}

/// Gives advice about shared memory. The backend defines what `advice` means, and 0 means no
/// advice.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_handler_advise(
    handler: *mut oxsycl_handler,
    pointer: *const c_void,
    size: usize,
    advice: i32,
) -> *mut oxsycl_error {
    with_handler(handler, |handler| {
        handler.hint(pointer.addr(), size, Some(advice))
    })
}
