//! Finds the kernel that LLVM failed on, by building ever smaller halves of its partition again.

use crate::build::Build;
use crate::job;
use crate::libraries::Libraries;
use crate::partition::Partition;
use crate::unit::{Kernel, Unit};
use anyhow::anyhow;
use std::collections::HashSet;
use std::fmt;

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
    kernel: (&'a Kernel, usize),
    description: String,
}

/// The error to show the user.
pub fn explain(
    build: &Build,
    libraries: &Libraries,
    units: &[Unit],
    partition: &Partition,
    failure: LlvmFailure,
) -> anyhow::Error {
    let target = partition.target;
    let fails = |kept: &[Suspect]| {
        let fewer = Partition {
            kernels: kept.iter().map(|suspect| suspect.kernel).collect(),
            ..partition.clone()
        };
        let (attempt, _) = job::run(build, libraries, units, &fewer);
        attempt.err()?.downcast::<LlvmFailure>().ok()
    };
    let suspects = suspects(units, partition, &failure);
    let (culprit, failure) = match fails(&[]) {
        // Addressable functions are built even when no kernel is.
        Some(failure) => {
            let sources = partition.sources.keys().map(|&unit| &units[unit].source);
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

fn suspects<'a>(
    units: &[Unit],
    partition: &Partition<'a>,
    failure: &LlvmFailure,
) -> Vec<Suspect<'a>> {
    let is_suspect = |symbol| (failure.suspects.as_ref()).is_none_or(|set| set.contains(symbol));
    let kernels = (partition.kernels.iter()).filter(|(kernel, _)| is_suspect(kernel.symbol()));
    let suspect = |&(kernel, unit): &(&'a Kernel, usize)| Suspect {
        kernel: (kernel, unit),
        description: format!("kernel '{}' in {}", kernel.shown, units[unit].source),
    };
    kernels.map(suspect).collect()
}

fn list<'a>(items: impl Iterator<Item = &'a String>) -> String {
    const MOST: usize = 3;
    let items: Vec<_> = items.map(String::as_str).collect();
    match items.split_at_checked(MOST) {
        Some((first, rest @ [_, ..])) => format!("{} and {} more", first.join(", "), rest.len()),
        _ => items.join(", "),
    }
}
