//! Buffers.

use super::args::{flags, oxsycl_owned, required, sized};
use super::entry::entry;
use super::handle::{borrow, outcome, oxsycl_buffer, oxsycl_error, put};
use crate::memory::{Buffer, HostMemory, HostMutex, WriteBack};
use std::ffi::c_void;

/// `host_memory` holds the initial contents. Unless it is read-only, the final contents are written
/// back to it.
pub const OXSYCL_BUFFER_FLAG_INITIALIZED: u64 = 1;
/// `host_memory` is never written.
pub const OXSYCL_BUFFER_FLAG_READ_ONLY: u64 = 2;
/// `host_memory` is copied during the call, and never used again.
pub const OXSYCL_BUFFER_FLAG_COPY: u64 = 4;
/// The host uses `host_memory` itself, even when write-back is off or goes elsewhere. Without this
/// flag, that memory keeps its initial contents in those cases.
pub const OXSYCL_BUFFER_FLAG_USE_HOST_MEMORY: u64 = 8;

#[repr(C)]
pub struct oxsycl_buffer_desc {
    pub struct_size: usize,
    pub size: usize,
    /// The alignment of the memory that the library allocates. It is raised to at least 128.
    pub alignment: usize,
    /// This memory belongs to the buffer until the buffer ends. If it is null, the library
    /// allocates memory when it is needed.
    pub host_memory: *mut c_void,
    /// This is destroyed when the buffer ends, after the last use of `host_memory`.
    pub owner: oxsycl_owned,
    /// `OXSYCL_BUFFER_FLAG_` bits.
    pub flags: u64,
}

/// Receives a buffer's final contents.
pub type oxsycl_write_back_fn = Option<
    unsafe extern "C" fn(
        data: *mut c_void,
        contents: *const c_void,
        size: usize,
    ) -> *mut oxsycl_error,
>;

/// Locks or unlocks a mutex of the application's.
pub type oxsycl_mutex_fn = Option<unsafe extern "C" fn(mutex: *mut c_void)>;

/// A buffer ends when its last handle, sub-buffer and host accessor are released. If it has host
/// memory or final data, that release waits for its commands and writes back. A failure then is an
/// asynchronous error of the queue that used the buffer last.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_buffer_create(
    desc: *const oxsycl_buffer_desc,
    buffer: Option<&mut *mut oxsycl_buffer>,
) -> *mut oxsycl_error {
    entry(|| {
        let desc = sized(desc, "desc")?;
        let owner = desc.owner.adopt();
        let flags = flags(
            desc.flags,
            2 * OXSYCL_BUFFER_FLAG_USE_HOST_MEMORY - 1,
            "buffer",
        )?;
        let memory = (!desc.host_memory.is_null()).then_some(HostMemory {
            address: desc.host_memory as usize,
            initialized: flags & OXSYCL_BUFFER_FLAG_INITIALIZED != 0,
            read_only: flags & OXSYCL_BUFFER_FLAG_READ_ONLY != 0,
            copy: flags & OXSYCL_BUFFER_FLAG_COPY != 0,
            pinned: flags & OXSYCL_BUFFER_FLAG_USE_HOST_MEMORY != 0,
        });
        // SAFETY: the header requires `host_memory` to stay valid until the buffer ends.
        put(buffer, "buffer", || unsafe {
            Buffer::new(desc.size, desc.alignment, memory, owner)
        })
    })
}

/// Commands on sub-buffers that do not overlap are independent. For a device to use one, `offset`
/// must be a multiple of its `MEM_BASE_ADDR_ALIGN`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_buffer_create_sub(
    parent: *const oxsycl_buffer,
    offset: usize,
    size: usize,
    buffer: Option<&mut *mut oxsycl_buffer>,
) -> *mut oxsycl_error {
    entry(|| {
        put(buffer, "buffer", || {
            borrow(parent)?.sub_buffer(offset, size)
        })
    })
}

/// Sets where the contents go when the buffer ends. If `write` is null, they go nowhere. It is
/// called only if an accessor that can write was ever made.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_buffer_set_final_data(
    buffer: *const oxsycl_buffer,
    write: oxsycl_write_back_fn,
    data: oxsycl_owned,
) -> *mut oxsycl_error {
    entry(|| {
        let data = data.adopt();
        let write = write.map(|write| -> WriteBack {
            // SAFETY: the callback gets its own data, and returns null or an error that we own.
            Box::new(move |contents, size| unsafe {
                outcome(write(data.data(), contents as _, size))
            })
        });
        borrow(buffer)?.set_final_data(write);
        Ok(())
    })
}

/// Shares the buffer's host memory with the application. Each later command that uses the buffer
/// holds `mutex` from before it reads that memory until its results are there; one of the library's
/// threads locks it, and the same one unlocks it. Call it once, before the first command, on a buffer
/// made with `OXSYCL_BUFFER_FLAG_USE_HOST_MEMORY`. Since 1.1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_buffer_set_mutex(
    buffer: *const oxsycl_buffer,
    mutex: *mut c_void,
    lock: oxsycl_mutex_fn,
    unlock: oxsycl_mutex_fn,
) -> *mut oxsycl_error {
    entry(|| {
        let (lock, unlock) = (required(lock, "lock")?, required(unlock, "unlock")?);
        // SAFETY: the header requires two functions that lock and unlock this mutex on any thread.
        borrow(buffer)?.set_mutex(unsafe { HostMutex::new(mutex, lock, unlock) })
    })
}

/// Turns write-back off or on, whatever its destination. Turning it on forces a write-back even if
/// no accessor could write.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_buffer_set_write_back(
    buffer: *const oxsycl_buffer,
    enabled: bool,
) -> *mut oxsycl_error {
    entry(|| {
        borrow(buffer)?.set_write_back(enabled);
        Ok(())
    })
}
