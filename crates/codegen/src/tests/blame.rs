use super::{kernels_of, target_of, unit};
use crate::unit::Part;
use crate::{Build, NvidiaGpu, Split, Target, Tools};
use anyhow::{Result, bail, ensure};
use oxsycl_ir::{Context, Module};
use std::path::PathBuf;
use std::sync::Mutex;

/// Its `llc` fails on an image that stores both 111 and 222.
#[derive(Default)]
struct MockTools {
    shown: Mutex<Vec<String>>,
}

impl Tools for MockTools {
    fn run_jobs(&self, _: &str, count: usize, job: &(dyn Fn(usize) + Sync)) {
        (0..count).for_each(job);
    }

    fn llc(&self, bitcode: &[u8], _: &[&str]) -> Result<(Vec<u8>, String)> {
        let text = Module::parse(Context::new(), bitcode)?.to_string();
        ensure!(
            !text.contains("i32 111") || !text.contains("i32 222"),
            "llc gave up"
        );
        Ok(Default::default())
    }

    fn device_library(&self, _: Target, _: NvidiaGpu) -> Result<Vec<u8>> {
        bail!("there is no device library")
    }

    fn libdevice(&self) -> Result<PathBuf> {
        bail!("there is no libdevice")
    }

    fn shared_library(&self, _: &[u8]) -> Result<Vec<u8>> {
        bail!("there is no linker")
    }

    fn dump(&self, name: &str, _: &[u8]) -> Result<()> {
        self.report(name);
        Ok(())
    }

    fn report(&self, text: &str) {
        let mut shown = self.shown.lock().unwrap();
        assert!(!shown.iter().any(|earlier| earlier == text), "{text}");
        shown.push(text.to_owned());
    }
}

#[test]
fn a_failure_of_llvm_names_the_smallest_culprit() {
    oxsycl_ir_check::check("blame", |module| {
        let (target, mut unit) = (target_of(module), unit("a.cpp"));
        unit.parts.push(Part {
            target,
            kernels: kernels_of(module).map(|(kernel, _)| kernel).collect(),
            exports: Vec::new(),
            imports: Vec::new(),
            variables: Vec::new(),
            shared_reads: Vec::new(),
            bitcode: module.to_bitcode(),
        });
        let build = Build {
            tools: &MockTools::default(),
            cache: None,
            dumps: true,
            split: Split::Auto,
            remarks: true,
            from_source: false,
        };
        build.images(&[unit], &[target]).map(|_| String::new())
    });
}
