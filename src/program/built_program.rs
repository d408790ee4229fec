//! A program that a backend has built for one device. Builds go through the cache on disk.

use super::image::Image;
use super::module_images::ModuleImages;
use crate::backend::{self, Code, Format};
use crate::base::abi::{DeviceInfo, PlatformInfo};
use crate::base::cache::{self, DiskCache, Key};
use crate::base::error::Result;
use crate::base::{timeline, writes};
use crate::platform::{Context, Device};
use crate::trace;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

pub struct BuiltProgram {
    /// The number that identifies the program in the trace.
    pub number: u64,
    pub backend: Arc<dyn backend::Program>,
    pub device: Arc<Device>,
    pub log: String,
    /// This field is last, so that the context outlives the program.
    _context: Arc<dyn backend::Context>,
}

impl BuiltProgram {
    /// Builds the code, or loads its binary from the cache. `origin` names the code in the trace.
    pub fn build(
        context: &Context,
        device: &Arc<Device>,
        code: &Code<'_>,
        origin: &str,
    ) -> Result<Arc<Self>> {
        let cache = is_cacheable(code).then(cache::open).flatten();
        Self::build_with(cache, context, device, code, origin)
    }

    pub(super) fn build_with(
        cache: Option<DiskCache>,
        context: &Context,
        device: &Arc<Device>,
        code: &Code<'_>,
        origin: &str,
    ) -> Result<Arc<Self>> {
        let _span = timeline::span("build", || format!("{:?} from {origin}", code.format));
        let build = |code: &Code<'_>| {
            writes::build_without_signals(|| context.backend.build(&*device.backend, code))
        };
        let cache = cache.map(|cache| (cache, key(device, code)));
        let cached = cache.as_ref().and_then(|(cache, key)| {
            cache.load(key, |entry| {
                let (log, bytes) = entry.split_at(entry.iter().position(|&byte| byte == 0)?);
                let binary = Code {
                    format: Format::DeviceBinary,
                    bytes: &bytes[1..],
                    ..*code
                };
                Some((
                    build(&binary).ok()?,
                    String::from_utf8_lossy(log).into_owned(),
                ))
            })
        });
        let (program, log) = match cached {
            Some(cached) => cached,
            None => {
                let program = build(code)?;
                let log = program.log().replace('\0', "");
                if let Some((cache, key)) = cache
                    && let Ok(Some(binary)) = program.binary()
                {
                    cache.store(&key, &[log.as_bytes(), &[0], &binary].concat());
                }
                (program, log)
            }
        };
        let what = format_args!("{origin}, {:?}", code.format);
        Ok(Self::new(context, device, program, log, what))
    }

    /// Loads the machine code that one of the module's images has for the device. If there is none,
    /// or the driver refuses it, the image must be built.
    pub(super) fn load(
        context: &Context,
        device: &Arc<Device>,
        module_images: &ModuleImages,
        image: &Image,
    ) -> Option<Arc<Self>> {
        let position = image.machine_code_for(device)?;
        let architecture = &image.table.machine_code[position].architecture;
        let what = format_args!("the application's machine code for {architecture}");
        let _span = timeline::span("build", || what.to_string());
        let loaded = module_images
            .machine_code(image, position)
            .and_then(|bytes| {
                context
                    .backend
                    .load(&*device.backend, &image.code(), &bytes)
            });
        let program = loaded.inspect_err(|cause| trace!(Program, "cannot use {what}: {cause}"));
        Some(Self::new(
            context,
            device,
            program.ok()?,
            String::new(),
            what,
        ))
    }

    pub fn of_native(
        context: &Context,
        device: &Arc<Device>,
        program: Arc<dyn backend::Program>,
    ) -> Arc<Self> {
        let log = program.log();
        Self::new(
            context,
            device,
            program,
            log,
            format_args!("a native handle"),
        )
    }

    fn new(
        context: &Context,
        device: &Arc<Device>,
        program: Arc<dyn backend::Program>,
        log: String,
        origin: std::fmt::Arguments<'_>,
    ) -> Arc<Self> {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        let number = NEXT.fetch_add(1, Ordering::Relaxed);
        trace!(Program, "built #{number} from {origin}, for {device}");
        Arc::new(Self {
            number,
            backend: program,
            device: device.clone(),
            log,
            _context: context.backend.clone(),
        })
    }
}

