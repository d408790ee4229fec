//! Parses the values of environment variables, for both the runtime and the compiler.
//!
//! Parsing is lenient, because a value from a Dockerfile, an `.env` file or a script written on
//! Windows passes through no Unix shell. It may still have its quotes, its `~` and a carriage
//! return.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::fmt;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

/// Shows a line to the user.
pub type Report = fn(fmt::Arguments<'_>);

/// The value without the white space and the pair of quotes around it.
pub fn bare(value: &OsStr) -> &OsStr {
    OsStr::from_bytes(match value.as_bytes().trim_ascii() {
        [open @ (b'"' | b'\''), inner @ .., close] if open == close && !inner.contains(open) => {
            inner.trim_ascii()
        }
        plain => plain,
    })
}

/// The variable's [`bare`] value. An empty one counts as unset.
pub fn variable(name: &str) -> Option<OsString> {
    let value = std::env::var_os(name)?;
    Some(bare(&value).to_owned()).filter(|value| !value.is_empty())
}

pub fn is_privileged() -> bool {
    // SAFETY: the call has no preconditions.
    unsafe { libc::getauxval(libc::AT_SECURE) != 0 }
}

/// Reads a variable that names files to write or code to run. A setuid or setgid program must not
/// take those from its caller, so there it returns `None`, as it does for an unset or empty
/// variable.
pub fn trusted(name: &str) -> Option<OsString> {
    variable(name).filter(|_| !is_privileged())
}

/// Reads a [`trusted`] variable that names a folder. A value that no shell has expanded is refused,
/// or `$SCRATCH/cache` would make a folder named `$SCRATCH`.
pub fn folder(name: &str, warn: Report) -> Option<PathBuf> {
    let folder = path(&trusted(name)?);
    let text = folder.to_string_lossy();
    if text.starts_with(['$', '~', '"', '\'']) {
        ignore(name, &text, "a path, as no shell has expanded it", warn);
        return None;
    }
    Some(folder)
}

/// Reads and parses a variable. If `parse` fails, the user gets a warning that quotes `expected`.
pub fn parsed<T>(
    name: &str,
    expected: &str,
    warn: Report,
    parse: impl FnOnce(&str) -> Option<T>,
) -> Option<T> {
    let value = variable(name)?;
    let text = value.to_string_lossy();
    let parsed = parse(&text);
    if parsed.is_none() {
        ignore(name, &text, expected, warn);
    }
    parsed
}

/// Warns about a bad value once, although some variables are read at every build.
fn ignore(name: &str, value: &str, expected: &str, warn: Report) {
    static REPORTED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    let message = format!("{name} is {value:?}, not {expected}; ignoring it");
    if REPORTED
        .lock()
        .is_ok_and(|mut all| all.insert(message.clone()))
    {
        warn(format_args!("{message}"));
    }
}

/// The [`bare`] value, with the home folder in place of a leading `~` or `$HOME`.
pub fn path(value: &OsStr) -> PathBuf {
    let path = Path::new(bare(value));
    let mut homes = ["~", "$HOME", "${HOME}"].into_iter();
    let rest = homes.find_map(|home| path.strip_prefix(home).ok());
    match rest.zip(variable("HOME")) {
        Some((rest, home)) => Path::new(&home).join(rest),
        None => path.to_owned(),
    }
}

/// Whether the word means on or off, in any letter case.
pub fn switch(word: &str) -> Option<bool> {
    match word.to_ascii_lowercase().as_str() {
        "1" | "true" | "on" | "yes" | "y" | "enable" | "enabled" => Some(true),
        "0" | "false" | "off" | "no" | "n" | "disable" | "disabled" | "none" => Some(false),
        _ => None,
    }
}

/// A size such as `4096`, `500 MB` or `1.5GiB`.
pub fn bytes(text: &str) -> Option<u64> {
    // `1.000` is refused, because its point could be a decimal point or a thousands separator.
    let is_ambiguous = text.contains('.') && !text.contains(char::is_alphabetic);
    parse_size::parse_size(text).ok().filter(|_| !is_ambiguous)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_and_white_space_go() {
        for (typed, meant) in [
            (" off\r", "off"),
            ("\"a b\"\r\n", "a b"),
            ("' 4 '", "4"),
            ("\"a\":\"b\"", "\"a\":\"b\""),
            ("it's", "it's"),
            ("\"", "\""),
        ] {
            assert_eq!(bare(typed.as_ref()), meant);
        }
    }

    #[test]
    fn sizes_have_units_and_no_doubtful_separators() {
        for (typed, meant) in [
            ("4096", Some(4096)),
            ("500 MB", Some(500_000_000)),
            ("1.5gib", Some(3 << 29)),
            ("2G", Some(2_000_000_000)),
            ("1e9", Some(1_000_000_000)),
            ("1.000", None),
            ("1,000", None),
            ("-1", None),
            ("lots", None),
        ] {
            assert_eq!(bytes(typed), meant, "{typed}");
        }
    }
}
