//! Allocations, and the pieces that copies and fills are cut into.

use super::super::{Copy2d, Fill2d};
use super::cgroup;
use crate::base::error::Result;
use crate::{ensure, error};
use std::ops::Range;
use std::ptr;
use std::sync::LazyLock;

/// The alignment of the largest SYCL type, a vector of 16 doubles.
pub const ALIGNMENT: usize = 128;
const HUGE_PAGE: usize = 2 << 20;

/// A system parameter, or 0 if it is not known.
pub fn sysconf(name: libc::c_int) -> usize {
    // SAFETY: it takes no pointer.
    unsafe { libc::sysconf(name) }.max(0) as usize
}

/// The machine's physical memory, or the part of it that the process may use.
pub fn total() -> usize {
    static TOTAL: LazyLock<usize> = LazyLock::new(|| {
        let physical = sysconf(libc::_SC_PHYS_PAGES) * sysconf(libc::_SC_PAGESIZE);
        cgroup::limit().map_or(physical, |limit| physical.min(limit as usize))
    });
    *TOTAL
}

/// What the machine can give without swapping. Unlike `sysconf`, it counts the disk's cache as free.
pub fn available_in_machine() -> Result<u64> {
    let table = std::fs::read_to_string("/proc/meminfo").unwrap_or_default();
    let figure = |line: &str| {
        let kibibytes = line.strip_prefix("MemAvailable:")?.strip_suffix("kB")?;
        Some(kibibytes.trim().parse::<u64>().ok()? << 10)
    };
    let unknown = || error!(Runtime, "/proc/meminfo does not give MemAvailable");
    table.lines().find_map(figure).ok_or_else(unknown)
}

/// The part of the machine's available memory that the process may take.
pub fn available() -> Result<u64> {
    let free = available_in_machine()?;
    Ok(cgroup::room().map_or(free, |room| free.min(room)))
}

/// Refuses a size above the process's limit. The system may promise more memory than it has, and
/// kill the process when that is touched.
pub fn ensure_host_can_hold(size: usize) -> Result<()> {
    ensure!(
        size <= total(),
        MemoryAllocation,
        "cannot allocate {size} bytes: the process may use at most {}",
        total()
    );
    Ok(())
}

pub fn allocate(size: usize, alignment: usize) -> Result<*mut u8> {
    ensure_host_can_hold(size)?;
    let mut pointer = ptr::null_mut();
    // SAFETY: the output is a local, and the alignment is a power of two and a multiple of a word.
    if unsafe { libc::posix_memalign(&mut pointer, alignment.max(ALIGNMENT), size) } != 0 {
        return Err(error!(
            MemoryAllocation,
            "posix_memalign found no room for {size} bytes"
        ));
    }
    prefer_huge_pages(pointer as usize, size);
    Ok(pointer.cast())
}

/// Huge pages take fewer faults to fill and fewer TLB entries to stream through.
pub fn prefer_huge_pages(address: usize, size: usize) {
    let start = address.next_multiple_of(HUGE_PAGE);
    let end = (address + size) / HUGE_PAGE * HUGE_PAGE;
    if start < end {
        // SAFETY: the advice changes no contents. Where it is refused, the pages stay small.
        unsafe { libc::madvise(start as *mut _, end - start, libc::MADV_HUGEPAGE) };
    }
}

/// Copies `bytes`, counted through the rows as if they were packed.
///
/// # Safety
/// Both sides of `copy` must be valid.
pub unsafe fn copy(copy: &Copy2d, mut bytes: Range<usize>) {
    let (mut row, mut column) = (bytes.start / copy.width, bytes.start % copy.width);
    while !bytes.is_empty() {
        let length = bytes.len().min(copy.width - column);
        let source = copy.source + row * copy.source_pitch + column;
        let destination = copy.destination + row * copy.destination_pitch + column;
        // SAFETY: inside one row of each side.
        unsafe { ptr::copy(source as *const u8, destination as *mut u8, length) };
        bytes.start += length;
        (row, column) = (row + 1, 0);
    }
}

/// Writes `elements`, counted through the rows as if they were packed.
///
/// # Safety
/// The rows must be writable.
pub unsafe fn fill_rows(rows: &Fill2d<'_>, mut elements: Range<usize>) {
    let (mut row, mut column) = (elements.start / rows.count, elements.start % rows.count);
    while !elements.is_empty() {
        let length = elements.len().min(rows.count - column);
        // SAFETY: inside one row.
        unsafe { fill(rows.row(row), rows.pattern, column..column + length) };
        elements.start += length;
        (row, column) = (row + 1, 0);
    }
}

/// Writes `pattern` to the `elements` of an array.
///
/// # Safety
/// Those elements must be writable.
unsafe fn fill(array: usize, pattern: &[u8], elements: Range<usize>) {
    /// A source no larger than this stays in the first-level cache.
    const BLOCK: usize = 8 << 10;
    let start = (array + elements.start * pattern.len()) as *mut u8;
    let size = elements.len() * pattern.len();
    // SAFETY: every write is within `size` bytes of `start`, and reads what was written before.
    unsafe {
        if pattern.iter().all(|byte| *byte == pattern[0]) {
            return start.write_bytes(pattern[0], size);
        }
        start.copy_from_nonoverlapping(pattern.as_ptr(), pattern.len());
        let (mut done, mut block) = (pattern.len(), pattern.len());
        while done < size {
            let length = block.min(size - done);
            start.add(done).copy_from_nonoverlapping(start, length);
            done += length;
            if done <= BLOCK {
                block = done;
            }
        }
    }
}
