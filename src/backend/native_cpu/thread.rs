//! The threads that run kernels: how many, where, with what stack, and how they wait.

use super::info;
use crate::base::affinity;
use crate::process::threads;
use std::cell::Cell;
use std::io;
use std::mem::MaybeUninit;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

const MAX_THREADS: usize = 4096;
const WORKER_STACK: usize = 8 << 20;
/// The stack space that a kernel can count on, whichever thread runs it.
const KERNEL_STACK: usize = 4 << 20;

/// Keeps a value that one core writes off the cache lines that others read.
#[derive(Default)]
#[repr(align(128))]
pub struct Padded<T>(pub T);

/// How many threads share one kernel.
pub fn count() -> usize {
    static COUNT: LazyLock<usize> = LazyLock::new(|| {
        info::setting("OXSYCL_NUM_THREADS", MAX_THREADS).unwrap_or_else(affinity::processor_count)
    });
    *COUNT
}

/// The slice of a job that the calling thread should run. Caches and memory are close to a core, so
/// where there is a thread for each core, the slice is the core's. Otherwise it is `fallback`.
pub fn home(fallback: usize) -> usize {
    affinity::rank_among(count(), core()).unwrap_or(fallback)
}

fn core() -> usize {
    // SAFETY: it takes no pointer.
    unsafe { libc::sched_getcpu() as usize % libc::CPU_SETSIZE as usize }
}

pub fn spawn(index: usize, run: impl FnOnce() + Send + 'static) -> io::Result<std::thread::Thread> {
    let builder = std::thread::Builder::new()
        .name(format!("oxsycl-cpu-{index}"))
        .stack_size(WORKER_STACK);
    let worker = builder.spawn(|| {
        threads::settle_in();
        run();
    })?;
    Ok(worker.thread().clone())
}

/// The cores on which a job's threads were when they joined it.
#[derive(Clone, Copy, Default)]
pub struct Cores([u64; libc::CPU_SETSIZE as usize / 64]);

impl Cores {
    fn own() -> (usize, u64) {
        let core = core();
        (core / 64, 1 << (core % 64))
    }

    pub fn has_own(&self) -> bool {
        let (word, bit) = Self::own();
        self.0[word] & bit != 0
    }

    pub fn add_own(&mut self) {
        let (word, bit) = Self::own();
        self.0[word] |= bit;
    }

    /// Moves the calling thread to another core, if it is allowed one, without pinning it there.
    ///
    /// Linux often wakes a thread on its waker's core, and takes milliseconds to part them.
    pub fn move_away(&self) {
        let mut allowed = Self::default();
        // SAFETY: the size is that of each set. An empty set is refused, which changes nothing.
        unsafe {
            if libc::sched_getaffinity(0, size_of::<Self>(), allowed.0.as_mut_ptr().cast()) == 0 {
                let free = Self(std::array::from_fn(|word| allowed.0[word] & !self.0[word]));
                for set in [free, allowed] {
                    libc::sched_setaffinity(0, size_of::<Self>(), set.0.as_ptr().cast());
                }
            }
        }
    }
}

/// Whether the calling thread, which is the user's, has enough stack left to run a kernel.
pub fn has_room_for_kernels() -> bool {
    thread_local! {
        static STACK: Cell<Option<(usize, usize)>> = const { Cell::new(None) };
    }
    let (bottom, size) = STACK.get().unwrap_or_else(|| {
        let stack = stack_extent();
        STACK.set(Some(stack));
        stack
    });
    let here = 0u8;
    (KERNEL_STACK..size).contains(&(&raw const here as usize).wrapping_sub(bottom))
}

#[cold]
fn stack_extent() -> (usize, usize) {
    let (mut bottom, mut size) = (std::ptr::null_mut(), 0);
    let mut attributes = MaybeUninit::uninit();
    // SAFETY: the attributes are read and destroyed only if they were filled in.
    unsafe {
        if libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()) == 0 {
            libc::pthread_attr_getstack(attributes.as_ptr(), &mut bottom, &mut size);
            libc::pthread_attr_destroy(attributes.as_mut_ptr());
        }
    }
    (bottom as usize, size)
}

/// Paces a thread that polls for a while before it sleeps.
pub struct Spinner {
    interval: Duration,
    limit: Duration,
    since: Option<Instant>,
    polls: u32,
}

impl Spinner {
    /// Each poll takes a cache line from the thread that is watched, hence the `interval`.
    pub const fn new(interval: Duration, limit: Duration) -> Self {
        Self {
            interval,
            limit,
            since: None,
            polls: 0,
        }
    }

    /// For a thread that expects another to finish something very soon.
    pub const fn brief() -> Self {
        Self::new(Duration::from_nanos(100), Duration::from_micros(100))
    }

    /// For a thread that has done its part of a job, and waits for the last chunks. Waking it would
    /// add to the time of every launch.
    pub const fn patient() -> Self {
        Self::new(Duration::from_nanos(100), Duration::from_micros(500))
    }

    pub fn restart(&mut self) {
        self.since = None;
    }

    /// Waits until the next poll is due, or returns false if it is time to sleep.
    pub fn pause(&mut self) -> bool {
        let now = Instant::now();
        if now - *self.since.get_or_insert(now) > self.limit {
            return false;
        }
        self.polls = self.polls.wrapping_add(1);
        if self.polls.is_multiple_of(16) {
            // The thread that is watched may be waiting for this very core.
            std::thread::yield_now();
        }
        while now.elapsed() < self.interval {
            std::hint::spin_loop();
        }
        true
    }
}
