//! Checking and converting arguments other than handles.

use crate::base::error::Result;
use crate::base::foreign::{DestroyFn, Foreign};
use crate::{ensure, error};
use num_enum::TryFromPrimitive;
use std::ffi::{CStr, c_char, c_void};
use std::mem::MaybeUninit;

/// A caller's object that the library owns from the call on, even if the call fails. The one
/// exception is an object inside a struct that is refused for its `struct_size` or for unknown
/// fields, which stays the caller's.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct oxsycl_owned {
    pub data: *mut c_void,
    /// May be null.
    pub destroy: DestroyFn,
}

impl oxsycl_owned {
    /// Takes ownership of the object. Call it once, before anything that can fail.
    pub(super) fn adopt(self) -> Foreign {
        // SAFETY: what the C API asks of every `oxsycl_owned`.
        unsafe { Foreign::new(self.data, self.destroy) }
    }
}

/// Refuses a null output or function. `name` is that of the parameter or field.
#[inline]
pub fn required<T>(pointer: Option<T>, name: &str) -> Result<T> {
    pointer.ok_or_else(|| error!(Invalid, "`{name}` must not be null"))
}

/// Converts a number to an enum. `name` is the enum's name in C.
#[inline]
pub fn choice<E: TryFromPrimitive<Primitive = u32>>(value: u32, name: &str) -> Result<E> {
    E::try_from_primitive(value).map_err(|_| {
        error!(Invalid, "{value} is not a value of {name}; <oxsycl/oxsycl.h> lists those that this library knows")
    })
}

pub fn flags(value: u64, known: u64, name: &str) -> Result<u64> {
    let unknown = value & !known;
    ensure!(
        unknown == 0,
        Invalid,
        "{unknown:#x} is not among the {name} flags that this library knows"
    );
    Ok(value)
}

/// This many bytes are more than a process can address.
const LARGEST_ARRAY: usize = 1 << 56;

/// # Safety
/// `items` is null or points at `count` values that outlive `'a`.
#[inline]
pub unsafe fn slice<'a, T>(items: *const T, count: usize, name: &str) -> Result<&'a [T]> {
    if count == 0 {
        return Ok(&[]);
    }
    required((!items.is_null()).then_some(()), name)?;
    ensure!(
        count <= LARGEST_ARRAY / size_of::<T>(),
        Invalid,
        "`{name}` cannot have a length of {count}; was it negative, or never set?"
    );
    // SAFETY: the caller's promise.
    Ok(unsafe { std::slice::from_raw_parts(items, count) })
}

/// # Safety
/// `text` is null or a C string.
pub unsafe fn text(text: *const c_char, name: &str) -> Result<String> {
    required((!text.is_null()).then_some(()), name)?;
    // SAFETY: the caller's promise.
    Ok(unsafe { CStr::from_ptr(text) }
        .to_string_lossy()
        .into_owned())
}

/// Answers a list query. Only the values that fit are converted, so handles are not leaked.
///
/// # Safety
/// `items` has room for `capacity` values.
pub unsafe fn put_list<S, T>(
    values: impl IntoIterator<Item = S, IntoIter: ExactSizeIterator>,
    convert: impl Fn(S) -> T,
    items: *mut T,
    capacity: usize,
    count: Option<&mut usize>,
) -> Result<()> {
    let count = required(count, "count")?;
    ensure!(
        capacity == 0 || !items.is_null(),
        Invalid,
        "`items` may be null only when `capacity` is 0"
    );
    let values = values.into_iter();
    *count = values.len();
    for (index, value) in values.take(capacity).enumerate() {
        // SAFETY: below `capacity`.
        unsafe { items.add(index).write(convert(value)) }
    }
    Ok(())
}

/// No struct will grow to this, so a larger size is a field that was never set.
const LARGEST_STRUCT: usize = 4096;

/// Copies a struct that starts with its size. An older, shorter one is filled with zeros.
///
/// # Safety
/// `T` is valid when zeroed, and has no padding at its end. `source` is null, or readable for the
/// size that it states.
#[inline]
pub unsafe fn sized<T>(source: *const T, name: &str) -> Result<T> {
    required((!source.is_null()).then_some(()), name)?;
    // SAFETY: the caller's promise, here and below.
    let size = unsafe { source.cast::<usize>().read() };
    if size == size_of::<T>() {
        // SAFETY: as above.
        return Ok(unsafe { source.read() });
    }
    ensure!(
        (1..=LARGEST_STRUCT).contains(&size) && size.is_multiple_of(size_of::<usize>()),
        Invalid,
        "the struct_size of `{name}` is {size}; set it to the struct's sizeof"
    );
    let known = size.min(size_of::<T>());
    let mut value = MaybeUninit::<T>::zeroed();
    // SAFETY: as above.
    let (value, unknown) = unsafe {
        let bytes = source.cast::<u8>();
        bytes.copy_to_nonoverlapping(value.as_mut_ptr().cast(), known);
        (
            value.assume_init(),
            slice(bytes.add(known), size - known, name)?,
        )
    };
    ensure!(
        unknown.iter().all(|byte| *byte == 0),
        FeatureNotSupported,
        "`{name}` sets fields beyond the {known} bytes that this library knows; the program needs a newer liboxsycl"
    );
    Ok(value)
}
