//! The files on disk that a source build read. They are known only after it, so no key covers them.

use oxsycl_image::source_build::Reply;
use serde::{Deserialize, Serialize};
use std::ffi::OsString;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::SystemTime;

/// A file as it was when it was read.
#[derive(PartialEq, Serialize, Deserialize)]
pub struct Stamp {
    size: u64,
    modified: SystemTime,
    inode: u64,
}

impl Stamp {
    pub fn of(path: impl AsRef<Path>) -> Option<Self> {
        let metadata = std::fs::metadata(path).ok()?;
        Some(Self {
            size: metadata.len(),
            modified: metadata.modified().ok()?,
            inode: metadata.ino(),
        })
    }
}

#[derive(Serialize, Deserialize)]
pub struct Inputs {
    files: Vec<Stamp>,
    /// The current folder, if one of them is in it: from another, its name means another file.
    folder: Option<OsString>,
}

impl Inputs {
    pub fn of(reply: &Reply) -> Option<Self> {
        let files = &reply.dependencies;
        let folder = std::env::current_dir().ok()?;
        let is_used = files
            .iter()
            .any(|file| Path::new(file).starts_with(&folder));
        Some(Self {
            files: files.iter().map(Stamp::of).collect::<Option<_>>()?,
            folder: is_used.then(|| folder.into_os_string()),
        })
    }

    /// A file that changed during the build may have been read before or after the change.
    pub fn older_than(&self, start: SystemTime) -> bool {
        self.files.iter().all(|file| file.modified < start)
    }

    /// Whether the build that gave `reply` would read the same files today.
    pub fn are_unchanged(&self, reply: &Reply) -> bool {
        Self::of(reply).is_some_and(|now| {
            self.files == now.files && (self.folder.is_none() || self.folder == now.folder)
        })
    }

    /// A cache entry's contents: these as a line of JSON, then the compiler's output.
    pub fn encode(&self, output: &[u8]) -> Option<Vec<u8>> {
        Some([&serde_json::to_vec(self).ok()?, b"\n".as_slice(), output].concat())
    }

    pub fn decode(contents: &[u8]) -> Option<(Self, &[u8])> {
        let mut parts = contents.splitn(2, |&byte| byte == b'\n');
        Some((serde_json::from_slice(parts.next()?).ok()?, parts.next()?))
    }
}
