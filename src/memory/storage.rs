//! A buffer's contents: where the copies are, which are current, and who uses them.
//!
//! The bytes are split into segments at the bounds of sub-buffers, so that commands on disjoint
//! sub-buffers neither wait for each other nor move each other's data. A command that covers many
//! segments merges them again, so that sub-buffers which are no longer used cost nothing.

use super::{HostMutex, Part, Partition};
use crate::base::abi::AccessMode;
use crate::base::error::{Error, Result};
use crate::base::trace;
use crate::ensure;
use crate::memory::place::{Place, source_for, transfer};
use crate::memory::segment::{Segment, is_under_way};
use crate::platform::{Block, Context, Device};
use crate::scheduler::{self, Event, Events, Pending, Stage, StreamSet};
use parking_lot::{Mutex, MutexGuard};
use smallvec::SmallVec;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

/// A command leaves up to this many segments as they are. They will probably be used again.
const FEW_SEGMENTS: usize = 16;

/// Aligned, so that its lock shares no cache line with its count, which workers change.
#[repr(align(64))]
pub struct Storage {
    state: Mutex<State>,
    /// An accessor that can write has been made.
    pub written: AtomicBool,
    /// The application's mutex, which every command that uses the buffer holds.
    pub mutex: OnceLock<HostMutex>,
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
    segments: Partition<Segment>,
    /// Of the queue that used it last, which is told of errors as the buffer ends.
    last_user: Option<Arc<StreamSet>>,
}

/// One accessor of a command.
pub struct Request<'a> {
    pub storage: &'a Storage,
    pub range: Range<usize>,
    pub mode: AccessMode,
    /// `None` is the host.
    pub device: Option<(&'a Arc<Context>, &'a Arc<Device>)>,
}

/// The command that makes the requests.
pub struct Claimant<'a> {
    pub event: &'a Arc<Event>,
    /// The streams of its queue, if it will go to one of them.
    pub streams: Option<&'a StreamSet>,
    pub waits: &'a mut Events,
    /// To be started once no lock is held, even if the claim fails.
    pub transfers: &'a mut Vec<Box<Pending>>,
}

pub type Addresses = SmallVec<[usize; 4]>;

pub enum Contents {
    None,
    /// The caller's memory, and whether it holds the first contents.
    Given {
        address: usize,
        initialized: bool,
    },
    Own(Block),
    OnDevice(Block, Arc<StreamSet>, Arc<Context>),
}

impl Storage {
    /// # Safety
    /// The contents hold `size` bytes, and [`Contents::Given`] stays valid until the buffer ends.
    pub unsafe fn new(size: usize, alignment: usize, contents: Contents) -> Self {
        let (place, current) = match contents {
            Contents::None => (None, false),
            Contents::Given {
                address,
                initialized,
            } => (Some(Place::Given(address)), initialized),
            Contents::Own(block) => (Some(Place::Host(block)), true),
            Contents::OnDevice(block, streams, context) => {
                (Some(Place::Device(block, streams, context)), true)
            }
        };
        let state = State {
            size,
            alignment,
            home: place.iter().position(|place| place.streams().is_none()),
            places: place.into_iter().collect(),
            protected: false,
            ended: false,
            segments: Partition::new(size, Segment::new(current.then_some(0))),
            last_user: None,
        };
        Self {
            state: Mutex::new(state),
            written: AtomicBool::new(false),
            mutex: OnceLock::new(),
        }
    }

    pub fn is_written(&self) -> bool {
        self.written.load(Relaxed)
    }

    pub fn size(&self) -> usize {
        self.state.lock().size
    }

    /// Device memory that could hold the buffer.
    pub fn new_block(&self, context: &Context, device: &Arc<Device>) -> Result<Block> {
        let State {
            size, alignment, ..
        } = *self.state.lock();
        Block::on_device(context.pool(device)?, size, alignment)
    }

    pub fn protect_given(&self, protected: bool) {
        self.state.lock().protected = protected;
    }

    /// The next access from the host is in the caller's memory.
    pub fn return_to_given(&self) {
        let mut state = self.state.lock();
        (state.home, state.protected) = (Some(0), false);
    }

    /// Makes it an asynchronous error of the queue that used the buffer last, or else prints it.
    pub fn report(&self, error: Error) {
        let streams = self.state.lock().last_user.clone();
        match streams {
            Some(streams) => streams.errors.push(error),
            None => trace::report(format_args!("{error}")),
        }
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
        scheduler::keep_until(state.users(), std::mem::take(&mut state.places));
    }
}

