//! The worker threads, and the streams and jobs that wait for them.
//!
//! A worker is running something, searching (polling for a short while), or parked. Whoever adds
//! work wakes a worker only if too few are searching, so a busy program makes no system calls.
//! The pool's lock is never held with another.
//!
//! A worker that stays parked ends. Otherwise a process whose `main` calls `pthread_exit` would
//! live for ever.

use super::fiber::Depot;
use super::job::Job;
use super::stream::SharedStream;
use super::thread::{self, Cores, Padded, Spinner};
use crate::backend::Priority;
use crate::base::error::Result;
use crate::base::float_mode;
use crate::error;
use parking_lot::{Condvar, Mutex, MutexGuard};
use std::collections::VecDeque;
use std::sync::atomic::Ordering::{Acquire, Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::{Arc, LazyLock};
use std::thread::Thread;
use std::time::{Duration, Instant};

/// A searching worker takes a stream only when two polls in a row have seen it. So a submitter that
/// is about to wait for a short command runs it itself, and one that keeps submitting hands over
/// batches.
const POLL: Duration = Duration::from_micros(1);
/// A worker that has caught up with a submitter lets this much time pass before it takes the next
/// batch. Each batch takes cache lines from the submitter, so tiny ones would slow it down.
const GATHER: Duration = Duration::from_micros(3);
const SEARCH: Duration = Duration::from_micros(500);
const MOVE_INTERVAL: Duration = Duration::from_millis(1);
const LOCK_SPIN: Duration = Duration::from_micros(20);
const RETIRE: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Pool {
    state: Padded<Mutex<State>>,
    summary: Padded<Summary>,
    /// How many threads are asleep until the helpers of their jobs have left.
    owners_asleep: AtomicUsize,
    helper_left: Condvar,
    /// How many of the program's own threads are running chunks of jobs.
    guests: Padded<AtomicUsize>,
    pub depot: Depot,
}

/// What polling threads read in place of the state.
#[derive(Default)]
struct Summary {
    /// The first ready stream's sequence number, or 0.
    front: AtomicU64,
    vacancies: AtomicUsize,
    /// The system refused the last worker that was asked for.
    starved: AtomicBool,
}

#[derive(Default)]
struct State {
    /// The highest priority comes first, and within one priority the oldest.
    ready: VecDeque<Ready>,
    /// How many times a stream has become ready.
    sequence: u64,
    offers: Vec<Offer>,
    /// The workers, by index. A worker that has ended leaves a gap for the next one.
    workers: Vec<Option<Worker>>,
    /// Includes the workers that have been woken but are not running yet.
    searching: usize,
    /// The workers that are not parked.
    awake: usize,
}

/// A stream that has a command to run, and no thread.
struct Ready {
    /// It tells a polling thread whether the first stream is still the one that it saw before.
    sequence: u64,
    priority: Priority,
    stream: Arc<SharedStream>,
}

struct Worker {
    thread: Thread,
    parked: bool,
}

/// The stream, by address, and the number of the command that a job belongs to.
pub type Origin = (usize, u64);

/// The number of a thread of the program's own. Workers have the numbers after it.
pub const GUEST: usize = 0;

struct Offer {
    /// The address of a `Job`, which lives while it is on offer or has helpers.
    address: usize,
    origin: Origin,
    vacancies: usize,
    cores: Cores,
}

impl Pool {
    /// The process's pool. It fails if not even the first worker can start.
    pub fn get() -> Result<&'static Self> {
        static POOL: LazyLock<Pool> = LazyLock::new(Pool::default);
        let pool = &*POOL;
        let mut state = pool.state.0.lock();
        if state.workers.is_empty() {
            super::overflow::install_handler();
            state.ready.reserve(16);
            state.offers.reserve(16);
            pool.spawn(&mut state)
                .map_err(|cause| error!(Runtime, "cannot start a thread for kernels: {cause}"))?;
        }
        Ok(pool)
    }

    pub fn has_ready_streams(&self) -> bool {
        self.summary.0.front.load(Relaxed) != 0
    }

    /// Whether a worker is running a command. It is false if the lock cannot be taken, since the
    /// caller is a signal handler, which may have interrupted the holder.
    pub fn is_working(&self) -> bool {
        let state = self.state.0.try_lock_for(Duration::from_millis(100));
        state.is_some_and(|state| state.awake > state.searching + self.owners_asleep.load(SeqCst))
    }

    /// Tries again to start the workers that the system refused when the work arrived.
    #[inline]
    pub fn retry(&'static self) {
        if self.summary.0.starved.load(Relaxed) {
            self.publish(self.state.0.lock());
        }
    }

    /// Has a worker run the stream, unless a waiting thread gets there first.
    pub fn list(&'static self, stream: Arc<SharedStream>, priority: Priority) {
        let mut state = self.state.0.lock();
        state.sequence += 1;
        let ready = Ready {
            sequence: state.sequence,
            priority,
            stream,
        };
        if state.ready.back().is_none_or(|it| it.priority >= priority) {
            state.ready.push_back(ready);
        } else {
            let place = state.ready.partition_point(|it| it.priority >= priority);
            state.ready.insert(place, ready);
        }
        self.publish(state);
    }

    pub fn unlist(&'static self, stream: &Arc<SharedStream>) {
        let mut state = self.state.0.lock();
        let is_stream = |ready: &Ready| Arc::ptr_eq(&ready.stream, stream);
        if let Some(index) = state.ready.iter().rposition(is_stream) {
            state.ready.remove(index);
            self.publish(state);
        }
    }

    /// Runs the job to its end, with whatever help comes.
    pub fn share(&'static self, job: &Job<'_>, origin: Origin, home: usize) {
        let address = job as *const Job<'_> as usize;
        let mut cores = Cores::default();
        cores.add_own();
        let mut state = self.state.0.lock();
        state.offers.push(Offer {
            address,
            origin,
            vacancies: job.threads() - 1,
            cores,
        });
        self.publish(state);

        self.take_part(job, home);

        let mut state = self.lock_awake();
        state.offers.retain(|offer| offer.address != address);
        self.publish(state);
        let mut spinner = Spinner::patient();
        while job.helpers.load(Acquire) > 0 {
            if !spinner.pause() {
                self.owners_asleep.fetch_add(1, SeqCst);
                let is_shared = |_: &mut State| job.helpers.load(SeqCst) > 0;
                self.helper_left
                    .wait_while(&mut self.state.0.lock(), is_shared);
                self.owners_asleep.fetch_sub(1, SeqCst);
            }
        }
    }

    /// Helps with a job of one of the stream's commands up to sequence number `last`, if such a job
    /// has room for another thread.
    pub fn help(&'static self, (stream, last): Origin) -> bool {
        if self.summary.0.vacancies.load(Relaxed) == 0 {
            return false;
        }
        let mut state = self.lock_awake();
        // If one of the job's threads is on this core already, a worker is a better helper, since
        // it can move to another core.
        let suits = |offer: &Offer| {
            offer.origin.0 == stream && offer.origin.1 <= last && !offer.cores.has_own()
        };
        let Some(job) = state.join(suits) else {
            return false;
        };
        self.publish(state);
        self.work_on(job, GUEST);
        true
    }

    fn take_part(&self, job: &Job<'_>, home: usize) {
        if home != GUEST {
            return job.take_part(thread::home(home));
        }
        self.guests.0.fetch_add(1, Relaxed);
        job.take_part(thread::home(home));
        self.guests.0.fetch_sub(1, Relaxed);
    }

    /// Takes the lock where all of a job's threads want it at once. They would soon fall asleep in
    /// its queue, and then wake one after another, perhaps on other cores.
    fn lock_awake(&self) -> MutexGuard<'_, State> {
        let mut spinner = Spinner::new(Duration::from_nanos(100), LOCK_SPIN);
        loop {
            if let Some(state) = self.state.0.try_lock() {
                return state;
            }
            if !spinner.pause() {
                return self.state.0.lock();
            }
        }
    }

    /// Whether an idle worker would poll on a core that another thread needs.
    fn is_crowded(&self, state: &State) -> bool {
        // One core is left to the thread that submits.
        if state.searching > (thread::count() - 1).max(1) {
            return true;
        }
        let guests = self.guests.0.load(Relaxed);
        guests > 0 && guests + state.awake > thread::count()
    }

    fn work_on(&self, JoinedJob(job): JoinedJob, home: usize) {
        // SAFETY: the owner keeps the job until the count that `State::join` raised falls again.
        unsafe {
            self.take_part(&*job, home);
            (*job).helpers.fetch_sub(1, SeqCst);
        }
        if self.owners_asleep.load(SeqCst) > 0 {
            drop(self.state.0.lock());
            self.helper_left.notify_all();
        }
    }

    /// Shows the state to the polling workers, and wakes more workers if there is more work than
    /// they can take. Each woken worker wakes up to two more when it takes its work, so a large
    /// pool wakes as a tree.
    fn publish(&'static self, mut state: MutexGuard<'_, State>) {
        let vacancies = state.offers.iter().map(|offer| offer.vacancies).sum();
        let front = state.ready.front().map_or(0, |ready| ready.sequence);
        self.summary.0.vacancies.store(vacancies, Relaxed);
        self.summary.0.front.store(front, Relaxed);
        let wanted = (vacancies + state.ready.len()).saturating_sub(state.searching);
        if wanted == 0 {
            return;
        }
        let mut woken = [None, None];
        for slot in woken.iter_mut().take(wanted) {
            let mut workers = state.workers.iter_mut().flatten();
            if let Some(worker) = workers.find(|worker| worker.parked) {
                worker.parked = false;
                *slot = Some(worker.thread.clone());
                state.searching += 1;
                state.awake += 1;
            } else if state.free_index() < thread::count().max(2) {
                // Two even on one core, so that a long kernel does not hold up another queue.
                // If the system has no more threads to give, those there are do the work.
                let refused = self.spawn(&mut state).is_err();
                self.summary.0.starved.store(refused, Relaxed);
            }
        }
        drop(state);
        woken.iter().flatten().for_each(Thread::unpark);
    }

    #[cold]
    fn spawn(&'static self, state: &mut State) -> std::io::Result<()> {
        let index = state.free_index();
        let thread = thread::spawn(index, move || self.work(index))?;
        if index == state.workers.len() {
            state.workers.push(None);
        }
        state.workers[index] = Some(Worker {
            thread,
            parked: false,
        });
        state.searching += 1;
        state.awake += 1;
        Ok(())
    }

    fn work(&'static self, index: usize) {
        let _mode = float_mode::Standard::enter();
        let home = GUEST + 1 + index;
        let mut state = self.state.0.lock();
        let mut may_move = Instant::now();
        loop {
            if let Some(offer) = state.offers.iter().find(|offer| offer.vacancies > 0)
                && offer.cores.has_own()
                && may_move <= Instant::now()
            {
                let cores = offer.cores;
                MutexGuard::unlocked(&mut state, || cores.move_away());
                may_move = Instant::now() + MOVE_INTERVAL;
            }
            let mut served = std::ptr::null();
            if let Some(job) = state.join(|_| true) {
                state.searching -= 1;
                self.publish(state);
                self.work_on(job, home);
            } else if let Some(Ready { stream, .. }) = state.ready.pop_front() {
                state.searching -= 1;
                self.publish(state);
                served = Arc::as_ptr(&stream);
                stream.serve(home);
            } else {
                if !self.is_crowded(&state) {
                    drop(state);
                    let found = self.search();
                    state = self.lock_awake();
                    if found || state.has_work() {
                        continue;
                    }
                }
                state.searching -= 1;
                if !park(&mut state, index) {
                    return;
                }
                continue;
            }
            state = self.lock_awake();
            state.searching += 1;
            let is_served = |ready: &Ready| Arc::as_ptr(&ready.stream) == served;
            if state.ready.front().is_some_and(is_served) && state.ready.len() == 1 {
                MutexGuard::unlocked(&mut state, || Spinner::new(GATHER, GATHER).pause());
            }
        }
    }

    /// Polls until there seems to be work, or until the program seems idle.
    fn search(&self) -> bool {
        let mut spinner = Spinner::new(POLL, SEARCH);
        let mut seen = 0;
        while spinner.pause() {
            let front = self.summary.0.front.load(Relaxed);
            if self.summary.0.vacancies.load(Relaxed) > 0 || (front != 0 && front == seen) {
                return true;
            }
            if front != 0 {
                seen = front;
                spinner.restart();
            }
        }
        false
    }
}

