//! The C entry points. They cast handles, check arguments and catch panics, and decide nothing.
//!
//! An entry point is `unsafe` when it follows a raw pointer. What callers promise is stated once,
//! at the top of the C header.

#![allow(non_camel_case_types, clippy::missing_safety_doc)]

mod accessor;
mod args;
mod buffer;
mod context;
mod device;
mod entry;
mod error;
mod event;
mod graph;
mod handle;
mod handler;
mod interop;
mod module;
mod native;
mod platform;
mod program;
mod queue;
mod usm;
mod variable;
mod version;
