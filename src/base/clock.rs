//! The time base of profiling and traces.

use std::sync::LazyLock;
use std::time::Instant;

/// Nanoseconds on a monotonic clock. Never zero.
pub fn now() -> u64 {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    // Devices calibrate against this clock, and may place an event just before its first reading.
    1_000_000_000 + START.elapsed().as_nanos() as u64
}
