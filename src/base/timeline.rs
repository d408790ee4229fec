//! `OXSYCL_TRACE=timeline=FILE`: what ran when, in the JSON trace format that Perfetto opens.
//!
//! Each record overwrites the closing bracket and adds a new one, so the file is whole even if the
//! program crashes.

use crate::base::{clock, trace, writes};
use parking_lot::Mutex;
use serde_json::{Value, json};
use std::fmt::Display;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// The file, and where its closing bracket is.
static FILE: LazyLock<Option<Mutex<(File, u64)>>> = LazyLock::new(|| {
    let path = trace::timeline_path()?;
    open(Path::new(&path))
        .inspect_err(|error| {
            trace::report(format_args!(
                "the timeline {} cannot be written: {error}",
                path.display()
            ))
        })
        .ok()
});

fn open(path: &Path) -> std::io::Result<Mutex<(File, u64)>> {
    let first = json!({"ph": "M", "name": "process_name", "pid": std::process::id(), "args": {"name": "oxSYCL"}});
    let text = format!("[{first}]");
    let file = File::create(path)?;
    writes::without_signals(|| file.write_all_at(text.as_bytes(), 0))?;
    Ok(Mutex::new((file, text.len() as u64 - 1)))
}

#[inline]
pub fn enabled() -> bool {
    FILE.is_some()
}

fn write(record: &Value) {
    let Some(file) = &*FILE else { return };
    let (text, (file, end)) = (format!(",\n{record}]"), &mut *file.lock());
    match writes::without_signals(|| file.write_all_at(text.as_bytes(), *end)) {
        Ok(()) => *end += text.len() as u64 - 1,
        Err(error) => {
            // Part of the record may have been written over the closing bracket.
            let _ = writes::without_signals(|| {
                file.write_all_at(b"]", *end)
                    .and_then(|()| file.set_len(*end + 1))
            });
            static ONCE: std::sync::Once = std::sync::Once::new();
            ONCE.call_once(|| trace::report(format_args!("the timeline is incomplete: {error}")));
        }
    }
}

/// A row of the timeline.
#[derive(Clone, Copy)]
pub struct Track(u64);

impl Track {
    pub fn new(name: impl Display) -> Self {
        /// Track ids start above every possible thread id, because each thread is a track too.
        static NEXT: AtomicU64 = AtomicU64::new(1 << 23);
        let id = NEXT.fetch_add(1, Relaxed);
        write(
            &json!({"ph": "M", "name": "thread_name", "pid": std::process::id(), "tid": id, "args": {"name": name.to_string()}}),
        );
        Self(id)
    }

    /// Adds an interval to the track. The times come from [`clock`].
    pub fn record(self, category: &str, name: &str, start: u64, end: u64) {
        let microseconds = |nanoseconds: u64| nanoseconds as f64 / 1e3;
        write(&json!({
            "ph": "X", "cat": category, "name": name, "pid": std::process::id(), "tid": self.0,
            "ts": microseconds(start), "dur": microseconds(end.saturating_sub(start)),
        }));
    }
}

/// An interval on the calling thread's track, which ends when this is dropped.
pub struct Span {
    category: &'static str,
    name: String,
    start: u64,
}

#[inline]
pub fn span<N: Display>(category: &'static str, name: impl FnOnce() -> N) -> Option<Span> {
    enabled().then(|| Span {
        category,
        name: name().to_string(),
        start: clock::now(),
    })
}

impl Drop for Span {
    fn drop(&mut self) {
        // SAFETY: the call has no preconditions.
        let thread = Track(unsafe { libc::gettid() } as u64);
        thread.record(self.category, &self.name, self.start, clock::now());
    }
}
