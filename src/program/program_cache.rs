//! The programs and kernels that one context has built from the application's images.
//!
//! This cache is in memory and is dropped with its context. The cache on disk is in `cache`.

use super::BuiltKernel;
use super::app_kernel::{AppKernel, KernelInImage};
use super::built_program::BuiltProgram;
use super::image::Image;
use super::module_images::ModuleImages;
use crate::base::abi::Errc;
use crate::base::error::{Error, Result};
use crate::platform::{Context, Device};
use crate::{error, trace};
use parking_lot::Mutex;
use std::collections::HashMap;
use std::sync::Arc;

#[derive(Default)]
pub struct ProgramCache {
    modules: Mutex<Vec<(Arc<ModuleImages>, Arc<ModuleCache>)>>,
}

/// What has been built from one module. The keys are the addresses of the module's images and
/// kernels, which do not move until it is unloaded.
#[derive(Default)]
struct ModuleCache {
    programs: PerDevice<BuiltProgram>,
    /// Those of the programs that have been told where their device variables are.
    bound: PerDevice<BuiltProgram>,
    kernels: PerDevice<BuiltKernel>,
    /// The images whose kernels are built one by one, so that the whole is not tried for each.
    refused: Mutex<HashMap<Key, Error>>,
}

type Key = (usize, usize);

fn key<K>(of: &K, device: &Device) -> Key {
    (
        std::ptr::from_ref(of).addr(),
        std::ptr::from_ref(device).addr(),
    )
}

type Slot<T> = Arc<Mutex<Option<Arc<T>>>>;

/// Makes a value once for each pair of an object and a device. A failure is not stored, so the next
/// call tries again.
struct PerDevice<T>(Mutex<HashMap<Key, Slot<T>>>);

impl<T> Default for PerDevice<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T> PerDevice<T> {
    fn get<K>(
        &self,
        of: &K,
        device: &Device,
        make: impl FnOnce() -> Result<Arc<T>>,
    ) -> Result<Arc<T>> {
        let slot = self.0.lock().entry(key(of, device)).or_default().clone();
        let mut slot = slot.lock();
        match &*slot {
            Some(value) => Ok(value.clone()),
            None => Ok(slot.insert(make()?).clone()),
        }
    }
}

impl ProgramCache {
    pub(super) fn of(context: &Context) -> Arc<Self> {
        context.attached(Self::default)
    }

    pub(super) fn built_for(
        &self,
        app_kernel: &AppKernel,
        context: &Context,
        device: &Arc<Device>,
    ) -> Result<Arc<BuiltKernel>> {
        let cache = self.module_cache(&app_kernel.module_images);
        cache.kernels.get(app_kernel, device, || {
            let (name, located) = (app_kernel.name(), app_kernel.locate(device)?);
            app_kernel.check_layout(located.kernel(), device)?;
            let build = |located: &KernelInImage| {
                BuiltKernel::new(
                    name,
                    cache.program(&app_kernel.module_images, &located.image, context, device)?,
                    &located.kernel().entry,
                    located.requirements.clone(),
                    app_kernel.module_images.module.clone(),
                    located.kernel().specialization_constants.clone(),
                )
            };
            (cache.together_or_alone(&located, device, build)).map_err(|cause| match cause.code() {
                Errc::Build => error!(
                    Build,
                    "kernel \"{name}\" cannot be built for {device}: {cause}"
                ),
                _ => cause,
            })
        })
    }

    /// Loads the image's machine code, and returns whether the context now has its program.
    pub(super) fn preload(
        &self,
        module_images: &Arc<ModuleImages>,
        image: &Image,
        context: &Context,
        device: &Arc<Device>,
    ) -> bool {
        let load = || {
            BuiltProgram::load(context, device, module_images, image)
                .ok_or_else(|| error!(Build, "the image must be compiled"))
        };
        let cache = self.module_cache(module_images);
        cache.programs.get(image, device, load).is_ok()
    }

    /// Returns the part of the cache for one module, and drops the parts of modules that were
    /// unloaded. They cannot be dropped during the unload: libraries also unload at exit, when the
    /// driver may have shut down.
    fn module_cache(&self, module_images: &Arc<ModuleImages>) -> Arc<ModuleCache> {
        let mut modules = self.modules.lock();
        modules.retain(|(owner, _)| !owner.is_unloaded());
        let known = modules
            .iter()
            .find(|(owner, _)| Arc::ptr_eq(owner, module_images));
        known
            .map(|(_, module_cache)| module_cache.clone())
            .unwrap_or_else(|| {
                let module_cache = Arc::<ModuleCache>::default();
                modules.push((module_images.clone(), module_cache.clone()));
                module_cache
            })
    }
}

impl ModuleCache {
    /// Builds the kernel from its image. If the driver refuses that, the cause may be another
    /// kernel, so this one is built alone. Level Zero may refuse only when a kernel is made.
    fn together_or_alone(
        &self,
        located: &KernelInImage,
        device: &Device,
        build: impl Fn(&KernelInImage) -> Result<Arc<BuiltKernel>>,
    ) -> Result<Arc<BuiltKernel>> {
        let key = key(&*located.image, device);
        let known = self.refused.lock().get(&key).cloned();
        match known.map_or_else(|| build(located), Err) {
            Err(failure) if failure.code() == Errc::Build => {
                let alone = located.alone().ok_or_else(|| failure.clone())?;
                self.refused.lock().insert(key, failure);
                let symbol = &alone.kernel().entry.symbol;
                trace!(
                    Program,
                    "the driver refused an image; building {symbol} alone"
                );
                build(&alone)
            }
            outcome => outcome,
        }
    }

    fn program(
        &self,
        module_images: &ModuleImages,
        image: &Image,
        context: &Context,
        device: &Arc<Device>,
    ) -> Result<Arc<BuiltProgram>> {
        let compile = || BuiltProgram::build(context, device, &image.code(), "the application");
        let build =
            || BuiltProgram::load(context, device, module_images, image).map_or_else(compile, Ok);
        self.bound.get(image, device, || {
            let program = self.programs.get(image, device, build)?;
            if let Some((entry, variables)) = image.binder()? {
                let binder = program.backend.clone().kernel(&entry)?;
                context.variables(device)?.bind(&binder, &variables)?;
            }
            Ok(program)
        })
    }
}
