//! Kernel launches. The handler owns the kernel's object from the moment that it is set.

use super::object::{self, Object, Slot};
use super::{Action, ArgumentValue, Handler, arguments, grid};
use crate::abi::{ArgumentKind, Shape};
use crate::backend::{Grid, Launch};
use crate::error::Result;
use crate::foreign::DestroyFn;
use crate::host_kernel::{Argument, HostKernel};
use crate::program::{Bundle, Constants, Executable, Kernel};
use crate::runtime::command::{Binding, Command};
use crate::runtime::operation::Operation;
use crate::runtime::submission::{PlainLaunch, Submission};
use crate::runtime::{Event, Queue};
use crate::{ensure, error};
use smallvec::SmallVec;
use std::alloc::Layout;
use std::sync::Arc;

/// What a backend aligns the start of local memory to.
const LOCAL_ALIGNMENT: usize = 128;

/// The launch is put together where it will be issued from, since moving it is most of its cost.
pub(super) struct Settings {
    /// These two stay for the queue's next group, if they never change or go away.
    kernel: Option<Arc<Kernel>>,
    executable: Option<Arc<Executable>>,
    pending: Launch,
    slots: Vec<Slot>,
    pub arguments: Vec<Option<ArgumentValue>>,
    local_memory: Option<usize>,
    bundle: Option<Arc<Bundle>>,
    constants: Option<Constants>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            kernel: None,
            executable: None,
            pending: Launch {
                grid: Grid::SINGLE_TASK,
                local_memory: 0,
                object: None,
            },
            slots: Vec::new(),
            arguments: Vec::new(),
            local_memory: None,
            bundle: None,
            constants: None,
        }
    }
}

impl Settings {
    #[inline]
    pub fn clear(&mut self) {
        if self.pending.object.is_some() {
            self.pending.object = None;
        }
        let lasting = self
            .kernel
            .as_ref()
            .is_some_and(|kernel| kernel.is_registered())
            && self
                .executable
                .as_ref()
                .is_some_and(|code| code.module.is_permanent());
        if !lasting {
            (self.kernel, self.executable) = (None, None);
        }
        self.pending.grid = Grid::SINGLE_TASK;
        self.slots.clear();
        self.arguments.clear();
        self.local_memory = None;
        self.bundle = None;
        self.constants = None;
    }

    fn keep(&mut self, object: Object) {
        (self.pending.object, self.slots) = (Some(object.kernel), object.slots);
    }

    #[inline]
    fn is_empty(&self) -> bool {
        self.pending.grid.global.contains(&0)
    }
}

impl Handler {
    /// With no object, the kernel's arguments come from `set_argument`.
    pub fn set_kernel(&mut self, kernel: &Arc<Kernel>, mut object: Option<Object>) -> Result<()> {
        if let Some(object) = &mut object {
            self.read_arguments(object)?;
        }
        self.choose(kernel)?;
        object
            .into_iter()
            .for_each(|object| self.launch.keep(object));
        Ok(())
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
        // SAFETY: the caller's promise.
        unsafe { HostKernel::copy_into(&mut self.launch.pending.object, source, layout) }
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
        let Settings { pending, slots, .. } = &mut self.launch;
        // SAFETY: the caller's promise.
        unsafe { object::construct_into(&mut pending.object, slots, layout, construct, destroy) }
            .inspect_err(|_| self.action = Action::None)
    }

    #[inline]
    fn choose(&mut self, kernel: &Arc<Kernel>) -> Result<()> {
        // `set_action` would copy as many bytes as the largest action has.
        self.ensure_no_action()?;
        self.action = Action::Kernel;
        let settings = &mut self.launch;
        if !settings
            .kernel
            .as_ref()
            .is_some_and(|last| Arc::ptr_eq(last, kernel))
        {
            (settings.kernel, settings.executable) = (Some(kernel.clone()), None);
        }
        Ok(())
    }

