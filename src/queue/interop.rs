//! Sharing a queue, and the memory of its host tasks, with code that uses a backend's native API.

use super::{Queue, QueueOptions};
use crate::backend::{Counted, Object};
use crate::base::abi::BackendKind;
use crate::base::error::Result;
use crate::base::foreign::Foreign;
use crate::command::{HostCall, HostKind};
use crate::ensure;
use crate::memory::Accessor;
use crate::platform::{Context, Device, Kept};
use parking_lot::Mutex;
use std::cell::Cell;
use std::sync::Arc;

/// The memory objects of a queue's running host tasks, by the address of their accessor.
#[derive(Default)]
pub(super) struct Views(Mutex<Vec<(usize, Kept)>>);

thread_local! {
    /// The queue whose host task this thread is running, and for a native command its stream.
    static RUNNING: Cell<(*const Queue, Option<usize>)> = const { Cell::new((std::ptr::null(), None)) };
}

impl Queue {
    pub fn natives(&self, backend: BackendKind) -> Result<Vec<usize>> {
        let interop = self.context.platform().interop(backend)?;
        let (running, native_command) = RUNNING.get();
        let stream = match native_command {
            Some(index) if std::ptr::eq(running, self) => self.streams.get(index),
            None if std::ptr::eq(running, self) => self.streams.lend(),
            _ => {
                // The application orders its own work with the queue's through this one handle.
                self.streams.merge()?;
                self.streams.lend()
            }
        };
        interop.natives(Object::Stream(&*stream.backend))
    }

    /// What the native queue says of itself overrides `device` and `options`.
    ///
    /// # Safety
    /// `native` is a valid queue of `backend`. Unless that API counts references, it stays valid
    /// until `owner` is dropped.
    pub unsafe fn import(
        backend: BackendKind,
        native: usize,
        owner: Foreign,
        context: &Arc<Context>,
        device: Arc<Device>,
        mut options: QueueOptions,
    ) -> Result<Arc<Self>> {
        let interop = context.platform().interop(backend)?;
        // SAFETY: the caller's promise.
        let facts = unsafe { interop.describe_queue(&*context.backend, native) }?;
        let device = facts
            .device
            .map_or(Ok(device), |id| Device::import(backend, id))?;
        context.position(&device)?;
        options.in_order = facts.in_order.unwrap_or(options.in_order);
        options.profiling = facts.timed.unwrap_or(options.profiling);
        // SAFETY: the caller's promise.
        let stream =
            unsafe { interop.import_queue(&*context.backend, &*device.backend, native, owner) };
        options.stream = Some(stream?);
        let queue = Self::new(context.clone(), &device, options)?;
        queue.natives(backend).map(|_| queue)
    }

    /// What a host task of this queue passes to the native API for an accessor that it required.
    pub fn native_memory(&self, backend: BackendKind, accessor: &Accessor) -> Result<usize> {
        let (platform, address) = (self.context.platform(), accessor.address()?);
        let interop = platform.interop(backend)?;
        ensure!(
            !accessor.for_host_task && !accessor.is_on_host(),
            Invalid,
            "the accessor's data is on the host; use one with target::device"
        );
        let (key, mut views) = (std::ptr::from_ref(accessor).addr(), self.views.0.lock());
        if let Some((_, view)) = views.iter().find(|(owner, _)| *owner == key) {
            return Ok(view.native);
        }
        let size = accessor.range.len().max(1);
        // SAFETY: it is the accessor's memory on the device, which its running task holds.
        let view = unsafe { interop.open_view(&*self.context.backend, address, size) };
        let Some(native) = view? else {
            return Ok(address);
        };
        let (platform, kind) = (platform.clone(), Counted::Memory);
        views.push((
            key,
            Kept {
                platform,
                kind,
                native,
            },
        ));
        Ok(native)
    }

    /// Whether a native command that requires these accessors can run in stream order. Otherwise it
    /// runs as a host task, which gives the same results.
    pub(super) fn takes_native_commands(&self, required: &[Arc<Accessor>]) -> bool {
        // To close a memory object means to wait for it.
        let interop = self.context.platform().backend.interop();
        interop.is_some_and(|interop| required.is_empty() || !interop.has_views())
    }

    /// Calls a user's host function, and gives it what it needs of the native API.
    pub(super) fn run_task(
        &self,
        call: &HostCall<'_>,
        kind: HostKind,
        required: &[Arc<Accessor>],
        task: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let on_host = call.stream.is_none();
        // A task that makes no native call works all the same, so it runs even if this fails.
        let prepared = on_host.then(|| self.streams.first.backend.prepare_thread());
        // A task without an `interop_handle` can only call `get_native`, like any other code.
        let running = if kind == HostKind::Task {
            std::ptr::null()
        } else {
            self
        };
        let outer = RUNNING.replace((running, call.stream));
        let ran = task().and(prepared.unwrap_or(Ok(())));
        RUNNING.set(outer);
        match on_host && kind != HostKind::Task {
            true => ran.and(self.end_interop_task(required)),
            false => ran,
        }
    }

    /// A host task that works with the native API is done only when its native work is.
    fn end_interop_task(&self, required: &[Arc<Accessor>]) -> Result<()> {
        let of_task = |(key, _): &mut (usize, Kept)| {
            required.iter().any(|each| Arc::as_ptr(each).addr() == *key)
        };
        let views: Vec<_> = self.views.0.lock().extract_if(.., of_task).collect();
        self.streams.finish_lent()?;
        let (platform, stream) = (self.context.platform(), &*self.streams.first.backend);
        views.iter().try_for_each(|(_, view)| {
            // SAFETY: `open_view` made it, and `views` keeps it.
            unsafe {
                platform
                    .interop(platform.kind)?
                    .close_view(stream, view.native)
            }
        })
    }
}
