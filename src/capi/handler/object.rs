//! Copying a caller's kernel or host task object into the library.

use crate::backend::{Argument, HostKernel};
use crate::base::abi::ArgumentKind;
use crate::base::error::Result;
use crate::base::foreign::DestroyFn;
use crate::capi::args::{choice, required, sized};
use crate::capi::handle::{outcome, oxsycl_accessor, oxsycl_error, share};
use crate::error;
use crate::program::Kernel;
use crate::queue::{Handler, Object};
use std::alloc::Layout;
use std::ffi::c_void;
use std::sync::Arc;

/// A range of bytes in a kernel object.
#[repr(C)]
pub struct oxsycl_argument {
    /// An `oxsycl_argument_kind`, which says what `size` means.
    pub kind: u32,
    pub size: usize,
    pub offset: usize,
}

/// Fills in argument `index`. `object` is the library's copy.
pub type oxsycl_describe_argument_fn = Option<
    unsafe extern "C" fn(object: *const c_void, index: usize, argument: *mut oxsycl_argument),
>;

/// Builds the library's copy at `destination`, by copy or by move. If it fails, it must leave no
/// object there.
pub type oxsycl_construct_fn = Option<
    unsafe extern "C" fn(destination: *mut c_void, source: *mut c_void) -> *mut oxsycl_error,
>;

/// How the library makes its own copy of an object. It does so before the call returns, and keeps
/// no pointer to `source` or to this struct.
#[repr(C)]
pub struct oxsycl_host_kernel {
    pub struct_size: usize,
    pub source: *mut c_void,
    pub size: usize,
    /// A power of two.
    pub alignment: usize,
    /// If null, the bytes are copied.
    pub construct: oxsycl_construct_fn,
    /// Called once on the copy, before a wait for the command returns. May be null.
    pub destroy: DestroyFn,
    /// A kernel that takes the object whole needs descriptions only of what the library fills in.
    /// One with a parameter list gets each described argument in turn.
    pub argument_count: usize,
    pub describe: oxsycl_describe_argument_fn,
}

impl oxsycl_host_kernel {
    #[inline]
    fn source(&self) -> Result<(*mut c_void, Layout)> {
        let Self {
            source,
            size,
            alignment,
            ..
        } = *self;
        let layout = Layout::from_size_align(size, alignment).map_err(|_| {
            error!(Invalid, "no object has {size} bytes and an alignment of {alignment}; give its sizeof and alignof")
        })?;
        match size {
            0 if source.is_null() => Ok((std::ptr::dangling_mut(), layout)),
            _ => Ok((
                required(std::ptr::NonNull::new(source), "the object")?.as_ptr(),
                layout,
            )),
        }
    }

    /// # Safety
    /// The struct is as the C API asks.
    #[inline]
    pub(super) unsafe fn give_to(&self, handler: &mut Handler, kernel: &Arc<Kernel>) -> Result<()> {
        // SAFETY: `source` is an object of this layout, which the two callbacks build and destroy.
        unsafe {
            if self.argument_count > 0 {
                return handler.set_kernel(kernel, Some(copy(self)?));
            }
            let (source, layout) = self.source()?;
            match (self.construct, self.destroy) {
                (None, None) => handler.set_plain_kernel(kernel, source.cast(), layout),
                (_, destroy) => {
                    handler.construct_kernel(kernel, layout, |to| self.build(to, source), destroy)
                }
            }
        }
    }

    /// # Safety
    /// As for `give_to`, and there is room for the object at `destination`.
    unsafe fn build(&self, destination: *mut u8, source: *mut c_void) -> Result<()> {
        // SAFETY: both places hold `size` bytes, and `destination` is a new allocation.
        unsafe {
            match self.construct {
                Some(construct) => outcome(construct(destination.cast(), source)),
                None => {
                    destination.copy_from_nonoverlapping(source.cast(), self.size);
                    Ok(())
                }
            }
        }
    }
}

/// # Safety
/// `desc` is null or as the C API asks.
#[inline]
pub(super) unsafe fn read(desc: *const oxsycl_host_kernel) -> Result<Object> {
    copy(&sized(desc, "object")?)
}

/// # Safety
/// `desc` is as the C API asks.
unsafe fn copy(desc: &oxsycl_host_kernel) -> Result<Object> {
    let (source, layout) = desc.source()?;
    // SAFETY: `source` is an object of this layout, which the two callbacks build and destroy.
    let mut object = unsafe {
        match (desc.construct, desc.destroy) {
            (None, None) => Object::plain(HostKernel::copied(source.cast(), layout)?),
            (_, destroy) => Object::constructed(layout, |to| desc.build(to, source), destroy)?,
        }
    };
    for index in 0..desc.argument_count {
        let mut argument = oxsycl_argument {
            kind: ArgumentKind::Value as u32,
            size: 0,
            offset: 0,
        };
        // SAFETY: the callback gets a copy of its own object, and an index below its count.
        unsafe {
            required(desc.describe, "describe")?(
                object.kernel.as_ptr().cast(),
                index,
                &mut argument,
            )
        };
        let oxsycl_argument { kind, size, offset } = argument;
        let argument = Argument {
            kind: choice(kind, "oxsycl_argument_kind")?,
            size,
            offset,
        };
        object.describe(argument, |word| share(word as *const oxsycl_accessor))?;
    }
    Ok(object)
}
