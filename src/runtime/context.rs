//! Devices of one platform that share allocations and built code.

use super::Device;
use crate::error::{Error, Result};
use crate::tag::{Kind, Tag};
use crate::{backend, ensure, program};
use std::sync::Arc;

/// Is given asynchronous errors. What it returns goes to whoever asked for them.
pub type AsyncHandler = Arc<dyn Fn(&[Error]) -> Result<()> + Send + Sync>;

#[repr(C)]
pub struct Context {
    tag: Tag,
    pub programs: program::Built,
    pub devices: Vec<Arc<Device>>,
    pub handler: Option<AsyncHandler>,
    /// Last, since it outlives what was made in it.
    pub backend: Arc<dyn backend::Context>,
}

impl Context {
    pub fn new(given: Vec<Arc<Device>>, handler: Option<AsyncHandler>) -> Result<Arc<Self>> {
        ensure!(
            !given.is_empty(),
            Invalid,
            "a context needs at least one device"
        );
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
        Ok(Arc::new(Self {
            tag: Tag::new(Kind::Context),
            programs: program::Built::default(),
            backend: devices[0].platform.backend.create_context(&natives)?,
            devices,
            handler,
        }))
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
