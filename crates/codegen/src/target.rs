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

/// A compute capability. PTX for one also runs on every later one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct NvidiaGpu(u32);

impl Default for NvidiaGpu {
    fn default() -> Self {
        Self(70)
    }
}

impl NvidiaGpu {
    pub fn parse(name: &str) -> anyhow::Result<Self> {
        let number = name
            .strip_prefix("sm_")
            .map(|rest| rest.trim_end_matches(['a', 'f']));
        match number.and_then(|number| number.parse().ok()).map(Self) {
            Some(gpu) if gpu >= Self::default() => Ok(gpu),
            _ => anyhow::bail!("cannot build for the GPU '{name}': choose sm_70 or later"),
        }
    }

    /// The oldest PTX version that supports this GPU, so that old drivers can load the code.
    pub fn isa_feature(self) -> &'static str {
        match self.0 {
            ..=87 | 89 | 90 => "+ptx78",
            100 | 101 | 120 => "+ptx87",
            103 | 121 => "+ptx88",
            _ => "+ptx90",
        }
    }
}

impl fmt::Display for NvidiaGpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "sm_{}", self.0)
    }
}
