//! Runs the programs, and finds the files, that code generation asks for.

use crate::input::Input;
use crate::options::SyclOptions;
use crate::pass::DevicePass;
use crate::toolchain::{self, Toolchain};
use crate::{log, nvidia};
use anyhow::{Context, Result};
use oxsycl_codegen::{NvidiaGpu, Target, Tools};
use std::path::{Path, PathBuf};

pub struct BuildTools<'a> {
    pub toolchain: &'a Toolchain,
    pub options: &'a SyclOptions,
    pub scratch: &'a Path,
}

impl Tools for BuildTools<'_> {
    fn llc(&self, bitcode: &[u8], flags: &[&str]) -> Result<Vec<u8>> {
        // Several of these run at once.
        let folder =
            tempfile::tempdir_in(self.scratch).context("cannot make a temporary folder")?;
        let [input, output] = ["image.bc", "image.out"].map(|name| folder.path().join(name));
        toolchain::write(&input, bitcode)?;
        let mut llc = self.toolchain.tool("llc");
        llc.env("LLVM_DISABLE_SYMBOLIZATION", "1");
        toolchain::run(llc.arg(&input).arg("-o").arg(&output).args(flags))?;
        toolchain::read(&output)
    }

    fn device_library(&self, target: Target, gpu: NvidiaGpu) -> Result<Vec<u8>> {
        let mut pass = DevicePass::bare(self.toolchain, target, gpu, "library");
        pass.add(["-fno-builtin", "-w"]);
        let source = self
            .toolchain
            .include()
            .join("sycl/detail/device_library.hpp");
        let file = self.scratch.join(format!("library-{target}.ii"));
        pass.compile(&pass.preprocess(&Input::of_file(source), &file)?, &file)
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
