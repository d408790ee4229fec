//! Copies, fills and memory hints.

use crate::base::abi::{AccessMode, UsmKind};
use crate::base::error::Result;
use crate::command::{Binding, Command, Copies, CopyCommand, FillCommand, Ordering, Region};
use crate::ensure;
use crate::memory::Accessor;
use crate::platform::{Block, Variable};
use crate::queue::Handler;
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

impl Side {
    fn is_ordinary(&self) -> bool {
        self.kind == UsmKind::Unknown
    }
}

impl Handler {
    /// # Safety
    /// The two sides do not overlap. A side that is a pointer stays valid for its region until the
    /// command completes, or for as long as a command graph can replay it.
    pub unsafe fn copy(&mut self, to: (Location, Region), from: (Location, Region)) -> Result<()> {
        let (size, room) = (from.1.size(), to.1.size());
        ensure!(
            size <= room,
            Invalid,
            "the copy's source has {size} bytes and its destination only {room}"
        );
        let to = self.locate(to, true, "copy's destination")?;
        let from = self.locate(from, false, "copy's source")?;
        let copies = from.region.copies_to(&to.region)?;
        self.set_copy(copies, &to, &from, None)
    }

    fn set_copy(
        &mut self,
        copies: Copies,
        to: &Side,
        from: &Side,
        instance: Option<Arc<Block>>,
    ) -> Result<()> {
        let (to_ordinary, from_ordinary) = (to.is_ordinary(), from.is_ordinary());
        let within_host = (to.kind, from.kind) == (UsmKind::Host, UsmKind::Host);
        self.set_command(Command::Copy(CopyCommand {
            copies,
            binding: Binding {
                destination: to.position,
                source: from.position,
            },
            ordering: self.ordering_of(to_ordinary || from_ordinary || within_host)?,
            is_download: to_ordinary && !from_ordinary && from.kind != UsmKind::Host,
            _instance: instance,
        }))
    }

    /// # Safety
    /// `source` is readable for `size` bytes, for as long as [`Self::copy`] requires.
    pub unsafe fn copy_to_variable(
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
        let (to, instance) = self.locate_in_variable(variable, offset, size)?;
        let copies = from.region.copies_to(&to.region)?;
        self.set_copy(copies, &to, &from, Some(instance))
    }

    /// # Safety
    /// `destination` is writable for `size` bytes, for as long as [`Self::copy`] requires.
    pub unsafe fn copy_from_variable(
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
        let (from, instance) = self.locate_in_variable(variable, offset, size)?;
        let copies = from.region.copies_to(&to.region)?;
        self.set_copy(copies, &to, &from, Some(instance))
    }

    /// A part of the variable's instance on the queue's device, and that instance.
    fn locate_in_variable(
        &self,
        variable: Variable,
        offset: usize,
        size: usize,
    ) -> Result<(Side, Arc<Block>)> {
        let whole = variable.size;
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
        let part = Side {
            region: Region::contiguous(size).moved_by(instance.address + offset),
            position: None,
            kind: UsmKind::Device,
        };
        Ok((part, instance))
    }

    /// # Safety
    /// If `to` is a pointer, its region is writable for as long as [`Self::copy`] requires.
    pub unsafe fn fill(&mut self, to: (Location, Region), pattern: &[u8]) -> Result<()> {
        let (width, length) = (to.1.width(), pattern.len());
        ensure!(
            length > 0 && width.is_multiple_of(length),
            Invalid,
            "a pattern of {length} bytes cannot fill rows of {width} bytes"
        );
        let to = self.locate(to, true, "fill's destination")?;
        self.set_command(Command::Fill(FillCommand {
            rows: to.region.copies_to(&to.region)?,
            pattern: pattern.into(),
            binding: Binding {
                destination: to.position,
                source: None,
            },
            ordering: self.ordering_of(to.is_ordinary())?,
        }))
    }

    /// A prefetch, or else advice. Only shared memory can move, so for the rest it does nothing.
    pub fn hint(&mut self, address: usize, size: usize, advice: Option<i32>) -> Result<()> {
        let kind = self
            .queue()?
            .context
            .check_extent(address, size, "hint's range")?;
        let size = if kind == UsmKind::Shared { size } else { 0 };
        self.set_command(match advice {
            None => Command::Prefetch { address, size },
            Some(advice) => Command::Advise {
                address,
                size,
                advice,
            },
        })
    }

    /// `by_host` says that a driver may do the work on the calling thread.
    fn ordering_of(&self, by_host: bool) -> Result<Ordering> {
        let blocks = by_host && self.queue()?.device().behavior.pageable_copies_block;
        Ok(match blocks {
            true => Ordering::IdleStream,
            false => Ordering::Stream,
        })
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
