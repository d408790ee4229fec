//! Stacks for work-items that wait at barriers, and work-groups' memory. Both are kept for reuse.

use super::group::{self, Frame};
use super::info::LOCAL_MEMORY;
use super::switch::{self, Context};
use crate::error;
use crate::error::Result;
use parking_lot::{Condvar, Mutex};
use std::mem::MaybeUninit;
use std::{io, ptr};

const STACK: usize = 256 << 10;
/// Address space is free, and a wide guard also stops large frames that don't probe the stack.
/// Valgrind takes a step of this size for a change of stacks.
const GUARD: usize = 2 << 20;
const PAGE: usize = 4096;
/// Each takes two of the 65,530 mappings that Linux grants a process by default.
const MOST_FIBERS: usize = 24 * 1024;

#[repr(C, align(128))]
pub struct GroupMemory {
    pub local: [u8; LOCAL_MEMORY],
    pub scratch: [u8; 64 << 10],
}

/// A stack above its guard, which runs one work-item after another. Like the pool, it is never freed.
pub struct Fiber {
    pub context: Context,
    /// At the stack's top. It describes the work-item.
    pub frame: *mut Frame,
}

// SAFETY: a fiber changes threads only between work-items, when its stack refers to no thread.
unsafe impl Send for Fiber {}

#[derive(Default)]
pub struct Depot {
    pub memory: Mutex<Vec<Box<MaybeUninit<GroupMemory>>>>,
    fibers: Mutex<Fibers>,
    returned: Condvar,
}

#[derive(Default)]
struct Fibers {
    idle: Vec<Fiber>,
    made: usize,
    /// Emptied vectors, which save their next borrower an allocation.
    lists: Vec<Vec<Fiber>>,
}

impl Depot {
    /// Waits if other threads have all that the process can afford.
    pub fn borrow(&self, count: usize) -> Result<Vec<Fiber>> {
        let mut fibers = self.fibers.lock();
        self.returned.wait_while(&mut fibers, |fibers| {
            fibers.idle.len() + (MOST_FIBERS - fibers.made) < count
        });
        while fibers.idle.len() < count {
            let fiber = Fiber::new(fibers.made).map_err(|cause| {
                error!(
                    MemoryAllocation,
                    "cannot map stacks for {count} work-items: {cause}; use smaller work-groups"
                )
            })?;
            fibers.idle.push(fiber);
            fibers.made += 1;
        }
        let mut list = fibers.lists.pop().unwrap_or_default();
        let kept = fibers.idle.len() - count;
        list.extend(fibers.idle.drain(kept..));
        Ok(list)
    }

    pub fn give_back(&self, mut list: Vec<Fiber>) {
        let mut fibers = self.fibers.lock();
        fibers.idle.append(&mut list);
        fibers.lists.push(list);
        self.returned.notify_all();
    }
}

impl Fiber {
    fn new(serial: usize) -> io::Result<Self> {
        // An odd number of pages, and tops at varying offsets, keep the stacks of one group from
        // competing for the same sets of the TLB and the cache.
        let usable = STACK + 3 * PAGE;
        let skew = serial * 5 * 64 % PAGE;
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE | libc::MAP_STACK;
        let length = GUARD + usable;
        // SAFETY: a new mapping, and a part of it.
        unsafe {
            let start = libc::mmap(ptr::null_mut(), length, libc::PROT_NONE, flags, -1, 0);
            if start == libc::MAP_FAILED {
                return Err(io::Error::last_os_error());
            }
            if libc::mprotect(start.add(GUARD), usable, libc::PROT_READ | libc::PROT_WRITE) != 0 {
                let cause = io::Error::last_os_error();
                libc::munmap(start, length);
                return Err(cause);
            }
            let frame = start.add(length - skew - size_of::<Frame>().next_multiple_of(64));
            Ok(Self {
                context: switch::prepare(frame.cast(), group::run_fiber),
                frame: frame.cast(),
            })
        }
    }
}
