//! The options that choose the device targets, and that control how their code is built.

use super::icpx;
use crate::log;
use anyhow::{Result, bail};
use oxsycl_codegen::{NvidiaGpu, Split, Target};
use std::collections::BTreeSet;
use std::path::PathBuf;

#[derive(Debug, Default)]
pub struct SyclOptions {
    /// Whether `-fsycl` was given. Device code is built without it too.
    pub is_requested: bool,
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
        match name {
            "-fsycl" | "-fno-sycl" => self.is_requested = name == "-fsycl",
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
            _ => return icpx::translate(word, name, value),
        }
        Ok(Some(Vec::new()))
    }

    fn add_target(&mut self, name: &str) -> Result<()> {
        let name = name.trim();
        let target = match name.split('-').next().unwrap_or_default() {
            "native_cpu" => Target::Cpu,
            "spir64" | "spirv64" => Target::Spirv,
            "nvptx64" => Target::Ptx,
            // This target asks for CPUs, so it also gets the native device, which needs no driver.
            "spir64_x86_64" => {
                self.chosen_targets.insert(Target::Cpu);
                Target::Spirv
            }
            kind if kind == "spir64_gen" || kind.starts_with("intel_gpu_") => {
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

    /// Keeps the oldest of the GPUs that were named, because its code runs on all of them.
    fn add_gpu(&mut self, name: &str) -> Result<()> {
        let gpu = NvidiaGpu::parse(name)?;
        self.gpu = Some(self.gpu.map_or(gpu, |other| other.min(gpu)));
        Ok(())
    }

    fn take_backend_options(&mut self, flag: &str, options: &str) -> Result<()> {
        let mut others = Vec::new();
        for word in options.split_whitespace() {
            match word.split_once('=') {
                Some(("--offload-arch" | "--cuda-gpu-arch", gpu)) => self.add_gpu(gpu)?,
                _ => others.push(word),
            }
        }
        if !others.is_empty() {
            log::warning(format!("{flag} '{}' has no effect here", others.join(" ")));
        }
        Ok(())
    }
}
