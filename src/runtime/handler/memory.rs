//! Copies, fills and memory hints.

use super::{Action, Handler};
use crate::abi::{AccessMode, UsmKind};
use crate::ensure;
use crate::error::Result;
use crate::runtime::command::{Binding, Command};
use crate::runtime::operation::{Copies, Operation};
use crate::runtime::{Accessor, Region, Variable};
use std::sync::Arc;

/// What a region's offsets count from.
pub enum Location {
    Pointer(usize),
    Accessor(Arc<Accessor>),
}

/// A region that has been checked. In USM or host memory it starts at its address, and in a buffer
/// at its offset from the required accessor at `position`.
struct Side {
    region: Region,
    position: Option<usize>,
    /// `Unknown` is ordinary host memory.
    kind: UsmKind,
}

impl Handler {
    pub fn copy(&mut self, to: (Location, Region), from: (Location, Region)) -> Result<()> {
        let (size, room) = (from.1.size(), to.1.size());
        ensure!(
            size <= room,
            Invalid,
            "the copy's source has {size} bytes and its destination only {room}"
        );
        let to = self.locate(to, true, "copy's destination")?;
        let from = self.locate(from, false, "copy's source")?;
        let binding = Binding::Runs {
            destination: to.position,
            source: from.position,
        };
        self.set_memory(
            Operation::Copy(from.region.copies_to(&to.region)?),
            binding,
            to.kind == UsmKind::Unknown
                || from.kind == UsmKind::Unknown
                || (to.kind, from.kind) == (UsmKind::Host, UsmKind::Host),
        )
    }

    pub fn copy_to_variable(
        &mut self,
        variable: Variable,
        offset: usize,
        source: usize,
        size: usize,
    ) -> Result<()> {
        let from = self.locate(
            (Location::Pointer(source), Region::contiguous(size)),
            false,
            "copy's source",
        )?;
        self.copy_variable(variable, offset, &from, |part| from.region.copies_to(part))
    }

    pub fn copy_from_variable(
        &mut self,
        variable: Variable,
        offset: usize,
        destination: usize,
        size: usize,
    ) -> Result<()> {
        let to = self.locate(
            (Location::Pointer(destination), Region::contiguous(size)),
            true,
            "copy's destination",
        )?;
        self.copy_variable(variable, offset, &to, |part| part.copies_to(&to.region))
    }

    /// `copies` is given the part of the instance that starts at `offset` and is as large as `other`.
    fn copy_variable(
        &mut self,
        variable: Variable,
        offset: usize,
        other: &Side,
        copies: impl FnOnce(&Region) -> Result<Copies>,
    ) -> Result<()> {
        let (size, whole) = (other.region.size(), variable.size);
        ensure!(
            offset.checked_add(size).is_some_and(|end| end <= whole),
            Invalid,
            "the copy is {size} bytes at offset {offset} of a device variable that has only {whole}"
        );
        let queue = self.queue()?;
        let instance = queue
            .context
            .variables(queue.device())?
            .instance(variable)?;
        let part = Region::contiguous(size).moved_by(instance.address + offset);
        let operation = Operation::CopyVariable(copies(&part)?, instance);
        self.set_memory(operation, Binding::None, other.kind == UsmKind::Unknown)
    }

    pub fn fill(&mut self, to: (Location, Region), pattern: &[u8]) -> Result<()> {
        let (width, length) = (to.1.width(), pattern.len());
        ensure!(
            length > 0 && width.is_multiple_of(length),
            Invalid,
            "a pattern of {length} bytes cannot fill rows of {width} bytes"
        );
        let Side {
            region,
            position,
            kind,
        } = self.locate(to, true, "fill's destination")?;
        let operation = Operation::Fill {
            runs: region.copies_to(&region)?,
            pattern: pattern.into(),
        };
        self.set_memory(
            operation,
            Binding::Runs {
                destination: position,
                source: None,
            },
            kind == UsmKind::Unknown,
        )
    }

    /// A prefetch, or else advice. Only shared memory can move, so for the rest it does nothing.
    pub fn hint(&mut self, address: usize, size: usize, advice: Option<i32>) -> Result<()> {
        let kind = self
            .queue()?
            .context
            .check_extent(address, size, "hint's range")?;
        let size = if kind == UsmKind::Shared { size } else { 0 };
        let operation = advice.map_or(Operation::Prefetch { address, size }, |advice| {
            Operation::Advise {
                address,
                size,
                advice,
            }
        });
        self.set_memory(operation, Binding::None, false)
    }

    /// `by_host`: a driver may do this work on the calling thread.
    fn set_memory(&mut self, operation: Operation, binding: Binding, by_host: bool) -> Result<()> {
        let patient = by_host && self.queue()?.device().behavior.pageable_copies_block;
        self.set_action(Action::Ready(Command::Device {
            operation,
            binding,
            patient,
        }))
    }

    fn locate(
        &mut self,
        (location, region): (Location, Region),
        writes: bool,
        what: &str,
    ) -> Result<Side> {
        let end = region.end();
        match location {
            Location::Pointer(address) => {
                ensure!(
                    address != 0 || end == 0,
                    Invalid,
                    "the {what} is a null pointer; check that its allocation succeeded"
                );
                ensure!(
                    address.checked_add(end).is_some(),
                    Invalid,
                    "the {what} of {end} bytes is larger than any memory"
                );
                let kind = self.queue()?.context.check_extent(address, end, what)?;
                Ok(Side {
                    region: region.moved_by(address),
                    position: None,
                    kind,
                })
            }
            Location::Accessor(accessor) => {
                let size = accessor.range.len();
                ensure!(
                    end <= size,
                    Invalid,
                    "the {what} ends at byte {end} of a buffer that has only {size}"
                );
                ensure!(
                    !writes || accessor.mode != AccessMode::Read,
                    Invalid,
                    "the {what} is a read-only accessor"
                );
                Ok(Side {
                    region,
                    position: Some(self.require(&accessor)?),
                    kind: UsmKind::Device,
                })
            }
        }
    }
}
