//! Validates, orders and owns everything that users submit.

pub mod catalog;
mod context;
mod device;
mod filter;
mod platform;
pub mod process;

pub use context::Context;
pub use device::Device;
pub use platform::Platform;
