//! A kernel launch, with the object that holds its arguments.

use super::{Reporter, Scratch};
use crate::backend::{Grid, HostKernel, Launch, Stream, ZEROED_SCRATCH};
use crate::base::abi::ArgumentKind;
use crate::base::error::Result;
use crate::program::BuiltKernel;
use crate::trace;
use smallvec::SmallVec;
use std::sync::Arc;

/// The words of an object that get the address of an accessor. Each has its offset in the object,
/// what to add to the address, and the accessor's position among those that the command requires.
pub type Slots = SmallVec<[(usize, usize, usize); 4]>;

pub struct KernelLaunch {
    /// It is `None` until the handler has built the kernel, which it does before it submits.
    pub built: Option<Arc<BuiltKernel>>,
    pub launch: Launch,
    pub slots: Slots,
    /// The table of specialization constants, if the kernel takes one.
    pub constants: Vec<u8>,
}

impl Default for KernelLaunch {
    fn default() -> Self {
        Self {
            built: None,
            launch: Launch {
                grid: Grid::SINGLE_TASK,
                local_memory: 0,
                local_layout: None,
                object: None,
            },
            slots: Slots::new(),
            constants: Vec::new(),
        }
    }
}

#[inline]
pub fn fill_slots(object: &mut HostKernel, slots: &Slots, addresses: &[usize]) {
    for (offset, addend, position) in slots {
        object.set_word(*offset, addresses[*position] + addend);
    }
}

impl KernelLaunch {
    #[inline]
    pub fn kernel(&self) -> &BuiltKernel {
        self.built.as_ref().expect("built before it is submitted")
    }

    #[inline]
    pub(super) fn bind(&mut self, addresses: &[usize]) {
        if let Some(object) = &mut self.launch.object {
            fill_slots(object, &self.slots, addresses);
        }
    }

    pub(super) fn replica(&self, object: Option<&Arc<HostKernel>>) -> Result<Self> {
        Ok(Self {
            built: self.built.clone(),
            launch: Launch {
                object: object.map(HostKernel::replica).transpose()?,
                ..self.launch
            },
            slots: self.slots.clone(),
            constants: self.constants.clone(),
        })
    }

    #[inline(always)]
    pub(super) fn add_to(
        &mut self,
        stream: &dyn Stream,
        scratch: &mut Scratch,
        reporter: Reporter<'_>,
    ) -> Result<()> {
        let kernel = self.built.as_ref().expect("built before it is submitted");
        let launch = &mut self.launch;
        if let Some(object) = &mut launch.object
            && !object.arguments.is_empty()
        {
            scratch.supply(stream, object, &self.constants)?;
        }
        let global = &launch.grid.global[..launch.grid.dimensions as usize];
        trace!(Launch, "{} over {global:?}", kernel.name);
        if kernel.spill.is_some() || kernel.assertions.is_some() {
            return add_with_memory(kernel, launch, stream, scratch, reporter);
        }
        add(kernel, launch, stream)
    }
}

#[inline(always)]
fn add(kernel: &BuiltKernel, launch: &mut Launch, stream: &dyn Stream) -> Result<()> {
    // SAFETY: buffers keep their memory until their events complete, scratch memory and failure
    // words live with the stream, and other pointers are the user's promise.
    unsafe { stream.launch(&kernel.code, launch) }
}

/// Launches a kernel that spills its arguments, takes a failure word, or both.
#[inline(never)]
fn add_with_memory(
    kernel: &BuiltKernel,
    launch: &mut Launch,
    stream: &dyn Stream,
    scratch: &mut Scratch,
    reporter: Reporter<'_>,
) -> Result<()> {
    fn object(launch: &mut Launch) -> &mut HostKernel {
        launch.object.as_mut().expect("every launch is given one")
    }
    if let Some(layout) = &kernel.spill {
        scratch.spill(stream, object(launch), layout)?;
    }
    let Some(messages) = &kernel.assertions else {
        return add(kernel, launch, stream);
    };
    let own = &*object(launch);
    let lent = own
        .arguments
        .iter()
        .filter(|it| it.kind == ArgumentKind::Scratch);
    let lent = SmallVec::<[usize; 2]>::from_iter(lent.map(|it| own.word(it.offset)));
    reporter.watch(stream, messages, |word| {
        object(launch).failure_word = word;
        add(kernel, launch, stream)
    })?;
    // A kernel that stops early may leave a reduction's count where the next must find zeros.
    // SAFETY: scratch memory is at least this large, and lives as long as the stream's work.
    let clear = |address| unsafe { stream.fill(address, &[0], ZEROED_SCRATCH) };
    lent.into_iter().try_for_each(clear)
}
