//! Validates, orders and owns everything that users submit.
//!
//! A [`Handler`] gathers a command, and its [`Queue`] finds what the command depends on. If the
//! device can keep that order itself, the command goes straight to the queue's `lane`; otherwise it
//! waits in the `graph`, which a `pool` of threads moves on.

// Nodes are boxed once and then handed from list to list.
#![allow(clippy::vec_box)]

mod accessor;
mod activity;
mod actor;
mod async_errors;
mod buffer;
pub mod catalog;
mod command;
mod context;
mod device;
mod event;
mod filter;
mod graph;
mod handler;
mod held;
mod host_mutex;
mod interop;
mod lane;
mod lane_timeline;
mod memory;
mod operation;
mod partition;
mod place;
mod platform;
mod pool;
pub mod process;
mod queue;
mod recording;
mod region;
mod retired;
mod scratch;
mod segment;
mod spare;
mod storage;
mod submission;
#[cfg(test)]
mod tests;
mod usm;
mod variables;
mod watch;

pub use accessor::Accessor;
pub use async_errors::AsyncHandler;
pub use buffer::{Buffer, HostMemory, WriteBack};
pub use context::Context;
pub use device::Device;
pub use event::Event;
pub use handler::{ArgumentValue, Handler, HostTask, Location, Object, report_accessor};
pub use host_mutex::HostMutex;
pub use platform::Platform;
pub use queue::{Queue, QueueOptions};
pub use recording::{ExecutableGraph, Graph};
pub use region::Region;
pub use variables::Variable;
