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
    device: Option<(Arc<dyn backend::Context>, Arc<Device>)>,
}

impl Block {
    pub fn on_host(size: usize, alignment: usize) -> Result<Self> {
        let layout = layout(size, alignment)?;
        // SAFETY: the size is not zero.
        match unsafe { alloc::alloc(layout) } as usize {
            0 => Err(error!(
                MemoryAllocation,
                "the host has no room for a buffer of {size} bytes"
            )),
            address => Ok(Self {
                address,
                layout,
                device: None,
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
            device: Some((context.clone(), device.clone())),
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
        let Some((context, device)) = &self.device else {
            // SAFETY: allocated with this layout.
            return unsafe { alloc::dealloc(pointer, self.layout) };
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
