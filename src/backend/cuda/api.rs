//! The part of the CUDA driver API that the backend uses, as `cuda.h` declares it.

#![allow(non_snake_case)]

use crate::base::abi::Errc;
use crate::base::error::{Error, Result};
use crate::error;
use crate::process::driver_guard::DriverGuard;
use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::sync::OnceLock;

pub const LIBRARY: &str = "libcuda.so.1";

/// A context, stream, event, module, function or graph.
pub type Handle = *mut c_void;
pub type Status = c_int;

pub const ERROR_INVALID_VALUE: Status = 1;
pub const ERROR_OUT_OF_MEMORY: Status = 2;
pub const ERROR_NOT_READY: Status = 600;
const ERROR_LAUNCH_OUT_OF_RESOURCES: Status = 701;
const ERROR_ASSERT: Status = 710;
pub const ERROR_PEER_ACCESS_ALREADY_ENABLED: Status = 704;
pub const ERROR_PEER_ACCESS_NOT_ENABLED: Status = 705;

pub const STREAM_NON_BLOCKING: c_uint = 1;
pub const STREAM_PER_THREAD: usize = 2;
pub const CAPTURE_MODE_RELAXED: c_int = 2;
pub const EVENT_DISABLE_TIMING: c_uint = 2;
pub const MEM_ATTACH_GLOBAL: c_uint = 1;
pub const MEMHOSTALLOC_PORTABLE: c_uint = 1;
pub const MEMHOSTALLOC_DEVICEMAP: c_uint = 2;
pub const MEMORYTYPE_DEVICE: c_uint = 2;
pub const MEMORYTYPE_UNIFIED: c_uint = 4;
pub const POINTER_MEMORY_TYPE: c_int = 2;
pub const POINTER_DEVICE_ORDINAL: c_int = 9;
pub const P2P_NATIVE_ATOMIC_SUPPORTED: c_int = 3;

pub const JIT_MAX_REGISTERS: c_int = 0;
pub const JIT_INFO_LOG_BUFFER: c_int = 3;
pub const JIT_INFO_LOG_BUFFER_SIZE_BYTES: c_int = 4;
pub const JIT_ERROR_LOG_BUFFER: c_int = 5;
pub const JIT_ERROR_LOG_BUFFER_SIZE_BYTES: c_int = 6;
pub const JIT_INPUT_PTX: c_int = 1;

pub const LAUNCH_PROGRAMMATIC_STREAM_SERIALIZATION: c_int = 6;

pub const FUNC_MAX_THREADS_PER_BLOCK: c_int = 0;
pub const FUNC_SHARED_SIZE_BYTES: c_int = 1;
pub const FUNC_LOCAL_SIZE_BYTES: c_int = 3;
pub const FUNC_MAX_DYNAMIC_SHARED_SIZE_BYTES: c_int = 8;

/// `CUdevice_attribute`
#[repr(C)]
#[derive(Clone, Copy)]
pub enum Attribute {
    MaxThreadsPerBlock = 1,
    MaxBlockDimX = 2,
    MaxBlockDimY = 3,
    MaxBlockDimZ = 4,
    MaxGridDimX = 5,
    MaxGridDimY = 6,
    MaxGridDimZ = 7,
    MaxSharedMemoryPerBlock = 8,
    TotalConstantMemory = 9,
    WarpSize = 10,
    MaxPitch = 11,
    MaxRegistersPerBlock = 12,
    ClockRate = 13,
    MultiprocessorCount = 16,
    Integrated = 18,
    CanMapHostMemory = 19,
    EccEnabled = 32,
    PciBusId = 33,
    PciDeviceId = 34,
    MemoryClockRate = 36,
    GlobalMemoryBusWidth = 37,
    L2CacheSize = 38,
    UnifiedAddressing = 41,
    PciDomainId = 50,
    ComputeCapabilityMajor = 75,
    ComputeCapabilityMinor = 76,
    ManagedMemory = 83,
    HostNativeAtomicSupported = 86,
    PageableMemoryAccess = 88,
    ConcurrentManagedAccess = 89,
    MaxSharedMemoryPerBlockOptin = 97,
    GpuPciDeviceId = 139,
}

