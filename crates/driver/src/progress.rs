//! Shows how far a slow link has got, on one line of the terminal that is erased at the end.

use std::io::{IsTerminal, Write, stderr};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

/// A link that is done sooner shows nothing.
const PATIENCE: Duration = Duration::from_secs(3);
const TICK: Duration = Duration::from_millis(250);
const ERASE_LINE: &str = "\r\x1b[K";

struct Line {
    stage: String,
    done: usize,
    count: usize,
    is_shown: bool,
}

static LINE: Mutex<Line> = Mutex::new(Line {
    stage: String::new(),
    done: 0,
    count: 0,
    is_shown: false,
});

fn line() -> MutexGuard<'static, Line> {
    LINE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Erases the line, and keeps it away while `print` runs.
pub fn make_way(print: impl FnOnce()) {
    let mut line = line();
    if std::mem::take(&mut line.is_shown) {
        _ = stderr().write_all(ERASE_LINE.as_bytes());
    }
    print();
}

/// Keeps the line up to date for as long as it exists.
pub struct Progress(Option<(Sender<()>, JoinHandle<()>)>);

impl Progress {
    /// Gives `None` unless the standard error stream is a terminal that can erase a line.
    pub fn on_terminal() -> Option<Self> {
        if !stderr().is_terminal() || std::env::var_os("TERM").is_some_and(|name| name == "dumb") {
            return None;
        }
        let (start, (stop, stopped)) = (Instant::now(), mpsc::channel());
        let tick = move || {
            let mut pause = PATIENCE;
            while stopped.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
                draw(start.elapsed());
                pause = TICK;
            }
        };
        let ticker = std::thread::Builder::new().spawn(tick).ok()?;
        Some(Self(Some((stop, ticker))))
    }

    pub fn begin(&self, stage: &str, count: usize) {
        let mut line = line();
        (line.stage, line.done, line.count) = (stage.to_owned(), 0, count);
    }

    pub fn advance(&self) {
        line().done += 1;
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if let Some((stop, ticker)) = self.0.take() {
            drop(stop);
            _ = ticker.join();
        }
        make_way(|| {});
    }
}

fn draw(elapsed: Duration) {
    // A job in the background would write over what the user types, or be stopped for trying.
    // SAFETY: neither call touches memory.
    let (foreground, own) = unsafe { (libc::tcgetpgrp(libc::STDERR_FILENO), libc::getpgrp()) };
    if foreground > 0 && foreground != own {
        return;
    }
    let mut line = line();
    let (stage, done, count, seconds) = (&line.stage, line.done, line.count, elapsed.as_secs());
    let text = format!("{ERASE_LINE}oxsycl-c++: {stage}: {done} of {count} done, {seconds} s");
    line.is_shown = stderr().write_all(text.as_bytes()).is_ok();
}
