//! The link step. It finds the program's units, builds images from them, and runs the linker with
//! those images added.
//!
//! Only the linker knows which archive members a program uses, so a trial link is run first, which
//! gathers their units into one section. A member that only device code needs is pulled in by
//! asking for its marker symbol (see `unit::marker`).

use crate::cleanup::Scratch;
use crate::options::{Argument, Options};
use crate::progress::Progress;
use crate::toolchain::{self, Toolchain};
use crate::tools::BuildTools;
use crate::{cache, compile, log, nvidia};
use anyhow::{Context, Result, ensure};
use object::{Object, ObjectSection};
use oxsycl_codegen::unit::{self, Unit};
use oxsycl_codegen::{self as codegen, Image, Target, Tools};
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

/// More than this many bytes of arguments go into a response file.
const LONG_COMMAND: usize = 100_000;

/// Links the program. `program` is the compiler that links the host's code, and defaults to Clang.
pub fn link(toolchain: &Toolchain, options: &Options, program: Option<&str>) -> Result<()> {
    let scratch = Scratch::new()?;
    let mut linker = Linker {
        toolchain,
        program,
        words: Vec::new(),
        scratch: scratch.path(),
    };
    for (index, argument) in options.arguments.iter().enumerate() {
        match argument {
            Argument::Flag(words) => linker.words.extend(words.iter().map(OsString::from)),
            Argument::LinkerInput(file) => linker.words.push(file.into()),
            Argument::Source(source) => {
                let stem = source.path.file_stem().unwrap_or_default().display();
                let object = scratch.path().join(format!("{stem}-{index}.o"));
                compile::compile(toolchain, options, source, Some(&object))?;
                linker.words.push(object.into());
            }
        }
    }
    let output = options.output.as_deref().unwrap_or(Path::new("a.out"));
    if options.has("-r") || options.has("-###") {
        return toolchain::run_attached(&mut linker.command(&[], output)?);
    }
    let units = linker.used_units()?;
    refuse_namesakes(&units)?;
    let mut additions = linker.device_objects(options, &units)?;
    let requests = variable_requests(&units).into_iter();
    additions.extend(requests.chain(linker.runtime()).map(OsString::from));
    toolchain::run_attached(&mut linker.command(&additions, output)?)?;
    if !units.is_empty() && output.is_file() {
        toolchain.objcopy(&["--remove-section", unit::SECTION], output)?;
    }
    Ok(())
}

struct Linker<'a> {
    toolchain: &'a Toolchain,
    program: Option<&'a str>,
    words: Vec<OsString>,
    scratch: &'a Path,
}

impl Linker<'_> {
    fn command(&self, additions: &[OsString], output: &Path) -> Result<Command> {
        let mut command = self
            .program
            .map_or_else(|| self.toolchain.clang(), Command::new);
        if self.program.is_none() {
            command.arg("-Qunused-arguments");
        }
        let words = [&self.words, additions].concat();
        if words.iter().map(|word| word.len()).sum::<usize>() > LONG_COMMAND {
            command.arg(toolchain::response_file(
                &self.scratch.join("link"),
                &words,
            )?);
        } else {
            command.args(words);
        }
        command.arg("-o").arg(output);
        Ok(command)
    }

    /// The arguments that link liboxsycl if the program uses it, and that set the run path to find
    /// it.
    fn runtime(&self) -> Vec<String> {
        let folder = self.toolchain.prefix.join("lib");
        let library = self.toolchain.library();
        let mut words = vec!["-Wl,--push-state,--as-needed".to_owned(), library];
        words.push("-Wl,--pop-state".to_owned());
        if !self.toolchain.is_system() {
            let folder = folder.display().to_string();
            words.extend(["-Xlinker", "-rpath", "-Xlinker", &folder].map(str::to_owned));
        }
        words
    }

    fn used_units(&self) -> Result<Vec<Unit>> {
        let may_have_archives = (self.words.iter().map(|word| word.to_string_lossy()))
            .any(|word| word.starts_with("-l") || word.starts_with("-Wl,") || word.ends_with(".a"));
        let mut wanted = BTreeSet::new();
        loop {
            let units = self.trial_link(&wanted)?;
            let known = wanted.len();
            let markers = missing_symbols(&units).into_iter();
            wanted.extend(markers.map(|symbol| request(&unit::marker(&symbol))));
            wanted.extend(variable_requests(&units));
            if wanted.len() == known || !may_have_archives {
                return Ok(units);
            }
        }
    }

    fn trial_link(&self, wanted: &BTreeSet<String>) -> Result<Vec<Unit>> {
        let lenient =
            "-Wl,--no-gc-sections,--warn-unresolved-symbols,--no-fatal-warnings,-z,muldefs,-S";
        let mut additions = vec![lenient.into()];
        additions.extend(wanted.iter().map(OsString::from));
        additions.extend(self.runtime().into_iter().map(OsString::from));
        let output = self.scratch.join("trial");
        toolchain::run_quietly(&mut self.command(&additions, &output)?)?;
        if !output.exists() {
            // The linker wrote nothing, because it was only asked for its version or the like.
            return Ok(Vec::new());
        }
        let contents = toolchain::read(&output)?;
        let file =
            object::File::parse(contents.as_slice()).context("the linker wrote no ELF file")?;
        match file.section_by_name(unit::SECTION) {
            Some(section) => Unit::decode_all(section.data()?),
            None => Ok(Vec::new()),
        }
    }

    /// Builds the images, and returns the objects that hold and register them.
    fn device_objects(&self, options: &Options, units: &[Unit]) -> Result<Vec<OsString>> {
        let has = |target| {
            units
                .iter()
                .flat_map(|unit| &unit.parts)
                .any(|part| part.target == target)
        };
        let chosen = &options.sycl.chosen_targets;
        for &target in chosen
            .iter()
            .filter(|&&target| !units.is_empty() && !has(target))
        {
            log::warning(format!(
                "no object has code for {target}: pass -fsycl-targets when compiling, too"
            ));
        }
        let targets = (Target::ALL.into_iter())
            .filter(|&target| has(target) && (chosen.is_empty() || chosen.contains(&target)));
        let targets = Vec::from_iter(targets);
        if targets.is_empty() {
            return Ok(Vec::new());
        }
        let (cache, progress) = (cache::open(self.toolchain), Progress::on_terminal());
        let tools = BuildTools {
            toolchain: self.toolchain,
            options: &options.sycl,
            scratch: self.scratch,
            cache: cache.as_ref(),
            progress: progress.as_ref(),
        };
        let mut images = tools.build().images(units, &targets)?;
        if images.is_empty() {
            return Ok(Vec::new());
        }
        let fills = nvidia::assemble(&tools, units, &mut images)?;
        dump(&tools, &images)?;
        // The library loads images in their order, and a large program's only as far as it can afford.
        images.splice(..0, fills);
        let mut objects = vec![codegen::registration(&images)?];
        objects.extend(codegen::stand_ins(units)?);
        objects.extend(
            images
                .into_iter()
                .filter(Image::is_linked_in)
                .map(|image| image.code),
        );
        let save = |(index, object)| {
            let file = self.scratch.join(format!("device-{index}.o"));
            toolchain::write(&file, object).map(|()| file.into_os_string())
        };
        let mut words = objects
            .into_iter()
            .enumerate()
            .map(save)
            .collect::<Result<Vec<_>>>()?;
        words.push("-lm".into());
        Ok(words)
    }
}

