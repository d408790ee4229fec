//! Backends in separately built libraries, which `OXSYCL_PLUGINS` names. `abi_stable` stays here.

mod context;
mod device;
mod stream;

use super::{Backend, Discovery, Format};
use crate::base::abi::{BackendKind, Errc};
use crate::base::error::{Error, Result};
use crate::process::driver_guard::DriverGuard;
use oxsycl_plugin::abi_stable::StableAbi;
use oxsycl_plugin::abi_stable::abi_stability::check_layout_compatibility;
use oxsycl_plugin::abi_stable::library::{LibHeader, LibraryError, lib_header_from_path};
use oxsycl_plugin::{self as abi, PluginRef};
use std::path::{Path, PathBuf};
use std::sync::Arc;

const VARIABLE: &str = "OXSYCL_PLUGINS";
/// The name under which the reasons for skipped files are listed.
const SKIPPED: &str = "plugin";

const FORMATS: [(Format, abi::Format); 6] = [
    (Format::HostSymbols, abi::Format::HOST_SYMBOLS),
    (Format::HostLibrary, abi::Format::HOST_LIBRARY),
    (Format::Spirv, abi::Format::SPIRV),
    (Format::Ptx, abi::Format::PTX),
    (Format::OpenClC, abi::Format::OPENCL_C),
    (Format::DeviceBinary, abi::Format::DEVICE_BINARY),
];

enum Plugin {
    Loaded(PluginRef, Vec<Format>, PathBuf),
    Skipped(Vec<String>),
}

/// Adds the plug-ins to `backends`. They are loaded now, since a selector may name them.
pub fn add_to(backends: &mut Vec<Box<dyn Backend>>) {
    let Some(paths) = crate::base::environment::trusted(VARIABLE) else {
        return;
    };
    let mut reasons = Vec::new();
    let paths = std::env::split_paths(&paths).map(|path| oxsycl_settings::path(path.as_os_str()));
    for path in paths.filter(|path| path != Path::new("")) {
        match load(&path, backends) {
            Ok(plugin) => {
                let formats = formats(&plugin.formats());
                backends.push(Box::new(Plugin::Loaded(plugin, formats, path)))
            }
            Err(reason) => reasons.push(format!(
                "skipped {}, from {VARIABLE}: {reason}",
                path.display()
            )),
        }
    }
    if !reasons.is_empty() {
        backends.push(Box::new(Plugin::Skipped(reasons)));
    }
}

fn load(path: &Path, others: &[Box<dyn Backend>]) -> std::result::Result<PluginRef, String> {
    let header = lib_header_from_path(path).map_err(explain)?;
    let plugin: PluginRef = root_module(header).map_err(explain)?;
    let name = plugin.name().as_str();
    let allowed = |letter| matches!(letter, 'a'..='z' | '0'..='9' | '_');
    if name.is_empty() || !name.chars().all(allowed) {
        Err(format!(
            "its name \"{name}\" must be lower-case letters, digits and _"
        ))
    } else if name == SKIPPED || others.iter().any(|other| other.name() == name) {
        Err(format!(
            "the name \"{name}\" is taken; list it once, or rename it"
        ))
    } else {
        Ok(plugin)
    }
}

/// `abi_stable` takes a plug-in that has more methods than the library, but not one with fewer.
fn root_module(header: &LibHeader) -> std::result::Result<PluginRef, LibraryError> {
    let is_older = |theirs| check_layout_compatibility(theirs, PluginRef::LAYOUT).is_ok();
    if header.layout().is_some_and(is_older) {
        // SAFETY: the layouts agree as far as the plug-in's go, and later methods have defaults.
        return unsafe { header.init_root_module_with_unchecked_layout() };
    }
    header.init_root_module()
}

fn explain(error: LibraryError) -> String {
    let cure = "rebuild it against this release's oxsycl-plugin crate";
    match error {
        LibraryError::OpenError { err, .. } => format!("it did not load ({err}); check the path"),
        LibraryError::GetSymbolError { .. } => {
            "it is no plug-in, as it exports no root module; remove it from the list".into()
        }
        LibraryError::IncompatibleVersionNumber {
            expected_version,
            actual_version,
            ..
        } => format!(
            "it has version {actual_version} of the interface, and the library has {expected_version}; {cure}"
        ),
        LibraryError::AbiInstability(_) => format!("its types have another layout; {cure}"),
        other => {
            let words: Vec<_> = other
                .to_string()
                .split_whitespace()
                .map(String::from)
                .collect();
            format!("{}; {cure}", words.join(" "))
        }
    }
}

/// Keeps the listed formats that this library knows.
fn formats(listed: &[abi::Format]) -> Vec<Format> {
    let known = FORMATS.iter().filter(|(_, theirs)| listed.contains(theirs));
    known.map(|(ours, _)| *ours).collect()
}

fn result<T>(outcome: abi::Outcome<T>) -> Result<T> {
    outcome
        .into_result()
        .map_err(|abi::Error { code, message }| {
            let code = Errc::try_from(code)
                .ok()
                .filter(|code| *code != Errc::Success);
            Error::new(code.unwrap_or(Errc::Runtime), message.into())
        })
}

impl Backend for Plugin {
    fn kind(&self) -> BackendKind {
        BackendKind::Plugin
    }

    fn name(&self) -> &str {
        match self {
            Self::Loaded(plugin, ..) => plugin.name().as_str(),
            Self::Skipped(_) => SKIPPED,
        }
    }

    fn formats(&self) -> &[Format] {
        match self {
            Self::Loaded(_, formats, _) => formats,
            Self::Skipped(_) => &[],
        }
    }

    fn discover(&self) -> Discovery {
        let mut found = Discovery::default();
        match self {
            Self::Skipped(reasons) => found.notes.clone_from(reasons),
            Self::Loaded(plugin, _, path) => {
                let abi::Discovery { platforms, notes } = plugin.discover()();
                // The program's static objects die before those of the plug-in and its driver. The
                // runtime itself waits for the streams.
                Box::leak(Box::new(DriverGuard::new(plugin.name().as_str(), || {}))).start(path);
                found.notes.extend(notes.into_iter().map(String::from));
                let usable = platforms.into_iter().filter_map(device::Platform::new);
                found
                    .platforms
                    .extend(usable.map(|platform| Arc::new(platform) as _));
            }
        }
        found
    }
}
