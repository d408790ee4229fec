//! Copies, fills and memory hints.

use super::{Action, Handler, Side};
use crate::abi::{AccessMode, UsmKind};
use crate::ensure;
use crate::error::Result;
use crate::runtime::graph::Work;
use crate::runtime::operation::{Copies, Operation, Pattern};
use crate::runtime::{Accessor, Event, Region};
use std::sync::Arc;

/// What a region's offsets count from.
pub enum Location {
    Pointer(usize),
    Accessor(Arc<Accessor>),
}

#[derive(Clone, Copy)]
enum Base {
    Address(usize),
    Required(usize),
}

/// Offsets in the operation's copies still lack their bases.
pub(super) struct Pending {
    kind: PendingKind,
    destination: Base,
    source: Base,
    pageable: bool,
}

enum PendingKind {
    Copy(Copies),
    Fill(Copies, Pattern),
    Prefetch(usize),
    Advise(usize, i32),
}

impl Handler {
    pub fn copy(&mut self, to: (Location, Region), from: (Location, Region)) -> Result<()> {
        let (size, room) = (from.1.size(), to.1.size());
        ensure!(
            size <= room,
            Invalid,
            "the copy's source has {size} bytes and its destination only {room}"
        );
        let (destination, pageable_destination) = self.locate(&to, true, "copy's destination")?;
        let (source, pageable_source) = self.locate(&from, false, "copy's source")?;
        self.set_action(Action::Memory(Pending {
            kind: PendingKind::Copy(from.1.copies_to(&to.1)),
            destination,
            source,
            pageable: pageable_destination || pageable_source,
        }))
    }

    pub fn fill(&mut self, to: (Location, Region), pattern: &[u8]) -> Result<()> {
        let (width, length) = (to.1.width(), pattern.len());
        ensure!(
            length > 0 && width.is_multiple_of(length),
            Invalid,
            "a pattern of {length} bytes cannot fill rows of {width} bytes"
        );
        let (destination, pageable) = self.locate(&to, true, "fill's destination")?;
        let kind = PendingKind::Fill(to.1.copies_to(&to.1), pattern.into());
        self.set_action(Action::Memory(Pending {
            kind,
            destination,
            source: Base::Address(0),
            pageable,
        }))
    }

    /// A prefetch, or else advice. Only shared memory can move, so for the rest it does nothing.
    pub fn hint(&mut self, address: usize, size: usize, advice: Option<i32>) -> Result<()> {
        let kind = self
            .queue()?
            .context
            .check_extent(address, size, "hint's range")?;
        let size = if kind == UsmKind::Shared { size } else { 0 };
        self.set_action(Action::Memory(Pending {
            kind: advice.map_or(PendingKind::Prefetch(size), |advice| {
                PendingKind::Advise(size, advice)
            }),
            destination: Base::Address(address),
            source: Base::Address(0),
            pageable: false,
        }))
    }

    /// Also tells whether it is ordinary host memory.
    fn locate(
        &mut self,
        (location, region): &(Location, Region),
        writes: bool,
        what: &str,
    ) -> Result<(Base, bool)> {
        let end = region.end();
        match location {
            Location::Pointer(address) => {
                ensure!(
                    *address != 0 || end == 0,
                    Invalid,
                    "the {what} is a null pointer; check that its allocation succeeded"
                );
                ensure!(
                    address.checked_add(end).is_some(),
                    Invalid,
                    "the {what} of {end} bytes is larger than any memory"
                );
                let kind = self.queue()?.context.check_extent(*address, end, what)?;
                Ok((Base::Address(*address), kind == UsmKind::Unknown))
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
                Ok((Base::Required(self.require(accessor)?), false))
            }
        }
    }

    pub(super) fn submit_memory(&mut self, pending: Pending) -> Result<Arc<Event>> {
        let Pending {
            kind,
            destination,
            source,
            pageable,
        } = pending;
        let address = if let Base::Address(address) = destination {
            address
        } else {
            0
        };
        let operation = match kind {
            PendingKind::Copy(copies) => Operation::Copy(copies),
            PendingKind::Fill(runs, pattern) => Operation::Fill { runs, pattern },
            PendingKind::Prefetch(0) | PendingKind::Advise(0, _) => Operation::Nothing,
            PendingKind::Prefetch(size) => Operation::Prefetch { address, size },
            PendingKind::Advise(size, advice) => Operation::Advise {
                address,
                size,
                advice,
            },
        };
        let patient = pageable && self.queue()?.device().behavior.pageable_copies_block;
        let mut work = Work::Device { operation, patient };
        let rebase = |work: &mut Work, addresses: &[usize]| {
            let base = |base| match base {
                Base::Address(address) => address,
                Base::Required(position) => addresses[position],
            };
            if let Work::Device {
                operation: Operation::Copy(runs) | Operation::Fill { runs, .. },
                ..
            } = work
            {
                for run in runs {
                    run.destination += base(destination);
                    run.source += base(source);
                }
            }
        };
        if self.required.is_empty() {
            rebase(&mut work, &[]);
        }
        self.send(&mut work, false, |_, _| Side::Device, rebase)
    }
}