/// One half of `CUDA_MEMCPY2D`.
#[repr(C)]
#[derive(Default)]
pub struct CopySide {
    pub x: usize,
    pub y: usize,
    pub memory_type: c_uint,
    pub host: usize,
    pub address: usize,
    pub array: usize,
    pub pitch: usize,
}

/// `CUDA_MEMCPY2D`
#[repr(C)]
pub struct Memcpy2d {
    pub source: CopySide,
    pub destination: CopySide,
    pub width: usize,
    pub height: usize,
}

/// `CUlaunchAttribute`
#[repr(C)]
pub struct LaunchAttribute {
    pub id: c_int,
    pub value: [u64; 8],
}

/// `CUlaunchConfig`
#[repr(C)]
pub struct LaunchConfig {
    pub grid: [c_uint; 3],
    pub block: [c_uint; 3],
    pub shared_bytes: c_uint,
    pub stream: Handle,
    pub attributes: *const LaunchAttribute,
    pub attribute_count: c_uint,
}

macro_rules! functions {
    ($($name:ident($($parameter:ty),*);)*) => {
        pub struct Api {
            $(pub $name: unsafe extern "C" fn($($parameter),*) -> Status,)*
            _library: libloading::Library,
        }

        impl Api {
            fn open() -> std::result::Result<Self, libloading::Error> {
                // SAFETY: the driver's initialisers are sound, and the types are those of `cuda.h`.
                unsafe {
                    let library = libloading::Library::new(LIBRARY)?;
                    Ok(Self {
                        $($name: *library.get(stringify!($name).as_bytes())?,)*
                        _library: library,
                    })
                }
            }
        }
    };
}

functions! {
    cuInit(c_uint);
    cuDriverGetVersion(*mut c_int);
    cuGetErrorName(Status, *mut *const c_char);
    cuGetErrorString(Status, *mut *const c_char);
    cuDeviceGetCount(*mut c_int);
    cuDeviceGet(*mut c_int, c_int);
    cuDeviceGetName(*mut c_char, c_int, c_int);
    cuDeviceGetUuid_v2(*mut [u8; 16], c_int);
    cuDeviceGetAttribute(*mut c_int, Attribute, c_int);
    cuDeviceCanAccessPeer(*mut c_int, c_int, c_int);
    cuDeviceGetP2PAttribute(*mut c_int, c_int, c_int, c_int);
    cuDeviceTotalMem_v2(*mut usize, c_int);
    cuDevicePrimaryCtxRetain(*mut Handle, c_int);
    cuCtxGetCurrent(*mut Handle);
    cuCtxSetCurrent(Handle);
    cuCtxPushCurrent_v2(Handle);
    cuCtxPopCurrent_v2(*mut Handle);
    cuCtxGetDevice(*mut c_int);
    cuCtxSynchronize();
    cuCtxGetStreamPriorityRange(*mut c_int, *mut c_int);
    cuCtxEnablePeerAccess(Handle, c_uint);
    cuCtxDisablePeerAccess(Handle);
    cuMemGetInfo_v2(*mut usize, *mut usize);
    cuMemAlloc_v2(*mut usize, usize);
    cuMemAllocManaged(*mut usize, usize, c_uint);
    cuMemHostAlloc(*mut usize, usize, c_uint);
    cuMemFree_v2(usize);
    cuMemFreeHost(usize);
    cuPointerGetAttribute(*mut c_uint, c_int, usize);
    cuMemcpy(usize, usize, usize);
    cuMemcpyAsync(usize, usize, usize, Handle);
    cuMemcpy2DAsync_v2(*const Memcpy2d, Handle);
    cuMemsetD8Async(usize, u8, usize, Handle);
    cuMemsetD16Async(usize, u16, usize, Handle);
    cuMemsetD32Async(usize, u32, usize, Handle);
    cuMemsetD2D8Async(usize, usize, u8, usize, usize, Handle);
    cuMemsetD2D16Async(usize, usize, u16, usize, usize, Handle);
    cuMemsetD2D32Async(usize, usize, u32, usize, usize, Handle);
    cuMemPrefetchAsync(usize, usize, c_int, Handle);
    cuMemAdvise(usize, usize, c_int, c_int);
    cuModuleLoadDataEx(*mut Handle, *const c_char, c_uint, *mut c_int, *mut usize);
    cuModuleUnload(Handle);
    cuModuleGetFunction(*mut Handle, Handle, *const c_char);
    cuModuleGetGlobal_v2(*mut usize, *mut usize, Handle, *const c_char);
    cuFuncGetAttribute(*mut c_int, c_int, Handle);
    cuFuncSetAttribute(Handle, c_int, c_int);
    cuLaunchKernelEx(*const LaunchConfig, Handle, *const *const c_void, *mut *mut c_void);
    cuLinkCreate_v2(c_uint, *mut c_int, *mut usize, *mut Handle);
    cuLinkAddData_v2(Handle, c_int, *const c_char, usize, *const c_char, c_uint, *mut c_int,
        *mut usize);
    cuLinkComplete(Handle, *mut *const u8, *mut usize);
    cuLinkDestroy(Handle);
    cuStreamCreateWithPriority(*mut Handle, c_uint, c_int);
    cuStreamDestroy_v2(Handle);
    cuStreamGetCtx(Handle, *mut Handle);
    cuStreamQuery(Handle);
    cuStreamSynchronize(Handle);
    cuStreamWaitEvent(Handle, Handle, c_uint);
    cuStreamBeginCapture_v2(Handle, c_int);
    cuStreamEndCapture(Handle, *mut Handle);
    cuGraphInstantiateWithFlags(*mut Handle, Handle, u64);
    cuGraphLaunch(Handle, Handle);
    cuGraphDestroy(Handle);
    cuGraphExecDestroy(Handle);
    cuEventCreate(*mut Handle, c_uint);
    cuEventDestroy_v2(Handle);
    cuEventRecord(Handle, Handle);
    cuEventQuery(Handle);
    cuEventSynchronize(Handle);
    cuEventElapsedTime(*mut f32, Handle, Handle);
}

