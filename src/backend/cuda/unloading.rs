//! Unloads the modules that the runtime has released.
//!
//! Unloading waits for all of a GPU's work, and a release must not. So a module is unloaded at once
//! if the GPU's streams are idle. Otherwise that happens at the first wait that leaves them idle,
//! or at the next build.

use super::api::*;
use super::device::Gpu;
use crate::backend::shared::handle::Raw;
use crate::base::error::Result;
use parking_lot::Mutex;
use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

#[derive(Default)]
pub struct Unloading {
    /// The modules that wait to be unloaded. Their kernels may still be running.
    released: Mutex<Vec<Raw>>,
    /// Whether `released` holds a module. Waits read this without taking a lock.
    is_due: AtomicBool,
    /// How many queues use each native stream. The application may give one to several.
    streams: Mutex<HashMap<usize, usize>>,
}

impl Unloading {
    pub fn add_stream(&self, stream: Raw) {
        *self.streams.lock().entry(stream.0.addr()).or_default() += 1;
    }

    pub fn remove_stream(&self, stream: Raw) {
        let (mut streams, key) = (self.streams.lock(), stream.0.addr());
        if let Some(users @ 2..) = streams.remove(&key) {
            streams.insert(key, users - 1);
        }
    }

    fn take_released(&self) -> Vec<Raw> {
        let mut released = self.released.lock();
        self.is_due.store(false, Relaxed);
        std::mem::take(&mut released)
    }
}

impl Gpu {
    pub fn release(&self, module: Raw) {
        let mut released = self.unloading.released.lock();
        released.push(module);
        self.unloading.is_due.store(true, Relaxed);
        drop(released);
        self.unload_if_idle();
    }

    #[inline]
    pub fn unload_if_idle(&self) {
        if self.unloading.is_due.load(Relaxed) && self.is_idle() {
            // Only a GPU that has faulted fails here, and its next command reports that.
            let _ = self.unload_released();
        }
    }

    #[cold]
    pub fn is_idle(&self) -> bool {
        let Ok(_current) = self.enter() else {
            return false;
        };
        // SAFETY: a stream is removed, under this lock, before it is destroyed.
        let is_done = |&stream: &usize| unsafe { call!(cuStreamQuery(stream as Handle)) }.is_ok();
        !self.capturing.is_locked() && self.unloading.streams.lock().keys().all(is_done)
    }

    /// Waits for the GPU if there is a module to unload.
    pub fn unload_released(&self) -> Result<()> {
        let (_current, modules) = (self.enter()?, self.unloading.take_released());
        if !modules.is_empty() {
            self.synchronize()?;
        }
        // SAFETY: nothing refers to these modules, and their kernels have finished.
        let unload = |module: Raw| unsafe { call!(cuModuleUnload(module.0)) };
        modules.into_iter().try_for_each(unload)
    }
}
