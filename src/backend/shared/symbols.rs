//! The kernels and functions that a module's code declares.

use crate::backend::{Entry, Parameter, Signature};
use crate::base::error::Result;
use crate::{ensure, error};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Symbols {
    pub kernels: Vec<KernelSymbol>,
    /// Device functions that are defined here and visible outside.
    pub functions: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct KernelSymbol {
    pub name: String,
    pub parameters: Vec<Parameter>,
    /// The fastest dimension comes first.
    pub required_group_size: Option<[usize; 3]>,
}

/// Starts a packed binary. The last byte is the format's version.
const MAGIC: &[u8] = b"oxsycl-binary\x01";

impl Symbols {
    pub fn kernel_names(&self) -> Vec<String> {
        self.kernels.iter().map(|k| k.name.clone()).collect()
    }

    /// The kernel that `entry` names, and the entry with its signature filled in.
    pub fn resolve(&self, entry: &Entry) -> Result<(&KernelSymbol, Entry)> {
        let name = &entry.symbol;
        let kernel = self.kernels.iter().find(|kernel| kernel.name == *name);
        let kernel = kernel.ok_or_else(|| {
            let names = self.kernel_names().join(", ");
            error!(
                Invalid,
                "the program has no kernel \"{name}\"; its kernels are: {names}"
            )
        })?;
        let mut entry = entry.clone();
        let own = match &entry.signature {
            _ if entry.spills => 1,
            Signature::Object { .. } => 1,
            Signature::List(parameters) => parameters.len(),
            Signature::Unknown => {
                entry.signature = Signature::List(kernel.parameters.clone());
                kernel.parameters.len()
            }
        };
        let (declared, listed) = (
            kernel.parameters.len(),
            own + usize::from(entry.takes_failure_word()) + usize::from(entry.takes_bounds),
        );
        // Local memory is a parameter only on some targets.
        ensure!(
            declared == listed || (declared == listed + 1 && entry.takes_local_base),
            Build,
            "kernel {name} has {declared} parameters, but its image lists {listed}; \
             the image is corrupt, so rebuild the program"
        );
        entry.takes_local_base &= declared > listed;
        Ok((kernel, entry))
    }

    /// Puts these symbols in front of a driver's binary, which does not record the kinds of the
    /// parameters.
    pub fn pack(&self, binary: &[u8]) -> Option<Vec<u8>> {
        Some([MAGIC, &serde_json::to_vec(self).ok()?, b"\0", binary].concat())
    }

    pub fn unpack(packed: &[u8]) -> Result<(Self, &[u8])> {
        let parse = || {
            let mut parts = packed.strip_prefix(MAGIC)?.splitn(2, |&byte| byte == 0);
            Some((serde_json::from_slice(parts.next()?).ok()?, parts.next()?))
        };
        parse().ok_or_else(|| {
            error!(
                Build,
                "the device binary is corrupt or from another version; build it again from source"
            )
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn symbols() -> Symbols {
        let kernel = KernelSymbol {
            name: "add2".into(),
            parameters: vec![Parameter::Pointer, Parameter::Value { size: 4 }],
            required_group_size: None,
        };
        Symbols {
            kernels: vec![kernel],
            functions: vec!["helper".into()],
        }
    }

    #[test]
    fn a_binary_survives_packing() {
        let packed = symbols().pack(b"\0ELF\0").unwrap();
        let unpacked = Symbols::unpack(&packed).unwrap();
        assert_eq!(unpacked, (symbols(), &b"\0ELF\0"[..]));
        assert!(Symbols::unpack(&packed[..20]).is_err());
    }

    #[test]
    fn a_binary_that_release_1_0_packed_is_read_whole() {
        let table = r#"{"kernels":[{"name":"k","parameters":[{"value":{"size":4}},"pointer",
            "local","unknown"],"required_group_size":[8,2,1]}],"functions":["f"]}"#;
        let packed = format!("oxsycl-binary\x01{table}\0code");
        let (symbols, code) = Symbols::unpack(packed.as_bytes()).unwrap();
        use Parameter::*;
        let kernel = KernelSymbol {
            name: "k".into(),
            parameters: vec![Value { size: 4 }, Pointer, Local, Unknown],
            required_group_size: Some([8, 2, 1]),
        };
        assert_eq!(symbols.kernels, [kernel]);
        assert_eq!((symbols.functions, code), (vec!["f".into()], &b"code"[..]));
    }

    #[test]
    fn an_entry_must_agree_with_the_code() {
        let resolve = |symbol: &str, signature| {
            let entry = Entry {
                symbol: symbol.into(),
                signature,
                ..Entry::default()
            };
            symbols().resolve(&entry).map(|(_, entry)| entry.signature)
        };
        let declared = Signature::List(symbols().kernels[0].parameters.clone());
        assert_eq!(resolve("add2", Signature::Unknown).unwrap(), declared);
        assert!(resolve("add", Signature::Unknown).is_err());
        assert!(resolve("add2", Signature::List(vec![Parameter::Pointer])).is_err());
    }
}
