//! Which PTX a driver and a GPU can run.

use super::ptx::{self, Header};
use crate::backend::Support;

/// `capability` is as in `sm_80`, and `driver` as `cuDriverGetVersion` gives it.
pub fn of(code: &[u8], capability: usize, driver: usize) -> Support {
    const HEADER_BYTES: usize = 4096;
    let start = String::from_utf8_lossy(&code[..code.len().min(HEADER_BYTES)]);
    // The driver will say what is wrong with a module that has no header.
    let Some(Header { version, target }) = ptx::header(&start) else {
        return Support::Full;
    };
    if runs_on(target, capability) == Some(false) {
        return Support::Lacking(format!(
            "the code is for {target}, and the GPU is sm_{capability}; build it for this GPU with \
             --offload-arch, which takes sm_70 or later"
        ));
    }
    let (release, newest) = (driver / 1000, newest_ptx(driver));
    if version <= newest {
        return Support::Full;
    }
    let reason = format!(
        "the code is PTX {}.{}, and the driver of CUDA {release}.{} takes up to {}.{}; install a \
         newer driver",
        version.0,
        version.1,
        driver % 1000 / 10,
        newest.0,
        newest.1
    );
    match release {
        ..=12 => Support::Lacking(reason),
        // Later releases are only assumed to keep the numbering.
        _ => Support::Unpromised(reason),
    }
}

/// A target ending in `a` is for one architecture alone, and one ending in `f` for its family.
fn runs_on(target: &str, capability: usize) -> Option<bool> {
    let name = target.strip_prefix("sm_")?;
    let oldest: usize = name.trim_end_matches(['a', 'f']).parse().ok()?;
    Some(match name.chars().last()? {
        'a' => capability == oldest,
        'f' => capability >= oldest && capability / 10 == oldest / 10,
        _ => capability >= oldest,
    })
}

/// The newest PTX version that a driver takes, for which it has no query. CUDA 11.8 brought PTX
/// 7.8, and so on, but 12.6 brought none.
fn newest_ptx(driver: usize) -> (usize, usize) {
    match (driver / 1000, driver % 1000 / 10) {
        (12, minor @ 6..) => (8, minor - 1),
        (major, minor) => (major.saturating_sub(4), minor),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn runs(version: &str, target: &str, capability: usize, driver: usize) -> bool {
        let code = format!("// By LLVM\n.version {version}\n.target {target}, debug\n");
        of(code.as_bytes(), capability, driver) == Support::Full
    }

    #[test]
    fn a_target_runs_on_its_own_gpus() {
        let gpus = |target| [61, 90, 100, 103, 120].map(|gpu| runs("7.8", target, gpu, 13000));
        assert_eq!(gpus("sm_70"), [false, true, true, true, true]);
        assert_eq!(gpus("sm_90a"), [false, true, false, false, false]);
        assert_eq!(gpus("sm_100f"), [false, false, true, true, false]);
    }

    #[test]
    fn a_version_needs_the_release_that_brought_it() {
        for (version, before, first) in [
            ("7.8", 11070, 11080),
            ("8.5", 12040, 12050),
            ("8.8", 12080, 12090),
            ("9.0", 12090, 13000),
        ] {
            assert!(!runs(version, "sm_70", 90, before) && runs(version, "sm_70", 90, first));
        }
    }
}
