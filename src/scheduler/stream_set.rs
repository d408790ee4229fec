//! The streams of one queue, and the choice among them.
//!
//! An in-order queue has one stream. An out-of-order queue starts with one, and makes more when a
//! command could overlap with the work on those that it has. On whichever stream a command lands, it
//! waits for all its dependencies, and a wait for it reports their faults.

use super::{AsyncErrors, Event, Events, Issued, Stage, Stream};
use crate::backend::{self, StreamOptions};
use crate::base::abi::DeviceType;
use crate::base::error::{Result, merged};
use crate::base::timeline;
use crate::command::{Command, Ordering};
use crate::platform::{BlockPool, Context, Device, PinnedSlots, Variables};
use crate::scheduler::stream::Position;
use crate::scheduler::stream_timeline::StreamTimeline;
use parking_lot::Mutex;
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::iter;
use std::ops::Deref;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::{Arc, OnceLock};

/// How many commands of an out-of-order queue can overlap. A CUDA GPU has eight hardware queues by
/// default. On a CPU one kernel usually fills all the cores, so more streams would gain little.
const GPU_STREAMS: usize = 8;
const CPU_STREAMS: usize = 4;
const _: () = assert!(GPU_STREAMS < Position::MOST_STREAMS);

pub struct StreamSet {
    pub first: Stream,
    /// Each is made when it is first needed. The last takes only copies that block their thread.
    others: Box<[OnceLock<Stream>]>,
    /// New commands may go to the other streams.
    spreads: AtomicBool,
    /// Counts the commands that found every stream busy, so that the streams take turns.
    turn: AtomicUsize,
    /// The application has the first stream's native handle, and may have added work of its own.
    lent: AtomicBool,
    /// How many USM allocations the context had made at the queue's latest submission.
    pub allocations_seen: AtomicU64,
    pub errors: AsyncErrors,
    pub device: Arc<Device>,
    factory: Factory,
}

#[derive(Default)]
pub struct StreamSetOptions {
    /// Independent commands may overlap.
    pub out_of_order: bool,
    /// `timed` means that the events have profiling times.
    pub stream: StreamOptions,
    /// A stream over a queue of the application's, which is then the only one.
    pub given: Option<Box<dyn backend::Stream>>,
}

/// What it takes to make one more stream. Work may outlive its context, so it holds only parts.
struct Factory {
    options: StreamOptions,
    purpose: &'static str,
    variables: Arc<Variables>,
    pool: Arc<BlockPool>,
    pinned: Arc<PinnedSlots>,
}

impl Factory {
    fn make(&self, index: usize, given: Option<Box<dyn backend::Stream>>) -> Result<Stream> {
        let (context, device) = (&self.pool.context, &self.pool.device);
        let timeline = (timeline::enabled() && given.is_none())
            .then(|| StreamTimeline::new(device, self.purpose, index));
        let mut options = self.options;
        options.timed |= timeline.is_some();
        let create = || context.create_stream(&*device.backend, options);
        let backend = given.map_or_else(create, Ok)?;
        backend.use_variables(self.variables.clone());
        let profiling = self.options.timed;
        Ok(Stream::new(backend, index, &self.pool, profiling, timeline))
    }
}

/// Whoever issues commands keeps this. Dropping it never waits: the set lives until its work ends.
pub struct OpenStreams(Arc<StreamSet>);

impl OpenStreams {
    pub fn new(
        context: &Context,
        device: &Arc<Device>,
        errors: AsyncErrors,
        options: StreamSetOptions,
    ) -> Result<Self> {
        let factory = Factory {
            options: options.stream,
            purpose: match errors.are_claimed() {
                true => "queue",
                false => "buffer transfers",
            },
            variables: context.variables(device)?.clone(),
            pool: context.pool(device)?.clone(),
            pinned: context.pinned.clone(),
        };
        let spreads =
            options.out_of_order && options.given.is_none() && device.behavior.waits_for_events;
        let others = match device.kind {
            _ if !spreads => 0,
            DeviceType::Gpu => GPU_STREAMS,
            _ => CPU_STREAMS,
        };
        let set = Arc::new(StreamSet {
            first: factory.make(0, options.given)?,
            others: iter::repeat_with(OnceLock::new).take(others).collect(),
            spreads: AtomicBool::new(spreads),
            turn: AtomicUsize::new(0),
            lent: AtomicBool::new(false),
            allocations_seen: AtomicU64::new(0),
            errors,
            device: device.clone(),
            factory,
        });
        super::exit::finish_at_exit(&set);
        Ok(Self(set))
    }
}

