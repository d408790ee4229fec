//! In-order streams. Whichever thread holds a stream's [`Claim`] runs its commands.

use super::super::{Copy2d, Fill2d, Kernel, Launch, NativeEvent, Priority, Stream, Variables};
use super::backlog::{Backlog, Batch};
use super::command::{Command, Executor, Run};
use super::job::Cursor;
use super::pool::{GUEST, Pool};
use super::program::CpuKernel;
use super::thread::{self, Padded, Spinner};
use super::timeline::Timeline;
use crate::base::error::Result;
use crate::base::{float_mode, trace};
use crate::error;
use crate::process::signal;
use parking_lot::{Mutex, MutexGuard};
use std::any::Any;
use std::cell::Cell;
use std::ptr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

/// How long a waiting thread sleeps before it checks that its command can still finish.
const STUCK_CHECK_INTERVAL: Duration = Duration::from_millis(250);

pub struct CpuStream(Arc<SharedStream>);

/// What a stream shares with its events and with the threads that run it.
pub struct SharedStream {
    pool: &'static Pool,
    priority: Priority,
    variables: OnceLock<Arc<dyn Variables>>,
    submissions: Padded<Submissions>,
    timeline: Padded<Timeline>,
}

struct Submissions {
    inbox: Mutex<Inbox>,
    /// These two change only under the lock.
    submitted: AtomicU64,
    /// The stream has a command that can run, and nobody holds the claim.
    ready: AtomicBool,
}

struct Inbox {
    backlog: Backlog<Command>,
    claim: Option<Box<Claim>>,
    /// The next command waits for an event that is not complete.
    blocked: bool,
}

struct Claim {
    /// These commands come before those in the backlog.
    batch: Batch<Command>,
    cursors: Box<[Cursor]>,
}

/// A native event, which completes with the stream's command of this sequence number.
pub struct CpuEvent {
    stream: Arc<SharedStream>,
    number: u64,
    time: AtomicU64,
}

/// A command that has run, and whose kernel object this thread is destroying.
struct Disposal<'a> {
    stream: &'a Arc<SharedStream>,
    number: u64,
    claim: Cell<Option<Box<Claim>>>,
}

thread_local! {
    static DISPOSAL: Cell<*const Disposal<'static>> = const { Cell::new(ptr::null()) };
}

impl CpuStream {
    pub fn new(priority: Priority) -> Result<Self> {
        let claim = Claim {
            batch: Batch::new(),
            cursors: (0..thread::count()).map(|_| Cursor::default()).collect(),
        };
        Ok(Self(Arc::new(SharedStream {
            pool: Pool::get()?,
            priority,
            variables: OnceLock::new(),
            submissions: Padded(Submissions {
                inbox: Mutex::new(Inbox {
                    backlog: Backlog::new(),
                    claim: Some(Box::new(claim)),
                    blocked: false,
                }),
                submitted: AtomicU64::new(0),
                ready: AtomicBool::new(false),
            }),
            timeline: Padded(Timeline::new()),
        })))
    }

    #[inline(always)]
    fn push(&self, command: impl FnOnce() -> Command) -> Result<()> {
        let stream = &self.0;
        let mut inbox = stream.submissions.0.inbox.lock();
        inbox.backlog.push(command)?;
        let submitted = &stream.submissions.0.submitted;
        submitted.store(submitted.load(Relaxed) + 1, Release);
        stream.offer(inbox);
        Ok(())
    }

    fn submitted(&self) -> u64 {
        self.0.submissions.0.submitted.load(Acquire)
    }
}

impl Stream for CpuStream {
    unsafe fn launch(&self, kernel: &Arc<dyn Kernel>, launch: &mut Launch) -> Result<()> {
        let code = CpuKernel::of(kernel)?;
        self.push(|| Command::Run(Run::new(kernel, code, launch)))
    }

    unsafe fn copy(&self, copy: &Copy2d) -> Result<()> {
        self.push(|| Command::Copy(*copy))
    }

