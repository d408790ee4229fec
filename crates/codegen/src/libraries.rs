//! The libraries of bitcode that GPU code is linked with. Each is loaded once, if a partition needs it.

use crate::target::{NvidiaGpu, Target};
use crate::tools::Tools;
use crate::{cache, crash, raw};
use anyhow::{Context, Result, anyhow};
use oxsycl_ir::Module;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Library {
    /// `device_library.hpp`.
    Own(Target, NvidiaGpu),
    Libdevice,
}

pub struct Loaded {
    /// What messages call it.
    pub name: String,
    pub bitcode: Vec<u8>,
    pub digest: String,
}

type Slot = Arc<Mutex<Option<Arc<Loaded>>>>;

#[derive(Default)]
pub struct Libraries(Mutex<BTreeMap<Library, Slot>>);

impl Libraries {
    /// Waits if another job is loading the same library.
    pub fn get(&self, tools: &dyn Tools, library: Library) -> Result<Arc<Loaded>> {
        let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let slot = Arc::clone(all.entry(library).or_default());
        drop(all);
        let mut slot = slot.lock().unwrap_or_else(PoisonError::into_inner);
        match &*slot {
            Some(loaded) => Ok(Arc::clone(loaded)),
            None => Ok(Arc::clone(slot.insert(Arc::new(load(tools, library)?)))),
        }
    }
}

fn load(tools: &dyn Tools, library: Library) -> Result<Loaded> {
    let (name, bitcode) = match library {
        Library::Own(target, gpu) => (
            "the device library".to_owned(),
            tools.device_library(target, gpu)?,
        ),
        Library::Libdevice => {
            let file = tools.libdevice()?;
            let name = file.display().to_string();
            let bitcode = std::fs::read(&file).with_context(|| format!("cannot read {name}"))?;
            (name, bitcode)
        }
    };
    let digest = cache::digest(&bitcode);
    Ok(Loaded {
        name,
        bitcode,
        digest,
    })
}

/// Turns Clang's IR into bitcode that names no temporary file. Unlike text, it can be read in part.
pub fn to_bitcode(ir: &[u8]) -> Result<Vec<u8>> {
    let converted = crash::survive_in_context(|context| {
        let module = Module::parse(context, ir)?;
        raw::forget_source_name(&module);
        Ok(module.to_bitcode())
    });
    converted?.map_err(|cause| anyhow!(cause))?
}
