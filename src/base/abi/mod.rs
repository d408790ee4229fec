//! Plain data that crosses the C boundary and that the layers below it share.
//!
//! Enum values and struct layouts are frozen: add at the end, never renumber.

mod enums;
mod info;
mod native;
mod program;

pub use enums::*;
pub use info::*;
pub use native::*;
pub use program::*;
