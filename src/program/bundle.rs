//! The objects behind `sycl::kernel_bundle` and `sycl::device_image`. `stages` makes them.

use super::native::NativePrograms;
use super::source_program::{SourceKernel, SourceProgram};
use super::{Constants, Kernel, KernelId, Source};
use crate::base::abi::{Aspect, BundleState};
use crate::base::error::{Result, c_string};
use crate::base::tag::{Kind, Tag};
use crate::platform::{Context, Device};
use crate::{ensure, error};
use parking_lot::Mutex;
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{CStr, CString};
use std::sync::{Arc, Weak};

/// A part of a bundle. It is one kernel of the application for every device, or the result of one
/// source build, or a set of native programs.
#[repr(C)]
pub struct DeviceImage {
    tag: Tag,
    origin: Origin,
}

/// The origin alone decides whether a kernel has an id. Its name plays no part.
enum Origin {
    Application(Arc<KernelId>),
    Source(SourceProgram),
    Native(NativePrograms),
}

impl DeviceImage {
    pub(super) fn of_application(id: Arc<KernelId>) -> Arc<Self> {
        Self::new(Origin::Application(id))
    }

    pub(super) fn of_source_program(source_program: SourceProgram) -> Arc<Self> {
        Self::new(Origin::Source(source_program))
    }

    pub(super) fn of_natives(programs: NativePrograms) -> Arc<Self> {
        Self::new(Origin::Native(programs))
    }

    fn new(origin: Origin) -> Arc<Self> {
        let tag = Tag::new(Kind::DeviceImage);
        Arc::new(Self { tag, origin })
    }

    pub(super) fn id(&self) -> Option<&Arc<KernelId>> {
        match &self.origin {
            Origin::Application(id) => Some(id),
            _ => None,
        }
    }

    fn source_program(&self) -> Option<&SourceProgram> {
        match &self.origin {
            Origin::Source(source_program) => Some(source_program),
            _ => None,
        }
    }

    pub(super) fn natives(&self) -> Option<&NativePrograms> {
        match &self.origin {
            Origin::Native(programs) => Some(programs),
            _ => None,
        }
    }

    pub fn has_kernel(&self, id: &Arc<KernelId>, device: Option<&Device>) -> Result<bool> {
        Ok(self.id().is_some_and(|own| Arc::ptr_eq(own, id))
            && device.map_or(Ok(true), |device| id.is_compatible(device))?)
    }
}

#[repr(C)]
pub struct Bundle {
    tag: Tag,
    state: BundleState,
    images: Vec<Arc<DeviceImage>>,
    image_handles: Vec<usize>,
    /// The addresses of the images' ids.
    members: BTreeSet<usize>,
    pub(super) source: Option<Source>,
    constants: Mutex<Constants>,
    log: CString,
    /// The kernels that the bundle has returned, so that asking twice gives equal handles.
    kernels: Mutex<BTreeMap<usize, Weak<Kernel>>>,
    devices: Vec<Arc<Device>>,
    /// This field is last, because the context must outlive what was built in it.
    context: Arc<Context>,
}

impl Bundle {
    pub(super) fn new(
        context: Arc<Context>,
        devices: Vec<Arc<Device>>,
        state: BundleState,
        images: Vec<Arc<DeviceImage>>,
        constants: Constants,
    ) -> Self {
        let ids = images.iter().filter_map(|image| image.id());
        let logs = images
            .iter()
            .filter_map(|image| Some(image.source_program()?.log.as_str()));
        Self {
            tag: Tag::new(Kind::Bundle),
            state,
            members: ids.map(address).collect(),
            log: c_string(&logs.collect::<String>()),
            image_handles: images
                .iter()
                .map(|image| Arc::as_ptr(image).expose_provenance())
                .collect(),
            images,
            source: None,
            constants: Mutex::new(constants),
            kernels: Mutex::default(),
            devices,
            context,
        }
    }

    pub(super) fn of_source_program(
        context: Arc<Context>,
        devices: Vec<Arc<Device>>,
        source_program: SourceProgram,
    ) -> Arc<Self> {
        let images = vec![DeviceImage::of_source_program(source_program)];
        let state = BundleState::Executable;
        Arc::new(Self::new(
            context,
            devices,
            state,
            images,
            Constants::default(),
        ))
    }

    pub fn state(&self) -> BundleState {
        self.state
    }

    pub fn context(&self) -> &Arc<Context> {
        &self.context
    }

    pub fn devices(&self) -> &[Arc<Device>] {
        &self.devices
    }

    /// The addresses of its images, in an array that C can point into.
    pub fn image_handles(&self) -> &[usize] {
        &self.image_handles
    }

    pub(super) fn images(&self) -> &[Arc<DeviceImage>] {
        &self.images
    }

    /// What the compilers said about the source that it was built from.
    pub fn log(&self) -> &CStr {
        &self.log
    }

    pub(super) fn has_device(&self, device: &Device) -> bool {
        self.devices.iter().any(|own| std::ptr::eq(&**own, device))
    }

    pub(super) fn has_devices_of(&self, other: &Self) -> bool {
        addresses(&self.devices) == addresses(&other.devices)
    }

    /// Two bundles are equal if they have the same state, context, devices and images. See SYCL
    /// 2020, "The kernel_bundle class".
    pub fn equals(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
            || (self.state == other.state
                && self.source.is_none()
                && Arc::ptr_eq(&self.context, &other.context)
                && self.has_devices_of(other)
                && addresses(&self.images) == addresses(&other.images))
    }

