//! Runs work-groups whose kernels were not split at their barriers.
//!
//! Work-items run as a plain loop on the thread's stack. The first to meet a barrier becomes the
//! *anchor* and stays there. Those after it get a fiber each, and all take turns.
//!
//! A fiber runs the same work-item of each group in a chunk. Between groups it waits either in
//! `run_fiber`, or inside the kernel's function, which saves a call and a return that the processor
//! would mispredict. Neither owns anything there, so the fibers are simply left when the chunk ends.

use super::fiber::Fiber;
use super::schedule::Schedule;
pub use super::schedule::Stop;
use super::switch::{self, NO_RELAY};
use super::task::{self, Task};
use crate::base::abi::{Chunk, FiberContext, Relay, WorkItems};
use crate::base::error::Result;
use crate::process::sanitizer;
use std::cell::Cell;
use std::ffi::c_void;
use std::ops::Range;
use std::ptr;

pub type ItemsFunction = unsafe extern "C" fn(*const c_void, *const WorkItems) -> usize;

/// A *frame* is the `WorkItems` of one stack. Its relay is the first field here, so it leads to the
/// group.
#[repr(C)]
struct Group {
    /// Its pointers are null unless the group's work-items are taking turns.
    relay: Relay,
    task: *mut Task,
    function: ItemsFunction,
    arguments: *const c_void,
    size: usize,
    sub_group_size: usize,
    /// For each work-item that is at a `Stop::Convergence`, where that is.
    positions: *mut u64,
    /// One for each work-item.
    contexts: *mut FiberContext,
    /// One for each work-item, or null until a group of the chunk has met a barrier.
    fibers: *const Fiber,
    /// There were no stacks for the work-items, and the launch has failed.
    lacks_fibers: bool,
    /// The frame on the thread's own stack.
    frame: *const WorkItems,
    turns: Option<Turns>,
}

/// The state of a group that has met a barrier.
struct Turns {
    schedule: Schedule,
    /// Why the work-items stopped that have passed the turn on since the schedule last heard.
    relayed: Stop,
    anchor: usize,
    /// The context of the anchor's fiber, which the anchor does not use.
    displaced: FiberContext,
    /// The anchor's stack, as AddressSanitizer knew it when the anchor last stopped.
    anchor_stack: Range<usize>,
}

thread_local! {
    static GROUP: Cell<*const Group> = const { Cell::new(ptr::null()) };
}

/// # Safety
/// `arguments` must be what `function` takes.
pub unsafe fn run_groups(
    chunk: &Chunk,
    arguments: *const c_void,
    function: ItemsFunction,
    sub_group_size: usize,
) {
    // SAFETY: the caller's promise.
    task::with_task(chunk, |task| unsafe {
        run_groups_of(task, chunk, arguments, function, sub_group_size);
    });
}

/// # Safety
/// The same, and `task` must be this thread's.
unsafe fn run_groups_of(
    task: *mut Task,
    chunk: &Chunk,
    arguments: *const c_void,
    function: ItemsFunction,
    sub_group_size: usize,
) {
    // SAFETY: the caller's promise. Only the addresses of the memory's fields are taken.
    let (scratch, positions, contexts) = unsafe {
        let memory = (*task).memory();
        (
            &raw mut (*memory).scratch,
            &raw mut (*memory).positions,
            &raw mut (*memory).contexts,
        )
    };
    let (mut local_size, mut group_count) = ([1; 3], [1; 3]);
    for (to, from) in (0..chunk.dimensions as usize).rev().enumerate() {
        local_size[to] = chunk.local[from];
        group_count[to] = chunk.global[from] / chunk.local[from];
    }
    let mut state = Group {
        relay: NO_RELAY,
        task,
        function,
        arguments,
        size: local_size.iter().product(),
        sub_group_size,
        positions: positions.cast(),
        contexts: contexts.cast(),
        fibers: ptr::null(),
        lacks_fibers: false,
        frame: ptr::null(),
        turns: None,
    };
    let group = &raw mut state;
    let mut frame = WorkItems {
        struct_size: size_of::<WorkItems>(),
        local_id: [0; 3],
        count: 0,
        group_id: position(chunk.begin, &group_count),
        local_size,
        group_count,
        scratch: scratch.cast(),
        relay: group.cast(),
    };
    let outer = GROUP.replace(group);
    for _ in chunk.begin..chunk.end {
        // SAFETY: the group and the task outlive the loop, and only this thread uses them.
        unsafe {
            run_group(&mut frame);
            if (*task).failure.is_some() {
                break;
            }
        }
        step(&mut frame.group_id, 1, &group_count);
    }
    GROUP.set(outer);
}

