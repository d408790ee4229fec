//! Allocating and freeing USM, while commands that may use it are in flight.

use crate::base::abi::UsmKind;
use crate::base::error::Result;
use crate::platform::{Context, Device};

pub(super) mod activity;
mod pool;
mod pool_blocks;
mod pool_command;
mod pool_set;
mod retired;

pub use pool::{Pool, PoolOptions};
pub(super) use pool_command::{Allocating, Freeing, GraphMemory};
pub use pool_set::MemoryPool;
pub(super) use pool_set::PoolSet;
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
    let make_room = || PoolSet::of(context).release_all() | retired.make_room(size);
    context.allocate(device, kind, size, alignment, make_room)
}

/// It never waits. The memory stays valid for the commands that have been submitted.
///
/// # Safety
/// Nothing else uses the allocation any more.
pub unsafe fn free(context: &Context, pointer: *mut u8) -> Result<()> {
    if pointer.is_null() {
        return Ok(());
    }
    let allocation = context.remove_allocation(pointer as usize)?;
    match allocation.pooled {
        Some(_) => PoolSet::of(context).free_now(context, allocation),
        None => Retired::of(context).add(allocation),
    }
}
