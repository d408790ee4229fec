//! The plain structs and enums that the runtime and a plug-in pass to each other.

use abi_stable::std_types::{ROption, RResult, RSlice, RStr, RString, RVec, Tuple2};
use abi_stable::StableAbi;

pub type Outcome<T> = RResult<T, Error>;

#[repr(C)]
#[derive(StableAbi, Clone, Debug)]
pub struct Error {
    /// An `oxsycl_errc`.
    pub code: u32,
    /// Names the native call that failed, says why, and says how to fix it.
    pub message: RString,
}

impl Error {
    pub const RUNTIME: u32 = 1;
    pub const BUILD: u32 = 7;
    pub const INVALID: u32 = 8;
    pub const MEMORY_ALLOCATION: u32 = 9;
    pub const FEATURE_NOT_SUPPORTED: u32 = 12;

    pub fn fail<T>(code: u32, message: impl Into<RString>) -> Outcome<T> {
        let message = message.into();
        RResult::RErr(Self { code, message })
    }
}

#[repr(transparent)]
#[derive(StableAbi, Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format(pub u32);

impl Format {
    /// Functions of this process, in [`Code::symbols`]. A kernel is an `oxsycl_kernel_fn`.
    pub const HOST_SYMBOLS: Self = Self(0);
    /// An ELF shared object with such functions.
    pub const HOST_LIBRARY: Self = Self(1);
    pub const SPIRV: Self = Self(2);
    pub const PTX: Self = Self(3);
    pub const OPENCL_C: Self = Self(4);
    pub const DEVICE_BINARY: Self = Self(5);
}

/// What the runtime must know of every device.
#[repr(C)]
#[derive(StableAbi, Clone, Debug)]
pub struct Device {
    pub name: RString,
    /// Part of the key of cached binaries.
    pub driver_version: RString,
    /// An `oxsycl_device_type`.
    pub kind: u32,
    /// `oxsycl_aspect` values.
    pub aspects: RVec<u32>,
    pub formats: RVec<Format>,
    pub compute_units: usize,
    pub memory_size: u64,
    pub local_memory_size: usize,
    /// The largest function object, or list of arguments, in bytes.
    pub max_parameter_size: usize,
    pub max_group_size: usize,
    /// The last dimension varies fastest, here and in `max_groups`.
    pub max_group_extents: [usize; 3],
    pub max_groups: [usize; 3],
    /// Kernels work on ordinary host memory at full speed, so a buffer needs no second copy.
    pub uses_host_memory: bool,
}

#[repr(u8)]
#[derive(StableAbi, Clone, Debug)]
pub enum Value {
    Text(RString),
    List(RVec<u64>),
    Number(u64),
}

#[repr(C)]
#[derive(StableAbi, Clone, Copy, Debug)]
pub struct Allocation {
    /// The device's index. Host memory has none.
    pub device: ROption<usize>,
    /// An `oxsycl_usm_kind`.
    pub kind: u32,
    /// The size in bytes, which is never zero.
    pub size: usize,
    /// The alignment in bytes, which is a power of two.
    pub alignment: usize,
}

#[repr(C)]
#[derive(StableAbi)]
pub struct Code<'a> {
    pub format: Format,
    /// The code, with no terminating NUL and no particular alignment.
    pub bytes: RSlice<'a, u8>,
    /// For [`Format::HOST_SYMBOLS`], the name and address of each function.
    pub symbols: RVec<Tuple2<RStr<'a>, usize>>,
    pub options: RVec<RStr<'a>>,
    /// Names and contents of the files that source code may include.
    pub includes: RVec<Tuple2<RStr<'a>, RStr<'a>>>,
}

/// How to call a kernel. Its own parameters come first, then the bounds if it takes them, and then
/// the pointer to local memory if it takes that.
#[repr(C)]
#[derive(StableAbi)]
pub struct Entry<'a> {
    pub symbol: RStr<'a>,
    /// Whether the kernel takes one function object, rather than a list of parameters.
    pub takes_object: bool,
    /// It takes `struct { u64 begin[3], end[3]; }` by value, fastest dimension first, and runs the
    /// index `begin + global id` if that is below `end`. So a launch may be rounded up and split.
    pub takes_bounds: bool,
    /// It takes a pointer to the work-group's local memory.
    pub takes_local_base: bool,
    /// The sub-group size that host code was compiled for.
    pub sub_group_size: ROption<u32>,
}

#[repr(C)]
#[derive(StableAbi, Clone, Copy, Debug)]
pub struct Kernel {
    /// A number of the plug-in's choice, which the runtime passes back in each [`Launch`].
    pub handle: usize,
    /// How many parameters it has. This is used only for code that came with no image table.
    pub parameters: usize,
    pub max_group_size: usize,
    pub sub_group_size: u32,
}

#[repr(u8)]
#[derive(StableAbi, Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    SingleTask,
    /// Independent work-items, to be grouped as the device likes.
    Range,
    NdRange,
}

/// One launch of a kernel, which always has at least one work-item.
///
/// The first `dimensions` values of each array are used, and the last of those varies fastest. The
/// remaining sizes are 1, and the remaining offsets are 0.
#[repr(C)]
#[derive(StableAbi)]
pub struct Launch {
    pub kernel: usize,
    pub shape: Shape,
    pub dimensions: u32,
    pub global: [usize; 3],
    /// Meaningful for [`Shape::NdRange`].
    pub local: [usize; 3],
    pub offset: [usize; 3],
    /// Bytes for each work-group, aligned to 128.
    pub local_memory: usize,
    /// Whether the only argument is a function object.
    pub has_object: bool,
    pub arguments: RVec<Argument>,
    pub owner: Owner,
}

#[repr(C)]
#[derive(StableAbi, Clone, Copy, Debug)]
pub struct Argument {
    /// An `oxsycl_argument_kind`: a value, a pointer, or an offset into local memory.
    pub kind: u32,
    /// Where the value, pointer or offset is.
    pub address: usize,
    /// The size in bytes of the value, or of the local memory.
    pub size: usize,
}

/// Keeps a launch's arguments and code alive. Dropping it may run the application's destructors.
#[repr(C)]
#[derive(StableAbi)]
pub struct Owner {
    data: usize,
    release: unsafe extern "C" fn(usize),
}

impl Owner {
    pub fn new<T: Send + 'static>(kept: Box<T>) -> Self {
        unsafe extern "C" fn release<T>(data: usize) {
            // SAFETY: `new` made it from a box of this type.
            drop(unsafe { Box::from_raw(data as *mut T) });
        }
        Self {
            data: Box::into_raw(kept) as usize,
            release: release::<T>,
        }
    }
}

impl Drop for Owner {
    fn drop(&mut self) {
        // SAFETY: the two belong together, and this is the only call.
        unsafe { (self.release)(self.data) }
    }
}
