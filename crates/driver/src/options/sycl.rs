//! The options that are ours, and those that build files written for DPC++ use.

use crate::log;
use crate::target::{NvidiaGpu, Target};
use anyhow::{Result, bail};
use std::collections::BTreeSet;
use std::path::PathBuf;

/// These ask for what always holds, or tune a step that does not exist here. Each is `-fsycl-NAME`
/// or `-fno-sycl-NAME`.
const WITHOUT_EFFECT: &str = "unnamed-lambda early-optimizations dead-args-optimization \
    id-queries-fit-in-int rdc max-parallel-link-jobs instrument-device-code device-lib libspirv \
    link-huge-device-code use-footer remove-unused-external-funcs allow-func-ptr \
    enable-function-pointers fp32-prec-sqrt optimize-non-user-code use-bitcode";

/// How many images the kernels go into. A driver builds a whole image when one kernel is needed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Split {
    Off,
    /// For each source, and several for one with many kernels.
    #[default]
    Auto,
    PerSource,
    PerKernel,
}

#[derive(Debug, Default)]
pub struct SyclOptions {
    pub chosen_targets: BTreeSet<Target>,
    pub gpu: Option<NvidiaGpu>,
    pub cuda_path: Option<PathBuf>,
    pub split: Split,
    pub dump: Option<PathBuf>,
    pub remarks: bool,
}

impl SyclOptions {
    pub fn targets(&self) -> Vec<Target> {
        if self.chosen_targets.is_empty() {
            return Target::DEFAULT.to_vec();
        }
        self.chosen_targets.iter().copied().collect()
    }

    pub fn gpu(&self) -> NvidiaGpu {
        self.gpu.unwrap_or_default()
    }

    /// Takes `word` if it is not Clang's, and returns the flags that Clang gets in its place.
    pub fn take<'a>(
        &mut self,
        word: &'a str,
        next: &mut impl FnMut() -> Result<&'a str>,
    ) -> Result<Option<Vec<String>>> {
        let (name, joined) = word
            .split_once('=')
            .map_or((word, None), |(n, v)| (n, Some(v)));
        let mut value = || joined.map_or_else(&mut *next, Ok);
        let clang = |flag: &str| Ok(Some(vec![flag.to_owned()]));
        match name {
            "-fsycl" | "-fpreview-breaking-changes" | "--offload-compress" | "-nolibsycl" => {}
            "-fsycl-targets" => value()?
                .split(',')
                .try_for_each(|name| self.add_target(name))?,
            "--offload-arch" | "--cuda-gpu-arch" => {
                value()?
                    .split(',')
                    .try_for_each(|name| self.add_gpu(name))?;
            }
            "--cuda-path" => self.cuda_path = Some(value()?.into()),
            "-fsycl-dump-device-code" => self.dump = Some(value()?.into()),
            "-fsycl-device-code-split" => {
                self.split = match joined.unwrap_or("auto") {
                    "auto" => Split::Auto,
                    "per_source" => Split::PerSource,
                    "per_kernel" => Split::PerKernel,
                    "off" => Split::Off,
                    _ => bail!("{word}: choose auto, per_source, per_kernel or off"),
                }
            }
            "-Rpass" if joined == Some("oxsycl") => self.remarks = true,
            "-sycl-std" if joined == Some("2020") => {}
            "-sycl-std" => bail!("{word}: only SYCL 2020 is supported"),
            "-Xsycl-target-backend" | "-Xsycl-target-frontend" | "-Xsycl-target-linker" | "-Xs" => {
                self.take_backend_options(word, next()?)?;
            }
            "-xHost" | "-xhost" => return clang("-march=native"),
            "-xCORE-AVX2" => return clang("-march=x86-64-v3"),
            "-xCORE-AVX512" => return clang("-march=x86-64-v4"),
            "-qopenmp" | "-fiopenmp" => return clang("-fopenmp"),
            "-qopenmp-simd" => return clang("-fopenmp-simd"),
            "-fp-model" => return clang(&format!("-ffp-model={}", floating_model(value()?))),
            "-ipo"
            | "-qopt-report"
            | "-qopt-zmm-usage"
            | "-ftarget-register-alloc-mode"
            | "-ftarget-compile-fast"
            | "-diag-disable" => {
                log::warning(format!("{word} has no effect here"));
            }
            "-qmkl" | "-qmkl-ilp64" | "-qtbb" | "-qipp" | "-qdaal" => {
                bail!("{word}: Intel's libraries are not bundled; name them with -I, -L and -l")
            }
            "-fsycl-default-sub-group-size" => {
                bail!("{word} is not supported: give kernels [[sycl::reqd_sub_group_size(N)]]")
            }
            "-fsycl-host-compiler" | "-fsycl-host-compiler-options" => bail!(
                "{word} is not supported: Clang compiles the sources that hold kernels. \
                 Another compiler's objects can be linked with them"
            ),
            "-fsycl-device-only" | "-fsycl-link" => bail!(
                "{word} is not supported: device code is built when the program is linked, \
                 where -fsycl-dump-device-code=DIR writes it out"
            ),
            "-fintelfpga" => bail!("{word}: FPGAs are not supported"),
            _ => {
                let Some(feature) = name
                    .strip_prefix("-fsycl-")
                    .or(name.strip_prefix("-fno-sycl-"))
                else {
                    return Ok(None);
                };
                if !WITHOUT_EFFECT
                    .split_whitespace()
                    .any(|known| known == feature)
                {
                    bail!("{word} is not supported; oxsycl-c++ --help lists the SYCL options");
                }
            }
        }
        Ok(Some(Vec::new()))
    }

    fn add_target(&mut self, name: &str) -> Result<()> {
        let name = name.trim();
        let target = match name.split('-').next().unwrap_or_default() {
            "native_cpu" => Target::Cpu,
            "spir64" | "spirv64" => Target::Spirv,
            "nvptx64" => Target::Ptx,
            kind if kind.starts_with("spir64_") || kind.starts_with("intel_gpu_") => {
                log::warning(format!(
                    "{name} is built as spir64, which the device's driver compiles at run time"
                ));
                Target::Spirv
            }
            kind => match kind.strip_prefix("nvidia_gpu_") {
                Some(gpu) => self.add_gpu(gpu).map(|()| Target::Ptx)?,
                None => bail!(
                    "unknown SYCL target '{name}': choose from native_cpu, spir64 and \
                     nvptx64-nvidia-cuda"
                ),
            },
        };
        self.chosen_targets.insert(target);
        Ok(())
    }

    /// Code for the oldest of several GPUs serves them all.
    fn add_gpu(&mut self, name: &str) -> Result<()> {
        let gpu = NvidiaGpu::parse(name)?;
        self.gpu = Some(self.gpu.map_or(gpu, |other| other.min(gpu)));
        Ok(())
    }

    fn take_backend_options(&mut self, flag: &str, options: &str) -> Result<()> {
        match options.split_once('=') {
            Some(("--offload-arch" | "--cuda-gpu-arch", gpu)) => self.add_gpu(gpu)?,
            _ => log::warning(format!("{flag} '{options}' has no effect here")),
        }
        Ok(())
    }
}

fn floating_model(name: &str) -> &str {
    match name {
        "fast=1" | "fast=2" => "fast",
        "consistent" | "source" => "precise",
        _ => name,
    }
}
