//! A buffer's contents: where the copies are, which are current, and who uses them.
//!
//! The bytes are split into segments at the bounds of sub-buffers, so that commands on disjoint
//! sub-buffers neither wait for each other nor move each other's data.

use super::event::{Event, Events, Stage};
use super::graph::{self, Node, Work};
use super::lane::Lane;
use super::memory::Block;
use super::operation::Operation;
use super::segment::Segment;
use super::{Context, Device};
use crate::abi::AccessMode;
use crate::backend::Copy2d;
use crate::error::Result;
use crate::{ensure, trace};
use parking_lot::{Mutex, MutexGuard};
use smallvec::{SmallVec, smallvec};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// Aligned, so that its lock shares no cache line with its count, which workers change.
#[repr(align(64))]
pub(super) struct Storage {
    state: Mutex<State>,
    /// An accessor that can write has been made.
    pub written: AtomicBool,
}

struct State {
    size: usize,
    alignment: usize,
    /// If the caller gave memory, it is the first.
    places: SmallVec<[Place; 1]>,
    /// The place that the host uses, once there is one.
    home: Option<usize>,
    /// The caller's memory must keep its contents, so the first write moves `home` elsewhere.
    protected: bool,
    /// The caller has its memory back.
    ended: bool,
    segments: SmallVec<[Segment; 1]>,
}

enum Place {
    Given(usize),
    Host(Block),
    /// The context keeps the lane open.
    Device(Block, Arc<Lane>, Arc<Context>),
}

/// One accessor of a command.
pub(super) struct Request<'a> {
    pub storage: &'a Storage,
    pub range: Range<usize>,
    pub mode: AccessMode,
    /// `None` is the host.
    pub device: Option<(&'a Arc<Context>, &'a Arc<Device>)>,
}

/// The command that makes the requests.
pub(super) struct Claimant<'a> {
    pub event: &'a Arc<Event>,
    /// Whether it will go to its event's lane, and so after all that is there already.
    pub on_lane: bool,
    pub waits: &'a mut Events,
    /// To be started once no lock is held, even if the claim fails.
    pub transfers: &'a mut Vec<Box<Node>>,
}

pub(super) type Addresses = SmallVec<[usize; 4]>;

pub(super) enum Contents {
    None,
    /// The caller's memory, and whether it holds the first contents.
    Given {
        address: usize,
        initialized: bool,
    },
    Own(Block),
    OnDevice(Block, Arc<Lane>, Arc<Context>),
}

impl Storage {
    pub fn new(size: usize, alignment: usize, contents: Contents) -> Self {
        let (place, current) = match contents {
            Contents::None => (None, false),
            Contents::Given {
                address,
                initialized,
            } => (Some(Place::Given(address)), initialized),
            Contents::Own(block) => (Some(Place::Host(block)), true),
            Contents::OnDevice(block, lane, context) => {
                (Some(Place::Device(block, lane, context)), true)
            }
        };
        let state = State {
            size,
            alignment,
            home: place.iter().position(|place| place.lane().is_none()),
            places: place.into_iter().collect(),
            protected: false,
            ended: false,
            segments: smallvec![Segment::new(0..size, current.then_some(0))],
        };
        Self {
            state: Mutex::new(state),
            written: AtomicBool::new(false),
        }
    }

    pub fn is_written(&self) -> bool {
        self.written.load(Relaxed)
    }

    pub fn protect_given(&self, protected: bool) {
        self.state.lock().protected = protected;
    }

    /// The next access from the host is in the caller's memory.
    pub fn return_to_given(&self) {
        let mut state = self.state.lock();
        (state.home, state.protected) = (Some(0), false);
    }

    /// Refuses later commands if `ended`, and returns those that may still use the memory.
    pub fn users(&self, ended: bool) -> Events {
        let mut state = self.state.lock();
        state.ended |= ended;
        state.users()
    }
}

impl Drop for Storage {
    fn drop(&mut self) {
        let state = self.state.get_mut();
        graph::keep_until(state.users(), std::mem::take(&mut state.places));
    }
}

