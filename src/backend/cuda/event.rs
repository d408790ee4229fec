//! Pooled events, and their times on the host's clock.
//!
//! The driver gives only the interval between two events, as an `f32`, which loses microseconds
//! after some seconds. So a timed event is measured from a recent event of its stream, called its
//! epoch. An epoch's time is converted to the host's clock once, and all its events share any error
//! in that.

use super::api::*;
use super::device::Gpu;
use super::stream::Stream;
use crate::backend::shared::handle::Raw;
use crate::base::clock;
use crate::base::error::Result;
use crate::{backend, error};
use std::sync::{Arc, OnceLock};

const EPOCH_NANOSECONDS: u64 = 1_000_000_000;

pub struct Event {
    gpu: &'static Gpu,
    pub handle: Raw,
    timed: bool,
}

pub struct Epoch {
    event: Event,
    recorded: u64,
    time: OnceLock<Result<u64>>,
}

pub struct NativeEvent {
    pub event: Event,
    /// For a timed event, its epoch and the host's clock when it was recorded.
    timing: Option<(Arc<Epoch>, u64)>,
}

impl Event {
    /// The GPU's context must be current.
    pub fn record(gpu: &'static Gpu, stream: Raw, timed: bool) -> Result<Self> {
        let mut handle = gpu.events[usize::from(timed)]
            .lock()
            .pop()
            .unwrap_or_default();
        if handle.0.is_null() {
            let flags = if timed { 0 } else { EVENT_DISABLE_TIMING };
            // SAFETY: the output is valid.
            unsafe { call!(cuEventCreate(&mut handle.0, flags)) }?;
        }
        let event = Self { gpu, handle, timed };
        // SAFETY: both are alive. Streams that wait for an earlier recording are not affected.
        unsafe { call!(cuEventRecord(handle.0, stream.0)) }.map(|()| event)
    }

    pub fn wait(&self) -> Result<()> {
        let _current = self.gpu.enter()?;
        // SAFETY: the event is alive.
        unsafe { call!(cuEventSynchronize(self.handle.0)) }
    }

    pub fn is_complete(&self) -> Result<bool> {
        let _current = self.gpu.enter()?;
        // SAFETY: the event is alive.
        match unsafe { (api()?.cuEventQuery)(self.handle.0) } {
            ERROR_NOT_READY => Ok(false),
            status => check("cuEventQuery", status).map(|()| true),
        }
    }

    /// Both must have completed.
    pub fn nanoseconds_since(&self, earlier: &Self) -> Result<u64> {
        let mut milliseconds = 0.0;
        // SAFETY: the output is valid, and both events are alive.
        unsafe {
            call!(cuEventElapsedTime(
                &mut milliseconds,
                earlier.handle.0,
                self.handle.0
            ))
        }?;
        Ok((f64::from(milliseconds) * 1e6) as u64)
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        const POOL_SIZE: usize = 4096;
        let mut pool = self.gpu.events[usize::from(self.timed)].lock();
        if pool.len() < POOL_SIZE {
            return pool.push(self.handle);
        }
        drop(pool);
        // SAFETY: nothing refers to the event, and the driver lets a pending one complete.
        let _ = unsafe { call!(cuEventDestroy_v2(self.handle.0)) };
    }
}

impl Epoch {
    fn time(&self) -> Result<u64> {
        let place = || {
            // An event on an idle stream completes between two readings of the host's clock.
            // The earlier reading is taken, so that no event gets a time in the future.
            let (gpu, mut best) = (self.event.gpu, self.recorded);
            // High priority makes it less likely to share a hardware queue with a busy stream.
            let idle = Stream::new(gpu, backend::Priority::High)?;
            // The first try pays for waking the stream.
            for _ in 0..3 {
                let before = clock::now();
                let now = Event::record(gpu, idle.handle, true)?;
                now.wait()?;
                best = best.max(before.saturating_sub(now.nanoseconds_since(&self.event)?));
            }
            Ok(best)
        };
        self.time.get_or_init(place).clone()
    }
}

impl NativeEvent {
    /// The GPU's context must be current. For a timed event the caller passes its stream's epoch,
    /// which is replaced if it is too old.
    pub fn record(
        gpu: &'static Gpu,
        stream: Raw,
        epoch: Option<&mut Option<Arc<Epoch>>>,
    ) -> Result<Self> {
        let renew = |epoch: &mut Option<Arc<Epoch>>| -> Result<_> {
            let now = clock::now();
            let recent = |epoch: &Arc<Epoch>| now - epoch.recorded < EPOCH_NANOSECONDS;
            let current = match epoch.take().filter(recent) {
                Some(current) => current,
                None => Arc::new(Epoch {
                    event: Event::record(gpu, stream, true)?,
                    recorded: now,
                    time: OnceLock::new(),
                }),
            };
            Ok((epoch.insert(current).clone(), now))
        };
        let timing = epoch.map(renew).transpose()?;
        let event = Event::record(gpu, stream, timing.is_some())?;
        Ok(Self { event, timing })
    }
}

impl backend::NativeEvent for NativeEvent {
    fn is_complete(&self) -> Result<bool> {
        if GUARD.has_ended() {
            return Ok(true);
        }
        self.event.is_complete()
    }

    fn wait(&self) -> Result<()> {
        if GUARD.has_ended() {
            return Ok(());
        }
        self.event.wait()?;
        self.event.gpu.after_wait();
        Ok(())
    }

    fn time(&self) -> Result<u64> {
        let untimed = || error!(Profiling, "the event was recorded without a time");
        let (epoch, recorded) = self.timing.as_ref().ok_or_else(untimed)?;
        let _current = self.event.gpu.enter()?;
        Ok((epoch.time()? + self.event.nanoseconds_since(&epoch.event)?).max(*recorded))
    }
}
