//! The application's kernels. Registration runs before `main`, so it decodes and builds nothing.

use super::app_kernel::{AppKernel, Code, Description};
use super::image::Image;
use super::module_images::ModuleImages;
use super::{DeviceImage, Kernel, KernelId, Requirements, names};
use crate::backend::Format;
use crate::base::abi::Aspect;
use crate::base::error::Result;
use crate::error;
use crate::platform::Device;
use crate::process::module::Module;
use crate::process::unload::Hook;
use parking_lot::{Mutex, MutexGuard};
use std::collections::BTreeMap;
use std::sync::Arc;

struct Record {
    module_images: Arc<ModuleImages>,
    /// One for each id, in the order of registration.
    images: Vec<Arc<DeviceImage>>,
    ids: Vec<Arc<KernelId>>,
    keys: BTreeMap<usize, Arc<KernelId>>,
    /// The kernel handles that registration has lent to the module's code.
    kernels: Vec<Arc<Kernel>>,
    has_functions: bool,
    /// Whether its images have been searched for free function kernels.
    is_complete: bool,
}

impl Record {
    fn add_id(&mut self, app_kernel: Arc<AppKernel>) -> Arc<KernelId> {
        let id = KernelId::new(app_kernel);
        self.images.push(DeviceImage::of_application(id.clone()));
        self.ids.push(id.clone());
        id
    }

    /// Gives ids to the free function kernels that are only in the images. No host code names
    /// those, so nothing has registered them.
    fn complete(&mut self) {
        if std::mem::replace(&mut self.is_complete, true) {
            return;
        }
        let images = self.module_images.all().unwrap_or_default();
        let kernels = images.iter().flat_map(|image| &image.table.kernels);
        for (kernel, symbol) in kernels.filter_map(|k| Some((k, k.function.as_ref()?))) {
            if !self.ids.iter().any(|id| id.first.is(kernel)) {
                let description = Description {
                    name: names::demangled(symbol),
                    code: Code::Image {
                        name: kernel.name.clone(),
                        unit: kernel.unit.clone(),
                    },
                    signature: kernel.entry.signature.clone(),
                    requirements: Requirements::default(),
                };
                self.add_id(AppKernel::new(description, self.module_images.clone()));
            }
        }
    }
}

/// Locks the records, and first gives an id to every kernel that lacks one.
fn completed() -> MutexGuard<'static, Vec<Record>> {
    let mut records = RECORDS.lock();
    records.iter_mut().for_each(Record::complete);
    records
}

static RECORDS: Mutex<Vec<Record>> = Mutex::new(Vec::new());

fn with_record<T>(module: usize, change: impl FnOnce(&mut Record) -> T) -> T {
    ON_UNLOAD.install();
    let mut records = RECORDS.lock();
    let known = records
        .iter()
        .position(|record| record.module_images.module.handle() == module);
    let position = known.unwrap_or_else(|| {
        records.push(Record {
            module_images: ModuleImages::new(Module::get(module)),
            images: Vec::new(),
            ids: Vec::new(),
            keys: BTreeMap::new(),
            kernels: Vec::new(),
            has_functions: false,
            is_complete: true,
        });
        records.len() - 1
    });
    change(&mut records[position])
}

/// # Safety
/// The images come from `oxsycl-c++`, and `addresses` are those of their host symbols. Both slices
/// and all of the addresses stay valid until the module is unloaded.
pub unsafe fn add_images(module: usize, bytes: &'static [u8], addresses: &'static [usize]) {
    with_record(module, |record| {
        record.module_images.add_images(bytes, addresses);
        record.is_complete = false;
    });
}

pub fn add_constant(module: usize, key: u64) {
    with_record(module, |record| record.module_images.add_constant(key));
}

/// Registers a kernel. Kernels with the same `key` share an id, as when one function object is
/// launched with several kinds of range.
///
/// # Safety
/// A [`Code::Function`] is an `oxsycl_kernel_fn` that takes the described signature, and is in
/// `module`.
pub unsafe fn add_kernel(
    module: usize,
    key: Option<usize>,
    mut description: Description,
) -> Arc<Kernel> {
    description.name = names::spelled(&description.name).to_owned();
    with_record(module, |record| {
        record.has_functions |= matches!(description.code, Code::Function(_));
        let app_kernel = AppKernel::new(description, record.module_images.clone());
        let id = match key.and_then(|key| record.keys.get(&key)) {
            Some(id) => {
                id.add(app_kernel.clone());
                id.clone()
            }
            None => {
                let id = record.add_id(app_kernel.clone());
                record.keys.extend(key.map(|key| (key, id.clone())));
                id
            }
        };
        let kernel = Kernel::of_application(id, app_kernel, None);
        record.kernels.push(kernel.clone());
        kernel
    })
}

static ON_UNLOAD: Hook = Hook::new(unregister);

