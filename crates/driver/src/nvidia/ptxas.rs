//! Runs NVIDIA's assembler.

use crate::{cache, cleanup, toolchain};
use anyhow::{Context, Result, ensure};
use oxsycl_codegen::NvidiaGpu;
use oxsycl_codegen::cache::{LinkCache, digest, reuse};
use serde_bytes::ByteBuf;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// Every ptxas takes this, so a failure with it is due to the command line.
const EMPTY_MODULE: &str = ".version 6.0\n.target sm_70\n.address_size 64\n";

pub struct Ptxas<'a> {
    /// An absolute path.
    pub program: PathBuf,
    scratch: &'a Path,
    /// The cache, with what identifies this ptxas in it.
    cache: Option<(&'a LinkCache, String)>,
}

pub struct Outcome {
    /// `None` if it failed.
    pub code: Option<Vec<u8>>,
    pub log: String,
}

impl<'a> Ptxas<'a> {
    pub fn new(program: PathBuf, scratch: &'a Path, cache: Option<&'a LinkCache>) -> Self {
        // The file may be only a script that runs the real one.
        let identify = |cache| {
            let mut command = Command::new(&program);
            let version = cleanup::run(
                command
                    .arg("--version")
                    .stdout(Stdio::piped())
                    .stderr(Stdio::null()),
            );
            let version = digest(&version.ok()?.stdout);
            Some((cache, cache::stamp(&program)? + &version))
        };
        Self {
            cache: cache.and_then(identify),
            program,
            scratch,
        }
    }

    /// Runs it, unless the cache has the machine code.
    pub fn assemble(&self, ptx: &str, gpu: NvidiaGpu, options: &[String]) -> Result<Outcome> {
        let reads_file =
            |option: &String| option.contains("-optf") || option.contains("-options-file");
        let Some((cache, identity)) =
            (self.cache.as_ref()).filter(|_| !options.iter().any(reads_file))
        else {
            return self.run(ptx, gpu, options);
        };
        let key = (
            "machine code",
            (identity, gpu, options, digest(ptx.as_bytes())),
        );
        let run = || match self.run(ptx, gpu, options) {
            Ok(Outcome {
                code: Some(code),
                log,
            }) => Ok((ByteBuf::from(code), log)),
            failure => Err(failure),
        };
        match reuse(Some(cache), key, |_| true, run) {
            Ok((code, log)) => Ok(Outcome {
                code: Some(code.into_vec()),
                log,
            }),
            Err(failure) => failure,
        }
    }

    fn run(&self, ptx: &str, gpu: NvidiaGpu, options: &[String]) -> Result<Outcome> {
        // Several of these run at once. The names are relative, so that no message and no machine
        // code depends on the temporary folder.
        let folder =
            tempfile::tempdir_in(self.scratch).context("cannot make a temporary folder")?;
        let (input, output) = ("image.ptx", "image.cubin");
        toolchain::write(&folder.path().join(input), ptx)?;
        let mut command = Command::new(&self.program);
        command.current_dir(folder.path());
        command.args([&format!("--gpu-name={gpu}"), input, "-o", output]);
        if ptx.contains("\n\t.loc\t") {
            command.arg("--generate-line-info");
        }
        let (code, log) = match toolchain::run_quietly(command.args(options)) {
            Ok(log) => (std::fs::read(folder.path().join(output)).ok(), log),
            Err(failure) => (None, format!("{failure:#}")),
        };
        Ok(Outcome { code, log })
    }

    /// What it says if it does not know the architecture.
    pub fn objection_to(&self, gpu: NvidiaGpu) -> Result<Option<String>> {
        let Outcome { code, log } = self.run(EMPTY_MODULE, gpu, &[])?;
        Ok(code.is_none().then(|| log.trim_end().to_owned()))
    }

    pub fn check_options(&self, gpu: NvidiaGpu, options: &[String]) -> Result<()> {
        let Outcome { code, log } = self.run(EMPTY_MODULE, gpu, options)?;
        ensure!(
            code.is_some(),
            "ptxas makes no code with the options '{}'\n{}",
            options.join(" "),
            log.trim_end()
        );
        Ok(())
    }
}
