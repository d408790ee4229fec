//! Turns a shortage of host memory into an error, where Rust would abort the process.
//!
//! The library sets some address space aside. When one of its allocations fails, it frees that
//! reserve and tries again, so that the call in progress can finish. Calls that would take more
//! memory then fail until the reserve can be allocated again. Allocations that may exceed the
//! reserve use `try_reserve`.

use crate::base::error::{Error, Result};
use crate::{ensure, error};
use std::alloc::{GlobalAlloc, Layout, System};
use std::collections::TryReserveError;
use std::sync::atomic::{AtomicUsize, Ordering};

/// Its pages are never touched, so it costs only address space.
const SIZE: usize = 32 << 20;

/// The states of `RESERVE` that are not its address.
const UNTRIED: usize = 0;
const SPENT: usize = 1;
const UNAVAILABLE: usize = 2;

static RESERVE: AtomicUsize = AtomicUsize::new(UNTRIED);

#[global_allocator]
static ALLOCATOR: WithReserve = WithReserve;

struct WithReserve;

/// Fails if memory has run out and is still short. Calls whose allocations outlive them do this
/// check first.
#[inline]
pub fn check() -> Result<()> {
    match RESERVE.load(Ordering::Relaxed) {
        state @ (UNTRIED | SPENT) => refill(state),
        _ => Ok(()),
    }
}

#[cold]
fn refill(state: usize) -> Result<()> {
    // SAFETY: it takes no pointer.
    let block = unsafe { libc::malloc(SIZE) };
    // It is no error if the very first attempt fails, because the program may need very little
    // memory.
    ensure!(
        !block.is_null() || state == UNTRIED,
        MemoryAllocation,
        "{SHORTAGE}"
    );
    let new = (block as usize).max(UNAVAILABLE);
    let stored = RESERVE.compare_exchange(state, new, Ordering::AcqRel, Ordering::Relaxed);
    if stored.is_err() {
        // SAFETY: another thread came first, so this block is still ours alone.
        unsafe { libc::free(block) };
    }
    Ok(())
}

const SHORTAGE: &str = "the host is out of memory; wait for the commands that were submitted, or \
    free something, and try again";

impl From<TryReserveError> for Error {
    fn from(_: TryReserveError) -> Self {
        error!(MemoryAllocation, "{SHORTAGE}")
    }
}

/// Gives up the reserve, and tries the allocation once more.
#[cold]
fn retry(allocate: impl FnOnce() -> *mut u8) -> *mut u8 {
    // A second thread that fails at the same moment must not try again before the reserve is free.
    static SPENDING: std::sync::Mutex<()> = std::sync::Mutex::new(());
    let _spending = SPENDING.lock();
    let spend = |state| (state > UNAVAILABLE).then_some(SPENT);
    if let Ok(block) = RESERVE.fetch_update(Ordering::AcqRel, Ordering::Acquire, spend) {
        // SAFETY: it came from `malloc`, and the exchange gave it to this thread alone.
        unsafe { libc::free(block as *mut _) };
    }
    allocate()
}

#[inline]
fn with_retry(allocate: impl Fn() -> *mut u8) -> *mut u8 {
    match allocate() {
        block if block.is_null() => retry(allocate),
        block => block,
    }
}

// SAFETY: every block comes from `System`, and goes back to it. A failed call changes nothing, so
// it can be repeated.
unsafe impl GlobalAlloc for WithReserve {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise.
        with_retry(|| unsafe { System.alloc(layout) })
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise.
        with_retry(|| unsafe { System.alloc_zeroed(layout) })
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller's promise.
        with_retry(|| unsafe { System.realloc(block, layout, size) })
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(block, layout) }
    }
}
