//! Stream-ordered allocations and frees.
//!
//! The pool chooses an allocation's address on the host. The command itself only takes a place in
//! the queue's order, unless it has to fill the memory with zeros.

use super::{Action, Handler, Location, submit_epilogues};
use crate::base::abi::{NodeKind, UsmKind};
use crate::base::error::Result;
use crate::command::{Command, Region};
use crate::queue::Graph;
use crate::queue::graph::{Node, Recorded};
use crate::queue::usm::{Allocating, Freeing, GraphMemory, MemoryPool, Pool};
use crate::scheduler::Event;
use crate::{ensure, error};
use std::mem::{replace, take};
use std::sync::Arc;

/// What submitting the group makes final, and discarding it undoes.
pub(super) enum MemoryChange {
    Allocate(Allocating),
    AllocateInGraph(GraphMemory),
    Free(Freeing),
}

impl Handler {
    /// Allocates from the default pool of the queue's context and device.
    pub fn allocate(&mut self, kind: UsmKind, size: usize) -> Result<usize> {
        let queue = self.queue()?;
        let device = Some(queue.device()).filter(|_| kind != UsmKind::Host);
        let pool = queue.pools.default_pool(&queue.context, device, kind)?;
        self.set_allocation(pool, size)
    }

    pub fn allocate_from(&mut self, pool: &MemoryPool, size: usize) -> Result<usize> {
        let queue = self.queue()?;
        ensure!(
            Arc::ptr_eq(&pool.context, &queue.context)
                && (pool.pool.device.as_ref()).is_none_or(|own| Arc::ptr_eq(own, queue.device())),
            Invalid,
            "a queue can allocate only from a pool of its own context and device; this pool is for {}, and the queue for {}",
            pool.device(),
            queue.device()
        );
        self.set_allocation(pool.pool.clone(), size)
    }

    /// Returns the address, which is 0 for a size of 0.
    fn set_allocation(&mut self, pool: Arc<Pool>, size: usize) -> Result<usize> {
        if size == 0 {
            return self.set_command(Command::Nothing).map(|()| 0);
        }
        self.ensure_no_action()?;
        let (queue, zeroed) = (self.queue()?, pool.zeroed);
        let of_a_wait = || self.waits.iter().find_map(|wait| Graph::of_event(wait));
        let (address, change) = match queue.recording().or_else(|| Some(of_a_wait()?.0)) {
            Some(graph) => {
                let memory = GraphMemory::new(&graph, &pool, size)?;
                (memory.address, MemoryChange::AllocateInGraph(memory))
            }
            None => {
                let allocating = Allocating::new(queue, pool, size, &self.waits)?;
                (allocating.address, MemoryChange::Allocate(allocating))
            }
        };
        let whole = (Location::Pointer(address), Region::contiguous(size));
        match zeroed && matches!(change, MemoryChange::Allocate(_)) {
            // SAFETY: the memory is this allocation's until its free, which follows this command.
            true => unsafe { self.fill(whole, &[0]) }?,
            false => self.command = Command::Nothing,
        }
        self.action = Action::Memory(Box::new(change));
        Ok(address)
    }

    /// A null pointer makes a command that does nothing.
    pub fn free(&mut self, address: usize) -> Result<()> {
        if address == 0 {
            return self.set_command(Command::Nothing);
        }
        self.ensure_no_action()?;
        let change = MemoryChange::Free(Freeing::new(self.queue()?, address)?);
        (self.action, self.command) = (Action::Memory(Box::new(change)), Command::Nothing);
        Ok(())
    }

    #[inline(never)]
    pub(super) fn submit_memory_change(&mut self) -> Result<Arc<Event>> {
        let Action::Memory(change) = replace(&mut self.action, Action::Ready) else {
            unreachable!("the caller has looked")
        };
        let (queue, epilogues) = (self.queue()?.clone(), self.finish_epilogues()?);
        let (command, required, waits) = (&mut self.command, &self.required, &mut self.waits);
        let mut record = |graph: &Arc<Graph>, kind, memory, epilogues, waits: &[Arc<Event>]| {
            let recorded = Recorded::new(take(command), required.clone(), None);
            let node = Node::of_memory(kind, recorded, memory);
            graph.add(&queue, node.followed_by(epilogues), waits)
        };
        let finish = |event, epilogues: Vec<Recorded>| match epilogues.is_empty() {
            true => Ok(event),
            false => submit_epilogues(&queue, event, epilogues),
        };
        match (*change, queue.recording_for(waits)?) {
            (MemoryChange::Allocate(allocating), None) => {
                let event = queue.submit(command, required, waits)?;
                let last = finish(event.clone(), epilogues);
                match last {
                    Ok(_) => allocating.submitted(),
                    Err(_) => allocating.undo_after(&event),
                }
                last
            }
            (MemoryChange::Free(freeing), None) => {
                freeing.check(None)?;
                let event = queue.submit(command, required, waits)?;
                freeing.submitted(&event)?;
                finish(event, epilogues)
            }
            (MemoryChange::AllocateInGraph(memory), Some(graph)) if memory.is_for(&graph) => {
                record(&graph, NodeKind::Allocate, Some(memory), epilogues, waits)
            }
            (MemoryChange::Free(freeing), Some(graph)) => {
                freeing.check(Some(&graph))?;
                let event = record(&graph, NodeKind::Free, None, epilogues, waits)?;
                freeing.submitted(&event).map(|()| event)
            }
            _ => Err(error!(
                Invalid,
                "recording began or ended between the group's allocation and its submission; depend on a graph's nodes before you allocate"
            )),
        }
    }
}
