use num_enum::TryFromPrimitive;

/// Why a call failed. The values are those of `sycl::errc`.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, TryFromPrimitive)]
pub enum Errc {
    Success = 0,
    Runtime = 1,
    Kernel = 2,
    Accessor = 3,
    NdRange = 4,
    Event = 5,
    KernelArgument = 6,
    Build = 7,
    Invalid = 8,
    MemoryAllocation = 9,
    Platform = 10,
    Profiling = 11,
    FeatureNotSupported = 12,
    KernelNotSupported = 13,
    BackendMismatch = 14,
}

/// The values are those of `sycl::backend`.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, TryFromPrimitive)]
pub enum BackendKind {
    NativeCpu = 0,
    Opencl = 1,
    LevelZero = 2,
    Cuda = 3,
    Plugin = 4,
}

#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, TryFromPrimitive)]
pub enum DeviceType {
    Cpu = 0,
    Gpu = 1,
    Accelerator = 2,
    Custom = 3,
}

/// An optional feature of a device. The values are those of `sycl::aspect`.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, TryFromPrimitive)]
pub enum Aspect {
    Cpu = 0,
    Gpu = 1,
    Accelerator = 2,
    Custom = 3,
    Emulated = 4,
    HostDebuggable = 5,
    Fp16 = 6,
    Fp64 = 7,
    Atomic64 = 8,
    Image = 9,
    OnlineCompiler = 10,
    OnlineLinker = 11,
    QueueProfiling = 12,
    UsmDeviceAllocations = 13,
    UsmHostAllocations = 14,
    UsmAtomicHostAllocations = 15,
    UsmSharedAllocations = 16,
    UsmAtomicSharedAllocations = 17,
    UsmSystemAllocations = 18,
    /// The device can make indirect calls.
    ExtOneapiVirtualFunctions = 1000,
    /// Graphs can be recorded and replayed, though not updated.
    ExtOneapiLimitedGraph = 1001,
    /// Graphs can also be updated.
    ExtOneapiGraph = 1002,
    /// The device answers `OXSYCL_DEVICE_INFO_FREE_MEMORY`.
    ExtIntelFreeMemory = 1003,
    /// Memory can be allocated and freed by commands. Since 1.1.
    ExtOneapiAsyncMemoryAlloc = 1004,
    /// A queue takes profiling tags even if it was made without profiling. Since 1.1.
    ExtOneapiQueueProfilingTag = 1100,
    /// Each of these says that the device answers one `oxsycl_hardware_info`. Since 1.1.
    ExtIntelPciAddress = 1101,
    ExtIntelGpuEuCount = 1102,
    ExtIntelGpuEuSimdWidth = 1103,
    ExtIntelGpuSlices = 1104,
    ExtIntelGpuSubslicesPerSlice = 1105,
    ExtIntelGpuEuCountPerSubslice = 1106,
    ExtIntelGpuHwThreadsPerEu = 1107,
    ExtIntelMaxMemBandwidth = 1108,
    ExtIntelDeviceInfoUuid = 1109,
    ExtIntelDeviceId = 1110,
    ExtIntelMemoryClockRate = 1111,
    ExtIntelMemoryBusWidth = 1112,
    ExtIntelCurrentClockThrottleReasons = 1113,
    ExtIntelFanSpeed = 1114,
    ExtIntelPowerLimits = 1115,
    ExtIntelDeviceInfoLuid = 1116,
    ExtIntelDeviceInfoNodeMask = 1117,
    /// Kernels can use groups made of any of a sub-group's work-items. Since 1.1.
    ExtOneapiFragment = 1200,
    /// Kernels can split a sub-group into groups of a fixed size. Since 1.1.
    ExtOneapiChunk = 1201,
    /// Kernels can find all of a sub-group's work-items that take the same path. Since 1.1.
    ExtOneapiTangle = 1202,
    /// No device has this or the next four, but programs ask about them. Since 1.1.
    ExtIntelMatrix = 1300,
    ExtIntelEsimd = 1301,
    ExtIntelLegacyImage = 1302,
    ExtOneapiSrgb = 1303,
    ExtOneapiBindlessImages = 1304,
}

/// What one device may do with the device memory of another. Since 1.1.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, TryFromPrimitive)]
pub enum PeerAccess {
    /// Its kernels can read and write that memory.
    Plain = 0,
    /// They can also use atomics of system scope on it, while the other device does.
    Atomic = 1,
}

/// The values are those of `sycl::usm::alloc`.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, TryFromPrimitive)]
pub enum UsmKind {
    Host = 0,
    Device = 1,
    Shared = 2,
    /// Not an allocation of the context that was asked.
    Unknown = 3,
}

#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, TryFromPrimitive)]
pub enum AccessMode {
    Read = 0,
    /// Reads and writes; what is not written keeps its value.
    Write = 1,
    /// Writes, and the whole buffer's earlier contents may be lost.
    Discard = 2,
}

/// How work-items are laid out.
#[repr(u32)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, TryFromPrimitive)]
pub enum Shape {
    /// One work-item.
    #[default]
    SingleTask = 0,
    /// Independent work-items, which the library groups as it likes.
    Range = 1,
    /// Work-groups of a given size.
    NdRange = 2,
}

/// What a range of bytes in a kernel object holds.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, TryFromPrimitive)]
pub enum ArgumentKind {
    /// `size` bytes of plain data.
    Value = 0,
    /// A USM pointer.
    Pointer = 1,
    /// An `oxsycl_accessor *`. In its copy of the object, the library replaces it with the buffer's
    /// address.
    Accessor = 2,
    /// A `size_t`. In its copy of the object, the library replaces it with the offset of `size`
    /// bytes of local memory.
    Local = 3,
    /// A pointer. In its copy of the object, the library points it at `size` bytes of device memory
    /// that only this kernel uses while it runs. The first 128 bytes are zero, and the kernel must
    /// leave them so.
    Scratch = 4,
    /// A pointer. In its copy of the object, the library points it at the table of specialization
    /// constants.
    Constants = 5,
}

/// The values are those of `sycl::info::event_command_status`.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, TryFromPrimitive)]
pub enum EventStatus {
    Submitted = 0,
    Running = 1,
    Complete = 2,
}

#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, TryFromPrimitive)]
pub enum EventTime {
    Submit = 0,
    Start = 1,
    End = 2,
}

/// What a node of a graph does.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, TryFromPrimitive)]
pub enum NodeKind {
    Empty = 0,
    Graph = 1,
    Kernel = 2,
    Copy = 3,
    Fill = 4,
    Prefetch = 5,
    Advise = 6,
    Barrier = 7,
    HostTask = 8,
    /// Since 1.1.
    Allocate = 9,
    /// Since 1.1.
    Free = 10,
}