/// # Safety
/// The frame's group must be valid, and not be taking turns.
unsafe fn run_group(frame: &mut WorkItems) {
    let group = frame.relay.cast::<Group>();
    frame.local_id = [0; 3];
    // SAFETY: the caller's promise. No reference to the group is held while the kernel runs.
    unsafe {
        let mut left = (*group).size;
        while left > 0 {
            frame.count = frame.local_size[0] - frame.local_id[0];
            (*group).frame = frame;
            let ran = ((*group).function)((*group).arguments, (*group).frame);
            if (*group).turns.is_some() {
                switch::stop((*group).frame, 0, Stop::Done);
                (*group).end_turns();
                return;
            }
            if (*group).lacks_fibers {
                return;
            }
            let ran = ran.clamp(1, frame.count);
            step(&mut frame.local_id, ran, &frame.local_size);
            left -= ran;
        }
    }
}

/// Returns when the work-item may pass the barrier.
///
/// # Safety
/// `items` must be what the running work-item's function was given.
#[inline(always)]
pub unsafe fn barrier(items: *const WorkItems, item: usize, kind: Stop) {
    // SAFETY: the caller's promise.
    unsafe { switch::stop(items, item, kind) }
}

/// Returns when no work-item of the sub-group is running, or waits here with a lower position.
///
/// # Safety
/// As for [`barrier`].
pub unsafe fn converge(items: *const WorkItems, item: usize, position: u64) {
    // SAFETY: the caller's promise, and there is a position for each work-item of a group.
    unsafe {
        let group = (*items).relay.cast::<Group>();
        *(*group).positions.add(item.min((*group).size - 1)) = position;
        switch::stop(items, item, Stop::Convergence);
    }
}

/// Forgets the running group, when that group will never return.
pub(super) fn abandon() {
    GROUP.set(ptr::null());
}

/// The work-items that this thread is running, or null.
pub fn current() -> *const WorkItems {
    // SAFETY: `run_groups` points this at its local only while that lives.
    let Some(group) = (unsafe { GROUP.get().as_ref() }) else {
        return ptr::null();
    };
    match group.running_fiber() {
        // SAFETY: the frame is that of the running work-item, which is the caller.
        Some(fiber) => unsafe { group.update(fiber.frame) },
        None => group.frame,
    }
}

/// # Safety
/// `frame` must be that of the fiber on which this runs.
pub(super) unsafe extern "C" fn run_fiber(frame: *mut WorkItems) -> ! {
    loop {
        // SAFETY: the caller's promise. The fiber is resumed only while its group lives.
        unsafe {
            let group = (*frame).relay.cast::<Group>();
            let items = (*group).update(frame);
            ((*group).function)((*group).arguments, items);
            switch::stop(frame, 0, Stop::Done);
        }
    }
}

/// Like `next_turn`, for a work-item that has ended and whose function would like the next one. It
/// keeps the context and returns null if the function must return instead, as the anchor's must.
///
/// # Safety
/// As for `next_turn`.
pub unsafe extern "C" fn next_group(
    frame: *const WorkItems,
    item: usize,
    why: Stop,
    context: &mut FiberContext,
) -> *const WorkItems {
    // SAFETY: the caller's promise.
    unsafe {
        match (*(*frame).relay.cast::<Group>()).running_fiber() {
            Some(_) => next_turn(frame, item, why, context),
            None => ptr::null(),
        }
    }
}

/// Replaces the running work-item's context with the one to resume, and returns a frame that
/// describes the group.
///
/// # Safety
/// `frame` must be one of the running group's. `item`, the work-item's linear id, matters only at the
/// first barrier.
pub unsafe extern "C" fn next_turn(
    frame: *const WorkItems,
    item: usize,
    why: Stop,
    context: &mut FiberContext,
) -> *const WorkItems {
    // SAFETY: the caller's promise. Nothing else holds a reference while a work-item runs.
    let group = unsafe { &mut *(*frame).relay.cast::<Group>() };
    if matches!(why, Stop::SubGroupBarrier | Stop::Convergence) && group.sub_group_size <= 1 {
        return group.frame;
    }
    if group.turns.is_none() && group.size > 1 && !group.lacks_fibers {
        group.begin_turns(item);
    }
    let Some(turns) = &mut group.turns else {
        return group.frame;
    };
    let (relay, schedule) = (&mut group.relay, &mut turns.schedule);
    // SAFETY: the schedule asks only about work-items that have written their positions.
    let position = |item| unsafe { *group.positions.add(item) };
    // SAFETY: the relay and the schedule stay among the group's work-items, and each has a context
    // and a fiber.
    unsafe {
        *relay.running = *context;
        let stopped = relay.running.offset_from_unsigned(group.contexts);
        schedule.catch_up(stopped, turns.relayed);
        // The anchor is the one that leaves the group.
        let next = schedule.next(why, position).unwrap_or(turns.anchor);
        *relay = Relay {
            running: group.contexts.add(next),
            ..NO_RELAY
        };
        turns.relayed = why;
        if sanitizer::is_present() {
            // The sanitizer must hear of every switch, so no fiber may pass the turn on by itself.
            turns.announce_switch(stopped, next, &*group.fibers.add(next));
        } else if why != Stop::Done || next != turns.anchor {
            // The anchor's end must reach `next_group`.
            relay.last[why as usize] = group.contexts.add(schedule.last_in_line());
        }
        *context = *relay.running;
    }
    group.frame
}

