//! Opens the cache of built code for a link, and identifies the tools whose output it holds.

use crate::toolchain::Toolchain;
use crate::{cleanup, log};
use oxsycl_cache::DiskCache;
use oxsycl_codegen::cache::{LinkCache, digest};
use oxsycl_ir::llvm_sys::core::LLVMContextCreate;
use oxsycl_settings::{self as settings, Report};
use std::ffi::{CStr, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// Gives `None` if there is to be no cache, or if the tools cannot be identified.
pub fn open(toolchain: &Toolchain) -> Option<LinkCache> {
    let trace: Report = match is_traced() {
        true => |message| log::write(&format!("oxsycl-c++: cache: {message}\n")),
        false => |_| {},
    };
    let disk = DiskCache::from_environment(|message| log::warning(message), trace)?;
    // This names the running program even if a build has replaced its file since.
    let own = digest(&std::fs::read("/proc/self/exe").ok()?);
    let llvm = stamp(&own_llvm()?)?;
    let others = toolchain.code_generators().map(|file| stamp(&file));
    // Clang edits its own command line as this variable says.
    let edits = std::env::var_os("CCC_OVERRIDE_OPTIONS");
    Some(LinkCache {
        disk,
        tools: format!("{own} {llvm} {others:?} {edits:?}"),
        without_interruption: cleanup::without_interruption,
    })
}

/// Identifies a file that is too large to hash at every link. It leaves out the inode, so that a
/// cache still serves the next container from the same image.
pub fn stamp(file: &Path) -> Option<String> {
    let (path, metadata) = (file.canonicalize().ok()?, file.metadata().ok()?);
    Some(format!(
        "{:?}",
        (path, metadata.len(), metadata.modified().ok()?)
    ))
}

/// The LLVM library that this process has loaded.
fn own_llvm() -> Option<PathBuf> {
    // SAFETY: all zeros is a valid `Dl_info`. If the call succeeds, the name is a C string that lasts
    // as long as the library is loaded.
    unsafe {
        let mut found: libc::Dl_info = std::mem::zeroed();
        let is_found = libc::dladdr(LLVMContextCreate as *const _, &mut found) != 0;
        is_found.then(|| OsStr::from_bytes(CStr::from_ptr(found.dli_fname).to_bytes()).into())
    }
}

fn is_traced() -> bool {
    let topics = settings::variable("OXSYCL_TRACE").unwrap_or_default();
    let topics = topics.to_string_lossy().to_ascii_lowercase();
    let is_wanted =
        |topic| matches!(topic, "cache" | "all") || settings::switch(topic) == Some(true);
    topics.split(',').map(str::trim).any(is_wanted)
}
