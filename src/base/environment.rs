//! The environment variables that the library reads.

use crate::base::trace;
use oxsycl_settings as settings;
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Mutex;

pub fn is_privileged() -> bool {
    // SAFETY: the call has no preconditions.
    unsafe { libc::getauxval(libc::AT_SECURE) != 0 }
}

/// Reads a variable that names files to write or code to run. A setuid or setgid program must not
/// take those from its caller, so there it returns `None`, as it does for an unset or empty
/// variable.
pub fn trusted(name: &str) -> Option<OsString> {
    settings::variable(name).filter(|_| !is_privileged())
}

/// Reads a [`trusted`] variable that names a folder. A value that no shell has expanded is refused,
/// or `$SCRATCH/cache` would make a folder named `$SCRATCH`.
pub fn folder(name: &str) -> Option<PathBuf> {
    let folder = settings::path(&trusted(name)?);
    let text = folder.to_string_lossy();
    if text.starts_with(['$', '~', '"', '\'']) {
        ignore(name, &text, "a path, as no shell has expanded it");
        return None;
    }
    Some(folder)
}

/// Reads and parses a variable. If `parse` fails, the user gets a warning that quotes `expected`.
pub fn parsed<T>(name: &str, expected: &str, parse: impl FnOnce(&str) -> Option<T>) -> Option<T> {
    let value = settings::variable(name)?;
    let text = value.to_string_lossy();
    let parsed = parse(&text);
    if parsed.is_none() {
        ignore(name, &text, expected);
    }
    parsed
}

/// Warns about a bad value once, although some variables are read at every build.
fn ignore(name: &str, value: &str, expected: &str) {
    static REPORTED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    let message = format!("{name} is {value:?}, not {expected}; ignoring it");
    if REPORTED
        .lock()
        .is_ok_and(|mut all| all.insert(message.clone()))
    {
        trace::report(format_args!("{message}"));
    }
}
