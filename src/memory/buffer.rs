//! A buffer or sub-buffer as its user holds it, and what happens when it ends.

use super::{HostMutex, Request};
use crate::base::abi::AccessMode;
use crate::base::error::{Error, Result};
use crate::base::foreign::Foreign;
use crate::base::reserve;
use crate::base::tag::{Kind, Tag};
use crate::ensure;
use crate::memory::accessor::HostHold;
use crate::memory::interop::ImportedMemory;
use crate::memory::storage::{Contents, Storage};
use crate::platform::{Block, Context};
use crate::scheduler::{Event, StreamSet};
use parking_lot::Mutex;
use std::ops::Range;
use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock};

/// Is given the address and size of the final contents.
pub type WriteBack = Box<dyn FnOnce(usize, usize) -> Result<()> + Send>;

#[derive(Clone, Copy, Default)]
pub struct HostMemory {
    pub address: usize,
    pub initialized: bool,
    pub read_only: bool,
    /// Copy it now, and never use it again.
    pub copy: bool,
    /// Work in it even when the results are not wanted there.
    pub pinned: bool,
}

#[repr(C)]
pub struct Buffer {
    tag: Tag,
    pub storage: Arc<Storage>,
    pub range: Range<usize>,
    given: Option<HostMemory>,
    ending: Mutex<Ending>,
    pub parent: Option<Arc<Buffer>>,
    pub(super) imported: OnceLock<Arc<ImportedMemory>>,
    _owner: Option<Foreign>,
}

struct Ending {
    enabled: bool,
    destination: Destination,
}

enum Destination {
    Nowhere,
    Given,
    /// Its place on the context's first device.
    Device(Arc<Context>),
    Elsewhere(WriteBack),
}

impl Buffer {
    /// # Safety
    /// The memory holds `size` bytes, and stays valid until the buffer ends unless it is copied.
    pub unsafe fn new(
        size: usize,
        alignment: usize,
        memory: Option<HostMemory>,
        owner: Foreign,
    ) -> Result<Arc<Self>> {
        ensure!(
            alignment == 0 || alignment.is_power_of_two(),
            Invalid,
            "a buffer's alignment must be a power of two, not {alignment}"
        );
        ensure!(
            isize::try_from(size).is_ok(),
            MemoryAllocation,
            "a buffer of {size} bytes is more than any memory can hold"
        );
        reserve::check()?;
        let contents = match memory {
            None => Contents::None,
            Some(memory) if memory.copy => {
                let block = Block::on_host(size, alignment)?;
                // SAFETY: the caller's promise, and a new block.
                unsafe {
                    (block.address as *mut u8).copy_from_nonoverlapping(memory.address as _, size)
                };
                Contents::Own(block)
            }
            Some(HostMemory {
                address,
                initialized,
                ..
            }) => Contents::Given {
                address,
                initialized,
            },
        };
        let given = memory.filter(|memory| !memory.copy);
        let returns = given.is_some_and(|memory| memory.initialized && !memory.read_only);
        let destination = if returns {
            Destination::Given
        } else {
            Destination::Nowhere
        };
        // SAFETY: the memory is a new block, or is covered by the contract.
        let storage = unsafe { Storage::new(size, alignment, contents) };
        let buffer = Self::whole(storage, size, given, destination, Some(owner));
        buffer.change_ending(|_| ());
        Ok(buffer)
    }

    /// Starts with the contents of a block on the host.
    pub fn owning(block: Block) -> Arc<Self> {
        let size = block.size();
        // SAFETY: the storage owns the block, which has this size.
        let storage = unsafe { Storage::new(size, 0, Contents::Own(block)) };
        Self::whole(storage, size, None, Destination::Nowhere, None)
    }

    /// Works in a block of the context's first device, and leaves its last contents there.
    pub fn on_device(block: Block, streams: Arc<StreamSet>, context: Arc<Context>) -> Arc<Self> {
        let size = block.size();
        // SAFETY: the storage owns the block, which has this size.
        let storage =
            unsafe { Storage::new(size, 0, Contents::OnDevice(block, streams, context.clone())) };
        Self::whole(storage, size, None, Destination::Device(context), None)
    }

