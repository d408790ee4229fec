//! Compiles one source file. The host pass and the device passes run in parallel, and the device
//! bitcode is then embedded in the host's output, so that a build tool sees one ordinary object.

use crate::cleanup::{Scratch, Unfinished};
use crate::host_view::{DeviceView, Extras, HostView};
use crate::input::Input;
use crate::options::{Mode, Options, Source};
use crate::pass::{self, DevicePass, HostForm};
use crate::source::dependencies::{self, Files};
use crate::source::{self, contains};
use crate::toolchain::{self, Toolchain};
use crate::{embed, language, messages};
use anyhow::{Result, bail};
use oxsycl_codegen::unit::Unit;
use oxsycl_codegen::{self as codegen, Target, in_parallel, names};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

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

/// Compiles one source. With no `output`, any result goes to the standard output stream.
pub fn compile(
    toolchain: &Toolchain,
    options: &Options,
    source: &Source,
    output: Option<&Path>,
) -> Result<()> {
    let scratch = Scratch::new()?;
    let (input, text) = Input::open(&source.path, scratch.path())?;
    let unit = pass::unit_id(options, source, &text)?;
    let job = Job {
        toolchain,
        options,
        language: language::choose(toolchain, options, source, &input, &unit)?,
        unit,
        source,
        input,
        output,
        scratch: scratch.path(),
    };
    if source.language == "c++-cpp-output" && contains(&text, "entry_key") {
        bail!(
            "{} was preprocessed for the host, so it holds no device code; compile its source",
            source.path.display()
        );
    }
    let is_plain_text =
        options.mode == Mode::Preprocess && (options.has("-P") || options.has("-dM"));
    if job.language != "c++"
        || options.mode == Mode::ListDependencies
        || is_plain_text
        || options.has("-###")
    {
        return job.host(Extras::None);
    }
    let _unfinished = output
        .filter(|_| options.mode != Mode::SyntaxOnly)
        .and_then(Unfinished::new);
    let host_wrote = AtomicBool::new(false);
    let result = job.all_passes(&host_wrote);
    if let (Err(_), Some(output)) = (
        &result,
        output.filter(|path| path.is_file() && host_wrote.into_inner()),
    ) {
        // The object has no device code, and a build tool would take it for a finished one.
        _ = std::fs::remove_file(output);
    }
    result
}

struct Job<'a> {
    toolchain: &'a Toolchain,
    options: &'a Options,
    unit: String,
    source: &'a Source,
    language: &'a str,
    input: Input,
    output: Option<&'a Path>,
    scratch: &'a Path,
}

/// Whether preprocessed text can define a kernel, or a function for kernels to call.
fn has_device_code(text: &[u8]) -> bool {
    may_have_kernels(text) || contains(text, "sycl_external")
}

fn may_have_kernels(text: &[u8]) -> bool {
    contains(text, "sycl_kernel_entry_point")
}

