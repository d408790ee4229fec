//! The memory that holds one copy of a buffer, and the transfers between such places.

use super::Context;
use super::event::Event;
use super::graph::{Node, Work};
use super::lane::Lane;
use super::memory::Block;
use super::operation::Operation;
use super::partition::Part;
use super::segment::Segment;
use crate::backend::Copy2d;
use crate::trace;
use smallvec::smallvec;
use std::ops::Range;
use std::sync::Arc;

pub(super) enum Place {
    Given(usize),
    Host(Block),
    /// The context keeps the lane open.
    Device(Block, Arc<Lane>, Arc<Context>),
}

impl Place {
    pub fn address(&self) -> usize {
        match self {
            Self::Given(address) => *address,
            Self::Host(block) | Self::Device(block, ..) => block.address,
        }
    }

    /// Where a device's transfers go.
    pub fn lane(&self) -> Option<&Arc<Lane>> {
        match self {
            Self::Device(_, lane, _) => Some(lane),
            _ => None,
        }
    }

    fn name(&self) -> &str {
        self.lane().map_or("the host", |lane| &lane.device.label)
    }
}

/// Where to fetch the segment from, unless it is current at `place` or has no contents yet.
#[inline]
pub(super) fn source_for(segment: &Segment, place: usize, places: &[Place]) -> Option<usize> {
    let current = || segment.copies.iter().map(|(at, _)| *at);
    if current().any(|at| at == place) {
        return None;
    }
    let on_host = current().find(|at| places[*at].lane().is_none());
    on_host.or(current().next())
}

/// Plans a copy of the segment between two places, of which at most one is on a device.
///
/// It waits only for the source. Whatever used the stale copy came before the source's write.
pub(super) fn transfer(
    part: &mut Part<Segment>,
    places: &[Place],
    from: usize,
    to: usize,
) -> Box<Node> {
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
    let lane = source.lane().or(destination.lane());
    let work = match lane {
        // Patient, or one transfer that waits would hold up all the device's others.
        Some(_) => Work::Device {
            operation: Operation::Copy(smallvec![copy]),
            patient: true,
        },
        None => Work::host(move |_| {
            // SAFETY: two places of one storage, which outlive their events.
            unsafe {
                (copy.destination as *mut u8).copy_from_nonoverlapping(copy.source as _, copy.width)
            };
            Ok(())
        }),
    };
    let event = Event::held(lane.cloned());
    let waits = part.value.arrivals_at(from).cloned().collect();
    part.value.copies.push((to, Some(event.clone())));
    Node::new(event, waits, work, None)
}
