//! A stream-ordered allocation or free, from the call that asks for it until its group is submitted.
//!
//! The application needs the address before that, so the memory is set aside at once. If the group
//! is discarded or refused, dropping one of these values undoes everything. No lock may be held then.

use super::pool::{Pool, Share};
use super::pool_blocks::{FreeBlock, Predecessors, Run};
use super::pool_set::Owner;
use super::{PoolSet, Retired};
use crate::base::error::Result;
use crate::base::trace;
use crate::command::{Binding, Command, FillCommand, Ordering, Region};
use crate::platform::Context;
use crate::queue::{Graph, Queue};
use crate::scheduler::Event;
use crate::{ensure, error};
use smallvec::smallvec;
use std::sync::{Arc, Weak};

pub struct Allocating {
    pub address: usize,
    queue: Arc<Queue>,
    /// It is `None` once the allocation has been submitted.
    taken: Option<(Arc<Pool>, Run, Share)>,
}

pub struct Freeing {
    address: usize,
    queue: Arc<Queue>,
    /// It is `None` once the free has been submitted.
    owner: Option<Owner>,
}

/// The memory of an allocation that was recorded. It comes from no pool, and lives as long as the
/// recorded command, which the graph and its executable graphs share.
pub struct GraphMemory {
    pub address: usize,
    pub size: usize,
    zeroed: bool,
    graph: Weak<Graph>,
    context: Arc<Context>,
}

impl Allocating {
    /// `waits` are the dependencies that the group has so far. `size` is not 0.
    pub fn new(
        queue: &Arc<Queue>,
        pool: Arc<Pool>,
        size: usize,
        waits: &[Arc<Event>],
    ) -> Result<Self> {
        let after = Predecessors::of(queue, waits);
        let (mut run, share) = pool.take(&queue.context, size, &after)?;
        // The context lists a block only while it is allocated, and with the size that was asked for.
        if let Some(mut allocation) = run[0].allocation.take() {
            allocation.pooled = Some(size);
            queue.context.insert_allocation(allocation);
        }
        Ok(Self {
            address: run[0].address,
            queue: queue.clone(),
            taken: Some((pool, run, share)),
        })
    }

    pub fn submitted(mut self) {
        if let Some((pool, _, share)) = self.taken.take() {
            (self.queue.pools).set_owner(self.address, Owner::Pool(pool, share));
            // The pool may have grown beyond its threshold.
            self.queue.pools.trim_at_next_wait();
        }
    }

    /// Undoes an allocation whose command was accepted, although the rest of its group was not.
    pub fn undo_after(mut self, event: &Arc<Event>) {
        for block in self.taken.iter_mut().flat_map(|(_, run, _)| run) {
            block.freed = Some(event.clone());
        }
    }
}

impl Drop for Allocating {
    fn drop(&mut self) {
        if let Some((pool, mut run, share)) = self.taken.take() {
            if !pool.is_fixed {
                run[0].allocation = self.queue.context.remove_allocation(self.address).ok();
                run.retain(|block| block.allocation.is_some());
            }
            self.queue.pools.give_back(&pool, run, share);
        }
    }
}

impl Freeing {
    pub fn new(queue: &Arc<Queue>, address: usize) -> Result<Self> {
        let owner = queue.pools.take_owner(address).ok_or_else(|| {
            error!(
                Invalid,
                "{address:#x} is not the start of a stream-ordered allocation of this context; it \
                 was freed already, belongs to another context, or is ordinary USM"
            )
        })?;
        Ok(Self {
            address,
            queue: queue.clone(),
            owner: Some(owner),
        })
    }

    /// `graph` is the one that records the free, if any.
    pub fn check(&self, graph: Option<&Arc<Graph>>) -> Result<()> {
        let own = match &self.owner {
            Some(Owner::Graph(graph)) => Some(graph.as_ptr()),
            _ => None,
        };
        ensure!(
            own == graph.map(Arc::as_ptr),
            Invalid,
            "a graph can free only what it has allocated, and nothing else can free that; record both the allocation of {:#x} and its free into one graph, or neither",
            self.address
        );
        Ok(())
    }

    pub fn submitted(mut self, event: &Arc<Event>) -> Result<()> {
        let Some(Owner::Pool(pool, share)) = self.owner.take() else {
            return Ok(());
        };
        let allocation =
            (!pool.is_fixed).then(|| self.queue.context.remove_allocation(self.address));
        let block = FreeBlock {
            address: self.address,
            size: share.size,
            allocation: allocation.transpose()?,
            freed: Some(event.clone()),
        };
        self.queue.pools.give_back(&pool, smallvec![block], share);
        Ok(())
    }
}

impl Drop for Freeing {
    fn drop(&mut self) {
        if let Some(owner) = self.owner.take() {
            self.queue.pools.set_owner(self.address, owner);
        }
    }
}

impl GraphMemory {
    /// Memory of the pool's kind. `size` is not 0.
    pub fn new(graph: &Arc<Graph>, pool: &Pool, size: usize) -> Result<Self> {
        let context = graph.queue.context.clone();
        let address = super::allocate(&context, pool.device.clone(), pool.kind, size, 0)? as usize;
        let mut allocation = context.remove_allocation(address)?;
        allocation.pooled = Some(size);
        context.insert_allocation(allocation);
        let graph = Arc::downgrade(graph);
        PoolSet::of(&context).set_owner(address, Owner::Graph(graph.clone()));
        Ok(Self {
            address,
            size,
            zeroed: pool.zeroed,
            graph,
            context,
        })
    }

    /// Fills the memory with zeros if its pool asks for that. The extension has this happen when
    /// the graph is finalized, and not in each replay. `queue` is the graph's own, which is idle.
    pub fn prepare(&self, queue: &Queue) -> Result<()> {
        if !self.zeroed {
            return Ok(());
        }
        let whole = Region::contiguous(self.size).moved_by(self.address);
        queue.streams.run_now(&mut Command::Fill(FillCommand {
            rows: whole.copies_to(&whole)?,
            pattern: smallvec![0],
            binding: Binding::default(),
            ordering: Ordering::Stream,
        }))
    }

    pub fn is_for(&self, graph: &Arc<Graph>) -> bool {
        self.graph.as_ptr() == Arc::as_ptr(graph)
    }
}

impl Drop for GraphMemory {
    fn drop(&mut self) {
        PoolSet::of(&self.context).take_owner(self.address);
        let allocation = self.context.remove_allocation(self.address);
        if let Err(error) = allocation.and_then(|it| Retired::of(&self.context).add(it)) {
            trace::report(format_args!("a graph's memory could not be freed: {error}"));
        }
    }
}
