//! Native handles: OpenCL's, Level Zero's and CUDA's. `backend` is an `oxsycl_backend`, and an
//! object of another one gives `OXSYCL_ERRC_BACKEND_MISMATCH`.
//!
//! A handle that is imported must be valid. The library retains an OpenCL object itself. Any other
//! object stays the caller's, and must live until `owner` is destroyed. That happens after the
//! library's last use of the object, or when the call fails. Destroying `owner` must not call the
//! library.

use super::args::{self, choice, oxsycl_owned, put_list, required, sized, slice};
use super::context::{async_handler, oxsycl_context_desc};
use super::entry::entry;
use super::handle::*;
use super::program::bundle::{options, oxsycl_build_desc};
use super::queue::{self, oxsycl_queue_desc};
use crate::backend::{Counted, Object};
use crate::base::abi::BackendKind;
use crate::base::error::Result;
use crate::base::tag::Kind;
use crate::error;
use crate::memory::Buffer;
use crate::platform::{Context, Device, Platform};
use crate::program::{Bundle, Kernel};
use crate::queue::Queue;
use crate::scheduler::Event;
use std::ffi::c_void;
use std::ptr::NonNull;
use std::sync::Arc;

/// Adds a reference for the caller to each handle, where the native API counts them.
pub const OXSYCL_NATIVE_FLAG_RETAIN: u64 = 1;

fn kind(backend: u32) -> Result<BackendKind> {
    choice(backend, "oxsycl_backend")
}

/// Native handles, and the platform and kind to retain them as.
type Natives = (Vec<usize>, Option<(Arc<Platform>, Counted)>);

/// # Safety
/// `handle` is live.
unsafe fn natives(handle: *const c_void, backend: BackendKind) -> Result<Natives> {
    let of = |context: &Context, kind| Some((context.platform().clone(), kind));
    Ok(match kind_of(handle) {
        Some(Kind::Platform) => {
            let platform = borrow::<oxsycl_platform>(handle.cast())?;
            (platform.interop(backend)?.natives(Object::Platform)?, None)
        }
        Some(Kind::Device) => {
            let device = borrow::<oxsycl_device>(handle.cast())?;
            (
                device.natives(backend)?,
                Some((device.platform.clone(), Counted::Device)),
            )
        }
        Some(Kind::Context) => {
            let context = borrow::<oxsycl_context>(handle.cast())?;
            let interop = context.platform().interop(backend)?;
            (
                interop.natives(Object::Context(&*context.backend))?,
                of(&context, Counted::Context),
            )
        }
        Some(Kind::Queue) => {
            let queue = borrow::<oxsycl_queue>(handle.cast())?;
            (queue.natives(backend)?, of(&queue.context, Counted::Queue))
        }
        Some(Kind::Event) => {
            let event = borrow::<oxsycl_event>(handle.cast())?;
            let counted = event
                .device()
                .map(|device| (device.platform.clone(), Counted::Event));
            (event.natives(backend)?, counted)
        }
        Some(Kind::Buffer) => match borrow::<oxsycl_buffer>(handle.cast())?.origin() {
            Some((platform, native)) => {
                platform.interop(backend)?;
                (vec![native], Some((platform.clone(), Counted::Memory)))
            }
            None => (Vec::new(), None),
        },
        Some(Kind::Bundle) => {
            let bundle = borrow::<oxsycl_bundle>(handle.cast())?;
            (
                bundle.natives(backend)?,
                of(bundle.context(), Counted::Program),
            )
        }
        Some(Kind::Kernel) => {
            let kernel = borrow::<oxsycl_kernel>(handle.cast())?;
            (
                kernel.natives(backend)?,
                of(kernel.bundle()?.context(), Counted::Kernel),
            )
        }
        _ => {
            return Err(error!(
                Invalid,
                "only a platform, device, context, queue, event, buffer, bundle or kernel has native handles"
            ));
        }
    })
}

/// The native handles of a platform, device, context, queue, event, buffer, bundle or kernel. They
/// live as long as the object. `flags` are `OXSYCL_NATIVE_FLAG_` bits.
///
/// A CUDA context has one for each device, and a buffer has one only if it was made from one. For
/// an event, the call waits while its command is held back on the host.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_handle_get_native(
    handle: *const c_void,
    backend: u32,
    flags: u64,
    items: *mut usize,
    capacity: usize,
    count: Option<&mut usize>,
) -> *mut oxsycl_error {
    entry(|| {
        let retain = args::flags(flags, OXSYCL_NATIVE_FLAG_RETAIN, "native")? != 0;
        let backend = kind(backend)?;
        let handle = required(NonNull::new(handle.cast_mut()), "handle")?;
        let (natives, counted) = natives(handle.as_ptr(), backend)?;
        put_list(&natives, |native| *native, items, capacity, count)?;
        let Some((platform, kind)) = counted.filter(|_| retain) else {
            return Ok(());
        };
        let interop = platform.interop(backend)?;
        natives
            .iter()
            .take(capacity)
            .try_for_each(|&native| interop.retain(kind, native))
    })
}

/// Gives the `cl_mem` or the device address of an accessor's whole (sub-)buffer. Call it in a host
/// task of `queue` that has `OXSYCL_HOST_TASK_FLAG_INTEROP`. The result is valid until the task
/// returns.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_accessor_get_native(
    accessor: *const oxsycl_accessor,
    queue: *const oxsycl_queue,
    backend: u32,
    native: Option<&mut usize>,
) -> *mut oxsycl_error {
    entry(|| {
        let native = required(native, "native")?;
        *native = borrow(queue)?.native_memory(kind(backend)?, &**borrow(accessor)?)?;
        Ok(())
    })
}