    unsafe fn fill(&self, destination: usize, pattern: &[u8], count: usize) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.fill_rows(&Fill2d::contiguous(destination, pattern, count)) }
    }

    unsafe fn fill_rows(&self, fill: &Fill2d<'_>) -> Result<()> {
        self.push(|| Command::Fill {
            destination: fill.destination,
            pattern: fill.pattern.into(),
            count: fill.count,
            rows: fill.rows,
            pitch: fill.pitch,
        })
    }

    fn use_variables(&self, variables: Arc<dyn Variables>) {
        _ = self.0.variables.set(variables);
    }

    fn record_event(&self, timed: bool) -> Result<Arc<dyn NativeEvent>> {
        let event = Arc::new(CpuEvent {
            stream: self.0.clone(),
            number: self.submitted() + u64::from(timed),
            time: AtomicU64::new(0),
        });
        if timed {
            self.push(|| Command::RecordTime(event.clone()))?;
        }
        Ok(event)
    }

    fn wait_for_event(&self, event: &Arc<dyn NativeEvent>) -> Result<()> {
        let event: Arc<dyn Any + Send + Sync> = event.clone();
        let event = event
            .downcast::<CpuEvent>()
            .map_err(|_| error!(BackendMismatch, "the event is not the native CPU's"))?;
        if !event.is_reached() {
            self.push(|| Command::WaitFor(event))?;
        }
        Ok(())
    }

    fn finish(&self) -> Result<()> {
        self.0.wait(self.submitted())
    }
}

impl CpuEvent {
    fn is_reached(&self) -> bool {
        self.stream.timeline.0.has_reached(self.number)
    }

    pub fn record_time(&self) {
        self.time.store(crate::base::clock::now(), Relaxed);
    }
}

impl NativeEvent for CpuEvent {
    fn is_complete(&self) -> Result<bool> {
        self.stream.pool.retry();
        Ok(self.is_reached())
    }

    fn wait(&self) -> Result<()> {
        self.stream.wait(self.number)
    }

    fn time(&self) -> Result<u64> {
        Ok(self.time.load(Relaxed))
    }
}

impl SharedStream {
    /// Lists the stream with the pool if it has just become ready.
    #[inline]
    fn offer(self: &Arc<Self>, inbox: MutexGuard<'_, Inbox>) {
        let ready = &self.submissions.0.ready;
        if let Some(claim) = &inbox.claim
            && !ready.load(Relaxed)
            && !inbox.blocked
            && !(inbox.backlog.is_empty() && claim.batch.is_empty())
        {
            ready.store(true, Relaxed);
            drop(inbox);
            self.pool.list(self.clone(), self.priority);
        }
    }

    fn claim(&self) -> Option<Box<Claim>> {
        let Submissions { inbox, ready, .. } = &self.submissions.0;
        let mut inbox = inbox.lock();
        let mut claim = inbox.claim.take_if(|_| ready.load(Relaxed))?;
        ready.store(false, Relaxed);
        if claim.batch.is_empty() {
            inbox.backlog.refill(&mut claim.batch);
        }
        Some(claim)
    }

    fn release(self: &Arc<Self>, claim: Box<Claim>, blocked: bool) {
        let mut inbox = self.submissions.0.inbox.lock();
        inbox.claim = Some(claim);
        inbox.blocked = blocked;
        self.offer(inbox);
    }

    pub fn unblock(self: &Arc<Self>) {
        let mut inbox = self.submissions.0.inbox.lock();
        inbox.blocked = false;
        self.offer(inbox);
    }

    /// Runs a batch of the stream's commands on a worker, unless another thread has the claim.
    pub fn serve(self: Arc<Self>, home: usize) {
        if let Some(claim) = self.claim() {
            self.run(claim, u64::MAX, home);
        }
    }

