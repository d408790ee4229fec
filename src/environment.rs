//! Variables that name files to write or code to run. A setuid or setgid program must not take
//! those from its caller.

use std::ffi::OsString;

pub fn is_privileged() -> bool {
    // SAFETY: always sound.
    unsafe { libc::getauxval(libc::AT_SECURE) != 0 }
}

/// None if it is unset or empty, or the process is privileged.
pub fn trusted(name: &str) -> Option<OsString> {
    std::env::var_os(name).filter(|value| !value.is_empty() && !is_privileged())
}
