//! The runtime's own copy of a kernel object, which is the only place arguments are read from.
//!
//! A `HostKernel` has no lifetime parameter and no pointer to its source, so nothing that is queued
//! can refer to the caller's functor.

use crate::base::abi::ArgumentKind;
use crate::base::error::Result;
use crate::base::foreign::DestroyFn;
use crate::error;
use crate::process::module::Lease;
use smallvec::SmallVec;
use std::alloc::{self, Layout};
use std::any::Any;
use std::mem::MaybeUninit;
use std::ptr::NonNull;
use std::sync::Arc;

const INLINE_SIZE: usize = 128;
/// How many bytes of an `ArgumentKind::Scratch` are promised to be zero.
pub const ZEROED_SCRATCH: usize = 128;

#[repr(align(16))]
struct Inline([MaybeUninit<u8>; INLINE_SIZE]);

enum Storage {
    /// These bytes move with the `HostKernel`, so they can hold only trivially copyable objects.
    Inline(Inline),
    Heap(NonNull<u8>, Layout),
}

/// One argument, as a range of the object's bytes. See [`ArgumentKind`] for what `size` means.
#[derive(Clone, Copy, Debug)]
pub struct Argument {
    pub kind: ArgumentKind,
    pub size: usize,
    pub offset: usize,
}

pub struct HostKernel {
    storage: Storage,
    size: usize,
    destroy: DestroyFn,
    /// For a kernel with a parameter list, its arguments in order. Each lies inside the object.
    pub arguments: SmallVec<[Argument; 1]>,
    /// The things that the object refers to. They are dropped after the object is destroyed.
    pub borrowed: SmallVec<[Arc<dyn Any + Send + Sync>; 2]>,
    /// Keeps the library with the object's code loaded. Dropped after the object is destroyed.
    pub lease: Option<Lease>,
    /// For a kernel with `Entry::spills`, where the device has its copy of the arguments.
    pub spill: usize,
    /// For a kernel with `Entry::assertions`, the address of the launch's failure word.
    pub failure_word: usize,
}

// SAFETY: the storage is owned, and SYCL lets a kernel object be used and destroyed on any thread.
unsafe impl Send for HostKernel {}
// SAFETY: shared access only reads the object.
unsafe impl Sync for HostKernel {}

impl HostKernel {
    /// A copy of a trivially copyable object.
    ///
    /// # Safety
    /// `source` must be readable for `layout.size()` bytes.
    pub unsafe fn copied(source: *const u8, layout: Layout) -> Result<Self> {
        let mut slot = None;
        // SAFETY: the caller's promise.
        unsafe { Self::copy_into(&mut slot, source, layout)? };
        Ok(slot.expect("just filled"))
    }

    /// Like [`Self::copied`], but builds it in `slot`, since moving a `HostKernel` costs as much as
    /// making one.
    ///
    /// # Safety
    /// As for [`Self::copied`].
    #[inline(always)]
    pub unsafe fn copy_into(
        slot: &mut Option<Self>,
        source: *const u8,
        layout: Layout,
    ) -> Result<()> {
        let kernel = if layout.size() <= INLINE_SIZE && layout.align() <= align_of::<Inline>() {
            slot.insert(Self::unfilled(
                Storage::Inline(Inline([MaybeUninit::uninit(); INLINE_SIZE])),
                layout.size(),
            ))
        } else {
            slot.insert(Self::unfilled(Storage::allocate(layout)?, layout.size()))
        };
        // SAFETY: the storage is new and large enough; the caller vouches for `source`.
        unsafe { std::ptr::copy_nonoverlapping(source, kernel.as_mut_ptr(), layout.size()) };
        Ok(())
    }

    /// An object that `construct` builds at an address that never changes.
    ///
    /// # Safety
    /// If `construct` succeeds, `destroy` must be sound to call once on that address.
    #[inline]
    pub unsafe fn construct_into(
        slot: &mut Option<Self>,
        layout: Layout,
        construct: impl FnOnce(*mut u8) -> Result<()>,
        destroy: DestroyFn,
    ) -> Result<&mut Self> {
        let kernel = slot.insert(Self::unfilled(Storage::allocate(layout)?, layout.size()));
        construct(kernel.as_mut_ptr()).inspect_err(|_| *slot = None)?;
        let kernel = slot.as_mut().expect("just filled");
        kernel.destroy = destroy;
        Ok(kernel)
    }

