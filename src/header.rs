//! What cbindgen reads. It knows types by their bare names, so it must not see the whole crate.

#[path = "base/abi/mod.rs"]
mod abi;
mod capi;
#[path = "base/foreign.rs"]
mod foreign;
