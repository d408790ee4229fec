//! Small copies to ordinary host memory, behind work that has not ended.
//!
//! Some drivers do such a copy on the calling thread, after waiting for the stream, and submission
//! must never block. So the device copies into pinned memory instead, in stream order. The last
//! step, from there to the destination, is deferred to the thread that waits for the command.

use super::{Event, Events, Pending, Stage, StreamSet};
use crate::base::error::Result;
use crate::command::{Command, Ordering};
use crate::platform::PinnedSlot;
use crate::scheduler::deferred;
use std::any::Any;
use std::sync::Arc;

/// A copy that has been redirected into pinned memory.
pub struct Staging {
    slot: PinnedSlot,
    destination: usize,
    size: usize,
    /// The staged copies that this one depends on. Only its last step has to wait for theirs.
    earlier: Events,
}

impl Staging {
    /// Redirects a command that has been bound, if it is such a copy and the device can wait for
    /// all its dependencies. Otherwise it changes nothing.
    #[inline(never)]
    pub fn redirect(
        command: &mut Command,
        streams: &StreamSet,
        waits: &mut Events,
    ) -> Option<Self> {
        let Command::Copy(command) = command else {
            return None;
        };
        let [copy] = &mut command.copies[..] else {
            return None;
        };
        if !command.is_download || copy.rows != 1 || copy.width > PinnedSlot::SIZE {
            return None;
        }
        // What is not USM of this context may still be a device's memory, which the host cannot write.
        if streams.first.backend.is_driver_memory(copy.destination) {
            return None;
        }
        let on_device = |wait: &Arc<Event>| {
            let device_part = (wait.stage() == Stage::Held).then(|| deferred::device_part(wait));
            let wait = device_part.unwrap_or_else(|| Some(wait.clone()))?;
            (super::is_past(&wait, Some(streams)) && wait.failure().is_none()).then_some(wait)
        };
        let on_device = waits.iter().map(on_device).collect::<Option<Events>>()?;
        let slot = streams.pinned().take()?;
        let mut earlier = Events::new();
        for (wait, on_device) in waits.iter_mut().zip(on_device) {
            if !Arc::ptr_eq(wait, &on_device) {
                earlier.push(std::mem::replace(wait, on_device));
            }
        }
        command.ordering = Ordering::Stream;
        Some(Self {
            destination: std::mem::replace(&mut copy.destination, slot.address()),
            size: copy.width,
            slot,
            earlier,
        })
    }

    /// Issues the redirected command, and defers the last step. `event` is the user's, and stays
    /// held until the data is at its destination. That is so even if the backend refuses the copy,
    /// because later commands must still come after the earlier ones.
    #[inline(never)]
    pub fn issue(
        self,
        streams: &Arc<StreamSet>,
        event: &Arc<Event>,
        command: &mut Command,
        waits: &mut Events,
        queue: Arc<dyn Any + Send + Sync>,
    ) -> Result<()> {
        let stream = streams.choose(command, waits);
        let (device_part, issued) = stream.issue_own(streams, command, waits);
        event.copy_span(&device_part);
        let (slot, destination) = (self.slot, self.destination);
        let size = if issued.is_ok() { self.size } else { 0 };
        let last_step = Command::host(move |_| {
            // SAFETY: the user vouched for the destination until the command ends, and the slot is
            // ours and large enough.
            unsafe { (destination as *mut u8).copy_from_nonoverlapping(slot.address() as _, size) };
            Ok(())
        });
        let waits = std::iter::once(device_part).chain(self.earlier).collect();
        deferred::defer(Pending::new(event.clone(), waits, last_step).submitted_to(queue));
        issued
    }
}
