//! Calls into the OpenCL loader, with errors that name them.

use crate::base::abi::Errc;
use crate::base::error::{Error, Result};
use crate::process::driver_guard::DriverGuard;
use opencl3::error_codes::{DLOPEN_FUNCTION_NOT_AVAILABLE, error_text};
use std::ffi::{CStr, c_char, c_void};

pub use cl3::ext::*;

pub static GUARD: DriverGuard = DriverGuard::new("OpenCL", super::stream::drain);

/// The value that a function of the loader returns.
macro_rules! raw {
    ($function:ident($($argument:expr),* $(,)?)) => {
        loader().and_then(|loader| {
            present(stringify!($function), loader.$function($($argument),*))
        })
    };
}

/// Calls a function that returns a status.
macro_rules! call {
    ($function:ident $arguments:tt) => {
        raw!($function $arguments).and_then(|status| check(stringify!($function), status))
    };
}

/// Calls a function that returns a new object, and gives its status through a last parameter.
macro_rules! create {
    ($function:ident($($argument:expr),* $(,)?), $release:ident) => {{
        let mut status = CL_SUCCESS;
        raw!($function($($argument,)* &mut status)).and_then(|object| {
            let object = owned!(object, $release);
            check(stringify!($function), status).map(|()| object)
        })
    }};
}

macro_rules! owned {
    ($object:expr, $release:ident) => {
        $crate::backend::shared::handle::Owned::new($object, |object| drop(raw!($release(object))))
    };
}

#[inline]
pub fn loader() -> Result<&'static cl3::OpenClRuntime> {
    GUARD.check()?;
    present("dlopen", cl3::load_library().as_ref().ok())
}

#[inline]
pub fn present<T>(function: &str, value: Option<T>) -> Result<T> {
    value.ok_or_else(|| failure(function, DLOPEN_FUNCTION_NOT_AVAILABLE))
}

#[inline]
pub fn check(function: &str, status: cl_int) -> Result<()> {
    match status {
        CL_SUCCESS => Ok(()),
        _ => Err(failure(function, status)),
    }
}

/// Runs one of `opencl3`'s wrappers of `function`.
pub fn query<T>(function: &str, run: impl FnOnce() -> std::result::Result<T, cl_int>) -> Result<T> {
    GUARD.check()?;
    run().map_err(|status| failure(function, status))
}

/// A query's answer as numbers of `width` bytes.
pub fn numbers(bytes: &[u8], width: usize) -> Vec<u64> {
    let number = |bytes: &[u8]| match *bytes {
        [a, b, c, d] => u32::from_ne_bytes([a, b, c, d]).into(),
        _ => bytes.try_into().map_or(0, u64::from_ne_bytes),
    };
    bytes.chunks_exact(width).map(number).collect()
}

/// A query's answer as one number of 4 or 8 bytes.
pub fn number(bytes: &[u8]) -> u64 {
    numbers(bytes, bytes.len().max(1)).pop().unwrap_or(0)
}

#[cold]
pub fn failure(function: &str, status: cl_int) -> Error {
    let code = match status {
        CL_OUT_OF_HOST_MEMORY | CL_MEM_OBJECT_ALLOCATION_FAILURE | CL_INVALID_BUFFER_SIZE => {
            Errc::MemoryAllocation
        }
        CL_INVALID_WORK_GROUP_SIZE | CL_INVALID_WORK_ITEM_SIZE | CL_INVALID_GLOBAL_WORK_SIZE => {
            Errc::NdRange
        }
        CL_INVALID_ARG_INDEX | CL_INVALID_ARG_VALUE | CL_INVALID_ARG_SIZE => Errc::KernelArgument,
        CL_INVALID_KERNEL_ARGS => Errc::KernelArgument,
        CL_INVALID_BUILD_OPTIONS | CL_INVALID_COMPILER_OPTIONS => Errc::Invalid,
        CL_PROFILING_INFO_NOT_AVAILABLE => Errc::Profiling,
        _ => Errc::Runtime,
    };
    let name = error_text(status);
    Error::new(code, format!("{function} failed with {name} ({status})"))
}

/// `clGetDeviceFunctionPointerINTEL`
pub type GetFunctionPointer =
    unsafe extern "C" fn(cl_device_id, cl_program, *const c_char, *mut cl_ulong) -> cl_int;

/// # Safety
/// `F` is the type of the function that is called `name`.
pub unsafe fn extension<F>(platform: cl_platform_id, name: &CStr) -> Option<F> {
    const { assert!(size_of::<F>() == size_of::<*mut c_void>()) };
    let address = raw!(clGetExtensionFunctionAddressForPlatform(
        platform,
        name.as_ptr()
    ));
    let address = address.ok().filter(|address| !address.is_null())?;
    // SAFETY: the caller vouches for the type.
    Some(unsafe { std::mem::transmute_copy(&address) })
}

/// The functions of `cl_intel_unified_shared_memory`, which only the platform knows.
#[derive(Clone, Copy)]
pub struct Usm {
    pub allocate_host: clHostMemAllocINTEL_t,
    pub allocate_device: clDeviceMemAllocINTEL_t,
    pub allocate_shared: clSharedMemAllocINTEL_t,
    /// This is the blocking free, since a running kernel counts as a user of all the memory that it
    /// might reach.
    pub free: clMemBlockingFreeINTEL_t,
    pub set_argument: clSetKernelArgMemPointerINTEL_t,
    pub fill: clEnqueueMemFillINTEL_t,
    pub copy: clEnqueueMemcpyINTEL_t,
    pub migrate: clEnqueueMigrateMemINTEL_t,
}

impl Usm {
    pub fn load(platform: cl_platform_id) -> Self {
        // SAFETY: each field has the type that the extension gives the function.
        unsafe {
            Self {
                allocate_host: extension(platform, c"clHostMemAllocINTEL"),
                allocate_device: extension(platform, c"clDeviceMemAllocINTEL"),
                allocate_shared: extension(platform, c"clSharedMemAllocINTEL"),
                free: extension(platform, c"clMemBlockingFreeINTEL"),
                set_argument: extension(platform, c"clSetKernelArgMemPointerINTEL"),
                fill: extension(platform, c"clEnqueueMemFillINTEL"),
                copy: extension(platform, c"clEnqueueMemcpyINTEL"),
                migrate: extension(platform, c"clEnqueueMigrateMemINTEL"),
            }
        }
    }
}

/// Calls an extension's function through `run`, which returns its status.
#[inline]
pub fn call_extension<F>(
    name: &str,
    function: Option<F>,
    run: impl FnOnce(F) -> cl_int,
) -> Result<()> {
    GUARD.check()?;
    check(name, run(present(name, function)?))
}
