//! Buffers that are made from a backend's native memory.

use super::Buffer;
use crate::backend::{Counted, HostSide, Owner};
use crate::base::abi::BackendKind;
use crate::base::error::Result;
use crate::base::foreign::Foreign;
use crate::platform::{Block, Context, Platform};
use crate::scheduler::{self, Event, StreamSet};
use std::sync::Arc;

/// The native memory that a buffer was made from.
pub(super) struct ImportedMemory {
    native: usize,
    owner: Owner,
    /// Last, since memory is freed in its context.
    context: Arc<Context>,
}

impl Buffer {
    /// The native memory that it was made from, if any, and that memory's platform.
    pub fn origin(&self) -> Option<(&Arc<Platform>, usize)> {
        let imported = self.imported.get()?;
        Some((imported.context.platform(), imported.native))
    }

    /// A buffer with the memory's contents, which are there again when it ends, and its size.
    ///
    /// # Safety
    /// `native` is a valid allocation or memory object of `backend`. Unless that API counts
    /// references, it stays valid until `owner` is dropped.
    pub unsafe fn import(
        backend: BackendKind,
        native: usize,
        owner: Foreign,
        context: &Arc<Context>,
        available: Option<Arc<Event>>,
    ) -> Result<(Arc<Self>, usize)> {
        let (interop, device) = (context.platform().interop(backend)?, &context.devices[0]);
        let imported = Arc::new(ImportedMemory {
            native,
            // SAFETY: the caller vouches for the handles, and `interop` has checked the backend.
            owner: unsafe { context.keep(Counted::Memory, &[native], owner) }?,
            context: context.clone(),
        });
        // SAFETY: the caller's promise.
        let facts =
            unsafe { interop.describe_memory(&*context.backend, &*device.backend, native) }?;
        let streams = scheduler::transfer_streams(context, device)?;
        available.map_or(Ok(()), |event| event.wait())?;
        let buffer = if facts.is_address {
            // SAFETY: the driver has reported this size, and the owner keeps the allocation valid.
            let block = unsafe { Block::lent(native, facts.size, imported.owner.clone()) }?;
            Self::on_device(block, streams, context.clone())
        } else {
            Self::copy_of(imported.clone(), facts.size, streams)?
        };
        buffer.imported.get_or_init(|| imported);
        Ok((buffer, facts.size))
    }

    /// Kernels take addresses, which a memory object does not give.
    fn copy_of(
        memory: Arc<ImportedMemory>,
        size: usize,
        streams: Arc<StreamSet>,
    ) -> Result<Arc<Self>> {
        let copy = move |host| {
            let (ImportedMemory { native, .. }, platform) = (&*memory, &streams.device.platform);
            let interop = platform.interop(platform.kind)?;
            // SAFETY: both the block below and the buffer's final contents have the object's size.
            unsafe { interop.copy_memory(&*streams.first.backend, *native, host) }
        };
        let contents = Block::on_host(size, 0)?;
        copy(HostSide::Destination(contents.address))?;
        let buffer = Self::owning(contents);
        buffer.set_final_data(Some(Box::new(move |address, _| {
            copy(HostSide::Source(address))
        })));
        Ok(buffer)
    }
}
