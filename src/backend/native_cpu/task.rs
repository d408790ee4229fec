//! One thread's part in a launch, and what its kernel may ask of the library meanwhile.

use super::fiber::{Depot, FIBER_STACK, Fiber, GroupMemory};
use super::program::Function;
use super::stack::{KERNEL_STACK, ThreadStack};
use super::{group, overflow, schedule};
use crate::backend::Variables;
use crate::base::abi::{Chunk, WorkItems};
use crate::base::error::{Error, Result};
use crate::base::trace;
use crate::error;
use crate::process::sanitizer;
use std::cell::Cell;
use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::ptr;
use std::sync::{Arc, LazyLock, OnceLock};

pub struct Task {
    chunk: Chunk,
    depot: &'static Depot,
    /// The device variables of the task's stream, which outlives it. This is null outside a launch.
    variables: *const OnceLock<Arc<dyn Variables>>,
    memory: Option<Box<MaybeUninit<GroupMemory>>>,
    stack: Option<ThreadStack>,
    /// The frame of `overflow::call_kernel`, or 0 if the kernel was not called through it.
    caller: usize,
    pub(super) fibers: Vec<Fiber>,
    pub(super) failure: Option<Error>,
}

thread_local! {
    /// It points at a task only while a kernel runs, when nothing else uses that task.
    static TASK: Cell<*mut Task> = const { Cell::new(ptr::null_mut()) };
}

impl Task {
    #[inline]
    pub(super) fn new(
        chunk: Chunk,
        depot: &'static Depot,
        variables: *const OnceLock<Arc<dyn Variables>>,
    ) -> Self {
        Self {
            chunk,
            depot,
            variables,
            memory: None,
            stack: None,
            caller: 0,
            fibers: Vec::new(),
            failure: None,
        }
    }

    pub(super) fn provide_local_memory(&mut self) {
        // SAFETY: only the field's address is taken.
        self.chunk.local_memory = unsafe { &raw mut (*self.memory()).local }.cast();
    }

    pub(super) fn use_local_memory(&mut self, address: usize) {
        self.chunk.local_memory = address as *mut _;
    }

    pub(super) fn memory(&mut self) -> *mut GroupMemory {
        let reused = || self.depot.memory.lock().pop();
        let memory = || reused().unwrap_or_else(Box::new_uninit);
        self.memory.get_or_insert_with(memory).as_mut_ptr()
    }

    pub(super) fn provide_fibers(&mut self, count: usize) -> Result<()> {
        if self.fibers.len() < count {
            self.give_back_fibers();
            self.fibers = self.depot.borrow(count)?;
        }
        Ok(())
    }

    #[inline]
    fn give_back_fibers(&mut self) {
        if !self.fibers.is_empty() {
            self.depot.give_back(std::mem::take(&mut self.fibers));
        }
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
        (self.chunk.begin, self.chunk.end) = (part.start, part.end);
        let stack = match &self.stack {
            Some(stack) => stack,
            None => {
                let stack = ThreadStack::take().map_err(|cause| {
                    error!(MemoryAllocation, "cannot map a stack to run it on: {cause}")
                })?;
                self.stack.insert(stack)
            }
        };
        let top = stack.top();
        let own_stack =
            sanitizer::is_present().then(|| sanitizer::change_stack(stack.0.guard.end..top));
        let this = ptr::from_mut(self);
        let overflowed = TASK.with(|running| {
            let outer = running.replace(this);
            // SAFETY: the caller's promise. Only this task uses the stack.
            let size = unsafe {
                let (chunk, caller) = (&raw const (*this).chunk, &raw mut (*this).caller);
                overflow::call_kernel(arguments, chunk, function, top, caller)
            };
            running.set(outer);
            size
        });
        if let Some(stack) = own_stack {
            sanitizer::change_stack(stack);
        }
        if overflowed > 0 {
            return Err(self.recover(overflowed));
        }
        self.failure.take().map_or(Ok(()), Err)
    }

    /// Forgets the work-items that an overflow of a stack of `size` bytes, or a failed assertion,
    /// left unfinished.
    #[cold]
    fn recover(&mut self, size: usize) -> Error {
        group::abandon();
        self.stack.iter().for_each(|stack| stack.0.forget_frames());
        for fiber in &self.fibers {
            fiber.stack.forget_frames();
        }
        if let Some(failure) = self.failure.take().filter(|_| size == overflow::STOPPED) {
            return failure;
        }
        error!(
            MemoryAllocation,
            "a work-item needs more than the {} KiB of stack that it has; keep large arrays in \
             global or local memory, and limit recursion",
            size >> 10
        )
    }
}

