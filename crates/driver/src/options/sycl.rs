//! The options that choose the device targets, and that control how their code is built.

use super::icpx;
use crate::{log, nvidia};
use anyhow::{Context, Result, bail, ensure};
use oxsycl_codegen::{Assembly, NvidiaGpu, Split, Target};
use std::collections::BTreeSet;
use std::num::NonZeroUsize;
use std::path::PathBuf;

#[derive(Debug, Default)]
pub struct SyclOptions {
    /// Whether `-fsycl` was given. Device code is built without it too.
    pub is_requested: bool,
    pub chosen_targets: BTreeSet<Target>,
    pub assembly: Assembly,
    pub cuda_path: Option<PathBuf>,
    pub ptxas_path: Option<PathBuf>,
    pub split: Split,
    pub link_jobs: Option<NonZeroUsize>,
    pub dump: Option<PathBuf>,
    pub remarks: bool,
    /// Whether `float` division and `sycl::sqrt` need only the accuracy that SYCL requires.
    pub approximate_division: bool,
    pub approximate_sqrt: bool,
    /// An option under `-Xsycl-target-backend` whose value must come under the next one.
    pub unfinished: Option<String>,
}

#[derive(Debug)]
struct NoValue;

impl std::fmt::Display for NoValue {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("the option needs a value")
    }
}

impl SyclOptions {
    pub fn targets(&self) -> Vec<Target> {
        if self.chosen_targets.is_empty() {
            let implied = (!self.assembly.gpus.is_empty()).then_some(Target::Ptx);
            return Target::DEFAULT.into_iter().chain(implied).collect();
        }
        self.chosen_targets.iter().copied().collect()
    }

    /// The architecture of the PTX.
    pub fn gpu(&self) -> NvidiaGpu {
        NvidiaGpu::common_to(&self.assembly.gpus)
    }

    /// Takes `word` if it is not Clang's, and returns the flags that Clang gets in its place.
    pub fn take<'a>(
        &mut self,
        word: &'a str,
        next: &mut impl FnMut() -> Result<&'a str>,
    ) -> Result<Option<Vec<String>>> {
        let (name, joined) = name_and_value(word);
        let mut value = || joined.map_or_else(&mut *next, Ok);
        match name {
            "-fsycl" | "-fno-sycl" => self.is_requested = name == "-fsycl",
            "-fsycl-targets" => value()?
                .split(',')
                .try_for_each(|name| self.add_target(name))?,
            _ if self.take_nvidia_option(name, &mut value)? => {}
            "--ptxas-path" => self.ptxas_path = Some(value()?.into()),
            "--cuda-path" => self.cuda_path = Some(value()?.into()),
            "-fsycl-dump-device-code" => self.dump = Some(value()?.into()),
            "-fsycl-max-parallel-link-jobs" => {
                let count = joined.and_then(|count| count.parse().ok());
                let wrong = || format!("{word}: give a number of jobs from 1 up, as in {name}=4");
                self.link_jobs = Some(count.with_context(wrong)?);
            }
            "-fsycl-device-code-split" => {
                self.split = match joined.unwrap_or("auto") {
                    "auto" => Split::Auto,
                    "per_source" => Split::PerSource,
                    "per_kernel" => Split::PerKernel,
                    "off" => Split::Off,
                    _ => bail!("{word}: choose auto, per_source, per_kernel or off"),
                }
            }
            "-foffload-fp32-prec-div" | "-prec-div" => self.approximate_division = false,
            "-fno-offload-fp32-prec-div" | "-no-prec-div" => self.approximate_division = true,
            "-foffload-fp32-prec-sqrt"
            | "-fsycl-fp32-prec-sqrt"
            | "-fcuda-prec-sqrt"
            | "-prec-sqrt" => self.approximate_sqrt = false,
            "-fno-offload-fp32-prec-sqrt" | "-no-prec-sqrt" => self.approximate_sqrt = true,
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
                Some(gpu) => self.add_gpus(gpu).map(|()| Target::Ptx)?,
                None => bail!(
                    "unknown SYCL target '{name}': choose from native_cpu, spir64 and \
                     nvptx64-nvidia-cuda"
                ),
            },
        };
        self.chosen_targets.insert(target);
        Ok(())
    }

    /// Takes an option that may also stand under `-Xsycl-target-backend`. Returns false for others.
    fn take_nvidia_option<'a>(
        &mut self,
        name: &str,
        value: &mut impl FnMut() -> Result<&'a str>,
    ) -> Result<bool> {
        match name {
            "--offload-arch" | "--cuda-gpu-arch" => self.add_gpus(value()?)?,
            "--no-offload-arch" | "--no-cuda-gpu-arch" => match value()? {
                "all" => self.assembly.gpus.clear(),
                list => {
                    let unwanted = gpus_in(list)?;
                    self.assembly.gpus.retain(|gpu| !unwanted.contains(gpu));
                }
            },
            "-Xcuda-ptxas" | "-Xptxas" => {
                let words = value()?.split_whitespace().map(str::to_owned);
                self.assembly.options.extend(words);
            }
            "-maxrregcount" | "--maxrregcount" => {
                let option = format!("--maxrregcount={}", value()?);
                self.assembly.options.push(option);
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn add_gpus(&mut self, list: &str) -> Result<()> {
        let gpus = &mut self.assembly.gpus;
        gpus.extend(gpus_in(list)?);
        gpus.sort_unstable();
        gpus.dedup();
        Ok(())
    }

    fn take_backend_options(&mut self, flag: &str, options: &str) -> Result<()> {
        let earlier = self.unfinished.take();
        let mut words = earlier
            .as_deref()
            .into_iter()
            .chain(options.split_whitespace());
        let mut others = Vec::new();
        while let Some(word) = words.next() {
            let (name, joined) = name_and_value(word);
            if let ("-march" | "-arch", Some(gpu)) = (name, joined)
                && gpu.starts_with("sm_")
            {
                self.add_gpus(gpu)?;
                continue;
            }
            let mut value = || joined.or_else(|| words.next()).context(NoValue);
            match self.take_nvidia_option(name, &mut value) {
                Ok(true) => {}
                Ok(false) => others.push(word),
                Err(error) if error.is::<NoValue>() => self.unfinished = Some(word.to_owned()),
                Err(error) => return Err(error),
            }
        }
        if !others.is_empty() {
            log::warning(format!("{flag} '{}' has no effect here", others.join(" ")));
        }
        Ok(())
    }
}

fn name_and_value(word: &str) -> (&str, Option<&str>) {
    (word.split_once('=')).map_or((word, None), |(name, value)| (name, Some(value)))
}

fn gpus_in(list: &str) -> Result<Vec<NvidiaGpu>> {
    let mut gpus = Vec::new();
    for name in list.split(',') {
        if name == "native" {
            let local = nvidia::local_gpus();
            ensure!(
                !local.is_empty(),
                "--offload-arch=native finds no NVIDIA GPU of sm_70 or later on this machine; name \
                 the architecture, such as sm_90"
            );
            gpus.extend(local.iter().map(|gpu| gpu.nearest_known()));
        } else {
            gpus.push(NvidiaGpu::parse(name)?);
        }
    }
    Ok(gpus)
}
