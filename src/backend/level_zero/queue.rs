//! Immediate command lists, and what their unfinished commands hold.
//!
//! A list may run its commands in any order, so each waits for the event of the one before it.

use super::api::*;
use super::context::Native;
use super::device::Device;
use super::event::Event;
use super::timing::Timing;
use crate::backend::Priority;
use crate::backend::shared::handle::{Owned, Raw};
use crate::backend::shared::lingering::Lingering;
use crate::base::error::Result;
use crate::base::foreign::Foreign;
use crate::process::driver_guard;
use parking_lot::Mutex;
use std::collections::{HashMap, VecDeque};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Weak};

/// Intel's driver keeps a page or more for each fill until its list is synchronised or destroyed.
/// An old driver cannot synchronise a list, and a busy list must not be. So fills beyond this many
/// go to a spare list, which is replaced when it has had the same number.
const FILLS_PER_LIST: usize = 256;

pub struct Queue {
    /// This lock also ensures that only one thread at a time uses the lists.
    state: Mutex<State>,
    /// The application has the list's handle too. The commands that it appends are not in the chain
    /// of events.
    lent: AtomicBool,
    list: Owned,
    priority: Priority,
    /// This is set if the list came from the application.
    owner: Option<Foreign>,
    pub device: Device,
    pub context: Arc<Native>,
}

#[derive(Default)]
struct State {
    pending: VecDeque<Command>,
    /// The sequence numbers of the latest command, and of the latest that a wait has seen finish.
    added: u64,
    awaited: u64,
    /// For each kernel with a pending launch, by its handle, the event of the latest.
    latest_launches: HashMap<usize, Arc<Event>>,
    /// The queues whose events this queue has waited for since it was last idle, by address.
    followed: HashMap<usize, Weak<Queue>>,
    /// Whether the list has had a command since it was last synchronised, and how many fills.
    is_used: bool,
    fills: usize,
    /// The list for further fills, and how many it has had.
    spare_list: Option<(Arc<Owned>, usize)>,
}

/// An unfinished command. It holds what the device may refer to until `signal` is set.
struct Command {
    signal: Arc<Event>,
    kernel: Option<Raw>,
    timing: Option<Arc<Timing>>,
    _waits: [Option<Arc<Event>>; 2],
    _operand: Option<Operand>,
    _list: Option<Arc<Owned>>,
}

/// A kernel, or bytes that a command reads. They are kept alive, since the specification does not
/// say that a driver copies them.
pub type Operand = Arc<dyn Send + Sync>;

/// What a new command needs besides the call that appends it.
#[derive(Default)]
pub struct Extras {
    pub operand: Option<Operand>,
    /// The handle of the kernel that it launches.
    pub kernel: Option<Raw>,
    /// This is set if the command writes a timestamp.
    pub timing: Option<Arc<Timing>>,
    /// The command waits for this event, as well as for the command before it.
    pub after: Option<Arc<Event>>,
    /// The command goes to this list, and not to the queue's own list.
    pub list: Option<Arc<Owned>>,
}

/// The last three arguments of every append: the event to signal, the number of events to wait for,
/// and those events.
pub struct Links<'a>(pub &'a Event, pub u32, pub *mut ze_event_handle_t);

/// A list may not be destroyed while it is busy, so this keeps the queues of dropped streams.
static QUEUES: Lingering<Queue> = Lingering::new();

pub fn drain() {
    for queue in QUEUES.all() {
        let _ = queue.finish();
    }
    sweep(None);
}

pub fn sweep(ending: Option<&Arc<Queue>>) {
    if GUARD.check().is_ok() {
        QUEUES.sweep(ending, |queue| {
            queue.last().is_some_and(|last| !last.is_over())
        });
    }
}

/// Releases what finished commands hold. Otherwise that happens only at their queue's next use.
pub fn retire_all() {
    for queue in QUEUES.all() {
        let _ = queue.state.lock().retire(usize::MAX);
    }
}

pub fn create_list(context: &Native, device: &Device, priority: Priority) -> Result<Owned> {
    let description = ze_command_queue_desc_t {
        ordinal: device.0.ordinal,
        mode: ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS,
        priority: match priority {
            Priority::Low => ZE_COMMAND_QUEUE_PRIORITY_PRIORITY_LOW,
            Priority::Normal => ZE_COMMAND_QUEUE_PRIORITY_NORMAL,
            Priority::High => ZE_COMMAND_QUEUE_PRIORITY_PRIORITY_HIGH,
        },
        ..blank(ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC)
    };
    // SAFETY: the description is valid, and a list is held while it is busy.
    unsafe {
        create!(
            zeCommandListCreateImmediate(context.raw(), device.raw(), &description),
            zeCommandListDestroy
        )
    }
}

