//! The persistent cache of built code. Whatever goes wrong with it is a miss, never an error.
//!
//! An entry is a file named after its key, which appears whole or not at all:
//!
//! | Offset | Holds |
//! |---|---|
//! | 0 | `OXSYCLCE` |
//! | 8 | `u32` format version, little-endian |
//! | 12 | SHA-256 of the key and the contents |
//! | 44 | The contents |

mod room;

use oxsycl_settings::{self as settings, Report};
use serde::Serialize;
use sha2::{Digest, Sha256};
use std::fs::{self, DirBuilder, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::PathBuf;
use std::time::SystemTime;

const MAGIC: &[u8; 8] = b"OXSYCLCE";
/// The format version of entries and their contents. It is part of every key, so releases with
/// different versions can share a folder.
const VERSION: u32 = 1;
const ENTRY: &str = ".entry";
const PARTIAL: &str = ".partial";
const LIMIT_VARIABLE: &str = "OXSYCL_CACHE_MAX_BYTES";
const DEFAULT_LIMIT: u64 = 1 << 30;

pub struct Key {
    /// What the trace calls the entry.
    kind: &'static str,
    hex: String,
}

impl Key {
    /// `described` and `bytes` are everything that the entry's contents depend on.
    pub fn new(kind: &'static str, described: &impl Serialize, bytes: &[u8]) -> Self {
        let described = (kind, VERSION, described);
        let described = serde_json::to_vec(&described).expect("a key holds strings and numbers");
        let digest = Sha256::new_with_prefix(described)
            .chain_update(bytes)
            .finalize();
        let hex = format!("{digest:x}");
        Self { kind, hex }
    }

    pub fn encode(&self, contents: &[u8]) -> Vec<u8> {
        let (version, checksum) = (VERSION.to_le_bytes(), self.checksum(contents));
        [MAGIC.as_slice(), &version, &checksum, contents].concat()
    }

    /// The contents of an entry that was written for this key.
    pub fn decode<'a>(&self, entry: &'a [u8]) -> io::Result<&'a [u8]> {
        let damaged = || io::Error::other("the entry is damaged");
        let rest = entry.strip_prefix(MAGIC).ok_or_else(damaged)?;
        let (version, rest) = rest.split_first_chunk().ok_or_else(damaged)?;
        let version = u32::from_le_bytes(*version);
        if version != VERSION {
            return Err(io::Error::other(format!(
                "the entry has format version {version} and this library reads up to {VERSION}"
            )));
        }
        match rest.split_first_chunk() {
            Some((checksum, contents)) if *checksum == self.checksum(contents) => Ok(contents),
            _ => Err(damaged()),
        }
    }

    fn checksum(&self, contents: &[u8]) -> [u8; 32] {
        Sha256::new_with_prefix(&self.hex)
            .chain_update(contents)
            .finalize()
            .into()
    }
}

pub struct DiskCache {
    pub folder: PathBuf,
    /// The limit on the size of all entries together, in bytes.
    pub limit: u64,
    /// Is told of each hit, miss, store and eviction.
    pub trace: Report,
}

impl DiskCache {
    /// Returns `None` if the cache is turned off, or no variable names a folder for it. `warn` is
    /// told of settings that cannot be read.
    pub fn from_environment(warn: Report, trace: Report) -> Option<Self> {
        let is_on = settings::parsed(
            "SYCL_CACHE_PERSISTENT",
            "1, 0, on, off, true, false, yes or no",
            warn,
            settings::switch,
        );
        if is_on == Some(false) {
            return None;
        }
        let folder = settings::folder("SYCL_CACHE_DIR", warn)
            .or_else(|| settings::folder("XDG_CACHE_HOME", warn))
            .or_else(|| Some(settings::folder("HOME", warn)?.join(".cache")))?;
        let limit = settings::parsed(
            LIMIT_VARIABLE,
            "a size such as 500MB or 2GiB",
            warn,
            settings::bytes,
        );
        Some(Self {
            folder: folder.join("oxsycl"),
            limit: limit.unwrap_or(DEFAULT_LIMIT),
            trace,
        })
    }

