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
