//! Builds a program's images. It summarises each unit, plans the partitions, and builds each of those
//! as a job. Summaries and partitions come from the cache if it has them.

use crate::blame::{self, LlvmFailure};
use crate::cache::{self, LinkCache, reuse};
use crate::common::checks::Undefined;
use crate::crash;
use crate::gpu::split::Split;
use crate::job::{self, Notes};
use crate::libraries::Libraries;
use crate::partition::{self, Input, Partition, summary};
use crate::target::{NvidiaGpu, Target};
use crate::tools::{Tools, map_jobs};
use crate::unit::{Part, Unit};
use anyhow::{Context, Error, Result, anyhow};
use oxsycl_image::{MachineCode, Table};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Serialize, Deserialize)]
pub struct Image {
    pub table: Table,
    /// Its code, followed by the machine code that the table lists.
    #[serde(with = "serde_bytes")]
    pub code: Vec<u8>,
}

impl Image {
    /// Whether its code is an object file for the linker. The encoded image then holds only the
    /// table.
    pub fn is_linked_in(&self) -> bool {
        self.table.target == oxsycl_image::Target::HostSymbols
    }

    pub fn add_machine_code(&mut self, gpu: NvidiaGpu, bytes: &[u8]) {
        let piece = MachineCode::new(gpu.to_string(), bytes);
        self.table.machine_code.push(piece);
        self.code.extend(bytes);
    }

    /// Its code, and each piece of machine code with its architecture.
    pub fn parts(&self) -> (&[u8], Vec<(&str, &[u8])>) {
        let (mut code, mut pieces) = (self.code.as_slice(), Vec::new());
        for piece in self.table.machine_code.iter().rev() {
            let (before, bytes) = code.split_at(code.len() - piece.length);
            pieces.push((piece.architecture.as_str(), bytes));
            code = before;
        }
        (code, pieces)
    }

    pub fn encode(&self) -> Vec<u8> {
        oxsycl_image::encode(
            &self.table,
            if self.is_linked_in() { &[] } else { &self.code },
        )
    }
}

pub struct Build<'a> {
    pub tools: &'a dyn Tools,
    pub cache: Option<&'a LinkCache>,
    pub split: Split,
    /// Whether to report how every kernel runs on the CPU, even if its unit did not ask for that.
    pub remarks: bool,
    /// Whether `-fsycl-dump-device-code` was given.
    pub dumps: bool,
    /// Whether this is a source build, whose images go to a running program and not to the linker.
    pub from_source: bool,
}

type Outcome = (Result<Vec<Image>>, Notes);

impl Build<'_> {
    /// The images of each target in turn.
    pub fn images(&self, units: &[Unit], targets: &[Target]) -> Result<Vec<Image>> {
        let (inputs, libraries) = (self.inputs(units, targets)?, Libraries::default());
        let mut partitions = Vec::new();
        for &target in targets {
            let own = Vec::from_iter(inputs.iter().filter(|input| input.part.target == target));
            let limit = target.generator().partition_limit(self, units);
            let limit = limit.filter(|_| !self.from_source);
            partitions.extend(partition::plan(units, target, &own, limit)?);
        }
        let outcomes = map_jobs(
            self.tools,
            "generating device code",
            &partitions,
            |partition| partition.size * partition.target.generator().cost(),
            |partition| self.partition(&libraries, units, &inputs, partition),
        );

        let (mut images, mut failures, mut dumped) = (Vec::new(), Vec::new(), BTreeMap::new());
        for (partition, (result, notes)) in partitions.iter().zip(outcomes) {
            let dumped = dumped.entry(partition.target).or_default();
            self.publish(units, partition, notes, dumped)?;
            match result {
                Ok(own) => images.extend(own),
                Err(error) => failures.push((partition, error)),
            }
        }
        let mut failures = failures.into_iter();
        let Some((partition, first)) = failures.next() else {
            return Ok(images);
        };
        let others = failures.filter(|(other, _)| other.target == partition.target);
        Err(match first.downcast::<LlvmFailure>() {
            Ok(failure) => blame::explain(self, &libraries, units, partition, failure),
            Err(first) => Undefined::gather(first, others.map(|(_, error)| error)),
        })
    }

    fn inputs<'a>(&self, units: &'a [Unit], targets: &[Target]) -> Result<Vec<Input<'a>>> {
        let parts_of = |(index, unit): (usize, &'a Unit)| {
            let parts = targets.iter().filter_map(|&target| unit.part(target));
            parts.map(move |part| (index, part))
        };
        let parts = Vec::from_iter(units.iter().enumerate().flat_map(parts_of));
        let read = |&(unit, part): &(usize, &'a Part)| {
            let digest = cache::digest_of_part(part);
            let summarise = || {
                crash::survive_in_context(|context| summary::summarise(context, part))?
                    .map_err(|cause| anyhow!(cause))?
            };
            let failed = || {
                format!(
                    "cannot link the {} code of {}",
                    part.target, units[unit].source
                )
            };
            let summary = reuse(self.cache, ("summary", &digest), |_| true, summarise);
            Ok(Input {
                unit,
                part,
                summary: summary.with_context(failed)?,
                digest,
            })
        };
        let cost = |(_, part): &(_, &Part)| part.bitcode.len();
        let inputs = map_jobs(self.tools, "reading device code", &parts, cost, read);
        inputs.into_iter().collect()
    }

    fn partition(
        &self,
        libraries: &Libraries,
        units: &[Unit],
        inputs: &[Input],
        partition: &Partition,
    ) -> Outcome {
        let Partition {
            target,
            kernels,
            sources,
            is_shared,
            joined_keys,
            size: _,
        } = partition;
        let own = inputs.iter().filter(|input| input.part.target == *target);
        // A unit's index is not in the key, so that sources can come and go around it.
        let sources = own.filter_map(|input| Some((&input.digest, sources.get(&input.unit)?)));
        let symbols = kernels.iter().map(|(kernel, _)| kernel.symbol());
        let key = (
            (target, target.generator().settings(self, units), self.dumps),
            (Vec::from_iter(sources), Vec::from_iter(symbols)),
            (is_shared, joined_keys),
        );
        let is_current = |(_, notes): &(_, Notes)| {
            notes.libraries.iter().all(|(library, digest)| {
                let loaded = libraries.get(self.tools, *library);
                loaded.is_ok_and(|loaded| loaded.digest == *digest)
            })
        };
        let build = || match job::run(self, libraries, units, partition) {
            (Ok(images), notes) => Ok((images, notes)),
            (Err(error), notes) => Err::<_, (Error, _)>((error, notes)),
        };
        match reuse(self.cache, ("partition", key), is_current, build) {
            Ok((images, notes)) => (Ok(images), notes),
            Err((error, notes)) => (Err(error), notes),
        }
    }

    /// Shows and writes what a job has noted. `dumped` counts the target's files of bitcode.
    fn publish(
        &self,
        units: &[Unit],
        partition: &Partition,
        notes: Notes,
        dumped: &mut usize,
    ) -> Result<()> {
        for (&(_, unit), remark) in partition.kernels.iter().zip(notes.remarks) {
            let Unit {
                source, remarks, ..
            } = &units[unit];
            if self.remarks || *remarks {
                (self.tools).report(&format!("{source}: remark: {remark} [-Rpass=oxsycl]\n"));
            }
        }
        if !notes.warnings.is_empty() {
            self.tools.report(&notes.warnings);
        }
        for bitcode in notes.bitcode {
            (self.tools).dump(&format!("{}-{dumped}.bc", partition.target), &bitcode)?;
            *dumped += 1;
        }
        Ok(())
    }
}
