//! A memory pool for stream-ordered allocation.
//!
//! A freed block keeps the event of its free command. An allocation takes a block whose free has
//! completed, or one whose free it follows anyway, and otherwise asks the driver. So it adds no
//! dependency, and does not wait.
//!
//! Each block is one allocation of the driver's, unless the pool divides the application's memory.
//! No other lock is taken, and no event is dropped, while a pool is locked.

use super::Retired;
use super::pool_blocks::{FreeBlock, FreeBlocks, GRANULE, Predecessors, Run};
use crate::base::abi::{DeviceInfo, UsmKind};
use crate::base::error::Result;
use crate::platform::{BlockPool, Context, Device, MemoryCache, Platform};
use crate::{backend, ensure, error};
use parking_lot::Mutex;
use smallvec::smallvec;
use std::sync::Arc;

/// How many unfinished frees an allocation polls before it asks the driver, and how many a wait does.
const POLLS: usize = 4;
const POLLS_AFTER_WAIT: usize = 64;
/// Between waits, a block above the threshold stays for this many frees, and two more for each
/// block of the pool. A loop therefore finds its blocks again, however many it uses.
const FREES_KEPT: u64 = 256;
/// One free gives at most this many old blocks back.
const RELEASES: usize = 4;

#[derive(Default)]
pub struct PoolOptions {
    pub threshold: usize,
    pub maximum_size: Option<usize>,
    pub zeroed: bool,
}

/// It does not hold its context, so a context can hold it.
pub struct Pool {
    pub kind: UsmKind,
    /// It is `None` for host memory.
    pub device: Option<Arc<Device>>,
    /// Each allocation fills its memory with zeros.
    pub zeroed: bool,
    maximum_size: Option<usize>,
    /// It divides memory of the application's, and never asks the driver.
    pub is_fixed: bool,
    store: Arc<Store>,
    retired: Arc<Retired>,
}

/// The part of a pool that a failed allocation can reach. That may happen under a queue's lock,
/// where the pool itself must not end.
struct Store {
    state: Mutex<State>,
    platform: Arc<Platform>,
    context: Arc<dyn backend::Context>,
}

#[derive(Default)]
struct State {
    free: FreeBlocks,
    threshold: usize,
    /// The blocks that are allocated: their number, their size, and the bytes that were asked for.
    taken: usize,
    taken_bytes: usize,
    used_bytes: usize,
}

/// The size of an allocation, and that of the memory which it takes from its pool.
#[derive(Clone, Copy)]
pub struct Share {
    pub asked: usize,
    pub size: usize,
}

impl State {
    fn reserved(&self) -> usize {
        self.taken_bytes + self.free.bytes()
    }

    /// The threshold is rounded as blocks are, so that it can keep an allocation of its own size.
    fn is_above_threshold(&self) -> bool {
        self.reserved() > size_class(self.threshold)
    }

    fn count_in(&mut self, share: Share) {
        self.taken += 1;
        self.taken_bytes += share.size;
        self.used_bytes += share.asked;
    }

    fn count_out(&mut self, share: Share) {
        self.taken -= 1;
        self.taken_bytes -= share.size;
        self.used_bytes -= share.asked;
    }
}

fn round_up(size: usize, step: usize) -> usize {
    size.checked_next_multiple_of(step).unwrap_or(usize::MAX)
}

/// There are eight classes between two powers of two, so less than an eighth is wasted.
fn size_class(size: usize) -> usize {
    round_up(size, GRANULE.max((1 << size.max(1).ilog2()) / 8))
}