impl Drop for BuiltProgram {
    fn drop(&mut self) {
        self.backend.abandon();
        trace!(Program, "released #{}", self.number);
    }
}

fn key(device: &Device, code: &Code<'_>) -> Key {
    let format = format!("{:?}", code.format);
    let described = (format, identity(device), code.options, code.includes);
    Key::new("device binary", &described, code.bytes)
}

/// The texts that identify a device and its driver in a cache key. If any of them differs, so may
/// the built code.
pub fn identity(device: &Device) -> Vec<String> {
    let own = [
        DeviceInfo::Name,
        DeviceInfo::Vendor,
        DeviceInfo::Version,
        DeviceInfo::DriverVersion,
        DeviceInfo::Extensions,
    ];
    let own = own.map(|key| device.text(key).unwrap_or_default());
    let platform = [PlatformInfo::Name, PlatformInfo::Version].map(|key| device.platform.text(key));
    let texts = own.into_iter().chain(platform);
    texts
        .map(|text| text.to_string_lossy().into_owned())
        .chain(device.backend.code_changes().into_iter().map(str::to_owned))
        .collect()
}

fn is_cacheable(code: &Code<'_>) -> bool {
    match code.format {
        Format::Spirv | Format::Ptx => true,
        Format::OpenClC => is_self_contained(code),
        Format::HostSymbols | Format::HostLibrary | Format::DeviceBinary => false,
    }
}

/// Whether the source includes only files that were given with it. Other source is not cached: a
/// driver does not say which files it read from disk, so the key could not cover them.
fn is_self_contained(code: &Code<'_>) -> bool {
    let is_given = |rest: &str| {
        let name = rest.trim_start().strip_prefix(['"', '<']);
        let name = name.and_then(|name| name.split(['"', '>']).next());
        code.includes
            .iter()
            .any(|(given, _)| Some(given.as_str()) == name)
    };
    let source = String::from_utf8_lossy(code.bytes);
    let included = code.includes.iter().map(|(_, contents)| contents.as_str());
    let is_closed = |text: &str| {
        // Join continued lines and replace the digraph for `#`, as the preprocessor does.
        let text = text
            .replace("\\\r\n", "")
            .replace("\\\n", "")
            .replace("%:", "#");
        let mut directives = text
            .lines()
            .filter_map(|line| Some(line.split_once('#')?.1));
        directives.all(|directive| match directive.split_once("include") {
            Some((_, rest)) => is_given(rest),
            None => !["embed", "import"]
                .iter()
                .any(|word| directive.trim_start().starts_with(word)),
        }) && !text.contains("__has_include")
            && !text.contains("__has_embed")
    };
    let searches = |option: &String| {
        option.contains("-I")
            || option
                .split_whitespace()
                .any(|word| word.starts_with("-i") || word.starts_with("--include"))
    };
    included.chain([&*source]).all(is_closed) && !code.options.iter().any(searches)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn opencl_c_that_reads_the_disk_is_not_cached() {
        let cacheable = |source: &str, header: &str, option: &str| {
            is_cacheable(&Code {
                format: Format::OpenClC,
                bytes: source.as_bytes(),
                symbols: &[],
                options: &[option.to_owned()],
                includes: &[("given.h".to_owned(), header.to_owned())],
            })
        };
        assert!(cacheable("#include \"given.h\"\r\n", "", "-DA=1"));
        assert!(!cacheable(" # include <other.h>", "", ""));
        assert!(!cacheable("#include NAME", "", ""));
        assert!(!cacheable("#if A \\\n && __has_include(<b.h>)", "", ""));
        assert!(!cacheable("#embed \"table.bin\"", "", ""));
        assert!(!cacheable("", "", "-imacros a.h"));
        assert!(!cacheable(
            "#include \"given.h\"",
            "#include \"/deep.h\"",
            ""
        ));
        assert!(!cacheable("#include \"given.h\"", "", "-I/somewhere"));
    }
}
