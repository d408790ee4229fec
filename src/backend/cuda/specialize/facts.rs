//! What is known about a kernel's launches.
//!
//! A launch is described by one run of bytes: its work-group size and its number of work-groups, as
//! three `u32`s each with the fastest dimension first, and then its parameters without gaps.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;
use std::ops::Range;

pub const GROUP_SIZE: usize = 0;
pub const GROUP_COUNT: usize = 12;
pub const PARAMETERS: usize = 24;

pub type Description = SmallVec<[u8; 256]>;

#[inline]
pub fn describe(group: [usize; 3], groups: [usize; 3], parameters: &[&[u8]]) -> Description {
    let sizes = [group, groups].map(|sizes| sizes.map(|size| (size as u32).to_le_bytes()));
    let mut bytes = Description::from_slice(sizes.as_flattened().as_flattened());
    for parameter in parameters {
        bytes.extend_from_slice(parameter);
    }
    bytes
}

/// The bytes that a set of launches have in common.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Facts {
    /// All ones for each byte that is known, and otherwise zero.
    mask: Vec<u8>,
    /// Only the known bytes count.
    bytes: Vec<u8>,
}

impl Facts {
    pub fn of(launch: &[u8]) -> Self {
        Self {
            mask: vec![u8::MAX; launch.len()],
            bytes: launch.to_vec(),
        }
    }

    #[inline]
    pub fn hold_for(&self, launch: &[u8]) -> bool {
        let all = launch.iter().zip(&self.bytes).zip(&self.mask);
        let differences = all.fold(0, |sum, ((a, b), mask)| sum | ((a ^ b) & mask));
        launch.len() == self.bytes.len() && differences == 0
    }

    /// Forgets what does not hold for this launch.
    #[inline]
    pub fn admit(&mut self, launch: &[u8]) {
        for ((mask, own), other) in self.mask.iter_mut().zip(&self.bytes).zip(launch) {
            *mask &= if own == other { u8::MAX } else { 0 };
        }
    }

    /// Forgets what `other` does not also say.
    pub fn intersect(&mut self, other: &Self) {
        self.admit(&other.bytes);
        for (mask, other) in self.mask.iter_mut().zip(&other.mask) {
            *mask &= other;
        }
    }

    /// The number in up to eight bytes, if all of them are known.
    pub fn value(&self, place: Range<usize>) -> Option<u64> {
        let is_known = !self.mask.get(place.clone())?.contains(&0);
        let bytes = self.bytes.get(place)?.iter().rev();
        is_known.then(|| bytes.fold(0, |value, &byte| value << 8 | u64::from(byte)))
    }

    /// The facts about these places alone.
    pub fn only(&self, places: &[Range<usize>]) -> Self {
        let mut mask = vec![0; self.mask.len()];
        for place in places {
            mask[place.clone()].copy_from_slice(&self.mask[place.clone()]);
        }
        let bytes = self.bytes.iter().zip(&mask).map(|(byte, mask)| byte & mask);
        Self {
            bytes: bytes.collect(),
            mask,
        }
    }
}

/// Where one of the three sizes that begin at `start` is.
pub fn axis(start: usize, index: usize) -> Range<usize> {
    start + 4 * index..start + 4 * (index + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn launch(a: u32, b: u32) -> Description {
        describe([64, 1, 1], [9, 2, 1], &[&a.to_le_bytes(), &b.to_le_bytes()])
    }

    #[test]
    fn a_value_is_known_only_if_no_byte_of_it_has_changed() {
        let mut facts = Facts::of(&launch(0x0102, 7));
        facts.admit(&launch(0x0102, 0x0107));
        assert_eq!(facts.value(PARAMETERS..PARAMETERS + 4), Some(0x0102));
        assert_eq!(facts.value(PARAMETERS + 4..PARAMETERS + 8), None);
        assert_eq!(facts.value(PARAMETERS + 6..PARAMETERS + 10), None);
        assert_eq!(facts.value(axis(GROUP_COUNT, 1)), Some(2));
    }

    #[test]
    fn only_the_places_that_are_kept_must_match() {
        let facts = Facts::of(&launch(1, 2)).only(&[axis(GROUP_SIZE, 0), axis(PARAMETERS, 0)]);
        assert!(facts.hold_for(&launch(1, 3)));
        assert!(!facts.hold_for(&launch(0x0100_0001, 2)));
        assert!(!facts.hold_for(&launch(1, 2)[..PARAMETERS + 4]));
    }
}