/// Finds the platform with this native handle.
#[unsafe(no_mangle)]
pub extern "C" fn oxsycl_platform_import(
    backend: u32,
    native: usize,
    platform: Option<&mut *mut oxsycl_platform>,
) -> *mut oxsycl_error {
    entry(|| {
        put(platform, "platform", || {
            Platform::import(kind(backend)?, native)
        })
    })
}

/// Finds the device with this native handle.
#[unsafe(no_mangle)]
pub extern "C" fn oxsycl_device_import(
    backend: u32,
    native: usize,
    device: Option<&mut *mut oxsycl_device>,
) -> *mut oxsycl_error {
    entry(|| put(device, "device", || Device::import(kind(backend)?, native)))
}

/// Wraps a native context. Only Level Zero needs the devices in `desc`, and CUDA takes only a
/// primary context. An OpenCL object is retained; any other must live until `owner` is destroyed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_context_import(
    backend: u32,
    native: usize,
    owner: oxsycl_owned,
    desc: *const oxsycl_context_desc,
    context: Option<&mut *mut oxsycl_context>,
) -> *mut oxsycl_error {
    entry(|| {
        let owner = owner.adopt();
        let desc = sized(desc, "desc")?;
        let handler = async_handler(desc.handler, Some(desc.handler_data.adopt()));
        let devices = share_all(desc.devices, desc.device_count, "devices")?;
        put(context, "context", || {
            // SAFETY: the caller keeps the rules for native handles at the top of this file.
            unsafe { Context::import(kind(backend)?, native, owner, devices, handler) }
        })
    })
}

/// Wraps a `cl_command_queue`, a `CUstream` or an immediate command list. `desc` needs a context.
/// Where the native queue reports its own device and flags, they override those in `desc`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_queue_import(
    backend: u32,
    native: usize,
    owner: oxsycl_owned,
    desc: *const oxsycl_queue_desc,
    queue: Option<&mut *mut oxsycl_queue>,
) -> *mut oxsycl_error {
    entry(|| {
        let owner = owner.adopt();
        let (context, device, options) = queue::read(sized(desc, "desc")?)?;
        let context = required(context, "desc->context")?;
        put(queue, "queue", || {
            // SAFETY: the caller keeps the rules for native handles at the top of this file.
            unsafe { Queue::import(kind(backend)?, native, owner, &context, device, options) }
        })
    })
}

/// Makes an event that completes when all the native ones have.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_event_import(
    backend: u32,
    context: *const oxsycl_context,
    natives: *const usize,
    count: usize,
    owner: oxsycl_owned,
    event: Option<&mut *mut oxsycl_event>,
) -> *mut oxsycl_error {
    entry(|| {
        let owner = owner.adopt();
        let natives = slice(natives, count, "natives")?;
        put(event, "event", || {
            // SAFETY: the caller keeps the rules for native handles at the top of this file.
            unsafe { Event::import(kind(backend)?, natives, owner, &**borrow(context)?) }
        })
    })
}

/// Waits for `available`, which may be null, and makes a buffer with the contents of a `cl_mem` or
/// of a whole Level Zero allocation. When the buffer ends, that memory holds its final contents.
/// `size` gets the buffer's size in bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_buffer_import(
    backend: u32,
    context: *const oxsycl_context,
    native: usize,
    owner: oxsycl_owned,
    available: *const oxsycl_event,
    size: Option<&mut usize>,
    buffer: Option<&mut *mut oxsycl_buffer>,
) -> *mut oxsycl_error {
    entry(|| {
        let owner = owner.adopt();
        put(buffer, "buffer", || {
            let (size, available) = (required(size, "size")?, share_optional(available)?);
            let context = share(context)?;
            let made;
            // SAFETY: the caller keeps the rules for native handles at the top of this file.
            (made, *size) =
                unsafe { Buffer::import(kind(backend)?, native, owner, &context, available) }?;
            Ok(made)
        })
    })
}

/// Wraps `cl_program`s or `ze_module_handle_t`s in a bundle. `state` is an `oxsycl_bundle_state`,
/// and no program may be in a later state. Programs are compiled if the state needs it. For an
/// executable bundle, those that are not executables yet are linked together. `desc` may be null,
/// and gives only devices.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_bundle_import(
    backend: u32,
    context: *const oxsycl_context,
    natives: *const usize,
    count: usize,
    owner: oxsycl_owned,
    state: u32,
    desc: *const oxsycl_build_desc,
    bundle: Option<&mut *mut oxsycl_bundle>,
) -> *mut oxsycl_error {
    entry(|| {
        let owner = owner.adopt();
        let (natives, options) = (slice(natives, count, "natives")?, options(desc)?);
        let state = choice(state, "oxsycl_bundle_state")?;
        put(bundle, "bundle", || {
            // SAFETY: the caller keeps the rules for native handles at the top of this file.
            unsafe {
                Bundle::import(
                    kind(backend)?,
                    natives,
                    owner,
                    share(context)?,
                    state,
                    options,
                )
            }
        })
    })
}

/// Wraps a `cl_kernel` or a `ze_kernel_handle_t`. On Level Zero, `bundle` must hold the kernel's
/// module and no other; elsewhere it may be null. Launches take their arguments from the command
/// group alone.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_kernel_import(
    backend: u32,
    context: *const oxsycl_context,
    native: usize,
    owner: oxsycl_owned,
    bundle: *const oxsycl_bundle,
    kernel: Option<&mut *mut oxsycl_kernel>,
) -> *mut oxsycl_error {
    entry(|| {
        let owner = owner.adopt();
        put(kernel, "kernel", || {
            let (context, bundle) = (share(context)?, share_optional(bundle)?);
            // SAFETY: the caller keeps the rules for native handles at the top of this file.
            unsafe { Kernel::import(kind(backend)?, native, owner, context, bundle) }
        })
    })
}