    /// Reads an entry and passes its contents to `accept`, which returns `None` if they are out of
    /// date.
    pub fn load<T>(&self, key: &Key, accept: impl FnOnce(&[u8]) -> Option<T>) -> Option<T> {
        let stale = || io::Error::other("the entry is out of date");
        let found = self
            .read(key)
            .and_then(|contents| accept(&contents).ok_or_else(stale));
        let Key { kind, hex } = key;
        match &found {
            Ok(_) => (self.trace)(format_args!("hit for {kind} {hex}")),
            Err(why) if why.kind() == io::ErrorKind::NotFound => {
                (self.trace)(format_args!("miss for {kind} {hex}"))
            }
            Err(why) => (self.trace)(format_args!("miss for {kind} {hex}: {why}")),
        }
        found.ok()
    }

    pub fn store(&self, key: &Key, contents: &[u8]) {
        let Key { kind, hex } = key;
        match self.write(key, contents) {
            Ok(()) => (self.trace)(format_args!("stored {kind} {hex}")),
            Err(why) => (self.trace)(format_args!(
                "cannot store {kind} {hex} in {}: {why}",
                self.folder.display()
            )),
        }
    }

    fn path(&self, key: &Key) -> PathBuf {
        self.folder.join(key.hex.clone() + ENTRY)
    }

    fn read(&self, key: &Key) -> io::Result<Vec<u8>> {
        ensure_private(&fs::metadata(&self.folder)?)?;
        let mut file = File::open(self.path(key))?;
        let metadata = file.metadata()?;
        ensure_private(&metadata)?;
        self.ensure_fits(metadata.len())?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes)?;
        let contents = key.decode(&bytes)?;
        // Eviction removes the entries with the oldest time. The error is ignored so that a
        // read-only cache still works.
        let _ = file.set_modified(SystemTime::now());
        Ok(contents.to_vec())
    }

    fn write(&self, key: &Key, contents: &[u8]) -> io::Result<()> {
        let entry = key.encode(contents);
        self.ensure_fits(entry.len() as u64)?;
        ensure_allowed(entry.len() as u64)?;
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&self.folder)?;
        ensure_private(&fs::metadata(&self.folder)?)?;
        room::make(self, entry.len() as u64)?;
        let mut file = tempfile::Builder::new()
            .suffix(PARTIAL)
            .tempfile_in(&self.folder)?;
        file.write_all(&entry)?;
        file.persist(self.path(key))?;
        Ok(())
    }

    fn ensure_fits(&self, size: u64) -> io::Result<()> {
        match size <= self.limit {
            true => Ok(()),
            false => Err(io::Error::other(format!(
                "the entry is larger than {LIMIT_VARIABLE}"
            ))),
        }
    }
}

/// A write past the limit on the size of files would end the process with `SIGXFSZ`. No other file
/// of the cache is as large as an entry.
fn ensure_allowed(size: u64) -> io::Result<()> {
    let mut limit = libc::rlimit {
        rlim_cur: libc::RLIM_INFINITY,
        rlim_max: 0,
    };
    // SAFETY: `limit` is a valid place for the answer.
    unsafe { libc::getrlimit(libc::RLIMIT_FSIZE, &mut limit) };
    match size <= limit.rlim_cur {
        true => Ok(()),
        false => Err(io::Error::other("the entry is larger than ulimit -f")),
    }
}

