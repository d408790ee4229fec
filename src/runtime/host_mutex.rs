//! Buffers whose host memory the application shares with commands, under a mutex of its own.
//!
//! The host's copy of such a buffer is the only one that lasts: the application may change it
//! whenever it has the mutex. A command that uses one runs as a job on the host, which locks the
//! mutex, brings the data to the device, does the work, brings the results back and unlocks.
//! So one thread both locks and unlocks, as `std::mutex` demands.

use super::event::{Event, Events};
use super::graph::Work;
use super::lane::Lane;
use super::memory::Block;
use super::operation::{Copies, Operation};
use super::storage::{Request, Storage};
use super::{Accessor, Queue, pool};
use crate::abi::AccessMode;
use crate::backend::Copy2d;
use crate::error::Result;
use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::ffi::c_void;
use std::sync::Arc;

pub type MutexFn = unsafe extern "C" fn(mutex: *mut c_void);

pub struct HostMutex {
    address: usize,
    lock: MutexFn,
    unlock: MutexFn,
}

impl HostMutex {
    /// # Safety
    /// Both functions can be called with `mutex` on any thread, while commands use the buffer.
    pub unsafe fn new(mutex: *mut c_void, lock: MutexFn, unlock: MutexFn) -> Self {
        Self {
            address: mutex as usize,
            lock,
            unlock,
        }
    }

    fn lock(&self) -> Locked<'_> {
        // SAFETY: promised to `new`.
        pool::locking(|| unsafe { (self.lock)(self.address as *mut c_void) });
        Locked(self)
    }
}

struct Locked<'a>(&'a HostMutex);

impl Drop for Locked<'_> {
    fn drop(&mut self) {
        // SAFETY: promised to `new`, and this thread locked it.
        unsafe { (self.0.unlock)(self.0.address as *mut c_void) }
    }
}

/// A command's accessors to buffers that have a mutex.
pub(super) struct Guarded {
    queue: Arc<Queue>,
    /// By their position among the command's accessors, and whether the work wants them in a
    /// device's own memory.
    accessors: Vec<(usize, Arc<Accessor>, bool)>,
}

impl Guarded {
    /// Moves the requests for such buffers to the host.
    pub fn take(
        queue: &Arc<Queue>,
        required: &[Arc<Accessor>],
        requests: &mut [Request<'_>],
    ) -> Self {
        let mut accessors = Vec::new();
        for (position, (accessor, request)) in required.iter().zip(requests).enumerate() {
            if accessor.has_mutex() {
                let device = request.device.take();
                let staged = device.is_some_and(|(_, device)| !device.behavior.uses_host_memory);
                accessors.push((position, accessor.clone(), staged));
            }
        }
        Self {
            queue: queue.clone(),
            accessors,
        }
    }

    /// Work that calls `run`, with the addresses of all the accessors, while it holds the mutexes.
    pub fn around(self, mut run: impl FnMut(&[usize]) -> Result<()> + Send + 'static) -> Work {
        Work::host(move |addresses| {
            // Buffers may share a mutex. Locking by address keeps two commands from a deadlock.
            let accessors = self.accessors.iter();
            let mutexes = accessors.filter_map(|(_, accessor, _)| accessor.storage.mutex.get());
            let mutexes: BTreeMap<_, _> = mutexes.map(|mutex| (mutex.address, mutex)).collect();
            let _locked: Vec<_> = mutexes.values().map(|mutex| mutex.lock()).collect();
            self.with_data_in_place(addresses.to_vec(), &mut run)
        })
    }

    fn with_data_in_place(
        &self,
        mut addresses: Vec<usize>,
        run: impl FnOnce(&[usize]) -> Result<()>,
    ) -> Result<()> {
        let (context, device) = (&self.queue.context, self.queue.device());
        // Accessors to one buffer may overlap, so they share a block.
        let mut blocks = BTreeMap::<*const Storage, Block>::new();
        let (mut inputs, mut results) = (Copies::new(), Copies::new());
        for (position, accessor, _) in self.accessors.iter().filter(|(.., staged)| *staged) {
            let block = match blocks.entry(Arc::as_ptr(&accessor.storage)) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(place) => place.insert(accessor.storage.new_block(context, device)?),
            };
            let on_device = block.address + accessor.range.start;
            let on_host = std::mem::replace(&mut addresses[*position], on_device);
            let size = accessor.range.len();
            inputs.extend((size > 0).then(|| Copy2d::contiguous(on_device, on_host, size)));
            if accessor.mode != AccessMode::Read {
                results.extend((size > 0).then(|| Copy2d::contiguous(on_host, on_device, size)));
            }
        }
        let transfer = |copies: Copies| match copies.is_empty() {
            true => Ok(()),
            false => run_now(
                &context.transfer_lane(device)?,
                &mut Operation::Copy(copies),
            ),
        };
        transfer(inputs)?;
        run(&addresses)?;
        transfer(results)
    }
}

/// Issues the operation, and waits for it.
pub(super) fn run_now(lane: &Arc<Lane>, operation: &mut Operation) -> Result<()> {
    let event = Event::held(Some(lane.clone()));
    let (ticket, issued) = lane.issue(&event, operation, &mut Events::new(), &mut None);
    event.set_ticket(ticket);
    issued.and(event.wait())
}
