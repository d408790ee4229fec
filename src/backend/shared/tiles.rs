//! Cuts a launch into the pieces that a device can run. Arrays here are fastest dimension first.

use crate::backend::{Entry, Grid, KernelInfo};
use crate::base::abi::Shape;
use crate::base::error::Result;
use crate::ensure;
use std::array::from_fn;

/// The range of work-items that is passed to a kernel with `Entry::takes_bounds`.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Bounds {
    pub begin: [usize; 3],
    pub end: [usize; 3],
}

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub group: [usize; 3],
    /// The most work-groups that one launch can have.
    pub groups: [usize; 3],
    pub compute_units: usize,
}

/// Large enough to hide latency on GPUs, and small enough to fill them evenly.
const USUAL_GROUP_SIZE: usize = 256;
const FEWEST_GROUPS_PER_UNIT: usize = 16;
/// How many work-items one thread runs. More would slow kernels that memory limits.
const MOST_TURNS: usize = 4;

/// The work-group size for a launch.
#[inline]
pub fn group_size(grid: &Grid, entry: &Entry, info: &KernelInfo, limits: &Limits) -> [usize; 3] {
    match (grid.shape, info.required_group_size) {
        (Shape::NdRange, _) => grid.fastest_first(grid.local),
        (_, Some(required)) => required,
        (Shape::SingleTask, None) => [1; 3],
        (Shape::Range, None) => {
            let global = grid.fastest_first(grid.global);
            let items = global.into_iter().fold(1, usize::saturating_mul);
            // A small range takes smaller groups, so that it reaches more compute units.
            let share = (items / limits.compute_units).max(info.preferred_group_multiple);
            let most = share.min(USUAL_GROUP_SIZE).min(info.max_group_size).max(1);
            let mut room: usize = 1 << most.ilog2();
            from_fn(|d| {
                let most = room.min(limits.group[d]).min(global[d]);
                let size = match entry.takes_bounds {
                    true => most.next_power_of_two().min(room).min(limits.group[d]),
                    false => (1..=most)
                        .rfind(|size| global[d].is_multiple_of(*size))
                        .unwrap_or(1),
                };
                room /= size;
                size
            })
        }
    }
}

/// Reduces the number of work-groups for a kernel with `Entry::strides`, as long as they still fill
/// the device evenly.
#[inline]
pub fn thin(mut groups: [usize; 3], dimensions: usize, limits: &Limits) -> [usize; 3] {
    let all = groups.into_iter().fold(1, usize::saturating_mul);
    let turns = (all / (limits.compute_units * FEWEST_GROUPS_PER_UNIT)).clamp(1, MOST_TURNS);
    groups[dimensions - 1] = groups[dimensions - 1].div_ceil(turns);
    groups
}

/// Calls `launch` with the bounds and the number of work-groups of each piece. A kernel that takes
/// no bounds must run in one piece, with exactly as many work-items as its range has.
#[inline]
pub fn for_each(
    grid: &Grid,
    entry: &Entry,
    group: [usize; 3],
    most_groups: [usize; 3],
    mut launch: impl FnMut(&Bounds, [usize; 3]) -> Result<()>,
) -> Result<()> {
    // A single task's cost is nearly all in launching it, so it skips the divisions below.
    if grid.shape == Shape::SingleTask && group == [1; 3] {
        let (begin, end) = ([0; 3], [1; 3]);
        return launch(&Bounds { begin, end }, end);
    }
    let global = grid.fastest_first(grid.global);
    let offset = grid.fastest_first(grid.offset);
    let span: [usize; 3] = from_fn(|d| group[d].saturating_mul(most_groups[d]));
    ensure!(
        entry.takes_bounds
            || (0..3).all(|d| global[d] <= span[d] && global[d].is_multiple_of(group[d])),
        NdRange,
        "kernel {} cannot cover {global:?} work-items with at most {most_groups:?} work-groups of \
         {group:?} (fastest dimension first); launch a smaller range, or a multiple of that size",
        entry.symbol
    );
    let mut start = [0; 3];
    loop {
        let size: [usize; 3] = from_fn(|d| span[d].min(global[d] - start[d]));
        let begin: [usize; 3] = from_fn(|d| offset[d] + start[d]);
        let end = from_fn(|d| begin[d] + size[d]);
        let groups = from_fn(|d| size[d].div_ceil(group[d]));
        launch(&Bounds { begin, end }, groups)?;
        let Some(next) = (0..3).find(|&d| start[d] + size[d] < global[d]) else {
            return Ok(());
        };
        start[..next].fill(0);
        start[next] += size[next];
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LIMITS: Limits = Limits {
        group: [1024, 1024, 3],
        groups: [3, 2, 2],
        compute_units: 4,
    };

    fn plan(global: [usize; 3], takes_bounds: bool) -> Result<Vec<Bounds>> {
        let grid = Grid {
            shape: Shape::Range,
            dimensions: 3,
            global,
            ..Grid::SINGLE_TASK
        };
        let entry = Entry {
            takes_bounds,
            ..Entry::default()
        };
        let info = KernelInfo {
            max_group_size: 96,
            preferred_group_multiple: 32,
            ..KernelInfo::default()
        };
        let group = group_size(&grid, &entry, &info, &LIMITS);
        assert!(group.iter().product::<usize>() <= 96 && group[2] <= 3);
        let mut pieces = Vec::new();
        for_each(&grid, &entry, group, LIMITS.groups, |bounds, groups| {
            for d in 0..3 {
                let (size, launched) = (bounds.end[d] - bounds.begin[d], groups[d] * group[d]);
                assert!(groups[d] <= LIMITS.groups[d] && launched >= size);
                assert!(takes_bounds || launched == size);
            }
            pieces.push(*bounds);
            Ok(())
        })?;
        Ok(pieces)
    }

    #[test]
    fn pieces_cover_each_index_once() {
        for global in [[1, 1, 1], [1, 1, 997], [50, 1, 1], [7, 13, 5], [3, 9, 401]] {
            let mut visits = vec![0; global.iter().product()];
            for Bounds { begin, end } in plan(global, true).unwrap() {
                for z in begin[2]..end[2] {
                    for y in begin[1]..end[1] {
                        let row = (z * global[1] + y) * global[2];
                        (begin[0]..end[0]).for_each(|x| visits[row + x] += 1);
                    }
                }
            }
            assert!(visits.iter().all(|&count| count == 1), "{global:?}");
        }
    }

    #[test]
    fn only_large_launches_are_thinned_and_only_in_their_slowest_dimension() {
        assert_eq!(thin([100, 1, 1], 1, &LIMITS), [100, 1, 1]);
        assert_eq!(thin([129, 1, 1], 1, &LIMITS), [65, 1, 1]);
        assert_eq!(thin([100, 9, 1], 2, &LIMITS), [100, 3, 1]);
        assert_eq!(thin([100, 9, 1], 3, &LIMITS), [100, 9, 1]);
    }

    #[test]
    fn a_kernel_without_bounds_runs_exactly_or_is_refused() {
        assert_eq!(plan([2, 2, 45], false).unwrap().len(), 1);
        let error = plan([1, 1, 997], false).unwrap_err();
        assert_eq!(error.code(), crate::base::abi::Errc::NdRange);
    }
}
