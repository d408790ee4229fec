//! The format of a device *image*: code for one target, and a table of the kernels in it.
//! `oxsycl-c++` writes images, and the runtime reads them.
//!
//! Images are stored inside users' binaries, so every later release must read every earlier
//! version.

mod assertion;
mod container;
pub mod fill;
pub mod source_build;
mod spill;
mod table;

pub use assertion::Assertion;
pub use container::{DecodeError, Image, LONGEST_CODE, VERSION, encode};
pub use spill::Spill;
pub use table::*;
