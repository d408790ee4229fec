use num_enum::TryFromPrimitive;

/// Every answer is a text.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, TryFromPrimitive)]
pub enum PlatformInfo {
    Name = 0,
    Vendor = 1,
    Version = 2,
    Profile = 3,
    /// Separated by spaces.
    Extensions = 4,
    /// As `ONEAPI_DEVICE_SELECTOR` spells it.
    BackendName = 5,
}

/// Keys below 100 are texts, those below 200 are lists, and the rest are numbers. Each means what
/// the `sycl::info::device` descriptor of that name means.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, TryFromPrimitive)]
pub enum DeviceInfo {
    Name = 0,
    Vendor = 1,
    DriverVersion = 2,
    Version = 3,
    BackendVersion = 4,
    Profile = 5,
    /// Separated by spaces.
    Extensions = 6,
    /// The optional features of OpenCL C that its compiler has, separated by spaces.
    OpenclCFeatures = 7,

    /// `oxsycl_aspect` values.
    Aspects = 100,
    /// Three sizes in SYCL's order: the last varies fastest.
    MaxWorkItemSizes = 101,
    /// The most work-groups of one launch, ordered like `MAX_WORK_ITEM_SIZES`.
    MaxWorkGroups = 102,
    SubGroupSizes = 103,
    /// For char, short, int, long, float, double and half.
    PreferredVectorWidths = 104,
    NativeVectorWidths = 105,
    /// 0 denorm, 1 inf_nan, 2 round_to_nearest, 3 round_to_zero, 4 round_to_inf, 5 fma,
    /// 6 correctly_rounded_divide_sqrt, 7 soft_float.
    HalfFpConfig = 106,
    SingleFpConfig = 107,
    DoubleFpConfig = 108,
    /// 0 relaxed, 1 acquire, 2 release, 3 acq_rel, 4 seq_cst.
    AtomicMemoryOrders = 109,
    AtomicFenceOrders = 110,
    /// 0 work_item, 1 sub_group, 2 work_group, 3 device, 4 system.
    AtomicMemoryScopes = 111,
    AtomicFenceScopes = 112,
    /// The versions of OpenCL C that it builds, each as `major << 22 | minor << 12 | patch`.
    OpenclCVersions = 113,
    /// On OpenCL, such a version for each of `EXTENSIONS`, or 0 where the driver gives none.
    OpenclExtensionVersions = 114,

    /// An `oxsycl_device_type`.
    Type = 200,
    VendorId = 201,
    MaxComputeUnits = 202,
    MaxWorkGroupSize = 203,
    MaxNumSubGroups = 204,
    MaxClockFrequency = 205,
    AddressBits = 206,
    MaxMemAllocSize = 207,
    MaxParameterSize = 208,
    /// In bits.
    MemBaseAddrAlign = 209,
    /// 0 none, 1 read_only, 2 read_write.
    GlobalMemCacheType = 210,
    GlobalMemCacheLineSize = 211,
    GlobalMemCacheSize = 212,
    GlobalMemSize = 213,
    MaxConstantBufferSize = 214,
    MaxConstantArgs = 215,
    /// 0 none, 1 local, 2 global.
    LocalMemType = 216,
    LocalMemSize = 217,
    ErrorCorrectionSupport = 218,
    HostUnifiedMemory = 219,
    ProfilingTimerResolution = 220,
    PrintfBufferSize = 221,
    SubGroupIndependentForwardProgress = 222,
    /// In bytes, at this moment. It needs `OXSYCL_ASPECT_EXT_INTEL_FREE_MEMORY`.
    FreeMemory = 223,
}
