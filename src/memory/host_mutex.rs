//! Buffers whose host memory the application shares with commands, under a mutex of its own.
//!
//! The host's copy of such a buffer is the only one that lasts: the application may change it
//! whenever it has the mutex. A command that uses one runs as a job on the host, which locks the
//! mutex, brings the data to the device, does the work, brings the results back and unlocks.
//! So one thread both locks and unlocks, as `std::mutex` demands.

use super::{Accessor, Request};
use crate::backend::Copy2d;
use crate::base::abi::AccessMode;
use crate::base::error::Result;
use crate::command::{Command, Copies, CopyCommand, HostCall};
use crate::memory::storage::Storage;
use crate::platform::{Block, Context};
use crate::scheduler::{self, StreamSet, pool};
use parking_lot::Mutex;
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
pub struct Guarded {
    context: Arc<Context>,
    streams: Arc<StreamSet>,
    /// By their position among the command's accessors, and whether the work wants them in a
    /// device's own memory.
    accessors: Vec<(usize, Arc<Accessor>, bool)>,
}

impl Guarded {
    /// Moves the requests for such buffers to the host, and replaces the command with a host
    /// function that runs it while it holds the mutexes. `streams` are those of the command's queue.
    #[cold]
    pub fn wrap(
        command: &mut Command,
        required: &[Arc<Accessor>],
        requests: &mut [Request<'_>],
        context: &Arc<Context>,
        streams: &Arc<StreamSet>,
    ) {
        if let Command::Barrier = command {
            return;
        }
        let mut accessors = Vec::new();
        for (position, (accessor, request)) in required.iter().zip(requests).enumerate() {
            if accessor.has_mutex() {
                let device = request.device.take();
                let staged = device.is_some_and(|(_, device)| !device.behavior.uses_host_memory);
                accessors.push((position, accessor.clone(), staged));
            }
        }
        if let Command::UpdateHost(_) = command {
            return;
        }
        let guarded = Self {
            context: context.clone(),
            streams: streams.clone(),
            accessors,
        };
        let inner = Mutex::new(std::mem::take(command));
        *command = Command::host(move |call| guarded.run(&mut inner.lock(), call));
    }

    fn run(&self, command: &mut Command, call: &HostCall<'_>) -> Result<()> {
        // Buffers may share a mutex. Locking by address keeps two commands from a deadlock.
        let accessors = self.accessors.iter();
        let mutexes = accessors.filter_map(|(_, accessor, _)| accessor.storage.mutex.get());
        let mutexes: BTreeMap<_, _> = mutexes.map(|mutex| (mutex.address, mutex)).collect();
        let _locked: Vec<_> = mutexes.values().map(|mutex| mutex.lock()).collect();
        self.with_data_in_place(call.addresses.to_vec(), |addresses| {
            command.bind(addresses);
            match command {
                Command::Host(function) => function.call(call.queue, None),
                _ => self.streams.run_now(command),
            }
        })
    }

    fn with_data_in_place(
        &self,
        mut addresses: Vec<usize>,
        run: impl FnOnce(&[usize]) -> Result<()>,
    ) -> Result<()> {
        let (context, device) = (&self.context, &self.streams.device);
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
        let transfer = |copies: Copies| {
            if copies.is_empty() {
                return Ok(());
            }
            // SAFETY: the command holds the host's copies, and the blocks outlive the wait.
            let mut copy = Command::Copy(unsafe { CopyCommand::transfer(copies) });
            scheduler::transfer_streams(context, device)?.run_now(&mut copy)
        };
        transfer(inputs)?;
        run(&addresses)?;
        transfer(results)
    }
}
