//! The default selector, which prefers a device that can run the application's kernels.

use super::registry::{Coverage, coverage, might_use};
use crate::backend::{Backend, Format};
use crate::base::abi::DeviceType;
use crate::base::error::Result;
use crate::platform::Device;
use crate::platform::catalog::Catalog;
use std::sync::Arc;

pub fn default_device(catalog: &Catalog) -> Result<Arc<Device>> {
    // A device that can run the application's code beats every device that cannot. So the drivers
    // for other formats are loaded only if there is no such device.
    let may_run = |backend: &dyn Backend| backend.formats().iter().copied().any(might_use);
    let likely = catalog.devices_of(may_run).into_iter();
    let with_code = likely.filter(|device| coverage(device) != Coverage::None);
    // The first device must win a tie. `max_by_key` returns the last, so the list is reversed.
    match with_code.rev().max_by_key(|device| default_score(device)) {
        Some(device) => Ok(device),
        None => catalog.select("available", |device| Ok(default_score(device))),
    }
}

/// Being able to run the application's code counts most, and then the kind of device. Among CPUs
/// the native one wins, because it needs no compiler at run time and so starts soonest.
pub fn default_score(device: &Device) -> i32 {
    let kind = match device.kind {
        DeviceType::Gpu => 500,
        DeviceType::Cpu if device.backend.accepts(Format::HostSymbols) => 350,
        DeviceType::Cpu => 300,
        DeviceType::Accelerator => 100,
        DeviceType::Custom => 0,
    };
    kind + match coverage(device) {
        Coverage::All => 2000,
        Coverage::Part => 1000,
        Coverage::None => 0,
    }
}