impl State {
    /// Forgets up to `most` finished commands.
    fn retire(&mut self, most: usize) -> Result<()> {
        let is_over = |event: &Event| event.number <= self.awaited || event.is_over();
        let finished = |command: &&Command| is_over(&command.signal);
        let count = self.pending.iter().take(most).take_while(finished).count();
        let mut outcome = Ok(());
        for command in self.pending.drain(..count) {
            if let Some(timing) = &command.timing {
                // Each timestamp's time is needed to convert the next one. A failure is kept for
                // whoever asks for the time.
                let _ = timing.time(&command.signal);
            }
            let Some(kernel) = command.kernel.map(|kernel| kernel.0.addr()) else {
                continue;
            };
            let latest = &self.latest_launches[&kernel];
            let is_latest = Arc::ptr_eq(latest, &command.signal);
            // The driver prints a kernel's text only in a wait for one of its launches. It then
            // empties the kernel's buffer, which would lose the text of a launch that is running.
            if is_latest || is_over(latest) {
                outcome = outcome.and(command.signal.wait());
            }
            if is_latest {
                self.latest_launches.remove(&kernel);
            }
        }
        outcome
    }
}

impl Queue {
    pub fn new(
        context: &Arc<Native>,
        device: &Device,
        list: Owned,
        priority: Priority,
        owner: Option<Foreign>,
    ) -> Arc<Self> {
        QUEUES.add(Self {
            state: Mutex::default(),
            lent: AtomicBool::new(false),
            list,
            priority,
            owner,
            device: device.clone(),
            context: context.clone(),
        })
    }

    pub fn raw(&self) -> ze_command_list_handle_t {
        self.list.get().cast()
    }

    /// Makes another list like the queue's own. Only events order its commands with the queue's.
    pub fn create_side_list(&self) -> Result<Arc<Owned>> {
        create_list(&self.context, &self.device, self.priority).map(Arc::new)
    }

    /// If the application shares the queue's own list, adds a barrier there. One on each side of a
    /// command in a side list orders that command with whatever the application appends.
    pub fn fence_lent_list(&self) -> Result<()> {
        match self.lent.load(Relaxed) {
            true => self.add_barrier(None).map(drop),
            false => Ok(()),
        }
    }

    pub fn set_lent(&self, lent: bool) {
        self.lent.store(lent, Relaxed);
    }

    pub fn last(&self) -> Option<Arc<Event>> {
        let state = self.state.lock();
        state.pending.back().map(|command| command.signal.clone())
    }

    pub fn finish(&self) -> Result<()> {
        let is_lent = self.lent.load(Relaxed) && !GUARD.has_ended();
        if is_lent {
            self.add_barrier(None)?;
        }
        let wait = |last: Arc<Event>| last.wait().map(|()| last.number);
        self.settle(self.last().map_or(Ok(0), wait)?, is_lent)
    }

    /// After a wait for the command numbered `awaited`, has the driver print the text of finished
    /// kernels and free what it kept. The application may be appending to a list that it shares, so
    /// such a list is left alone unless the caller `may_use_lent_list`.
    pub fn settle(&self, awaited: u64, may_use_lent_list: bool) -> Result<()> {
        let mut state = self.state.lock();
        driver_guard::stay_ahead();
        state.awaited = state.awaited.max(awaited);
        let mut outcome = state.retire(usize::MAX);
        state.followed.retain(|_, queue| queue.strong_count() > 0);
        let followed = Vec::from_iter(state.followed.values().filter_map(Weak::upgrade));
        if state.pending.is_empty() {
            state.followed.clear();
            let is_ours = self.owner.is_none() && !self.lent.load(Relaxed);
            if state.is_used && (is_ours || may_use_lent_list) {
                self.synchronize_list(&mut state, if is_ours { u64::MAX } else { 0 });
            }
        }
        drop(state);
        for queue in followed {
            outcome = outcome.and(queue.state.lock().retire(usize::MAX));
        }
        outcome
    }

