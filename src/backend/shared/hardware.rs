//! Turns what drivers say of their hardware into answers to `HardwareInfo`.

use crate::base::abi::ArchitectureFamily as Family;

pub const INTEL: u64 = 0x8086;
pub const NVIDIA: u64 = 0x10de;
pub const AMD: u64 = 0x1002;

/// A quantity, for which drivers give zero if they do not know it.
pub fn known(number: impl Into<u64>) -> Option<Vec<u64>> {
    let number = number.into();
    (number != 0).then(|| vec![number])
}

/// An identifier, for which drivers give zeros if the device has none.
pub fn identifier(bytes: &[u8]) -> Option<Vec<u64>> {
    (bytes.iter().any(|&byte| byte != 0)).then(|| bytes.iter().map(|&byte| byte.into()).collect())
}

/// The architecture of a CPU device, which is the host's processor.
pub fn host_processor() -> Option<Vec<u64>> {
    cfg!(target_arch = "x86_64").then(|| vec![Family::X86 as u64, 0])
}

/// The IP version has the generation in its top 10 bits, and the release in the next 8.
pub fn intel_gpu(ip_version: u32) -> Vec<u64> {
    let version = match (ip_version >> 22, ip_version >> 14 & 0xff) {
        // Older drivers use another layout, in which many products have one version.
        (0, _) => 0,
        (generation, release) => generation * 100 + release,
    };
    vec![Family::IntelGpu as u64, version.into()]
}

pub fn nvidia_gpu(major: u64, minor: u64) -> Vec<u64> {
    vec![Family::NvidiaGpu as u64, major * 100 + minor * 10]
}

/// AMD's drivers have the architecture in the device's name, as in `gfx90a:xnack-`.
pub fn amd_gpu(name: &str) -> Vec<u64> {
    let mut words = name.split(|letter: char| !letter.is_ascii_alphanumeric());
    let version = words.find_map(|word| u32::from_str_radix(word.strip_prefix("gfx")?, 16).ok());
    vec![Family::AmdGpu as u64, version.unwrap_or(0).into()]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_are_read_from_what_drivers_give() {
        assert_eq!(intel_gpu(12 << 22 | 55 << 14 | 8)[1], 1255);
        assert_eq!(intel_gpu(12 << 16 | 7 << 8 | 1)[1], 0);
        assert_eq!(amd_gpu("gfx90a:sramecc+:xnack-")[1], 0x90a);
        assert_eq!(
            amd_gpu("AMD Radeon (radeonsi, gfx1151, LLVM 19)")[1],
            0x1151
        );
        assert_eq!(amd_gpu("Radeon gfx")[1], 0);
    }
}
