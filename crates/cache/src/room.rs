//! Keeps the cache within its limit, at a constant average cost for each store.
//!
//! A sweep lists the folder and evicts the least recently used entries. A small folder is swept at
//! every store. A large one gets a budget file, which says how much may be stored before the next
//! sweep. Each sweep of a large folder frees extra room, so that its cost is spread over many
//! stores.

use crate::{DiskCache, ENTRY, PARTIAL};
use std::fs::{self, File, TryLockError};
use std::io;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::Path;
use std::time::Duration;

const BUDGET_FILE: &str = "budget";
/// A folder with at most this many entries counts as small.
const FEW: usize = 64;
/// A partial file of this age was left by a writer that died.
const ABANDONED: Duration = Duration::from_secs(3600);

#[derive(Clone, Copy)]
struct Budget {
    /// The size of all entries. It is too high if some were replaced or deleted.
    used: u64,
    /// How many stores are left until the next sweep. Sweeps must recur even with room to spare, to
    /// find what `used` misses: abandoned files, and entries from releases that keep no budget.
    stores: u64,
}

/// Makes room for an entry of `size` bytes, which is at most the cache's limit.
pub fn make(cache: &DiskCache, size: u64) -> io::Result<()> {
    let (path, limit) = (cache.folder.join(BUDGET_FILE), cache.limit);
    let file = open_locked(&path)?;
    let budget = file.as_ref().and_then(|file| Budget::read(&file.0));
    let budget = match budget.filter(|budget| budget.stores > 0 && budget.used <= limit - size) {
        Some(budget) => budget,
        None => match sweep(cache, limit - size)? {
            Some(budget) => budget,
            None if file.is_some() => return fs::remove_file(path),
            None => return Ok(()),
        },
    };
    let left = Budget {
        used: budget.used + size,
        stores: budget.stores - 1,
    };
    match file {
        Some(file) => left.write(&file.0),
        // If another process has just made the file, its sweep found much the same numbers, so they
        // can stay.
        None => match File::options()
            .write(true)
            .create_new(true)
            .mode(0o600)
            .open(path)
        {
            Ok(file) => left.write(&file),
            Err(_) => Ok(()),
        },
    }
}

impl Budget {
    fn read(file: &File) -> Option<Self> {
        let mut bytes = [[0; 8]; 2];
        file.read_exact_at(bytes.as_flattened_mut(), 0).ok()?;
        let [used, stores] = bytes.map(u64::from_le_bytes);
        Some(Self { used, stores })
    }

    fn write(self, file: &File) -> io::Result<()> {
        file.write_all_at(
            [self.used, self.stores]
                .map(u64::to_le_bytes)
                .as_flattened(),
            0,
        )
    }
}

struct Locked(File);

impl Drop for Locked {
    fn drop(&mut self) {
        // Closing is not enough while a forked child shares the descriptor.
        let _ = self.0.unlock();
    }
}

/// Opens and locks the file, or returns `None` if it does not exist. It fails after about 200 ms,
/// because the process that holds the lock may have been stopped.
fn open_locked(path: &Path) -> io::Result<Option<Locked>> {
    let file = match File::options().read(true).write(true).open(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        other => other?,
    };
    for _ in 0..200 {
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(1)),
            // A file system may have no locks. A race then leaves the count too low until the next
            // sweep.
            Ok(()) | Err(TryLockError::Error(_)) => return Ok(Some(Locked(file))),
        }
    }
    Err(io::Error::other("another process is holding the cache"))
}

/// Leaves at most `room` bytes of entries. Gives a new budget if the folder is large.
fn sweep(cache: &DiskCache, mut room: u64) -> io::Result<Option<Budget>> {
    let remove = |path: &Path| {
        if fs::remove_file(path).is_ok() {
            (cache.trace)(format_args!("evicted {}", path.display()));
        }
    };
    let mut entries = Vec::new();
    for path in fs::read_dir(&cache.folder)?
        .flatten()
        .map(|file| file.path())
    {
        let Ok(metadata) = fs::metadata(&path) else {
            continue;
        };
        let (modified, name) = (metadata.modified()?, path.to_string_lossy());
        if name.ends_with(ENTRY) {
            entries.push((modified, metadata.len(), path));
        } else if name.ends_with(PARTIAL) && modified.elapsed().is_ok_and(|age| age > ABANDONED) {
            remove(&path);
        }
    }
    (cache.trace)(format_args!("swept {} entries", entries.len()));
    if entries.len() > FEW {
        room -= room / 8;
    }
    entries.sort();
    let mut used = entries.iter().map(|(_, size, _)| size).sum();
    let mut kept = entries.len();
    for (_, size, path) in &entries {
        if used <= room {
            break;
        }
        remove(path);
        (used, kept) = (used - size, kept - 1);
    }
    let stores = kept as u64 / 2;
    Ok((kept > FEW).then_some(Budget { used, stores }))
}