impl Deref for OpenStreams {
    type Target = Arc<StreamSet>;
    fn deref(&self) -> &Arc<StreamSet> {
        &self.0
    }
}

impl Drop for OpenStreams {
    fn drop(&mut self) {
        // Each stream has its own join, so that one that never ends holds up nothing on the others.
        for last in self.all().filter_map(Stream::close) {
            if last.stage() != Stage::Complete {
                super::join(Events::from_iter([last]));
            }
        }
    }
}

/// The stream that moves buffers to and from a device. Its transfers overlap with the queues' work.
pub fn transfer_streams(context: &Context, device: &Arc<Device>) -> Result<Arc<StreamSet>> {
    #[derive(Default)]
    struct ByDevice(Mutex<HashMap<usize, OpenStreams>>);
    let (all, options) = (context.attached(ByDevice::default), Default::default());
    let open = || OpenStreams::new(context, device, AsyncErrors::UNCLAIMED, options);
    match all.0.lock().entry(context.position(device)?) {
        Entry::Occupied(known) => Ok(Arc::clone(known.get())),
        Entry::Vacant(place) => Ok(Arc::clone(place.insert(open()?))),
    }
}

impl StreamSet {
    #[inline]
    fn all(&self) -> impl Iterator<Item = &Stream> {
        iter::once(&self.first).chain(self.others.iter().filter_map(OnceLock::get))
    }

    /// The stream of this index, which must have been made.
    #[inline]
    pub fn get(&self, index: usize) -> &Stream {
        match index.checked_sub(1) {
            None => &self.first,
            Some(other) => self.others[other].get().expect("a stream that was used"),
        }
    }

    /// Whether it can have more than one stream.
    #[inline]
    pub(super) fn has_others(&self) -> bool {
        !self.others.is_empty()
    }

    /// The stream that takes all new commands, if there is only one that does.
    #[inline]
    pub fn only(&self) -> Option<&Stream> {
        (!self.spreads.load(Relaxed)).then_some(&self.first)
    }

    #[inline]
    pub fn is_profiling(&self) -> bool {
        self.factory.options.timed
    }

    pub fn pool(&self) -> &Arc<BlockPool> {
        &self.factory.pool
    }

    pub(super) fn pinned(&self) -> &Arc<PinnedSlots> {
        &self.factory.pinned
    }

    pub fn belongs_to(&self, context: &Arc<dyn backend::Context>) -> bool {
        Arc::ptr_eq(&self.pool().context, context)
    }

    /// Whether the device itself can make new work here wait for an event that has been issued.
    pub(super) fn can_wait_for(&self, event: &Event) -> bool {
        event.streams.as_deref().is_some_and(|other| {
            std::ptr::eq(self, other)
                || (self.device.behavior.waits_for_events && other.belongs_to(&self.pool().context))
        })
    }

    /// Chooses a stream, and adds the command to it as [`Stream::issue`] describes.
    #[inline(always)]
    pub fn issue(
        &self,
        event: &Arc<Event>,
        command: &mut Command,
        waits: &mut Events,
        unused: &mut Option<Arc<Event>>,
    ) -> Issued {
        let stream = self.choose(command, waits);
        stream.issue(event, command, waits, unused)
    }

    /// Issues a command that has no dependencies, and waits for it.
    pub fn run_now(self: &Arc<Self>, command: &mut Command) -> Result<()> {
        let waits = &mut Events::new();
        let (event, issued) = self.choose(command, waits).issue_own(self, command, waits);
        issued.and(event.wait())
    }