    fn whole(
        storage: Storage,
        size: usize,
        given: Option<HostMemory>,
        destination: Destination,
        owner: Option<Foreign>,
    ) -> Arc<Self> {
        Arc::new(Self {
            tag: Tag::new(Kind::Buffer),
            storage: Arc::new(storage),
            range: 0..size,
            given,
            ending: Mutex::new(Ending {
                enabled: true,
                destination,
            }),
            parent: None,
            imported: OnceLock::new(),
            _owner: owner,
        })
    }

    pub fn sub_buffer(self: &Arc<Self>, offset: usize, size: usize) -> Result<Arc<Self>> {
        ensure!(
            self.parent.is_none(),
            Invalid,
            "a sub-buffer cannot have sub-buffers; make it from the first buffer"
        );
        reserve::check()?;
        let whole = self.range.end;
        ensure!(
            offset.checked_add(size).is_some_and(|end| end <= whole),
            Invalid,
            "a sub-buffer of {size} bytes at offset {offset} does not fit in a buffer of {whole} bytes"
        );
        Ok(Arc::new(Self {
            tag: Tag::new(Kind::Buffer),
            storage: self.storage.clone(),
            range: offset..offset + size,
            given: None,
            ending: Mutex::new(Ending {
                enabled: true,
                destination: Destination::Nowhere,
            }),
            parent: Some(self.clone()),
            imported: OnceLock::new(),
            _owner: None,
        }))
    }

    pub fn set_final_data(&self, write: Option<WriteBack>) {
        let destination = write.map_or(Destination::Nowhere, Destination::Elsewhere);
        // The old one is the user's, so it is dropped after the lock.
        self.change_ending(|ending| std::mem::replace(&mut ending.destination, destination));
    }

    /// From now on, commands hold the mutex while they use the buffer or one of its sub-buffers.
    pub fn set_mutex(&self, mutex: HostMutex) -> Result<()> {
        ensure!(
            self.storage.mutex.set(mutex).is_ok(),
            Invalid,
            "the buffer has a mutex already"
        );
        Ok(())
    }

    pub fn set_write_back(&self, enabled: bool) {
        // SYCL calls this forcing it: the host may have changed the memory with no accessor.
        self.storage.written.fetch_or(enabled, Ordering::Relaxed);
        self.change_ending(|ending| ending.enabled = enabled);
    }

    fn change_ending<T>(&self, change: impl FnOnce(&mut Ending) -> T) -> T {
        let mut ending = self.ending.lock();
        let result = change(&mut ending);
        if let Some(given) = self.given {
            let returns = ending.enabled && matches!(ending.destination, Destination::Given);
            self.storage
                .protect_given(given.read_only || (given.initialized && !returns && !given.pinned));
        }
        result
    }

    fn write_back(&self, destination: Destination) -> Result<()> {
        if let Destination::Given = destination {
            self.storage.return_to_given();
        }
        let device = match &destination {
            Destination::Device(context) => Some((context, &context.devices[0])),
            _ => None,
        };
        let acquire = || {
            HostHold::claim(Request {
                storage: &self.storage,
                range: self.range.clone(),
                mode: AccessMode::Read,
                device,
            })
        };
        // After a failed transfer, a second try finds the last contents that were whole.
        let hold = acquire().or_else(|error| {
            self.report("a buffer is written back after an error", error);
            acquire()
        })?;
        match destination {
            Destination::Elsewhere(write) => write(hold.address, self.range.len()),
            _ => Ok(()),
        }
    }

    /// An exception of the user's own is handed on as it is.
    fn report(&self, what: &str, error: Error) {
        self.storage.report(match error.0.payload {
            Some(_) => error,
            None => Error::new(error.code(), format!("{what}: {error}")),
        });
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        let ending = self.ending.get_mut();
        let destination = std::mem::replace(&mut ending.destination, Destination::Nowhere);
        let writes = ending.enabled
            && self.storage.is_written()
            && !matches!(destination, Destination::Nowhere);
        if writes && let Err(error) = self.write_back(destination) {
            self.report("a buffer could not be written back", error);
        }
        let is_lent = self.given.is_some() || self.imported.get().is_some();
        // The application may destroy its mutex as soon as the buffer has ended.
        let has_mutex = self.storage.mutex.get().is_some();
        if is_lent || ((writes || has_mutex) && self.parent.is_none()) {
            self.storage
                .users(is_lent)
                .iter()
                .for_each(Event::wait_on_behalf);
        }
    }
}
