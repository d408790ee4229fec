//! The library's parsers are private, so their files are compiled again here, with what they import.

#[path = "../../src/platform/filter.rs"]
pub mod filter;
#[path = "../../src/program/inputs.rs"]
pub mod inputs;
#[path = "../../src/backend/cuda/ptx.rs"]
pub mod ptx;
#[path = "../../src/backend/shared/spirv/mod.rs"]
pub mod spirv;
#[path = "../../src/backend/shared/symbols.rs"]
pub mod symbols;

#[path = "../../src/base"]
pub mod base {
    pub mod abi;
    pub mod environment;
    pub mod error;
    pub mod foreign;
    pub mod tag;
    pub mod trace;
    pub mod writes;
}

mod backend {
    pub use oxsycl_image::{Entry, Parameter, Signature};
    pub mod shared {
        pub use crate::symbols;
    }
}

use oxsycl_image::{Entry, Image};
use symbols::Symbols;

/// Does with a module's symbols what a backend does.
pub fn use_symbols(symbols: &Symbols) {
    let packed = symbols.pack(b"\0code").unwrap();
    let (unpacked, code) = Symbols::unpack(&packed).unwrap();
    assert_eq!((&unpacked, code), (symbols, &b"\0code"[..]));
    if let Some(last) = symbols.kernels.last() {
        let entry = Entry {
            symbol: last.name.clone(),
            ..Entry::default()
        };
        assert_eq!(symbols.resolve(&entry).unwrap().0.name, last.name);
    }
}

/// Reads images that lie back to back. Whatever was read must survive being written again.
pub fn read_images(mut bytes: &[u8]) {
    while let Ok((image, rest)) = Image::decode(bytes).map_err(|fault| fault.to_string()) {
        let written = oxsycl_image::encode(&image.table, image.code);
        let (again, after) = Image::decode(&written).unwrap();
        assert_eq!((again.table, again.code), (image.table, image.code));
        assert!(after.is_empty() && rest.len() < bytes.len());
        bytes = rest;
    }
}
