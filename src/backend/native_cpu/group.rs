//! Runs work-groups whose kernels were not split at their barriers.
//!
//! Work-items run as a plain loop on the thread's stack. The first to meet a barrier becomes the
//! *anchor* and stays there. Those after it get a fiber each, and all take turns.

use super::fiber::Fiber;
use super::schedule::Schedule;
pub use super::schedule::Stop;
use super::switch::{self, Context, Relay};
use super::task::{self, Task};
use crate::base::abi::{Chunk, WorkItems};
use crate::process::sanitizer;
use std::cell::Cell;
use std::ffi::c_void;
use std::ops::Range;
use std::ptr;

pub type ItemsFunction = unsafe extern "C" fn(*const c_void, *const WorkItems) -> usize;

/// One call of the kernel's function. Kernels are given the address of its first field.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Frame {
    items: WorkItems,
    /// The first field of its `Group`.
    pub(super) relay: *mut Relay,
}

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
    /// The frame on the thread's own stack.
    frame: *const Frame,
    turns: Option<Turns>,
}

/// The state of a group that has met a barrier.
struct Turns {
    schedule: Schedule,
    /// There is one fiber for each work-item. The anchor's fiber only stores the anchor's context.
    fibers: *mut Fiber,
    anchor: usize,
    /// What the anchor's fiber held before.
    displaced: Context,
    /// The anchor's stack, as AddressSanitizer knew it when the anchor last stopped.
    anchor_stack: Range<usize>,
}

const NO_RELAY: Relay = Relay {
    running: ptr::null_mut(),
    last: ptr::null_mut(),
    why: Stop::Done,
};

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
    let (scratch, positions) = unsafe {
        let memory = (*task).memory();
        (&raw mut (*memory).scratch, &raw mut (*memory).positions)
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
        frame: ptr::null(),
        turns: None,
    };
    let group = &raw mut state;
    let mut frame = Frame {
        items: WorkItems {
            struct_size: size_of::<WorkItems>(),
            local_id: [0; 3],
            count: 0,
            group_id: position(chunk.begin, &group_count),
            local_size,
            group_count,
            scratch: scratch.cast(),
        },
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
        step(&mut frame.items.group_id, 1, &group_count);
    }
    GROUP.set(outer);
}

