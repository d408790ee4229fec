//! Runs NVIDIA's assembler.

use crate::toolchain;
use anyhow::{Context, Result, ensure};
use oxsycl_codegen::NvidiaGpu;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Every ptxas takes this, so a failure with it is due to the command line.
const EMPTY_MODULE: &str = ".version 6.0\n.target sm_70\n.address_size 64\n";

pub struct Ptxas<'a> {
    /// An absolute path.
    pub program: PathBuf,
    pub scratch: &'a Path,
}

pub struct Outcome {
    /// `None` if it failed.
    pub code: Option<Vec<u8>>,
    pub log: String,
}

impl Ptxas<'_> {
    pub fn run(&self, ptx: &str, gpu: NvidiaGpu, options: &[String]) -> Result<Outcome> {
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
