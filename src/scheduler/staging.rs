//! Small copies to ordinary host memory, behind work that has not ended.
//!
//! Some drivers do such a copy on the calling thread, after waiting for the stream, and submission
//! must never block. So the device copies into pinned memory instead, in stream order. The last
//! step, from there to the destination, is deferred to the thread that waits for the command.

use super::{Event, Events, Pending, StreamSet};
use crate::command::{Command, Ordering};
use crate::platform::Block;
use crate::scheduler::deferred;
use std::any::Any;
use std::sync::Arc;

/// For a larger copy, handing it to another thread costs little beside copying it twice.
const LARGEST: usize = 64 << 10;

/// A copy that has been redirected into pinned memory.
pub struct Staging {
    /// That of the device's part. The caller issues the redirected command with it.
    pub event: Arc<Event>,
    block: Block,
    destination: usize,
}

impl Staging {
    /// Changes a command that has been bound, if it is such a copy and there is pinned memory for it.
    #[inline(never)]
    pub fn redirect(command: &mut Command, streams: &Arc<StreamSet>) -> Option<Self> {
        let Command::Copy(command) = command else {
            return None;
        };
        let [copy] = &mut command.copies[..] else {
            return None;
        };
        if !command.is_download || copy.rows != 1 || copy.width > LARGEST {
            return None;
        }
        // What is not USM of this context may still be a device's memory, which the host cannot write.
        if streams.first.backend.is_driver_memory(copy.destination) {
            return None;
        }
        let block = Block::pinned(streams.pool(), copy.width).ok()?;
        let destination = std::mem::replace(&mut copy.destination, block.address);
        command.ordering = Ordering::Stream;
        let event = Event::held(Some(streams.clone()));
        event.start_profiling();
        Some(Self {
            event,
            block,
            destination,
        })
    }

    /// Defers the last step, once the device's part has been issued. `event` is the user's, and
    /// stays held until the data is at its destination.
    pub fn finish_later(self, event: Arc<Event>, queue: Arc<dyn Any + Send + Sync>) {
        event.copy_span(&self.event);
        let (block, destination) = (self.block, self.destination);
        let last_step = Command::host(move |_| {
            let (to, from) = (destination as *mut u8, block.address as *const u8);
            // SAFETY: the user vouched for the destination until the command ends, and the block is
            // ours and as large as the copy.
            unsafe { to.copy_from_nonoverlapping(from, block.size()) };
            Ok(())
        });
        let pending = Pending::new(event, Events::from_iter([self.event]), last_step);
        deferred::defer(pending.submitted_to(queue));
    }
}
