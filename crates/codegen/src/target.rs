//! The targets that device code can be compiled for.

use serde::{Deserialize, Serialize};
use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Target {
    Cpu,
    Spirv,
    Ptx,
}

impl Target {
    pub const ALL: [Self; 3] = [Self::Cpu, Self::Spirv, Self::Ptx];
    pub const DEFAULT: [Self; 2] = [Self::Cpu, Self::Spirv];
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Cpu => "native_cpu",
            Self::Spirv => "spir64",
            Self::Ptx => "nvptx64-nvidia-cuda",
        })
    }
}

/// An NVIDIA architecture, such as `sm_90` or `sm_90a`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "StoredGpu", try_from = "StoredGpu")]
pub struct NvidiaGpu {
    capability: u32,
    reach: Reach,
}

/// Which GPUs run an architecture's PTX. The fewer they are, the more instructions it has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Reach {
    AllLater,
    /// The suffix `f`.
    Family,
    /// The suffix `a`.
    Exact,
}

/// An object file holds an architecture with no suffix as a number.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum StoredGpu {
    Capability(u32),
    Name(String),
}

impl From<NvidiaGpu> for StoredGpu {
    fn from(gpu: NvidiaGpu) -> Self {
        match gpu.reach {
            Reach::AllLater => Self::Capability(gpu.capability),
            _ => Self::Name(gpu.to_string()),
        }
    }
}

impl TryFrom<StoredGpu> for NvidiaGpu {
    type Error = anyhow::Error;

    fn try_from(stored: StoredGpu) -> anyhow::Result<Self> {
        match stored {
            StoredGpu::Capability(capability) => Ok(Self::plain(capability)),
            StoredGpu::Name(name) => Self::parse(&name),
        }
    }
}

impl Default for NvidiaGpu {
    fn default() -> Self {
        Self::plain(70)
    }
}

impl NvidiaGpu {
    /// The compute capabilities that LLVM generates code for.
    const KNOWN: [u32; 15] = [
        70, 72, 75, 80, 86, 87, 88, 89, 90, 100, 101, 103, 110, 120, 121,
    ];

    fn plain(capability: u32) -> Self {
        let reach = Reach::AllLater;
        Self { capability, reach }
    }

    pub fn parse(name: &str) -> anyhow::Result<Self> {
        let read = |rest: &str| {
            let (digits, reach) = match (rest.strip_suffix('a'), rest.strip_suffix('f')) {
                (Some(digits), _) => (digits, Reach::Exact),
                (_, Some(digits)) => (digits, Reach::Family),
                _ => (rest, Reach::AllLater),
            };
            let capability = digits.parse().ok()?;
            Some(Self { capability, reach })
        };
        match name.strip_prefix("sm_").and_then(read) {
            Some(gpu) if gpu >= Self::default() => Ok(gpu),
            _ => anyhow::bail!("cannot build for the GPU '{name}': choose sm_70 or later"),
        }
    }

    /// As one number, such as 90.
    pub fn capability(self) -> u32 {
        self.capability
    }

    /// The newest architecture that LLVM knows and whose PTX runs on this one and all later ones.
    pub fn nearest_known(self) -> Self {
        let known = Self::KNOWN.into_iter().rfind(|&it| it <= self.capability);
        known.map(Self::plain).unwrap_or_default()
    }

    /// Whether PTX for this architecture can be assembled for the other.
    pub fn runs_on(self, other: Self) -> bool {
        let is_later = other.capability >= self.capability;
        match self.reach {
            Reach::AllLater => is_later,
            Reach::Family => is_later && other.capability / 10 == self.capability / 10,
            Reach::Exact => other.capability == self.capability,
        }
    }

    /// The architecture with the most instructions whose PTX runs on all of these.
    pub fn common_to(gpus: &[Self]) -> Self {
        let Some(oldest) = gpus.iter().min() else {
            return Self::default();
        };
        let has_all = |gpu: &Self| oldest.runs_on(*gpu) && gpu.reach >= oldest.reach;
        match gpus.iter().all(has_all) {
            true => *oldest,
            false => Self::plain(oldest.capability),
        }
    }

    /// The oldest PTX version that supports this GPU, so that old drivers can load the code.
    pub fn isa_feature(self) -> &'static str {
        match (self.capability, self.reach) {
            (90, Reach::Exact) => "+ptx80",
            (..=87 | 89 | 90, _) => "+ptx78",
            (100 | 101 | 120, Reach::AllLater | Reach::Exact) => "+ptx87",
            (100 | 101 | 103 | 120 | 121, _) => "+ptx88",
            _ => "+ptx90",
        }
    }
}

impl fmt::Display for NvidiaGpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let suffix = match self.reach {
            Reach::AllLater => "",
            Reach::Family => "f",
            Reach::Exact => "a",
        };
        write!(f, "sm_{}{suffix}", self.capability)
    }
}

/// What a command line asks of `ptxas`. A unit keeps this for the link, which runs it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Assembly {
    /// The architectures that were named.
    pub gpus: Vec<NvidiaGpu>,
    pub options: Vec<String>,
}

#[cfg(test)]
mod tests {
    use super::*;

    fn gpu(name: &str) -> NvidiaGpu {
        NvidiaGpu::parse(name).unwrap()
    }

    #[test]
    fn the_ptx_runs_on_every_gpu_that_was_named() {
        for (names, common) in [
            ("sm_90 sm_80 sm_86", "sm_80"),
            ("sm_90a", "sm_90a"),
            ("sm_90a sm_90", "sm_90"),
            ("sm_90a sm_100a", "sm_90"),
            ("sm_100f sm_103a", "sm_100f"),
            ("sm_100f sm_103", "sm_100"),
            ("sm_100f sm_120f", "sm_100"),
        ] {
            let gpus = Vec::from_iter(names.split(' ').map(gpu));
            assert_eq!(NvidiaGpu::common_to(&gpus).to_string(), common);
        }
    }

    #[test]
    fn an_architecture_without_a_suffix_is_stored_as_release_1_0_did() {
        let (gpus, stored) = ([gpu("sm_86"), gpu("sm_90a")], r#"[86,"sm_90a"]"#);
        assert_eq!(serde_json::to_string(&gpus).unwrap(), stored);
        assert_eq!(
            serde_json::from_str::<Vec<NvidiaGpu>>(stored).unwrap(),
            gpus
        );
    }

    #[test]
    fn a_gpu_that_llvm_does_not_know_gets_the_code_of_an_earlier_one() {
        assert_eq!(gpu("sm_250").nearest_known(), gpu("sm_121"));
        assert_eq!(gpu("sm_90a").nearest_known(), gpu("sm_90"));
    }
}
