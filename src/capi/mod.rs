//! The C entry points. They check arguments and catch panics, and hold no policy.
//!
//! # Safety
//!
//! An entry point is `unsafe` if it takes a handle or follows another raw pointer. All of them have
//! one contract, which the top of the C header states: each handle is null or live, and each other
//! pointer is valid for what the function's documentation says.
//!
//! That contract is the only reason why an entry point may give its arguments to [`handle`] and
//! [`args`], so such calls do not repeat it in an `unsafe` block. Every other unsafe operation has a
//! block and its own reason. Only [`handle`] casts between handles and objects.

#![allow(non_camel_case_types, clippy::missing_safety_doc)]
#![allow(
    unsafe_op_in_unsafe_fn,
    reason = "the contract above covers reading the arguments"
)]

mod accessor;
#[deny(unsafe_op_in_unsafe_fn)]
mod args;
mod buffer;
mod context;
mod device;
mod entry;
mod error;
mod event;
mod graph;
mod graph_update;
#[deny(unsafe_op_in_unsafe_fn)]
mod handle;
mod handler;
mod interop;
mod memory_pool;
mod module;
mod native;
mod peer;
mod platform;
mod program;
mod queue;
mod usm;
mod variable;
mod version;
