//! oxSYCL: a SYCL 2020 runtime behind a stable C ABI. `docs/architecture.md` has the overview.
//!
//! A folder imports only from those after it in this list, and `make lint` checks that: `capi`,
//! `queue`, `memory`, `scheduler`, `command`, `program`, `platform`, `backend`, `process`, `base`.

// Events, commands and kernels refer to each other, so proving them `Send` goes deep.
#![recursion_limit = "256"]
// A pending command is boxed once, and then handed from list to list.
#![allow(clippy::vec_box)]

mod backend;
mod base;
mod capi;
mod command;
mod memory;
mod platform;
mod process;
mod program;
mod queue;
mod scheduler;