/// # Safety
/// The frame's group must be valid, and not be taking turns.
unsafe fn run_group(frame: &mut Frame) {
    let group = frame.relay.cast::<Group>();
    frame.items.local_id = [0; 3];
    // SAFETY: the caller's promise. No reference to the group is held while the kernel runs.
    unsafe {
        let mut left = (*group).size;
        while left > 0 {
            frame.items.count = frame.items.local_size[0] - frame.items.local_id[0];
            (*group).frame = frame;
            let ran = ((*group).function)((*group).arguments, (*group).frame.cast());
            if (*group).turns.is_some() {
                switch::stop((*group).frame, 0, Stop::Done);
                (*group).end_turns();
                return;
            }
            let ran = ran.clamp(1, frame.items.count);
            step(&mut frame.items.local_id, ran, &frame.items.local_size);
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
    // SAFETY: the items are the first field of the running work-item's frame.
    unsafe { switch::stop(items.cast(), item, kind) }
}

/// Returns when no work-item of the sub-group is running, or waits here with a lower position.
///
/// # Safety
/// As for [`barrier`].
pub unsafe fn converge(items: *const WorkItems, item: usize, position: u64) {
    // SAFETY: the items are the first field of the running work-item's frame, and there is a
    // position for each work-item of a group.
    unsafe {
        let group = (*items.cast::<Frame>()).relay.cast::<Group>();
        *(*group).positions.add(item.min((*group).size - 1)) = position;
        switch::stop(items.cast(), item, Stop::Convergence);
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
    match &group.turns {
        Some(turns) if group.relay.running != turns.fibers.wrapping_add(turns.anchor) => {
            // SAFETY: one of the group's fibers.
            unsafe { (*group.relay.running).frame.cast() }
        }
        _ => group.frame.cast(),
    }
}

/// # Safety
/// The frame must describe a work-item whenever the fiber is resumed between two.
pub(super) unsafe extern "C" fn run_fiber(frame: *const Frame) -> ! {
    loop {
        // SAFETY: the caller's promise.
        unsafe {
            let group = (*frame).relay.cast::<Group>();
            ((*group).function)((*group).arguments, frame.cast());
            switch::stop(frame, 0, Stop::Done);
        }
    }
}

/// Saves the running work-item's context, and returns the context to resume.
///
/// # Safety
/// `frame` must be the running work-item's. `item`, its linear id, matters only at the first barrier.
pub(super) unsafe extern "C" fn next_turn(
    frame: *const Frame,
    item: usize,
    why: Stop,
    context: Context,
) -> Context {
    // SAFETY: the caller's promise. Nothing else holds a reference while a work-item runs.
    let group = unsafe { &mut *(*frame).relay.cast::<Group>() };
    if matches!(why, Stop::SubGroupBarrier | Stop::Convergence) && group.sub_group_size <= 1 {
        return context;
    }
    if group.turns.is_none() && group.size > 1 {
        group.begin_turns(item);
    }
    let Some(turns) = &mut group.turns else {
        return context;
    };
    let (relay, schedule) = (&mut group.relay, &mut turns.schedule);
    // SAFETY: the schedule asks only about work-items that have written their positions.
    let position = |item| unsafe { *group.positions.add(item) };
    // SAFETY: the relay and the schedule stay among the group's work-items, and each has a fiber.
    unsafe {
        (*relay.running).context = context;
        let stopped = relay.running.offset_from_unsigned(turns.fibers);
        schedule.catch_up(stopped, relay.why);
        // The anchor is the one that leaves the group.
        let next = schedule.next(why, position).unwrap_or(turns.anchor);
        *relay = Relay {
            running: turns.fibers.add(next),
            last: turns.fibers.add(schedule.last_in_line()),
            why,
        };
        if sanitizer::is_present() {
            // The sanitizer must hear of every switch, so no fiber may pass the turn on by itself.
            relay.last = relay.running;
            turns.announce_switch(stopped, next, &*relay.running);
        }
        (*relay.running).context
    }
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
    /// Gives the work-items their fibers. If there are no stacks for them, the launch fails and its
    /// barriers stop nothing.
    #[inline(never)]
    fn begin_turns(&mut self, anchor: usize) {
        // SAFETY: the task and the frame outlive the group's work-items, which only read the frame.
        let (task, mut template) = unsafe { (&mut *self.task, *self.frame) };
        if let Err(error) = task.provide_fibers(self.size + switch::LOOKAHEAD) {
            return task.failure = Some(error);
        }
        let anchor = anchor.min(self.size - 1);
        template.items.count = 1;
        let mut id = position(anchor, &template.items.local_size);
        for fiber in &task.fibers[anchor + 1..self.size] {
            step(&mut id, 1, &template.items.local_size);
            // SAFETY: a fiber between work-items does not use its frame.
            unsafe {
                fiber.frame.write(template);
                (*fiber.frame).items.local_id = id;
            }
        }
        let displaced = task.fibers[anchor].context;
        let fibers = task.fibers.as_mut_ptr();
        self.relay.running = fibers.wrapping_add(anchor);
        self.turns = Some(Turns {
            schedule: Schedule::new(self.size, self.sub_group_size, anchor),
            fibers,
            anchor,
            displaced,
            anchor_stack: 0..0,
        });
    }

    fn end_turns(&mut self) {
        if let Some(turns) = &mut self.turns {
            // SAFETY: the task outlives its groups.
            let task = unsafe { &mut *self.task };
            task.fibers[turns.anchor].context = turns.displaced;
            task.failure = task.failure.take().or(turns.schedule.failure.take());
        }
        (self.relay, self.turns) = (NO_RELAY, None);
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
