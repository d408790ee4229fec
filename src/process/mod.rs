//! The life of the process: loading and unloading libraries, `fork`, signals and exit.
//!
//! The layers above have work to do at those moments. They register it here, so that this module
//! alone decides the order and needs to import none of them.

pub mod driver_guard;
pub mod exit;
mod exit_list;
pub mod fork;
mod libraries;
pub mod module;
pub mod sanitizer;
pub mod signal;
mod statics;
pub mod thread_exit;
pub mod threads;
pub mod unload;

pub use exit::{is_interrupted, run_after_signal};
