//! Turns the assertions that a stream's kernels fail into errors of its waits.
//!
//! Each launch of a kernel that can fail gets a failure word of its own in host memory (see
//! [`Entry::assertions`](crate::backend::Entry::assertions)). A wait reads the words of the
//! launches that it covers, which costs no call to the driver.

use super::ring::Ring;
use crate::backend::{Copy2d, Stream};
use crate::base::error::{Error, Result, merged};
use crate::error;
use crate::platform::{Block, BlockPool};
use parking_lot::Mutex;
use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

const WORD: usize = size_of::<u32>();

/// Dropping it gives up the words, so the stream's work must have ended by then.
pub struct Failures {
    /// Whether there may be something to report. Other streams' waits take no lock.
    is_watching: AtomicBool,
    state: Mutex<State>,
    pool: Arc<BlockPool>,
}

#[derive(Default)]
struct State {
    words: Ring,
    /// The launches whose words have not been read, oldest first.
    unread: VecDeque<Watched>,
    /// Failures that were read before a wait asked for them, with their sequence numbers.
    unreported: VecDeque<(u64, Error)>,
    /// The word of a device that cannot write to host memory.
    on_device: Option<Block>,
}

struct Watched {
    number: u64,
    word: usize,
    messages: Arc<[String]>,
}

/// Where the launches of one command report: its stream's failures, and its sequence number.
#[derive(Clone, Copy)]
pub struct Reporter<'a>(pub &'a Failures, pub u64);

impl Watched {
    /// The launch must have ended.
    fn failure(self) -> Option<(u64, Error)> {
        // SAFETY: the ring keeps the word until it has been read, and no kernel uses it any more.
        let word = unsafe { (self.word as *const u32).read_volatile() };
        let message = self.messages.get((word as usize).checked_sub(1)?);
        let message = message.map_or("a kernel wrote outside its memory", String::as_str);
        Some((self.number, error!(Kernel, "{message}")))
    }
}

impl Failures {
    pub fn new(pool: &Arc<BlockPool>) -> Self {
        Self {
            is_watching: AtomicBool::new(false),
            state: Mutex::default(),
            pool: pool.clone(),
        }
    }

    /// Adds to the outcome of a wait the failures of the commands up to `number`, which have ended.
    /// Each is reported once.
    #[inline]
    pub fn add_to(&self, waited: Result<()>, number: u64) -> Result<()> {
        match self.is_watching.load(Relaxed) {
            true => merged(self.take(number), waited),
            false => waited,
        }
    }

    #[inline(never)]
    fn take(&self, number: u64) -> Result<()> {
        let State {
            unread, unreported, ..
        } = &mut *self.state.lock();
        while let Some(launch) = unread.pop_front_if(|launch| launch.number <= number) {
            unreported.extend(launch.failure());
        }
        let count = unreported.partition_point(|(at, _)| *at <= number);
        let errors = unreported.drain(..count).map(|(_, error)| Err(error));
        let outcome = errors.fold(Ok(()), merged);
        (self.is_watching).store(!unread.is_empty() || !unreported.is_empty(), Relaxed);
        outcome
    }
}

impl Reporter<'_> {
    /// Calls `launch` with the address of a failure word. `messages` are those of its kernel.
    pub fn watch(
        self,
        stream: &dyn Stream,
        messages: &Arc<[String]>,
        launch: impl FnOnce(usize) -> Result<()>,
    ) -> Result<()> {
        let (Self(failures, number), pool) = (self, &self.0.pool);
        let mut state = failures.state.lock();
        let State {
            words,
            unread,
            unreported,
            on_device,
        } = &mut *state;
        let word = words.take(pool, stream, WORD, |ended| {
            while let Some(launch) = unread.pop_front_if(|launch| ended.contains(&launch.word)) {
                unreported.extend(launch.failure());
            }
        })?;
        // SAFETY: the word is aligned, and only this launch uses it.
        unsafe { (word as *mut u32).write_volatile(0) };
        let messages = messages.clone();
        unread.push_back(Watched {
            number,
            word,
            messages,
        });
        failures.is_watching.store(true, Relaxed);
        if pool.pinned().is_some() {
            drop(state);
            return launch(word);
        }
        let address = match on_device {
            Some(block) => block.address,
            None => on_device.insert(Block::on_device(pool, WORD, 0)?).address,
        };
        drop(state);
        // SAFETY: both words live as long as the stream's work.
        unsafe { stream.fill(address, &[0; WORD], 1)? };
        launch(address)?;
        // SAFETY: as above.
        unsafe { stream.copy(&Copy2d::contiguous(word, address, WORD)) }
    }
}
