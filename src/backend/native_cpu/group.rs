//! Runs work-groups whose kernels were not split at their barriers.
//!
//! Work-items run as a plain loop on the thread's own stack. The first to meet a barrier becomes the
//! *anchor*: from inside its barrier calls it resumes the others, each on a fiber, until its own
//! turn comes round. Between two barriers work-items always run in linear order.

use super::fiber::{Depot, Fiber, GroupMemory};
use super::info::MAX_GROUP_SIZE;
use super::program::Function;
use crate::abi::{Chunk, WorkItems};
use crate::error;
use crate::error::{Error, Result};
use corosensei::Yielder;
use std::cell::Cell;
use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::ptr;

pub type ItemsFunction = unsafe extern "C" fn(*const c_void, *const WorkItems) -> usize;

/// Why a work-item is not running.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stop {
    NotStarted,
    GroupBarrier,
    SubGroupBarrier,
    Done,
}

/// One thread's part in a launch.
pub struct Task {
    chunk: Chunk,
    depot: &'static Depot,
    memory: Option<Box<MaybeUninit<GroupMemory>>>,
    fibers: Vec<Fiber>,
    failure: Option<Error>,
}

/// One call of the kernel's function. Kernels are given the address of its first field.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Frame {
    items: WorkItems,
    /// Null on the thread's own stack.
    yielder: *const Yielder<*const Frame, Stop>,
    group: *mut Group,
}

struct Group {
    task: *mut Task,
    function: ItemsFunction,
    arguments: *const c_void,
    size: usize,
    sub_group_size: usize,
    /// How many take turns before the next ones do. Sub-groups of one never wait for themselves,
    /// so there it is the whole group.
    width: usize,
    /// The running work-item's.
    current: *const Frame,
    schedule: Option<Schedule>,
}

/// Whose turn it is, in a group that has met a barrier.
struct Schedule {
    anchor: usize,
    /// The sub-group that is running.
    sub_group: Range<usize>,
    /// Whether it is leaving a barrier of its own, which those at the group's must not.
    repeating: bool,
    at_sub_group_barrier: usize,
    at_group_barrier: usize,
    stops: [Stop; MAX_GROUP_SIZE],
    /// For the next work-item to start.
    template: Frame,
}

thread_local! {
    static TASK: Cell<*mut Task> = const { Cell::new(ptr::null_mut()) };
    static GROUP: Cell<*const Group> = const { Cell::new(ptr::null()) };
}

impl Task {
    #[inline]
    pub(super) fn new(chunk: Chunk, depot: &'static Depot) -> Self {
        Self {
            chunk,
            depot,
            memory: None,
            fibers: Vec::new(),
            failure: None,
        }
    }

    pub(super) fn provide_local_memory(&mut self) {
        // SAFETY: only the field's address is taken.
        self.chunk.local_memory = unsafe { &raw mut (*self.memory()).local }.cast();
    }

    fn scratch(&mut self) -> *mut c_void {
        // SAFETY: only the field's address is taken.
        unsafe { &raw mut (*self.memory()).scratch }.cast()
    }

    fn memory(&mut self) -> *mut GroupMemory {
        let reused = || self.depot.memory.lock().pop();
        let memory = || reused().unwrap_or_else(Box::new_uninit);
        self.memory.get_or_insert_with(memory).as_mut_ptr()
    }

    /// # Safety
    /// `arguments` must be what `function` takes.
    #[inline]
    pub(super) unsafe fn run(
        &mut self,
        function: Function,
        arguments: *const c_void,
        part: Range<usize>,
    ) -> Result<()> {
        let chunk = Chunk {
            begin: part.start,
            end: part.end,
            ..self.chunk
        };
        TASK.with(|running| {
            let outer = running.replace(self);
            // SAFETY: the caller's promise.
            unsafe { function(arguments, &chunk) };
            running.set(outer);
        });
        self.failure.take().map_or(Ok(()), Err)
    }
}

impl Drop for Task {
    #[inline]
    fn drop(&mut self) {
        if let Some(memory) = self.memory.take() {
            self.depot.memory.lock().push(memory);
        }
        if !self.fibers.is_empty() {
            self.depot.give_back(std::mem::take(&mut self.fibers));
        }
    }
}

