//! Whether a device can run a launch of this size, and which size suits it.

use crate::backend::Grid;
use crate::base::abi::{DeviceType, Shape};
use crate::base::error::Result;
use crate::platform::Device;
use crate::program::BuiltKernel;
use crate::{ensure, error};

#[inline]
pub(super) fn check(
    grid: &Grid,
    local_memory: Option<usize>,
    built: &BuiltKernel,
    device: &Device,
) -> Result<()> {
    let (name, global) = (&built.name, &grid.global[..grid.dimensions as usize]);
    let items = match global.contains(&0) {
        true => Some(0),
        false => global
            .iter()
            .try_fold(1usize, |items, size| items.checked_mul(*size)),
    };
    // No such launch could finish, and a negative int becomes one.
    let items = items.filter(|&items| isize::try_from(items).is_ok()).ok_or_else(|| {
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
    let size = local
        .iter()
        .fold(1usize, |size, extent| size.saturating_mul(*extent));
    let most = limits.group_size.min(info.max_group_size);
    ensure!(
        size <= most,
        NdRange,
        "kernel {name}: the work-group size {local:?} is above the {most} work-items that {device} \
         allows it; use smaller work-groups"
    );
    let extents = &limits.group_extents[3 - dimensions..];
    ensure!(
        local.iter().zip(extents).all(|(local, most)| local <= most),
        NdRange,
        "kernel {name}: the work-group size {local:?} is above {extents:?}, the most that {device} \
         allows in each dimension; put the long side last"
    );
    let groups = &limits.groups[3 - dimensions..];
    ensure!(
        (0..dimensions).all(|d| global[d] / local[d] <= groups[d]),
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

/// The number and size of the work-groups that should stride over `items`.
pub(super) fn advise(device: &Device, items: usize, local_bytes: usize) -> (usize, usize) {
    /// Enough to even out a CPU's threads, and to fill a GPU's multiprocessors.
    const GROUPS_PER_UNIT: usize = 8;
    const GPU_GROUP: usize = 256;
    let limits = &device.limits;
    let size = match device.kind {
        DeviceType::Cpu => 1,
        _ => GPU_GROUP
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
