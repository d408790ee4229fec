//! The messages that a source asks for with `#warning` or `#pragma message`. Device passes print
//! these and no other warnings, since a build may learn its targets from them.

use crate::log;
use anyhow::Result;
use std::collections::BTreeSet;

/// Flags that make each message one plain line, which ends in the name of its option.
pub const FLAGS: [&str; 8] = [
    "-Wno-error",
    "-Wno-error=#warnings",
    "-Wno-error=#pragma-messages",
    "-fno-color-diagnostics",
    "-fno-caret-diagnostics",
    "-fdiagnostics-show-option",
    "-fdiagnostics-show-category=none",
    "-fmessage-length=0",
];

fn messages(log: &str) -> impl Iterator<Item = &str> {
    log.lines()
        .filter(|line| line.ends_with("[-W#warnings]") || line.ends_with("[-W#pragma-messages]"))
}

/// Prints once each message of the device passes that the host pass does not print itself.
/// `host_log` preprocesses the source again, so it is called only if there is a message.
pub fn print<'a>(
    device_logs: impl IntoIterator<Item = &'a str>,
    host_log: impl FnOnce() -> Result<String>,
) {
    let found: Vec<_> = device_logs.into_iter().flat_map(messages).collect();
    if found.is_empty() {
        return;
    }
    // If that fails, so will the host pass, which then says why.
    let host_log = host_log().unwrap_or_default();
    let mut printed: BTreeSet<_> = messages(&host_log).collect();
    for message in found {
        if printed.insert(message) {
            log::write(&format!("{message}\n"));
        }
    }
}
