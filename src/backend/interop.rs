//! Handles of a backend's native API, going out to the application and coming in from it.

use super::{Context, Device, Kernel, Marker, Program, Stream};
use crate::error;
use crate::error::{Error, Result};
use crate::foreign::Foreign;
use std::sync::Arc;

#[derive(Clone, Copy)]
pub enum Object<'a> {
    Platform,
    Device(&'a dyn Device),
    Context(&'a dyn Context),
    /// From then on, its work follows whatever the application adds natively, and `finish` waits for that too.
    Stream(&'a dyn Stream),
    Marker(&'a dyn Marker),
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

/// What a native queue says of itself.
#[derive(Default)]
pub struct QueueFacts {
    pub device: Option<usize>,
    pub in_order: Option<bool>,
    pub timed: Option<bool>,
}

/// A handle from the application is trusted to be of the kind that it says, and alive. An `owner`
/// is dropped after the backend's last use of the handle.
pub trait Interop {
    /// They stay valid for as long as the object lives.
    fn natives(&self, object: Object<'_>) -> Result<Vec<usize>>;

    fn retain(&self, _kind: Counted, _native: usize) -> Result<()> {
        Ok(())
    }
    fn release(&self, _kind: Counted, _native: usize) {}

    /// The devices of a native context, or none if it cannot tell.
    fn devices_of(&self, context: usize) -> Result<Vec<usize>>;
    fn import_context(
        &self,
        native: usize,
        devices: &[&dyn Device],
        owner: Foreign,
    ) -> Result<Arc<dyn Context>>;

    /// Fails if the queue is known to be of another context.
    fn describe_queue(&self, context: &dyn Context, native: usize) -> Result<QueueFacts>;
    fn import_queue(
        &self,
        context: &dyn Context,
        device: &dyn Device,
        native: usize,
        owner: Foreign,
    ) -> Result<Box<dyn Stream>>;

    fn wait_for_event(&self, native: usize) -> Result<()>;

    /// A memory object over a stretch of a device's memory, which the caller releases after
    /// `close_view`. `None` if the native API takes addresses.
    fn open_view(&self, _: &dyn Context, _address: usize, _size: usize) -> Result<Option<usize>> {
        Ok(None)
    }
    /// Waits until what the stream wrote to the view is at the view's address.
    fn close_view(&self, _stream: &dyn Stream, _view: usize) -> Result<()> {
        Ok(())
    }

    fn memory_size(&self, _native: usize) -> Result<usize> {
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

fn no_memory_objects() -> Error {
    error!(
        FeatureNotSupported,
        "this backend has no memory objects to make a buffer from; its pointers work as USM"
    )
}
