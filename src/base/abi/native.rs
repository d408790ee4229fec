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

/// Neighbouring work-items of one work-group. The library fills it in.
///
/// Unlike a chunk's, these arrays have the fastest dimension first, and all three values count.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct WorkItems {
    pub struct_size: usize,
    /// The local id of the first work-item. The others follow it in dimension 0.
    pub local_id: [usize; 3],
    /// At least 1.
    pub count: usize,
    pub group_id: [usize; 3],
    pub local_size: [usize; 3],
    pub group_count: [usize; 3],
    /// 64 KiB for the work-group's collectives, aligned to 128 and not initialised.
    pub scratch: *mut c_void,
    /// The work-group's relay. Since 1.1.
    pub relay: *mut Relay,
}

/// The registers of a work-item that is not running. It has put any others that it needs on its stack.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct FiberContext {
    pub rsp: usize,
    pub rip: usize,
    pub rbp: usize,
    pub rbx: usize,
}

/// Says which work-items may hand the processor straight to the next, without asking the library.
///
/// In place of `oxsycl_work_items_jump_to_barrier`, a work-item may do this if `running` is below
/// `last[0]`: store its context in `*running`, advance `running`, and load that context, with `rdi`
/// unchanged. `last[1]` does the same for `oxsycl_work_items_jump_to_next_group`. The four contexts
/// after `running` may be read, to prefetch stacks. Since 1.1.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Relay {
    pub running: *mut FiberContext,
    pub last: [*mut FiberContext; 4],
}

/// Runs the first of `items`, and as many of the others as it likes, in order. Returns how many it
/// ran. It must return after a work-item that met a barrier, and then the number does not matter. It
/// must not throw.
pub type WorkItemsFn =
    Option<unsafe extern "C" fn(arguments: *const c_void, items: *const WorkItems) -> usize>;
