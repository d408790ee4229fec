//! Compiles a source for the host and for each target at once.

use crate::device::{self, Layouts};
use crate::options::{Mode, Options, Source};
use crate::pass::{self, DevicePass};
use crate::source::dependencies::{self, Files};
use crate::source::{self, contains};
use crate::target::Target;
use crate::toolchain::{self, Toolchain};
use crate::unit::{Part, Unit};
use crate::{embed, log, names};
use anyhow::{Result, bail};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

/// Code that holds one of these may lay out a function object differently in each pass.
const PASS_MACROS: [&str; 6] = [
    "__SYCL_DEVICE_ONLY__",
    "OXSYCL_TARGET_",
    "__SPIR",
    "__NVPTX__",
    "__CUDA_ARCH__",
    "long double",
];

pub fn compile_all(toolchain: &Toolchain, options: &Options) -> Result<()> {
    match options.sources().count() {
        0 => bail!("no source files, and nothing is to be linked"),
        2.. if options.output.is_some() => bail!("-o cannot name the outputs of several sources"),
        _ => {}
    }
    for source in options.sources() {
        let extension = match (options.mode, options.has("-emit-llvm")) {
            _ if source.language.ends_with("-header") => None,
            (Mode::Compile, false) => Some("o"),
            (Mode::Compile, true) => Some("bc"),
            (Mode::Assemble, false) => Some("s"),
            (Mode::Assemble, true) => Some("ll"),
            _ => None,
        };
        let default = extension.map(|extension| in_current_folder(source, extension));
        let output = options.output.clone().or(default);
        compile(
            toolchain,
            options,
            source,
            output.as_deref().filter(|&path| path != "-"),
        )?;
    }
    Ok(())
}

fn in_current_folder(source: &Source, extension: &str) -> PathBuf {
    Path::new(source.path.file_name().unwrap_or_default()).with_extension(extension)
}

/// With no `output`, whatever there is goes to the standard output stream.
pub fn compile(
    toolchain: &Toolchain,
    options: &Options,
    source: &Source,
    output: Option<&Path>,
) -> Result<()> {
    let scratch = toolchain::scratch()?;
    let mut job = Job {
        toolchain,
        options,
        unit: pass::unit_id(options, source)?,
        source: source.clone(),
        output,
        scratch: scratch.path(),
    };
    if source.path == Path::new("-") {
        // Several passes read it.
        job.source.path = scratch.path().join("stdin");
        toolchain::write(&job.source.path, std::io::read_to_string(std::io::stdin())?)?;
        job.unit = names::digest([job.unit.into_bytes(), toolchain::read(&job.source.path)?]);
    }
    if source.language == "c++-cpp-output"
        && contains(&toolchain::read(&job.source.path)?, "entry_key")
    {
        bail!(
            "{} was preprocessed for the host, so it holds no device code; compile its source",
            source.path.display()
        );
    }
    let is_plain_text =
        options.mode == Mode::Preprocess && (options.has("-P") || options.has("-dM"));
    if source.language != "c++"
        || options.mode == Mode::ListDependencies
        || is_plain_text
        || options.has("-###")
    {
        return job.host();
    }
    let host_wrote = AtomicBool::new(false);
    let result = job.all_passes(&host_wrote);
    if let (Err(_), Some(output)) = (
        &result,
        output.filter(|path| path.is_file() && host_wrote.into_inner()),
    ) {
        // A build tool would take a host-only object for a finished one.
        _ = std::fs::remove_file(output);
    }
    result
}

struct Job<'a> {
    toolchain: &'a Toolchain,
    options: &'a Options,
    unit: String,
    source: Source,
    output: Option<&'a Path>,
    scratch: &'a Path,
}

#[derive(Default)]
struct DeviceResult {
    files: Files,
    digest: String,
    part: Option<(Part, Layouts)>,
}

