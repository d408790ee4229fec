//! Implements `--source-build`, which the runtime runs to build SYCL source at run time. It reads a
//! request from standard input, runs one device pass, and writes the images to standard output.
//! `oxsycl_image::source_build` defines the protocol.

use crate::cleanup::Scratch;
use crate::input::Input;
use crate::log::{self, Diagnostics};
use crate::nvidia;
use crate::options::{Argument, Mode, Options};
use crate::pass::DevicePass;
use crate::source::searches::Searches;
use crate::source::{self, dependencies};
use crate::toolchain::{self, Toolchain};
use crate::tools::BuildTools;
use anyhow::{Context, Result, bail, ensure};
use oxsycl_codegen::unit::Unit;
use oxsycl_codegen::{self as codegen, Build, NvidiaGpu, Split, Target};
use oxsycl_image::source_build::{Reply, Request, VERSION};
use serde_json::json;
use std::collections::BTreeSet;
use std::io::Write;
use std::panic::resume_unwind;
use std::path::{Path, PathBuf, absolute};
use std::process::ExitCode;

/// The file name that diagnostics give for the source.
const SOURCE: &str = "oxsycl-source.cpp";
/// The exit status for an error in the options, as opposed to one in the source.
const BAD_OPTIONS_STATUS: u8 = 2;

#[derive(Debug)]
struct BadOptions;

impl std::fmt::Display for BadOptions {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("the build options are not valid")
    }
}

pub fn print_identity() -> Result<()> {
    let version = Toolchain::find()?.clang().arg("--version").output()?.stdout;
    let version = String::from_utf8_lossy(&version);
    let clang = version
        .lines()
        .next()
        .context("Clang does not tell its version")?;
    println!("oxsycl-c++ {}, {clang}", env!("CARGO_PKG_VERSION"));
    Ok(())
}

pub fn serve() -> Result<ExitCode> {
    let mut reply = Reply::default();
    let (result, log) = log::capture(|| build(&mut reply).inspect_err(log::error));
    reply.log = log;
    std::io::stdout().write_all(&reply.encode(result.as_deref().unwrap_or_default()))?;
    Ok(match result {
        Ok(_) => ExitCode::SUCCESS,
        Err(error) if error.is::<BadOptions>() => BAD_OPTIONS_STATUS.into(),
        Err(_) => ExitCode::FAILURE,
    })
}

fn build(reply: &mut Reply) -> Result<Vec<u8>> {
    let request: Request =
        serde_json::from_reader(std::io::stdin().lock()).context("the request is malformed")?;
    ensure!(
        request.version == VERSION,
        "the request has version {} and this compiler reads version {VERSION}; use the \
         oxsycl-c++ that came with the library",
        request.version
    );
    let target = match request.target {
        oxsycl_image::Target::HostLibrary => Target::Cpu,
        oxsycl_image::Target::Spirv => Target::Spirv,
        oxsycl_image::Target::Ptx => Target::Ptx,
        oxsycl_image::Target::HostSymbols => bail!("source cannot be built into a running program"),
    };
    let mut options = parse_options(&request.options).context(BadOptions)?;
    let assembly = &mut options.sycl.assembly;
    if assembly.gpus.is_empty() {
        let own = (request.architecture.as_deref()).and_then(|name| NvidiaGpu::parse(name).ok());
        assembly.gpus.extend(own.map(NvidiaGpu::nearest_known));
    }
    let (toolchain, scratch) = (Toolchain::find()?, Scratch::new()?);
    let file = scratch.path().join("source.ii");
    let overlay = write_overlay(&request, scratch.path())?;
    let mut pass = DevicePass::new(&toolchain, &options, target, "source");
    pass.overlay = Some(overlay);
    pass.add(["-iquote", ".", "-idirafter", ".", "-fno-color-diagnostics"]);
    let source = write_source(&request, scratch.path())?;
    let text = pass
        .preprocess(&Input::of_file(source.clone()), &file)
        .map_err(blame_options)?;
    let files = dependencies::included_files(&text).into_keys().collect();
    let (bitcode, searches) = std::thread::scope(|scope| {
        let searches = scope.spawn(|| search_again(&request, &pass, &source, files));
        (
            pass.compile(&source::rewrite(text, true), &file),
            searches.join(),
        )
    });
    let (bitcode, mut searches) = (
        bitcode?,
        searches.unwrap_or_else(|panic| resume_unwind(panic))?,
    );
    searches
        .present
        .insert(toolchain.clang().get_program().into());
    list_inputs(searches, reply)?;
    let preparation = codegen::Preparation {
        target,
        unit: None,
        debug_info: pass.debug_info,
    };
    let prepared = codegen::prepare(&bitcode, &preparation)?;
    reply.lowered_names = prepared.registered_names;
    let unit = Unit {
        id: String::new(),
        source: SOURCE.to_owned(),
        optimization: options.optimization(),
        gpu: options.sycl.gpu(),
        assembly: options.sycl.assembly.clone(),
        remarks: options.sycl.remarks,
        parts: vec![prepared.part],
    };
    let tools = BuildTools {
        toolchain: &toolchain,
        options: &options.sycl,
        scratch: scratch.path(),
        // The library caches the whole of a source build.
        cache: None,
        progress: None,
    };
    let build = Build {
        split: Split::Off,
        from_source: true,
        ..tools.build()
    };
    let mut images = build.images(&[unit], &[target])?;
    nvidia::leave_to_driver(&options.sycl.assembly.options, &mut images);
    Ok(images.iter().flat_map(codegen::Image::encode).collect())
}