    pub(super) fn ensure_state(&self, state: BundleState, action: &str) -> Result<()> {
        ensure!(
            self.state == state,
            Invalid,
            "{action} takes a bundle in the {state:?} state, and this one is in the {:?} state",
            self.state
        );
        Ok(())
    }

    pub fn ensure_executable(&self) -> Result<()> {
        self.ensure_state(BundleState::Executable, "using a kernel")
    }

    pub fn ids(&self) -> Vec<Arc<KernelId>> {
        self.images
            .iter()
            .filter_map(|image| image.id().cloned())
            .collect()
    }

    pub(super) fn contains(&self, id: &Arc<KernelId>) -> bool {
        self.members.contains(&address(id))
    }

    pub fn has_id(&self, id: &Arc<KernelId>, device: Option<&Device>) -> Result<bool> {
        let runs = |device| Ok(self.has_device(device) && id.is_compatible(device)?);
        Ok(self.contains(id) && device.map_or(Result::Ok(true), runs)?)
    }

    pub fn kernel(self: &Arc<Self>, id: &Arc<KernelId>) -> Result<Arc<Kernel>> {
        self.ensure_executable()?;
        ensure!(
            self.contains(id),
            Invalid,
            "the bundle does not contain kernel \"{}\"; add its id when you get the bundle",
            id.first.name()
        );
        let make = || Kernel::of_application(id.clone(), id.first.clone(), Some(self.clone()));
        Ok(self.remembered(address(id), make))
    }

    pub(super) fn source_programs(&self) -> impl Iterator<Item = &SourceProgram> {
        self.images
            .iter()
            .filter_map(|image| image.source_program())
    }

    /// The names of the kernels that were built from source. The application's kernels are found by
    /// id instead.
    pub fn kernel_names(&self) -> Vec<&CStr> {
        let names = self
            .source_programs()
            .flat_map(|source_program| source_program.kernels.keys());
        names.map(CString::as_c_str).collect()
    }

    fn find(&self, name: &str) -> Option<&Arc<SourceKernel>> {
        let name = c_string(name);
        self.source_programs()
            .find_map(|source_program| source_program.kernels.get(&name))
    }

    pub fn has_kernel_named(&self, name: &str) -> bool {
        self.find(name).is_some()
    }

    fn named(&self, name: &str) -> Result<&Arc<SourceKernel>> {
        self.ensure_executable()?;
        self.find(name).ok_or_else(|| {
            error!(
                Invalid,
                "the bundle has no source-built kernel \"{name}\"; it has {:?}. A SYCL kernel keeps its name only if it is extern \"C\" or among the registered names",
                self.kernel_names()
            )
        })
    }

    pub fn kernel_named(self: &Arc<Self>, name: &str) -> Result<Arc<Kernel>> {
        let kernel = self.named(name)?;
        let make = || Kernel::of_source(kernel.clone(), self.clone());
        Ok(self.remembered(address(kernel), make))
    }

    /// The name that the compiler gave the kernel.
    pub fn symbol(&self, name: &str) -> Result<&CStr> {
        Ok(&self.named(name)?.symbol)
    }

    fn remembered(&self, key: usize, make: impl FnOnce() -> Arc<Kernel>) -> Arc<Kernel> {
        let mut kernels = self.kernels.lock();
        let slot = kernels.entry(key).or_default();
        let kernel = slot.upgrade().unwrap_or_else(make);
        *slot = Arc::downgrade(&kernel);
        kernel
    }

    /// The address by which the bundle's kernels can call a device function. Kernels do not count
    /// as device functions.
    pub fn function(&self, device: &Arc<Device>, name: &str) -> Result<Option<u64>> {
        self.ensure_executable()?;
        ensure!(
            self.has_device(device),
            Invalid,
            "the bundle was not built for {device}"
        );
        ensure!(
            device.has(Aspect::ExtOneapiVirtualFunctions),
            FeatureNotSupported,
            "{device} cannot make indirect calls, so function \"{name}\" has no address there; choose a device with aspect::ext_oneapi_virtual_functions"
        );
        for source_program in self.source_programs() {
            if let Some(address) = source_program.function(device, name)? {
                return Ok(Some(address));
            }
        }
        for app_kernel in self.ids().iter().flat_map(|id| id.app_kernels()) {
            if let Ok(located) = app_kernel.locate(device)
                && located.image.table.functions.iter().any(|own| own == name)
            {
                let built_kernel = app_kernel.built_for(&self.context, device)?;
                return built_kernel.program.backend.function(name);
            }
        }
        Ok(None)
    }

    pub fn constants(&self) -> Constants {
        self.constants.lock().clone()
    }

    pub fn set_constant(&self, key: u64, value: &[u8]) -> Result<()> {
        self.ensure_state(BundleState::Input, "setting a specialization constant")?;
        self.constants.lock().set(key, value);
        Ok(())
    }

    /// The keys of the specialization constants that its kernels read.
    pub fn constant_keys(&self) -> BTreeSet<u64> {
        let ids = self.ids();
        let app_kernels = ids.iter().flat_map(|id| id.app_kernels());
        let keys =
            app_kernels.flat_map(|each| self.devices.iter().flat_map(move |d| each.constants(d)));
        keys.collect()
    }
}

pub(super) fn address<T>(object: &Arc<T>) -> usize {
    Arc::as_ptr(object).addr()
}

pub(super) fn addresses<T>(objects: &[Arc<T>]) -> BTreeSet<usize> {
    objects.iter().map(address).collect()
}
