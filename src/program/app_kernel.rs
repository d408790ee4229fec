//! A kernel that is compiled into the application: finding its image, and its built form for a
//! device.

use super::image::{Image, target_flag};
use super::module_images::ModuleImages;
use super::program_cache::ProgramCache;
use super::{BuiltKernel, Requirements};
use crate::backend::{Format, Signature};
use crate::base::error::{Error, Result};
use crate::platform::{Context, Device};
use crate::{ensure, error};
use std::sync::{Arc, OnceLock, Weak};

/// What the caller says about a kernel when it registers or creates one.
pub struct Description {
    pub name: String,
    pub code: Code,
    /// The parameters as the host's compiler laid them out.
    pub signature: Signature,
    pub requirements: Requirements,
}

pub enum Code {
    /// The address of an `oxsycl_kernel_fn`.
    Function(usize),
    /// A kernel in one of the images of the same module.
    Image { name: String, unit: Option<String> },
}

pub struct AppKernel {
    pub description: Description,
    pub module_images: Arc<ModuleImages>,
    /// The built kernels for the first few pairs of context and device, so that a launch finds them
    /// without a lock.
    recent: [OnceLock<Recent>; 4],
    function_image: OnceLock<Arc<Image>>,
}

struct Recent {
    /// The context's serial number and the device's address.
    key: (u64, usize),
    built_kernel: Weak<BuiltKernel>,
}

/// A kernel's row in an image, once a device is known to be able to run it.
pub struct KernelInImage {
    pub image: Arc<Image>,
    position: usize,
    pub requirements: Requirements,
}

impl KernelInImage {
    pub fn kernel(&self) -> &oxsycl_image::Kernel {
        &self.image.table.kernels[self.position]
    }

    /// The same kernel in an image of its own, if one can be made.
    pub fn alone(&self) -> Option<Self> {
        Some(Self {
            image: self.image.alone(self.position)?,
            position: 0,
            requirements: self.requirements.clone(),
        })
    }
}

impl AppKernel {
    pub fn new(description: Description, module_images: Arc<ModuleImages>) -> Arc<Self> {
        Arc::new(Self {
            description,
            module_images,
            recent: Default::default(),
            function_image: OnceLock::new(),
        })
    }

    pub fn name(&self) -> &str {
        &self.description.name
    }

    /// Whether this row of an image's table is the code of this kernel.
    pub fn is(&self, kernel: &oxsycl_image::Kernel) -> bool {
        matches!(&self.description.code, Code::Image { name, unit }
            if *name == kernel.name && (kernel.unit.is_none() || kernel.unit == *unit))
    }

    pub fn is_in(&self, image: &Image) -> bool {
        matches!(&self.description.code, Code::Image { name, unit }
            if image.position(name, unit.as_deref()).is_some())
    }

    #[inline]
    pub fn built_for(&self, context: &Context, device: &Arc<Device>) -> Result<Arc<BuiltKernel>> {
        let key = (context.serial, Arc::as_ptr(device).addr());
        let mut recent = self.recent.iter().map_while(OnceLock::get);
        match recent.find(|recent| recent.key == key) {
            Some(recent) if !self.module_images.is_unloaded() => {
                let built_kernel = recent.built_kernel.upgrade();
                built_kernel.map_or_else(|| self.build(context, device, key), Ok)
            }
            _ => self.build(context, device, key),
        }
    }

    #[cold]
    fn build(
        &self,
        context: &Context,
        device: &Arc<Device>,
        key: (u64, usize),
    ) -> Result<Arc<BuiltKernel>> {
        self.module_images.ensure_loaded(self.name())?;
        let built_kernel = ProgramCache::of(context).built_for(self, context, device)?;
        let recent = || Recent {
            key,
            built_kernel: Arc::downgrade(&built_kernel),
        };
        // This takes the first free slot, unless another thread has just stored the same key.
        let _ = self
            .recent
            .iter()
            .any(|slot| slot.get_or_init(recent).key == key);
        Ok(built_kernel)
    }