impl Pool {
    pub(super) fn growing(
        context: &Context,
        device: Option<Arc<Device>>,
        kind: UsmKind,
        options: &PoolOptions,
    ) -> Result<Self> {
        ensure!(
            kind != UsmKind::Host || device.is_none(),
            Invalid,
            "a pool of host memory belongs to the whole context; give it no device"
        );
        // An empty allocation checks the kind and the device, and takes no memory.
        context.allocate(device.clone(), kind, 0, 0, || false)?;
        if let (Some(maximum), Some(device)) = (options.maximum_size, &device) {
            let memory = device.number(DeviceInfo::GlobalMemSize)?;
            ensure!(
                maximum as u64 <= memory,
                MemoryAllocation,
                "a maximum size of {maximum} bytes is more than the {memory} that {device} has"
            );
        }
        let pool = Self::new(context, device, kind, options);
        BlockPool::empty_with_pools(Arc::downgrade(&pool.store) as _);
        Ok(pool)
    }

    /// A pool that divides `size` bytes of the application's USM.
    pub(super) fn fixed(
        context: &Context,
        address: usize,
        size: usize,
        options: &PoolOptions,
    ) -> Result<Self> {
        ensure!(
            options.threshold == 0 && options.maximum_size.is_none(),
            Invalid,
            "a pool over existing memory has that memory's size as its threshold and its maximum size; give neither"
        );
        let kind = context.check_extent(address, size, "pool's memory")?;
        ensure!(
            kind != UsmKind::Unknown && !context.is_pooled(address),
            Invalid,
            "{address:#x} is not in an ordinary USM allocation of this context, so a pool cannot use it"
        );
        ensure!(
            size > 0 && address.is_multiple_of(GRANULE),
            Invalid,
            "a pool's memory must not be empty, and must start at a multiple of {GRANULE} bytes"
        );
        let device = Some(context.device_of(address)?).filter(|_| kind != UsmKind::Host);
        let mut pool = Self::new(context, device, kind, options);
        pool.is_fixed = true;
        let mut state = pool.store.state.lock();
        (state.free, state.threshold) = (FreeBlocks::dividing(address, size), size);
        drop(state);
        Ok(pool)
    }

    fn new(
        context: &Context,
        device: Option<Arc<Device>>,
        kind: UsmKind,
        options: &PoolOptions,
    ) -> Self {
        let state = State {
            threshold: options.threshold,
            ..State::default()
        };
        Self {
            kind,
            device,
            zeroed: options.zeroed,
            maximum_size: options.maximum_size.map(|size| round_up(size, GRANULE)),
            is_fixed: false,
            store: Arc::new(Store {
                state: Mutex::new(state),
                platform: context.platform().clone(),
                context: context.backend.clone(),
            }),
            retired: Retired::of(context),
        }
    }

    pub fn threshold(&self) -> usize {
        self.store.state.lock().threshold
    }

    pub fn raise_threshold(&self, bytes: usize) {
        let threshold = &mut self.store.state.lock().threshold;
        *threshold = bytes.max(*threshold);
    }

    pub fn reserved_size(&self) -> usize {
        self.store.state.lock().reserved()
    }

    pub fn used_size(&self) -> usize {
        self.store.state.lock().used_bytes
    }

    /// Finds memory for an allocation of `asked` bytes, which is not 0. No lock may be held.
    pub(super) fn take(
        &self,
        context: &Context,
        asked: usize,
        after: &Predecessors,
    ) -> Result<(Run, Share)> {
        // Size classes would make a pool with a limit refuse what fits.
        let size = match self.maximum_size {
            _ if self.is_fixed => asked,
            Some(_) => round_up(asked, GRANULE),
            None => size_class(asked),
        };
        let reuse = |search: fn(&mut FreeBlocks, usize, &Predecessors) -> Option<Run>| {
            let mut state = self.store.state.lock();
            let run = search(&mut state.free, size, after)?;
            let size = run.iter().map(|block| block.size).sum();
            state.count_in(Share { asked, size });
            Some((run, Share { asked, size }))
        };
        let found = reuse(FreeBlocks::take).or_else(|| {
            self.poll(POLLS);
            reuse(FreeBlocks::take)
        });
        match found {
            Some(found) => Ok(found),
            None if self.is_fixed => {
                self.poll(usize::MAX);
                reuse(FreeBlocks::take_several).ok_or_else(|| {
                    error!(MemoryAllocation, "the pool has no {asked} adjacent bytes that are free for this command; free some first, or depend on the commands that do")
                })
            }
            None => self.grow(context, Share { asked, size }),
        }
    }

