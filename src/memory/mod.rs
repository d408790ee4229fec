//! Buffers: where their contents are current, which commands use them, and the transfers between.
//!
//! A command's accessors become [`Request`]s. [`claim`] turns those into dependencies, transfers and
//! addresses, and the queue does the rest.

mod accessor;
mod buffer;
mod host_mutex;
mod interop;
mod partition;
mod place;
mod segment;
mod storage;

pub use accessor::Accessor;
pub use buffer::{Buffer, HostMemory, WriteBack};
pub use host_mutex::{Guarded, HostMutex};
pub use partition::{Part, Partition};
pub use storage::{Claimant, Request, claim};