    /// Finds the image that has this kernel's code for the device. It fails with
    /// `Errc::KernelNotSupported` if the kernel is not compatible with the device.
    pub fn locate(&self, device: &Device) -> Result<KernelInImage> {
        let Description {
            name,
            code,
            signature,
            requirements,
        } = &self.description;
        self.module_images.ensure_loaded(name)?;
        let found = match code {
            Code::Function(address) => device.backend.accepts(Format::HostSymbols).then(|| {
                let image = || Image::of_function(name, *address, signature.clone());
                (self.function_image.get_or_init(image).clone(), 0)
            }),
            Code::Image { name: wanted, unit } => {
                let images = self.module_images.all().map_err(|cause| {
                    Error::new(
                        cause.code(),
                        format!("kernel \"{name}\" cannot be loaded: {cause}"),
                    )
                })?;
                let mut usable = images
                    .into_iter()
                    .filter(|i| device.backend.accepts(i.format));
                usable.find_map(|image| {
                    Some((image.clone(), image.position(wanted, unit.as_deref())?))
                })
            }
        };
        let (image, position) = found.ok_or_else(|| self.no_code_for(device))?;
        let kernel = &image.table.kernels[position];
        let requirements = requirements.with(kernel);
        requirements.check(name, device)?;
        if let Some(size) = image.table.sub_group_size(kernel) {
            requirements.check_sub_group_size(name, device, size)?;
        }
        let mut located = KernelInImage {
            image,
            position,
            requirements,
        };
        // The obstacle may come from another kernel of the image.
        while let Some(obstacle) = located.image.obstacle(device) {
            located = located.alone().ok_or_else(|| {
                error!(
                    KernelNotSupported,
                    "kernel \"{name}\" cannot run on {device}: {obstacle}"
                )
            })?;
        }
        Ok(located)
    }

    /// The keys of the specialization constants that the kernel may read on this device.
    pub fn constants(&self, device: &Device) -> Vec<u64> {
        match (&self.description.code, self.locate(device)) {
            (_, Err(_)) => Vec::new(),
            (Code::Function(_), _) => self.module_images.constants(),
            (_, Ok(located)) => located.kernel().specialization_constants.clone(),
        }
    }

    pub fn check_layout(&self, kernel: &oxsycl_image::Kernel, device: &Device) -> Result<()> {
        let difference = match (&self.description.signature, &kernel.entry.signature) {
            (Signature::Object { size: host, .. }, Signature::Object { size, .. })
                if host != size =>
            {
                Some(format!(
                    "it has {host} bytes on the host and {size} on the device"
                ))
            }
            _ => kernel.layout_mismatch.clone(),
        };
        ensure!(
            difference.is_none(),
            KernelArgument,
            "the function object of kernel \"{}\" has another layout on {device} than on the host: {}. Capture the same variables whether or not __SYCL_DEVICE_ONLY__ is defined, and no type whose size differs, such as long double",
            self.name(),
            difference.unwrap_or_default()
        );
        Ok(())
    }

    fn no_code_for(&self, device: &Device) -> Error {
        let unlinked = self
            .module_images
            .all()
            .is_ok_and(|images| images.is_empty());
        let cure = match (target_flag(device), &self.description.code) {
            (None, _) => "that device takes no code that oxsycl-c++ makes, so choose another with ONEAPI_DEVICE_SELECTOR".to_owned(),
            (Some(flag), Code::Function(_)) => format!(
                "it was compiled for the host alone; compile and link it with oxsycl-c++ -fsycl-targets={flag}"
            ),
            (Some(flag), _) if unlinked => format!(
                "its executable or library has no device images; link it with oxsycl-c++ -fsycl-targets={flag}"
            ),
            (Some(flag), _) => format!("compile and link it with -fsycl-targets={flag}"),
        };
        error!(
            KernelNotSupported,
            "kernel \"{}\" has no code for {device}: {cure}",
            self.name()
        )
    }
}