    pub fn set_grid(&mut self, grid: Grid) {
        self.launch.pending.grid = grid;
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

    /// Builds the kernel if need be, and checks the launch against it.
    #[inline]
    pub(super) fn check_launch(&mut self) -> Result<()> {
        let Settings {
            kernel: Some(kernel),
            executable,
            bundle,
            pending: launch,
            ..
        } = &self.launch
        else {
            unreachable!("set with the action")
        };
        let takes_object = kernel.needs_object();
        if launch.object.is_none() && takes_object {
            return Err(without_functor(kernel.name()));
        }
        if executable.is_none() || bundle.is_some() {
            let queue = self.queue()?;
            self.launch.executable =
                Some(kernel.executable(&queue.context, queue.device(), bundle.as_deref())?);
        }
        if let (None, Some(executable)) = (&self.launch.pending.object, &self.launch.executable) {
            let object = self.pack_arguments(&executable.clone())?;
            self.launch.keep(object);
        }
        let Self {
            queue: Some(queue),
            launch:
                Settings {
                    executable: Some(executable),
                    pending: launch,
                    local_memory,
                    ..
                },
            ..
        } = self
        else {
            unreachable!("an open handler, whose kernel has just been built")
        };
        if local_memory.is_some() && takes_object && launch.grid.shape != Shape::NdRange {
            // A command group may make local accessors that its kernel leaves alone. The headers
            // refuse those that it captures.
            let is_local = |argument: &Argument| argument.kind == ArgumentKind::Local;
            let mut objects = launch.object.iter();
            local_memory.take_if(|_| !objects.any(|object| object.arguments.iter().any(is_local)));
        }
        grid::check(&launch.grid, *local_memory, executable, queue.device())?;
        launch.local_memory = local_memory.unwrap_or(0);
        launch.object.iter_mut().try_for_each(|object| {
            object.lease = executable.module.lease();
            arguments::check(object, executable)
        })
    }

    /// Whether it can be a `PlainLaunch`, as most can, and no graph records it.
    #[inline]
    pub(super) fn is_plain_launch(&self) -> bool {
        let runs = |queue: &Arc<Queue>| !queue.may_record() && !queue.lane.is_timed();
        let settings = &self.launch;
        self.queue.as_ref().is_some_and(runs)
            && self.waits.iter().all(|wait| wait.lane.is_some())
            && !self.required.iter().any(|accessor| accessor.has_mutex())
            && self.epilogues.is_empty()
            && settings.constants.is_none()
            && settings.bundle.is_none()
            && !settings.is_empty()
    }

    /// After `check_launch`.
    #[inline]
    pub(super) fn submit_plain_launch(&mut self) -> Result<Arc<Event>> {
        let (Some(queue), Some(executable)) = (&self.queue, &self.launch.executable) else {
            unreachable!("it has been checked")
        };
        let slots = &object::resolve(&self.launch.slots, &self.required, &executable.name)?;
        let mut requests = SmallVec::<[_; 4]>::new();
        for accessor in &self.required {
            requests.push(accessor.request(queue));
        }
        let launch = &mut self.launch.pending;
        queue.submit(Submission {
            task: PlainLaunch {
                executable,
                launch,
                slots,
            },
            waits: &mut self.waits,
            requests: &requests,
            barrier: false,
        })
    }

    /// After `check_launch`.
    pub(super) fn launch_command(&mut self) -> Result<Command> {
        let Some(executable) = self.launch.executable.clone() else {
            unreachable!("it has been checked")
        };
        let binding = Binding::Object(object::resolve(
            &self.launch.slots,
            &self.required,
            &executable.name,
        )?);
        if self.launch.is_empty() {
            return Ok(Command::NOTHING);
        }
        let mut arguments = self
            .launch
            .pending
            .object
            .iter()
            .flat_map(|object| &object.arguments);
        let takes_constants = arguments.any(|argument| argument.kind == ArgumentKind::Constants);
        let constants = if takes_constants {
            self.constants_table(&executable)
        } else {
            Vec::new()
        };
        Ok(Command::Device {
            operation: Operation::launch(&executable, &mut self.launch.pending, constants),
            binding,
            patient: false,
        })
    }

    fn constants_table(&mut self, executable: &Executable) -> Vec<u8> {
        let mut constants = match &self.launch.bundle {
            Some(bundle) => bundle.constants(),
            None => self.launch.constants.take().unwrap_or_default(),
        };
        if constants.is_empty() {
            Vec::new()
        } else {
            constants.localize(&executable.constants, executable.module.handle());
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
