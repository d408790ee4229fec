//! What has changed in a node since it was recorded, and the commands that it stands for now.
//!
//! The recorded command never changes, because executable graphs share it.

use super::parameter::{self, DynamicArgument};
use super::{Graph, Node, Recorded, append};
use crate::backend::{Grid, HostKernel};
use crate::base::abi::{ArgumentKind, OXSYCL_GROUP_SIZE_AUTO, Shape};
use crate::base::error::Result;
use crate::command::{Command, KernelLaunch};
use crate::platform::Device;
use crate::queue::handler::grid;
use crate::{ensure, error};
use std::sync::Arc;

pub(super) enum Changes {
    Launch {
        grid: Option<Grid>,
        arguments: Vec<DynamicArgument>,
    },
    /// The node stands for the active node of this graph, and has no commands of its own.
    Alternatives(Arc<Graph>),
}

impl Node {
    pub fn with_arguments(mut self, arguments: Vec<DynamicArgument>) -> Self {
        if !arguments.is_empty() && self.launch().is_some() {
            self.changes = Some(Box::new(Changes::Launch {
                grid: None,
                arguments,
            }));
        }
        self
    }

    fn launch(&self) -> Option<(&KernelLaunch, &Arc<HostKernel>)> {
        let recorded = self.commands.first()?;
        match &recorded.command {
            Command::Launch(launch) => Some((launch, recorded.object.as_ref()?)),
            _ => None,
        }
    }

    /// Appends its commands, as they are now.
    pub(super) fn append_to(&self, commands: &mut Vec<Arc<Recorded>>) -> Result<()> {
        let first = commands.len();
        append(commands, &self.commands)?;
        match self.changes.as_deref() {
            None => {}
            Some(Changes::Alternatives(graph)) => {
                graph.with_active(|node| node.append_to(commands))?
            }
            Some(Changes::Launch { grid, arguments }) => {
                commands[first] = relaunch(&commands[first], grid.as_ref(), arguments)?
            }
        }
        Ok(())
    }

    /// Without `local`, a kernel that has work-groups gets a size that suits it.
    pub(super) fn set_range(
        &mut self,
        global: &[usize],
        local: Option<&[usize]>,
        device: &Device,
    ) -> Result<()> {
        if let Some(Changes::Alternatives(graph)) = self.changes.as_deref() {
            return graph.with_active(|node| node.set_range(global, local, device));
        }
        let (launch, object) = self.launch().ok_or_else(|| {
            error!(Invalid, "the node launches no kernel, so it has no range; a launch with no work-items is recorded as an empty node")
        })?;
        let (built, mut grid) = (launch.kernel(), launch.launch.grid);
        let (name, dimensions) = (&built.name, grid.dimensions as usize);
        ensure!(
            built.is_resizable()
                && object
                    .arguments
                    .iter()
                    .all(|it| it.kind != ArgumentKind::Scratch),
            FeatureNotSupported,
            "kernel {name} has reductions or is hierarchical, so its range is fixed; update the graph from a new recording"
        );
        ensure!(
            grid.shape != Shape::SingleTask,
            Invalid,
            "kernel {name} is a single task, so it has no range"
        );
        ensure!(
            global.len() == dimensions,
            Invalid,
            "kernel {name} was recorded with {dimensions} dimensions, and its new range has {}",
            global.len()
        );
        ensure!(
            built
                .range_offset()
                .is_none_or(|start| start.saturating_add(size_of_val(global)) <= object.size()),
            Invalid,
            "the range_offset of kernel {name} is outside its object"
        );
        grid.global[..dimensions].copy_from_slice(global);
        let has_groups = grid.shape == Shape::NdRange;
        if has_groups {
            let automatic = [OXSYCL_GROUP_SIZE_AUTO as usize; 3];
            grid.local[..dimensions].copy_from_slice(&local.unwrap_or(&automatic)[..dimensions]);
            if grid::is_automatic(&grid) {
                grid.local = grid::choose(global, built, device);
            }
        }
        grid::check(
            &grid,
            has_groups.then_some(launch.launch.local_memory),
            built,
            device,
        )?;
        let arguments = match self.changes.take().map(|changes| *changes) {
            Some(Changes::Launch { arguments, .. }) => arguments,
            _ => Vec::new(),
        };
        self.changes = Some(Box::new(Changes::Launch {
            grid: Some(grid),
            arguments,
        }));
        Ok(())
    }
}

/// The recorded launch with its new range and arguments.
fn relaunch(
    recorded: &Arc<Recorded>,
    grid: Option<&Grid>,
    arguments: &[DynamicArgument],
) -> Result<Arc<Recorded>> {
    let changed = parameter::changed(arguments);
    if grid.is_none() && changed.is_empty() {
        return Ok(recorded.clone());
    }
    let (mut command, mut required) = (recorded.replica()?, recorded.required.clone());
    let Command::Launch(KernelLaunch {
        built: Some(built),
        launch,
        slots,
        ..
    }) = &mut command
    else {
        unreachable!("only launches have such changes")
    };
    let object = launch.object.as_mut().expect("every launch is given one");
    for change in changed {
        parameter::replace(change, object, slots, &mut required)?;
    }
    if let Some(grid) = grid {
        launch.grid = *grid;
        if let Some(start) = built.range_offset() {
            for (d, size) in grid.global[..grid.dimensions as usize].iter().enumerate() {
                object.set_word(start + d * size_of::<usize>(), *size);
            }
        }
        if grid.global.contains(&0) {
            command = Command::Nothing;
        }
    }
    Ok(Arc::new(Recorded::new(
        command,
        required,
        recorded.library.clone(),
    )))
}
