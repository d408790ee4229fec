//! A *unit* is one translation unit's device code, in the form that its object file carries.
//!
//! Linkers concatenate sections of one name, so units lie back to back in the section. Each is the
//! bytes `OXSYCLDU`, a `u32` version, a `u64` length, that many bytes of JSON, and then the bitcode
//! of its parts. A later compiler must still read today's objects, so a new field needs a default.

use crate::target::{Assembly, NvidiaGpu, Target};
use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};

pub const SECTION: &str = ".oxsycl.device";
const MAGIC: &[u8; 8] = b"OXSYCLDU";
const VERSION: u32 = 1;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Unit {
    pub id: String,
    pub source: String,
    pub optimization: u32,
    pub gpu: NvidiaGpu,
    #[serde(default)]
    pub assembly: Assembly,
    pub remarks: bool,
    pub parts: Vec<Part>,
}

/// The code for one target.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Part {
    pub target: Target,
    pub kernels: Vec<Kernel>,
    /// The symbols that it defines for other units, and those that it needs from them.
    pub exports: Vec<String>,
    pub imports: Vec<String>,
    #[serde(default)]
    pub variables: Vec<Variable>,
    #[serde(default)]
    pub shared_reads: Vec<SharedRead>,
    #[serde(skip)]
    pub bitcode: Vec<u8>,
}

/// Records that a function, which other units may define too, reads a specialization constant with
/// internal linkage. See `common::constants`.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct SharedRead {
    pub function: String,
    /// A hash of the constant's name.
    pub name: u64,
    pub key: u64,
}

/// A `device_global` that the code uses.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Variable {
    /// Its symbol, which is the same in host and device code, and unique in the program.
    pub symbol: String,
    /// If it has internal linkage: the symbol that Clang gave it.
    pub local_symbol: Option<String>,
    pub size: usize,
    /// Whether the host's object may lack it. The device bitcode defines it, but the host pass does
    /// so only if host code uses it.
    pub host_may_omit: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Kernel {
    /// The kernel's entry in the image's table, with as much filled in as one unit can know.
    pub record: oxsycl_image::Kernel,
    /// The name for messages.
    pub shown: String,
    pub nd_range: bool,
    /// Whether it is a hierarchical kernel, which is launched with groups of one work-item whatever
    /// size it requires.
    pub has_logical_size: bool,
    /// The alignment of each parameter of a free function kernel.
    pub alignments: Vec<usize>,
}

impl Kernel {
    pub fn symbol(&self) -> &str {
        &self.record.entry.symbol
    }
}

/// The host symbol by which a linker finds the archive member that defines a device symbol.
pub fn marker(symbol: &str) -> String {
    format!("__oxsycl_device.{symbol}")
}

impl Unit {
    pub fn part(&self, target: Target) -> Option<&Part> {
        self.parts.iter().find(|part| part.target == target)
    }

    pub fn markers(&self) -> std::collections::BTreeSet<String> {
        self.parts
            .iter()
            .flat_map(|part| &part.exports)
            .map(|name| marker(name))
            .collect()
    }

    pub fn variables(&self) -> impl Iterator<Item = &Variable> {
        self.parts.iter().flat_map(|part| &part.variables)
    }

    /// For each variable of internal linkage, the symbol that the host's object must give it.
    pub fn exported_locals(&self) -> std::collections::BTreeMap<&str, &str> {
        self.variables()
            .filter_map(|each| Some((each.local_symbol.as_deref()?, each.symbol.as_str())))
            .collect()
    }

    pub fn encode(&self) -> Vec<u8> {
        let lengths: Vec<_> = self.parts.iter().map(|part| part.bitcode.len()).collect();
        let json = serde_json::to_vec(&(self, lengths)).expect("a unit has only string keys");
        let length = (json.len() as u64).to_le_bytes();
        let mut bytes = [MAGIC.as_slice(), &VERSION.to_le_bytes(), &length, &json].concat();
        for part in &self.parts {
            bytes.extend_from_slice(&part.bitcode);
        }
        bytes
    }

    pub fn decode_all(mut section: &[u8]) -> Result<Vec<Self>> {
        const DAMAGED: &str = "an object file's device code is damaged; compile it again";
        let mut units = Vec::new();
        while !section.is_empty() {
            let mut take = |length: usize| section.split_off(..length).context(DAMAGED);
            if take(MAGIC.len())? != MAGIC {
                bail!(DAMAGED);
            }
            let version = u32::from_le_bytes(take(4)?.try_into()?);
            if version != VERSION {
                bail!(
                    "an object file has device code of format {version}, and this oxsycl-c++ reads \
                     format {VERSION}; link with the release that compiled it"
                );
            }
            let length = usize::from_le_bytes(take(8)?.try_into()?);
            let (mut unit, lengths): (Self, Vec<usize>) =
                serde_json::from_slice(take(length)?).context(DAMAGED)?;
            for (part, length) in unit.parts.iter_mut().zip(lengths) {
                part.bitcode = take(length)?.to_vec();
            }
            units.push(unit);
        }
        Ok(units)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn unit(id: &str) -> Unit {
        let part = |target, bitcode: &[u8]| Part {
            target,
            kernels: vec![Kernel::default()],
            exports: vec!["f".into()],
            imports: vec![],
            variables: vec![Variable::default()],
            shared_reads: vec![],
            bitcode: bitcode.to_vec(),
        };
        Unit {
            id: id.into(),
            source: "a.cpp".into(),
            optimization: 2,
            gpu: NvidiaGpu::default(),
            assembly: Assembly::default(),
            remarks: false,
            parts: vec![part(Target::Cpu, b"one"), part(Target::Ptx, b"other")],
        }
    }

    #[test]
    fn concatenated_units_come_back() {
        let section = [unit("a").encode(), unit("b").encode()].concat();
        assert_eq!(Unit::decode_all(&section).unwrap(), [unit("a"), unit("b")]);
    }

    #[test]
    fn short_and_newer_units_are_refused() {
        let mut bytes = unit("a").encode();
        for length in 1..bytes.len() {
            assert!(Unit::decode_all(&bytes[..length]).is_err(), "{length}");
        }
        bytes[8] = 2;
        assert!(
            Unit::decode_all(&bytes)
                .unwrap_err()
                .to_string()
                .contains("format 2")
        );
    }
}
