//! Which devices there are, and choosing among them. A driver loads when it is first needed.

use super::filter::{Filter, VARIABLE};
use super::{Device, Platform, filter_selector};
use crate::backend::{self, Backend};
use crate::base::abi::Errc;
use crate::base::error::{Error, Result, c_string};
use std::ffi::CString;
use std::sync::{Arc, LazyLock, OnceLock};

pub struct Catalog {
    backends: Vec<(Box<dyn Backend>, OnceLock<Found>)>,
    setting: String,
    filter: Filter,
    notes: OnceLock<Vec<CString>>,
}

#[derive(Default)]
struct Found {
    platforms: Vec<Arc<Platform>>,
    notes: Vec<String>,
}

/// The process's catalog, or what is wrong with its device selector.
pub fn get() -> Result<&'static Catalog> {
    static CATALOG: LazyLock<Result<Catalog>> = LazyLock::new(|| {
        crate::process::fork::watch();
        let setting = oxsycl_settings::variable(VARIABLE).unwrap_or_default();
        Catalog::new(backend::all(), &setting.to_string_lossy())
    });
    CATALOG.as_ref().map_err(Error::clone)
}

impl Catalog {
    /// `setting` is a value of `ONEAPI_DEVICE_SELECTOR`.
    pub fn new(backends: Vec<Box<dyn Backend>>, setting: &str) -> Result<Self> {
        let names: Vec<_> = backends.iter().map(|backend| backend.name()).collect();
        Ok(Self {
            filter: Filter::parse(setting, &names)?,
            setting: setting.to_owned(),
            notes: OnceLock::new(),
            backends: backends
                .into_iter()
                .map(|backend| (backend, OnceLock::new()))
                .collect(),
        })
    }

    pub fn platforms(&self) -> Vec<Arc<Platform>> {
        self.platforms_of(|_| true).cloned().collect()
    }

    pub fn devices(&self) -> Vec<Arc<Device>> {
        self.devices_of(|_| true)
    }

    /// The devices that a `filter_selector` with this text accepts.
    pub fn devices_matching(&self, text: &str) -> Result<Vec<Arc<Device>>> {
        let names: Vec<_> = self.backends.iter().map(|(it, _)| it.name()).collect();
        let terms = filter_selector::parse(text, &names)?;
        let is_wanted = |backend: &dyn Backend| {
            (terms.iter()).any(|term| term.backend.is_none_or(|name| name == backend.name()))
        };
        Ok(filter_selector::matching(
            &terms,
            self.devices_of(is_wanted),
        ))
    }

    /// Why a backend has no device, or left one out: a line for each reason.
    pub fn notes(&self) -> &[CString] {
        let of = |(backend, found): &(Box<dyn Backend>, OnceLock<Found>)| -> Vec<_> {
            let notes = &found.get_or_init(|| self.load(&**backend)).notes;
            notes
                .iter()
                .map(|note| c_string(&format!("{}: {note}", backend.name())))
                .collect()
        };
        self.notes
            .get_or_init(|| self.backends.iter().flat_map(of).collect())
    }

    /// The first device with the highest score that is not negative.
    pub fn select(
        &self,
        wanted: &str,
        score: impl FnMut(&Arc<Device>) -> Result<i32>,
    ) -> Result<Arc<Device>> {
        best(self.devices(), score)?.ok_or_else(|| self.nothing_is(wanted))
    }

    pub fn platforms_of(
        &self,
        wanted: impl Fn(&dyn Backend) -> bool,
    ) -> impl Iterator<Item = &Arc<Platform>> {
        let entries = self
            .backends
            .iter()
            .filter(move |(backend, _)| wanted(&**backend));
        entries.flat_map(|(backend, found)| &found.get_or_init(|| self.load(&**backend)).platforms)
    }

    /// Loads only the drivers of the backends that are wanted.
    pub fn devices_of(&self, wanted: impl Fn(&dyn Backend) -> bool) -> Vec<Arc<Device>> {
        self.platforms_of(wanted)
            .flat_map(|platform| platform.devices())
            .cloned()
            .collect()
    }

    fn load(&self, backend: &dyn Backend) -> Found {
        let name = backend.name();
        let hidden = format!("hidden by {VARIABLE}=\"{}\"", self.setting);
        if !self.filter.admits_backend(name) {
            return Found {
                platforms: Vec::new(),
                notes: vec![hidden],
            };
        }
        let backend::Discovery { platforms, notes } = backend.discover();
        let mut found = Found {
            platforms: Vec::new(),
            notes,
        };
        let mut indices = 0..;
        for native in platforms {
            let platform = Arc::new(Platform::new(backend, native));
            let mut devices = Vec::new();
            for (native, index) in platform.backend.devices().into_iter().zip(&mut indices) {
                match Device::new(platform.clone(), native, format!("{name}:{index}")) {
                    Ok(device) if self.filter.admits(name, index, device.kind) => {
                        devices.push(Arc::new(device))
                    }
                    Ok(device) => found.notes.push(format!("{device} is {hidden}")),
                    Err(error) => found
                        .notes
                        .push(format!("device {index} is left out: {error}")),
                }
            }
            if !devices.is_empty() {
                platform.devices.get_or_init(|| devices);
                found.platforms.push(platform);
            }
        }
        found
    }

    fn nothing_is(&self, wanted: &str) -> Error {
        let devices = self.devices();
        let present = devices.iter().map(|device| format!("{device} is present"));
        let lines: Vec<_> = present
            .chain(
                self.notes()
                    .iter()
                    .map(|note| note.to_string_lossy().into_owned()),
            )
            .collect();
        Error::new(
            Errc::Runtime,
            format!("no device is {wanted}:\n  {}", lines.join("\n  ")),
        )
    }
}

fn best(
    devices: Vec<Arc<Device>>,
    mut score: impl FnMut(&Arc<Device>) -> Result<i32>,
) -> Result<Option<Arc<Device>>> {
    let mut best = (-1, None);
    for device in devices {
        let score = score(&device)?;
        if score > best.0 {
            best = (score, Some(device));
        }
    }
    Ok(best.1)
}