fn parse_options(given: &[String]) -> Result<Options> {
    // A running program waits for this build, and its source has no host code.
    let mut words = vec!["-O2".to_owned(), "-DOXSYCL_NO_EXTRA_STD_HEADERS".to_owned()];
    for option in given
        .iter()
        .map(|option| option.trim())
        .filter(|option| !option.is_empty())
    {
        // One string may hold several options.
        match shlex::split(option).filter(|_| option.contains(" -")) {
            Some(several) => words.extend(several),
            None => words.push(option.to_owned()),
        }
    }
    let options = Options::parse(&words)?;
    let only_flags = options
        .arguments
        .iter()
        .all(|word| matches!(word, Argument::Flag(_)));
    ensure!(
        only_flags && options.output.is_none() && options.mode == Mode::Link,
        "{given:?} names an input, an output or a stage to stop at"
    );
    Ok(options)
}

/// Marks the error as [`BadOptions`] if it is about the command line. Clang starts such messages
/// with its own name or with `error:`, and all others with a source position.
fn blame_options(error: anyhow::Error) -> anyhow::Error {
    match error.downcast_ref() {
        Some(Diagnostics(text)) if text.starts_with("clang++: ") || text.starts_with("error: ") => {
            error.context(BadOptions)
        }
        _ => error,
    }
}

fn write_source(request: &Request, scratch: &Path) -> Result<PathBuf> {
    let text = request.source.trim_start_matches('\u{feff}');
    let mut source = format!("#line 1 \"{SOURCE}\"\n{text}\n");
    for (index, name) in request.registered_names.iter().enumerate() {
        source += &format!(
            "#line 1 \"registered name\"\n\
             template void sycl::detail::register_name<{index}, ({name})>();\n"
        );
    }
    let file = scratch.join(SOURCE);
    toolchain::write(&file, source).map(|()| file)
}

/// Writes a virtual file system overlay, which makes the request's include files appear relative to
/// the current folder. Their names are never used as paths on disk.
fn write_overlay(request: &Request, scratch: &Path) -> Result<PathBuf> {
    let mut roots = Vec::new();
    for (index, (name, text)) in request.includes.iter().enumerate() {
        let file = format!(".include-{index}");
        toolchain::write(&scratch.join(&file), text)?;
        let name = absolute(name).context("an include file has no name")?;
        roots.push(
            json!({"type": "file", "name": name.to_string_lossy(), "external-contents": file}),
        );
    }
    let file = scratch.join(".overlay");
    // JSON could not hold every folder's path, so the contents are named relative to the overlay.
    let overlay = json!({"version": 0, "use-external-names": false, "overlay-relative": true, "roots": roots});
    toolchain::write(&file, overlay.to_string())?;
    Ok(file)
}

/// Finds every path at which a new or changed file could alter the result, for the cache to check.
/// `files` are those that the source included.
fn search_again(
    request: &Request,
    pass: &DevicePass,
    source: &Path,
    files: Vec<PathBuf>,
) -> Result<Searches> {
    let given = request.includes.iter().map(|(name, _)| absolute(name));
    let given = given.collect::<Result<BTreeSet<_>, _>>()?;
    let is_on_disk =
        |file: &PathBuf| file.is_file() && absolute(file).is_ok_and(|file| !given.contains(&file));
    let files: Vec<_> = files.into_iter().filter(is_on_disk).collect();
    let (text, log) = pass.trace_includes(source, &source.with_extension("trace"))?;
    let mut searches = Searches::new(&log, given);
    let includers = searches.add_directives(&text);
    let contents = request.includes.iter().map(|(_, text)| text);
    for text in contents.chain(&request.options).chain([&request.source]) {
        searches.add_tests(text.as_bytes(), &includers);
    }
    for file in files {
        searches.add_tests(&toolchain::read(&file)?, &includers);
        searches.present.insert(file);
    }
    let reads_other_files =
        |option: &String| option.contains("-ivfsoverlay") || option.contains("-fmodule");
    searches.is_incomplete |= request.options.iter().any(reads_other_files);
    Ok(searches)
}

fn list_inputs(searches: Searches, reply: &mut Reply) -> Result<()> {
    let mut is_incomplete = searches.is_incomplete;
    let mut text = |path: &PathBuf| {
        is_incomplete |= path.to_str().is_none();
        path.to_string_lossy().into_owned()
    };
    let present = searches.present.iter().map(absolute);
    reply.dependencies = present
        .collect::<Result<BTreeSet<_>, _>>()?
        .iter()
        .map(&mut text)
        .collect();
    for (folder, names) in &searches.absent {
        reply
            .absent
            .insert(text(folder), names.iter().map(&mut text).collect());
    }
    reply.has_unknown_inputs = is_incomplete;
    Ok(())
}
