//! The bytes of an image. Numbers are little-endian.
//!
//! | Offset | Holds |
//! |---|---|
//! | 0 | `OXSYCLIM` |
//! | 8 | `u32` format version |
//! | 12 | `u32` CRC-32 of everything after it |
//! | 16 | `u64` length of the table |
//! | 24 | `u64` length of the code |
//! | 32 | The [`Table`] as JSON, then the code |

use crate::Table;
use std::fmt;

pub const VERSION: u32 = 1;
const MAGIC: &[u8; 8] = b"OXSYCLIM";
const CHECKED_FROM: usize = 16;
const HEADER: usize = 32;

#[derive(Debug)]
pub struct Image<'a> {
    pub table: Table,
    pub code: &'a [u8],
}

#[derive(Debug, PartialEq, Eq)]
pub enum DecodeError {
    NotAnImage,
    UnknownVersion(u32),
    Truncated,
    Checksum,
    Table(String),
}

impl fmt::Display for DecodeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotAnImage => write!(f, "it does not start like an oxSYCL device image"),
            Self::UnknownVersion(version) => write!(
                f,
                "it has format version {version} and this library reads up to {VERSION}"
            ),
            Self::Truncated => write!(f, "it is shorter than its header says"),
            Self::Checksum => write!(f, "its checksum does not match its contents"),
            Self::Table(cause) => write!(f, "its kernel table is malformed: {cause}"),
        }
    }
}

impl std::error::Error for DecodeError {}

pub fn encode(table: &Table, code: &[u8]) -> Vec<u8> {
    let table = serde_json::to_vec(table).expect("a table holds only strings and numbers");
    let lengths = [table.len(), code.len()].map(|length| (length as u64).to_le_bytes());
    let checked = [lengths.as_flattened(), &table, code].concat();
    let checksum = crc32fast::hash(&checked).to_le_bytes();
    [
        MAGIC.as_slice(),
        &VERSION.to_le_bytes(),
        &checksum,
        &checked,
    ]
    .concat()
}

impl<'a> Image<'a> {
    /// Reads the image that `bytes` starts with, and returns what follows it.
    pub fn decode(bytes: &'a [u8]) -> Result<(Self, &'a [u8]), DecodeError> {
        let mut rest = bytes.strip_prefix(MAGIC).ok_or(DecodeError::NotAnImage)?;
        let version = u32::from_le_bytes(word(&mut rest)?);
        if version != VERSION {
            return Err(DecodeError::UnknownVersion(version));
        }
        let checksum = u32::from_le_bytes(word(&mut rest)?);
        let table_length = u64::from_le_bytes(word(&mut rest)?);
        let code_length = u64::from_le_bytes(word(&mut rest)?);
        let table = take(&mut rest, table_length)?;
        let code = take(&mut rest, code_length)?;
        if crc32fast::hash(&bytes[CHECKED_FROM..HEADER + table.len() + code.len()]) != checksum {
            return Err(DecodeError::Checksum);
        }
        let table = serde_json::from_slice(table).map_err(|e| DecodeError::Table(e.to_string()))?;
        Ok((Self { table, code }, rest))
    }
}

fn word<const N: usize>(bytes: &mut &[u8]) -> Result<[u8; N], DecodeError> {
    let (word, rest) = bytes.split_first_chunk().ok_or(DecodeError::Truncated)?;
    *bytes = rest;
    Ok(*word)
}

fn take<'a>(bytes: &mut &'a [u8], length: u64) -> Result<&'a [u8], DecodeError> {
    let length = usize::try_from(length).map_err(|_| DecodeError::Truncated)?;
    bytes.split_off(..length).ok_or(DecodeError::Truncated)
}
