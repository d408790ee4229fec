//! How far a command has got, and which commands wait for it.

use super::{Actor, Pending, Stream, StreamSet};
use crate::backend::NativeEvent;
use crate::base::error::{Error, Result};
use crate::base::tag::{Kind, Tag};
use crate::platform::Device;
use crate::scheduler::interop::ImportedEvents;
use crate::scheduler::profiling::Times;
use crate::scheduler::stream::Position;
use crate::scheduler::upstream::Upstream;
use parking_lot::{Condvar, Mutex};
use smallvec::SmallVec;
use std::any::Any;
use std::collections::HashMap;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::{Arc, Weak};

/// Any other value of `Event::stage` is a [`Position`].
const HELD: u64 = 0;
const FAILED: u64 = u64::MAX - 1;
const COMPLETE: u64 = u64::MAX;

pub type Events = SmallVec<[Arc<Event>; 2]>;
type Parking = std::result::Result<Option<Box<Pending>>, Box<Pending>>;
type Parked = SmallVec<[Box<Pending>; 1]>;
/// A command graph, whose type belongs to a higher layer, and the number of one of its nodes.
type GraphNode = (Weak<dyn Any + Send + Sync>, usize);

#[derive(Clone, Copy, PartialEq)]
pub enum Stage {
    /// It waits in the scheduler, or runs on the host.
    Held,
    /// It is on a stream, and is not known to have ended.
    Issued,
    Complete,
}

/// What a command becomes when it is no longer held.
pub enum Outcome {
    Issued(Position),
    Complete,
    /// A transfer that the backend refused, or a command that depended on one and did not run.
    Failed(Error),
}

#[repr(C)]
pub struct Event {
    tag: Tag,
    /// The streams of the command's queue. A host accessor or a join has no queue, and so none.
    pub streams: Option<Arc<StreamSet>>,
    stage: AtomicU64,
    pub detail: Mutex<Detail>,
    /// Notified when the event is no longer held.
    pub(super) released: Condvar,
}

#[derive(Default)]
pub struct Detail {
    parked: Parked,
    /// The event's own command, while it is left for a waiting thread to run. See `deferred`.
    pub(super) deferred: Option<Box<Pending>>,
    /// It is recorded only if something needs to know when this very command ends.
    pub(super) native: Option<Arc<dyn NativeEvent>>,
    /// It is set together with `native`.
    pub(super) upstream: Upstream,
    /// `Event::query` has had a thread wait for it.
    pub(super) has_waiter: bool,
    pub holder: Holder,
    /// For a host accessor, who made it. `holder` cannot tell that for good: if the accessor ends while
    /// an earlier one of the same thread lives, its event waits for that one like any dependency.
    pub maker: Option<Actor>,
    pub wait_list: Vec<Weak<Event>>,
    /// The addresses of held readers that it waits for only because it overwrites their data.
    pub earlier_readers: Vec<usize>,
    pub(super) times: Option<Box<Times>>,
    pub(super) imported: Option<Arc<ImportedEvents>>,
    failure: Option<Error>,
    /// A command that was recorded into a graph never runs, and its event only names its node.
    node: Option<GraphNode>,
}

/// What keeps an event in `Stage::Held`.
#[derive(Clone, Default)]
pub enum Holder {
    #[default]
    Scheduler,
    Dependency(Weak<Event>),
    /// A host task that is running.
    HostTask(Actor),
    /// A host accessor, and who made it.
    HostAccessor(Actor),
}

impl Event {
    pub fn held(streams: Option<Arc<StreamSet>>) -> Arc<Self> {
        Arc::new(Self {
            tag: Tag::new(Kind::Event),
            streams,
            stage: AtomicU64::new(HELD),
            detail: Mutex::default(),
            released: Condvar::new(),
        })
    }

    pub fn completed() -> Arc<Self> {
        let event = Self::held(None);
        event.stage.store(COMPLETE, Relaxed);
        event
    }

    pub fn of_node(node: GraphNode) -> Arc<Self> {
        let event = Self::completed();
        event.detail.lock().node = Some(node);
        event
    }

    /// The graph and the node that it names, if it does and the graph still exists.
    #[inline]
    pub fn node(&self) -> Option<(Arc<dyn Any + Send + Sync>, usize)> {
        let of_no_queue = self.streams.is_none();
        let (graph, node) = of_no_queue.then(|| self.detail.lock().node.clone())??;
        Some((graph.upgrade()?, node))
    }

    /// Whether it belongs to no command and no node, as a default-constructed `sycl::event` does.
    pub fn stands_for_nothing(&self) -> bool {
        self.streams.is_none() && self.detail.lock().node.is_none()
    }

