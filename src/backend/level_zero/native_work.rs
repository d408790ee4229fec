//! The lists that the application's native commands append to.
//!
//! A list serves one thread at a time, and no lock may be held while the application's code runs.
//! So a native command gets a side list, while other threads go on using the queue's own. A barrier
//! on each side of its work links that work into the queue's chain of events.

use super::api::*;
use super::queue::{Extras, Queue};
use crate::backend::shared::handle::Owned;
use crate::base::error::Result;
use parking_lot::Mutex;
use std::cell::Cell;
use std::ptr::{self, null_mut};
use std::sync::Arc;

/// A driver keeps memory for some commands until their list is destroyed. So a list is replaced
/// after this many native commands.
const USES_PER_LIST: usize = 64;

/// One stream's side lists that no thread is using, each with the number of times it has been used.
#[derive(Default)]
pub struct NativeLists(Mutex<Vec<(Arc<Owned>, usize)>>);

thread_local! {
    /// The list of the native command that this thread is running, and where that list came from.
    static CURRENT: Cell<Option<(*const NativeLists, ze_command_list_handle_t)>> = const { Cell::new(None) };
}

impl NativeLists {
    /// The list to append to, if this thread is running one of the stream's native commands.
    pub fn current(&self) -> Option<ze_command_list_handle_t> {
        let (lists, list) = CURRENT.get()?;
        ptr::eq(lists, self).then_some(list)
    }

    pub fn add_work(&self, queue: &Queue, work: &mut dyn FnMut() -> Result<()>) -> Result<()> {
        let spare = self.0.lock().pop();
        let (list, uses) =
            spare.map_or_else(|| queue.create_side_list().map(|new| (new, 0)), Ok)?;
        let raw = list.get().cast();
        queue.fence_lent_list()?;
        link(queue, &list)?;

        let outer = CURRENT.replace(Some((self, raw)));
        let added = work();
        CURRENT.set(outer);

        // SAFETY: only this thread uses the list. With no events, a barrier waits for all before it.
        let closed = unsafe { call!(zeCommandListAppendBarrier(raw, null_mut(), 0, null_mut())) };
        if let Err(error) = closed.and_then(|()| link(queue, &list)) {
            // No event will tell when the list is idle, so it can never be destroyed.
            std::mem::forget(list);
            return added.and(Err(error));
        }
        if uses + 1 < USES_PER_LIST {
            self.0.lock().push((list, uses + 1));
        }
        added.and(queue.add_barrier(None).map(drop))
    }
}

/// Makes a barrier in the side list the queue's next command. The queue holds the list until then.
fn link(queue: &Queue, list: &Arc<Owned>) -> Result<()> {
    let extras = Extras {
        list: Some(list.clone()),
        ..Extras::default()
    };
    // SAFETY: `add` holds the list and the events.
    let added = queue.add(extras, |list, links| unsafe {
        append!(zeCommandListAppendBarrier(list), links)
    });
    added.map(drop)
}
