//! Destructors of the library's thread-local values, registered without the dynamic loader's lock.
//!
//! The C library's `__cxa_thread_atexit_impl` takes that lock, to keep the destructor's code
//! loaded. But `dlclose` holds the lock while a library waits for its commands, so a new thread of
//! ours would block before it could run them. This module replaces the function. That is safe
//! because liboxsycl is never unloaded, and the version script hides the replacement from other
//! libraries.

use std::ffi::{c_int, c_void};
use std::sync::LazyLock;

type Destructor = unsafe extern "C" fn(*mut c_void);

struct Entry {
    destructor: Destructor,
    object: *mut c_void,
    earlier: *mut Entry,
}

/// Each thread's value is its latest entry. If no key can be created, destructors do not run.
static KEY: LazyLock<Option<libc::pthread_key_t>> = LazyLock::new(|| {
    let mut key = 0;
    // SAFETY: `run` takes what `__cxa_thread_atexit_impl` stores.
    (unsafe { libc::pthread_key_create(&mut key, Some(run)) } == 0).then_some(key)
});

unsafe extern "C" fn run(latest: *mut c_void) {
    let mut next = latest.cast::<Entry>();
    while !next.is_null() {
        // SAFETY: boxed below, and reached once; the destructor is the one for its object.
        unsafe {
            let entry = Box::from_raw(next);
            (entry.destructor)(entry.object);
            next = entry.earlier;
        }
    }
}

/// Runs `last` when this thread ends or calls `exit`, ahead of every `atexit` handler. Only the C
/// library's own list can do that: destructors registered below do not run at `exit`.
pub fn before_exit_handlers(last: extern "C" fn(*mut c_void)) {
    type Register = unsafe extern "C" fn(Destructor, *mut c_void, *mut c_void) -> c_int;
    // SAFETY: that is the function's type, and its last argument is any address in this library.
    unsafe {
        let register = libc::dlsym(libc::RTLD_DEFAULT, c"__cxa_thread_atexit_impl".as_ptr());
        if let Some(register) = std::mem::transmute::<*mut c_void, Option<Register>>(register) {
            register(last, std::ptr::null_mut(), last as *mut c_void);
        }
    }
}

/// # Safety
/// `destructor(object)` is sound to call once, when this thread ends.
#[unsafe(no_mangle)]
unsafe extern "C" fn __cxa_thread_atexit_impl(
    destructor: Destructor,
    object: *mut c_void,
    _module: *mut c_void,
) -> c_int {
    let Some(key) = *KEY else { return -1 };
    // SAFETY: the key exists.
    unsafe {
        let earlier = libc::pthread_getspecific(key).cast();
        let entry = Box::into_raw(Box::new(Entry {
            destructor,
            object,
            earlier,
        }));
        libc::pthread_setspecific(key, entry.cast())
    }
}
