//! The limits that control groups put on the process's memory, as in a container or a batch job.

use procfs_core::process::MountInfo;
use procfs_core::{FromBufRead, ProcessCGroup, ProcessCGroups};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

/// What one version of the memory controller calls its figures.
struct Names {
    limit: &'static str,
    usage: &'static str,
    /// The rows of `memory.stat` that count the disk's cache, which the kernel gives up on demand.
    cache: [&'static str; 2],
}

const VERSION_1: Names = Names {
    limit: "memory.limit_in_bytes",
    usage: "memory.usage_in_bytes",
    cache: ["total_active_file", "total_inactive_file"],
};
const VERSION_2: Names = Names {
    limit: "memory.max",
    usage: "memory.current",
    cache: ["active_file", "inactive_file"],
};

struct Group {
    folder: PathBuf,
    names: &'static Names,
}

/// The process's own group, and those of its ancestors that are mounted.
static GROUPS: LazyLock<Vec<Group>> = LazyLock::new(|| {
    let read = |path| std::fs::read(path).unwrap_or_default();
    let Ok(memberships) = ProcessCGroups::from_buf_read(&*read("/proc/self/cgroup")) else {
        return Vec::new();
    };
    let mounts = read("/proc/self/mountinfo");
    let mounts = String::from_utf8_lossy(&mounts);
    let lines = mounts.lines().filter(|line| line.contains(" - cgroup"));
    let mut groups = Vec::new();
    for mount in lines.filter_map(|line| MountInfo::from_line(line).ok()) {
        let visible = |membership| groups_under(&mount, membership);
        groups.extend(memberships.0.iter().filter_map(visible).flatten());
    }
    groups
});

/// `None` unless the mount shows this membership's memory controller.
fn groups_under(mount: &MountInfo, membership: &ProcessCGroup) -> Option<Vec<Group>> {
    let has_memory = membership.controllers.iter().any(|name| name == "memory");
    let names = match mount.fs_type.as_str() {
        "cgroup" if has_memory && mount.super_options.contains_key("memory") => &VERSION_1,
        "cgroup2" if membership.hierarchy == 0 => &VERSION_2,
        _ => return None,
    };
    // A container may have only its own part of the hierarchy mounted.
    let path = Path::new(&membership.pathname);
    let path = path.strip_prefix(unescape(&mount.root)).ok()?;
    let top = unescape(mount.mount_point.to_str()?);
    let group = |ancestor| Group {
        folder: top.join(ancestor),
        names,
    };
    Some(path.ancestors().map(group).collect())
}

/// The table of mounts writes spaces and backslashes in octal. Names made by systemd have the latter.
fn unescape(path: &str) -> PathBuf {
    path.replace(r"\040", " ").replace(r"\134", r"\").into()
}

impl Group {
    fn read(&self, file: &str) -> Option<String> {
        std::fs::read_to_string(self.folder.join(file)).ok()
    }

    fn number(&self, file: &str) -> Option<u64> {
        self.read(file)?.trim().parse().ok()
    }

    fn statistic(&self, name: &str) -> Option<u64> {
        let table = self.read("memory.stat")?;
        let mut rows = table.lines().filter_map(|line| line.split_once(' '));
        rows.find(|row| row.0 == name)?.1.parse().ok()
    }

    fn limit(&self) -> Option<u64> {
        // Version 1 also gives the least limit of all ancestors, mounted or not.
        let inherited = self.statistic("hierarchical_memory_limit");
        let own = self.number(self.names.limit);
        own.into_iter().chain(inherited).min()
    }

    fn room(&self) -> Option<u64> {
        let limit = self.limit()?;
        let cache = self.names.cache.iter();
        let cache = cache.filter_map(|name| self.statistic(name)).sum();
        let usage = self.number(self.names.usage).unwrap_or(0);
        Some(limit.saturating_sub(usage.saturating_sub(cache)))
    }
}

/// The most memory that the process may use, in bytes.
pub fn limit() -> Option<u64> {
    GROUPS.iter().filter_map(Group::limit).min()
}

/// How many more bytes the process may use now.
pub fn room() -> Option<u64> {
    GROUPS.iter().filter_map(Group::room).min()
}
