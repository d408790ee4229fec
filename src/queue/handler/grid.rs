//! Whether a device can run a launch of this size, and which size suits it.

use crate::backend::Grid;
use crate::base::abi::{DeviceType, OXSYCL_GROUP_SIZE_AUTO, Shape};
use crate::base::error::Result;
use crate::platform::Device;
use crate::program::BuiltKernel;
use crate::{ensure, error};

/// A work-group size that suits most kernels.
const USUAL_GROUP: usize = 256;

#[inline]
pub(in crate::queue) fn check(
    grid: &Grid,
    local_memory: Option<usize>,
    built: &BuiltKernel,
    device: &Device,
) -> Result<()> {
    let (name, global) = (&built.name, &grid.global[..grid.dimensions as usize]);
    // No such launch could finish, and a negative int becomes one.
    let items = item_count(global).filter(|&items| isize::try_from(items).is_ok()).ok_or_else(|| {
        error!(
            NdRange,
            "kernel {name}: the range {global:?} has 2^63 work-items or more; was a size negative?"
        )
    })?;
    if grid.shape != Shape::NdRange {
        ensure!(
            local_memory.is_none(),
            KernelArgument,
            "kernel {name} has a local accessor but no work-groups; launch it over an nd_range"
        );
    } else if items > 0 {
        check_groups(grid, local_memory.unwrap_or(0), built, device)?;
    }
    Ok(())
}

fn check_groups(
    grid: &Grid,
    local_memory: usize,
    built: &BuiltKernel,
    device: &Device,
) -> Result<()> {
    let dimensions = grid.dimensions as usize;
    let (global, local) = (&grid.global[..dimensions], &grid.local[..dimensions]);
    let (name, info, limits) = (&built.name, built.code.info(), &device.limits);
    ensure!(
        global
            .iter()
            .zip(local)
            .all(|(global, local)| global.is_multiple_of(*local)),
        NdRange,
        "kernel {name}: the global size {global:?} is not a multiple of the work-group size \
         {local:?}; round it up, and let the extra work-items return"
    );
    built.check_group_size(grid)?;
    let size = Grid::volume(local);
    let most = built.max_group_size;
    ensure!(
        size <= most || size <= built.max_refitted_group_size && built.code.refit(grid)?,
        NdRange,
        "kernel {name}: the work-group size {local:?} is above the {most} work-items that {device} \
         allows it; use smaller work-groups"
    );
    let extents = &built.max_group_extents[3 - dimensions..];
    ensure!(
        local.iter().zip(extents).all(|(local, most)| local <= most),
        NdRange,
        "kernel {name}: the work-group size {local:?} is above {extents:?}, the most that {device} \
         allows it in each dimension; put the long side last"
    );
    let groups = &limits.groups[3 - dimensions..];
    ensure!(
        (0..dimensions).all(|d| global[d] / local[d] <= groups[d]) || built.code.refit(grid)?,
        NdRange,
        "kernel {name}: {global:?} in work-groups of {local:?} makes more than the {groups:?} groups \
         that {device} allows; use larger work-groups, or several launches"
    );
    let (wanted, room) = (
        local_memory.saturating_add(info.local_memory),
        limits.local_memory,
    );
    ensure!(
        wanted <= room,
        MemoryAllocation,
        "kernel {name} needs {wanted} bytes of local memory, and {device} has {room} \
         (info::device::local_mem_size); use smaller local accessors"
    );
    Ok(())
}

/// Whether the launch leaves its work-group size to the library.
#[inline]
pub(in crate::queue) fn is_automatic(grid: &Grid) -> bool {
    let local = &grid.local[..grid.dimensions as usize];
    local
        .iter()
        .all(|&size| size as u64 == OXSYCL_GROUP_SIZE_AUTO)
}

/// A work-group size that divides the global size. If none is valid, `check` says why.
#[inline(never)]
pub(in crate::queue) fn choose(
    global: &[usize],
    built: &BuiltKernel,
    device: &Device,
) -> [usize; 3] {
    let (dimensions, limits) = (global.len(), &device.limits);
    let mut local = [1; 3];
    let required = built.required_group_size();
    if !required.is_empty() {
        let sizes = local[..dimensions].iter_mut().rev();
        sizes
            .zip(required.iter().rev())
            .for_each(|(size, required)| *size = *required);
        return local;
    }
    let extents = &built.max_group_extents[3 - dimensions..];
    let divisors = |d: usize, least: usize, most: usize| {
        (least.max(1)..=most.min(extents[d]).min(global[d]))
            .filter(move |&size| global[d].is_multiple_of(size))
    };
    // A long dimension may need several work-items in each group, or it would have too many groups.
    for (d, most_groups) in limits.groups[3 - dimensions..].iter().enumerate() {
        let least = global[d].div_ceil((*most_groups).max(1));
        local[d] = divisors(d, least, usize::MAX).next().unwrap_or(1);
    }
    let wanted = match (built.group_size_hint(), device.kind) {
        // Each of a CPU's threads should get a group.
        ([], DeviceType::Cpu) => {
            USUAL_GROUP.min(Grid::volume(global) / limits.compute_units.max(1))
        }
        ([], _) => USUAL_GROUP,
        (hint, _) => Grid::volume(hint),
    };
    let wanted = wanted.min(built.max_group_size);
    for d in (0..dimensions).rev() {
        let (least, others) = (local[d], Grid::volume(&local) / local[d]);
        // A sub-group that is partly empty wastes its other lanes.
        let multiple = built.code.info().preferred_group_multiple;
        let mut fitting = divisors(d, least, wanted / others).rev().peekable();
        let largest = fitting.peek().copied().unwrap_or(least);
        local[d] =
            (fitting.find(|size| (size * others).is_multiple_of(multiple))).unwrap_or(largest);
    }
    local
}

/// None if it overflows. An empty range has no items, however large its other sizes are.
pub(super) fn item_count(sizes: &[usize]) -> Option<usize> {
    match sizes.contains(&0) {
        true => Some(0),
        false => (sizes.iter()).try_fold(1usize, |items, size| items.checked_mul(*size)),
    }
}

/// The number and size of the work-groups that should stride over `items`.
pub(super) fn advise(device: &Device, items: usize, local_bytes: usize) -> (usize, usize) {
    /// Enough to even out a CPU's threads, and to fill a GPU's multiprocessors.
    const GROUPS_PER_UNIT: usize = 8;
    let limits = &device.limits;
    let size = match device.kind {
        DeviceType::Cpu => 1,
        _ => USUAL_GROUP
            .min(limits.group_size)
            .min(limits.local_memory / 2 / local_bytes.max(1)),
    };
    let size = 1 << size.max(1).ilog2();
    (
        items
            .div_ceil(size)
            .min(limits.compute_units * GROUPS_PER_UNIT)
            .max(1),
        size,
    )
}
