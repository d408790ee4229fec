//! The C entry points.

mod native;
mod program;
