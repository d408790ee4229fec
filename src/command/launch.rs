//! A kernel launch, with the object that holds its arguments.

use super::Scratch;
use crate::backend::{Grid, HostKernel, Launch, Stream};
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
    pub(super) fn add_to(&mut self, stream: &dyn Stream, scratch: &mut Scratch) -> Result<()> {
        let kernel = self.built.as_ref().expect("built before it is submitted");
        let launch = &mut self.launch;
        if let Some(object) = &mut launch.object
            && !object.arguments.is_empty()
        {
            scratch.supply(stream, object, &self.constants)?;
        }
        let global = &launch.grid.global[..launch.grid.dimensions as usize];
        trace!(Launch, "{} over {global:?}", kernel.name);
        // SAFETY: buffers keep their memory until their events complete, scratch memory lives with
        // the stream, and other pointers are the user's promise.
        unsafe { stream.launch(&kernel.code, launch) }
    }
}
