//! Handles: the only place that casts between them and the objects behind them.
//!
//! A handle is the pointer inside an `Arc`. Rust cannot make one of the types below, so a reference
//! to one came from a C caller, who vouches that it points at something.

use super::args::required;
use super::entry::{entry, reporting};
use crate::base::error::{Error, Failure, Result};
use crate::base::tag::{Kind, Tag};
use crate::{ensure, error, memory, platform, process, program, queue, scheduler};
use std::cell::UnsafeCell;
use std::ffi::c_void;
use std::mem::ManuallyDrop;
use std::sync::Arc;

/// Keeps the compiler from assuming that what a handle points at does not change.
pub(super) struct Opaque(UnsafeCell<()>);

/// Why a call failed.
pub struct oxsycl_error(Opaque);
/// The devices of one driver.
pub struct oxsycl_platform(Opaque);
/// Something that runs kernels.
pub struct oxsycl_device(Opaque);
/// Devices of one platform that share allocations and built code.
pub struct oxsycl_context(Opaque);
/// Takes commands for one device.
pub struct oxsycl_queue(Opaque);
/// How far a command has got.
pub struct oxsycl_event(Opaque);
/// A command group that is being put together. It is not counted.
pub struct oxsycl_handler(Opaque);
/// Memory that the library moves to where commands need it.
pub struct oxsycl_buffer(Opaque);
/// A use of a buffer, by commands or by the host.
pub struct oxsycl_accessor(Opaque);
/// Commands and the edges between them, which can still be added to.
pub struct oxsycl_graph(Opaque);
/// A graph that can be replayed.
pub struct oxsycl_executable_graph(Opaque);
/// Code that a command group can launch.
pub struct oxsycl_kernel(Opaque);
/// Names one of the application's kernels. Two ids are equal when their handles are.
pub struct oxsycl_kernel_id(Opaque);
/// Kernels, or the source of kernels, for some devices of one context.
pub struct oxsycl_bundle(Opaque);
/// A part of a bundle: one kernel of the application, or all that one source build made.
pub struct oxsycl_device_image(Opaque);

pub trait Handle {
    /// `#[repr(C)]`, with a [`Tag`] of `KIND` first.
    type Object;
    const KIND: Kind;
}

macro_rules! handles {
    ($($handle:ident: $kind:ident => $object:ty,)+) => {
        $(impl Handle for $handle {
            type Object = $object;
            const KIND: Kind = Kind::$kind;
        })+

        /// # Safety
        /// `handle` is null or a handle, and a release gives up a count that the caller has.
        #[inline]
        unsafe fn recount(handle: *const c_void, retain: bool) -> Result<()> {
            if handle.is_null() {
                return Ok(());
            }
            // SAFETY: the tag says which `Arc` this is.
            unsafe {
                let kind = kind_of(handle);
                match kind {
                    Some(Kind::Queue) if retain => (*handle.cast::<queue::Queue>()).add_handle(),
                    Some(Kind::Queue) => (*handle.cast::<queue::Queue>()).remove_handle(),
                    _ => {}
                }
                match kind {
                    $(Some(Kind::$kind) if retain => {
                        Arc::increment_strong_count(handle.cast::<$object>())
                    }
                    Some(Kind::$kind) => Arc::decrement_strong_count(handle.cast::<$object>()),)+
                    found => return Err(mismatch("a counted", found)),
                }
            }
            Ok(())
        }
    };
}

handles! {
    oxsycl_error: Error => Failure,
    oxsycl_platform: Platform => platform::Platform,
    oxsycl_device: Device => platform::Device,
    oxsycl_context: Context => platform::Context,
    oxsycl_queue: Queue => queue::Queue,
    oxsycl_event: Event => scheduler::Event,
    oxsycl_buffer: Buffer => memory::Buffer,
    oxsycl_accessor: Accessor => memory::Accessor,
    oxsycl_graph: Graph => queue::Graph,
    oxsycl_executable_graph: ExecutableGraph => queue::ExecutableGraph,
    oxsycl_kernel: Kernel => program::Kernel,
    oxsycl_kernel_id: KernelId => program::KernelId,
    oxsycl_bundle: Bundle => program::Bundle,
    oxsycl_device_image: DeviceImage => program::DeviceImage,
}

/// Derefs to the `Arc`, and leaves its count alone. It must not outlive the call.
pub type Borrowed<T> = ManuallyDrop<Arc<T>>;

#[inline]
pub fn borrow<H: Handle>(handle: Option<&H>) -> Result<Borrowed<H::Object>> {
    let object = checked(handle, H::KIND)?;
    // SAFETY: the tag shows that `give` made it, and the caller holds a count during the call.
    Ok(ManuallyDrop::new(unsafe { Arc::from_raw(object.cast()) }))
}

/// The object, to keep.
pub fn share<H: Handle>(handle: Option<&H>) -> Result<Arc<H::Object>> {
    Ok(Arc::clone(&*borrow(handle)?))
}

/// For a handle that may be null.
pub fn share_optional<H: Handle>(handle: Option<&H>) -> Result<Option<Arc<H::Object>>> {
    handle.map(|handle| share(Some(handle))).transpose()
}

/// For a field of a struct, which may be null.
///
/// # Safety
/// `handle` is null or a handle.
pub unsafe fn share_raw<H: Handle>(handle: *const H) -> Result<Option<Arc<H::Object>>> {
    // SAFETY: the caller's promise.
    share_optional(unsafe { handle.as_ref() })
}

