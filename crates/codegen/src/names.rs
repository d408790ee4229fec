//! Makes names: readable ones for messages, and unique ones for symbols.

use sha2::{Digest, Sha256};

/// The C++ spelling of a symbol, or of the type that a stable name stands for. Users do not write
/// the headers' inline namespace, so it is left out.
pub fn demangle(symbol: &str) -> String {
    let text = cpp_demangle::Symbol::new(symbol)
        .ok()
        .and_then(|parsed| parsed.demangle(&Default::default()).ok());
    match text {
        Some(text) => (text.trim_start_matches("typeinfo name for "))
            .replace("sycl::ox_v2::", "sycl::")
            .replace("[abi:ox_v2]", ""),
        None => symbol.to_owned(),
    }
}

/// [`hash`] in hexadecimal.
pub fn digest(parts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> String {
    format!("{:016x}", hash(parts))
}

/// 64 bits of a hash of `parts`.
pub fn hash(parts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> u64 {
    let mut hash = Sha256::new();
    for part in parts {
        hash.update(part.as_ref().len().to_le_bytes());
        hash.update(part);
    }
    u64::from_be_bytes(*hash.finalize().first_chunk().expect("it has 32 bytes"))
}

/// A symbol that every target accepts, and that a profiler's user can recognise.
pub fn entry_symbol(shown: &str, name: &str, unit: Option<&str>) -> String {
    let words: Vec<_> = shown
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect();
    let digest = digest([name, unit.unwrap_or_default()]);
    format!("kernel_{:.60}_{digest}", words.join("_"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stable_names_read_as_types() {
        assert_eq!(demangle("_ZTSN2ns5ScaleIfEE"), "ns::Scale<float>");
        assert_eq!(demangle("_Z1fB5ox_v2N4sycl5ox_v24halfE"), "f(sycl::half)");
        assert_eq!(demangle("plain"), "plain");
    }

    #[test]
    fn entry_symbols_are_plain_and_differ_by_unit() {
        let symbol = entry_symbol("ns::größe$<int>", "n", Some("a"));
        assert!(symbol.starts_with("kernel_ns_gr_e_int_"), "{symbol}");
        assert_ne!(symbol, entry_symbol("ns::größe$<int>", "n", Some("b")));
    }
}
