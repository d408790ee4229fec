//! Unified shared memory: a context's allocations, by address.

use super::{BlockPool, Context, Device};
use crate::base::abi::{Aspect, DeviceInfo, UsmKind};
use crate::base::error::Result;
use crate::base::reserve;
use crate::{backend, ensure, error};
use parking_lot::RwLock;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Enough for any vector type.
const ALIGNMENT: usize = 128;

#[derive(Default)]
pub struct Allocations {
    live: RwLock<BTreeMap<usize, Allocation>>,
    made: AtomicU64,
}

impl Allocations {
    /// How many there have ever been.
    #[inline]
    pub fn made(&self) -> u64 {
        self.made.load(Relaxed)
    }
}

pub struct Allocation {
    pub address: usize,
    /// It counts the context's allocations up to this one. The first is 1.
    pub number: u64,
    pub size: usize,
    /// For a stream-ordered allocation, the size that was asked for. Its block may be larger.
    pub pooled: Option<usize>,
    kind: UsmKind,
    device: Option<Arc<Device>>,
}

impl Allocation {
    /// How many of its bytes the application may use.
    fn extent(&self) -> usize {
        self.pooled.unwrap_or(self.size)
    }

    /// Gives the memory back to the driver.
    ///
    /// # Safety
    /// It was allocated in `context`, and no command can use it any more.
    pub unsafe fn free(self, context: &dyn backend::Context) -> Result<()> {
        let device = self.device.as_ref().map(|device| &*device.backend);
        // SAFETY: the caller's promise, and these are the arguments that it was allocated with.
        unsafe { context.free(device, self.kind, self.address as *mut u8, self.size) }
    }
}

impl Context {
    /// Returns null for a size of 0. If the driver has no room, `make_room` may free some memory,
    /// and returns whether it is worth trying again.
    pub fn allocate(
        &self,
        device: Option<Arc<Device>>,
        kind: UsmKind,
        size: usize,
        alignment: usize,
        make_room: impl FnOnce() -> bool,
    ) -> Result<*mut u8> {
        let (aspect, name) = match kind {
            UsmKind::Host => (Aspect::UsmHostAllocations, "host"),
            UsmKind::Device => (Aspect::UsmDeviceAllocations, "device"),
            UsmKind::Shared => (Aspect::UsmSharedAllocations, "shared"),
            UsmKind::Unknown => {
                return Err(error!(Invalid, "ask for host, device or shared memory"));
            }
        };
        let device = device.filter(|_| kind != UsmKind::Host);
        let devices = match &device {
            Some(device) => std::slice::from_ref(&self.devices[self.position(device)?]),
            None if kind == UsmKind::Host => &self.devices,
            None => return Err(error!(Invalid, "{name} memory needs a device")),
        };
        ensure!(
            devices.iter().any(|device| device.has(aspect)),
            FeatureNotSupported,
            "{} has no {name} memory; check aspect::usm_{name}_allocations first",
            devices[0]
        );
        ensure!(
            alignment == 0 || alignment.is_power_of_two(),
            MemoryAllocation,
            "an alignment must be a power of two, not {alignment}"
        );
        if size == 0 {
            return Ok(std::ptr::null_mut());
        }
        if let Some(device) = device.as_ref().filter(|_| kind == UsmKind::Device) {
            let memory = device.number(DeviceInfo::GlobalMemSize)?;
            ensure!(
                size as u64 <= memory,
                MemoryAllocation,
                "{size} bytes are more than the {memory} that {device} has"
            );
        }
        let alignment = alignment.max(ALIGNMENT);
        ensure!(
            std::alloc::Layout::from_size_align(size, alignment).is_ok(),
            MemoryAllocation,
            "{size} bytes are more than any memory can hold"
        );
        let backend_device = device.as_ref().map(|device| &*device.backend);
        let allocate = || {
            reserve::check()?;
            self.backend.allocate(backend_device, kind, size, alignment)
        };
        let pointer = match allocate() {
            Err(_) if BlockPool::empty_all(self.platform()) | make_room() => allocate(),
            allocated => allocated,
        }?;
        let allocation = Allocation {
            address: pointer as usize,
            number: self.allocations.made.fetch_add(1, Relaxed) + 1,
            size,
            pooled: None,
            kind,
            device,
        };
        self.insert_allocation(allocation);
        Ok(pointer)
    }

    pub fn insert_allocation(&self, allocation: Allocation) {
        (self.allocations.live.write()).insert(allocation.address, allocation);
    }

    /// Removes the allocation that starts at `address` from the context. The caller frees it.
    pub fn remove_allocation(&self, address: usize) -> Result<Allocation> {
        let allocation = self.allocations.live.write().remove(&address);
        allocation.ok_or_else(|| {
            error!(
                Invalid,
                "{address:#x} is not the start of an allocation of this context; it was freed \
                 already, or belongs to another context"
            )
        })
    }

    fn find<T>(&self, address: usize, read: impl FnOnce(usize, &Allocation) -> T) -> Option<T> {
        let allocations = self.allocations.live.read();
        let (start, allocation) = allocations.range(..=address).next_back()?;
        (address - start < allocation.extent()).then(|| read(address - start, allocation))
    }

    pub fn kind_of(&self, address: usize) -> UsmKind {
        self.find(address, |_, allocation| allocation.kind)
            .unwrap_or(UsmKind::Unknown)
    }

    pub fn is_pooled(&self, address: usize) -> bool {
        self.find(address, |_, allocation| allocation.pooled.is_some()) == Some(true)
    }

    /// For host memory, the context's first device.
    pub fn device_of(&self, address: usize) -> Result<Arc<Device>> {
        let device = self.find(address, |_, allocation| allocation.device.clone());
        let device = device.ok_or_else(|| {
            error!(
                Invalid,
                "{address:#x} is not in an allocation of this context"
            )
        })?;
        Ok(device.unwrap_or_else(|| self.devices[0].clone()))
    }

    /// Refuses a stretch that starts in an allocation and runs past its end.
    pub fn check_extent(&self, address: usize, size: usize, what: &str) -> Result<UsmKind> {
        let found = self.find(address, |offset, allocation| {
            (offset, allocation.extent(), allocation.kind)
        });
        let Some((offset, whole, kind)) = found else {
            return Ok(UsmKind::Unknown);
        };
        ensure!(
            size <= whole - offset,
            Invalid,
            "the {what} is {size} bytes at offset {offset} of an allocation that has only {whole}"
        );
        Ok(kind)
    }
}
