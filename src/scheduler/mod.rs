//! Runs commands after their dependencies.
//!
//! A command whose order the device can keep goes straight to a [`Stream`] of its queue's
//! [`StreamSet`]. Any other becomes [`Pending`] and waits here, until the thread that frees it moves
//! it on. What would block that thread goes to the [`pool`]. An [`Event`] tells how far a command
//! has got.
//!
//! Locks are taken in this order: queue, buffers by address, stream, event.

mod actor;
mod agenda;
mod async_errors;
mod deferred;
mod event;
mod exit;
mod interop;
mod pending;
pub mod pool;
mod profiling;
mod staging;
mod stream;
mod stream_set;
mod stream_timeline;
mod upstream;
mod waiting;
mod watch;

pub use actor::Actor;
pub use agenda::start;
pub use async_errors::AsyncErrors;
pub use deferred::defer_download;
pub use event::{Event, Events, Holder, Outcome, Stage};
pub use pending::{Pending, is_past, join, keep_until};
pub use staging::Staging;
pub use stream::{Issued, Stream};
pub use stream_set::{OpenStreams, StreamSet, StreamSetOptions, transfer_streams};
