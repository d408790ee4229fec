//! Kernel launches. The handler owns the kernel's object from the moment that it is set.

use super::object::{self, Object};
use super::{Action, ArgumentValue, Handler, arguments, grid};
use crate::abi::ArgumentKind;
use crate::backend::{Grid, Launch};
use crate::error::Result;
use crate::program::{Bundle, Constants, Kernel};
use crate::runtime::command::{Binding, Command};
use crate::runtime::operation::Operation;
use crate::{ensure, error};
use std::sync::Arc;

/// What a backend aligns the start of local memory to.
const LOCAL_ALIGNMENT: usize = 128;

#[derive(Default)]
pub(super) struct Settings {
    kernel: Option<Arc<Kernel>>,
    object: Option<Object>,
    pub arguments: Vec<Option<ArgumentValue>>,
    grid: Option<Grid>,
    local_memory: Option<usize>,
    bundle: Option<Arc<Bundle>>,
    constants: Option<Constants>,
}

impl Settings {
    #[inline]
    pub fn clear(&mut self) {
        self.object = None;
        self.kernel = None;
        self.arguments.clear();
        self.grid = None;
        self.local_memory = None;
        self.bundle = None;
        self.constants = None;
    }
}

impl Handler {
    /// With no object, the kernel's arguments come from `set_argument`.
    #[inline]
    pub fn set_kernel(&mut self, kernel: Arc<Kernel>, mut object: Option<Object>) -> Result<()> {
        if let Some(object) = &mut object {
            self.read_arguments(object)?;
        }
        self.set_action(Action::Kernel)?;
        self.launch.kernel = Some(kernel);
        self.launch.object = object;
        Ok(())
    }

    pub fn set_grid(&mut self, grid: Grid) {
        self.launch.grid = Some(grid);
    }

    /// Returns its offset in each work-group's memory.
    pub fn add_local_memory(&mut self, size: usize, alignment: usize) -> Result<usize> {
        let alignment = alignment.max(1);
        ensure!(
            alignment.is_power_of_two() && alignment <= LOCAL_ALIGNMENT,
            Invalid,
            "local memory can be aligned to a power of two up to {LOCAL_ALIGNMENT}, not to {alignment}"
        );
        let start = self
            .launch
            .local_memory
            .unwrap_or(0)
            .checked_next_multiple_of(alignment);
        let (start, end) = start
            .and_then(|start| Some((start, start.checked_add(size)?)))
            .ok_or_else(|| {
                error!(
                    MemoryAllocation,
                    "no device has {size} bytes of local memory"
                )
            })?;
        self.launch.local_memory = Some(end);
        Ok(start)
    }

    /// The number and size of the work-groups that should stride over `items`.
    pub fn advise_groups(&self, items: usize, local_bytes: usize) -> Result<(usize, usize)> {
        Ok(grid::advise(self.queue()?.device(), items, local_bytes))
    }

    pub fn use_bundle(&mut self, bundle: Arc<Bundle>) -> Result<()> {
        ensure!(
            Arc::ptr_eq(bundle.context(), &self.queue()?.context),
            Invalid,
            "the kernel bundle belongs to another context than the queue; get it from queue::get_context()"
        );
        ensure!(
            self.launch.constants.is_none(),
            Invalid,
            "{CONSTANTS_AND_BUNDLE}"
        );
        self.launch.bundle = Some(bundle);
        Ok(())
    }

    pub fn set_constant(&mut self, key: u64, value: &[u8]) -> Result<()> {
        ensure!(
            self.launch.bundle.is_none(),
            Invalid,
            "{CONSTANTS_AND_BUNDLE}"
        );
        self.launch
            .constants
            .get_or_insert_default()
            .set(key, value);
        Ok(())
    }

    pub fn constant(&self, key: u64) -> Result<Option<&[u8]>> {
        ensure!(
            self.launch.bundle.is_none(),
            Invalid,
            "{CONSTANTS_AND_BUNDLE}"
        );
        Ok(self
            .launch
            .constants
            .as_ref()
            .and_then(|constants| constants.get(key)))
    }

    #[inline]
    pub(super) fn launch_command(&mut self) -> Result<Command> {
        let (queue, settings) = (self.queue()?, &self.launch);
        let Some(kernel) = &settings.kernel else {
            unreachable!("set with the action")
        };
        let executable =
            kernel.executable(&queue.context, queue.device(), settings.bundle.as_deref())?;
        let Object {
            kernel: mut object,
            slots,
        } = match self.launch.object.take() {
            Some(object) => object,
            None if self
                .launch
                .kernel
                .as_ref()
                .is_some_and(|kernel| kernel.needs_object()) =>
            {
                return Err(without_functor(&executable.name));
            }
            None => self.pack_arguments(&executable)?,
        };
        let (grid, local_memory) = (
            self.launch.grid.unwrap_or(Grid::SINGLE_TASK),
            self.launch.local_memory,
        );
        let items = grid::check(&grid, local_memory, &executable, self.queue()?.device())?;
        arguments::check(&object, &executable)?;
        let binding = Binding::Object(object::resolve(&slots, &self.required, &executable.name)?);
        let takes_constants = object
            .arguments
            .iter()
            .any(|argument| argument.kind == ArgumentKind::Constants);
        let constants = if takes_constants {
            self.constants_table()
        } else {
            Vec::new()
        };
        object.lease = executable.module.lease();
        let operation = match items {
            0 => Operation::Nothing,
            _ => {
                let launch = Launch {
                    grid,
                    local_memory: local_memory.unwrap_or(0),
                    object: Some(object),
                };
                Operation::Launch {
                    executable,
                    launch,
                    constants,
                }
            }
        };
        Ok(Command::Device {
            operation,
            binding,
            patient: false,
        })
    }

    fn constants_table(&mut self) -> Vec<u8> {
        let constants = match &self.launch.bundle {
            Some(bundle) => bundle.constants(),
            None => self.launch.constants.take().unwrap_or_default(),
        };
        if constants.is_empty() {
            Vec::new()
        } else {
            constants.table()
        }
    }
}

const CONSTANTS_AND_BUNDLE: &str = "a command group that uses a kernel bundle takes its specialization \
    constants from it; set and read them on the bundle, before it is built";

#[cold]
fn without_functor(name: &str) -> crate::error::Error {
    error!(
        Invalid,
        "kernel {name} is a lambda or function object, so it cannot be launched without one: its \
         captures are its arguments. Write cgh.use_kernel_bundle(bundle), then \
         cgh.parallel_for<{name}>(range, functor) or cgh.single_task<{name}>(functor)"
    )
}
