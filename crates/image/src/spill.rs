//! The layout of a kernel's parameters in device memory, on which the compiler and the library
//! agree. See [`Entry::spills`](crate::Entry::spills).

use crate::{Parameter, Signature};
use std::ops::Range;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Spill {
    /// The bytes of each parameter.
    pub places: Vec<Range<usize>>,
    pub size: usize,
    pub alignment: usize,
}

impl Signature {
    /// Lays the parameters out in order. A list does not record alignments, so each of its
    /// parameters gets the largest that a type of its size can have.
    ///
    /// Returns `None` if a size is unknown, or more than any memory holds.
    pub fn spill(&self) -> Option<Spill> {
        let mut spill = Spill {
            alignment: 1,
            ..Spill::default()
        };
        let mut add = |size: usize, alignment: usize| {
            let start = spill.size.checked_next_multiple_of(alignment)?;
            spill.size = (start.checked_add(size)).filter(|&end| isize::try_from(end).is_ok())?;
            spill.alignment = spill.alignment.max(alignment);
            spill.places.push(start..spill.size);
            Some(())
        };
        match self {
            &Self::Object { size, alignment } => add(size, alignment)?,
            Self::List(parameters) => parameters.iter().try_for_each(|parameter| {
                let size = match *parameter {
                    Parameter::Value { size } => size,
                    Parameter::Pointer => size_of::<u64>(),
                    Parameter::Local | Parameter::Unknown => return None,
                };
                add(size, size & size.wrapping_neg())
            })?,
            Self::Unknown => return None,
        }
        Some(spill)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_parameter_is_aligned_for_any_type_of_its_size() {
        let value = |size| Parameter::Value { size };
        let list = Signature::List(vec![value(1), Parameter::Pointer, value(6), value(96)]);
        let spill = list.spill().unwrap();
        assert_eq!(spill.places, [0..1, 8..16, 16..22, 32..128]);
        assert_eq!((spill.size, spill.alignment), (128, 32));
    }

    #[test]
    fn a_corrupt_signature_has_no_layout() {
        for (size, alignment) in [(8, 0), (usize::MAX, 1)] {
            assert_eq!(Signature::Object { size, alignment }.spill(), None);
        }
        assert_eq!(Signature::List(vec![Parameter::Unknown]).spill(), None);
    }
}
