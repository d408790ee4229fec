//! Loads the installed liboxsycl and calls its C API, so that `oxsycl-ls` lists exactly the devices
//! that programs see.

use anyhow::{Context, Result, bail};
use std::ffi::{CStr, c_char, c_void};

pub type Handle = *const c_void;

pub struct Library(libloading::Library);

impl Library {
    pub fn open() -> Result<Self> {
        let path = std::env::current_exe()?.with_file_name("../lib/liboxsycl.so.1");
        // SAFETY: our own library, whose initialisers do nothing.
        let library = unsafe { libloading::Library::new(&path) };
        Ok(Self(library.context("the runtime library does not load")?))
    }

    /// # Safety
    /// `F` is the function's type, and `call` uses it as the C header says.
    unsafe fn call<F>(&self, name: &str, call: impl FnOnce(&F) -> Handle) -> Result<()> {
        // SAFETY: the caller's promise, and the declaration of `oxsycl_error_get_message`.
        unsafe {
            let error = call(&*self.0.get(name.as_bytes())?);
            if !error.is_null() {
                let message: libloading::Symbol<unsafe extern "C" fn(Handle) -> *const c_char> =
                    self.0.get(b"oxsycl_error_get_message")?;
                bail!("{}", CStr::from_ptr(message(error)).to_string_lossy());
            }
        }
        Ok(())
    }

    /// Calls a function that lists pointers, and whose parameters are `(items, capacity, count)`.
    fn pointers(&self, name: &str) -> Result<Vec<Handle>> {
        type List = unsafe extern "C" fn(*mut Handle, usize, &mut usize) -> Handle;
        // SAFETY: both callers name such a function.
        fill(std::ptr::null(), |items, capacity, count| unsafe {
            self.call(name, |list: &List| list(items, capacity, count))
        })
    }

    pub fn devices(&self) -> Result<Vec<Handle>> {
        self.pointers("oxsycl_device_list")
    }

    pub fn notes(&self) -> Result<Vec<String>> {
        Ok(self
            .pointers("oxsycl_platform_list_notes")?
            .into_iter()
            .map(text)
            .collect())
    }

    pub fn default_device(&self) -> Result<Handle> {
        type Select = unsafe extern "C" fn(&mut Handle) -> Handle;
        let mut device = std::ptr::null();
        // SAFETY: as declared.
        unsafe {
            self.call("oxsycl_device_select_default", |select: &Select| {
                select(&mut device)
            })?
        };
        Ok(device)
    }

    /// Calls a function that gives a pointer, and whose parameters are `(device, output)`.
    fn pointer(&self, name: &str, device: Handle) -> Result<Handle> {
        type Get = unsafe extern "C" fn(Handle, &mut Handle) -> Handle;
        let mut answer = std::ptr::null();
        // SAFETY: both callers name such a function.
        unsafe { self.call(name, |get: &Get| get(device, &mut answer))? };
        Ok(answer)
    }

    pub fn label(&self, device: Handle) -> Result<String> {
        self.pointer("oxsycl_device_get_label", device).map(text)
    }

    pub fn platform(&self, device: Handle) -> Result<Handle> {
        self.pointer("oxsycl_device_get_platform", device)
    }

    /// `object` is "device" or "platform".
    pub fn text(&self, object: &str, handle: Handle, key: u32) -> Result<String> {
        type Get = unsafe extern "C" fn(Handle, u32, &mut Handle) -> Handle;
        let mut answer = std::ptr::null();
        // SAFETY: as declared.
        unsafe {
            self.call(&format!("oxsycl_{object}_get_text"), |get: &Get| {
                get(handle, key, &mut answer)
            })?
        };
        Ok(text(answer))
    }

    pub fn number(&self, device: Handle, key: u32) -> Result<u64> {
        type Get = unsafe extern "C" fn(Handle, u32, &mut u64) -> Handle;
        let mut answer = 0;
        // SAFETY: as declared.
        unsafe {
            self.call("oxsycl_device_get_number", |get: &Get| {
                get(device, key, &mut answer)
            })?
        };
        Ok(answer)
    }

    pub fn list(&self, device: Handle, key: u32) -> Result<Vec<u64>> {
        type Get = unsafe extern "C" fn(Handle, u32, *mut u64, usize, &mut usize) -> Handle;
        // SAFETY: as declared.
        fill(0, |items, capacity, count| unsafe {
            self.call("oxsycl_device_get_list", |get: &Get| {
                get(device, key, items, capacity, count)
            })
        })
    }
}

/// Asks for the length, and then for the items.
fn fill<T: Clone>(
    blank: T,
    ask: impl Fn(*mut T, usize, &mut usize) -> Result<()>,
) -> Result<Vec<T>> {
    let mut count = 0;
    ask(std::ptr::null_mut(), 0, &mut count)?;
    let mut items = vec![blank; count];
    ask(items.as_mut_ptr(), items.len(), &mut count)?;
    Ok(items)
}

fn text(pointer: Handle) -> String {
    // SAFETY: given only the library's texts, which live for ever.
    unsafe { CStr::from_ptr(pointer.cast()) }
        .to_string_lossy()
        .into_owned()
}