    /// A copy of the bytes for one launch, as a device would get. It keeps the original alive if
    /// they can refer to something that the original owns.
    #[inline]
    pub fn replica(original: &Arc<Self>) -> Result<Self> {
        let mut replica = match original.storage {
            Storage::Inline(_) => Self::unfilled(
                Storage::Inline(Inline([MaybeUninit::uninit(); INLINE_SIZE])),
                original.size,
            ),
            Storage::Heap(_, layout) => Self::unfilled(Storage::allocate(layout)?, original.size),
        };
        // SAFETY: both hold `size` bytes, and the replica's are new.
        unsafe {
            replica
                .as_mut_ptr()
                .copy_from_nonoverlapping(original.as_ptr(), original.size)
        };
        replica.arguments = original.arguments.clone();
        if original.owns_objects() {
            replica.borrowed.push(original.clone());
        }
        Ok(replica)
    }

    #[inline]
    fn unfilled(storage: Storage, size: usize) -> Self {
        Self {
            storage,
            size,
            destroy: None,
            arguments: SmallVec::new(),
            borrowed: SmallVec::new(),
            lease: None,
            spill: 0,
            failure_word: 0,
        }
    }

    /// Whether dropping it does more than free its bytes.
    #[inline]
    fn owns_objects(&self) -> bool {
        self.destroy.is_some() || self.lease.is_some() || !self.borrowed.is_empty()
    }

    /// Whether dropping it does anything at all.
    #[inline]
    pub fn needs_drop(&self) -> bool {
        let on_heap = matches!(self.storage, Storage::Heap(..));
        self.owns_objects() || on_heap || self.arguments.spilled() || self.borrowed.spilled()
    }

    pub fn size(&self) -> usize {
        self.size
    }

    /// The object's address. Its padding may be uninitialised, so it is never viewed as a slice.
    pub fn as_ptr(&self) -> *const u8 {
        match &self.storage {
            Storage::Inline(bytes) => bytes.0.as_ptr().cast(),
            Storage::Heap(pointer, _) => pointer.as_ptr(),
        }
    }

    pub fn as_mut_ptr(&mut self) -> *mut u8 {
        match &mut self.storage {
            Storage::Inline(bytes) => bytes.0.as_mut_ptr().cast(),
            Storage::Heap(pointer, _) => pointer.as_ptr(),
        }
    }

    /// The pointer or offset that an argument of any kind but `Value` holds.
    pub fn word(&self, offset: usize) -> usize {
        assert!(offset + size_of::<usize>() <= self.size);
        // SAFETY: in bounds, as just checked.
        unsafe { self.as_ptr().add(offset).cast::<usize>().read_unaligned() }
    }

    /// Overwrites a value or a pointer. Returns false if the argument is neither, or has another size.
    pub fn set_argument(&mut self, index: usize, bytes: &[u8]) -> bool {
        let Argument { kind, size, offset } = self.arguments[index];
        let is_plain = matches!(kind, ArgumentKind::Value | ArgumentKind::Pointer);
        if !is_plain || size != bytes.len() {
            return false;
        }
        assert!(offset + size <= self.size);
        // SAFETY: in bounds, as just checked.
        unsafe {
            self.as_mut_ptr()
                .add(offset)
                .copy_from_nonoverlapping(bytes.as_ptr(), size)
        };
        true
    }

    pub fn set_word(&mut self, offset: usize, value: usize) {
        assert!(offset + size_of::<usize>() <= self.size);
        // SAFETY: in bounds, as just checked.
        unsafe {
            self.as_mut_ptr()
                .add(offset)
                .cast::<usize>()
                .write_unaligned(value)
        }
    }
}

impl Drop for HostKernel {
    fn drop(&mut self) {
        if let Some(destroy) = self.destroy {
            // SAFETY: promised to `construct_into`.
            unsafe { destroy(self.as_mut_ptr().cast()) }
        }
        if let Storage::Heap(pointer, layout) = self.storage {
            // SAFETY: allocated with this layout in `Storage::allocate`.
            unsafe { alloc::dealloc(pointer.as_ptr(), layout) }
        }
    }
}

impl Storage {
    fn allocate(layout: Layout) -> Result<Self> {
        let size = layout.size();
        let no_memory = || {
            error!(
                MemoryAllocation,
                "no memory for a kernel object of {size} bytes"
            )
        };
        let layout =
            Layout::from_size_align(size.max(1), layout.align()).map_err(|_| no_memory())?;
        // SAFETY: the size is not zero.
        let pointer = NonNull::new(unsafe { alloc::alloc(layout) }).ok_or_else(no_memory)?;
        Ok(Self::Heap(pointer, layout))
    }
}
