//! Kernel launches. The handler owns the kernel's object from the moment that it is set.

use super::object::{self, Slot};
use super::{Action, arguments, grid};
use crate::backend::{Grid, HostKernel, LocalLayout};
use crate::base::abi::{ArgumentKind, Shape};
use crate::base::error::Result;
use crate::base::foreign::DestroyFn;
use crate::command::{Command, KernelLaunch};
use crate::process::sanitizer;
use crate::program::{BuiltKernel, Bundle, Constants, Kernel};
use crate::queue::graph::DynamicArgument;
use crate::queue::{ArgumentValue, Handler, Object};
use crate::{ensure, error};
use std::alloc::Layout;
use std::sync::Arc;

/// What a backend aligns the start of local memory to.
const LOCAL_ALIGNMENT: usize = 128;

/// What a group has said about its launch, apart from the kernel's object.
pub(super) struct Settings {
    /// The kernel of the handler's command, while that is a launch. Both stay for the queue's next
    /// group if the kernel never changes or goes away, which spares that group a lookup.
    kernel: Option<Arc<Kernel>>,
    pub grid: Grid,
    slots: Vec<Slot>,
    pub arguments: Vec<Option<ArgumentValue>>,
    pub dynamic: Vec<DynamicArgument>,
    local_memory: Option<usize>,
    local_layout: Option<&'static LocalLayout>,
    bundle: Option<Arc<Bundle>>,
    constants: Option<Constants>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            kernel: None,
            grid: Grid::SINGLE_TASK,
            slots: Vec::new(),
            arguments: Vec::new(),
            dynamic: Vec::new(),
            local_memory: None,
            local_layout: None,
            bundle: None,
            constants: None,
        }
    }
}

impl Settings {
    /// Ends a group, and drops what is left of its command.
    #[inline]
    pub fn clear(&mut self, command: &mut Command) {
        let is_registered = (self.kernel.as_ref()).is_some_and(|kernel| kernel.is_registered());
        let is_permanent = |built: &Arc<BuiltKernel>| built.module.is_permanent();
        match command {
            Command::Launch(it) if is_registered && it.built.as_ref().is_some_and(is_permanent) => {
                if it.launch.object.is_some() {
                    it.launch.object = None;
                }
                it.constants.clear();
            }
            _ => (self.kernel, *command) = (None, Command::Nothing),
        }
        self.grid = Grid::SINGLE_TASK;
        self.slots.clear();
        self.arguments.clear();
        self.dynamic.clear();
        self.local_memory = None;
        self.local_layout = None;
        self.bundle = None;
        self.constants = None;
    }

    /// The table of specialization constants that the kernel is launched with.
    fn constants_table(&mut self, kernel: &BuiltKernel) -> Vec<u8> {
        let mut constants = match &self.bundle {
            Some(bundle) => bundle.constants(),
            None => self.constants.take().unwrap_or_default(),
        };
        if constants.is_empty() {
            return Vec::new();
        }
        constants.localize(&kernel.constants, kernel.module.handle());
        constants.table()
    }
}

#[inline]
fn launch_in(command: &mut Command) -> &mut KernelLaunch {
    match command {
        Command::Launch(launch) => launch,
        _ => unreachable!("`choose` has made it a launch"),
    }
}

impl Handler {
    /// With no object, the kernel's arguments come from `set_argument`.
    pub fn set_kernel(&mut self, kernel: &Arc<Kernel>, mut object: Option<Object>) -> Result<()> {
        if let Some(object) = &mut object {
            self.read_arguments(object)?;
        }
        self.choose(kernel)?;
        object.into_iter().for_each(|object| self.keep(object));
        Ok(())
    }

    fn keep(&mut self, object: Object) {
        launch_in(&mut self.command).launch.object = Some(object.kernel);
        self.launch.slots = object.slots;
    }

    /// For a trivially copyable object in which the library fills nothing in.
    ///
    /// # Safety
    /// As for [`HostKernel::copied`].
    #[inline]
    pub unsafe fn set_plain_kernel(
        &mut self,
        kernel: &Arc<Kernel>,
        source: *const u8,
        layout: Layout,
    ) -> Result<()> {
        self.choose(kernel)?;
        let object = &mut launch_in(&mut self.command).launch.object;
        // SAFETY: the caller's promise.
        unsafe { HostKernel::copy_into(object, source, layout) }
            .inspect_err(|_| self.action = Action::None)
    }

    /// For an object that has no described arguments.
    ///
    /// # Safety
    /// As for [`HostKernel::construct_into`].
    pub unsafe fn construct_kernel(
        &mut self,
        kernel: &Arc<Kernel>,
        layout: Layout,
        construct: impl FnOnce(*mut u8) -> Result<()>,
        destroy: DestroyFn,
    ) -> Result<()> {
        self.choose(kernel)?;
        let place = &mut launch_in(&mut self.command).launch.object;
        // SAFETY: the caller's promise.
        unsafe { object::construct_into(place, &mut self.launch.slots, layout, construct, destroy) }
            .inspect_err(|_| self.action = Action::None)
    }

