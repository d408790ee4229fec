//! Sharing platforms, devices and contexts with code that uses a backend's native API.

use super::{AsyncHandler, Context, Device, Platform, catalog};
use crate::backend::{Counted, Interop, Object, Owner};
use crate::base::abi::{BackendKind, PlatformInfo};
use crate::base::error::{self, Result};
use crate::base::foreign::Foreign;
use crate::{ensure, error};
use std::sync::Arc;

/// A reference to a native object, where its API counts them.
pub struct Kept {
    pub platform: Arc<Platform>,
    pub kind: Counted,
    pub native: usize,
}

impl Kept {
    /// # Safety
    /// `native` is a valid object of this kind in the platform's backend.
    unsafe fn retain(platform: &Arc<Platform>, kind: Counted, native: usize) -> Result<Self> {
        // SAFETY: the caller's promise.
        unsafe { platform.interop(platform.kind)?.retain(kind, native) }?;
        let platform = platform.clone();
        Ok(Self {
            platform,
            kind,
            native,
        })
    }
}

impl Drop for Kept {
    fn drop(&mut self) {
        if let Some(interop) = self.platform.backend.interop() {
            // SAFETY: this is the reference that it kept.
            unsafe { interop.release(self.kind, self.native) };
        }
    }
}

impl Platform {
    /// Fails unless it is a platform of `backend`, and that has native handles.
    pub fn interop(&self, backend: BackendKind) -> Result<&dyn Interop> {
        let own = self.text(PlatformInfo::BackendName).to_string_lossy();
        ensure!(
            self.kind == backend,
            BackendMismatch,
            "the object belongs to the {own} backend, not to the one asked for; check get_backend() first"
        );
        let none = || {
            error!(
                FeatureNotSupported,
                "the {own} backend has no native handles"
            )
        };
        self.backend.interop().ok_or_else(none)
    }

    fn all_of(backend: BackendKind) -> Result<Vec<Arc<Self>>> {
        let platforms = catalog::get()?.platforms_of(|each| each.kind() == backend);
        let platforms: Vec<_> = platforms.cloned().collect();
        ensure!(
            !platforms.is_empty(),
            Invalid,
            "the backend asked for has no device; oxsycl-ls --verbose says why"
        );
        Ok(platforms)
    }

    pub fn import(backend: BackendKind, native: usize) -> Result<Arc<Self>> {
        for platform in Self::all_of(backend)? {
            if platform.interop(backend)?.natives(Object::Platform)? == [native] {
                return Ok(platform);
            }
        }
        Err(not_listed("platform", native))
    }
}

fn not_listed(what: &str, native: usize) -> error::Error {
    error!(
        Invalid,
        "the native {what} {native:#x} is none of those that oxsycl-ls lists; it may be a \
         sub-device, or hidden by ONEAPI_DEVICE_SELECTOR"
    )
}

impl Device {
    pub fn natives(&self, backend: BackendKind) -> Result<Vec<usize>> {
        self.platform
            .interop(backend)?
            .natives(Object::Device(&*self.backend))
    }

    pub fn import(backend: BackendKind, native: usize) -> Result<Arc<Self>> {
        for device in Platform::all_of(backend)?
            .iter()
            .flat_map(|each| each.devices())
        {
            if device.natives(backend)? == [native] {
                return Ok(device.clone());
            }
        }
        Err(not_listed("device", native))
    }
}

impl Context {
    pub fn platform(&self) -> &Arc<Platform> {
        &self.devices[0].platform
    }

    /// Keeps the application's handles alive: by a reference to each, or else through `owner`.
    ///
    /// # Safety
    /// Each of `natives` is null, or a valid object of this kind in the context's backend.
    pub unsafe fn keep(&self, kind: Counted, natives: &[usize], owner: Foreign) -> Result<Owner> {
        ensure!(
            !natives.contains(&0),
            Invalid,
            "the native {kind:?} handle is null"
        );
        // SAFETY: the caller vouches for each handle that is not null.
        let keep = |&native| unsafe { Kept::retain(self.platform(), kind, native) };
        let kept = natives.iter().map(keep).collect::<Result<Vec<_>>>()?;
        Ok(Arc::new((kept, owner)))
    }

    /// `given` are its devices, for a native API that cannot tell them.
    ///
    /// # Safety
    /// `native` is a valid context of `backend`. Unless that API counts references, it stays valid
    /// until `owner` is dropped.
    pub unsafe fn import(
        backend: BackendKind,
        native: usize,
        owner: Foreign,
        given: Vec<Arc<Device>>,
        handler: Option<AsyncHandler>,
    ) -> Result<Arc<Self>> {
        let platforms = Platform::all_of(backend)?;
        // SAFETY: the caller's promise.
        let known = unsafe { platforms[0].interop(backend)?.devices_of(native) }?;
        let devices = match known.is_empty() {
            true => Ok(given),
            false => known
                .iter()
                .map(|&id| Device::import(backend, id))
                .collect(),
        };
        Self::made_by(devices?, handler, |platform, devices| {
            // SAFETY: the caller's promise.
            unsafe {
                platform
                    .interop(backend)?
                    .import_context(native, devices, owner)
            }
        })
    }
}