/// Entries become code that this process runs, so nobody else may have been able to write them.
fn ensure_private(metadata: &fs::Metadata) -> io::Result<()> {
    // SAFETY: it has no preconditions.
    let user = unsafe { libc::geteuid() };
    match metadata.uid() == user && metadata.mode() & 0o022 == 0 {
        true => Ok(()),
        false => Err(io::Error::other("another user could write to it")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::os::unix::fs::PermissionsExt;
    use std::time::Duration;

    fn cache(limit: u64) -> (tempfile::TempDir, DiskCache) {
        let root = tempfile::tempdir().unwrap();
        let folder = root.path().join("ein Ordner ü/oxsycl");
        (
            root,
            DiskCache {
                folder,
                limit,
                trace: |_| {},
            },
        )
    }

    fn key(number: u32) -> Key {
        Key::new("test", &number, &[])
    }

    fn load(cache: &DiskCache, number: u32) -> Option<Vec<u8>> {
        cache.load(&key(number), |contents| Some(contents.to_vec()))
    }

    fn age(path: PathBuf, seconds: u64) {
        let then = SystemTime::now() - Duration::from_secs(seconds);
        File::open(path).unwrap().set_modified(then).unwrap();
    }

    #[test]
    fn every_truncation_and_flipped_bit_is_a_miss() {
        let (_root, cache) = cache(1000);
        cache.store(&key(1), b"code");
        assert_eq!(load(&cache, 1).unwrap(), b"code");
        let path = cache.path(&key(1));
        let whole = fs::read(&path).unwrap();
        assert_eq!(
            (&whole[..12], &whole[44..]),
            (&b"OXSYCLCE\x01\0\0\0"[..], &b"code"[..])
        );
        for at in 0..whole.len() {
            fs::write(&path, &whole[..at]).unwrap();
            assert_eq!(load(&cache, 1), None);
            let mut flipped = whole.clone();
            flipped[at] ^= 1 << (at % 8);
            fs::write(&path, flipped).unwrap();
            assert_eq!(load(&cache, 1), None);
        }
    }

    #[test]
    fn a_newer_or_too_large_entry_is_skipped_with_the_reason() {
        let (_root, cache) = cache(1000);
        cache.store(&key(1), b"code");
        let (path, reason) = (cache.path(&key(1)), || {
            cache.read(&key(1)).unwrap_err().to_string()
        });
        let mut newer = fs::read(&path).unwrap();
        newer[8] += 1;
        fs::write(&path, newer).unwrap();
        assert!(reason().contains(&format!("format version {}", VERSION + 1)));
        File::create(&path).unwrap().set_len(1001).unwrap();
        assert!(reason().contains("larger than OXSYCL_CACHE_MAX_BYTES"));
    }

    #[test]
    fn an_entry_serves_only_its_own_key() {
        let (_root, cache) = cache(1000);
        cache.store(&key(1), b"code");
        fs::rename(cache.path(&key(1)), cache.path(&key(2))).unwrap();
        assert_eq!(load(&cache, 2), None);
    }

    #[test]
    fn it_is_private_and_distrusts_a_folder_that_is_not() {
        let (_root, cache) = cache(1000);
        cache.store(&key(1), b"code");
        let mode = |path: &PathBuf| fs::metadata(path).unwrap().mode() & 0o777;
        assert_eq!(
            (mode(&cache.folder), mode(&cache.path(&key(1)))),
            (0o700, 0o600)
        );
        fs::set_permissions(&cache.folder, fs::Permissions::from_mode(0o777)).unwrap();
        assert_eq!(load(&cache, 1), None);
        cache.store(&key(2), b"code");
        assert!(!cache.path(&key(2)).exists());
    }

    #[test]
    fn a_large_cache_is_seldom_swept_and_stays_bounded() {
        let (_root, cache) = cache(200 * 100);
        let size = |file: io::Result<fs::DirEntry>| file.unwrap().metadata().unwrap().len();
        // Only a sweep removes an abandoned file.
        let (witness, mut sweeps) = (cache.folder.join("dead.partial"), 0);
        for number in 0..1000 {
            cache.store(&key(number), &[0; 56]);
            if !witness.exists() {
                sweeps += u32::from(number >= 100);
                File::create(&witness).unwrap();
                age(witness.clone(), 7200);
            }
            let used: u64 = fs::read_dir(&cache.folder).unwrap().map(size).sum();
            assert!(used <= cache.limit + 16, "{used} after {number}");
        }
        assert!((1..=40).contains(&sweeps), "{sweeps}");
        assert!((900..1000).all(|number| load(&cache, number).is_some()));

        let smaller = DiskCache {
            limit: 1000,
            ..cache
        };
        smaller.store(&key(0), &[0; 56]);
        assert!(
            fs::read_dir(&smaller.folder)
                .unwrap()
                .map(size)
                .sum::<u64>()
                <= 1000
        );
    }

    #[test]
    fn the_least_recently_used_entry_and_abandoned_files_go() {
        let (_root, cache) = cache(300);
        for (number, seconds) in [(1, 30), (2, 20)] {
            cache.store(&key(number), &[0; 100]);
            age(cache.path(&key(number)), seconds);
        }
        let others = [("dead.partial", 7200), ("live.partial", 1), ("notes", 7200)];
        for (name, seconds) in others {
            fs::write(cache.folder.join(name), "x").unwrap();
            age(cache.folder.join(name), seconds);
        }
        assert!(load(&cache, 1).is_some());
        cache.store(&key(3), &[0; 100]);
        cache.store(&key(4), &[0; 300]);
        assert_eq!(
            [1, 2, 3, 4].map(|n| load(&cache, n).is_some()),
            [true, false, true, false]
        );
        assert_eq!(
            others.map(|(name, _)| cache.folder.join(name).exists()),
            [false, true, true]
        );
    }
}
