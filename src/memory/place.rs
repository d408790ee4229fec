//! The memory that holds one copy of a buffer, and the transfers between such places.

use super::Part;
use crate::backend::Copy2d;
use crate::command::{Command, CopyCommand};
use crate::memory::segment::Segment;
use crate::platform::{Block, Context};
use crate::scheduler::{Event, Pending, StreamSet};
use crate::trace;
use smallvec::smallvec;
use std::ops::Range;
use std::sync::Arc;

pub enum Place {
    Given(usize),
    Host(Block),
    /// The context keeps the device's transfer stream open.
    Device(Block, Arc<StreamSet>, Arc<Context>),
}

impl Place {
    pub fn address(&self) -> usize {
        match self {
            Self::Given(address) => *address,
            Self::Host(block) | Self::Device(block, ..) => block.address,
        }
    }

    /// Where a device's transfers go.
    pub fn streams(&self) -> Option<&Arc<StreamSet>> {
        match self {
            Self::Device(_, streams, _) => Some(streams),
            _ => None,
        }
    }

    /// Whether one copy can bring data here from the other place.
    pub fn can_copy_from(&self, source: &Self) -> bool {
        let (Some(to), Some(from)) = (self.streams(), source.streams()) else {
            return true;
        };
        let (to, from) = (&to.device, &from.device);
        to.behavior.copies_between_devices && Arc::ptr_eq(&to.platform, &from.platform)
    }

    fn name(&self) -> &str {
        self.streams()
            .map_or("the host", |streams| &streams.device.label)
    }
}

/// Where to fetch the segment from, unless it is current at `place` or has no contents yet.
#[inline]
pub fn source_for(segment: &Segment, place: usize, places: &[Place]) -> Option<usize> {
    let current = || segment.copies.iter().map(|(at, _)| *at);
    if current().any(|at| at == place) {
        return None;
    }
    let on_host = current().find(|at| places[*at].streams().is_none());
    on_host.or(current().next())
}

/// Plans a copy of the segment between two places, where [`Place::can_copy_from`] allows it.
///
/// It waits only for the source. Whatever used the stale copy came before the source's write.
pub fn transfer(
    part: &mut Part<Segment>,
    places: &[Place],
    from: usize,
    to: usize,
) -> Box<Pending> {
    let (source, destination) = (&places[from], &places[to]);
    let Range { start, end } = part.range;
    let copy = Copy2d::contiguous(
        destination.address() + start,
        source.address() + start,
        end - start,
    );
    trace!(
        Transfer,
        "{} bytes from {} to {}",
        copy.width,
        source.name(),
        destination.name()
    );
    let streams = destination.streams().or(source.streams());
    let command = match streams {
        // SAFETY: two places of one storage, which outlive their events.
        Some(_) => Command::Copy(unsafe { CopyCommand::transfer(smallvec![copy]) }),
        None => Command::host(move |_| {
            // SAFETY: two places of one storage, which outlive their events.
            unsafe {
                (copy.destination as *mut u8).copy_from_nonoverlapping(copy.source as _, copy.width)
            };
            Ok(())
        }),
    };
    let event = Event::held(streams.cloned());
    let waits = part.value.arrivals_at(from).cloned().collect();
    part.value.copies.push((to, Some(event.clone())));
    Pending::new(event, waits, command)
}
