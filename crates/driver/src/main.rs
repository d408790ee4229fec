//! `oxsycl-c++`, the compiler driver. It runs stock Clang on each source once for the host (the
//! *host pass*) and once for each device target (the *device passes*).
//!
//! [`compile`] stores a source's unoptimised device bitcode in its object file, as a *unit*.
//! [`link`] collects the units of the objects that the linker uses, has [`oxsycl_codegen`] build
//! *images* from them, and links those into the program. An image is code for one target, with a
//! table of the kernels in it.

mod cache;
mod cleanup;
mod compile;
mod embed;
mod host_view;
mod input;
mod jobs;
mod language;
mod link;
mod log;
mod messages;
mod nvidia;
mod options;
mod pass;
mod progress;
mod source;
mod source_build;
mod toolchain;
mod tools;

use anyhow::{Context, Result, anyhow, bail};
use options::{Mode, Options};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitCode};
use toolchain::Toolchain;

const HELP: &str = "\
Usage: oxsycl-c++ [options] files...

Compiles and links SYCL programs. It takes Clang's options (see clang++-22 --help), and:
  -fsycl                         Compile files that end in .c as C++
  -fsycl-targets=LIST            Any of native_cpu, spir64 and nvptx64-nvidia-cuda.
                                 The default is native_cpu,spir64
  --offload-arch=LIST            NVIDIA GPUs to build machine code for, as sm_NN or native.
                                 The PTX is for the oldest. The default is PTX for sm_70,
                                 and machine code for this machine's GPUs
  -Xcuda-ptxas OPTION            Pass an option to ptxas, such as --maxrregcount=64
  --cuda-path=DIR                The CUDA toolkit that holds libdevice and ptxas
  --ptxas-path=FILE              The ptxas to run
  -fsycl-device-code-split=MODE  auto (the default), per_source, per_kernel or off
  -fsycl-max-parallel-link-jobs=N
                                 When linking, use at most N threads. The default is
                                 one for each core, within make's job server
  -fsycl-dump-device-code=DIR    When linking, also write each image's code into DIR
  -Rpass=oxsycl                  When linking, tell how each kernel runs on the CPU
  --launch COMPILER ARGS...      Run COMPILER, unless ARGS hold -fsycl or -fsycl-targets
";

fn main() -> ExitCode {
    run().inspect_err(log::error).unwrap_or(ExitCode::FAILURE)
}

fn run() -> Result<ExitCode> {
    // SAFETY: no file has been opened yet.
    unsafe { jobs::connect() };
    let arguments = std::env::args_os()
        .skip(1)
        .map(|word| {
            word.into_string()
                .map_err(|word| anyhow!("{word:?} is not UTF-8"))
        })
        .collect::<Result<Vec<_>>>()?;
    cleanup::watch_signals().context("cannot watch for signals")?;
    match arguments.first().map(String::as_str) {
        Some("--source-build") => return source_build::serve(),
        Some("--source-build-identity") => source_build::print_identity()?,
        Some("--launch") => launch(&arguments[1..])?,
        _ => drive(&options::expand_response_files(&arguments)?, None)?,
    }
    Ok(ExitCode::SUCCESS)
}

/// Acts as a CMake compiler launcher. Commands that ask for SYCL are handled here, and all others
/// go unchanged to the compiler that they name.
fn launch(command: &[String]) -> Result<()> {
    let (compiler, arguments) = command
        .split_first()
        .context("--launch needs a compiler and its arguments")?;
    let expanded = options::expand_response_files(arguments)?;
    if expanded
        .iter()
        .any(|word| word == "-fsycl" || word.starts_with("-fsycl-targets="))
    {
        return drive(&expanded, Some(compiler));
    }
    replace_process(Command::new(compiler).args(arguments))
}

fn drive(arguments: &[String], linker: Option<&str>) -> Result<()> {
    if arguments.iter().any(|word| word == "--help") {
        print!("{HELP}");
        return Ok(());
    }
    let options = Options::parse(arguments)?;
    if options.has("--version") {
        println!("oxsycl-c++ (oxSYCL) {}", env!("CARGO_PKG_VERSION"));
    }
    let toolchain = Toolchain::find()?;
    if options.is_query() {
        return replace_process(toolchain.clang().args(options.flags()));
    }
    if !options.has_inputs() {
        bail!("no input files");
    }
    refuse_to_overwrite_a_source(&options)?;
    match options.mode {
        Mode::Link => link::link(&toolchain, &options, linker),
        _ => compile::compile_all(&toolchain, &options),
    }
}

fn refuse_to_overwrite_a_source(options: &Options) -> Result<()> {
    let file = |path: &Path| path.canonicalize().ok().filter(|path| path.is_file());
    if let Some(output) = options.output.as_deref().and_then(file)
        && let Some(source) = options
            .sources()
            .find(|source| file(&source.path).as_ref() == Some(&output))
    {
        bail!(
            "-o would overwrite the source {}; name another output",
            source.path.display()
        );
    }
    Ok(())
}

fn replace_process(command: &mut Command) -> Result<()> {
    Err(command.exec()).with_context(|| format!("cannot run {:?}", command.get_program()))
}