impl Turns {
    /// Tells AddressSanitizer that work-item `to`, which has `fiber`, runs after `from`.
    #[cold]
    fn announce_switch(&mut self, from: usize, to: usize, fiber: &Fiber) {
        if from == to {
            return;
        }
        let left = sanitizer::change_stack(match to == self.anchor {
            true => self.anchor_stack.clone(),
            false => fiber.stack.addresses(),
        });
        if from == self.anchor {
            self.anchor_stack = left;
        }
    }
}

impl Group {
    /// The running work-item's fiber, unless it is on the thread's own stack.
    fn running_fiber(&self) -> Option<&Fiber> {
        let anchor = self.turns.as_ref()?.anchor;
        // SAFETY: while the group takes turns, each of its work-items has a context and a fiber.
        unsafe {
            let running = self.relay.running.offset_from_unsigned(self.contexts);
            (running != anchor).then(|| &*self.fibers.add(running))
        }
    }

    /// Makes a fiber's frame describe this group. That waits until the frame is needed, because
    /// each frame is on a page of its own.
    ///
    /// # Safety
    /// `frame` must be the running fiber's.
    unsafe fn update(&self, frame: *mut WorkItems) -> *const WorkItems {
        // SAFETY: the caller's promise, and the thread's frame outlives the group's work-items.
        unsafe { (*frame).group_id = (*self.frame).group_id };
        frame
    }

    /// If there are no stacks for the work-items, the launch fails and its barriers stop nothing.
    #[inline(never)]
    fn begin_turns(&mut self, anchor: usize) {
        if self.fibers.is_null()
            && let Err(error) = self.start_fibers()
        {
            self.lacks_fibers = true;
            // SAFETY: the task outlives its groups.
            return unsafe { (*self.task).failure = Some(error) };
        }
        let anchor = anchor.min(self.size - 1);
        self.relay.running = self.contexts.wrapping_add(anchor);
        self.turns = Some(Turns {
            schedule: Schedule::new(self.size, self.sub_group_size, anchor),
            relayed: Stop::Done,
            anchor,
            // SAFETY: `start_fibers` gave each work-item a context.
            displaced: unsafe { *self.relay.running },
            anchor_stack: 0..0,
        });
    }

    /// Gives each work-item a fiber for the rest of the chunk.
    fn start_fibers(&mut self) -> Result<()> {
        // SAFETY: the task and the frame outlive the group's work-items, which only read the frame.
        let (task, mut template) = unsafe { (&mut *self.task, *self.frame) };
        task.provide_fibers(self.size)?;
        template.count = 1;
        let mut id = [0; 3];
        for (item, fiber) in task.fibers[..self.size].iter().enumerate() {
            // SAFETY: nothing will resume what the fiber ran before, and there is room for a context
            // for each work-item.
            unsafe {
                fiber.frame.write(template);
                (*fiber.frame).local_id = id;
                self.contexts
                    .add(item)
                    .write(switch::starting_at(fiber.frame));
            }
            step(&mut id, 1, &template.local_size);
        }
        self.fibers = task.fibers.as_ptr();
        Ok(())
    }

    fn end_turns(&mut self) {
        if let Some(turns) = &mut self.turns {
            // SAFETY: the task outlives its groups, and the anchor has a context.
            let task = unsafe {
                *self.contexts.add(turns.anchor) = turns.displaced;
                &mut *self.task
            };
            if let Some(failure) = turns.schedule.failure.take() {
                task.failure.get_or_insert(failure);
            }
        }
        self.relay = NO_RELAY;
        self.turns = None;
    }
}

/// The coordinates of a linear index, fastest dimension first.
fn position(index: usize, sizes: &[usize; 3]) -> [usize; 3] {
    let row = index / sizes[0];
    [index % sizes[0], row % sizes[1], row / sizes[1]]
}

/// Moves `count` places along dimension 0, which at most reaches its end.
fn step(id: &mut [usize; 3], count: usize, sizes: &[usize; 3]) {
    id[0] += count;
    for d in 0..2 {
        if id[d] < sizes[d] {
            break;
        }
        id[d] = 0;
        id[d + 1] += 1;
    }
}
