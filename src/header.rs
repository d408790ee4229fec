//! What cbindgen reads. It knows types by their bare names, so it must not see the whole crate.

mod abi;
mod capi;
mod foreign;