impl Drop for Task {
    #[inline]
    fn drop(&mut self) {
        if let Some(memory) = self.memory.take() {
            self.depot.memory.lock().push(memory);
        }
        if let Some(stack) = self.stack.take() {
            stack.give_back();
        }
        self.give_back_fibers();
    }
}

/// Gives `run` this thread's task. A plug-in may run a kernel on a thread of its own, which gets a
/// task here. No launch of ours can fail then, so a failure is only printed.
#[inline]
pub(super) fn with_task(chunk: &Chunk, run: impl FnOnce(*mut Task)) {
    static DEPOT: LazyLock<Depot> = LazyLock::new(Depot::default);
    let mut guest = None;
    if TASK.get().is_null() {
        TASK.set(guest.insert(Task::new(*chunk, &DEPOT, ptr::null())));
    }
    run(TASK.get());
    if let Some(guest) = &mut guest {
        TASK.set(ptr::null_mut());
        if let Some(failure) = guest.failure.take() {
            trace::report(format_args!("{failure}"));
        }
    }
}

/// If a fault is an overflow of the running kernel's stack, returns its caller's frame and the
/// stack's size. A signal handler calls it.
pub(super) fn overflow(address: usize, stack_pointer: usize) -> Option<(usize, usize)> {
    // SAFETY: see `TASK`.
    let task = unsafe { TASK.get().as_ref() }?;
    if (task.stack.as_ref()?.0).has_overflowed(address, stack_pointer) {
        return Some((task.caller, KERNEL_STACK));
    }
    let mut stacks = task.fibers.iter().map(|fiber| &fiber.stack);
    stacks
        .any(|stack| stack.has_overflowed(address, stack_pointer))
        .then_some((task.caller, FIBER_STACK))
}

/// Where the running kernel's instance of a device variable is.
#[inline]
pub fn variable_address(variable: usize, size: usize) -> Result<usize> {
    // SAFETY: see `TASK`. A stream outlives its tasks.
    let variables = unsafe { TASK.get().as_ref().and_then(|task| task.variables.as_ref()) };
    let variables = variables.and_then(OnceLock::get).ok_or_else(|| {
        error!(
            Invalid,
            "a device_global was used outside a kernel, or on a plug-in's device; on the host, \
             read and write it with queue::copy"
        )
    })?;
    variables.address_of(variable, size)
}

/// Fails the launch that this thread is running, for a kernel that handles its own barriers.
pub fn report_divergence() {
    // SAFETY: see `TASK`.
    if let Some(task) = unsafe { TASK.get().as_mut() } {
        task.failure = Some(schedule::divergence("some work-items of a group"));
    }
}

/// Fails the launch that this thread is running, and ends the thread's part in it. On a plug-in's
/// thread there is no launch of ours, so the process aborts, as it does in C.
///
/// # Safety
/// The callers own nothing that must be dropped.
pub unsafe fn fail_assertion(failure: Error) -> ! {
    // SAFETY: see `TASK`.
    let Some(task) = unsafe { TASK.get().as_mut() }.filter(|task| task.caller != 0) else {
        trace::report(format_args!("{failure}"));
        std::process::abort();
    };
    task.failure = Some(failure);
    // SAFETY: the task is running its kernel, and the caller vouches for the rest.
    unsafe { overflow::stop_kernel(task.caller) }
}

/// Describes the caller as the only work-item of a launch, for a kernel that has no work-groups.
/// The library cannot tell which work-item of a range is running, so asking for ids fails the launch.
pub fn lone_work_item(needs_ids: bool) -> *const WorkItems {
    // SAFETY: see `TASK`.
    let Some(task) = (unsafe { TASK.get().as_mut() }) else {
        return ptr::null();
    };
    let sizes = &task.chunk.global[..task.chunk.dimensions as usize];
    if needs_ids && task.failure.is_none() && sizes.iter().any(|&size| size > 1) {
        task.failure = Some(error!(
            Kernel,
            "get_nd_item or get_work_group was called in a kernel over a range, which a plain \
             compiler cannot answer; launch an nd_range, or build with oxsycl-c++"
        ));
    }
    let memory = task.memory();
    // SAFETY: the memory is the task's own.
    unsafe {
        (*memory).lone_item = WorkItems {
            struct_size: size_of::<WorkItems>(),
            local_id: [0; 3],
            count: 1,
            group_id: [0; 3],
            local_size: [1; 3],
            group_count: [1; 3],
            scratch: (&raw mut (*memory).scratch).cast(),
            relay: ptr::null_mut(),
        };
        &raw const (*memory).lone_item
    }
}