static API: OnceLock<Api> = OnceLock::new();

pub static GUARD: DriverGuard = DriverGuard::new("CUDA", super::device::drain);

/// Calls a driver function, with an error that names it.
macro_rules! call {
    ($function:ident($($argument:expr),* $(,)?)) => {
        api().and_then(|api| check(stringify!($function), (api.$function)($($argument),*)))
    };
}

pub fn load() -> Result<()> {
    let api = Api::open().map_err(|cause| {
        error!(
            Platform,
            "the CUDA driver did not load ({cause}); to use an NVIDIA GPU, install its driver (520 or later), \
             or add the folder with libcuda.so.1 to LD_LIBRARY_PATH"
        )
    })?;
    API.get_or_init(|| api);
    Ok(())
}

#[inline]
pub fn api() -> Result<&'static Api> {
    GUARD.check()?;
    API.get()
        .ok_or_else(|| error!(Platform, "the CUDA driver is not loaded"))
}

#[inline]
pub fn check(function: &str, status: Status) -> Result<()> {
    match status {
        0 => Ok(()),
        _ => Err(failure(function, status)),
    }
}

#[cold]
fn failure(function: &str, status: Status) -> Error {
    let describe = |ask: unsafe extern "C" fn(Status, *mut *const c_char) -> Status| {
        let mut text = std::ptr::null();
        // SAFETY: on success the driver returns a static text.
        unsafe { (ask(status, &mut text) == 0).then(|| CStr::from_ptr(text).to_string_lossy()) }
    };
    let both = |api: &Api| describe(api.cuGetErrorName).zip(describe(api.cuGetErrorString));
    let cause = match API.get().and_then(both) {
        Some((name, meaning)) => format!("{name} ({meaning})"),
        None => format!("error {status}"),
    };
    let (code, advice) = match status {
        ERROR_OUT_OF_MEMORY => (Errc::MemoryAllocation, ""),
        ERROR_LAUNCH_OUT_OF_RESOURCES => (Errc::NdRange, "; use smaller work-groups"),
        ERROR_ASSERT => (
            Errc::Kernel,
            "; a kernel failed the assertion that the driver has printed, and this process cannot \
             use the GPU again",
        ),
        // Contained fault, illegal address, time-out, traps, and leaked tensor memory.
        226 | 700 | 702 | 714..=719 | 721 => (
            Errc::Runtime,
            "; a kernel faulted, and this process cannot use the GPU again; \
             compute-sanitizer shows where",
        ),
        _ => (Errc::Runtime, ""),
    };
    let function = function.trim_end_matches("_v2");
    Error::new(code, format!("{function} failed with {cause}{advice}"))
}