    #[inline(always)]
    pub(super) fn choose(&self, command: &Command, waits: &Events) -> &Stream {
        if let Some(only) = self.only() {
            return only;
        }
        (self.continued_by(waits)).unwrap_or_else(|| self.spread(command.ordering()))
    }

    /// The stream that a command with these dependencies would take now, if they decide that. A
    /// chain stays on its stream, where it needs no native events.
    #[inline]
    pub fn continued_by(&self, waits: &Events) -> Option<&Stream> {
        let ends_a_stream = |wait: &Arc<Event>| {
            let (stream, number) = wait.in_flight()?;
            let is_own = (wait.streams.as_deref()).is_some_and(|set| std::ptr::eq(set, self));
            // The last of the others is kept for copies that block.
            let continues = is_own && number == stream.issued() && stream.index < self.others.len();
            continues.then(|| self.get(stream.index))
        };
        self.only()
            .or_else(|| waits.iter().rev().find_map(ends_a_stream))
    }

    #[inline(never)]
    fn spread(&self, ordering: Ordering) -> &Stream {
        let width = self.others.len();
        // Streams are made in order, so this reaches a new one only if all the others are busy.
        let is_free = |stream: &&Stream| stream.is_known_idle() && !stream.is_locked();
        let free = (0..width).map_while(|index| self.open(index)).find(is_free);
        let in_turn = || match ordering {
            Ordering::IdleStream => self.open(width),
            _ => self.open(self.turn.fetch_add(1, Relaxed) % width),
        };
        // If the driver has no more streams to give, the first does the work.
        free.or_else(in_turn).unwrap_or(&self.first)
    }

    /// The stream of this index, made now if need be.
    fn open(&self, index: usize) -> Option<&Stream> {
        let Some(slot) = index.checked_sub(1).map(|other| &self.others[other]) else {
            return Some(&self.first);
        };
        slot.get().or_else(|| {
            let made = self.factory.make(index, None).ok()?;
            Some(slot.get_or_init(|| made))
        })
    }

    /// From now on, `finish` also waits for work that the application adds to the first stream.
    pub fn lend(&self) -> &Stream {
        self.lent.store(true, Relaxed);
        &self.first
    }

    /// Puts all later commands on the first stream, behind the work that is on the others.
    pub fn merge(self: &Arc<Self>) -> Result<()> {
        if !self.spreads.swap(false, Relaxed) {
            return Ok(());
        }
        let waits = &mut self.unfinished().collect();
        let (_, issued) = self.first.issue_own(self, &mut Command::Nothing, waits);
        issued
    }

    /// How many commands have been issued.
    pub fn issued(&self) -> u64 {
        self.all().map(Stream::issued).sum()
    }

    /// For each stream that is not known to be idle, an event for its latest command.
    #[inline]
    pub fn unfinished(self: &Arc<Self>) -> impl Iterator<Item = Arc<Event>> {
        self.all().filter_map(|stream| stream.unfinished(self))
    }

    /// Asks the device whether all the work has ended, and leaves any fault for a wait to report.
    pub fn is_idle(self: &Arc<Self>) -> bool {
        self.unfinished().all(|last| last.has_ended())
    }

    /// Waits for the work that the application has added to the first stream, if it can have.
    pub fn finish_lent(&self) -> Result<()> {
        match self.lent.load(Relaxed) {
            true => self.first.finish(),
            false => Ok(()),
        }
    }

    /// Waits for all the streams, and fails if one of them reports a fault.
    #[inline]
    pub fn finish(&self) -> Result<()> {
        let mut outcome = match self.first.is_known_idle() {
            true => self.finish_lent(),
            false => self.first.finish(),
        };
        let others = self.others.iter().filter_map(OnceLock::get);
        for stream in others.filter(|stream| !stream.is_known_idle()) {
            outcome = merged(outcome, stream.finish());
        }
        outcome
    }
}
