//! Pooled events, and the native events that the runtime gets for them.

use super::api::*;
use super::context::Native;
use super::queue::Queue;
use super::timing::Timing;
use crate::backend::shared::handle::{Owned, Raw};
use crate::base::abi::UsmKind;
use crate::base::error::Result;
use crate::{backend, error};
use parking_lot::Mutex;
use std::ptr::null_mut;
use std::sync::{Arc, Weak};
use std::time::Duration;

const POOL_SIZE: usize = 256;

/// A context's events. They are made when first needed, and last as long as it does.
#[derive(Default)]
pub struct Events(Mutex<Stock>);

#[derive(Default)]
struct Stock {
    free: Vec<Slot>,
    pools: Vec<Pool>,
}

struct Pool {
    events: Vec<Owned>,
    handle: Owned,
    /// Host memory with a timestamp for each event.
    timestamps: usize,
}

#[derive(Clone, Copy)]
struct Slot {
    event: Raw,
    timestamp: usize,
}

/// One command's event. It must be held until it is signalled, and until the commands that wait for
/// it are done.
pub struct Event {
    /// The sequence number of its command in its queue. The first is 1.
    pub number: u64,
    slot: Slot,
    context: Arc<Native>,
}

pub struct NativeEvent {
    pub event: Arc<Event>,
    pub queue: Weak<Queue>,
    pub timing: Option<Arc<Timing>>,
}

impl Events {
    pub fn timestamp_blocks(&self) -> Vec<usize> {
        self.0
            .lock()
            .pools
            .iter()
            .map(|pool| pool.timestamps)
            .collect()
    }
}

impl Pool {
    fn new(context: &Native) -> Result<Self> {
        let description = ze_event_pool_desc_t {
            flags: ZE_EVENT_POOL_FLAG_HOST_VISIBLE,
            count: POOL_SIZE as u32,
            ..blank(ZE_STRUCTURE_TYPE_EVENT_POOL_DESC)
        };
        // SAFETY: with no devices named it serves them all, and its events are dropped first.
        let handle = unsafe {
            create!(
                zeEventPoolCreate(context.raw(), &description, 0, null_mut()),
                zeEventPoolDestroy
            )
        }?;
        Ok(Self {
            events: Vec::with_capacity(POOL_SIZE),
            handle,
            timestamps: context.allocate(
                null_mut(),
                UsmKind::Host,
                POOL_SIZE * size_of::<u64>(),
            )?,
        })
    }

    fn add_event(&mut self) -> Result<Slot> {
        let index = self.events.len();
        let description = ze_event_desc_t {
            index: index as u32,
            signal: ZE_EVENT_SCOPE_FLAG_HOST,
            wait: ZE_EVENT_SCOPE_FLAG_HOST,
            ..blank(ZE_STRUCTURE_TYPE_EVENT_DESC)
        };
        // SAFETY: the index is free, and the pool outlives every use of the event.
        let event = unsafe {
            create!(
                zeEventCreate(self.handle.get().cast(), &description),
                zeEventDestroy
            )
        }?;
        let slot = Slot {
            event: Raw(event.get()),
            timestamp: self.timestamps + index * size_of::<u64>(),
        };
        self.events.push(event);
        Ok(slot)
    }
}

impl Event {
    pub fn new(context: &Arc<Native>, number: u64) -> Result<Arc<Self>> {
        let Stock { free, pools } = &mut *context.events.0.lock();
        let slot = match (free.pop(), pools.last_mut()) {
            (Some(slot), _) => slot,
            (None, Some(pool)) if pool.events.len() < POOL_SIZE => pool.add_event()?,
            (None, _) => pools.push_mut(Pool::new(context)?).add_event()?,
        };
        let context = context.clone();
        Ok(Arc::new(Self {
            number,
            slot,
            context,
        }))
    }

    pub fn raw(&self) -> ze_event_handle_t {
        self.slot.event.0.cast()
    }

    pub fn timestamp(&self) -> *mut u64 {
        self.slot.timestamp as *mut u64
    }

    fn status(&self) -> Result<ze_result_t> {
        if GUARD.has_ended() {
            return Ok(ZE_RESULT_SUCCESS);
        }
        // SAFETY: the event is alive.
        unsafe { status!(zeEventQueryStatus(self.raw())) }
    }

    /// Whether the device is done with the event's command. A lost device counts as done.
    pub fn is_over(&self) -> bool {
        matches!(
            self.status(),
            Ok(ZE_RESULT_SUCCESS | ZE_RESULT_ERROR_DEVICE_LOST)
        )
    }

    pub fn wait(&self) -> Result<()> {
        if GUARD.has_ended() {
            return Ok(());
        }
        // SAFETY: the event is alive.
        let waited = unsafe { call!(zeEventHostSynchronize(self.raw(), u64::MAX)) };
        // A failed wait stops nothing, and the caller is about to free what the work uses.
        while waited.is_err() && matches!(self.status(), Ok(ZE_RESULT_NOT_READY)) {
            std::thread::sleep(Duration::from_millis(1));
        }
        waited
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: no command refers to the event any more.
        if unsafe { call!(zeEventHostReset(self.raw())) }.is_ok() {
            self.context.events.0.lock().free.push(self.slot);
        }
    }
}

impl backend::NativeEvent for NativeEvent {
    fn is_complete(&self) -> Result<bool> {
        match self.event.status()? {
            ZE_RESULT_SUCCESS => Ok(true),
            ZE_RESULT_NOT_READY => Ok(false),
            // An error tells the caller that the work is over.
            status => self
                .event
                .wait()
                .and(check("zeEventQueryStatus", status))
                .map(|()| true),
        }
    }

    fn wait(&self) -> Result<()> {
        self.event.wait()?;
        (self.queue.upgrade()).map_or(Ok(()), |queue| queue.settle(self.event.number, false))
    }

    fn time(&self) -> Result<u64> {
        let untimed = || error!(Profiling, "the event was added without a time");
        let timing = self.timing.as_ref().ok_or_else(untimed)?;
        timing.time(&self.event)
    }
}
