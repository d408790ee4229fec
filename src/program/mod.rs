//! Kernels and the code behind them. `docs/kernels.md` has the user's view.
//!
//! An *image* is code for one kind of device, with a table of its kernels. A backend builds an
//! image into a *program* for one device, and a [`BuiltKernel`] is one kernel of such a program.
//!
//! Code has one of two origins, and only the first gives its kernels an id:
//!
//! - The application. The [`registry`] holds the images and kernels of each executable or shared
//!   library. A context builds an image on first use, unless [`preload()`] has loaded its machine
//!   code, and keeps the program in its [`program_cache::ProgramCache`].
//! - A [`Source`] that is built at run time. The result belongs to its bundles and kernels alone.
//!
//! The only lock that a build holds is the one that makes other threads wait for the same build.

mod app_kernel;
mod built_kernel;
mod built_program;
mod bundle;
mod compiler;
mod constants;
mod default_device;
#[cfg(test)]
pub mod fixtures;
mod image;
mod inputs;
mod kernel;
mod module_images;
mod names;
mod native;
mod preload;
mod program_cache;
pub mod registry;
mod requirements;
mod source;
mod source_program;
mod stages;
#[cfg(test)]
mod stored_entry;
mod support;
#[cfg(test)]
mod tests;

pub use app_kernel::{Code, Description};
pub use built_kernel::BuiltKernel;
pub use bundle::{Bundle, DeviceImage};
pub use constants::Constants;
pub use default_device::{default_device, default_score};
pub use kernel::{Kernel, KernelId};
pub use preload::preload;
pub use requirements::Requirements;
pub use source::{BuildOptions, Source, can_build};
pub use stages::Selection;