/// # Safety
/// `handles` points at `count` handles, unless `count` is 0.
pub unsafe fn share_all<H: Handle>(
    handles: *const *const H,
    count: usize,
    name: &str,
) -> Result<Vec<Arc<H::Object>>> {
    // SAFETY: the caller's promise; a nullable reference has a pointer's layout.
    let handles = unsafe { super::args::slice(handles.cast::<Option<&H>>(), count, name)? };
    handles.iter().copied().map(share).collect()
}

/// Hands a count to the caller.
#[inline]
pub fn give<H: Handle>(object: Arc<H::Object>) -> *mut H {
    let object = Arc::into_raw(object);
    if H::KIND == Kind::Queue {
        // SAFETY: the objects of that kind are queues, and the new handle keeps this one alive.
        unsafe { &*object.cast::<queue::Queue>() }.add_handle();
    }
    object.cast_mut().cast()
}

/// Gives what `make` makes to the output called `name`, once that is known not to be null.
#[inline]
pub fn put<H: Handle>(
    output: Option<&mut *mut H>,
    name: &str,
    make: impl FnOnce() -> Result<Arc<H::Object>>,
) -> Result<()> {
    let output = required(output, name)?;
    *output = give(make()?);
    Ok(())
}

#[inline]
pub(super) fn give_handler(handler: Box<queue::Handler>) -> *mut oxsycl_handler {
    Box::into_raw(handler).cast()
}

/// A handler that has not ended. One that has belongs to its queue again.
#[inline]
fn open_handler(handler: Option<&oxsycl_handler>) -> Result<*mut queue::Handler> {
    let handler = checked(handler, Kind::Handler)?.cast::<queue::Handler>();
    // SAFETY: the tag shows that `give_handler` made it.
    unsafe { &*handler }.queue()?;
    Ok(handler.cast_mut())
}

/// # Safety
/// `handler` is null or a handle, which the caller gives up.
#[inline]
pub(super) unsafe fn take_handler(handler: *mut oxsycl_handler) -> Result<Box<queue::Handler>> {
    // SAFETY: the caller's promise.
    unsafe { Ok(Box::from_raw(open_handler(handler.as_ref())?)) }
}

/// The whole of an entry point that changes a handler.
#[inline]
pub(super) fn with_handler(
    handler: Option<&mut oxsycl_handler>,
    body: impl FnOnce(&mut queue::Handler) -> Result<()>,
) -> *mut oxsycl_error {
    // SAFETY: a handler serves one call at a time.
    entry(|| body(unsafe { &mut *open_handler(handler.as_deref())? }))
}

pub(super) fn read_handler(
    handler: Option<&oxsycl_handler>,
    body: impl FnOnce(&queue::Handler) -> Result<()>,
) -> *mut oxsycl_error {
    // SAFETY: a handler serves one call at a time.
    entry(|| body(unsafe { &*open_handler(handler)? }))
}

/// A handle for a callback to borrow.
pub fn lend<H: Handle>(object: &Arc<H::Object>) -> *const H {
    Arc::as_ptr(object).cast()
}

/// Takes over what a callback returned.
///
/// # Safety
/// `error` is null, or a handle whose count passes to us.
pub unsafe fn outcome(error: *mut oxsycl_error) -> Result<()> {
    // SAFETY: the caller's promise.
    match unsafe { error.as_ref() } {
        None => Ok(()),
        error => Err(Error(ManuallyDrop::into_inner(borrow(error)?))),
    }
}

/// The address of the object, once its tag is known to be of this kind.
#[inline]
fn checked<H>(handle: Option<&H>, kind: Kind) -> Result<*const c_void> {
    ensure!(
        handle.is_some(),
        Invalid,
        "{} handle is needed, but the one given is null; in C++, that is an object that is empty or was moved from",
        kind.name()
    );
    let object = handle.map_or(std::ptr::null(), std::ptr::from_ref).cast();
    // SAFETY: not null, and from C: see the module's comment.
    match unsafe { kind_of(object) } {
        Some(found) if found == kind => Ok(object),
        found => Err(mismatch(kind.name(), found)),
    }
}

/// # Safety
/// Eight bytes at `object` are readable.
#[inline]
pub(super) unsafe fn kind_of(object: *const c_void) -> Option<Kind> {
    // SAFETY: the caller's promise.
    Tag::kind_of(unsafe { object.cast::<u64>().read_unaligned() })
}

#[cold]
fn mismatch(wanted: &str, found: Option<Kind>) -> Error {
    match found.map(Kind::name) {
        Some(found) => error!(
            Invalid,
            "{wanted} handle is needed, but {found} handle was given"
        ),
        None => error!(
            Invalid,
            "{wanted} handle is needed, but the pointer given is no handle, or one that was released"
        ),
    }
}

/// Adds a count to any handle but a handler. Null is ignored; a bad handle is reported on
/// standard error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_handle_retain(handle: *const c_void) {
    // SAFETY: the caller's promise.
    reporting("oxsycl_handle_retain", || unsafe { recount(handle, true) })
}

/// Gives up a count of any handle but a handler. Null is ignored; a bad handle is reported on
/// standard error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_handle_release(handle: *const c_void) {
    let address = handle as usize;
    // SAFETY: the caller's promise.
    let release = move || unsafe { recount(address as *const c_void, false) };
    let release = move || reporting("oxsycl_handle_release", release);
    if process::is_interrupted() {
        process::run_after_signal(release);
    } else {
        release();
    }
}