    #[inline]
    fn choose(&mut self, kernel: &Arc<Kernel>) -> Result<()> {
        self.set_action(Action::Kernel)?;
        let last = &mut self.launch.kernel;
        if !last.as_ref().is_some_and(|last| Arc::ptr_eq(last, kernel)) {
            *last = Some(kernel.clone());
            self.command = Command::Launch(KernelLaunch::default());
        }
        Ok(())
    }

    pub fn set_grid(&mut self, grid: Grid) {
        self.launch.grid = grid;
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
        if sanitizer::is_present() && self.queue()?.device().backend.takes_local_layout() {
            let (layout, start) = LocalLayout::extend(self.launch.local_layout, size);
            self.launch.local_layout = Some(layout);
            return Ok(start);
        }
        Ok(start)
    }

    /// The number and size of the work-groups that should stride over `items`.
    pub fn advise_groups(&self, items: usize, local_bytes: usize) -> Result<(usize, usize)> {
        Ok(grid::advise(self.queue()?.device(), items, local_bytes))
    }

    /// The work-group size that a launch of the kernel gets if it leaves the choice to the library.
    pub fn choose_group_size(&self, kernel: &Kernel, global: &[usize]) -> Result<[usize; 3]> {
        let queue = self.queue()?;
        let built = kernel.built_for(&queue.context, queue.device(), None)?;
        Ok(grid::choose(global, &built, queue.device()))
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

    /// Builds the kernel if need be, checks the launch against it, and completes the command.
    #[inline]
    pub(super) fn finish_launch(&mut self) -> Result<()> {
        let (Some(kernel), Some(queue)) = (&self.launch.kernel, &self.queue) else {
            unreachable!("an open handler, whose action is a kernel")
        };
        let (command, takes_object) = (launch_in(&mut self.command), kernel.needs_object());
        if command.launch.object.is_none() && takes_object {
            return Err(without_functor(kernel.name()));
        }
        let bundle = self.launch.bundle.as_deref();
        if command.built.is_none() || bundle.is_some() {
            command.built = Some(kernel.built_for(&queue.context, queue.device(), bundle)?);
        }
        if let (None, Some(built)) = (&command.launch.object, &command.built) {
            let built = built.clone();
            let object = self.pack_arguments(&built)?;
            self.keep(object);
        }
        self.check_launch(takes_object)?;
        if self.launch.grid.global.contains(&0) {
            self.command = Command::Nothing;
        }
        Ok(())
    }

    #[inline]
    fn check_launch(&mut self, takes_object: bool) -> Result<()> {
        let (settings, command) = (&mut self.launch, launch_in(&mut self.command));
        let (Some(queue), Some(built), Some(object)) =
            (&self.queue, &command.built, &mut command.launch.object)
        else {
            unreachable!("`finish_launch` has seen to these")
        };
        let takes = |kind| object.arguments.iter().any(|each| each.kind == kind);
        if takes_object && settings.grid.shape != Shape::NdRange {
            // A command group may make local accessors that its kernel leaves alone. The headers
            // refuse those that it captures.
            (settings.local_memory).take_if(|_| !takes(ArgumentKind::Local));
        }
        if takes(ArgumentKind::Constants) {
            command.constants = settings.constants_table(built);
        }
        if grid::is_automatic(&settings.grid) {
            let global = &settings.grid.global[..settings.grid.dimensions as usize];
            settings.grid.local = grid::choose(global, built, queue.device());
        }
        grid::check(&settings.grid, settings.local_memory, built, queue.device())?;
        command.launch.grid = settings.grid;
        command.launch.local_memory = settings.local_memory.unwrap_or(0);
        command.launch.local_layout = settings.local_memory.and(settings.local_layout);
        object.lease = built.module.lease();
        arguments::check(object, built)?;
        object::resolve(
            &settings.slots,
            &self.required,
            &built.name,
            &mut command.slots,
        )
    }
}

const CONSTANTS_AND_BUNDLE: &str = "a command group that uses a kernel bundle takes its specialization \
    constants from it; set and read them on the bundle, before it is built";

#[cold]
fn without_functor(name: &str) -> crate::base::error::Error {
    error!(
        Invalid,
        "kernel {name} is a lambda or function object, so it cannot be launched without one: its \
         captures are its arguments. Write cgh.use_kernel_bundle(bundle), then \
         cgh.parallel_for<{name}>(range, functor) or cgh.single_task<{name}>(functor)"
    )
}
