//! Copies to ordinary host memory that are left for the thread that waits for them.
//!
//! A program usually waits for a result right after it asks for it. To hand the copy, or the last step
//! of a staged one, to another thread would cost two wake-ups. So such a command stays with its event,
//! and a thread that waits for the event runs it. It goes to the scheduler like any other command as
//! soon as something else depends on it, or if nobody has waited for it after a short while.

use super::{Event, Pending, Stage, pool};
use crate::base::error::{Result, merged};
use crate::command::{Command, Ordering};
use crate::scheduler::agenda::{self, Job};
use parking_lot::Mutex;
use std::sync::{Arc, Weak};
use std::time::Duration;

/// A command that nobody waits for starts between one and two of these after its submission.
const SWEEP_INTERVAL: Duration = Duration::from_micros(500);

struct Recent {
    events: Vec<Weak<Event>>,
    /// A thread of the pool is in `sweep`, or will be.
    sweeping: bool,
}

static RECENT: Mutex<Recent> = Mutex::new(Recent {
    events: Vec::new(),
    sweeping: false,
});

/// Defers a copy to ordinary memory that waits only for devices. Any other command comes back.
pub fn defer_download(pending: Box<Pending>) -> Option<Box<Pending>> {
    let is_download = matches!(&pending.command, Command::Copy(copy) if copy.is_download);
    let waits_for_host = pending.waits.iter().any(|wait| wait.stage() == Stage::Held);
    if !is_download || pending.ordering != Ordering::IdleStream || waits_for_host {
        return Some(pending);
    }
    defer(pending);
    None
}

/// For the last step of a staged copy, the first dependency is its part on the device, which has been
/// issued. Any others were deferred too. Its function must not block.
pub(super) fn defer(pending: Box<Pending>) {
    let event = pending.event.clone();
    event.detail.lock().deferred = Some(pending);
    let mut recent = RECENT.lock();
    recent.events.push(Arc::downgrade(&event));
    if !std::mem::replace(&mut recent.sweeping, true) {
        pool::spawn(Job::Sweep);
    }
}

/// The event's command, if it is still deferred. The caller must start it.
pub(super) fn take(event: &Event) -> Option<Box<Pending>> {
    event.detail.lock().deferred.take()
}

/// The event of a staged copy's part on the device, if its last step is still deferred.
pub(super) fn device_part(event: &Event) -> Option<Arc<Event>> {
    event
        .detail
        .lock()
        .deferred
        .as_ref()
        .filter(|pending| pending.ordering == Ordering::Host)?
        .waits
        .first()
        .cloned()
}

/// Runs the event's command on this thread, if it is still deferred. Fails if the device reports a
/// fault in the work that the command waits for. No lock may be held.
pub(super) fn run_here(event: &Event) -> Result<()> {
    let Some(pending) = take(event) else {
        return Ok(());
    };
    if pending.ordering != Ordering::Host {
        pending.wait_for_devices();
        super::start([pending]);
        return Ok(());
    }
    let waited = pending.waits.iter().map(Event::wait).fold(Ok(()), merged);
    agenda::run_here(pending);
    waited
}

/// Starts the commands that nobody has waited for. It goes on while new ones keep coming, so that
/// they need not wake a thread.
pub(super) fn sweep() {
    let mut older = Vec::new();
    loop {
        let mut recent = RECENT.lock();
        std::mem::swap(&mut older, &mut recent.events);
        recent.sweeping = !older.is_empty();
        if !recent.sweeping {
            return;
        }
        drop(recent);
        std::thread::sleep(SWEEP_INTERVAL);
        super::start(older.drain(..).filter_map(|event| take(&*event.upgrade()?)));
    }
}
