//! Allocating and freeing USM, while commands that may use it are in flight.

use crate::base::abi::UsmKind;
use crate::base::error::Result;
use crate::platform::{Context, Device};

pub(super) mod activity;
mod retired;

pub(super) use retired::Retired;

use std::sync::Arc;

/// Returns null for a size of 0.
pub fn allocate(
    context: &Context,
    device: Option<Arc<Device>>,
    kind: UsmKind,
    size: usize,
    alignment: usize,
) -> Result<*mut u8> {
    let retired = Retired::of(context);
    retired.collect(size);
    context.allocate(device, kind, size, alignment, || retired.make_room(size))
}

/// It never waits. The memory stays valid for the commands that have been submitted.
///
/// # Safety
/// Nothing else uses the allocation any more.
pub unsafe fn free(context: &Context, pointer: *mut u8) -> Result<()> {
    if pointer.is_null() {
        return Ok(());
    }
    Retired::of(context).add(context.remove_allocation(pointer as usize)?)
}
