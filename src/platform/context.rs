//! Devices of one platform that share allocations and built code.

use super::{BlockPool, Device, PinnedSlots, Platform, Variables};
use crate::base::error::{Error, Result};
use crate::base::reserve;
use crate::base::tag::{Kind, Tag};
use crate::platform::usm::Allocations;
use crate::{backend, ensure};
use parking_lot::Mutex;
use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Is given asynchronous errors. What it returns goes to whoever asked for them.
pub type AsyncHandler = Arc<dyn Fn(&[Error]) -> Result<()> + Send + Sync>;

#[repr(C)]
pub struct Context {
    tag: Tag,
    /// It identifies the context. Unlike an address, it is never used again.
    pub serial: u64,
    /// See [`Context::attached`].
    attachments: Mutex<Vec<Arc<dyn Any + Send + Sync>>>,
    pub allocations: Allocations,
    /// For each device.
    variables: Vec<Arc<Variables>>,
    /// For each device.
    pools: Vec<Arc<BlockPool>>,
    pub pinned: Arc<PinnedSlots>,
    pub devices: Vec<Arc<Device>>,
    pub handler: Option<AsyncHandler>,
    /// Last, since it outlives what was made in it.
    pub backend: Arc<dyn backend::Context>,
}

impl Context {
    pub fn new(given: Vec<Arc<Device>>, handler: Option<AsyncHandler>) -> Result<Arc<Self>> {
        Self::made_by(given, handler, |platform, devices| {
            platform.backend.create_context(devices)
        })
    }

    pub fn made_by(
        given: Vec<Arc<Device>>,
        handler: Option<AsyncHandler>,
        make: impl FnOnce(&Platform, &[&dyn backend::Device]) -> Result<Arc<dyn backend::Context>>,
    ) -> Result<Arc<Self>> {
        ensure!(
            !given.is_empty(),
            Invalid,
            "a context needs at least one device"
        );
        reserve::check()?;
        let mut devices: Vec<Arc<Device>> = Vec::new();
        for device in &given {
            ensure!(
                Arc::ptr_eq(&device.platform, &given[0].platform),
                Invalid,
                "{} and {device} are on different platforms; make a context for each",
                given[0]
            );
            if !devices.iter().any(|known| Arc::ptr_eq(known, device)) {
                devices.push(device.clone());
            }
        }
        let natives: Vec<_> = devices.iter().map(|device| &*device.backend).collect();
        let backend = make(&devices[0].platform, &natives)?;
        static NEXT_SERIAL: AtomicU64 = AtomicU64::new(0);
        let pool_of = |device| BlockPool::new(&backend, device);
        let pools = Vec::from_iter(devices.iter().map(pool_of));
        Ok(Arc::new(Self {
            tag: Tag::new(Kind::Context),
            serial: NEXT_SERIAL.fetch_add(1, Relaxed),
            attachments: Mutex::default(),
            allocations: Allocations::default(),
            variables: pools.iter().map(Variables::new).collect(),
            pools,
            pinned: PinnedSlots::new(&backend),
            devices,
            handler,
            backend,
        }))
    }

    /// The context's one value of type `T`, which `make` makes on first use. This is how the layers
    /// above keep state that ends with the context, such as its built programs. The value must not
    /// hold the context, or neither would ever be dropped.
    pub fn attached<T: Any + Send + Sync>(&self, make: impl FnOnce() -> T) -> Arc<T> {
        let mut all = self.attachments.lock();
        let known = all.iter().find_map(|each| each.clone().downcast().ok());
        known.unwrap_or_else(|| {
            let made = Arc::new(make());
            all.push(made.clone());
            made
        })
    }

    pub fn pool(&self, device: &Device) -> Result<&Arc<BlockPool>> {
        Ok(&self.pools[self.position(device)?])
    }

    pub fn variables(&self, device: &Device) -> Result<&Arc<Variables>> {
        Ok(&self.variables[self.position(device)?])
    }

    /// Where the device is in `devices`.
    pub fn position(&self, device: &Device) -> Result<usize> {
        let position = self
            .devices
            .iter()
            .position(|own| std::ptr::eq(&**own, device));
        position
            .ok_or_else(|| crate::error!(Invalid, "{device} is not one of the context's devices"))
    }
}
