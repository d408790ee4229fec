//! Compiles SYCL source with `oxsycl-c++`, unless the cache on disk has the result.

use super::built_program::identity;
use super::image::{Image, loadable_target};
use super::inputs::{Inputs, Stamp};
use super::{BuildOptions, Source};
use crate::base::cache::{self, Key};
use crate::base::error::{Error, Result};
use crate::base::{environment, timeline, writes};
use crate::platform::Device;
use crate::{ensure, error, trace};
use oxsycl_image::source_build::{Reply, Request, VERSION};
use std::borrow::Cow;
use std::ffi::{CStr, OsStr};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::{Arc, OnceLock};
use std::time::SystemTime;

const NAME: &str = "oxsycl-c++";
/// The variables that change what the compiler makes.
const VARIABLES: [&str; 4] = [
    "CPATH",
    "CPLUS_INCLUDE_PATH",
    "OXSYCL_LLVM",
    "OXSYCL_LIBDEVICE",
];
/// The compiler's exit status for an option that it does not take.
const BAD_OPTION: i32 = 2;

/// The compiler that was installed with this library, or else the first on `PATH`.
pub fn find() -> Result<PathBuf> {
    ensure!(
        !environment::is_privileged(),
        Invalid,
        "a setuid or setgid program cannot build SYCL source, since its caller's environment \
         chooses the compiler; compile the kernels into the program"
    );
    // The library is in `lib`, or in a folder of `lib` that is named after the processor.
    let beside = library_path().and_then(|library| {
        let is_lib = |name: &OsStr| name.as_bytes().starts_with(b"lib");
        let mut folders = library.ancestors().skip(1).take(2);
        let lib = folders.find(|folder| folder.file_name().is_some_and(is_lib))?;
        Some(lib.with_file_name("bin"))
    });
    let path = std::env::var_os("PATH").unwrap_or_default();
    let searched = std::env::split_paths(&path).filter(|folder| folder.is_absolute());
    let mut candidates = beside
        .into_iter()
        .chain(searched)
        .map(|folder| folder.join(NAME));
    candidates.find(|file| file.is_file()).ok_or_else(|| {
        error!(
            Invalid,
            "building SYCL source needs {NAME}, which is neither beside liboxsycl nor on PATH; install oxSYCL's compiler and Clang 22"
        )
    })
}

fn library_path() -> Option<PathBuf> {
    // SAFETY: all zeros is a valid `Dl_info`, which `dladdr` fills with the loader's own strings.
    let name = unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        let found = libc::dladdr(NAME.as_ptr().cast(), &mut info) != 0;
        (found && !info.dli_fname.is_null()).then(|| CStr::from_ptr(info.dli_fname))?
    };
    Path::new(OsStr::from_bytes(name.to_bytes()))
        .canonicalize()
        .ok()
}

/// Whether the compiler starts and finds its Clang.
pub fn works() -> bool {
    static WORKS: OnceLock<bool> = OnceLock::new();
    *WORKS.get_or_init(|| find().and_then(|compiler| probe(&compiler)).is_ok())
}

fn probe(compiler: &Path) -> Result<()> {
    let output = Command::new(compiler)
        .arg("--source-build-identity")
        .stdin(Stdio::null())
        .output();
    let complaint = match output {
        Ok(output) if output.status.success() => return Ok(()),
        Ok(output) => String::from_utf8_lossy(&output.stderr).trim().to_owned(),
        Err(cause) => cause.to_string(),
    };
    Err(error!(
        Invalid,
        "building SYCL source needs {}, which does not work: {complaint}; install Clang 22 and its LLVM library",
        compiler.display()
    ))
}

type Compiled = (Reply, Vec<Arc<Image>>);

pub fn compile(device: &Device, source: &Source, options: &BuildOptions) -> Result<Compiled> {
    let compiler = find()?;
    let request = Request {
        version: VERSION,
        target: loadable_target(device).unwrap_or_default(),
        architecture: device.backend.architectures().into_iter().next(),
        source: String::from_utf8_lossy(&source.bytes).into_owned(),
        includes: source.includes.clone(),
        options: options.options.clone(),
        registered_names: options.names.clone(),
    };
    let cache = cache::open().map(|cache| (cache, key(&compiler, device, &request)));
    if let Some(compiled) = cache
        .as_ref()
        .and_then(|(cache, key)| cache.load(key, still_valid))
    {
        return Ok(compiled);
    }

    trace!(Program, "running {} for {device}", compiler.display());
    let _span = timeline::span("build", || NAME.to_owned());
    let started = SystemTime::now();
    let output = run(&compiler, &request).map_err(|cause| {
        let failure = error!(Build, "cannot run {}: {cause}", compiler.display());
        probe(&compiler).err().unwrap_or(failure)
    })?;
    let decoded = output
        .status
        .success()
        .then(|| decode(&output.stdout))
        .flatten();
    let compiled = decoded.ok_or_else(|| failure(&compiler, &output))?;
    if let Some((cache, key)) = cache
        && let Some(inputs) = Inputs::of(&compiled.0, started)
        && let Some(contents) = inputs.encode(&output.stdout)
    {
        cache.store(&key, &contents);
    }
    Ok(compiled)
}

fn key(compiler: &Path, device: &Device, request: &Request) -> Key {
    let searches = |option: &String| option.starts_with("-I") || option.starts_with("-i");
    let folder = request
        .options
        .iter()
        .any(searches)
        .then(std::env::current_dir);
    let folder = folder.and_then(io::Result::ok).map(PathBuf::into_os_string);
    let setting = (
        compiler.as_os_str(),
        Stamp::of(compiler),
        VARIABLES.map(std::env::var_os),
    );
    // Clang edits its own command line as this variable says, so the key must cover it.
    let edits = std::env::var_os("CCC_OVERRIDE_OPTIONS").unwrap_or_default();
    Key::new(
        "SYCL source",
        &(request, setting, folder, identity(device)),
        edits.as_bytes(),
    )
}

fn still_valid(contents: &[u8]) -> Option<Compiled> {
    let (inputs, output) = Inputs::decode(contents)?;
    decode(output).filter(|(reply, _)| inputs.are_unchanged(reply))
}

fn decode(output: &[u8]) -> Option<Compiled> {
    let (reply, images) = Reply::decode(output)?;
    let images = Image::decode_all(
        images,
        &[],
        |code| Cow::Owned(code.to_vec()),
        |_| Vec::new(),
    );
    Some((reply, images.ok()?))
}

fn run(compiler: &Path, request: &Request) -> io::Result<Output> {
    let request = serde_json::to_vec(request)?;
    let mut child = Command::new(compiler)
        .arg("--source-build")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()?;
    // The compiler reads the whole request before it writes, so this cannot deadlock. If it dies
    // first, its exit status gives the cause.
    if let Some(mut input) = child.stdin.take() {
        let _ = writes::without_signals(|| input.write_all(&request));
    }
    child.wait_with_output()
}

fn failure(compiler: &Path, output: &Output) -> Error {
    let explain = || -> Result<Error> {
        probe(compiler)?;
        let log = Reply::decode(&output.stdout)
            .map(|(reply, _)| reply.log)
            .unwrap_or_default();
        let log = log + &String::from_utf8_lossy(&output.stderr);
        ensure!(
            output.status.code() != Some(BAD_OPTION),
            Invalid,
            "a build option is not valid:\n{log}"
        );
        Ok(error!(
            Build,
            "{NAME} did not build the SYCL source ({}){}:\n{log}",
            output.status,
            writes::note_on_limit()
        ))
    };
    explain().unwrap_or_else(|error| error)
}
