//! The application's kernels. Registering only takes note, since it runs before `main`.

use super::definition::{Code, Definition, Description};
use super::library::Library;
use super::{DeviceImage, Kernel, KernelId, Needs, names};
use crate::backend::Format;
use crate::error;
use crate::error::Result;
use crate::module::Module;
use crate::runtime::Device;
use parking_lot::{Mutex, MutexGuard};
use std::collections::BTreeMap;
use std::sync::Arc;

struct Record {
    library: Arc<Library>,
    /// One for each id, in the order of registration.
    images: Vec<Arc<DeviceImage>>,
    ids: Vec<Arc<KernelId>>,
    keys: BTreeMap<usize, Arc<KernelId>>,
    /// What the library's own code has borrowed.
    kernels: Vec<Arc<Kernel>>,
    has_functions: bool,
    /// Whether its images have been searched for free function kernels.
    is_complete: bool,
}

impl Record {
    fn add_id(&mut self, definition: Arc<Definition>) -> Arc<KernelId> {
        let id = KernelId::new(definition);
        self.images.push(DeviceImage::of_application(id.clone()));
        self.ids.push(id.clone());
        id
    }

    /// Gives ids to the free function kernels that no host code names, and so none registered.
    fn complete(&mut self) {
        if std::mem::replace(&mut self.is_complete, true) {
            return;
        }
        let images = self.library.images().unwrap_or_default();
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
                    needs: Needs::default(),
                };
                self.add_id(Definition::new(description, self.library.clone()));
            }
        }
    }
}

/// The records, with every id in them.
fn completed() -> MutexGuard<'static, Vec<Record>> {
    let mut records = RECORDS.lock();
    records.iter_mut().for_each(Record::complete);
    records
}

static RECORDS: Mutex<Vec<Record>> = Mutex::new(Vec::new());

fn with_record<T>(module: usize, change: impl FnOnce(&mut Record) -> T) -> T {
    let mut records = RECORDS.lock();
    let known = records
        .iter()
        .position(|record| record.library.module.handle() == module);
    let position = known.unwrap_or_else(|| {
        records.push(Record {
            library: Library::new(Module::get(module)),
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

/// The slices need only last until [`unregister`].
pub fn add_images(module: usize, bytes: &'static [u8], addresses: &'static [usize]) {
    with_record(module, |record| {
        record.library.add_images(bytes, addresses);
        record.is_complete = false;
    });
}

pub fn add_constant(module: usize, key: u64) {
    with_record(module, |record| record.library.add_constant(key));
}

/// Kernels with one `key` share an id, as one functor launched in several shapes does.
pub fn add_kernel(module: usize, key: Option<usize>, mut description: Description) -> Arc<Kernel> {
    description.name = names::spelled(&description.name).to_owned();
    with_record(module, |record| {
        record.has_functions |= matches!(description.code, Code::Function(_));
        let definition = Definition::new(description, record.library.clone());
        let id = match key.and_then(|key| record.keys.get(&key)) {
            Some(id) => {
                id.add(definition.clone());
                id.clone()
            }
            None => {
                let id = record.add_id(definition.clone());
                record.keys.extend(key.map(|key| (key, id.clone())));
                id
            }
        };
        let kernel = Kernel::of_application(id, definition, None);
        record.kernels.push(kernel.clone());
        kernel
    })
}

/// Forgets a library's kernels. The executable's stay, for whatever still runs as it exits.
pub fn unregister(module: &Module) {
    let goes = |record: &mut Record| {
        record.library.module.handle() == module.handle() && !record.library.is_permanent()
    };
    let gone: Vec<_> = RECORDS.lock().extract_if(.., goes).collect();
    for record in gone {
        record.library.unload();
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

/// The id with this key, or else one with this name. A key settles the matter for its own module.
pub fn find(module: usize, key: Option<usize>, name: &str) -> Result<Arc<KernelId>> {
    let name = names::spelled(name);
    let records = RECORDS.lock();
    let by_key = || records.iter().find_map(|record| record.keys.get(&key?));
    let by_name = || {
        let elsewhere = |record: &&Record| {
            key.is_none() || (record.library.module.handle() != module && names::is_shared(name))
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

/// Whether the application has a kernel in this format. True when it has none at all.
pub fn might_use(format: Format) -> bool {
    has_format(|own| own == format)
}

/// Whether the application has a kernel that the device takes. True when it has none at all.
pub fn has_code_for(device: &Device) -> bool {
    has_format(|format| device.backend.accepts(format))
}

fn has_format(wanted: impl Fn(Format) -> bool) -> bool {
    let records = RECORDS.lock();
    let mut with_kernels = records
        .iter()
        .filter(|record| !record.kernels.is_empty())
        .peekable();
    with_kernels.peek().is_none()
        || with_kernels.any(|record| {
            // A corrupt image rules out no device, so that the launch is what reports it.
            let images = record.library.images();
            (record.has_functions && wanted(Format::HostSymbols))
                || images.map_or(true, |images| {
                    images.iter().any(|image| wanted(image.format))
                })
        })
}
