//! The stacks that kernels run on, each above a guard that no access may touch.

use crate::process::sanitizer;
use std::cell::Cell;
use std::mem::zeroed;
use std::ops::Range;
use std::{io, ptr};

pub const PAGE: usize = 4096;
/// The stack size that a kernel may use, unless it is on a fiber.
pub const KERNEL_STACK: usize = 8 << 20;
/// Code that does not probe its stack can step over a guard that is smaller than its frame.
const KERNEL_GUARD: usize = 1 << 30;
/// The guard's size when address space is short. Valgrind takes a step of this size for a change of
/// stacks.
const NARROW_GUARD: usize = 2 << 20;
/// The size of the stack for signal handlers. The program's own handlers may run there too.
const SIGNAL_STACK: usize = 256 << 10;

pub struct Stack {
    pub guard: Range<usize>,
    pub top: usize,
}

impl Stack {
    /// The guard is narrower than `guard` if the process has a limit on its address space.
    pub fn new(size: usize, guard: usize) -> io::Result<Self> {
        if address_space_is_unlimited()
            && let Ok(stack) = Self::map(size, guard)
        {
            return Ok(stack);
        }
        Self::map(size, NARROW_GUARD)
    }

    fn map(size: usize, guard: usize) -> io::Result<Self> {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE | libc::MAP_STACK;
        // SAFETY: a new mapping, and a part of it.
        unsafe {
            let start = libc::mmap(ptr::null_mut(), guard + size, libc::PROT_NONE, flags, -1, 0);
            if start == libc::MAP_FAILED {
                return Err(io::Error::last_os_error());
            }
            let bottom = start.add(guard);
            let stack = Self {
                guard: start as usize..bottom as usize,
                top: bottom as usize + size,
            };
            if libc::mprotect(bottom, size, libc::PROT_READ | libc::PROT_WRITE) != 0 {
                return Err(io::Error::last_os_error());
            }
            // Most kernels touch a few pages. Before Linux 6.7, `MAP_STACK` does not say so.
            libc::madvise(bottom, size, libc::MADV_NOHUGEPAGE);
            Ok(stack)
        }
    }

    pub fn addresses(&self) -> Range<usize> {
        self.guard.end..self.top
    }

    /// Whether a fault at `address` means that code on this stack has used it all. A stray pointer
    /// can hit the guard too, but not while the stack pointer is at the stack's end or past it.
    pub fn has_overflowed(&self, address: usize, stack_pointer: usize) -> bool {
        self.guard.contains(&address)
            && (self.guard.start..self.guard.end + PAGE).contains(&stack_pointer)
    }

    /// Tells AddressSanitizer, if the program has it, that the frames on this stack are gone. It would
    /// take a later kernel's use of their red zones for an error.
    pub fn forget_frames(&self) {
        sanitizer::unpoison(self.addresses());
    }
}

impl Drop for Stack {
    fn drop(&mut self) {
        // SAFETY: the mapping is this stack's own, and nothing runs on it.
        unsafe { libc::munmap(self.guard.start as *mut _, self.top - self.guard.start) };
    }
}

fn address_space_is_unlimited() -> bool {
    // SAFETY: all zeros is a limit, and the call only writes to it.
    unsafe {
        let mut limit: libc::rlimit = zeroed();
        libc::getrlimit(libc::RLIMIT_AS, &mut limit) == 0 && limit.rlim_cur == libc::RLIM_INFINITY
    }
}

/// One thread's stack for kernels. Above it lies a stack for the handler of its overflow.
pub struct ThreadStack(pub Stack);

thread_local! {
    static IDLE: Cell<Option<ThreadStack>> = const { Cell::new(None) };
}

impl ThreadStack {
    /// Takes the calling thread's stack, which must stay with that thread.
    #[inline]
    pub fn take() -> io::Result<Self> {
        let idle = IDLE.try_with(Cell::take).ok().flatten();
        idle.map_or_else(Self::new, Ok)
    }

    /// Keeps it for the thread's next kernel, unless the thread is ending.
    #[inline]
    pub fn give_back(self) {
        _ = IDLE.try_with(|idle| idle.set(Some(self)));
    }

    /// The stack pointer with which a kernel starts.
    pub fn top(&self) -> usize {
        self.0.top - SIGNAL_STACK
    }

    #[cold]
    fn new() -> io::Result<Self> {
        let stack = Self(Stack::new(KERNEL_STACK + SIGNAL_STACK, KERNEL_GUARD)?);
        if signal_stack().ss_flags & libc::SS_DISABLE != 0 {
            let ours = libc::stack_t {
                ss_sp: stack.top() as *mut _,
                ss_flags: 0,
                ss_size: SIGNAL_STACK,
            };
            // SAFETY: `drop` withdraws the memory before it is unmapped.
            unsafe { libc::sigaltstack(&ours, ptr::null_mut()) };
        }
        Ok(stack)
    }
}

impl Drop for ThreadStack {
    fn drop(&mut self) {
        let mut current = signal_stack();
        if current.ss_sp as usize == self.top() {
            current.ss_flags = libc::SS_DISABLE;
            // SAFETY: it only makes the thread forget its signal stack.
            unsafe { libc::sigaltstack(&current, ptr::null_mut()) };
        }
    }
}

fn signal_stack() -> libc::stack_t {
    // SAFETY: all zeros is a `stack_t`, and the call only writes to it.
    unsafe {
        let mut current = zeroed();
        libc::sigaltstack(ptr::null(), &mut current);
        current
    }
}
