//! Memory pools, and the commands that allocate from them and free to them.

use super::args::{choice, flags, required, sized};
use super::entry::entry;
use super::handle::{
    borrow, oxsycl_context, oxsycl_device, oxsycl_error, oxsycl_executable_graph, oxsycl_handler,
    oxsycl_memory_pool, put, share, share_optional, with_handler,
};
use crate::queue::usm::{MemoryPool, PoolOptions};
use std::ffi::c_void;

/// Every allocation from the pool is filled with zeros. Since 1.1.
pub const OXSYCL_MEMORY_POOL_FLAG_ZEROED: u64 = 1;
/// Kernels will not write to the pool's memory. It is only a hint. Since 1.1.
pub const OXSYCL_MEMORY_POOL_FLAG_READ_ONLY: u64 = 2;

/// Since 1.1.
#[repr(C)]
pub struct oxsycl_memory_pool_desc {
    pub struct_size: usize,
    pub context: *const oxsycl_context,
    /// It must be null for host memory.
    pub device: *const oxsycl_device,
    /// An `oxsycl_usm_kind`.
    pub kind: u32,
    /// `OXSYCL_MEMORY_POOL_FLAG_` bits.
    pub flags: u64,
    /// The pool keeps free memory while it has no more than this many bytes in all.
    pub threshold: usize,
    /// The most bytes that the pool may have, or 0 for no limit.
    pub maximum_size: usize,
    /// If this or `memory_size` is set, the pool divides that USM and never grows. `device` and
    /// `kind` are then ignored, and `threshold` and `maximum_size` must be 0. The caller frees the
    /// memory once the pool and its allocations have ended.
    pub memory: *mut c_void,
    pub memory_size: usize,
}

/// Makes a memory pool. Releasing it never waits, and its allocations stay valid until they are
/// freed. Since 1.1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_memory_pool_create(
    desc: *const oxsycl_memory_pool_desc,
    pool: Option<&mut *mut oxsycl_memory_pool>,
) -> *mut oxsycl_error {
    entry(|| {
        let desc = sized(desc, "desc")?;
        let known = OXSYCL_MEMORY_POOL_FLAG_ZEROED | OXSYCL_MEMORY_POOL_FLAG_READ_ONLY;
        let options = PoolOptions {
            threshold: desc.threshold,
            maximum_size: Some(desc.maximum_size).filter(|size| *size != 0),
            zeroed: flags(desc.flags, known, "memory pool")? & OXSYCL_MEMORY_POOL_FLAG_ZEROED != 0,
        };
        let context = share(desc.context)?;
        put(pool, "pool", || {
            match (desc.memory.addr(), desc.memory_size) {
                (0, 0) => {
                    let kind = choice(desc.kind, "oxsycl_usm_kind")?;
                    MemoryPool::new(context, share_optional(desc.device)?, kind, &options)
                }
                (address, size) => MemoryPool::over(context, address, size, &options),
            }
        })
    })
}

/// Gives the pool that `oxsycl_handler_allocate` uses for this device and `oxsycl_usm_kind`.
/// `device` must be null for host memory. Since 1.1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_context_get_default_memory_pool(
    context: *const oxsycl_context,
    device: *const oxsycl_device,
    kind: u32,
    pool: Option<&mut *mut oxsycl_memory_pool>,
) -> *mut oxsycl_error {
    entry(|| {
        let (device, kind) = (share_optional(device)?, choice(kind, "oxsycl_usm_kind")?);
        put(pool, "pool", || {
            MemoryPool::default_of(share(context)?, device.as_ref(), kind)
        })
    })
}

/// Since 1.1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_memory_pool_get_context(
    pool: *const oxsycl_memory_pool,
    context: Option<&mut *mut oxsycl_context>,
) -> *mut oxsycl_error {
    entry(|| put(context, "context", || Ok(borrow(pool)?.context.clone())))
}

/// Gives the pool's device. For host memory, that is the context's first device. Since 1.1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_memory_pool_get_device(
    pool: *const oxsycl_memory_pool,
    device: Option<&mut *mut oxsycl_device>,
) -> *mut oxsycl_error {
    entry(|| put(device, "device", || Ok(borrow(pool)?.device().clone())))
}

