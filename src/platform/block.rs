//! Memory that the library owns.

use super::BlockPool;
use crate::base::error::Result;
use crate::platform::block_pool::SizeClass;
use crate::{backend, error};
use std::alloc::{self, Layout};
use std::sync::Arc;

/// Enough for any vector type, and no two blocks share a cache line.
const ALIGNMENT: usize = 128;

/// Dropping it frees it or gives it back to its pool, so no device may be using it by then.
pub struct Block {
    pub address: usize,
    layout: Layout,
    source: Source,
}

enum Source {
    Host,
    Pool(Arc<BlockPool>, SizeClass),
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

    pub fn on_device(pool: &Arc<BlockPool>, size: usize, alignment: usize) -> Result<Self> {
        let layout = layout(size, alignment)?;
        let (address, class) = pool.take(layout)?;
        Ok(Self {
            address,
            layout,
            source: Source::Pool(pool.clone(), class),
        })
    }

    /// The application's memory, which `owner` frees if anything is to.
    ///
    /// # Safety
    /// `address` is that of `size` bytes of memory, which stay valid until `owner` is dropped.
    pub unsafe fn lent(address: usize, size: usize, owner: backend::Owner) -> Result<Self> {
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
        match &self.source {
            // SAFETY: allocated with this layout.
            Source::Host => unsafe { alloc::dealloc(self.address as *mut u8, self.layout) },
            // SAFETY: the pool gave it for this class, and it is unused, as the type demands.
            Source::Pool(pool, class) => unsafe { pool.give_back(self.address, *class) },
            Source::Application { .. } => {}
        }
    }
}
