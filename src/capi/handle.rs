//! Handles: the only place that casts between them and the objects behind them.
//!
//! A handle is the pointer inside an `Arc`, or for a handler inside a `Box`. It is *live* if the
//! library gave it out and its object still exists. A live handle may be of any kind, because the
//! tag at the start of the object is checked before the cast. That check also catches most pointers
//! that are not live, but only as a courtesy: passing one is undefined behaviour.

use super::args::required;
use super::entry::{entry, reporting};
use crate::base::error::{Error, Failure, Result};
use crate::base::tag::{Kind, Tag};
use crate::{ensure, error, memory, platform, process, program, queue, scheduler};
use std::ffi::c_void;
use std::mem::ManuallyDrop;
use std::sync::Arc;

/// The content of every handle type. Rust only ever holds raw pointers to those types.
struct Opaque;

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
/// Keeps the USM that commands free, for the commands that allocate. Since 1.1.
pub struct oxsycl_memory_pool(Opaque);
/// A kernel argument that can be changed after it is recorded into graphs. Since 1.1.
pub struct oxsycl_dynamic_parameter(Opaque);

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
        /// `handle` is null or live, and a release gives up a count that the caller has.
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
    oxsycl_memory_pool: MemoryPool => queue::usm::MemoryPool,
    oxsycl_dynamic_parameter: DynamicParameter => queue::DynamicParameter,
}

/// An `Arc` that does not own a count. It must not outlive the call that was given the handle.
pub type Borrowed<T> = ManuallyDrop<Arc<T>>;

/// Gives the object behind a handle, for the length of the call.
///
/// # Safety
/// `handle` is null or live, and stays so while the result is used.
#[inline]
pub unsafe fn borrow<H: Handle>(handle: *const H) -> Result<Borrowed<H::Object>> {
    // SAFETY: a live handle with this tag is the pointer inside an `Arc<H::Object>`.
    unsafe {
        check_kind(handle.cast(), H::KIND)?;
        Ok(ManuallyDrop::new(Arc::from_raw(handle.cast())))
    }
}

/// Gives the object behind a handle with a count of its own, so that it can be kept.
///
/// # Safety
/// `handle` is null or live.
pub unsafe fn share<H: Handle>(handle: *const H) -> Result<Arc<H::Object>> {
    // SAFETY: the borrow ends before this function returns.
    Ok(Arc::clone(&*unsafe { borrow(handle) }?))
}

/// Like [`share`], but a null handle gives `None` instead of an error.
///
/// # Safety
/// `handle` is null or live.
pub unsafe fn share_optional<H: Handle>(handle: *const H) -> Result<Option<Arc<H::Object>>> {
    // SAFETY: `share` has the same contract.
    (!handle.is_null())
        .then(|| unsafe { share(handle) })
        .transpose()
}

/// # Safety
/// `handles` is null or points at `count` handles, each of which is null or live.
pub unsafe fn share_all<H: Handle>(
    handles: *const *const H,
    count: usize,
    name: &str,
) -> Result<Vec<Arc<H::Object>>> {
    // SAFETY: the contract covers both the array and its items.
    unsafe {
        let handles = super::args::slice(handles, count, name)?;
        handles.iter().map(|&handle| share(handle)).collect()
    }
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

/// Gives the handler behind a handle. It refuses one that has ended, which its queue keeps for reuse.
///
/// # Safety
/// `handler` is null or live, and no other call is using it.
#[inline]
unsafe fn open_handler(handler: *const oxsycl_handler) -> Result<*mut queue::Handler> {
    let object = handler.cast::<queue::Handler>();
    // SAFETY: a live handle with this tag came from `give_handler`.
    unsafe {
        check_kind(handler.cast(), Kind::Handler)?;
        (*object).queue()?;
    }
    Ok(object.cast_mut())
}

/// # Safety
/// As for [`open_handler`], and the caller gives the handle up.
#[inline]
pub(super) unsafe fn take_handler(handler: *mut oxsycl_handler) -> Result<Box<queue::Handler>> {
    // SAFETY: the pointer came from `Box::into_raw`, and the caller does not use it again.
    unsafe { Ok(Box::from_raw(open_handler(handler)?)) }
}

/// Runs the body of an entry point that changes a handler.
///
/// # Safety
/// As for [`open_handler`].
#[inline]
pub(super) unsafe fn with_handler(
    handler: *mut oxsycl_handler,
    body: impl FnOnce(&mut queue::Handler) -> Result<()>,
) -> *mut oxsycl_error {
    // SAFETY: no other call is using the handler, so this reference is the only one.
    entry(|| body(unsafe { &mut *open_handler(handler)? }))
}

/// Runs the body of an entry point that only reads a handler.
///
/// # Safety
/// As for [`open_handler`].
pub(super) unsafe fn read_handler(
    handler: *const oxsycl_handler,
    body: impl FnOnce(&queue::Handler) -> Result<()>,
) -> *mut oxsycl_error {
    // SAFETY: no other call is using the handler, so nothing changes it meanwhile.
    entry(|| body(unsafe { &*open_handler(handler)? }))
}

/// Makes a handle that owns no count, for C code to borrow.
pub fn lend<H: Handle>(object: &Arc<H::Object>) -> *const H {
    Arc::as_ptr(object).cast()
}

/// Turns the error handle that a callback returned into a `Result`.
///
/// # Safety
/// `error` is null or live, and its count passes to the library.
pub unsafe fn outcome(error: *mut oxsycl_error) -> Result<()> {
    if error.is_null() {
        return Ok(());
    }
    // SAFETY: the count is ours now, so the `Arc` may outlive the call.
    Err(Error(ManuallyDrop::into_inner(unsafe { borrow(error) }?)))
}

/// Fails if the handle is null or of another kind.
///
/// # Safety
/// `handle` is null or live.
#[inline]
unsafe fn check_kind(handle: *const c_void, kind: Kind) -> Result<()> {
    ensure!(
        !handle.is_null(),
        Invalid,
        "{} handle is needed, but the one given is null; in C++, that is an object that is empty or was moved from",
        kind.name()
    );
    // SAFETY: it is not null, so it is live.
    match unsafe { kind_of(handle) } {
        Some(found) if found == kind => Ok(()),
        found => Err(mismatch(kind.name(), found)),
    }
}

/// # Safety
/// `handle` is live.
#[inline]
pub(super) unsafe fn kind_of(handle: *const c_void) -> Option<Kind> {
    // SAFETY: every object behind a handle starts with its tag.
    Tag::kind_of(unsafe { handle.cast::<u64>().read_unaligned() })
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
    // SAFETY: the header requires a handle that is null or live.
    reporting("oxsycl_handle_retain", || unsafe { recount(handle, true) })
}

/// Gives up a count of any handle but a handler. Null is ignored; a bad handle is reported on
/// standard error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_handle_release(handle: *const c_void) {
    let address = handle as usize;
    // SAFETY: the header requires a handle that is null or live, and the caller gives its count up.
    let release = move || unsafe { recount(address as *const c_void, false) };
    let release = move || reporting("oxsycl_handle_release", release);
    if process::is_interrupted() {
        process::run_after_signal(release);
    } else {
        release();
    }
}
