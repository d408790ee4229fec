//! Devices of one platform that share allocations and built code.

use super::async_errors::{AsyncErrors, AsyncHandler};
use super::lane::{Lane, OpenLane};
use super::retired::Retired;
use super::usm::Allocations;
use super::variables::Variables;
use super::{Device, Platform};
use crate::error::Result;
use crate::tag::{Kind, Tag};
use crate::{backend, ensure, program, reserve};
use parking_lot::Mutex;
use std::sync::Arc;

#[repr(C)]
pub struct Context {
    tag: Tag,
    pub programs: program::Built,
    /// For each device, the lane that moves buffers to and from it.
    transfer_lanes: Vec<Mutex<Option<OpenLane>>>,
    pub(super) allocations: Allocations,
    pub(super) retired: Retired,
    /// For each device.
    variables: Vec<Arc<Variables>>,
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

    pub(super) fn made_by(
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
        let variables = |device| Variables::new(&backend, device);
        Ok(Arc::new(Self {
            tag: Tag::new(Kind::Context),
            programs: program::Built::default(),
            variables: devices.iter().map(variables).collect(),
            retired: Retired::new(&backend, &devices[0]),
            backend,
            transfer_lanes: devices.iter().map(|_| Mutex::new(None)).collect(),
            allocations: Allocations::default(),
            devices,
            handler,
        }))
    }

    pub(super) fn transfer_lane(&self, device: &Arc<Device>) -> Result<Arc<Lane>> {
        let mut slot = self.transfer_lanes[self.position(device)?].lock();
        Ok(Arc::clone(match &mut *slot {
            Some(lane) => lane,
            None => slot.insert(OpenLane::new(
                &self.backend,
                device,
                false,
                AsyncErrors::UNCLAIMED,
                None,
            )?),
        }))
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
