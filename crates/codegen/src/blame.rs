//! Finds the kernel that LLVM failed on, by building ever smaller halves of the program again.

use crate::build::{Build, Tools};
use crate::target::{NvidiaGpu, Target};
use crate::unit::Unit;
use anyhow::{Result, anyhow};
use std::collections::HashSet;
use std::fmt;
use std::path::PathBuf;

/// LLVM gave up or crashed on code that Clang had accepted.
#[derive(Debug)]
pub struct LlvmFailure {
    pub cause: String,
    /// The symbols of the kernels that it was working on, or `None` if that may be any of them.
    pub suspects: Option<HashSet<String>>,
}

impl LlvmFailure {
    pub fn new(cause: impl fmt::Display) -> Self {
        Self {
            cause: format!("{cause:#}"),
            suspects: None,
        }
    }

    /// A failure on the code of one image.
    pub fn in_image(table: &oxsycl_image::Table, cause: impl fmt::Display) -> Self {
        let symbols = table
            .kernels
            .iter()
            .map(|kernel| kernel.entry.symbol.clone());
        Self {
            suspects: Some(symbols.collect()),
            ..Self::new(cause)
        }
    }
}

impl fmt::Display for LlvmFailure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.cause)
    }
}

impl std::error::Error for LlvmFailure {}

struct Suspect<'a> {
    symbol: &'a str,
    description: String,
}

/// The error to show the user.
pub fn explain(
    build: &Build,
    units: &[Unit],
    target: Target,
    failure: LlvmFailure,
) -> anyhow::Error {
    let tools = Quiet(build.tools);
    let build = Build {
        tools: &tools,
        ..*build
    };
    let fails = |kept: &[Suspect]| {
        let kept: HashSet<_> = kept.iter().map(|suspect| suspect.symbol).collect();
        let attempt = build.attempt(units, target, &|symbol| kept.contains(symbol));
        attempt.err()?.downcast::<LlvmFailure>().ok()
    };
    let suspects = suspects(units, target, &failure);
    let (culprit, failure) = match fails(&[]) {
        // Addressable functions are built even when no kernel is.
        Some(failure) => {
            let has_code = |unit: &&Unit| unit.parts.iter().any(|part| part.target == target);
            let sources = units.iter().filter(has_code).map(|unit| &unit.source);
            (
                format!("the device functions of {}", list(sources)),
                failure,
            )
        }
        None => {
            let (mut left, mut failure) = (&suspects[..], failure);
            while left.len() > 1 {
                let halves = <[_; 2]>::from(left.split_at(left.len() / 2));
                let mut failing = halves
                    .into_iter()
                    .filter_map(|half| Some((half, fails(half)?)));
                let Some(narrower) = failing.next() else {
                    break;
                };
                (left, failure) = narrower;
            }
            (
                list(left.iter().map(|suspect| &suspect.description)),
                failure,
            )
        }
    };
    // LLVM may print the whole of a function or of a graph of instructions.
    let cause = failure
        .cause
        .lines()
        .filter(|line| !line.is_empty())
        .take(4);
    let cause: String = cause.map(|line| format!("\n  {line:.300}")).collect();
    anyhow!(
        "LLVM cannot generate {target} code for {culprit}{cause}\n  \
         change that code, or leave {target} out of -fsycl-targets"
    )
}

fn suspects<'a>(units: &'a [Unit], target: Target, failure: &LlvmFailure) -> Vec<Suspect<'a>> {
    let (mut all, mut seen) = (Vec::new(), HashSet::new());
    for unit in units {
        let parts = unit.parts.iter().filter(|part| part.target == target);
        for kernel in parts.flat_map(|part| &part.kernels) {
            let symbol = kernel.symbol();
            let is_suspect = failure
                .suspects
                .as_ref()
                .is_none_or(|set| set.contains(symbol));
            if is_suspect && seen.insert(symbol) {
                let description = format!("kernel '{}' in {}", kernel.shown, unit.source);
                all.push(Suspect {
                    symbol,
                    description,
                });
            }
        }
    }
    all
}

fn list<'a>(items: impl Iterator<Item = &'a String>) -> String {
    const MOST: usize = 3;
    let items: Vec<_> = items.map(String::as_str).collect();
    match items.split_at_checked(MOST) {
        Some((first, rest @ [_, ..])) => format!("{} and {} more", first.join(", "), rest.len()),
        _ => items.join(", "),
    }
}

/// Keeps trial builds from repeating remarks, and from overwriting the code that was dumped.
struct Quiet<'a>(&'a dyn Tools);

impl Tools for Quiet<'_> {
    fn llc(&self, bitcode: &[u8], flags: &[&str]) -> Result<Vec<u8>> {
        self.0.llc(bitcode, flags)
    }

    fn device_library(&self, target: Target, gpu: NvidiaGpu) -> Result<Vec<u8>> {
        self.0.device_library(target, gpu)
    }

    fn libdevice(&self) -> Result<PathBuf> {
        self.0.libdevice()
    }

    fn shared_library(&self, object: &[u8]) -> Result<Vec<u8>> {
        self.0.shared_library(object)
    }

    fn dump(&self, _: &str, _: &[u8]) -> Result<()> {
        Ok(())
    }

    fn report(&self, _: &str) {}
}
