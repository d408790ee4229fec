//! Intel GPUs, through the Level Zero loader. Each driver is a platform.

#[macro_use]
mod api;
mod context;
mod device;
mod event;
mod hardware;
mod interop;
mod kernel;
mod native_work;
mod program;
mod queue;
mod stream;
mod timing;

use super::shared::handle::Raw;
use super::shared::text;
use super::{Backend, Discovery, Format};
use crate::base::abi::{BackendKind, PlatformInfo};
use crate::base::error::Result;
use crate::{backend, ensure, error};
use api::*;
use device::Device;
use std::ptr::null_mut;
use std::sync::Arc;

struct Driver;

/// A driver's handle, versions and extensions.
#[derive(Clone)]
pub struct Identity {
    handle: Raw,
    api_version: String,
    driver_version: String,
    extensions: String,
}

struct Platform {
    identity: Identity,
    devices: Vec<Arc<Device>>,
}

pub fn backend() -> Box<dyn Backend> {
    Box::new(Driver)
}

impl Backend for Driver {
    fn kind(&self) -> BackendKind {
        BackendKind::LevelZero
    }

    fn name(&self) -> &str {
        "level_zero"
    }

    fn formats(&self) -> &[Format] {
        &[Format::Spirv, Format::DeviceBinary]
    }

    fn discover(&self) -> Discovery {
        let mut found = Discovery::default();
        let drivers = drivers().map_err(|reason| found.notes.push(reason.to_string()));
        for driver in drivers.unwrap_or_default() {
            match Platform::new(driver, &mut found.notes) {
                Ok(platform) => found.platforms.push(Arc::new(platform)),
                Err(reason) => found.notes.push(format!("a driver was left out: {reason}")),
            }
        }
        found
    }
}

fn drivers() -> Result<Vec<ze_driver_handle_t>> {
    let cure = "to use an Intel GPU, install its Level Zero driver (libze-intel-gpu1 on Debian)";
    load()?;
    // SAFETY: the call has no precondition.
    unsafe { call!(zeInit(0)) }.map_err(|cause| error!(Platform, "{cause}; {cure}"))?;
    GUARD.start("libze_loader.so.1");
    // SAFETY: `list` passes room for `count` items.
    let drivers = list(null_mut(), |count, items| unsafe {
        call!(zeDriverGet(count, items))
    })?;
    ensure!(
        !drivers.is_empty(),
        Platform,
        "the Level Zero loader found no driver; {cure}"
    );
    Ok(drivers)
}

impl Identity {
    fn has_extension(&self, name: &str) -> bool {
        self.extensions.split(' ').any(|own| own == name)
    }

    fn new(driver: ze_driver_handle_t) -> Result<Self> {
        let mut version = 0;
        // SAFETY: the output is valid.
        unsafe { call!(zeDriverGetApiVersion(driver, &mut version)) }?;
        let api_version = format!("{}.{}", version >> 16, version & 0xffff);
        ensure!(
            version >= ZE_API_VERSION_1_2,
            Platform,
            "it has Level Zero {api_version}; install one with 1.2 or later"
        );
        let properties: ze_driver_properties_t = properties!(
            zeDriverGetProperties(driver),
            ZE_STRUCTURE_TYPE_DRIVER_PROPERTIES
        );
        // SAFETY: `list` passes room for `count` items.
        let extensions = list(Default::default(), |count, items| unsafe {
            call!(zeDriverGetExtensionProperties(driver, count, items))
        })?;
        let names = extensions
            .iter()
            .map(|each| text(&each.name.map(|letter| letter as u8)));
        Ok(Self {
            handle: Raw(driver.cast()),
            driver_version: format!("{api_version}.{}", properties.driverVersion),
            api_version,
            extensions: names.collect::<Vec<_>>().join(" "),
        })
    }
}

impl Platform {
    fn new(driver: ze_driver_handle_t, notes: &mut Vec<String>) -> Result<Self> {
        let identity = Identity::new(driver)?;
        // SAFETY: `list` passes room for `count` items.
        let handles = list(null_mut(), |count, items| unsafe {
            call!(zeDeviceGet(driver, count, items))
        })?;
        let open = |handle| {
            let note = |reason| notes.push(format!("a device was left out: {reason}"));
            Device::new(&identity, handle)
                .map(Arc::new)
                .map_err(note)
                .ok()
        };
        let devices: Vec<_> = handles.into_iter().filter_map(open).collect();
        ensure!(
            !devices.is_empty(),
            Platform,
            "it has no usable device; check that this user may open /dev/dri/renderD*"
        );
        Ok(Self { identity, devices })
    }
}

impl backend::Platform for Platform {
    fn info(&self, key: PlatformInfo) -> String {
        match key {
            // Programs look for this spelling, with its hyphen.
            PlatformInfo::Name | PlatformInfo::BackendName => "Level-Zero".into(),
            PlatformInfo::Vendor => self.devices[0].vendor(),
            PlatformInfo::Version => self.identity.api_version.clone(),
            PlatformInfo::Profile => "FULL_PROFILE".into(),
            PlatformInfo::Extensions => self.identity.extensions.clone(),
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
        let native = context::Native::new(self.identity.handle)?;
        Ok(Arc::new(context::Context::new(native, devices)))
    }
}