    /// Resets an event that nobody else holds, so that another command can use it.
    #[inline(always)]
    pub(super) fn recycle(mut self: Arc<Self>) -> Option<Arc<Self>> {
        let event = Arc::get_mut(&mut self)?;
        *event.stage.get_mut() = HELD;
        *event.detail.get_mut() = Detail::default();
        Some(self)
    }

    #[inline]
    fn locate(&self, stage: u64) -> Option<(&Stream, u64)> {
        let position = (HELD + 1..FAILED)
            .contains(&stage)
            .then_some(Position(stage))?;
        let stream = self.streams.as_ref()?.get(position.stream());
        Some((stream, position.number()))
    }

    /// What is known of the command already. It does not ask the device.
    #[inline]
    pub fn stage(&self) -> Stage {
        let stage = self.stage.load(Acquire);
        match self.locate(stage) {
            Some((stream, number)) if number > stream.completed() => Stage::Issued,
            None if stage == HELD => Stage::Held,
            _ => Stage::Complete,
        }
    }

    /// The stream that it was issued to, if any.
    #[inline]
    pub fn stream(&self) -> Option<&Stream> {
        Some(self.locate(self.stage.load(Acquire))?.0)
    }

    /// Whether it was issued to this stream, so that later work there comes after it.
    #[inline]
    pub fn is_issued_on(&self, stream: &Stream) -> bool {
        self.stream().is_some_and(|own| std::ptr::eq(own, stream))
    }

    /// Its stream and sequence number, while its stage is `Issued`.
    #[inline]
    pub fn in_flight(&self) -> Option<(&Stream, u64)> {
        let located = self.locate(self.stage.load(Acquire));
        located.filter(|(stream, number)| *number > stream.completed())
    }

    /// A cheaper `release`, for an event that nobody else can have seen held.
    #[inline]
    pub fn set_position(&self, position: Position) {
        self.stage.store(position.0, Release);
    }

    /// Ends `Stage::Held`, and returns the commands that waited for that.
    #[must_use]
    pub fn release(&self, outcome: Outcome) -> Parked {
        let stage = match outcome {
            Outcome::Issued(position) => position.0,
            Outcome::Complete => COMPLETE,
            Outcome::Failed(error) => {
                self.detail.lock().failure = Some(error);
                FAILED
            }
        };
        self.stage.store(stage, Release);
        let parked = std::mem::take(&mut self.detail.lock().parked);
        self.released.notify_all();
        parked
    }

    #[inline]
    pub fn failure(&self) -> Option<Error> {
        (self.stage.load(Acquire) == FAILED).then(|| self.detail.lock().failure.clone())?
    }

    /// One of the command's `waits` whose failure keeps it from running. It needs nothing from an
    /// earlier reader of what it writes, unless it depends on that command for another reason too.
    pub fn failed_dependency<'a>(&self, waits: &'a [Arc<Self>]) -> Option<&'a Arc<Self>> {
        let mut failed = waits.iter().filter(|it| it.failure().is_some()).peekable();
        failed.peek()?;
        let mut excuses = HashMap::<usize, isize>::new();
        for reader in &self.detail.lock().earlier_readers {
            *excuses.entry(*reader).or_default() += 1;
        }
        failed.find(|wait| {
            let left = excuses.entry(Arc::as_ptr(wait).addr()).or_default();
            *left -= 1;
            *left < 0
        })
    }

    /// Keeps the command until `release`, and returns the event's own command if that was deferred.
    /// If the event is no longer held, the command comes back as the error.
    pub(super) fn park(&self, pending: Box<Pending>) -> Parking {
        let mut detail = self.detail.lock();
        if self.stage() != Stage::Held {
            return Err(pending);
        }
        detail.parked.push(pending);
        Ok(detail.deferred.take())
    }

    pub(super) fn holds_commands(&self) -> bool {
        !self.detail.lock().parked.is_empty()
    }

    pub fn throw_asynchronous(&self) -> Result<()> {
        (self.streams.as_ref()).map_or(Ok(()), |streams| streams.errors.deliver())
    }

    pub fn device(&self) -> Option<&Arc<Device>> {
        self.streams.as_ref().map(|streams| &streams.device)
    }

    /// The events that it was told to depend on. Those that nobody holds any more are left out.
    pub fn wait_list(&self) -> Vec<Arc<Self>> {
        let detail = self.detail.lock();
        detail.wait_list.iter().filter_map(Weak::upgrade).collect()
    }
}
