use num_enum::TryFromPrimitive;

/// The values are those of `sycl::bundle_state`.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, TryFromPrimitive)]
pub enum BundleState {
    Input = 0,
    Object = 1,
    Executable = 2,
    /// Text or bytes that have not been built yet.
    Source = 3,
}

/// What a bundle can be built from at run time.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, TryFromPrimitive)]
pub enum Language {
    /// Free function kernels. Building them needs `oxsycl-c++`.
    Sycl = 0,
    OpenclC = 1,
    Spirv = 2,
    Ptx = 3,
}

/// The table of specialization constants starts with an array of these, ended by a `size` of 0.
/// It lists only those that have been set, and a kernel's pointer to it may be null if none has.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct ConstantEntry {
    pub key: u64,
    /// The value's offset in bytes from the start of the table.
    pub offset: u32,
    pub size: u32,
}

/// Each means what the `sycl::info::kernel_device_specific` descriptor of that name means.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, TryFromPrimitive)]
pub enum KernelQuery {
    WorkGroupSize = 0,
    PreferredWorkGroupSizeMultiple = 1,
    PrivateMemSize = 2,
    /// The local memory that the kernel uses besides the launch's.
    LocalMemSize = 3,
    MaxNumSubGroups = 4,
    CompileNumSubGroups = 5,
    MaxSubGroupSize = 6,
    CompileSubGroupSize = 7,
}

/// What a kernel's launches on a queue may be, and how they run. Each answer is 0 if the kernel
/// cannot be launched in that way. Since 1.1.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, TryFromPrimitive)]
pub enum LaunchQuery {
    /// The most work-items in a work-group.
    MaxGroupSize = 0,
    /// The most along the dimension that varies fastest.
    MaxGroupSizeX = 1,
    MaxGroupSizeY = 2,
    MaxGroupSizeZ = 3,
    /// The most work-groups in one launch. This query and the later ones take a work-group size.
    MaxGroups = 4,
    MaxSubGroupSize = 5,
    /// The number of sub-groups in each work-group.
    SubGroups = 6,
}

/// As every size of a work-group, it leaves the choice to the library. Since 1.1.
pub const OXSYCL_GROUP_SIZE_AUTO: u64 = 0x4000_0000_0000_0000;
