//! The memory pools of one context, and which of them each stream-ordered allocation came from.

use super::Retired;
use super::pool::{Pool, PoolOptions, Share};
use super::pool_blocks::Run;
use crate::base::abi::UsmKind;
use crate::base::error::Result;
use crate::base::tag::{Kind, Tag};
use crate::base::{reserve, weak_list};
use crate::error;
use crate::platform::{Allocation, Context, Device};
use crate::queue::Graph;
use parking_lot::Mutex;
use std::collections::HashMap;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{AcqRel, Relaxed, Release};
use std::sync::{Arc, Weak};

/// The user's handle of a pool. The pool itself lives on while it has allocations.
#[repr(C)]
pub struct MemoryPool {
    tag: Tag,
    pub pool: Arc<Pool>,
    pub context: Arc<Context>,
}

#[derive(Default)]
pub struct PoolSet {
    /// The allocations that can be freed, by address.
    live: Mutex<HashMap<usize, Owner>>,
    /// Each with the user's handle, so that all who ask for a default pool get equal handles.
    defaults: Mutex<Vec<(Arc<Pool>, Weak<MemoryPool>)>>,
    all: Mutex<Vec<Weak<Pool>>>,
    /// Some pool has changed since the last wait, or had frees in flight then.
    needs_trimming: AtomicBool,
}

pub(super) enum Owner {
    Pool(Arc<Pool>, Share),
    Graph(Weak<Graph>),
}

impl MemoryPool {
    /// `device` is `None` for host memory.
    pub fn new(
        context: Arc<Context>,
        device: Option<Arc<Device>>,
        kind: UsmKind,
        options: &PoolOptions,
    ) -> Result<Arc<Self>> {
        let pool = Pool::growing(&context, device, kind, options)?;
        Ok(Self::of(PoolSet::of(&context).add(pool)?, context))
    }

    /// A pool that divides `size` bytes of USM at `address`, which the application keeps for it.
    pub fn over(
        context: Arc<Context>,
        address: usize,
        size: usize,
        options: &PoolOptions,
    ) -> Result<Arc<Self>> {
        let pool = Pool::fixed(&context, address, size, options)?;
        Ok(Self::of(PoolSet::of(&context).add(pool)?, context))
    }

    pub fn default_of(
        context: Arc<Context>,
        device: Option<&Arc<Device>>,
        kind: UsmKind,
    ) -> Result<Arc<Self>> {
        PoolSet::of(&context).with_default(&context, device, kind, |pool, handle| {
            handle.upgrade().unwrap_or_else(|| {
                let made = Self::of(pool.clone(), context.clone());
                *handle = Arc::downgrade(&made);
                made
            })
        })
    }

    fn of(pool: Arc<Pool>, context: Arc<Context>) -> Arc<Self> {
        let tag = Tag::new(Kind::MemoryPool);
        Arc::new(Self { tag, pool, context })
    }

    /// For host memory, the context's first device.
    pub fn device(&self) -> &Arc<Device> {
        (self.pool.device.as_ref()).unwrap_or(&self.context.devices[0])
    }
}

impl PoolSet {
    pub fn of(context: &Context) -> Arc<Self> {
        context.attached(Self::default)
    }

    fn add(&self, pool: Pool) -> Result<Arc<Pool>> {
        reserve::check()?;
        let pool = Arc::new(pool);
        weak_list::push(&mut self.all.lock(), Arc::downgrade(&pool));
        Ok(pool)
    }

    /// `device` is `None` for host memory.
    pub fn default_pool(
        &self,
        context: &Context,
        device: Option<&Arc<Device>>,
        kind: UsmKind,
    ) -> Result<Arc<Pool>> {
        self.with_default(context, device, kind, |pool, _| pool.clone())
    }

    fn with_default<T>(
        &self,
        context: &Context,
        device: Option<&Arc<Device>>,
        kind: UsmKind,
        read: impl FnOnce(&Arc<Pool>, &mut Weak<MemoryPool>) -> T,
    ) -> Result<T> {
        let mut defaults = self.defaults.lock();
        let known = defaults.iter().position(|(pool, _)| {
            pool.kind == kind && pool.device.as_ref().map(Arc::as_ptr) == device.map(Arc::as_ptr)
        });
        let index = known.unwrap_or(defaults.len());
        if known.is_none() {
            let pool = Pool::growing(context, device.cloned(), kind, &PoolOptions::default())?;
            defaults.push((self.add(pool)?, Weak::new()));
        }
        let (pool, handle) = &mut defaults[index];
        Ok(read(pool, handle))
    }

    pub(super) fn set_owner(&self, address: usize, owner: Owner) {
        // There is one already if the application has freed a fixed pool's memory too early. That
        // pool may end here, so the lock is released first.
        let stale = self.live.lock().insert(address, owner);
        drop(stale);
    }

    pub(super) fn take_owner(&self, address: usize) -> Option<Owner> {
        self.live.lock().remove(&address)
    }

    pub(super) fn give_back(&self, pool: &Pool, run: Run, share: Share) {
        pool.give_back(run, share);
        self.trim_at_next_wait();
    }

    pub(super) fn trim_at_next_wait(&self) {
        self.needs_trimming.store(true, Release);
    }

    /// An ordinary free of a stream-ordered allocation, which takes its block out of its pool.
    #[cold]
    pub(super) fn free_now(&self, context: &Context, allocation: Allocation) -> Result<()> {
        let address = allocation.address;
        let refusal = match self.take_owner(address) {
            Some(Owner::Pool(pool, share)) => {
                pool.give_back(Run::new(), share);
                return Retired::of(context).add(allocation);
            }
            other => other,
        };
        context.insert_allocation(allocation);
        if let Some(owner) = refusal {
            self.set_owner(address, owner);
        }
        Err(error!(
            Invalid,
            "{address:#x} belongs to a graph, or to a command group that is not yet submitted, and cannot be freed here"
        ))
    }

    fn pools(&self) -> Vec<Arc<Pool>> {
        Vec::from_iter(self.all.lock().iter().filter_map(Weak::upgrade))
    }

    /// Gives back what the pools hold above their thresholds. No lock may be held.
    #[inline]
    pub fn trim_after_wait(&self) {
        if self.needs_trimming.load(Relaxed) {
            self.trim();
        }
    }

    #[cold]
    fn trim(&self) {
        self.needs_trimming.swap(false, AcqRel);
        if self.pools().iter().filter(|pool| pool.trim()).count() > 0 {
            self.needs_trimming.store(true, Release);
        }
    }

    /// Retires all free blocks, since an allocation has failed. Returns whether there were any.
    #[cold]
    pub(super) fn release_all(&self) -> bool {
        let pools = self.pools();
        pools.iter().filter(|pool| pool.release_all()).count() > 0
    }
}
