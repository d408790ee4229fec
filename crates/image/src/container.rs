//! The bytes of an image. Numbers are little-endian.
//!
//! | Offset | Holds |
//! |---|---|
//! | 0 | `OXSYCLIM` |
//! | 8 | `u32` format version |
//! | 12 | `u32` CRC-32 of everything after it, up to the machine code |
//! | 16 | `u64` length of the table |
//! | 24 | `u64` length of the code |
//! | 32 | The [`Table`] as JSON, then the code, then each piece of the table's machine code |

use crate::Table;
use std::fmt;

/// The newest version. Version 2 added kernels that spill their parameters or take a failure word,
/// and version 3 machine code. An image is written as the oldest version that can hold it.
pub const VERSION: u32 = 3;
/// The most bytes of code in an image. The library applies the same limit to source, SPIR-V and PTX
/// from the application.
pub const LONGEST_CODE: u64 = 2 << 30;
const LONGEST_TABLE: u64 = 256 << 20;
const MAGIC: &[u8; 8] = b"OXSYCLIM";
const CHECKED_FROM: usize = 16;
const HEADER: usize = 32;

#[derive(Debug)]
pub struct Image<'a> {
    pub table: Table,
    pub code: &'a [u8],
    /// The bytes of each of [`Table::machine_code`]. Their checksums have not been compared.
    pub machine_code: Vec<&'a [u8]>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum DecodeError {
    NotAnImage,
    UnknownVersion(u32),
    TooLong {
        part: &'static str,
        length: u64,
        limit: u64,
    },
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
            Self::TooLong {
                part,
                length,
                limit,
            } => write!(f, "its {part} has {length} bytes and the limit is {limit}"),
            Self::Truncated => write!(f, "it is shorter than its header says"),
            Self::Checksum => write!(f, "its checksum does not match its contents"),
            Self::Table(cause) => write!(f, "its kernel table is malformed: {cause}"),
        }
    }
}

impl std::error::Error for DecodeError {}

/// `contents` is the code, followed by the machine code that the table lists.
pub fn encode(table: &Table, contents: &[u8]) -> Vec<u8> {
    let assembled: usize = table.machine_code.iter().map(|piece| piece.length).sum();
    let (code, machine_code) = contents.split_at(contents.len() - assembled);
    let is_plain = table.kernels.iter().all(|kernel| kernel.entry.is_plain());
    let version: u32 = match (table.machine_code.is_empty(), is_plain) {
        (true, true) => 1,
        (true, false) => 2,
        (false, _) => 3,
    };
    let table = serde_json::to_vec(table).expect("a table holds only strings and numbers");
    let lengths = [table.len(), code.len()].map(|length| (length as u64).to_le_bytes());
    let checked = [lengths.as_flattened(), &table, code].concat();
    let checksum = crc32fast::hash(&checked).to_le_bytes();
    [
        MAGIC.as_slice(),
        &version.to_le_bytes(),
        &checksum,
        &checked,
        machine_code,
    ]
    .concat()
}

impl<'a> Image<'a> {
    /// Reads the image that `bytes` starts with, and returns what follows it.
    pub fn decode(bytes: &'a [u8]) -> Result<(Self, &'a [u8]), DecodeError> {
        let mut rest = bytes.strip_prefix(MAGIC).ok_or(DecodeError::NotAnImage)?;
        let version = u32::from_le_bytes(word(&mut rest)?);
        if !(1..=VERSION).contains(&version) {
            return Err(DecodeError::UnknownVersion(version));
        }
        let checksum = u32::from_le_bytes(word(&mut rest)?);
        let table_length = length(&mut rest, "kernel table", LONGEST_TABLE)?;
        let code_length = length(&mut rest, "code", LONGEST_CODE)?;
        let table = take(&mut rest, table_length)?;
        let code = take(&mut rest, code_length)?;
        if crc32fast::hash(&bytes[CHECKED_FROM..HEADER + table.len() + code.len()]) != checksum {
            return Err(DecodeError::Checksum);
        }
        let table: Table =
            serde_json::from_slice(table).map_err(|e| DecodeError::Table(e.to_string()))?;
        let machine_code = (table.machine_code.iter())
            .map(|piece| take(&mut rest, piece.length))
            .collect::<Result<_, _>>()?;
        let image = Self {
            table,
            code,
            machine_code,
        };
        Ok((image, rest))
    }
}

fn word<const N: usize>(bytes: &mut &[u8]) -> Result<[u8; N], DecodeError> {
    let (word, rest) = bytes.split_first_chunk().ok_or(DecodeError::Truncated)?;
    *bytes = rest;
    Ok(*word)
}

fn length(bytes: &mut &[u8], part: &'static str, limit: u64) -> Result<usize, DecodeError> {
    match u64::from_le_bytes(word(bytes)?) {
        length if length <= limit => Ok(length as usize),
        length => Err(DecodeError::TooLong {
            part,
            length,
            limit,
        }),
    }
}

fn take<'a>(bytes: &mut &'a [u8], length: usize) -> Result<&'a [u8], DecodeError> {
    bytes.split_off(..length).ok_or(DecodeError::Truncated)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::MachineCode;

    fn refusal(at: usize, value: &[u8]) -> String {
        let mut image = encode(&Table::default(), b"code");
        image[at..at + value.len()].copy_from_slice(value);
        Image::decode(&image).unwrap_err().to_string()
    }

    #[test]
    fn a_length_past_its_limit_is_refused_from_the_header_alone() {
        for (at, limit, part) in [(16, LONGEST_TABLE, "table"), (24, LONGEST_CODE, "code")] {
            assert!(refusal(at, &limit.to_le_bytes()).contains("shorter than its header"));
            for length in [limit + 1, u64::MAX] {
                let expected = format!("{part} has {length} bytes and the limit is {limit}");
                assert!(refusal(at, &length.to_le_bytes()).contains(&expected));
            }
        }
    }

    #[test]
    fn only_an_image_that_release_1_0_would_call_wrongly_has_version_2() {
        for (spills, assertions, version) in [(false, 0, 1), (true, 0, 2), (false, 1, 2)] {
            let mut table = Table::default();
            let entry = &mut table.kernels.push_mut(Default::default()).entry;
            (entry.spills, entry.assertions) = (spills, vec!["text".to_owned(); assertions]);
            let image = encode(&table, b"");
            assert_eq!(image[8], version);
            assert_eq!(Image::decode(&image).unwrap().0.table, table);
        }
    }

    #[test]
    fn machine_code_follows_the_code_in_version_3() {
        let pieces = [("sm_80", b"older".as_slice()), ("sm_90", b"new")];
        let table = Table {
            machine_code: Vec::from(pieces.map(|(gpu, bytes)| MachineCode::new(gpu.into(), bytes))),
            ..Table::default()
        };
        let bytes = [encode(&table, b"codeoldernew"), b"next".into()].concat();
        let (image, rest) = Image::decode(&bytes).unwrap();
        assert_eq!(
            (bytes[8], image.code, rest),
            (3, &b"code"[..], &b"next"[..])
        );
        assert_eq!(image.machine_code, pieces.map(|(_, bytes)| bytes));
        let newest = &image.table.machine_code[1];
        assert!(newest.describes(b"new") && !newest.describes(b"now"));
        let short = Image::decode(&bytes[..bytes.len() - rest.len() - 1]);
        assert_eq!(short.unwrap_err(), DecodeError::Truncated);
    }

    #[test]
    fn a_newer_version_is_named() {
        let newer = VERSION + 1;
        assert!(refusal(8, &newer.to_le_bytes()).contains(&format!("format version {newer}")));
    }
}
