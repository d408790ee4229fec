//! Tests that look at what the runtime asks of a backend.

mod costs;
mod failures;
mod requirements;
mod wrapper;
