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

/// A fact about a device's hardware. Every answer is a list, of one number unless it says
/// otherwise. All devices answer the first two, and each of the rest has an aspect. Since 1.1.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, TryFromPrimitive)]
pub enum HardwareInfo {
    /// An `oxsycl_architecture_family`, and the version within it.
    Architecture = 0,
    /// The number of units on each of which a whole work-group runs, such as multiprocessors.
    ComputeUnits = 1,
    /// Domain, bus, device and function.
    PciAddress = 2,
    /// The number of an Intel GPU's execution units (EUs).
    EuCount = 3,
    EuSimdWidth = 4,
    Slices = 5,
    SubslicesPerSlice = 6,
    EusPerSubslice = 7,
    ThreadsPerEu = 8,
    /// In bytes a second.
    MemoryBandwidth = 9,
    /// 16 bytes.
    Uuid = 10,
    /// The PCI device id, or for a CPU a number that stands for its model.
    DeviceId = 11,
    /// In MHz.
    MemoryClockRate = 12,
    /// In bits.
    MemoryBusWidth = 13,
    /// What holds the clock down at this moment: any of 0 power_cap, 1 current_limit,
    /// 2 thermal_limit, 3 psu_alert, 4 sw_range, 5 hw_range and 6 other.
    ThrottleReasons = 14,
    /// As a percentage, at this moment. It is signed, and -1 means unknown.
    FanSpeed = 15,
    /// The least and the most, in milliwatts. They are signed, and -1 means unknown.
    PowerLimits = 16,
    /// 8 bytes.
    Luid = 17,
    NodeMask = 18,
}

/// A family of architectures. Within one, a later architecture has a higher version. Since 1.1.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ArchitectureFamily {
    Unknown = 0,
    /// An x86-64 processor. The version is 0.
    X86 = 1,
    /// The version is 1255 for IP version 12.55, and 0 if the driver does not say.
    IntelGpu = 2,
    /// The version is 860 for compute capability 8.6.
    NvidiaGpu = 3,
    /// The version is 0x90a for gfx90a, and 0 if the driver does not say.
    AmdGpu = 4,
}
