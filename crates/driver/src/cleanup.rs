//! Temporary folders, unfinished outputs, running tools and make's tokens, none of which may outlive
//! a signal that stops the compiler.
//!
//! Each is listed while it exists. On a signal, one thread ends the tools, removes the files and
//! then lets the signal end the process. Any other thread stops at its next use of the list.

use anyhow::{Context, Result};
use jobserver::{Acquired, Client};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

/// How long tools get to end after a signal, before their folders are removed anyway.
const GRACE: Duration = Duration::from_secs(2);

struct Live {
    paths: Vec<PathBuf>,
    tools: Vec<u32>,
    tokens: Vec<Acquired>,
}

static LIVE: Mutex<Live> = Mutex::new(Live {
    paths: Vec::new(),
    tools: Vec::new(),
    tokens: Vec::new(),
});
static TOOL_ENDED: Condvar = Condvar::new();
/// The signal handler sets this, so it is set before the failure of an interrupted tool is seen.
static STOPPING: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

fn lock() -> MutexGuard<'static, Live> {
    LIVE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Locks the list. After a signal, this never returns.
fn live() -> MutexGuard<'static, Live> {
    let live = lock();
    if STOPPING.load(Ordering::SeqCst) {
        drop(live);
        loop {
            std::thread::park();
        }
    }
    live
}

/// Starts to watch for signals. Those that the caller has ignored, as `nohup` does, stay ignored.
pub fn watch_signals() -> Result<()> {
    let watched = [SIGHUP, SIGINT, SIGTERM];
    let watched = Vec::from_iter(watched.into_iter().filter(|&signal| !is_ignored(signal)));
    let mut signals = signal_hook::iterator::Signals::new(&watched)?;
    for signal in watched {
        signal_hook::flag::register(signal, Arc::clone(&STOPPING))?;
    }
    std::thread::Builder::new().spawn(move || signals.forever().for_each(stop))?;
    Ok(())
}

fn is_ignored(signal: i32) -> bool {
    // SAFETY: all zeros is a valid `sigaction`, and with no new action the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}

fn stop(signal: i32) {
    STOPPING.store(true, Ordering::SeqCst);
    let live = lock();
    for &tool in &live.tools {
        // SAFETY: the call touches no memory, and the id is that of a child of this process.
        unsafe { libc::kill(tool.cast_signed(), signal) };
    }
    let waited = TOOL_ENDED.wait_timeout_while(live, GRACE, |live| !live.tools.is_empty());
    let (mut live, _) = waited.unwrap_or_else(PoisonError::into_inner);
    live.tokens.clear();
    for path in &live.paths {
        // Another thread may still add a file to a folder, which fails one attempt.
        _ = (0..10).find(|_| remove(path).is_ok());
    }
    _ = signal_hook::low_level::emulate_default_handler(signal);
}

fn remove(path: &Path) -> io::Result<()> {
    match path.is_dir() {
        true => std::fs::remove_dir_all(path),
        false => std::fs::remove_file(path),
    }
}

fn forget(live: &mut Live, path: &Path) {
    live.paths.retain(|other| other != path);
}

/// Runs a tool to its end, and gives what it wrote to the streams that are piped.
pub fn run(command: &mut Command) -> io::Result<Output> {
    let child = {
        let mut live = live();
        let child = command.spawn()?;
        live.tools.push(child.id());
        child
    };
    let id = child.id();
    let output = child.wait_with_output();
    lock().tools.retain(|&other| other != id);
    TOOL_ENDED.notify_all();
    drop(live());
    output
}

/// Does short work that a signal must not cut off halfway.
pub fn without_interruption(work: &dyn Fn()) {
    let _live = live();
    work();
}

/// The right to run one more job, which goes back to make when this is dropped.
pub struct Token(());

impl Token {
    /// Takes one if it is free. It does not wait, since a thread that waited could take back a token
    /// that a signal has just returned.
    pub fn take(server: &Client) -> Option<Self> {
        let mut live = live();
        live.tokens.push(server.try_acquire().ok()??);
        Some(Self(()))
    }
}

impl Drop for Token {
    fn drop(&mut self) {
        lock().tokens.pop();
    }
}

/// A temporary folder, which is removed when this is dropped.
pub struct Scratch(PathBuf);

impl Scratch {
    pub fn new() -> Result<Self> {
        // As in GCC, a TMPDIR that names no folder is passed over.
        let root = Some(std::env::temp_dir()).filter(|root| root.is_dir());
        let mut live = live();
        let folder = tempfile::Builder::new()
            .prefix("oxsycl-")
            .tempdir_in(root.unwrap_or_else(|| "/tmp".into()))
            .context("cannot make a temporary folder; check TMPDIR")?
            .keep();
        live.paths.push(folder.clone());
        Ok(Self(folder))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let mut live = live();
        _ = remove(&self.0);
        forget(&mut live, &self.0);
    }
}

/// An output file that a signal removes for as long as this exists.
pub struct Unfinished(PathBuf);

impl Unfinished {
    /// Gives `None` for a device or a pipe, which is not the compiler's to remove.
    pub fn new(file: &Path) -> Option<Self> {
        (file.is_file() && !file.is_symlink() || file.symlink_metadata().is_err()).then(|| {
            live().paths.push(file.to_owned());
            Self(file.to_owned())
        })
    }
}

impl Drop for Unfinished {
    fn drop(&mut self) {
        forget(&mut live(), &self.0);
    }
}
