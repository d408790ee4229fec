//! A source as Clang is given it. Every pass reads the source, and a pipe can be read only once, so
//! a pipe's contents are saved and then fed to each pass as its standard input.

use crate::toolchain;
use anyhow::{Context, Result};
use std::fs::File;
use std::io::Read;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::process::Command;

pub struct Input {
    path: PathBuf,
    saved: Option<PathBuf>,
}

impl Input {
    pub fn of_file(path: PathBuf) -> Self {
        Self { path, saved: None }
    }

    /// Also gives the contents. A file that cannot be read counts as empty, and Clang reports it.
    pub fn open(path: &Path, scratch: &Path) -> Result<(Self, Vec<u8>)> {
        let mut input = Self::of_file(path.to_owned());
        let mut text = Vec::new();
        if ["-", "/dev/stdin", "/dev/fd/0"]
            .map(Path::new)
            .contains(&path)
        {
            let read = std::io::stdin().read_to_end(&mut text);
            read.context("cannot read the standard input")?;
        } else if path.metadata().is_ok_and(|file| file.file_type().is_fifo()) {
            text = toolchain::read(path)?;
        } else {
            let contents = path.is_file().then(|| std::fs::read(path));
            return Ok((input, contents.and_then(Result::ok).unwrap_or_default()));
        }
        toolchain::write(input.saved.insert(scratch.join("source")), &text)?;
        Ok((input, text))
    }

    /// Makes this the source of a Clang command.
    pub fn add_to<'c>(&self, command: &'c mut Command, language: &str) -> Result<&'c mut Command> {
        command.args(["-x", language]);
        let Some(saved) = &self.saved else {
            return Ok(command.arg(&self.path));
        };
        // Headers are found beside a named pipe, as they are beside a file.
        if let Some(folder) = self.path.parent().filter(|&folder| folder != "") {
            command.arg("-iquote").arg(folder);
        }
        Ok(command.arg("-").stdin(File::open(saved)?))
    }
}
