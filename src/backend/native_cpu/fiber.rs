//! Stacks for work-items that wait at barriers, and work-groups' memory. Both are kept for reuse.

use super::info::{LOCAL_MEMORY, MAX_GROUP_SIZE};
use super::stack::{KERNEL_STACK, PAGE, Stack};
use super::switch::LOOKAHEAD;
use crate::base::abi::{FiberContext, WorkItems};
use crate::base::error::Result;
use crate::error;
use parking_lot::{Condvar, Mutex};
use std::io;
use std::mem::MaybeUninit;

/// As much private memory as a thread has on NVIDIA's GPUs.
pub const FIBER_STACK: usize = 512 << 10;
/// The guard is as large as a thread's kernel stack. A group's first work-item has had the same
/// frames on that stack, so no frame can step over the guard, even if it does not probe the stack.
const GUARD: usize = KERNEL_STACK;
/// Each fiber takes two of the 65,530 mappings that Linux grants a process by default.
const MOST_FIBERS: usize = 24 * 1024;

#[repr(C, align(128))]
pub struct GroupMemory {
    pub local: [u8; LOCAL_MEMORY],
    pub scratch: [u8; 64 << 10],
    pub contexts: [FiberContext; MAX_GROUP_SIZE + LOOKAHEAD],
    pub positions: [u64; MAX_GROUP_SIZE],
    pub lone_item: WorkItems,
}

// SAFETY: its contents mean nothing between launches.
unsafe impl Send for GroupMemory {}

/// A stack that runs one work-item after another. Like the pool, it is never freed.
pub struct Fiber {
    /// The frame lies at the top of the stack, and describes the work-item.
    pub frame: *mut WorkItems,
    pub stack: Stack,
}

// SAFETY: a fiber changes threads only between chunks, and each chunk starts it afresh.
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
    /// Borrows `count` fibers. It waits if other threads are using all the fibers that the process
    /// can afford.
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
        let stack = Stack::new(FIBER_STACK + 3 * PAGE, GUARD)?;
        let skew = serial * 5 * 64 % PAGE;
        let frame =
            (stack.top - skew - size_of::<WorkItems>().next_multiple_of(64)) as *mut WorkItems;
        Ok(Self { frame, stack })
    }
}