    fn grow(&self, context: &Context, share: Share) -> Result<(Run, Share)> {
        let (Share { asked, size }, maximum) = (share, self.maximum_size.unwrap_or(usize::MAX / 2));
        let mut state = self.store.state.lock();
        ensure!(
            size <= maximum - state.taken_bytes,
            MemoryAllocation,
            "{asked} more bytes would take the pool over its maximum size of {maximum}; {} are allocated",
            state.taken_bytes
        );
        state.count_in(share);
        drop(state);
        self.release(usize::MAX, |state| {
            (state.reserved() > maximum).then(|| state.free.take_oldest(0))?
        });
        let allocation = super::allocate(context, self.device.clone(), self.kind, size, 0)
            .and_then(|pointer| context.remove_allocation(pointer as usize))
            .inspect_err(|_| self.store.state.lock().count_out(share))?;
        let block = FreeBlock {
            address: allocation.address,
            size,
            allocation: Some(allocation),
            freed: None,
        };
        Ok((smallvec![block], share))
    }

    /// Ends an allocation. The run is its memory, or is empty if that leaves the pool.
    pub(super) fn give_back(&self, run: Run, share: Share) {
        let mut state = self.store.state.lock();
        state.count_out(share);
        run.into_iter().for_each(|block| state.free.add(block));
        drop(state);
        self.release(RELEASES, |state| {
            let age = FREES_KEPT + 2 * (state.taken + state.free.count()) as u64;
            (state.is_above_threshold()).then(|| state.free.take_oldest(age))?
        });
    }

    /// Gives idle blocks above the threshold back. Returns whether any free is still in flight.
    pub(super) fn trim(&self) -> bool {
        self.poll(POLLS_AFTER_WAIT);
        self.release(usize::MAX, |state| {
            state.is_above_threshold().then(|| state.free.take_idle())?
        });
        self.store.state.lock().free.count_in_flight() > 0
    }

    /// Gives all the free blocks back. Returns whether there were any.
    pub(super) fn release_all(&self) -> bool {
        self.release(usize::MAX, |state| state.free.take_oldest(0))
    }

    /// Finds frees that have completed, until it has met `unfinished` that have not.
    fn poll(&self, unfinished: usize) {
        let state = &self.store.state;
        let (count, mut misses) = (state.lock().free.count_in_flight(), 0);
        for _ in 0..count {
            let Some((entry, event)) = state.lock().free.next_in_flight() else {
                return;
            };
            match event.has_ended() {
                true => state.lock().free.set_idle(entry),
                false => misses += 1,
            }
            if misses == unfinished {
                return;
            }
        }
    }

    /// Retires up to `most` of the blocks that `next` takes. The driver gets each one back after
    /// its free has completed. Returns whether there were any.
    fn release(&self, most: usize, next: impl Fn(&mut State) -> Option<FreeBlock>) -> bool {
        if self.is_fixed {
            return false;
        }
        let mut released = false;
        for block in std::iter::from_fn(|| next(&mut self.store.state.lock())).take(most) {
            let allocation = block.allocation.expect("a block of the driver's");
            self.retired.add_after(allocation, block.freed);
            released = true;
        }
        if released {
            self.retired.collect_after_wait();
        }
        released
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        self.release_all();
    }
}

impl MemoryCache for Store {
    fn empty(&self, platform: &Arc<Platform>) -> bool {
        let is_there = Arc::ptr_eq(&self.platform, platform);
        let idle = std::iter::from_fn(|| is_there.then(|| self.state.lock().free.take_idle())?);
        let idle = Vec::from_iter(idle.filter_map(|block| block.allocation));
        let any = !idle.is_empty();
        super::retired::release_all(idle, &*self.context);
        any
    }
}
