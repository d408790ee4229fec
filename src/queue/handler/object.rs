//! The library's copy of a kernel's or host task's object, and where its accessors are.

use crate::backend::HostKernel;
use crate::base::error::Result;
use crate::base::foreign::DestroyFn;
use crate::command::Slots;
use crate::error;
use crate::memory::Accessor;
use std::alloc::Layout;
use std::cell::Cell;
use std::ops::Range;
use std::sync::Arc;

pub struct Object {
    pub kernel: HostKernel,
    pub(super) slots: Vec<Slot>,
}

/// A word of the object that gets the address of an accessor's data, plus `addend`.
pub(super) struct Slot {
    pub offset: usize,
    pub addend: usize,
    pub accessor: Arc<Accessor>,
}

struct Building {
    bytes: Range<usize>,
    slots: Vec<Slot>,
}

thread_local! {
    static BUILDING: Cell<*mut Building> = const { Cell::new(std::ptr::null_mut()) };
}

/// Called by an accessor's copy constructor. True if `slot` is in the object that this thread is
/// building, which then keeps the accessor alive.
#[inline]
pub fn report_accessor(accessor: impl FnOnce() -> Option<Arc<Accessor>>, slot: usize) -> bool {
    // SAFETY: set only while `construct_into` lends it, on this thread.
    let Some(Building { bytes, slots }) = (unsafe { BUILDING.get().as_mut() }) else {
        return false;
    };
    let inside = bytes.contains(&slot) && bytes.end - slot >= size_of::<usize>();
    let slot = inside.then(accessor).flatten().map(|accessor| Slot {
        offset: slot - bytes.start,
        addend: 0,
        accessor,
    });
    slot.map(|slot| slots.push(slot)).is_some()
}

impl Object {
    #[inline]
    pub fn plain(kernel: HostKernel) -> Self {
        Self {
            kernel,
            slots: Vec::new(),
        }
    }

    /// # Safety
    /// As for [`HostKernel::construct_into`].
    pub unsafe fn constructed(
        layout: Layout,
        construct: impl FnOnce(*mut u8) -> Result<()>,
        destroy: DestroyFn,
    ) -> Result<Self> {
        let (mut kernel, mut slots) = (None, Vec::new());
        // SAFETY: the caller's promise.
        unsafe { construct_into(&mut kernel, &mut slots, layout, construct, destroy)? };
        let kernel = kernel.expect("just filled");
        Ok(Self { kernel, slots })
    }
}

/// Builds an object in `place`, and lists its accessors in `slots`, which is empty.
///
/// # Safety
/// As for [`HostKernel::construct_into`].
#[inline]
pub(super) unsafe fn construct_into(
    place: &mut Option<HostKernel>,
    slots: &mut Vec<Slot>,
    layout: Layout,
    construct: impl FnOnce(*mut u8) -> Result<()>,
    destroy: DestroyFn,
) -> Result<()> {
    let mut building = Building {
        bytes: 0..0,
        slots: std::mem::take(slots),
    };
    let observed = |address: *mut u8| {
        building.bytes = address.addr()..address.addr() + layout.size();
        // A copy constructor may itself submit a kernel.
        BUILDING.with(|current| {
            let outer = current.replace(&raw mut building);
            let built = construct(address);
            current.set(outer);
            built
        })
    };
    // SAFETY: the caller's promise.
    let kernel = unsafe { HostKernel::construct_into(place, layout, observed, destroy)? };
    for slot in &building.slots {
        kernel.borrowed.push(slot.accessor.clone());
    }
    *slots = building.slots;
    Ok(())
}

/// Finds each slot's accessor among those required. `owner` names the kernel or host task.
#[inline(always)]
pub(super) fn resolve(
    slots: &[Slot],
    required: &[Arc<Accessor>],
    owner: &str,
    resolved: &mut Slots,
) -> Result<()> {
    resolved.clear();
    for slot in slots {
        let position = super::position(required, &slot.accessor).ok_or_else(|| {
            error!(
                KernelArgument,
                "{owner} holds an accessor that its command group does not require; pass the \
                 handler to the accessor's constructor, or call handler::require"
            )
        })?;
        resolved.push((slot.offset, slot.addend, position));
    }
    Ok(())
}
