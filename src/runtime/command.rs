//! A command that has been checked. Only the addresses of its accessors are still unknown.

use super::event::{Event, Events};
use super::graph::Work;
use super::host_mutex::{self, Guarded};
use super::operation::Operation;
use super::submission::{AnyWork, Submission};
use super::{Accessor, ExecutableGraph, Queue, pool};
use crate::abi::AccessMode;
use crate::error::Result;
use crate::host_kernel::HostKernel;
use crate::timeline;
use parking_lot::Mutex;
use smallvec::SmallVec;
use std::sync::Arc;
use std::sync::atomic::Ordering;

// Boxing the operation would cost every submission an allocation.
#[allow(clippy::large_enum_variant)]
pub(super) enum Command {
    Device {
        operation: Operation,
        binding: Binding,
        /// It would block its caller unless the device were idle.
        patient: bool,
    },
    Barrier,
    Host(Arc<HostCall>),
    /// Of the required accessor at this position.
    UpdateHost(usize),
    Graph(Arc<ExecutableGraph>),
}

/// Where an operation takes the addresses of the required accessors.
pub(super) enum Binding {
    None,
    Object(Slots),
    /// The positions of the accessors that a copy's or fill's offsets count from.
    Runs {
        destination: Option<usize>,
        source: Option<usize>,
    },
    Replay,
}

/// Words of an object: an offset, what to add to the address, and the accessor's position.
pub(super) type Slots = SmallVec<[(usize, usize, usize); 4]>;

pub type HostTaskFn = Box<dyn Fn(&mut HostKernel, &Arc<Queue>) -> Result<()> + Send + Sync>;

pub(super) struct HostCall {
    /// Only graphs that were finalized from the same one can contend for it.
    pub object: Mutex<HostKernel>,
    pub slots: Slots,
    pub run: HostTaskFn,
    /// Accessors that are not marked for the host stay on the device.
    pub interop: bool,
}

impl Binding {
    #[inline]
    pub fn apply(&self, operation: &mut Operation, addresses: &[usize]) {
        match (self, operation) {
            (Self::Object(slots), Operation::Launch { launch, .. }) => launch
                .object
                .iter_mut()
                .for_each(|object| fill_slots(object, slots, addresses)),
            (
                Self::Runs {
                    destination,
                    source,
                },
                Operation::Copy(runs) | Operation::Fill { runs, .. },
            ) => {
                let base =
                    |position: &Option<usize>| position.map_or(0, |position| addresses[position]);
                for run in runs {
                    run.destination += base(destination);
                    run.source += base(source);
                }
            }
            (Self::Replay, Operation::Replay { addresses: own, .. }) => *own = addresses.to_vec(),
            _ => {}
        }
    }
}

#[inline]
pub(super) fn fill_slots(object: &mut HostKernel, slots: &Slots, addresses: &[usize]) {
    for (offset, addend, position) in slots {
        object.set_word(*offset, addresses[*position] + addend);
    }
}

impl HostCall {
    fn work(self: Arc<Self>, queue: Arc<Queue>, required: Vec<Arc<Accessor>>) -> Work {
        Work::host(move |addresses| {
            let _span = timeline::span("host task", || "host task");
            let mut object = self.object.lock();
            fill_slots(&mut object, &self.slots, addresses);
            for (accessor, address) in required.iter().zip(addresses) {
                accessor.address.store(*address, Ordering::Release);
            }
            // A task that makes no native call works all the same, so it runs even if this fails.
            let prepared = queue.lane.stream.prepare_thread();
            let ran = (self.run)(&mut object, &queue).and(prepared);
            match self.interop {
                true => ran.and(queue.lane.end_interop_task(&required)),
                false => ran,
            }
        })
    }
}

impl Command {
    pub const NOTHING: Self = Self::Device {
        operation: Operation::Nothing,
        binding: Binding::None,
        patient: false,
    };

    /// It may leave events in `waits`, for the caller to drop.
    #[inline]
    pub fn submit(
        self,
        queue: &Arc<Queue>,
        required: &[Arc<Accessor>],
        waits: &mut Events,
    ) -> Result<Arc<Event>> {
        let mut requests = SmallVec::<[_; 4]>::new();
        for (position, accessor) in required.iter().enumerate() {
            let mut request = accessor.request(queue);
            match &self {
                Self::Host(call) if !call.interop || accessor.for_host_task => {
                    request.device = None
                }
                Self::UpdateHost(target) if *target == position => {
                    (request.device, request.mode) = (None, AccessMode::Read)
                }
                _ => {}
            }
            requests.push(request);
        }
        let barrier = matches!(self, Self::Barrier);
        let (mut work, mut binding) = match self {
            Self::Device {
                operation,
                binding,
                patient,
            } => (Work::Device { operation, patient }, binding),
            Self::Barrier => (
                Work::Device {
                    operation: Operation::Nothing,
                    patient: false,
                },
                Binding::None,
            ),
            Self::Host(call) => {
                pool::ensure_thread()?;
                (call.work(queue.clone(), required.to_vec()), Binding::None)
            }
            Self::UpdateHost(_) => (Work::Join, Binding::None),
            Self::Graph(graph) => return graph.replay(queue, required, waits),
        };
        if !barrier && required.iter().any(|accessor| accessor.has_mutex()) {
            pool::ensure_thread()?;
            let guarded = Guarded::take(queue, required, &mut requests);
            let binding = std::mem::replace(&mut binding, Binding::None);
            work = match work {
                Work::Host { run, .. } => guarded.around(run),
                Work::Device { mut operation, .. } => {
                    let lane = Arc::clone(&queue.lane);
                    guarded.around(move |addresses| {
                        binding.apply(&mut operation, addresses);
                        host_mutex::run_now(&lane, &mut operation)
                    })
                }
                Work::Join => Work::Join,
            };
        }
        queue.submit(Submission {
            task: AnyWork(&mut work, &binding),
            waits,
            requests: &requests,
            barrier,
        })
    }
}
