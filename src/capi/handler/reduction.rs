//! Kernels with reductions.

use crate::capi::args::{required, sized};
use crate::capi::handle::{oxsycl_error, oxsycl_handler, with_handler};
use crate::queue::ReductionNeeds;

/// The memory that a kernel needs to combine its work-items' partial results, in bytes.
#[repr(C)]
pub struct oxsycl_reduction_desc {
    pub struct_size: usize,
    /// One partial result of the largest variable. A slot in local memory holds one.
    pub slot_size: usize,
    /// The partial results of all the variables. Scratch memory holds them for each work-group.
    pub totals_size: usize,
    /// What lies before the totals in scratch memory.
    pub scratch_header: usize,
    /// What lies before the slots in local memory. It is a power of two, and their alignment.
    pub local_header: usize,
    /// The least room for slots that the kernel can work with.
    pub least_slot_bytes: usize,
}

/// What the library has chosen for a kernel with reductions.
#[repr(C)]
pub struct oxsycl_reduction_plan {
    /// How many items of a range each work-group covers. It is 0 for an nd_range.
    pub block: usize,
    /// The size to give the kernel's scratch argument.
    pub scratch_size: usize,
    /// Where the header and the slots start in local memory.
    pub local_offset: usize,
    /// At least 1, and at most the size of a work-group.
    pub slots: usize,
}

/// Plans the launch of a kernel with reductions, and reserves its local memory. Set the range first.
/// An nd_range stays, and needs a work-group size. A range becomes an nd_range of one dimension,
/// whose work-groups stride over its items. If those have one work-item, each takes one `block`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_handler_plan_reduction(
    handler: *mut oxsycl_handler,
    desc: *const oxsycl_reduction_desc,
    plan: Option<&mut oxsycl_reduction_plan>,
) -> *mut oxsycl_error {
    with_handler(handler, |handler| {
        let (desc, plan) = (sized(desc, "desc")?, required(plan, "plan")?);
        let chosen = handler.plan_reduction(&ReductionNeeds {
            slot_size: desc.slot_size,
            totals_size: desc.totals_size,
            scratch_header: desc.scratch_header,
            local_header: desc.local_header,
            least_slot_bytes: desc.least_slot_bytes,
        })?;
        *plan = oxsycl_reduction_plan {
            block: chosen.block,
            scratch_size: chosen.scratch_size,
            local_offset: chosen.local_offset,
            slots: chosen.slots,
        };
        Ok(())
    })
}