impl Job<'_> {
    fn all_passes(&self, host_wrote: &AtomicBool) -> Result<()> {
        let targets = self.options.sycl.targets();
        let preprocessed = in_parallel(targets.clone(), |target| Ok(self.preprocess(target)))?;
        let (texts, logs): (Vec<_>, Vec<_>) = preprocessed.into_iter().unzip();
        messages::print(logs.iter().map(String::as_str), || {
            pass::host_messages(self.toolchain, self.options, &self.unit, &self.input)
        });
        let (mut files, mut digests, mut extras) = (Files::new(), String::new(), Extras::None);
        for text in texts.iter().flatten() {
            files.extend(dependencies::included_files(text));
            if self.options.mode == Mode::Preprocess && has_device_code(text) {
                digests += &names::digest([text]);
            }
            if may_have_kernels(text) {
                extras = Extras::possible(self.options, self.output);
            }
        }
        // The host comes first, so that a mistake common to all passes is reported once.
        let passes = [None]
            .into_iter()
            .chain(targets.into_iter().zip(texts).map(Some));
        let views = in_parallel(passes, |pass| match pass {
            None => {
                self.host(extras)?;
                host_wrote.store(self.options.mode != Mode::SyntaxOnly, Ordering::Relaxed);
                Ok(None)
            }
            Some((target, text)) => {
                text.and_then(|text| self.device(target, text))
                    .map_err(|error| {
                        error.context(format!(
                            "{} does not compile for {target}",
                            self.source.path.display()
                        ))
                    })
            }
        })?;
        self.add_dependencies(&files)?;
        match self.options.mode {
            Mode::Preprocess => self.append_device_summary(&files, &digests),
            Mode::SyntaxOnly => Ok(()),
            _ => self.embed(views.into_iter().flatten().collect(), extras),
        }
    }

    fn host(&self, extras: Extras) -> Result<()> {
        let options = self.options;
        let mut command = pass::host(self.toolchain, &self.unit, self.language, options.flags());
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
        command.args(extras.flags());
        toolchain::run_attached(self.input.add_to(&mut command, self.language)?)
    }

    fn device_pass(&self, target: Target) -> (DevicePass<'_>, PathBuf) {
        let pass = DevicePass::new(self.toolchain, self.options, target, &self.unit);
        (pass, self.scratch.join(format!("{target}.ii")))
    }

    /// The text of a device pass, and a log that holds the source's own messages.
    fn preprocess(&self, target: Target) -> (Result<Vec<u8>>, String) {
        let (mut pass, file) = self.device_pass(target);
        let log = match pass.preprocess_for_messages(&self.input, &file) {
            Ok((text, log)) => return (Ok(text), log),
            Err(error) => error.to_string(),
        };
        // A warning that was made an error must not stop a device pass. A real error recurs, in the
        // format that the user chose.
        pass.add(["-w"]);
        let text = pass.preprocess(&self.input, &file);
        let log = if text.is_ok() { log } else { String::new() };
        (text, log)
    }

    fn device(&self, target: Target, text: Vec<u8>) -> Result<Option<DeviceView>> {
        if !has_device_code(&text) || self.options.mode == Mode::Preprocess {
            return Ok(None);
        }
        let (mut pass, file) = self.device_pass(target);
        // Warnings are off, because the host pass already prints them.
        pass.add(["-w"]);
        pass.describe_types();
        let text = source::rewrite(text, false);
        let preparation = codegen::Preparation {
            target,
            unit: Some(&self.unit),
            debug_info: pass.debug_info,
        };
        let prepared = pass.build(&text, &file, &preparation)?;
        Ok(Some(DeviceView { prepared, text }))
    }

    fn embed(&self, mut views: Vec<DeviceView>, extras: Extras) -> Result<()> {
        let extras = extras.left_in(self.output);
        if views.iter().any(DeviceView::needs_host_view) {
            let mut host = self.host_view(&views, extras)?;
            if !views.iter().all(|view| host.lines_up_with(view)) {
                host.use_printed_lines(&self.describe_host(HostForm::Preprocessed)?);
            }
            views.iter_mut().for_each(|view| host.reconcile(view));
        }
        let unit = Unit {
            id: self.unit.clone(),
            source: self.source.path.display().to_string(),
            optimization: self.options.optimization(),
            gpu: self.options.sycl.gpu(),
            assembly: self.options.sycl.assembly.clone(),
            remarks: self.options.sycl.remarks,
            parts: views.into_iter().map(|view| view.prepared.part).collect(),
        };
        if unit
            .parts
            .iter()
            .all(|part| part.kernels.is_empty() && part.exports.is_empty())
        {
            return match self.output.filter(|_| extras != Extras::None) {
                Some(object) => {
                    embed::edit_object(self.toolchain, object, &extras.removal(), self.scratch)
                }
                None => Ok(()),
            };
        }
        match (self.options.mode, self.output) {
            (Mode::Assemble, _) if self.options.has("-emit-llvm") => {
                self.append(embed::llvm_text(&unit)?)
            }
            (Mode::Assemble, _) => self.append(embed::assembly(&unit)),
            (_, Some(object)) => embed::into_object(
                self.toolchain,
                &unit,
                object,
                self.scratch,
                extras.removal(),
            ),
            (_, None) => bail!("an object with device code must go to a file"),
        }
    }

    fn host_view(&self, views: &[DeviceView], extras: Extras) -> Result<HostView> {
        if let Some(object) = self.output.filter(|_| extras != Extras::None) {
            let host = HostView::of_object(object)?;
            if extras == Extras::BitcodeAndTypes || views.iter().all(|view| host.agrees_with(view))
            {
                return Ok(host);
            }
        }
        HostView::of_bitcode(&self.describe_host(HostForm::Bitcode)?)
    }

    fn describe_host(&self, form: HostForm) -> Result<Vec<u8>> {
        let file = self.scratch.join("host");
        pass::describe_host(
            self.toolchain,
            self.options,
            &self.unit,
            &self.input,
            form,
            &file,
        )
    }

    /// Appends the device passes' headers and a digest of their text to preprocessed output. ccache
    /// assumes that this output shows everything that the object depends on.
    fn append_device_summary(&self, files: &Files, digests: &str) -> Result<()> {
        if digests.is_empty() {
            return Ok(());
        }
        let mut summary = Vec::new();
        for file in files.values() {
            let flag: &[u8] = if file.is_system { b" 3" } else { b"" };
            summary.extend([b"# 1 \"", file.quoted.as_slice(), b"\"", flag, b"\n"].concat());
        }
        writeln!(summary, "#pragma oxsycl device_code \"{digests}\"")?;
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
            .then(|| file.unwrap_or_else(|| in_current_folder(self.source, "d")))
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