/// Orders the command after earlier users of the same bytes, plans the transfers that it needs, and
/// returns each request's address. On failure the command is not recorded and nothing is lost.
pub fn claim(requests: &[Request<'_>], mut claimant: Claimant<'_>) -> Result<Addresses> {
    let key = |storage: &Storage| std::ptr::from_ref(storage).addr();
    let mut storages = SmallVec::<[&Storage; 4]>::new();
    for request in requests {
        storages.push(request.storage);
    }
    if storages.len() > 1 {
        storages.sort_unstable_by_key(|storage| key(storage));
        storages.dedup_by_key(|storage| key(storage));
    }
    // Declared before the locks, so that what it holds is dropped after them.
    let mut former_users = Vec::new();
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
    // From here on, `places` holds the addresses that are returned.
    for (request, place) in requests.iter().zip(&mut places) {
        let state = &mut states[state_of(request)];
        state.record(request, *place, &mut claimant);
        *place = state.places[*place].address() + request.range.start;
    }
    // Only now, since a merge may remove the bounds of another request.
    for request in requests {
        let segments = &mut states[state_of(request)].segments;
        if segments.has_more_than(FEW_SEGMENTS, &request.range) {
            segments.merge(&request.range, |lower, upper| {
                lower.absorb(upper, claimant.waits)
            });
        }
    }
    if let Some(streams) = &claimant.event.streams {
        for state in states {
            if !(state.last_user.as_ref()).is_some_and(|last| Arc::ptr_eq(last, streams)) {
                former_users.extend(state.last_user.replace(streams.clone()));
            }
        }
    }
    Ok(places)
}

impl State {
    fn users(&self) -> Events {
        let all = self.segments.values().flat_map(Segment::users);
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
        self.segments.split(&request.range);
        (self.segments).for_each(&request.range, |part| part.value.recover());
        Ok(())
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
        let is_it = |place: &Place| matches!(place, Place::Device(_, streams, own) if Arc::ptr_eq(own, context) && Arc::ptr_eq(&streams.device, device));
        if let Some(place) = self.places.iter().position(is_it) {
            return Ok(place);
        }
        let streams = scheduler::transfer_streams(context, device)?;
        let block = Block::on_device(context.pool(device)?, self.size, self.alignment)?;
        self.places
            .push(Place::Device(block, streams, context.clone()));
        Ok(self.places.len() - 1)
    }

    fn prepare(&mut self, request: &Request<'_>, claimant: &mut Claimant<'_>) -> Result<usize> {
        let place = self.place_for(request)?;
        // Data goes through the host between two devices that cannot copy to each other.
        let may_relay = self.places.len() > 1 && self.places[place].streams().is_some();
        let needs_relay = |part: &mut Part<Segment>| {
            source_for(&part.value, place, &self.places)
                .is_some_and(|source| !self.places[place].can_copy_from(&self.places[source]))
        };
        let fetches = request.mode != AccessMode::Discard;
        let relays = fetches && may_relay && self.segments.within(&request.range).any(needs_relay);
        let relay = relays.then(|| self.home()).transpose()?;

        self.segments.for_each(&request.range, |part| {
            if fetches && let Some(mut source) = source_for(&part.value, place, &self.places) {
                let is_direct = self.places[place].can_copy_from(&self.places[source]);
                if let Some(home) = relay.filter(|_| !is_direct) {
                    (claimant.transfers).push(transfer(part, &self.places, source, home));
                    source = home;
                }
                (claimant.transfers).push(transfer(part, &self.places, source, place));
            }
            let Claimant { event, waits, .. } = claimant;
            if request.mode == AccessMode::Read {
                (part.value.arrivals_at(place)).for_each(|it| waits.push(it.clone()));
                return;
            }
            part.value.arrivals().for_each(|it| waits.push(it.clone()));
            for reader in part.value.readers() {
                if !is_under_way(reader) {
                    let excused = &mut event.detail.lock().earlier_readers;
                    excused.push(Arc::as_ptr(reader).addr());
                }
                waits.push(reader.clone());
            }
        });
        Ok(place)
    }

    fn record(&mut self, request: &Request<'_>, place: usize, claimant: &mut Claimant<'_>) {
        let event = claimant.event;
        let readers_streams = claimant
            .streams
            .filter(|_| request.mode == AccessMode::Read);
        let stream = readers_streams.and_then(|streams| streams.continued_by(claimant.waits));
        self.segments.for_each(
            &request.range,
            |Part { value: segment, .. }| match request.mode {
                AccessMode::Read => segment.add_reader(event, stream, claimant.waits),
                mode => segment.set_writer(event, place, mode == AccessMode::Write),
            },
        );
    }
}
