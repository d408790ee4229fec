//! Finds Clang, LLVM's tools and oxSYCL's own headers and library, and runs the tools.

use crate::cleanup;
use crate::log::{self, Diagnostics};
use anyhow::{Context, Result, bail};
use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

pub struct Toolchain {
    /// The folder that holds our `bin`, `include` and `lib`.
    pub prefix: PathBuf,
    /// The `bin` folder of Clang and LLVM 22.
    llvm: PathBuf,
}

impl Toolchain {
    pub fn find() -> Result<Self> {
        let program = env::current_exe().context("cannot find this program's own path")?;
        let prefix = program
            .ancestors()
            .nth(2)
            .unwrap_or(Path::new("/"))
            .to_owned();
        let llvm = match path_setting("OXSYCL_LLVM") {
            Some(root) => std::path::absolute(root.join("bin"))?,
            None => on_path("clang-22")
                .find(|folder| folder.join("llc").exists())
                .unwrap_or_else(|| "/usr/lib/llvm-22/bin".into()),
        };
        for tool in ["clang++", "llc", "llvm-objcopy"] {
            if !llvm.join(tool).exists() {
                bail!(
                    "{} is missing: install Clang and LLVM 22 (the packages clang-22 and llvm-22), \
                     or set OXSYCL_LLVM to the folder that holds their bin",
                    llvm.join(tool).display()
                );
            }
        }
        Ok(Self { prefix, llvm })
    }

    /// The files of LLVM that turn device code into images, when its tools run.
    pub fn code_generators(&self) -> [PathBuf; 3] {
        ["clang++", "llc", "../lib/libLLVM.so"].map(|name| self.llvm.join(name))
    }

    pub fn clang(&self) -> Command {
        self.tool("clang++")
    }

    pub fn tool(&self, name: &str) -> Command {
        Command::new(self.llvm.join(name))
    }

    /// Edits an object or a program in place. Paths among the `arguments` must be absolute.
    pub fn objcopy(&self, arguments: &[impl AsRef<OsStr>], file: &Path) -> Result<()> {
        // It runs in the file's folder, because LLVM replaces each `%` in the path of its temporary
        // copy.
        let mut command = self.tool("llvm-objcopy");
        if let Some(folder) = file.parent().filter(|&folder| folder != "") {
            command.current_dir(folder);
        }
        let name = Path::new(".").join(file.file_name().unwrap_or_default());
        run(command.args(arguments).arg(name))
    }

    pub fn include(&self) -> PathBuf {
        self.prefix.join("include")
    }

    /// The linker argument that names the runtime library.
    pub fn library(&self) -> String {
        match self.prefix.join("lib/liboxsycl.so.1") {
            file if file.exists() => file.display().to_string(),
            _ => "-l:liboxsycl.so.1".to_owned(),
        }
    }

    /// Whether oxSYCL is installed under `/usr`. Those folders are searched anyway, and naming them
    /// on the command line breaks `#include_next`.
    pub fn is_system(&self) -> bool {
        self.prefix == Path::new("/usr")
    }
}

pub fn path_setting(name: &str) -> Option<PathBuf> {
    oxsycl_settings::variable(name).map(|value| oxsycl_settings::path(&value))
}

/// The real folder of each `program` on the path.
pub fn on_path(program: &str) -> impl Iterator<Item = PathBuf> {
    let folders: Vec<_> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
    folders.into_iter().filter_map(move |folder| {
        Some(
            folder
                .join(program)
                .canonicalize()
                .ok()?
                .parent()?
                .to_owned(),
        )
    })
}

/// Runs a tool and returns its warnings. If it fails, the error is what it printed.
pub fn run_quietly(command: &mut Command) -> Result<String> {
    let program = command.get_program().to_owned();
    let output = cleanup::run(command.stdout(Stdio::null()).stderr(Stdio::piped()))
        .with_context(|| format!("cannot run {program:?}"))?;
    let text = String::from_utf8_lossy(&output.stderr).into_owned();
    match output.status.code() {
        Some(0) => Ok(text),
        Some(_) if !text.is_empty() => Err(Diagnostics(text).into()),
        _ => {
            // The rest of the output is LLVM's stack trace, which is left out.
            let cause = text
                .split("PLEASE submit a bug report")
                .next()
                .unwrap_or_default();
            bail!(
                "{program:?} ended with {}\n{}",
                output.status,
                cause.trim_end()
            )
        }
    }
}

pub fn run(command: &mut Command) -> Result<()> {
    run_quietly(command).map(|warnings| log::write(&warnings))
}

/// Runs a tool on this process's standard streams, so that the user sees its output directly.
pub fn run_attached(command: &mut Command) -> Result<()> {
    let program = command.get_program().to_owned();
    let status = cleanup::run(command)
        .with_context(|| format!("cannot run {program:?}"))?
        .status;
    match status.code() {
        Some(0) => Ok(()),
        Some(_) => Err(Diagnostics(String::new()).into()),
        None => bail!("{program:?} ended with {status}"),
    }
}

pub fn read(path: &Path) -> Result<Vec<u8>> {
    std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))
}

pub fn write(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    std::fs::write(path, contents).with_context(|| format!("cannot write {}", path.display()))
}

/// Writes `words` into a response file, since there may be more than a command line holds.
pub fn response_file(path: &Path, words: &[OsString]) -> Result<OsString> {
    let mut text = Vec::new();
    for word in words {
        text.push(b'"');
        for &byte in word.as_encoded_bytes() {
            if matches!(byte, b'\\' | b'"') {
                text.push(b'\\');
            }
            text.push(byte);
        }
        text.extend(b"\"\n");
    }
    write(path, text)?;
    Ok(with_path("@", path))
}

/// An argument that ends in a path, which need not be UTF-8.
pub fn with_path(start: &str, path: &Path) -> OsString {
    [OsStr::new(start), path.as_os_str()].into_iter().collect()
}
