//! Runs a link's jobs on several threads, within the limits that the user has set.
//!
//! Under make's job server the process owns one job, and each further thread needs a token.

use crate::cleanup::Token;
use jobserver::Client;
use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::RecvTimeoutError::Timeout;
use std::sync::{OnceLock, mpsc};
use std::thread;
use std::time::Duration;

/// How often make is asked for a token, while it has none to give.
const PAUSE: Duration = Duration::from_millis(20);
static SERVER: OnceLock<Client> = OnceLock::new();

/// Finds the job server that `MAKEFLAGS` names, if this process can reach it.
///
/// # Safety
/// The process must not have opened a file yet. Make may name descriptors that it did not pass on,
/// and that file could have one of their numbers.
pub unsafe fn connect() {
    // SAFETY: the caller's promise.
    if let Ok(client) = unsafe { Client::from_env_ext(true) }.client {
        _ = SERVER.set(client);
    }
}

/// Calls `job` with each number below `count`. The default limit is the number of cores.
pub fn run(limit: Option<NonZeroUsize>, count: usize, job: &(dyn Fn(usize) + Sync)) {
    let limit = limit.or_else(|| thread::available_parallelism().ok());
    let helpers = limit.map_or(1, usize::from).min(count).saturating_sub(1);
    let next = AtomicUsize::new(0);
    let work = || {
        let numbers = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        numbers.take_while(|&number| number < count).for_each(job);
    };
    thread::scope(|scope| {
        // If no thread can be started, the others do its share.
        let help = move |token: Option<Token>| {
            _ = thread::Builder::new().spawn_scoped(scope, move || {
                work();
                drop(token);
            });
        };
        let (finish, finished) = mpsc::channel::<()>();
        match SERVER.get().filter(|_| helpers > 0) {
            None => (0..helpers).for_each(|_| help(None)),
            Some(server) => {
                let wait_for_token = move || loop {
                    let token = Token::take(server);
                    if token.is_some() || finished.recv_timeout(PAUSE) != Err(Timeout) {
                        return token;
                    }
                };
                let tokens = std::iter::from_fn(wait_for_token).take(helpers);
                let start_helpers = move || tokens.map(Some).for_each(help);
                _ = thread::Builder::new().spawn_scoped(scope, start_helpers);
            }
        }
        work();
        drop(finish);
    });
}
