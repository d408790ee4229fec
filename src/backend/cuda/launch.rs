//! The driver's call that launches a function.

use super::api::*;
use crate::backend::shared::handle::Raw;
use crate::base::error::Result;
use std::ffi::{c_uint, c_void};
use std::ptr::null_mut;

/// Sizes are fastest dimension first.
#[derive(Clone, Copy)]
pub struct Configuration {
    pub groups: [usize; 3],
    pub group: [usize; 3],
    pub local_memory: usize,
    pub stream: Raw,
    /// The function waits by itself for the stream's previous kernel, so the GPU may start it while
    /// that one's writes are still on their way. CUDA calls this a programmatic dependent launch.
    pub starts_early: bool,
}

impl Configuration {
    /// # Safety
    /// The function's context is current, and `arguments` point at values of its parameters' sizes.
    #[inline]
    pub unsafe fn launch(self, function: Raw, arguments: &[*const c_void]) -> Result<()> {
        static EARLY: LaunchAttribute = LaunchAttribute {
            id: LAUNCH_PROGRAMMATIC_STREAM_SERIALIZATION,
            value: [1, 0, 0, 0, 0, 0, 0, 0],
        };
        let config = LaunchConfig {
            grid: self.groups.map(|size| size as c_uint),
            block: self.group.map(|size| size as c_uint),
            shared_bytes: self.local_memory as c_uint,
            stream: self.stream.0,
            attributes: &EARLY,
            attribute_count: self.starts_early.into(),
        };
        // SAFETY: the caller's promise. The driver copies the values before it returns.
        unsafe {
            call!(cuLaunchKernelEx(
                &config,
                function.0,
                arguments.as_ptr(),
                null_mut()
            ))
        }
    }
}
