//! How a kernel with reductions is launched: its work-groups, and the memory that they combine in.

use super::Handler;
use super::grid::item_count;
use crate::backend::Grid;
use crate::base::abi::Shape;
use crate::base::error::Result;
use crate::{ensure, error};

/// The kernel itself may want most of the local memory. Fewer slots only cost more barriers.
const SLOT_BYTES: usize = 2048;

/// The memory that a kernel's reductions need, in bytes.
pub struct ReductionNeeds {
    /// One partial result of the largest variable.
    pub slot_size: usize,
    /// The partial results of all the variables.
    pub totals_size: usize,
    pub scratch_header: usize,
    /// What lies before the slots in local memory. It is their alignment too.
    pub local_header: usize,
    /// The least room for slots that the kernel can work with.
    pub least_slot_bytes: usize,
}

pub struct ReductionPlan {
    /// How many of a range's items each work-group covers. It is 0 for an nd_range.
    pub block: usize,
    pub scratch_size: usize,
    pub local_offset: usize,
    pub slots: usize,
}

impl Handler {
    /// Replaces a range by work-groups that stride over it, and reserves the local memory.
    pub fn plan_reduction(&mut self, needs: &ReductionNeeds) -> Result<ReductionPlan> {
        ensure!(needs.slot_size > 0, Invalid, "`slot_size` must not be 0");
        let mut grid = self.launch.grid;
        let items = item_count(&grid.global).ok_or_else(|| {
            error!(
                NdRange,
                "parallel_for: the range has more work-items than a size_t can count"
            )
        })?;
        let (groups, size, block) = if grid.shape == Shape::NdRange {
            // A size that does not suit the range is refused at submission, in the usual words.
            let size = item_count(&grid.local).unwrap_or(usize::MAX).max(1);
            (items / size, size, 0)
        } else {
            let (groups, size) = self.advise_groups(items, needs.slot_size)?;
            grid = Grid {
                shape: Shape::NdRange,
                ..Grid::SINGLE_TASK
            };
            (grid.global[0], grid.local[0]) = (groups * size, size);
            (groups, size, items.div_ceil(groups))
        };
        ensure!(
            u32::try_from(groups).is_ok(),
            NdRange,
            "parallel_for: a kernel with reductions can have at most 2^32 - 1 work-groups; use larger ones, or a range"
        );
        let slots = size.min(SLOT_BYTES / needs.slot_size + 1);
        let slot_bytes = (slots * needs.slot_size).max(needs.least_slot_bytes);
        let local_size = needs.local_header.saturating_add(slot_bytes);
        let local_offset = self.add_local_memory(local_size, needs.local_header)?;
        self.set_grid(grid);
        Ok(ReductionPlan {
            block,
            scratch_size: (groups.saturating_mul(needs.totals_size))
                .saturating_add(needs.scratch_header),
            local_offset,
            slots,
        })
    }
}