/// Sleeps until the worker is wanted. Returns false if it should end instead.
fn park(state: &mut MutexGuard<'_, State>, index: usize) -> bool {
    if let Some(worker) = &mut state.workers[index] {
        worker.parked = true;
    }
    state.awake -= 1;
    let since = Instant::now();
    while matches!(state.workers[index], Some(Worker { parked: true, .. })) {
        let Some(left) = RETIRE.checked_sub(since.elapsed()) else {
            state.workers[index] = None;
            return false;
        };
        MutexGuard::unlocked(state, || std::thread::park_timeout(left));
    }
    true
}

/// A job that counts the holder among its helpers.
struct JoinedJob(*const Job<'static>);

impl State {
    fn free_index(&self) -> usize {
        let gap = self.workers.iter().position(Option::is_none);
        gap.unwrap_or(self.workers.len())
    }

    fn has_work(&self) -> bool {
        !self.ready.is_empty() || self.offers.iter().any(|offer| offer.vacancies > 0)
    }

    fn join(&mut self, wanted: impl Fn(&Offer) -> bool) -> Option<JoinedJob> {
        let mut offers = self.offers.iter_mut();
        let offer = offers.find(|offer| offer.vacancies > 0 && wanted(offer))?;
        offer.vacancies -= 1;
        offer.cores.add_own();
        let job = offer.address as *const Job<'static>;
        // SAFETY: the job is on offer, and its owner needs this state's lock to withdraw it.
        unsafe { (*job).helpers.fetch_add(1, Relaxed) };
        Some(JoinedJob(job))
    }
}
