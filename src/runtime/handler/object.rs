//! The library's copy of a kernel's or host task's object, and where its accessors are.

use super::Handler;
use crate::error;
use crate::error::Result;
use crate::foreign::DestroyFn;
use crate::host_kernel::HostKernel;
use crate::runtime::Accessor;
use smallvec::SmallVec;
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

/// A slot's offset, its addend, and its accessor's position among those required.
pub(super) type Bindings = SmallVec<[(usize, usize, usize); 4]>;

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
    // SAFETY: set only while `Object::constructed` lends it, on this thread.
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
    /// As for [`HostKernel::constructed`].
    pub unsafe fn constructed(
        layout: Layout,
        construct: impl FnOnce(*mut u8) -> Result<()>,
        destroy: DestroyFn,
    ) -> Result<Self> {
        let mut building = Building {
            bytes: 0..0,
            slots: Vec::new(),
        };
        let observed = |address: *mut u8| {
            building.bytes = address.addr()..address.addr() + layout.size();
            // A copy constructor may itself submit a kernel.
            let outer = BUILDING.replace(&raw mut building);
            let built = construct(address);
            BUILDING.set(outer);
            built
        };
        // SAFETY: the caller's promise.
        let mut kernel = unsafe { HostKernel::constructed(layout, observed, destroy)? };
        kernel
            .borrowed
            .extend(building.slots.iter().map(|slot| slot.accessor.clone() as _));
        Ok(Self {
            kernel,
            slots: building.slots,
        })
    }
}

impl Handler {
    /// `owner` names the kernel or host task, for the error.
    #[inline]
    pub(super) fn bindings(&self, slots: &[Slot], owner: &str) -> Result<Bindings> {
        let mut bindings = Bindings::new();
        for slot in slots {
            let position = self.position(&slot.accessor).ok_or_else(|| {
                error!(
                    KernelArgument,
                    "{owner} holds an accessor that its command group does not require; pass the \
                     handler to the accessor's constructor, or call handler::require"
                )
            })?;
            bindings.push((slot.offset, slot.addend, position));
        }
        Ok(bindings)
    }
}

pub(super) fn bind(object: &mut HostKernel, bindings: &Bindings, addresses: &[usize]) {
    for (offset, addend, position) in bindings {
        object.set_word(*offset, addresses[*position] + addend);
    }
}