    /// Runs the commands of one batch, up to number `last`.
    fn run(self: &Arc<Self>, mut claim: Box<Claim>, last: u64, home: usize) {
        let timeline = &self.timeline.0;
        let first = timeline.completed() + 1;
        for number in first..=last {
            let Claim { batch, cursors } = &mut *claim;
            let Some(command) = batch.front() else { break };
            if let Command::WaitFor(event) = command
                && !event.is_reached()
            {
                let event = event.clone();
                self.release(claim, true);
                return event.stream.timeline.0.unblock_at(event.number, self);
            }
            let executor = Executor {
                pool: self.pool,
                variables: &self.variables,
                origin: (Arc::as_ptr(self) as usize, number),
                cursors,
                home,
            };
            // SAFETY: promised to the method of `Stream` that added the command.
            if let Err(error) = unsafe { command.execute(&executor) } {
                timeline.fail(number, error);
            }
            if command.needs_drop() {
                let command = batch.pop_front();
                match self.dispose(command, number, claim) {
                    Some(kept) => claim = kept,
                    None => return,
                }
            } else {
                // Moving it out to drop it would be much of a small kernel's cost.
                std::mem::forget(batch.pop_front());
            }
            timeline.complete(number);
            // A worker takes turns among the streams that have no thread of their own.
            if last == u64::MAX && number - first >= 64 && self.pool.has_ready_streams() {
                break;
            }
        }
        self.release(claim, false);
    }

    /// Destroys a command. Returns the claim, unless a destructor had to give it up to wait.
    #[inline]
    fn dispose(
        self: &Arc<Self>,
        command: Option<Command>,
        number: u64,
        claim: Box<Claim>,
    ) -> Option<Box<Claim>> {
        let disposal = Disposal {
            stream: self,
            number,
            claim: Cell::new(Some(claim)),
        };
        DISPOSAL.with(|current| {
            let outer = current.replace((&raw const disposal).cast());
            drop(command);
            current.set(outer);
        });
        disposal.claim.take()
    }

    fn wait(self: &Arc<Self>, number: u64) -> Result<()> {
        if !self.timeline.0.has_reached(number) {
            // A destructor that waits may be waiting for its own command, or for one behind it.
            // SAFETY: `dispose` points this at its local only while that lives.
            if let Some(disposal) = unsafe { DISPOSAL.get().as_ref() }
                && let Some(claim) = disposal.claim.take()
            {
                disposal.stream.timeline.0.complete(disposal.number);
                disposal.stream.release(claim, false);
            }
            self.help_until(number);
        }
        self.timeline.0.take_failure(number)
    }

    /// Waits for a command, and helps to run the commands up to it. It runs nothing else, since
    /// other work might take any length of time, or depend on this thread.
    fn help_until(self: &Arc<Self>, number: u64) {
        let helps = thread::has_room_for_kernels();
        let _mode = float_mode::Standard::enter();
        let mut spinner = Spinner::brief();
        while !self.timeline.0.has_reached(number) {
            if helps
                && self.submissions.0.ready.load(Relaxed)
                && let Some(claim) = self.claim()
            {
                self.pool.unlist(self);
                self.run(claim, number, GUEST);
                spinner.restart();
            } else if helps && self.pool.help((Arc::as_ptr(self) as usize, number)) {
                spinner = Spinner::patient();
            } else if !spinner.pause()
                && !self.timeline.0.sleep_until(number, STUCK_CHECK_INTERVAL)
                && self.is_stuck(number)
            {
                return trace::report(format_args!(
                    "a signal handler waits for a kernel that the signal interrupted; that kernel \
                     and the commands behind it do not finish"
                ));
            }
        }
    }

    /// Whether this thread is in a signal handler, and no other can finish the command for it.
    #[cold]
    fn is_stuck(&self, number: u64) -> bool {
        if signal::in_handler() {
            return !self.pool.is_working() && !self.timeline.0.has_reached(number);
        }
        self.pool.retry();
        false
    }
}
