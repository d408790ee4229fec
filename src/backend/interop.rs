//! Handles of a backend's native API, going out to the application and coming in from it.

use super::{Context, Device, Kernel, NativeEvent, Program, Stream};
use crate::base::abi::BundleState;
use crate::base::error::{Error, Result};
use crate::base::foreign::Foreign;
use crate::error;
use std::sync::Arc;

#[derive(Clone, Copy)]
pub enum Object<'a> {
    Platform,
    Device(&'a dyn Device),
    Context(&'a dyn Context),
    /// Once a stream's handle has been given out, its later commands run after whatever the
    /// application adds natively, and `finish` waits for that work too.
    Stream(&'a dyn Stream),
    Event(&'a dyn NativeEvent),
    Program(&'a dyn Program),
    Kernel(&'a dyn Kernel),
}

/// The kinds of native object that may have a count of references.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Counted {
    Device,
    Context,
    Queue,
    Event,
    Program,
    Kernel,
    Memory,
}

/// The properties of a native queue, as far as its driver can report them.
#[derive(Default)]
pub struct QueueFacts {
    pub device: Option<usize>,
    pub in_order: Option<bool>,
    pub timed: Option<bool>,
}

/// The properties of native memory, as its driver reports them.
pub struct MemoryFacts {
    pub size: usize,
    /// The handle is an address that kernels can use, and not a memory object.
    pub is_address: bool,
}

/// Keeps some of the application's handles alive. It may be dropped with any lock held.
pub type Owner = Arc<dyn Send + Sync>;

/// A backend's exchange of handles. An `owner` is dropped after the backend's last use of the handle.
///
/// # Safety
/// For the unsafe methods: each native handle is alive and of the stated kind, and each address is
/// that of memory of the context.
#[allow(clippy::missing_safety_doc)]
pub trait Interop {
    /// The object's native handles. They stay valid for as long as the object lives.
    fn natives(&self, object: Object<'_>) -> Result<Vec<usize>>;

    unsafe fn retain(&self, _kind: Counted, _native: usize) -> Result<()> {
        Ok(())
    }
    unsafe fn release(&self, _kind: Counted, _native: usize) {}

    /// The devices of a native context, or none if the driver cannot list them.
    unsafe fn devices_of(&self, context: usize) -> Result<Vec<usize>>;
    unsafe fn import_context(
        &self,
        native: usize,
        devices: &[&dyn Device],
        owner: Foreign,
    ) -> Result<Arc<dyn Context>>;

    /// Fails if the queue is known to be of another context.
    unsafe fn describe_queue(&self, context: &dyn Context, native: usize) -> Result<QueueFacts>;
    unsafe fn import_queue(
        &self,
        context: &dyn Context,
        device: &dyn Device,
        native: usize,
        owner: Foreign,
    ) -> Result<Box<dyn Stream>>;

    unsafe fn wait_for_event(&self, native: usize) -> Result<()>;
    /// Whether the event may be one that completes only if the application signals it.
    unsafe fn may_need_signal(&self, native: usize) -> Result<bool>;

    /// Whether the native API takes memory objects, which `open_view` makes, and not addresses.
    fn has_views(&self) -> bool {
        false
    }
    /// A memory object over a stretch of a device's memory, which the caller releases after
    /// `close_view`. `None` if the native API takes addresses.
    unsafe fn open_view(
        &self,
        _: &dyn Context,
        _address: usize,
        _size: usize,
    ) -> Result<Option<usize>> {
        Ok(None)
    }
    /// Waits until what the stream wrote to the view is at the view's address.
    unsafe fn close_view(&self, _stream: &dyn Stream, _view: usize) -> Result<()> {
        Ok(())
    }

    /// How far a program has been built for the device. Fails if it is of another context.
    unsafe fn program_state(
        &self,
        _: &dyn Context,
        _: &dyn Device,
        _: usize,
    ) -> Result<BundleState> {
        Err(no_programs())
    }
    /// Takes a program to the object state, unless it is there or beyond.
    unsafe fn compile_program(
        &self,
        _: &dyn Context,
        _: &dyn Device,
        _native: usize,
    ) -> Result<()> {
        Ok(())
    }
    /// Returns one program for each native program that is an executable already, and one more that
    /// links all the others.
    unsafe fn import_programs(
        &self,
        _: &dyn Context,
        _: &dyn Device,
        _natives: &[usize],
        _: &Owner,
    ) -> Result<Vec<Arc<dyn Program>>> {
        Err(no_programs())
    }
    /// Wraps a native kernel in a program that has no other kernel. `programs` are those of the
    /// bundle that came with it, if any.
    unsafe fn import_kernel(
        &self,
        _: &dyn Context,
        _: &dyn Device,
        _native: usize,
        _programs: &[usize],
        _: &Owner,
    ) -> Result<Arc<dyn Program>> {
        Err(no_programs())
    }

    /// Fails unless a buffer of the context can be made from it.
    unsafe fn describe_memory(
        &self,
        _: &dyn Context,
        _: &dyn Device,
        _: usize,
    ) -> Result<MemoryFacts> {
        Err(no_memory_objects())
    }
    /// Copies the whole of a memory object to or from the host, and waits for that.
    ///
    /// # Safety
    /// `host` has as many bytes as the object.
    unsafe fn copy_memory(&self, _: &dyn Stream, _native: usize, _host: HostSide) -> Result<()> {
        Err(no_memory_objects())
    }
}

#[derive(Clone, Copy)]
pub enum HostSide {
    Source(usize),
    Destination(usize),
}

fn no_programs() -> Error {
    error!(
        FeatureNotSupported,
        "this backend takes no native program or kernel; build the code with \
         create_kernel_bundle_from_source"
    )
}

fn no_memory_objects() -> Error {
    error!(
        FeatureNotSupported,
        "this backend has no memory objects to make a buffer from; its pointers work as USM"
    )
}
