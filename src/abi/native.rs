//! How the library calls kernels that run on the host's own processor.

use std::ffi::c_void;

/// The part of a launch that one call of an `oxsycl_kernel_fn` runs. The library fills it in.
///
/// Arrays are in SYCL's order and hold `dimensions` values; the last one varies fastest.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Chunk {
    pub struct_size: usize,
    /// The first linear index to run: of a work-item, or for an `nd_range` of a work-group.
    pub begin: usize,
    /// One past the last.
    pub end: usize,
    pub global: [usize; 3],
    pub local: [usize; 3],
    pub offset: [usize; 3],
    /// This thread's local memory, for one work-group at a time.
    pub local_memory: *mut c_void,
    pub dimensions: u32,
    /// The x86-64 level that the processor runs: 1 to 4, where 3 has AVX2 and 4 has AVX-512.
    pub vector_level: u32,
}

/// Runs a chunk of a kernel. `arguments` is the kernel object, or for a kernel with a parameter
/// list an array of pointers to the arguments' values. It must not throw.
pub type KernelFn = Option<unsafe extern "C" fn(arguments: *const c_void, chunk: *const Chunk)>;