/// Orders the command after earlier users of the same bytes, plans the transfers that it needs, and
/// returns each request's address. On failure the command is not recorded and nothing is lost.
pub(super) fn claim(requests: &[Request<'_>], mut claimant: Claimant<'_>) -> Result<Addresses> {
    let key = |storage: &Storage| std::ptr::from_ref(storage).addr();
    let mut storages = SmallVec::<[&Storage; 4]>::new();
    for request in requests {
        match storages.binary_search_by_key(&key(request.storage), |storage| key(storage)) {
            Err(index) if index == storages.len() => storages.push(request.storage),
            Err(index) => storages.insert(index, request.storage),
            Ok(_) => {}
        }
    }
    let mut states = SmallVec::<[MutexGuard<'_, State>; 4]>::new();
    for storage in &storages {
        states.push(storage.state.lock());
    }
    let (storages, states) = (&storages[..], &mut states[..]);
    let state_of = |request: &Request<'_>| {
        storages.partition_point(|storage| key(storage) < key(request.storage))
    };

    for request in requests {
        states[state_of(request)].admit(request)?;
    }
    let mut places = Addresses::new();
    for request in requests {
        places.push(states[state_of(request)].prepare(request, &mut claimant)?);
    }
    // Each place gives way to its address.
    for (request, place) in requests.iter().zip(&mut places) {
        let state = &mut states[state_of(request)];
        state.record(request, *place, &mut claimant);
        *place = state.places[*place].address() + request.range.start;
    }
    Ok(places)
}

impl State {
    fn users(&self) -> Events {
        let all = self.segments.iter().flat_map(Segment::users);
        all.filter(|event| event.stage() != Stage::Complete)
            .cloned()
            .collect()
    }

    fn admit(&mut self, request: &Request<'_>) -> Result<()> {
        ensure!(
            !self.ended,
            Invalid,
            "the accessor's buffer has been destroyed; a buffer over host memory must outlive the command group"
        );
        let at_given = self
            .home
            .is_some_and(|home| matches!(self.places[home], Place::Given(_)));
        if request.mode != AccessMode::Read && self.protected && at_given {
            self.home = None;
        }
        if request.range != (0..self.size) {
            self.split_at(request.range.start);
            self.split_at(request.range.end);
        }
        let segments = self.segments_in(&request.range);
        self.segments[segments]
            .iter_mut()
            .for_each(Segment::recover);
        Ok(())
    }

    fn split_at(&mut self, offset: usize) {
        let index = self
            .segments
            .partition_point(|segment| segment.range.end <= offset);
        if let Some(segment) = self
            .segments
            .get_mut(index)
            .filter(|segment| segment.range.start < offset)
        {
            let mut upper = segment.clone();
            (segment.range.end, upper.range.start) = (offset, offset);
            self.segments.insert(index + 1, upper);
        }
    }

    fn segments_in(&self, range: &Range<usize>) -> Range<usize> {
        if *range == (0..self.size) && self.size > 0 {
            return 0..self.segments.len();
        }
        let before = |offset| {
            self.segments
                .partition_point(|segment| segment.range.start < offset)
        };
        before(range.start)..before(range.end)
    }

    fn home(&mut self) -> Result<usize> {
        if let Some(home) = self.home {
            return Ok(home);
        }
        self.places
            .push(Place::Host(Block::on_host(self.size, self.alignment)?));
        Ok(*self.home.insert(self.places.len() - 1))
    }

    fn place_for(&mut self, request: &Request<'_>) -> Result<usize> {
        let Some((context, device)) = request
            .device
            .filter(|(_, device)| !device.behavior.uses_host_memory)
        else {
            return self.home();
        };
        let is_it = |place: &Place| matches!(place, Place::Device(_, lane, own) if Arc::ptr_eq(own, context) && Arc::ptr_eq(&lane.device, device));
        if let Some(place) = self.places.iter().position(is_it) {
            return Ok(place);
        }
        let lane = context.transfer_lane(device)?;
        let block = Block::on_device(&context.backend, device, self.size, self.alignment)?;
        self.places
            .push(Place::Device(block, lane, context.clone()));
        Ok(self.places.len() - 1)
    }

    fn prepare(&mut self, request: &Request<'_>, claimant: &mut Claimant<'_>) -> Result<usize> {
        let place = self.place_for(request)?;
        for index in self.segments_in(&request.range) {
            if request.mode != AccessMode::Discard {
                self.fetch(index, place, claimant.transfers)?;
            }
            let segment = &self.segments[index];
            let wait = |event: &Arc<Event>| claimant.waits.push(event.clone());
            match request.mode {
                AccessMode::Read => segment.arrival_at(place).into_iter().for_each(wait),
                _ => segment.users().for_each(wait),
            }
        }
        Ok(place)
    }

    /// Makes the segment current at the place.
    fn fetch(&mut self, index: usize, place: usize, transfers: &mut Vec<Box<Node>>) -> Result<()> {
        let copies = &self.segments[index].copies;
        if copies.is_empty() || copies.iter().any(|(at, _)| *at == place) {
            return Ok(());
        }
        let on_host = copies
            .iter()
            .find(|(at, _)| self.places[*at].lane().is_none());
        let mut source = on_host.unwrap_or(&copies[0]).0;
        if self.places[source].lane().is_some() && self.places[place].lane().is_some() {
            let home = self.home()?;
            transfers.push(self.transfer(index, source, home));
            source = home;
        }
        transfers.push(self.transfer(index, source, place));
        Ok(())
    }

    /// Whatever used the stale copy came before the write that the source waits for.
    fn transfer(&mut self, index: usize, from: usize, to: usize) -> Box<Node> {
        let segment = &mut self.segments[index];
        let (source, destination) = (&self.places[from], &self.places[to]);
        let Range { start, end } = segment.range;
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
                // SAFETY: two places of this storage, which outlive their events.
                unsafe {
                    (copy.destination as *mut u8)
                        .copy_from_nonoverlapping(copy.source as _, copy.width)
                };
                Ok(())
            }),
        };
        let event = Event::held(lane.cloned());
        let waits = segment.arrival_at(from).cloned().into_iter().collect();
        segment.copies.push((to, Some(event.clone())));
        Node::new(event, waits, work, None)
    }

    fn record(&mut self, request: &Request<'_>, place: usize, claimant: &mut Claimant<'_>) {
        let event = claimant.event;
        let segments = self.segments_in(&request.range);
        for segment in &mut self.segments[segments] {
            match request.mode {
                AccessMode::Read => {
                    let lane = event.lane.as_deref().filter(|_| claimant.on_lane);
                    segment.add_reader(event, lane, claimant.waits)
                }
                mode => segment.set_writer(event, place, mode == AccessMode::Write),
            }
        }
    }
}

impl Place {
    fn address(&self) -> usize {
        match self {
            Self::Given(address) => *address,
            Self::Host(block) | Self::Device(block, ..) => block.address,
        }
    }

    /// Where a device's transfers go.
    fn lane(&self) -> Option<&Arc<Lane>> {
        match self {
            Self::Device(_, lane, _) => Some(lane),
            _ => None,
        }
    }

    fn name(&self) -> &str {
        self.lane().map_or("the host", |lane| &lane.device.label)
    }
}
