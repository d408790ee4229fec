//! What a kernel's launches on a queue may be. The answers come from the checks that a launch gets.

use super::Queue;
use super::handler::grid;
use crate::backend::Grid;
use crate::base::abi::{Errc, KernelQuery, LaunchQuery, Shape};
use crate::base::error::Result;
use crate::ensure;
use crate::program::{BuiltKernel, Kernel};

impl Queue {
    /// `group` is a work-group size in SYCL's order, if the query takes one.
    pub fn launch_number(
        &self,
        kernel: &Kernel,
        query: LaunchQuery,
        group: &[usize],
        local_memory: usize,
    ) -> Result<usize> {
        use LaunchQuery::*;
        ensure!(
            !matches!(query, MaxGroups | MaxSubGroupSize | SubGroups)
                || (1..=3).contains(&group.len()) && !group.contains(&0),
            Invalid,
            "{group:?} is not a work-group size; give one to three sizes, none of them zero"
        );
        let built = match kernel.built_for(&self.context, self.device(), None) {
            Err(cause) if cause.code() == Errc::KernelNotSupported => return Ok(0),
            built => built?,
        };
        let most = built.number(KernelQuery::WorkGroupSize)? as usize;
        let extent = |d: usize| match built.required_group_size() {
            [] => built.max_group_extents[2 - d].min(most),
            required => required.iter().rev().nth(d).copied().unwrap_or(1),
        };
        let one_group = || self.one_group(&built, group, local_memory);
        let sub_groups =
            || one_group().map(|grid| built.code.sub_groups(grid.fastest_first(grid.local)));
        Ok(match query {
            MaxGroupSize => most,
            MaxGroupSizeX => extent(0),
            MaxGroupSizeY => extent(1),
            MaxGroupSizeZ => extent(2),
            MaxGroups => one_group().map_or(0, |_| {
                let limits = &self.device().limits.groups[3 - group.len()..];
                let groups = Grid::volume(limits);
                groups.min(isize::MAX as usize / group.iter().product::<usize>())
            }),
            MaxSubGroupSize => sub_groups().map_or(0, |it| it.max_size),
            SubGroups => sub_groups().map_or(0, |it| it.count),
        })
    }

    /// A launch of one such work-group, if that would be accepted with no refit.
    fn one_group(&self, built: &BuiltKernel, group: &[usize], local_memory: usize) -> Option<Grid> {
        let mut grid = Grid {
            shape: Shape::NdRange,
            dimensions: group.len() as u32,
            ..Grid::SINGLE_TASK
        };
        grid.local[..group.len()].copy_from_slice(group);
        grid.global = grid.local;
        (Grid::volume(group) <= built.max_group_size).then_some(())?;
        grid::check(&grid, Some(local_memory), built, self.device()).ok()?;
        Some(grid)
    }
}
