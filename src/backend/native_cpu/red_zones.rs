//! Local memory for programs that run under AddressSanitizer. Each local accessor lies between *red
//! zones*, which are bytes that the sanitizer lets no code touch.

use super::memory::ALIGNMENT;
use crate::process::sanitizer;
use parking_lot::Mutex;
use std::collections::BTreeSet;
use std::ops::Range;

/// A red zone is as large as the part before it, within these bounds.
const SMALLEST_ZONE: usize = ALIGNMENT;
const LARGEST_ZONE: usize = 4096;

/// Where the parts of a work-group's local memory are. The red zones do not count towards the
/// device's limit, so the sanitizer makes no launch fail.
#[derive(Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct LocalLayout {
    /// The offset and size of each.
    parts: Vec<(usize, usize)>,
    size: usize,
}

impl LocalLayout {
    /// The layout with a part of `size` bytes after those of `earlier`, and the offset of that part.
    /// Each distinct layout is kept for good, so that a launch need not own one.
    #[cold]
    pub fn extend(earlier: Option<&Self>, size: usize) -> (&'static Self, usize) {
        static KNOWN: Mutex<BTreeSet<&LocalLayout>> = Mutex::new(BTreeSet::new());
        let (mut parts, offset) = earlier.map_or((Vec::new(), SMALLEST_ZONE), |earlier| {
            (earlier.parts.clone(), earlier.size)
        });
        parts.push((offset, size));
        // A size that saturates is far above the device's limit, so it is never launched.
        let zone = size.clamp(SMALLEST_ZONE, LARGEST_ZONE) + (ALIGNMENT - 1);
        let size = offset.saturating_add(size).saturating_add(zone) & !(ALIGNMENT - 1);
        let (layout, mut known) = (Self { parts, size }, KNOWN.lock());
        let kept = known.get(&layout).copied();
        let kept = kept.unwrap_or_else(|| Box::leak(Box::new(layout)));
        known.insert(kept);
        (kept, offset)
    }
}

#[repr(align(128))]
struct Line {
    _bytes: [u8; ALIGNMENT],
}

/// One thread's local memory for a launch that has a layout.
pub struct GuardedMemory(Vec<Line>);

impl GuardedMemory {
    #[cold]
    pub fn new(layout: &LocalLayout) -> Self {
        let mut memory = Self(Vec::with_capacity(layout.size / ALIGNMENT));
        let all = memory.addresses();
        sanitizer::poison(all.clone());
        for &(offset, size) in &layout.parts {
            sanitizer::unpoison(all.start + offset..all.start + offset + size);
        }
        memory
    }

    pub fn addresses(&mut self) -> Range<usize> {
        let start = self.0.as_mut_ptr() as usize;
        start..start + self.0.capacity() * ALIGNMENT
    }
}

impl Drop for GuardedMemory {
    fn drop(&mut self) {
        sanitizer::unpoison(self.addresses());
    }
}

#[cfg(test)]
mod tests {
    use super::LocalLayout;

    #[test]
    fn parts_are_aligned_and_apart_and_equal_layouts_are_shared() {
        let (first, _) = LocalLayout::extend(None, 5);
        let (second, _) = LocalLayout::extend(Some(first), 10_000);
        let (third, offset) = LocalLayout::extend(Some(second), 0);
        assert_eq!(third.parts, [(128, 5), (384, 10_000), (14_592, 0)]);
        assert_eq!((offset, third.size), (14_592, 14_720));
        assert!(std::ptr::eq(first, LocalLayout::extend(None, 5).0));
        assert!(LocalLayout::extend(Some(third), usize::MAX).0.size > 1 << 63);
    }
}
