//! Keeps the device memory of buffers that have ended, and of scratch blocks, for the next ones.
//!
//! A driver's allocation and free cost more than a small kernel, and some drivers stop all launches
//! during a free. So freed blocks wait here. A pool is bounded, and every pool of a platform is
//! emptied when an allocation there fails.

use super::{Device, Platform};
use crate::backend;
use crate::base::abi::{Aspect, DeviceInfo, UsmKind};
use crate::base::error::Result;
use crate::base::{trace, weak_list};
use parking_lot::Mutex;
use std::alloc::Layout;
use std::collections::VecDeque;
use std::sync::{Arc, OnceLock, Weak};

/// A pool holds at most this many bytes, and at most this part of its device's memory.
const MOST_BYTES: usize = 512 << 20;
const SHARE_OF_DEVICE: usize = 32;
/// This bound keeps a search of the pool short.
const MOST_BLOCKS: usize = 256;
const SMALLEST_BLOCK: usize = 512;

/// The free blocks of one device in one context.
pub struct BlockPool {
    free: Mutex<FreeBlocks>,
    limit: usize,
    kind: UsmKind,
    pinned: OnceLock<Arc<Self>>,
    pub device: Arc<Device>,
    pub context: Arc<dyn backend::Context>,
}

#[derive(Default)]
struct FreeBlocks {
    /// The address and class of each, with the one that has waited longest first.
    blocks: VecDeque<(usize, SizeClass)>,
    bytes: usize,
}

/// Blocks of the same class can replace each other.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct SizeClass {
    size: usize,
    alignment: usize,
}

/// Keeps unused memory, and can give it up when an allocation fails.
pub trait MemoryCache: Send + Sync {
    /// Frees what it keeps on this platform, and returns whether there was any. The caller may hold
    /// the locks of a queue, its buffers and a stream.
    fn empty(&self, platform: &Arc<Platform>) -> bool;
}

static CACHES: Mutex<Vec<Weak<dyn MemoryCache>>> = Mutex::new(Vec::new());

impl MemoryCache for BlockPool {
    fn empty(&self, platform: &Arc<Platform>) -> bool {
        Arc::ptr_eq(&self.device.platform, platform) && self.shrink_to(0)
    }
}

impl BlockPool {
    pub(super) fn new(context: &Arc<dyn backend::Context>, device: &Arc<Device>) -> Arc<Self> {
        Self::of_kind(context, device, UsmKind::Device)
    }

    /// A second pool, of host memory that the device can use. It is `None` if there is no such memory.
    pub fn pinned(&self) -> Option<&Arc<Self>> {
        let make = || Self::of_kind(&self.context, &self.device, UsmKind::Host);
        (self.device.has(Aspect::UsmHostAllocations)).then(|| self.pinned.get_or_init(make))
    }

    fn of_kind(
        context: &Arc<dyn backend::Context>,
        device: &Arc<Device>,
        kind: UsmKind,
    ) -> Arc<Self> {
        let memory = device.number(DeviceInfo::GlobalMemSize).unwrap_or(0) as usize;
        let pool = Arc::new(Self {
            free: Mutex::default(),
            limit: MOST_BYTES.min(memory / SHARE_OF_DEVICE),
            kind,
            pinned: OnceLock::new(),
            device: device.clone(),
            context: context.clone(),
        });
        Self::empty_with_pools(Arc::downgrade(&pool) as _);
        pool
    }

    /// Has `empty_all` empty this cache too, for as long as it lives.
    pub fn empty_with_pools(cache: Weak<dyn MemoryCache>) {
        weak_list::push(&mut CACHES.lock(), cache);
    }

    /// Returns the address of a block that has room for `layout`, and the block's class.
    pub(super) fn take(&self, layout: Layout) -> Result<(usize, SizeClass)> {
        let class = SizeClass {
            size: self.rounded(layout.size()),
            alignment: layout.align(),
        };
        let mut free = self.free.lock();
        let found = free.blocks.iter().rposition(|(_, other)| *other == class);
        if let Some(block) = found.and_then(|index| free.blocks.remove(index)) {
            free.bytes -= class.size;
            return Ok(block);
        }
        drop(free);
        let (device, SizeClass { size, .. }) = (self.owner(), class);
        let allocate = || {
            self.context
                .allocate(device, self.kind, size, class.alignment)
        };
        let pointer = match allocate() {
            Err(_) if Self::empty_all(&self.device.platform) => allocate(),
            allocated => allocated,
        }?;
        Ok((pointer as usize, class))
    }

    /// Host memory belongs to no device.
    fn owner(&self) -> Option<&dyn backend::Device> {
        (self.kind == UsmKind::Device).then_some(&*self.device.backend)
    }

    /// There are eight classes between two powers of two, so less than an eighth is wasted.
    fn rounded(&self, size: usize) -> usize {
        match self.keeps(size) {
            true => size.next_multiple_of(SMALLEST_BLOCK.max((1 << size.ilog2()) / 8)),
            false => size,
        }
    }

    fn keeps(&self, size: usize) -> bool {
        size <= self.limit / 2
    }

    /// # Safety
    /// `take` gave this block, and nothing uses it any more.
    pub(super) unsafe fn give_back(&self, address: usize, class: SizeClass) {
        if !self.keeps(class.size) {
            // SAFETY: the caller's promise.
            return unsafe { self.free_block(address, class) };
        }
        let mut free = self.free.lock();
        free.blocks.push_back((address, class));
        free.bytes += class.size;
        drop(free);
        self.shrink_to(self.limit);
    }

    /// Frees the oldest blocks. Returns whether there were any to free.
    fn shrink_to(&self, bytes: usize) -> bool {
        let excess = || {
            let mut free = self.free.lock();
            let too_full = free.bytes > bytes || free.blocks.len() > MOST_BLOCKS;
            let (address, class) = free.blocks.pop_front_if(|_| too_full)?;
            free.bytes -= class.size;
            Some((address, class))
        };
        // SAFETY: the blocks in the pool are unused.
        let free = |(address, class)| unsafe { self.free_block(address, class) };
        std::iter::from_fn(excess).map(free).count() > 0
    }

    /// Gives the free blocks of all the platform's pools back to the driver. Returns whether there
    /// were any.
    #[cold]
    pub(super) fn empty_all(platform: &Arc<Platform>) -> bool {
        let caches = Vec::from_iter(CACHES.lock().iter().filter_map(Weak::upgrade));
        caches.iter().filter(|cache| cache.empty(platform)).count() > 0
    }

    /// # Safety
    /// As for `give_back`.
    unsafe fn free_block(&self, address: usize, SizeClass { size, .. }: SizeClass) {
        // SAFETY: the caller's promise.
        let freed = unsafe { (self.context).free(self.owner(), self.kind, address as _, size) };
        if let Err(error) = freed {
            let device = &self.device;
            trace::report(format_args!(
                "memory on {device} could not be freed: {error}"
            ));
        }
    }
}

impl Drop for BlockPool {
    fn drop(&mut self) {
        self.shrink_to(0);
    }
}
