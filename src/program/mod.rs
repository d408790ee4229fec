//! Kernels and the code behind them. `docs/kernels.md` has the user's view.
//!
//! Code has one of two origins, and only the first gives its kernels an id:
//!
//! - The application's. Each executable or shared library is a [`library::Library`] of images and
//!   kernels in the [`registry`]. A context builds an image on first use and keeps it in [`Built`].
//! - A [`Source`], built at run time. The result belongs to its bundles and kernels alone.
//!
//! No lock is held during a build but the one that makes other threads wait for the same build.

mod built;
mod bundle;
mod cache;
mod compiler;
mod constants;
mod default_device;
mod definition;
mod executable;
mod image;
mod inputs;
mod kernel;
mod library;
mod loaded;
mod names;
mod native;
mod needs;
pub mod registry;
mod source;
mod stages;
#[cfg(test)]
mod stored_entry;
mod support;
#[cfg(test)]
mod tests;

pub use bundle::{Bundle, DeviceImage};
pub use constants::Constants;
pub use default_device::{default_device, default_score};
pub use definition::{Code, Description};
pub use executable::Executable;
pub use kernel::{Kernel, KernelId};
pub use needs::Needs;
pub use source::{BuildOptions, Source, can_build};
pub use stages::Selection;
