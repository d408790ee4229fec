//! Runs the programs, and finds the files, that code generation asks for.

use crate::input::Input;
use crate::options::SyclOptions;
use crate::pass::DevicePass;
use crate::progress::Progress;
use crate::toolchain::{self, Toolchain};
use crate::{jobs, log, nvidia};
use anyhow::{Context, Result};
use oxsycl_codegen::cache::{LinkCache, digest, reuse};
use oxsycl_codegen::{self as codegen, Build, NvidiaGpu, Target, Tools};
use serde_bytes::ByteBuf;
use std::path::{Path, PathBuf};

pub struct BuildTools<'a> {
    pub toolchain: &'a Toolchain,
    pub options: &'a SyclOptions,
    pub scratch: &'a Path,
    pub cache: Option<&'a LinkCache>,
    pub progress: Option<&'a Progress>,
}

impl BuildTools<'_> {
    /// A build for the linker, as the options describe it.
    pub fn build(&self) -> Build<'_> {
        Build {
            tools: self,
            cache: self.cache,
            split: self.options.split,
            remarks: self.options.remarks,
            dumps: self.options.dump.is_some(),
            from_source: false,
        }
    }
}

impl Tools for BuildTools<'_> {
    fn run_jobs(&self, stage: &str, count: usize, job: &(dyn Fn(usize) + Sync)) {
        self.progress.inspect(|it| it.begin(stage, count));
        jobs::run(self.options.link_jobs, count, &|number| {
            job(number);
            self.progress.inspect(|it| it.advance());
        });
    }

    fn llc(&self, bitcode: &[u8], flags: &[&str]) -> Result<(Vec<u8>, String)> {
        // Several of these run at once. The names are relative, so that no warning depends on the
        // temporary folder.
        let folder =
            tempfile::tempdir_in(self.scratch).context("cannot make a temporary folder")?;
        let (input, output) = ("image.bc", "image.out");
        toolchain::write(&folder.path().join(input), bitcode)?;
        let mut llc = self.toolchain.tool("llc");
        llc.current_dir(folder.path());
        llc.env("LLVM_DISABLE_SYMBOLIZATION", "1");
        let warnings = toolchain::run_quietly(llc.args([input, "-o", output]).args(flags))?;
        Ok((toolchain::read(&folder.path().join(output))?, warnings))
    }

    fn device_library(&self, target: Target, gpu: NvidiaGpu) -> Result<Vec<u8>> {
        let mut pass = DevicePass::bare(self.toolchain, target, gpu, "library");
        pass.add(["-fno-builtin", "-w"]);
        let source = self
            .toolchain
            .include()
            .join("sycl/detail/device_library.hpp");
        let file = self.scratch.join(format!("library-{target}.ii"));
        let text = pass.preprocess(&Input::of_file(source), &file)?;
        let key = ("device library", (target, gpu, digest(&text)));
        let compile = || codegen::to_bitcode(&pass.compile(&text, &file)?).map(ByteBuf::from);
        Ok(reuse(self.cache, key, |_| true, compile)?.into_vec())
    }

    fn libdevice(&self) -> Result<PathBuf> {
        nvidia::libdevice(self.options.cuda_path.as_deref())
    }

    fn shared_library(&self, object: &[u8]) -> Result<Vec<u8>> {
        let (input, output) = (self.scratch.join("cpu.o"), self.scratch.join("cpu.so"));
        toolchain::write(&input, object)?;
        let mut linker = self.toolchain.clang();
        linker
            .args(["-shared", "-Wl,-Bsymbolic,--as-needed", "-o"])
            .arg(&output)
            .arg(&input);
        toolchain::run(linker.arg(self.toolchain.library()).arg("-lm"))?;
        toolchain::read(&output)
    }

    fn dump(&self, name: &str, contents: &[u8]) -> Result<()> {
        let Some(folder) = &self.options.dump else {
            return Ok(());
        };
        std::fs::create_dir_all(folder)
            .with_context(|| format!("cannot make {}", folder.display()))?;
        toolchain::write(&folder.join(name), contents)
    }

    fn report(&self, text: &str) {
        log::write(text);
    }
}
