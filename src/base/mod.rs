//! What every layer uses: errors, tracing, the timeline, the cache, and the types of the C ABI.

pub mod abi;
pub mod affinity;
pub mod cache;
pub mod clock;
pub mod environment;
pub mod error;
pub mod float_mode;
pub mod foreign;
pub mod reserve;
pub mod spare;
pub mod tag;
pub mod timeline;
pub mod trace;
pub mod weak_list;
pub mod writes;