/// Gives the `oxsycl_usm_kind` of the pool's memory. Since 1.1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_memory_pool_get_kind(
    pool: *const oxsycl_memory_pool,
    kind: Option<&mut u32>,
) -> *mut oxsycl_error {
    entry(|| {
        *required(kind, "kind")? = borrow(pool)?.pool.kind as u32;
        Ok(())
    })
}

/// Since 1.1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_memory_pool_get_threshold(
    pool: *const oxsycl_memory_pool,
    bytes: Option<&mut usize>,
) -> *mut oxsycl_error {
    entry(|| {
        *required(bytes, "bytes")? = borrow(pool)?.pool.threshold();
        Ok(())
    })
}

/// Sets the pool's threshold, unless it is higher already. Since 1.1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_memory_pool_raise_threshold(
    pool: *const oxsycl_memory_pool,
    bytes: usize,
) -> *mut oxsycl_error {
    entry(|| borrow(pool).map(|it| it.pool.raise_threshold(bytes)))
}

/// Gives the size of all the pool's memory, allocated or free. Since 1.1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_memory_pool_get_reserved_size(
    pool: *const oxsycl_memory_pool,
    bytes: Option<&mut usize>,
) -> *mut oxsycl_error {
    entry(|| {
        *required(bytes, "bytes")? = borrow(pool)?.pool.reserved_size();
        Ok(())
    })
}

/// Gives the size of the pool's allocations for which no free has been submitted. Since 1.1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_memory_pool_get_used_size(
    pool: *const oxsycl_memory_pool,
    bytes: Option<&mut usize>,
) -> *mut oxsycl_error {
    entry(|| {
        *required(bytes, "bytes")? = borrow(pool)?.pool.used_size();
        Ok(())
    })
}

/// As `oxsycl_handler_allocate_from_pool`, with the default pool of this `oxsycl_usm_kind` for the
/// queue's context and device. Since 1.1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_handler_allocate(
    handler: *mut oxsycl_handler,
    kind: u32,
    size: usize,
    pointer: Option<&mut *mut c_void>,
) -> *mut oxsycl_error {
    with_handler(handler, |handler| {
        let pointer = required(pointer, "pointer")?;
        *pointer = handler.allocate(choice(kind, "oxsycl_usm_kind")?, size)? as *mut c_void;
        Ok(())
    })
}

/// Makes the command an allocation. The pointer comes back at once, and whatever follows the
/// command may use the memory. If the handler is discarded or its submission fails, the memory goes
/// back to the pool. A size of 0 gives a null pointer, and too little memory the error
/// `MEMORY_ALLOCATION`.
///
/// Give the handler its dependencies first, so that it can take memory whose free is among them.
/// An allocation that a graph records belongs to that graph and its executable graphs. Since 1.1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_handler_allocate_from_pool(
    handler: *mut oxsycl_handler,
    pool: *const oxsycl_memory_pool,
    size: usize,
    pointer: Option<&mut *mut c_void>,
) -> *mut oxsycl_error {
    with_handler(handler, |handler| {
        let pointer = required(pointer, "pointer")?;
        *pointer = handler.allocate_from(&*borrow(pool)?, size)? as *mut c_void;
        Ok(())
    })
}

/// Makes the command the free of what a handler allocated, on any queue of the same context. It
/// must follow all the commands that use the memory. With a null pointer it does nothing. Since 1.1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_handler_free(
    handler: *mut oxsycl_handler,
    pointer: *mut c_void,
) -> *mut oxsycl_error {
    with_handler(handler, |handler| handler.free(pointer.addr()))
}

/// Gives the size of the allocations that were recorded into the graph. Since 1.1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_executable_graph_get_memory_size(
    graph: *const oxsycl_executable_graph,
    bytes: Option<&mut usize>,
) -> *mut oxsycl_error {
    entry(|| {
        *required(bytes, "bytes")? = borrow(graph)?.memory_size()?;
        Ok(())
    })
}
