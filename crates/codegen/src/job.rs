//! A *job* builds one partition. It shows and writes nothing, but keeps notes of what it would, so
//! that a result from the cache has the same effects as a new one.

use crate::blame::LlvmFailure;
use crate::build::{Build, Image};
use crate::common::{checks, failures, vtables};
use crate::crash;
use crate::libraries::{Libraries, Library, Loaded};
use crate::partition::Partition;
use crate::program::Program;
use crate::unit::Unit;
use anyhow::Result;
use oxsycl_ir::{Context, Module};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

#[derive(Default, Serialize, Deserialize)]
pub struct Notes {
    pub warnings: String,
    /// What `-Rpass=oxsycl` says of each kernel, in the partition's order. Only the CPU has any.
    pub remarks: Vec<String>,
    /// The optimised bitcode of each image, if it is to be dumped.
    pub bitcode: Vec<ByteBuf>,
    /// The libraries that the code was linked with, each with its digest.
    pub libraries: BTreeSet<(Library, String)>,
}

pub struct Job<'a> {
    pub build: &'a Build<'a>,
    libraries: &'a Libraries,
    notes: Mutex<Notes>,
}

/// Builds a partition. A crash becomes an [`LlvmFailure`].
pub fn run(
    build: &Build,
    libraries: &Libraries,
    units: &[Unit],
    partition: &Partition,
) -> (Result<Vec<Image>>, Notes) {
    let job = Job {
        build,
        libraries,
        notes: Mutex::default(),
    };
    let images = crash::survive_in_context(|context| job.generate(context, units, partition));
    let images = images.and_then(|images| images.map_err(LlvmFailure::new)?);
    let notes = std::mem::take(&mut *job.notes());
    (images, notes)
}

impl Job<'_> {
    fn generate(
        &self,
        context: Context,
        units: &[Unit],
        partition: &Partition,
    ) -> Result<Vec<Image>> {
        let mut program = Program::link(context, units, partition)?;
        if program.kernels.is_empty() && program.functions.is_empty() {
            return Ok(Vec::new());
        }
        let generator = partition.target.generator();
        let conventions = generator.conventions();
        vtables::keep_callable_slots(&program.module, conventions);
        generator.undefine_variables(&program);
        program.drop_unused()?;
        program.host_variables = checks::undefine_host_variables(&program.module);
        failures::assert_in_standard_library(&program.module, conventions)?;
        program.add_declared_needs();
        generator.images(self, program)
    }

    /// LLVM must not run while this is held, since a crash would never release it.
    fn notes(&self) -> MutexGuard<'_, Notes> {
        self.notes.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn llc(&self, bitcode: &[u8], flags: &[&str]) -> Result<Vec<u8>> {
        let (code, warnings) = self.build.tools.llc(bitcode, flags)?;
        self.notes().warnings += &warnings;
        Ok(code)
    }

    pub fn library(&self, library: Library) -> Result<Arc<Loaded>> {
        let loaded = self.libraries.get(self.build.tools, library)?;
        (self.notes().libraries).insert((library, loaded.digest.clone()));
        Ok(loaded)
    }

    /// Records how the next kernel runs.
    pub fn remark(&self, text: String) {
        self.notes().remarks.push(text);
    }

    /// The bitcode of the next image.
    pub fn bitcode_of(&self, module: &Module) -> Vec<u8> {
        let bitcode = module.to_bitcode();
        if self.build.dumps {
            self.notes().bitcode.push(bitcode.clone().into());
        }
        bitcode
    }
}
