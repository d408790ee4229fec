//! `OXSYCL_TRACE`: a line on standard error for each thing that happens in the chosen topics.

use crate::base::{environment, writes};
use std::ffi::OsStr;
use std::fmt;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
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
        if $crate::base::trace::enabled($crate::base::trace::Topic::$topic) {
            $crate::base::trace::write($crate::base::trace::Topic::$topic, format_args!($($message)+));
        }
    };
}

/// What `OXSYCL_TRACE` asks for.
#[derive(Debug, Default, PartialEq)]
struct Setting {
    /// A bit for each topic.
    topics: u32,
    timeline: Option<PathBuf>,
}

static SETTING: LazyLock<Setting> =
    LazyLock::new(|| Setting::parse(&environment::trusted("OXSYCL_TRACE").unwrap_or_default()));

#[inline]
pub fn enabled(topic: Topic) -> bool {
    SETTING.topics & (1 << topic as u32) != 0
}

pub fn timeline_path() -> Option<PathBuf> {
    SETTING.timeline.clone()
}

#[cold]
pub fn write(topic: Topic, message: fmt::Arguments<'_>) {
    report(format_args!("{}: {message}", NAMES[topic as usize]));
}

/// Prints a message that no call can return to the user. It makes one write, so that lines from
/// different threads do not interleave.
pub fn report(message: fmt::Arguments<'_>) {
    let line = format!("oxsycl: {message}\n");
    let _ = writes::without_signals(|| std::io::stderr().write_all(line.as_bytes()));
}

impl Setting {
    /// Parses the variable. A file name may hold commas, so after `timeline=` any word that is not
    /// a topic is part of the name.
    fn parse(value: &OsStr) -> Self {
        let (mut topics, mut file) = (0, None::<Vec<u8>>);
        for word in value.as_bytes().split(|&byte| byte == b',') {
            let text = oxsycl_settings::bare(OsStr::from_bytes(word)).to_string_lossy();
            if let Some(named) = topics_named(&text) {
                topics |= named;
            } else if let Some(file) = &mut file {
                file.extend([b",", word].concat());
            } else if let Some(start) = timeline_file(word) {
                file = Some(start.to_vec());
            } else {
                let known = NAMES.join(", ");
                report(format_args!(
                    "OXSYCL_TRACE has no topic {text:?}; use all, any of {known}, or timeline=FILE, separated by commas"
                ));
            }
        }
        let timeline = file.map(|file| oxsycl_settings::path(OsStr::from_bytes(&file)));
        Self { topics, timeline }
    }
}

fn topics_named(word: &str) -> Option<u32> {
    match oxsycl_settings::switch(word) {
        Some(is_on) => Some(if is_on { u32::MAX } else { 0 }),
        None if word.is_empty() => Some(0),
        None if word.eq_ignore_ascii_case("all") => Some(u32::MAX),
        None => NAMES
            .iter()
            .position(|name| name.eq_ignore_ascii_case(word))
            .map(|index| 1 << index),
    }
}

/// What follows `timeline=`.
fn timeline_file(word: &[u8]) -> Option<&[u8]> {
    let (key, rest) = word.split_at(word.iter().position(|&byte| byte == b'=')?);
    key.trim_ascii()
        .eq_ignore_ascii_case(b"timeline")
        .then_some(&rest[1..])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn topics_and_the_timeline_come_in_any_order_and_case() {
        for (typed, topics, timeline) in [
            ("TRUE", u32::MAX, None),
            ("off", 0, None),
            (" Queue , 'cache',", 0b10001, None),
            ("launch, Timeline = \"a b.json\"", 0b10, Some("a b.json")),
            ("timeline=run,1.json,cache", 0b10000, Some("run,1.json")),
        ] {
            let timeline = timeline.map(PathBuf::from);
            assert_eq!(
                Setting::parse(typed.as_ref()),
                Setting { topics, timeline },
                "{typed}"
            );
        }
    }
}
