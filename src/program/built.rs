//! The application's code that has been built in one context. It goes when the context does.

use super::Executable;
use super::definition::Definition;
use super::image::Image;
use super::library::Library;
use super::loaded::Loaded;
use crate::base::error::Result;
use crate::platform::{Context, Device};
use parking_lot::Mutex;
use std::collections::HashMap;
use std::sync::Arc;

#[derive(Default)]
pub struct Built {
    shelves: Mutex<Vec<(Arc<Library>, Arc<Shelf>)>>,
}

/// What came from one library, whose images and definitions stay put until it is unloaded.
#[derive(Default)]
struct Shelf {
    programs: Once<Loaded>,
    kernels: Once<Executable>,
}

type Slot<T> = Arc<Mutex<Option<Arc<T>>>>;

/// Values made once for each pair of an object and a device. A failure is tried again.
struct Once<T>(Mutex<HashMap<(usize, usize), Slot<T>>>);

impl<T> Default for Once<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T> Once<T> {
    fn get<K>(
        &self,
        of: &K,
        device: &Device,
        make: impl FnOnce() -> Result<Arc<T>>,
    ) -> Result<Arc<T>> {
        let key = (
            std::ptr::from_ref(of).addr(),
            std::ptr::from_ref(device).addr(),
        );
        let slot = self.0.lock().entry(key).or_default().clone();
        let mut slot = slot.lock();
        match &*slot {
            Some(value) => Ok(value.clone()),
            None => Ok(slot.insert(make()?).clone()),
        }
    }
}

impl Built {
    pub(super) fn of(context: &Context) -> Arc<Self> {
        context.attached(Self::default)
    }

    pub(super) fn executable(
        &self,
        definition: &Definition,
        context: &Context,
        device: &Arc<Device>,
    ) -> Result<Arc<Executable>> {
        let library = &definition.library;
        self.shelf(library).kernels.get(definition, device, || {
            let located = definition.locate(device)?;
            definition.check_layout(located.kernel(), device)?;
            let program = self.program(library, &located.image, context, device)?;
            let (name, module) = (definition.name(), library.module.clone());
            Executable::new(
                name,
                program,
                &located.kernel().entry,
                located.needs.clone(),
                module,
                located.kernel().specialization_constants.clone(),
            )
        })
    }

    pub(super) fn program(
        &self,
        library: &Arc<Library>,
        image: &Image,
        context: &Context,
        device: &Arc<Device>,
    ) -> Result<Arc<Loaded>> {
        let build = || {
            let loaded = Loaded::build(context, device, &image.code(), "the application")?;
            if let Some((entry, variables)) = image.binder()? {
                let binder = loaded.program.clone().kernel(&entry)?;
                context.variables(device)?.bind(&binder, &variables)?;
            }
            Ok(loaded)
        };
        self.shelf(library).programs.get(image, device, build)
    }

    /// Also lets go of what unloaded libraries left. Doing that as they unload could call a driver
    /// that has shut down, since libraries unload at exit too.
    fn shelf(&self, library: &Arc<Library>) -> Arc<Shelf> {
        let mut shelves = self.shelves.lock();
        shelves.retain(|(owner, _)| !owner.is_unloaded());
        let known = shelves
            .iter()
            .find(|(owner, _)| Arc::ptr_eq(owner, library));
        known.map(|(_, shelf)| shelf.clone()).unwrap_or_else(|| {
            let shelf = Arc::<Shelf>::default();
            shelves.push((library.clone(), shelf.clone()));
            shelf
        })
    }
}
