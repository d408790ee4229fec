//! The bytes of a buffer, divided into adjacent parts that each have a value.

use std::collections::BTreeMap;
use std::ops::Range;

#[derive(Clone)]
pub struct Part<T> {
    pub range: Range<usize>,
    pub value: T,
}

#[derive(Clone)]
pub struct Partition<T> {
    /// Most buffers have only this part, and never pay for the tree.
    first: Part<T>,
    /// By their start.
    rest: BTreeMap<usize, Part<T>>,
}

impl<T: Clone> Partition<T> {
    pub fn new(size: usize, value: T) -> Self {
        Self {
            first: Part {
                range: 0..size,
                value,
            },
            rest: BTreeMap::new(),
        }
    }

    pub fn values(&self) -> impl Iterator<Item = &T> {
        let parts = std::iter::once(&self.first).chain(self.rest.values());
        parts.map(|part| &part.value)
    }

    /// Makes the range a whole number of parts. Both halves of a part get its value.
    #[inline]
    pub fn split(&mut self, range: &Range<usize>) {
        if *range != self.first.range && !range.is_empty() {
            self.split_at(range.start);
            self.split_at(range.end);
        }
    }

    fn split_at(&mut self, offset: usize) {
        let lower = self.containing(offset);
        if lower.range.start < offset && offset < lower.range.end {
            let mut upper = lower.clone();
            (lower.range.end, upper.range.start) = (offset, offset);
            self.rest.insert(offset, upper);
        }
    }

    fn containing(&mut self, offset: usize) -> &mut Part<T> {
        let later = self.rest.range_mut(..=offset).next_back();
        later.map_or(&mut self.first, |(_, part)| part)
    }

    /// The parts of a range that has been `split`, in order.
    #[inline]
    pub fn within(&mut self, range: &Range<usize>) -> impl Iterator<Item = &mut Part<T>> {
        let first = range.contains(&0).then_some(&mut self.first);
        let rest = (!self.rest.is_empty()).then(|| self.rest.range_mut(range.clone()));
        let rest = rest.into_iter().flatten().map(|(_, part)| part);
        first.into_iter().chain(rest)
    }

    /// The values of the parts that share a byte with any range, last first.
    pub fn overlapping(&self, range: &Range<usize>) -> impl Iterator<Item = &T> {
        let Range { start, end } = *range;
        let parts = self.rest.range(..end).rev().map(|(_, part)| part);
        let parts = parts.chain([&self.first]);
        let overlaps = move |part: &&Part<T>| start < end && start < part.range.end;
        parts.take_while(overlaps).map(|part| &part.value)
    }

    /// Visits the parts of `within`, at less cost for a buffer that has only one.
    #[inline(always)]
    pub fn for_each(&mut self, range: &Range<usize>, mut visit: impl FnMut(&mut Part<T>)) {
        if range.contains(&0) {
            visit(&mut self.first);
        }
        if !self.rest.is_empty() {
            self.rest
                .range_mut(range.clone())
                .for_each(|(_, part)| visit(part));
        }
    }

    /// Whether a range that has been `split` has more than `count` parts.
    #[inline]
    pub fn has_more_than(&mut self, count: usize, range: &Range<usize>) -> bool {
        self.rest.len() >= count && self.within(range).nth(count).is_some()
    }

    /// Joins each part of the range to the one before it, if `absorb` can make one value of both.
    pub fn merge(&mut self, range: &Range<usize>, mut absorb: impl FnMut(&mut T, &T) -> bool) {
        let mut absorbed = Vec::new();
        let mut parts = self.within(range);
        let Some(mut lower) = parts.next() else {
            return;
        };
        for upper in parts {
            if absorb(&mut lower.value, &upper.value) {
                lower.range.end = upper.range.end;
                absorbed.push(upper.range.start);
            } else {
                lower = upper;
            }
        }
        for start in absorbed {
            self.rest.remove(&start);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parts(partition: &mut Partition<u8>, range: Range<usize>) -> Vec<(Range<usize>, u8)> {
        let parts = partition.within(&range);
        parts.map(|part| (part.range.clone(), part.value)).collect()
    }

    #[test]
    fn parts_split_and_merge() {
        let mut bytes = Partition::new(10, 0);
        for range in [6..8, 2..4, 0..0, 0..10] {
            bytes.split(&range);
        }
        bytes.within(&(6..10)).for_each(|part| part.value = 1);
        assert_eq!(parts(&mut bytes, 2..8), [(2..4, 0), (4..6, 0), (6..8, 1)]);
        assert!(bytes.has_more_than(4, &(0..10)) && !bytes.has_more_than(5, &(0..10)));
        bytes.merge(&(0..10), |lower, upper| lower == upper);
        assert_eq!(parts(&mut bytes, 0..10), [(0..6, 0), (6..10, 1)]);
        assert_eq!(parts(&mut bytes, 0..0), []);
        let values = |range| Vec::from_iter(bytes.overlapping(&range).copied());
        assert_eq!(
            [5..7, 6..7, 1..6, 3..3].map(values),
            [vec![1, 0], vec![1], vec![0], vec![]]
        );
    }
}
