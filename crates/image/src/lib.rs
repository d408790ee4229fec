//! The device image container: code for one target, and a table of the kernels in it.
//!
//! Images live inside users' binaries, so every later release reads every earlier version.

mod container;
pub mod source_build;
mod table;

pub use container::{DecodeError, Image, LONGEST_CODE, VERSION, encode};
pub use table::*;
