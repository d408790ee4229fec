//! OpenCL, through the ICD loader. All memory is Intel's USM, or SVM on a device without that.

#[macro_use]
mod api;
mod context;
mod device;
mod hardware;
mod import;
mod interop;
mod kernel;
mod outcomes;
mod program;
mod stream;
#[cfg(test)]
mod tests;

use super::shared::handle::Raw;
use super::shared::text;
use super::{Backend, Discovery, Format};
use crate::backend;
use crate::base::abi::{BackendKind, PlatformInfo};
use crate::base::error::Result;
use api::*;
use context::Context;
use device::Device;
use opencl3::device::get_device_ids;
use opencl3::platform::platform::{get_platform_data, get_platform_ids};
use std::sync::Arc;

const CURE: &str = "install an OpenCL driver, such as Intel's CPU runtime or PoCL 7, and list it \
                    in /etc/OpenCL/vendors or in the folder that OCL_ICD_VENDORS names";

struct Driver;

struct Platform {
    id: Raw,
    devices: Vec<Arc<Device>>,
}

pub fn backend() -> Box<dyn Backend> {
    Box::new(Driver)
}

impl Backend for Driver {
    fn kind(&self) -> BackendKind {
        BackendKind::Opencl
    }

    fn name(&self) -> &str {
        "opencl"
    }

    fn formats(&self) -> &[Format] {
        &[Format::Spirv, Format::OpenClC, Format::DeviceBinary]
    }

    fn discover(&self) -> Discovery {
        let mut notes = Vec::new();
        let erase = |platform| Arc::new(platform) as Arc<dyn backend::Platform>;
        let platforms = platforms(&mut notes).into_iter().map(erase).collect();
        Discovery { platforms, notes }
    }
}

fn platforms(notes: &mut Vec<String>) -> Vec<Platform> {
    if let Err(cause) = cl3::load_library() {
        notes.push(format!(
            "the OpenCL loader did not load ({cause}); install it (ocl-icd-libopencl1 on Debian)"
        ));
        return Vec::new();
    }
    let ids = match get_platform_ids() {
        Ok(ids) if !ids.is_empty() => ids,
        Ok(_) | Err(CL_PLATFORM_NOT_FOUND_KHR) => {
            notes.push(format!("the OpenCL loader found no driver; {CURE}"));
            return Vec::new();
        }
        Err(status) => {
            notes.push(format!("{}; {CURE}", failure("clGetPlatformIDs", status)));
            return Vec::new();
        }
    };
    let found = ids.into_iter().map(|id| Platform::new(id, notes));
    let platforms = found.filter(|found| !found.devices.is_empty()).collect();
    GUARD.start("libOpenCL.so.1");
    platforms
}

impl Platform {
    fn new(id: cl_platform_id, notes: &mut Vec<String>) -> Self {
        let mut platform = Self {
            id: Raw(id),
            devices: Vec::new(),
        };
        let name = backend::Platform::info(&platform, PlatformInfo::Name);
        let ids = get_device_ids(id, CL_DEVICE_TYPE_ALL);
        match ids.as_deref() {
            Ok([]) | Err(&CL_DEVICE_NOT_FOUND) => notes.push(format!(
                "the platform \"{name}\" has no device; check that its hardware is present and \
                 that this user may open it"
            )),
            Err(&status) => notes.push(format!(
                "on the platform \"{name}\", {}",
                failure("clGetDeviceIDs", status)
            )),
            Ok(_) => {}
        }
        for device in ids.unwrap_or_default() {
            match Device::new(id, device) {
                Ok(device) => platform.devices.push(Arc::new(device)),
                Err(reason) => notes.push(format!("on the platform \"{name}\", {reason}")),
            }
        }
        platform
    }
}

impl backend::Platform for Platform {
    fn info(&self, key: PlatformInfo) -> String {
        let name = match key {
            PlatformInfo::Name | PlatformInfo::BackendName => CL_PLATFORM_NAME,
            PlatformInfo::Vendor => CL_PLATFORM_VENDOR,
            PlatformInfo::Version => CL_PLATFORM_VERSION,
            PlatformInfo::Profile => CL_PLATFORM_PROFILE,
            PlatformInfo::Extensions => CL_PLATFORM_EXTENSIONS,
        };
        let bytes = query("clGetPlatformInfo", || get_platform_data(self.id.0, name));
        text(&bytes.unwrap_or_default())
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
        Ok(Arc::new(Context::new(self.id, devices)?))
    }
}
