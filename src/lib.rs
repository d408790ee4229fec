//! oxSYCL: a SYCL 2020 runtime behind a stable C ABI. `docs/architecture.md` has the overview.
//!
//! Imports point one way: `capi` → `runtime` and `program` → `backend` → the modules beside this file.

// Events, commands and kernels refer to each other, so proving them `Send` goes deep.
#![recursion_limit = "256"]

pub mod abi;
mod affinity;
pub mod backend;
pub mod capi;
pub mod clock;
mod environment;
pub mod error;
mod float_mode;
pub mod foreign;
mod fork;
pub mod host_kernel;
pub mod module;
pub mod program;
mod reserve;
pub mod runtime;
mod signal;
pub mod tag;
mod thread_exit;
pub mod timeline;
pub mod trace;
mod writes;
