//! The default selector, which prefers a device that can run the application's kernels.

use super::registry::{Coverage, coverage, might_use};
use crate::backend::{Backend, Format};
use crate::base::abi::DeviceType;
use crate::base::error::Result;
use crate::platform::Device;
use crate::platform::catalog::Catalog;
use std::sync::Arc;

pub fn default_device(catalog: &Catalog) -> Result<Arc<Device>> {
    // A device with code outscores all without, so other drivers load only if there is none.
    let may_run = |backend: &dyn Backend| backend.formats().iter().copied().any(might_use);
    let likely = catalog.devices_of(may_run).into_iter();
    let with_code = likely.filter(|device| coverage(device) != Coverage::None);
    // Of equal scores the first device wins, and `max_by_key` gives the last.
    match with_code.rev().max_by_key(|device| default_score(device)) {
        Some(device) => Ok(device),
        None => catalog.select("available", |device| Ok(default_score(device))),
    }
}

/// Running the program's code counts most, then the kind of device. Of CPUs, the one that needs no
/// compiler at run time starts soonest.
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
