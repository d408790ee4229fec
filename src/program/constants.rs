//! The values of specialization constants, and the table from which a kernel reads them.

use crate::base::abi::ConstantEntry;
use std::collections::BTreeMap;

const ENTRY: usize = size_of::<ConstantEntry>();

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Constants(BTreeMap<u64, Vec<u8>>);

impl Constants {
    pub fn set(&mut self, key: u64, value: &[u8]) {
        self.0.insert(key, value.to_vec());
    }

    pub fn get(&self, key: u64) -> Option<&[u8]> {
        self.0.get(&key).map(Vec::as_slice)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Adds the other's values, which replace any with the same key.
    pub fn merge(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    /// A value that is meant for one module alone is stored under `key ^ module`. This moves such
    /// values to the plain keys that the module's kernels read.
    pub fn localize(&mut self, keys: &[u64], module: usize) {
        for &key in keys {
            if let Some(value) = self.0.remove(&(key ^ module as u64)) {
                self.0.insert(key, value);
            }
        }
    }

    pub fn table(&self) -> Vec<u8> {
        let filled = self.0.iter().filter(|(_, value)| !value.is_empty());
        let mut table = vec![0; (self.0.len() + 1) * ENTRY];
        for (index, (key, value)) in filled.enumerate() {
            let place = (table.len() as u32).to_le_bytes();
            let size = (value.len() as u32).to_le_bytes();
            let entry = [key.to_le_bytes().as_slice(), &place, &size].concat();
            table[index * ENTRY..][..ENTRY].copy_from_slice(&entry);
            table.extend(value);
            table.resize(table.len().next_multiple_of(ENTRY), 0);
        }
        table
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_keeps_its_layout() {
        let mut constants = Constants::default();
        assert_eq!(constants.table(), [0; 16]);
        constants.set(9, &[1]);
        constants.set(9, &[5, 6, 7]);
        let table = constants.table();
        assert_eq!(
            table[..16],
            [9, 0, 0, 0, 0, 0, 0, 0, 32, 0, 0, 0, 3, 0, 0, 0]
        );
        assert_eq!(table[16..32], [0; 16]);
        assert_eq!(table[32..35], [5, 6, 7]);
    }
}
