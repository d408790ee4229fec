//! Source code that is given at run time, and which devices can build it.

use super::compiler;
use super::image::loadable_target;
use crate::backend::Format;
use crate::base::abi::Language;
use crate::base::error::Result;
use crate::ensure;
use crate::platform::Device;
use oxsycl_image::LONGEST_CODE;
use std::sync::Arc;

pub struct Source {
    pub(super) language: Language,
    pub(super) bytes: Vec<u8>,
    /// The name and the contents of each include file.
    pub(super) includes: Vec<(String, String)>,
}

#[derive(Default)]
pub struct BuildOptions {
    /// The devices to build for. The default is those of the bundle that is being built.
    pub devices: Option<Vec<Arc<Device>>>,
    pub options: Vec<String>,
    /// C++ expressions that name kernels in SYCL source.
    pub names: Vec<String>,
}

const BYTE_ORDER_MARK: &str = "\u{feff}";

impl Source {
    pub fn new(
        language: Language,
        bytes: &[u8],
        mut includes: Vec<(String, String)>,
    ) -> Result<Self> {
        ensure!(
            bytes.len() as u64 <= LONGEST_CODE,
            Invalid,
            "the {} has {} bytes and the limit is {LONGEST_CODE}; build it in parts",
            name_of(language),
            bytes.len()
        );
        ensure!(
            includes.is_empty() || matches!(language, Language::Sycl | Language::OpenclC),
            Invalid,
            "{} takes no include files",
            name_of(language)
        );
        ensure!(
            !bytes.is_empty(),
            Invalid,
            "the {} is empty; check that its file was read",
            name_of(language)
        );
        includes.sort();
        for pair in includes.windows(2) {
            ensure!(
                pair[0].0 != pair[1].0,
                Invalid,
                "the include file \"{}\" is given twice",
                pair[0].0
            );
        }
        for (_, contents) in &mut includes {
            *contents = contents.trim_start_matches(BYTE_ORDER_MARK).to_owned();
        }
        Ok(Self {
            language,
            bytes: bytes
                .strip_prefix(BYTE_ORDER_MARK.as_bytes())
                .unwrap_or(bytes)
                .to_vec(),
            includes,
        })
    }

    /// Returns the devices that can build this source, and fails if there is none.
    pub(super) fn able(&self, devices: &[Arc<Device>]) -> Result<Vec<Arc<Device>>> {
        let able = devices
            .iter()
            .filter(|device| ensure_takes(device, self.language).is_ok());
        let able: Vec<_> = able.cloned().collect();
        if able.is_empty() {
            ensure_takes(&devices[0], self.language)?;
        }
        Ok(able)
    }
}

pub fn can_build(device: &Device, language: Language) -> bool {
    ensure_takes(device, language).is_ok() && (language != Language::Sycl || compiler::works())
}

pub(super) fn ensure_takes(device: &Device, language: Language) -> Result<()> {
    let takes = match format_of(language) {
        Some(format) => device.backend.accepts(format),
        None => loadable_target(device).is_some(),
    };
    ensure!(
        takes,
        Invalid,
        "{device} cannot build {}; ask device::ext_oneapi_can_build first, and choose another device or language",
        name_of(language)
    );
    if language == Language::Sycl {
        compiler::find()?;
    }
    Ok(())
}

/// The format in which a driver takes this language. SYCL has none, because it is compiled first.
pub(super) fn format_of(language: Language) -> Option<Format> {
    match language {
        Language::Sycl => None,
        Language::OpenclC => Some(Format::OpenClC),
        Language::Spirv => Some(Format::Spirv),
        Language::Ptx => Some(Format::Ptx),
    }
}

pub(super) fn name_of(language: Language) -> &'static str {
    match language {
        Language::Sycl => "SYCL source",
        Language::OpenclC => "OpenCL C",
        Language::Spirv => "SPIR-V",
        Language::Ptx => "PTX",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn code_past_the_limit_is_refused_before_it_is_read() {
        // Its pages are never touched, so they take no memory.
        let long = vec![0; LONGEST_CODE as usize + 1];
        for language in [Language::Spirv, Language::Ptx] {
            let error = Source::new(language, &long, Vec::new()).err().unwrap();
            assert!(error.to_string().contains("the limit is 2147483648"));
        }
    }
}