/// Fails if two different units have the same id and clash in their kernels' names. They would take
/// each other's kernels and constants of internal linkage for their own.
fn refuse_namesakes(units: &[Unit]) -> Result<()> {
    let mut by_id = BTreeMap::new();
    for unit in units {
        let Some(earlier) = by_id.insert(&unit.id, unit) else {
            continue;
        };
        let private_symbols = |unit: &Unit| -> BTreeSet<String> {
            let kernels = unit.parts.iter().flat_map(|part| &part.kernels);
            let private = kernels.filter(|kernel| kernel.record.unit.is_some());
            private.map(|kernel| kernel.symbol().to_owned()).collect()
        };
        ensure!(
            earlier.parts == unit.parts
                || private_symbols(earlier).is_disjoint(&private_symbols(unit)),
            "two objects were compiled from {} with the same options but different headers, so \
             their kernels have the same names; give each compilation its own option, such as -DVARIANT=2",
            unit.source
        );
    }
    Ok(())
}

/// Has the linker take the archive member that defines the symbol.
fn request(symbol: &str) -> String {
    format!("-Wl,-u,{symbol}")
}

/// Asks the linker for each `device_global` up front. The objects that refer to these variables
/// come after the archives that may define them, which would be too late.
fn variable_requests(units: &[Unit]) -> BTreeSet<String> {
    let variables = units.iter().flat_map(Unit::variables);
    let elsewhere = variables.filter(|variable| !variable.host_may_omit);
    elsewhere
        .map(|variable| request(&variable.symbol))
        .collect()
}

fn missing_symbols(units: &[Unit]) -> BTreeSet<String> {
    let parts = || units.iter().flat_map(|unit| &unit.parts);
    let defined: BTreeSet<_> = parts().flat_map(|part| &part.exports).collect();
    let needed = parts().flat_map(|part| &part.imports);
    needed
        .filter(|symbol| !defined.contains(symbol))
        .cloned()
        .collect()
}

fn dump(tools: &BuildTools, images: &[Image]) -> Result<()> {
    for (index, image) in images.iter().enumerate() {
        let extension = match image.table.target {
            oxsycl_image::Target::Spirv => "spv",
            oxsycl_image::Target::Ptx => "ptx",
            oxsycl_image::Target::HostSymbols | oxsycl_image::Target::HostLibrary => "o",
        };
        let (code, machine_code) = image.parts();
        tools.dump(&format!("image-{index}.{extension}"), code)?;
        for (gpu, bytes) in machine_code {
            tools.dump(&format!("image-{index}.{gpu}.cubin"), bytes)?;
        }
        tools.dump(
            &format!("image-{index}.json"),
            &serde_json::to_vec_pretty(&image.table)?,
        )?;
    }
    Ok(())
}
