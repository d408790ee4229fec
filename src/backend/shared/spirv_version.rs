//! Compares a SPIR-V module's version with the newest that a driver promises to take.

use crate::backend::{Code, Format, Support};

/// A major and a minor version number.
pub type Version = (u32, u32);

/// LLVM marks a module as 1.4 by default. Drivers of an older version often build one all the same,
/// unless it has an instruction that they do not know.
pub fn support(code: &Code<'_>, (major, minor): Version) -> Support {
    match code.bytes {
        &[_, _, _, _, _, own_minor, own_major, ..]
            if code.format == Format::Spirv
                && (own_major.into(), own_minor.into()) > (major, minor) =>
        {
            Support::Unpromised(format!(
                "the code is SPIR-V {own_major}.{own_minor}, and the driver takes up to \
                 {major}.{minor}; install a newer driver"
            ))
        }
        _ => Support::Full,
    }
}

/// The newest in a list such as `SPIR-V_1.0 SPIR-V_1.2`.
pub fn newest(languages: &str) -> Option<Version> {
    let version = |language: &str| {
        let (major, minor) = language.strip_prefix("SPIR-V_")?.split_once('.')?;
        Some((major.parse().ok()?, minor.parse().ok()?))
    };
    languages.split_whitespace().filter_map(version).max()
}
