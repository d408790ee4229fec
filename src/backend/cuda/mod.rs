//! NVIDIA GPUs, through the CUDA driver API. All work runs in each device's primary context, which
//! is the one that the CUDA runtime and its libraries use.

#[macro_use]
mod api;
mod context;
mod device;
mod event;
mod extract;
mod fill;
mod graph;
mod hardware;
mod interop;
mod kernel;
mod launch;
mod module;
mod pageable;
mod peer;
mod program;
mod ptx;
mod refit;
mod specialize;
mod stream;
mod support;
mod unloading;

pub use extract::extract;

use super::{Backend, Discovery, Format};
use crate::base::abi::{BackendKind, PlatformInfo};
use crate::base::error::Result;
use crate::{backend, ensure, error};
use api::*;
use device::Device;
use std::sync::Arc;

struct Driver;

struct Platform {
    devices: Vec<Arc<Device>>,
}

pub fn backend() -> Box<dyn Backend> {
    Box::new(Driver)
}

impl Backend for Driver {
    fn kind(&self) -> BackendKind {
        BackendKind::Cuda
    }

    fn name(&self) -> &str {
        "cuda"
    }

    fn formats(&self) -> &[Format] {
        &[Format::Ptx]
    }

    fn discover(&self) -> Discovery {
        let mut found = Discovery::default();
        match devices(&mut found.notes) {
            Ok(devices) if devices.is_empty() => {}
            Ok(devices) => found.platforms.push(Arc::new(Platform { devices })),
            Err(reason) => found.notes.push(reason.to_string()),
        }
        found
    }
}

fn devices(notes: &mut Vec<String>) -> Result<Vec<Arc<Device>>> {
    let cure = "check that nvidia-smi lists a GPU, and that CUDA_VISIBLE_DEVICES does not hide it";
    load()?;
    let mut count = 0;
    // SAFETY: the output is valid.
    let counted = unsafe { call!(cuInit(0)).and_then(|()| call!(cuDeviceGetCount(&mut count))) };
    counted.map_err(|cause| error!(Platform, "{cause}; {cure}"))?;
    ensure!(count > 0, Platform, "the CUDA driver has no GPU; {cure}");
    GUARD.start(LIBRARY);
    let open = |index| {
        let note = |cause| notes.push(format!("GPU {index} was left out: {cause}"));
        Device::new(index).map(Arc::new).map_err(note).ok()
    };
    Ok((0..count).filter_map(open).collect())
}

/// The driver's version as one number, such as 12040 for CUDA 12.4.
fn driver_number() -> usize {
    let mut version = 0;
    // SAFETY: the output is valid.
    let _ = unsafe { call!(cuDriverGetVersion(&mut version)) };
    version as usize
}

fn driver_version() -> String {
    let version = driver_number();
    format!("CUDA {}.{}", version / 1000, version % 1000 / 10)
}

impl backend::Platform for Platform {
    fn info(&self, key: PlatformInfo) -> String {
        match key {
            PlatformInfo::Name | PlatformInfo::BackendName => "NVIDIA CUDA".into(),
            PlatformInfo::Vendor => device::VENDOR.into(),
            PlatformInfo::Version => driver_version(),
            PlatformInfo::Profile => "FULL_PROFILE".into(),
            PlatformInfo::Extensions => String::new(),
        }
    }

    fn devices(&self) -> Vec<Arc<dyn backend::Device>> {
        self.devices.iter().map(|each| each.clone() as _).collect()
    }

    fn interop(&self) -> Option<&dyn backend::Interop> {
        Some(self)
    }

    fn create_context(
        &self,
        devices: &[&dyn backend::Device],
    ) -> Result<Arc<dyn backend::Context>> {
        Ok(Arc::new(context::Context::new(devices)))
    }
}
