//! `OXSYCL_TRACE`: a line on standard error for each thing that happens in the chosen topics.

use std::ffi::OsStr;
use std::fmt;
use std::io::Write;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::PathBuf;
use std::sync::LazyLock;

#[derive(Clone, Copy)]
pub enum Topic {
    Queue,
    Launch,
    Transfer,
    Program,
    Cache,
}

const NAMES: [&str; 5] = ["queue", "launch", "transfer", "program", "cache"];

/// `trace!(Cache, "hit {key}")`
#[macro_export]
macro_rules! trace {
    ($topic:ident, $($message:tt)+) => {
        if $crate::trace::enabled($crate::trace::Topic::$topic) {
            $crate::trace::write($crate::trace::Topic::$topic, format_args!($($message)+));
        }
    };
}

#[inline]
pub fn enabled(topic: Topic) -> bool {
    static TOPICS: LazyLock<u32> = LazyLock::new(|| parse(&setting().0));
    *TOPICS & (1 << topic as u32) != 0
}

/// The topics, and the path after `timeline=`, which comes last so that it may hold commas.
fn setting() -> (String, Option<PathBuf>) {
    const KEY: &[u8] = b"timeline=";
    let setting = crate::environment::trusted("OXSYCL_TRACE")
        .unwrap_or_default()
        .into_vec();
    let at = setting.windows(KEY.len()).position(|word| word == KEY);
    let path = at.map(|at| OsStr::from_bytes(&setting[at + KEY.len()..]).into());
    (
        String::from_utf8_lossy(&setting[..at.unwrap_or(setting.len())]).into_owned(),
        path,
    )
}

pub fn timeline_path() -> Option<PathBuf> {
    setting().1
}

#[cold]
pub fn write(topic: Topic, message: fmt::Arguments<'_>) {
    report(format_args!("{}: {message}", NAMES[topic as usize]));
}

/// Tells the user what no call can return. One write, so that threads' lines do not interleave.
pub fn report(message: fmt::Arguments<'_>) {
    let _ = std::io::stderr().write_all(format!("oxsycl: {message}\n").as_bytes());
}

fn parse(setting: &str) -> u32 {
    let topics = |word: &str| match word {
        "" | "0" => 0,
        "1" | "all" => u32::MAX,
        _ => match NAMES.iter().position(|name| *name == word) {
            Some(index) => 1 << index,
            None => {
                let known = NAMES.join(", ");
                report(format_args!(
                    "OXSYCL_TRACE has no topic \"{word}\"; use all, any of {known}, or timeline=FILE"
                ));
                0
            }
        },
    };
    let setting = setting.to_lowercase();
    setting
        .split(',')
        .fold(0, |all, word| all | topics(word.trim()))
}