impl Job<'_> {
    fn all_passes(&self, host_wrote: &AtomicBool) -> Result<()> {
        // The host comes first, so that a mistake common to all passes is reported once.
        let passes = [None]
            .into_iter()
            .chain(self.options.sycl.targets().into_iter().map(Some));
        let results = toolchain::in_parallel(passes, |target| match target {
            None => {
                self.host()?;
                host_wrote.store(self.options.mode != Mode::SyntaxOnly, Ordering::Relaxed);
                Ok(DeviceResult::default())
            }
            Some(target) => self.device(target).map_err(|error| {
                error.context(format!(
                    "{} does not compile for {target}",
                    self.source.path.display()
                ))
            }),
        })?;
        let (mut files, mut digests, mut parts) = (Files::new(), Vec::new(), Vec::new());
        for result in results {
            files.extend(result.files);
            digests.push(result.digest);
            parts.extend(result.part);
        }
        self.add_dependencies(&files)?;
        match self.options.mode {
            Mode::Preprocess => self.append_device_summary(&files, &digests),
            Mode::SyntaxOnly => Ok(()),
            _ if parts.is_empty() => Ok(()),
            _ => self.embed(parts),
        }
    }

    fn host(&self) -> Result<()> {
        let Self {
            toolchain,
            options,
            source,
            ..
        } = self;
        let mut command = if source.language.starts_with("c++") {
            let flags = options.flags().filter(|flag| !is_c_standard(flag));
            pass::host(toolchain, &self.unit, flags)
        } else {
            let mut command = toolchain.clang();
            if !toolchain.is_system() {
                command.arg("-isystem").arg(toolchain.include());
            }
            let flags = options
                .flags()
                .filter(|flag| !flag.starts_with("-std=") || is_c_standard(flag));
            command.arg("-Qunused-arguments").args(flags);
            command
        };
        if options.mode == Mode::Link {
            command.arg("-c");
            if let Some(file) = self.dependency_file() {
                command.arg("-MF").arg(file);
                if options.value("-MT").or(options.value("-MQ")).is_none() {
                    command
                        .arg("-MQ")
                        .arg(options.output.as_deref().unwrap_or(Path::new("a.out")));
                }
            }
        }
        if let Some(output) = self.output.or(options.output.as_deref()) {
            command.arg("-o").arg(output);
        }
        toolchain::run_attached(command.args(["-x", &source.language]).arg(&source.path))
    }

    fn device(&self, target: Target) -> Result<DeviceResult> {
        let mut pass = DevicePass::new(self.toolchain, self.options, target, &self.unit);
        // The host pass gives the warnings.
        pass.add(["-w"]);
        let file = self.scratch.join(format!("{target}.ii"));
        let text = pass.preprocess(&self.source.path, &file)?;
        let mut result = DeviceResult {
            files: dependencies::included_files(&text),
            ..Default::default()
        };
        if !contains(&text, "sycl_kernel_entry_point") && !contains(&text, "sycl_external") {
            return Ok(result);
        }
        if self.options.mode == Mode::Preprocess {
            result.digest = names::digest([&text]);
            return Ok(result);
        }
        let compares_layouts = self.may_differ_by_pass(&result.files);
        if compares_layouts {
            pass.describe_types();
        }
        let bitcode = pass.compile(&source::rewrite(text, false), &file)?;
        let prepared = device::prepare(
            &bitcode,
            &device::Preparation {
                target,
                unit: Some(&self.unit),
                reads_layouts: compares_layouts,
                keeps_debug_info: pass.has_debug_info,
            },
        )?;
        result.part = Some((prepared.part, prepared.layouts));
        Ok(result)
    }

    /// Comparing layouts takes one more pass, which most sources can do without.
    fn may_differ_by_pass(&self, files: &Files) -> bool {
        let ours = self.toolchain.include().join("sycl");
        let others = files.iter().filter(|(path, _)| !path.starts_with(&ours));
        let others = others.map(|(path, file)| (path, file.is_system));
        self.options
            .flags()
            .any(|flag| flag.contains("long double"))
            || [(&self.source.path, false)]
                .into_iter()
                .chain(others)
                .any(|(path, is_system)| {
                    // The C and C++ libraries mention all but the first.
                    let words = if is_system {
                        &PASS_MACROS[..1]
                    } else {
                        &PASS_MACROS
                    };
                    std::fs::read(path)
                        .is_ok_and(|text| words.iter().any(|word| contains(&text, word)))
                })
    }

    fn embed(&self, mut parts: Vec<(Part, Layouts)>) -> Result<()> {
        if parts.iter().any(|(_, layouts)| !layouts.is_empty()) {
            self.compare_layouts(&mut parts)?;
        }
        let unit = Unit {
            id: self.unit.clone(),
            source: self.source.path.display().to_string(),
            optimization: self.options.optimization(),
            gpu: self.options.sycl.gpu(),
            remarks: self.options.sycl.remarks,
            parts: parts.into_iter().map(|(part, _)| part).collect(),
        };
        if unit
            .parts
            .iter()
            .all(|part| part.kernels.is_empty() && part.exports.is_empty())
        {
            return Ok(());
        }
        match (self.options.mode, self.output) {
            (Mode::Assemble, _) if self.options.has("-emit-llvm") => {
                self.append(embed::llvm_text(&unit)?)
            }
            (Mode::Assemble, _) => self.append(embed::assembly(&unit)),
            (_, Some(object)) => embed::into_object(self.toolchain, &unit, object, self.scratch),
            (_, None) => bail!("an object with device code must go to a file"),
        }
    }

    fn compare_layouts(&self, parts: &mut [(Part, Layouts)]) -> Result<()> {
        let file = self.scratch.join("host.bc");
        let host = pass::describe_host(
            self.toolchain,
            self.options,
            &self.unit,
            &self.source.path,
            &file,
        )?;
        let host = Layouts::of_host(&host)?;
        for (part, layouts) in parts {
            for kernel in &mut part.kernels {
                kernel.record.layout_mismatch = layouts.difference(&host, &kernel.record.name);
                if let Some(difference) = &kernel.record.layout_mismatch {
                    log::warning(format!(
                        "kernel '{}' cannot be launched on {}: {difference}",
                        kernel.shown, part.target
                    ));
                }
            }
        }
        Ok(())
    }

    /// ccache takes the preprocessed text for all that the object depends on.
    fn append_device_summary(&self, files: &Files, digests: &[String]) -> Result<()> {
        if digests.iter().all(String::is_empty) {
            return Ok(());
        }
        let mut summary = Vec::new();
        for file in files.values() {
            let flag: &[u8] = if file.is_system { b" 3" } else { b"" };
            summary.extend([b"# 1 \"", file.quoted.as_slice(), b"\"", flag, b"\n"].concat());
        }
        writeln!(
            summary,
            "#pragma oxsycl device_code \"{}\"",
            digests.concat()
        )?;
        self.append(summary)
    }

    fn append(&self, text: impl AsRef<[u8]>) -> Result<()> {
        match self.output {
            Some(file) => std::fs::File::options()
                .append(true)
                .open(file)?
                .write_all(text.as_ref())?,
            None => std::io::stdout().write_all(text.as_ref())?,
        }
        Ok(())
    }

    fn dependency_file(&self) -> Option<PathBuf> {
        let options = self.options;
        if let Some(file) = options.value("-Wp,-MD,").or(options.value("-Wp,-MMD,")) {
            return Some(file.into());
        }
        let beside_output = options
            .output
            .as_ref()
            .map(|output| output.with_extension("d"));
        let file = options.value("-MF").map(PathBuf::from).or(beside_output);
        (options.has("-MD") || options.has("-MMD"))
            .then(|| file.unwrap_or_else(|| in_current_folder(&self.source, "d")))
    }

    fn add_dependencies(&self, files: &Files) -> Result<()> {
        let Some(file) = self.dependency_file().filter(|file| file.is_file()) else {
            return Ok(());
        };
        let skips_system = self.options.has("-MMD") || self.options.value("-Wp,-MMD,").is_some();
        let wanted = files
            .iter()
            .filter(|(_, file)| !(skips_system && file.is_system));
        let wanted = wanted.map(|(path, _)| path);
        let rules =
            dependencies::add_to_rule(&toolchain::read(&file)?, wanted, self.options.has("-MP"));
        toolchain::write(&file, rules)
    }
}

/// One command may compile both C and C++.
fn is_c_standard(flag: &str) -> bool {
    flag.starts_with("-std=") && !flag.contains("++")
}
