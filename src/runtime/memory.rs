//! Memory that the library owns.

use super::Device;
use crate::abi::UsmKind;
use crate::error::Result;
use crate::{backend, error, trace};
use std::alloc::{self, Layout};
use std::sync::Arc;

/// Enough for any vector type, and no two blocks share a cache line.
const ALIGNMENT: usize = 128;

/// Dropping it frees it, so no device may be using it by then.
pub(super) struct Block {
    pub address: usize,
    layout: Layout,
    source: Source,
}

enum Source {
    Host,
    Device(Arc<dyn backend::Context>, Arc<Device>),
    Application { _owner: backend::Owner },
}

impl Block {
    pub fn on_host(size: usize, alignment: usize) -> Result<Self> {
        let layout = layout(size, alignment)?;
        backend::ensure_host_can_hold(size)?;
        // SAFETY: the size is not zero.
        match unsafe { alloc::alloc(layout) } as usize {
            0 => Err(error!(
                MemoryAllocation,
                "the host has no room for a buffer of {size} bytes"
            )),
            address => Ok(Self {
                address,
                layout,
                source: Source::Host,
            }),
        }
    }

    pub fn on_device(
        context: &Arc<dyn backend::Context>,
        device: &Arc<Device>,
        size: usize,
        alignment: usize,
    ) -> Result<Self> {
        let layout = layout(size, alignment)?;
        let address = context.allocate(
            Some(&*device.backend),
            UsmKind::Device,
            layout.size(),
            layout.align(),
        )?;
        Ok(Self {
            address: address as usize,
            layout,
            source: Source::Device(context.clone(), device.clone()),
        })
    }

    /// The application's memory, which `owner` frees if anything is to.
    pub fn lent(address: usize, size: usize, owner: backend::Owner) -> Result<Self> {
        Ok(Self {
            address,
            layout: layout(size, 0)?,
            source: Source::Application { _owner: owner },
        })
    }

    pub fn size(&self) -> usize {
        self.layout.size()
    }
}

fn layout(size: usize, alignment: usize) -> Result<Layout> {
    Layout::from_size_align(size.max(1), alignment.max(ALIGNMENT)).map_err(|_| {
        error!(
            MemoryAllocation,
            "{size} bytes are more than any memory can hold"
        )
    })
}

impl Drop for Block {
    fn drop(&mut self) {
        let pointer = self.address as *mut u8;
        let (context, device) = match &self.source {
            // SAFETY: allocated with this layout.
            Source::Host => return unsafe { alloc::dealloc(pointer, self.layout) },
            Source::Device(context, device) => (context, device),
            Source::Application { .. } => return,
        };
        // SAFETY: allocated with these arguments, and unused, as the type demands.
        let freed = unsafe {
            context.free(
                Some(&*device.backend),
                UsmKind::Device,
                pointer,
                self.size(),
            )
        };
        if let Err(error) = freed {
            trace::report(format_args!(
                "memory on {device} could not be freed: {error}"
            ));
        }
    }
}
