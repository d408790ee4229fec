//! The files that a source build read, and those that it looked for and did not find. They are
//! known only after the build, so they are stored in the cache entry and not in its key.

use oxsycl_image::source_build::Reply;
use serde::{Deserialize, Serialize};
use std::ffi::OsString;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, SystemTime};

/// The size, time and inode that a file had when it was read.
#[derive(PartialEq, Serialize, Deserialize)]
pub struct Stamp {
    size: u64,
    modified: SystemTime,
    inode: u64,
}

impl Stamp {
    pub fn of(path: impl AsRef<Path>) -> Option<Self> {
        Self::from_metadata(&std::fs::metadata(path).ok()?)
    }

    fn from_metadata(metadata: &Metadata) -> Option<Self> {
        Some(Self {
            size: metadata.len(),
            modified: metadata.modified().ok()?,
            inode: metadata.ino(),
        })
    }
}

/// Returns a file's stamp and the time when its inode last changed. `cp -p` and `tar` can restore
/// everything but that time.
fn state_of(path: &String) -> Option<(Stamp, SystemTime)> {
    let metadata = std::fs::metadata(path).ok()?;
    let since_epoch = Duration::new(
        metadata.ctime().try_into().ok()?,
        metadata.ctime_nsec() as u32,
    );
    Some((
        Stamp::from_metadata(&metadata)?,
        SystemTime::UNIX_EPOCH.checked_add(since_epoch)?,
    ))
}

#[derive(Serialize, Deserialize)]
pub struct Inputs {
    /// The stamp of each file that the reply lists as a dependency.
    files: Vec<Stamp>,
    /// When their inodes last changed.
    #[serde(default)]
    changed: Vec<SystemTime>,
    /// The state of each folder in which a file was looked for and not found. While that state is
    /// the same, the file cannot have appeared.
    #[serde(default)]
    searched: Vec<Option<(Stamp, SystemTime)>>,
    /// The working directory, if a dependency is inside it. From another directory, the same
    /// relative name would mean another file.
    folder: Option<OsString>,
}

impl Inputs {
    /// Returns `None` if the result must not be cached. That includes the case of a file that
    /// changed after `start`, because the build may have read either version.
    pub fn of(reply: &Reply, start: SystemTime) -> Option<Self> {
        let is_settled =
            |(stamp, changed): &(Stamp, SystemTime)| stamp.modified.max(*changed) < start;
        let settled_state = |path| state_of(path).filter(is_settled);
        let (files, changed) = reply
            .dependencies
            .iter()
            .map(settled_state)
            .collect::<Option<_>>()?;
        let folder = std::env::current_dir().ok()?;
        let is_used = reply
            .dependencies
            .iter()
            .any(|file| Path::new(file).starts_with(&folder));
        (!reply.has_unknown_inputs).then(|| Self {
            files,
            changed,
            searched: reply.absent.keys().map(settled_state).collect(),
            folder: is_used.then(|| folder.into_os_string()),
        })
    }

    /// Whether the build that gave `reply` would read the same files today.
    pub fn are_unchanged(&self, reply: &Reply) -> bool {
        let is_same_file = |(index, path)| {
            state_of(path).is_some_and(|(stamp, changed)| {
                self.files.get(index) == Some(&stamp)
                    && self.changed.get(index).is_none_or(|&then| then == changed)
            })
        };
        let still_lacks = |(index, (folder, names)): (usize, (&String, &Vec<String>))| {
            let then = self.searched.get(index).and_then(Option::as_ref);
            then.is_some_and(|then| state_of(folder).as_ref() == Some(then))
                || names
                    .iter()
                    .all(|name| !Path::new(folder).join(name).exists())
        };
        let is_current =
            |folder: &OsString| std::env::current_dir().is_ok_and(|now| now == *folder);
        self.folder.as_ref().is_none_or(is_current)
            && reply.dependencies.iter().enumerate().all(is_same_file)
            && reply.absent.iter().enumerate().all(still_lacks)
    }

    /// Makes the contents of a cache entry: these inputs as a line of JSON, then the compiler's
    /// output.
    pub fn encode(&self, output: &[u8]) -> Option<Vec<u8>> {
        Some([&serde_json::to_vec(self).ok()?, b"\n".as_slice(), output].concat())
    }

    pub fn decode(contents: &[u8]) -> Option<(Self, &[u8])> {
        let mut parts = contents.splitn(2, |&byte| byte == b'\n');
        Some((serde_json::from_slice(parts.next()?).ok()?, parts.next()?))
    }
}