/// Forgets a library's kernels. The executable's kernels stay, because code that runs at exit may
/// launch them.
pub(super) fn unregister(module: &Module) {
    let goes = |record: &mut Record| {
        record.module_images.module.handle() == module.handle()
            && !record.module_images.is_permanent()
    };
    let gone: Vec<_> = RECORDS.lock().extract_if(.., goes).collect();
    for record in gone {
        record.module_images.unload();
    }
}

pub fn ids() -> Vec<Arc<KernelId>> {
    let records = completed();
    records
        .iter()
        .flat_map(|record| record.ids.clone())
        .collect()
}

pub(super) fn images() -> Vec<Arc<DeviceImage>> {
    let records = completed();
    records
        .iter()
        .flat_map(|record| record.images.clone())
        .collect()
}

/// Finds the id with this key, or else one with this name. If a key is given, only other modules
/// are searched by name, because a kernel of `module` would have matched the key.
pub fn find(module: usize, key: Option<usize>, name: &str) -> Result<Arc<KernelId>> {
    let name = names::spelled(name);
    let records = RECORDS.lock();
    let by_key = || records.iter().find_map(|record| record.keys.get(&key?));
    let by_name = || {
        let elsewhere = |record: &&Record| {
            key.is_none()
                || (record.module_images.module.handle() != module && names::is_shared(name))
        };
        let mut ids = records
            .iter()
            .filter(elsewhere)
            .flat_map(|record| &record.ids);
        ids.find(|id| id.name().to_bytes() == name.as_bytes())
    };
    by_key().or_else(by_name).cloned().ok_or_else(|| {
        error!(
            Runtime,
            "the application defines no kernel \"{name}\": a kernel exists only once it is passed to parallel_for or single_task somewhere in the program, or in a library that is loaded"
        )
    })
}

/// The modules that have kernels. The flag says whether some of those kernels are host functions.
fn modules_with_kernels() -> Vec<(Arc<ModuleImages>, bool)> {
    let records = RECORDS.lock();
    let with_kernels = records.iter().filter(|record| !record.kernels.is_empty());
    with_kernels
        .map(|record| (record.module_images.clone(), record.has_functions))
        .collect()
}

/// Each module's images and the kernels that it has registered. The executable comes first.
pub(super) fn kernels_by_module() -> Vec<(Arc<ModuleImages>, Vec<Arc<AppKernel>>)> {
    let of = |record: &Record| {
        let app_kernels = record.ids.iter().flat_map(|id| id.app_kernels());
        (record.module_images.clone(), app_kernels.collect())
    };
    let mut all = Vec::from_iter(RECORDS.lock().iter().map(of));
    all.sort_by_key(|(module_images, _)| !module_images.module.is_permanent());
    all
}

/// Whether the application has a kernel in this format. It is also true if there are no kernels at
/// all.
pub fn might_use(format: Format) -> bool {
    let has_format = |(module_images, has_functions): &(Arc<ModuleImages>, bool)| {
        let has_image = |images: Vec<Arc<Image>>| images.iter().any(|each| each.format == format);
        (*has_functions && format == Format::HostSymbols)
            || module_images.all().map_or(true, has_image)
    };
    let libraries = modules_with_kernels();
    libraries.is_empty() || libraries.iter().any(has_format)
}

/// How much of the application's code a device can run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Coverage {
    None,
    Part,
    All,
}

/// Finds how much of the application's code the device can run. Kernels that need an aspect which
/// the device lacks are left out, because a program may launch them only where they are supported.
pub fn coverage(device: &Device) -> Coverage {
    let has = |&aspect: &u32| Aspect::try_from(aspect).is_ok_and(|aspect| device.has(aspect));
    let is_needed = |image: &&Arc<Image>| {
        let mut kernels = image.table.kernels.iter();
        kernels.any(|kernel| kernel.aspects.iter().all(has))
    };
    // For each piece of the application's code, whether the device can run it.
    let mut runs = Vec::new();
    for (module_images, has_functions) in modules_with_kernels() {
        // A corrupt image rules out no device, so that the launch gets to report the damage.
        let Ok(mut images) = module_images.all() else {
            runs.push(true);
            continue;
        };
        images.retain(|image| device.backend.accepts(image.format));
        let needed = Vec::from_iter(images.iter().filter(is_needed));
        let runs_functions = has_functions && device.backend.accepts(Format::HostSymbols);
        if needed.is_empty() {
            runs.push(runs_functions || !images.is_empty());
        }
        for image in needed {
            let runs_alone = |position| {
                (image.alone(position)).is_some_and(|alone| alone.obstacle(device).is_none())
            };
            match image.obstacle(device) {
                None => runs.push(true),
                Some(_) => runs.extend((0..image.table.kernels.len()).map(runs_alone)),
            }
        }
    }
    match (runs.contains(&false), runs.contains(&true)) {
        (false, _) => Coverage::All,
        (true, true) => Coverage::Part,
        (true, false) => Coverage::None,
    }
}
