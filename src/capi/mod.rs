//! The C entry points. They cast handles, check arguments and catch panics, and decide nothing.
//!
//! An entry point is `unsafe` when it follows a raw pointer. What callers promise is stated once,
//! at the top of the C header.

#![allow(non_camel_case_types, clippy::missing_safety_doc)]

pub mod args;
pub mod entry;
pub mod handle;
mod native;
mod program;