    /// Lets the driver free what it kept for the list. Errors are ignored: drivers before Level
    /// Zero 1.6 refuse the call, and the events have reported any failure already.
    fn synchronize_list(&self, state: &mut State, timeout: u64) {
        // SAFETY: the list is locked, and our commands in it have finished.
        let status = unsafe { status!(zeCommandListHostSynchronize(self.raw(), timeout)) };
        if matches!(status, Ok(ZE_RESULT_SUCCESS)) {
            (state.is_used, state.fills) = (false, 0);
        }
    }

    /// Adds a command after the last one, and returns its event.
    pub fn add(
        &self,
        extras: Extras,
        append: impl FnOnce(ze_command_list_handle_t, Links<'_>) -> Result<()>,
    ) -> Result<Arc<Event>> {
        let mut state = self.state.lock();
        // Retiring two commands for each new one keeps up with the device, and the cost does not
        // grow with the backlog.
        state.retire(2)?;
        if self.lent.load(Relaxed) {
            // SAFETY: the list is locked. With no events, a barrier waits for all before it.
            unsafe {
                call!(zeCommandListAppendBarrier(
                    self.raw(),
                    null_mut(),
                    0,
                    null_mut()
                ))
            }?;
        }
        state.added += 1;
        let signal = Event::new(&self.context, state.added)?;
        let last = state.pending.back().map(|last| last.signal.clone());
        let waits = [last, extras.after];
        let (mut raw, mut count) = ([null_mut(); 2], 0);
        for event in waits.iter().flatten() {
            raw[count] = event.raw();
            count += 1;
        }
        let raw = if count == 0 {
            null_mut()
        } else {
            raw.as_mut_ptr()
        };
        let list = extras.list.as_deref().unwrap_or(&self.list).get().cast();
        append(list, Links(&signal, count as u32, raw))?;
        driver_guard::stay_ahead();
        state.is_used = true;
        if let Some(Raw(kernel)) = extras.kernel {
            state.latest_launches.insert(kernel.addr(), signal.clone());
        }
        state.pending.push_back(Command {
            signal: signal.clone(),
            kernel: extras.kernel,
            timing: extras.timing,
            _waits: waits,
            _operand: extras.operand,
            _list: extras.list,
        });
        Ok(signal)
    }

    pub fn add_barrier(&self, after: Option<Arc<Event>>) -> Result<Arc<Event>> {
        let extras = Extras {
            after,
            ..Extras::default()
        };
        // SAFETY: `add` holds the list and the events.
        self.add(extras, |list, links| unsafe {
            append!(zeCommandListAppendBarrier(list), links)
        })
    }

    /// Makes later commands wait for an event of `other`.
    pub fn follow(&self, event: &Arc<Event>, other: &Weak<Self>) -> Result<()> {
        self.add_barrier(Some(event.clone()))?;
        let key = other.as_ptr().addr();
        self.state.lock().followed.insert(key, other.clone());
        Ok(())
    }

    pub fn add_fill(
        &self,
        pattern: Operand,
        append: impl FnOnce(ze_command_list_handle_t, Links<'_>) -> Result<()>,
    ) -> Result<()> {
        let extras = Extras {
            operand: Some(pattern),
            list: self.list_for_fill()?,
            ..Extras::default()
        };
        // Barriers order a spare list with the commands that the application appends to this one.
        let is_elsewhere = extras.list.is_some();
        if is_elsewhere {
            self.fence_lent_list()?;
        }
        self.add(extras, append)?;
        if is_elsewhere {
            self.add_barrier(None)?;
        }
        Ok(())
    }

    /// Chooses the list for the next fill. `None` means the queue's own list.
    fn list_for_fill(&self) -> Result<Option<Arc<Owned>>> {
        let mut state = self.state.lock();
        if state.fills < FILLS_PER_LIST {
            state.fills += 1;
            return Ok(None);
        }
        let (list, fills) = match state.spare_list.take() {
            Some((list, fills)) if fills < FILLS_PER_LIST => (list, fills),
            _ => (self.create_side_list()?, 0),
        };
        state.spare_list = Some((list.clone(), fills + 1));
        Ok(Some(list))
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        // Otherwise the last kernels' `printf` output would stay unprinted for as long as those
        // kernels exist.
        let _ = self.state.get_mut().retire(usize::MAX);
    }
}
