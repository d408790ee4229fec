//! Alignments above what a driver's allocator gives.

use crate::base::error::Result;
use crate::error;
use parking_lot::Mutex;
use std::collections::HashMap;

/// For each allocation that was moved up to its alignment, where the driver's block starts.
#[derive(Default)]
pub struct Aligner(Mutex<HashMap<usize, usize>>);

impl Aligner {
    /// `allocate` takes a size and returns a block aligned to `natural`.
    pub fn allocate(
        &self,
        size: usize,
        alignment: usize,
        natural: usize,
        allocate: impl FnOnce(usize) -> Result<usize>,
    ) -> Result<*mut u8> {
        let padded = size.checked_add(alignment.saturating_sub(natural));
        let padded = padded.ok_or_else(|| {
            error!(
                MemoryAllocation,
                "{size} bytes aligned to {alignment} exceed the address space"
            )
        })?;
        let block = allocate(padded)?;
        let address = block.next_multiple_of(alignment);
        if address != block {
            self.0.lock().insert(address, block);
        }
        Ok(address as *mut u8)
    }

    /// Forgets an allocation, and returns the block to give back to the driver.
    pub fn remove(&self, pointer: *mut u8) -> usize {
        let address = pointer as usize;
        self.0.lock().remove(&address).unwrap_or(address)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_aligned_range_lies_inside_the_block() {
        let aligner = Aligner::default();
        let pointer = aligner.allocate(10, 4096, 256, |size| {
            assert_eq!(4096 + 256 + size, 8192 + 10);
            Ok(4096 + 256)
        });
        assert_eq!(pointer.unwrap() as usize, 8192);
        assert_eq!(aligner.remove(8192 as *mut u8), 4096 + 256);
        assert_eq!(aligner.remove(8192 as *mut u8), 8192);
        assert!(aligner.allocate(usize::MAX, 512, 256, Ok).is_err());
    }
}
