//! What the backends that sit on a driver have in common.

pub mod arguments;
pub mod fill;
pub mod handle;
pub mod hardware;
pub mod lingering;
pub mod memory;
pub mod spirv;
pub mod spirv_version;
pub mod symbols;
pub mod tiles;

use std::any::Any;

/// A backend's own type behind a trait object. The runtime never mixes backends.
pub fn own<T: Any>(object: &dyn Any) -> &T {
    object.downcast_ref().expect("another backend's object")
}

/// A driver's NUL-terminated text.
pub fn text(bytes: &[u8]) -> String {
    let bytes = bytes.split(|&byte| byte == 0).next().unwrap_or_default();
    String::from_utf8_lossy(bytes).trim().to_owned()
}

/// The values whose condition holds, for a list-valued device query.
pub fn those(values: impl IntoIterator<Item = (bool, u64)>) -> Vec<u64> {
    let holding = values.into_iter().filter(|(holds, _)| *holds);
    holding.map(|(_, value)| value).collect()
}