/// # Safety
/// `arguments` must be what `function` takes.
pub unsafe fn run_groups(
    chunk: &Chunk,
    arguments: *const c_void,
    function: ItemsFunction,
    sub_group_size: usize,
) {
    let task = TASK.get();
    // SAFETY: `Task::run` points this at its task only while it leaves that alone.
    let Some(scratch) = (unsafe { task.as_mut() }).map(Task::scratch) else {
        return;
    };
    let (mut local_size, mut group_count) = ([1; 3], [1; 3]);
    for (to, from) in (0..chunk.dimensions as usize).rev().enumerate() {
        local_size[to] = chunk.local[from];
        group_count[to] = chunk.global[from] / chunk.local[from];
    }
    let size = local_size.iter().product();
    let mut state = Group {
        task,
        function,
        arguments,
        size,
        sub_group_size,
        width: if sub_group_size > 1 {
            sub_group_size
        } else {
            size
        },
        current: ptr::null(),
        schedule: None,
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
            scratch,
        },
        yielder: ptr::null(),
        group,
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
/// The frame's group must be valid, and have no schedule.
unsafe fn run_group(frame: &mut Frame) {
    let group = frame.group;
    frame.items.local_id = [0; 3];
    // SAFETY: the caller's promise. No reference to the group is held while the kernel runs.
    unsafe {
        let mut left = (*group).size;
        while left > 0 {
            frame.items.count = frame.items.local_size[0] - frame.items.local_id[0];
            (*group).current = frame;
            let ran = ((*group).function)((*group).arguments, (*group).current.cast());
            if (*group).schedule.is_some() {
                take_turns(group, Stop::Done);
                (*group).schedule = None;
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
    let frame = items.cast::<Frame>();
    // SAFETY: the items are the first field of a frame, which lives as long as the call does.
    unsafe {
        if kind == Stop::SubGroupBarrier && (*(*frame).group).sub_group_size <= 1 {
            return;
        }
        match (*frame).yielder.as_ref() {
            Some(yielder) => _ = yielder.suspend(kind),
            None => anchor_barrier(frame, item, kind),
        }
        (*(*frame).group).current = frame;
    }
}

/// The work-items that this thread is running, or null.
pub fn current() -> *const WorkItems {
    // SAFETY: `run_groups` points this at its local only while that lives.
    let group = unsafe { GROUP.get().as_ref() };
    group.map_or(ptr::null(), |group| group.current.cast())
}

/// # Safety
/// The frame must be the running one, on the thread's own stack.
#[inline(never)]
unsafe fn anchor_barrier(frame: *const Frame, item: usize, kind: Stop) {
    // SAFETY: the caller's promise. The references end before any other work-item runs.
    unsafe {
        let group = (*frame).group;
        if (*group).size == 1 {
            return;
        }
        if (*group).schedule.is_none() {
            (*group).begin_schedule(&*frame, item);
        }
        take_turns(group, kind);
    }
}

/// Runs the other work-items, after the anchor has stopped, until it may go on or all are done.
///
/// # Safety
/// The group must be valid and have a schedule.
unsafe fn take_turns(group: *mut Group, mut stop: Stop) {
    // SAFETY: the caller's promise. Fibers touch neither the schedule, apart from reading the
    // template, nor the task's list of fibers.
    let (Some(schedule), fibers, size) = (unsafe {
        let task = (*group).task;
        (&mut (*group).schedule, &mut (*task).fibers, (*group).size)
    }) else {
        return;
    };
    if fibers.is_empty() {
        return;
    }
    let mut item = schedule.anchor;
    loop {
        schedule.stops[item] = stop;
        schedule.at_group_barrier += usize::from(stop == Stop::GroupBarrier);
        schedule.at_sub_group_barrier += usize::from(stop == Stop::SubGroupBarrier);
        loop {
            item += 1;
            if item == schedule.sub_group.end {
                // SAFETY: as above.
                let (width, failure) = unsafe { ((*group).width, &mut (*(*group).task).failure) };
                if !schedule.next_sub_group(size, width, failure) {
                    return;
                }
                item = schedule.sub_group.start;
            }
            match schedule.stops[item] {
                Stop::Done => {}
                Stop::GroupBarrier if schedule.repeating => {}
                Stop::NotStarted => {
                    let items = &mut schedule.template.items;
                    break step(&mut items.local_id, 1, &items.local_size);
                }
                _ => break,
            }
        }
        if item == schedule.anchor {
            return;
        }
        // SAFETY: work-items start in linear order, so the template has just stepped to this one.
        stop = unsafe { fibers[item].resume(&raw const schedule.template) };
    }
}

impl Group {
    fn begin_schedule(&mut self, frame: &Frame, anchor: usize) {
        // SAFETY: the task outlives its groups.
        let (depot, fibers, failure) = unsafe {
            let task = self.task;
            ((*task).depot, &mut (*task).fibers, &mut (*task).failure)
        };
        if fibers.len() < self.size {
            if !fibers.is_empty() {
                depot.give_back(std::mem::take(fibers));
            }
            match depot.borrow(self.size) {
                Ok(borrowed) => *fibers = borrowed,
                Err(error) => *failure = Some(error),
            }
        }
        let anchor = anchor.min(self.size - 1);
        let mut template = *frame;
        template.items.local_id = position(anchor, &frame.items.local_size);
        template.items.count = 1;
        let first = anchor - anchor % self.width;
        let sub_group = first..self.size.min(first + self.width);
        let schedule = self.schedule.insert(Schedule {
            anchor,
            sub_group,
            repeating: false,
            at_sub_group_barrier: 0,
            at_group_barrier: 0,
            stops: [Stop::NotStarted; MAX_GROUP_SIZE],
            template,
        });
        schedule.stops[..anchor].fill(Stop::Done);
    }
}

impl Schedule {
    /// Picks the sub-group to run once all of the present one have stopped, if any is left.
    ///
    /// A barrier that only some reach is opened for them, since their stacks cannot be unwound.
    fn next_sub_group(&mut self, size: usize, width: usize, failure: &mut Option<Error>) -> bool {
        let waiting = std::mem::take(&mut self.at_sub_group_barrier);
        self.repeating = waiting > 0;
        if self.repeating {
            check_arrivals(waiting, self.sub_group.len(), "sub-group", failure);
            return true;
        }
        let mut first = self.sub_group.end;
        if first == size {
            let waiting = std::mem::take(&mut self.at_group_barrier);
            if waiting == 0 {
                return false;
            }
            check_arrivals(waiting, size, "work-group", failure);
            first = 0;
        }
        self.sub_group = first..size.min(first + width);
        true
    }
}

#[inline]
fn check_arrivals(arrived: usize, all: usize, of: &str, failure: &mut Option<Error>) {
    if arrived != all {
        failure.get_or_insert_with(|| {
            divergence(format_args!("{arrived} of the {all} work-items of a {of}"))
        });
    }
}

#[cold]
fn divergence(who: std::fmt::Arguments<'_>) -> Error {
    error!(
        Kernel,
        "only {who} reached a barrier or a group algorithm; all must reach it, so move it out of \
         code that only some of them run"
    )
}

/// Fails the launch that this thread is running, for a kernel that handles its own barriers.
pub fn report_divergence() {
    // SAFETY: `Task::run` points this at its task only while it leaves that alone.
    if let Some(task) = unsafe { TASK.get().as_mut() } {
        task.failure = Some(divergence(format_args!("some work-items of a group")));
    }
}

impl Frame {
    /// # Safety
    /// `template` must describe one work-item of the group that this thread is running.
    #[inline(always)]
    pub(super) unsafe fn run_on_fiber(template: *const Self, yielder: &Yielder<*const Self, Stop>) {
        // SAFETY: the caller's promise.
        unsafe {
            let frame = Self {
                yielder,
                ..*template
            };
            let group = frame.group;
            (*group).current = &frame;
            ((*group).function)((*group).arguments, (&raw const frame).cast());
        }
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
