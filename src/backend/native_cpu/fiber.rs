//! Stacks for work-items that wait at barriers, and work-groups' memory. Both are kept for reuse.

use super::group::{Frame, Stop};
use super::info::LOCAL_MEMORY;
use crate::error;
use crate::error::Result;
use corosensei::stack::valgrind::ValgrindStackRegistration;
use corosensei::stack::{Stack, StackPointer};
use corosensei::{Coroutine, CoroutineResult};
use parking_lot::{Condvar, Mutex};
use std::convert::Infallible;
use std::mem::MaybeUninit;
use std::{io, ptr};

const STACK: usize = 256 << 10;
/// Address space is free, and a wide guard also stops large frames that don't probe the stack.
const GUARD: usize = 1 << 20;
const PAGE: usize = 4096;
/// Each takes two of the 65,530 mappings that Linux grants a process by default.
const MOST_FIBERS: usize = 24 * 1024;

#[repr(C, align(128))]
pub struct GroupMemory {
    pub local: [u8; LOCAL_MEMORY],
    pub scratch: [u8; 64 << 10],
}

/// Runs one work-item after another, each from the template that it is resumed with.
pub struct Fiber(Coroutine<*const Frame, Stop, Infallible, Mapping>);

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
            let stack = Mapping::new(fibers.made).map_err(|cause| {
                error!(
                    MemoryAllocation,
                    "cannot map stacks for {count} work-items: {cause}; use smaller work-groups"
                )
            })?;
            fibers.idle.push(Fiber::new(stack));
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
    fn new(stack: Mapping) -> Self {
        Self(Coroutine::with_stack(stack, |yielder, mut template| {
            loop {
                // SAFETY: promised to `resume`.
                unsafe { Frame::run_on_fiber(template, yielder) };
                template = yielder.suspend(Stop::Done);
            }
        }))
    }

    /// # Safety
    /// If the fiber is between work-items, `template` must describe the next one.
    #[inline(always)]
    pub unsafe fn resume(&mut self, template: *const Frame) -> Stop {
        let CoroutineResult::Yield(stop) = self.0.resume(template);
        stop
    }
}

/// A stack above its guard. Like the pool, it is never destroyed.
struct Mapping {
    start: StackPointer,
    top: StackPointer,
    _valgrind: ValgrindStackRegistration,
}

impl Mapping {
    fn new(serial: usize) -> io::Result<Self> {
        // An odd number of pages, and tops at varying offsets, keep the stacks of one group from
        // competing for the same sets of the TLB and the cache.
        let usable = STACK + PAGE;
        let skew = serial * 5 * 64 % PAGE;
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE | libc::MAP_STACK;
        let length = GUARD + usable;
        // SAFETY: a new mapping, and a part of it.
        let start = unsafe {
            let start = libc::mmap(ptr::null_mut(), length, libc::PROT_NONE, flags, -1, 0);
            if start == libc::MAP_FAILED {
                return Err(io::Error::last_os_error());
            }
            if libc::mprotect(start.add(GUARD), usable, libc::PROT_READ | libc::PROT_WRITE) != 0 {
                let cause = io::Error::last_os_error();
                libc::munmap(start, length);
                return Err(cause);
            }
            start
        };
        let address = StackPointer::new(start as usize).ok_or(io::ErrorKind::AddrNotAvailable)?;
        Ok(Self {
            start: address,
            top: address.saturating_add(length - skew),
            _valgrind: ValgrindStackRegistration::new(start.cast(), length),
        })
    }
}

// SAFETY: the top is aligned to 64, and the lowest part is a guard.
unsafe impl Stack for Mapping {
    fn base(&self) -> StackPointer {
        self.top
    }

    fn limit(&self) -> StackPointer {
        self.start
    }
}
