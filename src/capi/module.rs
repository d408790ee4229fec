//! Executables and shared libraries that use the runtime.

use super::entry::reporting;
use crate::process;
use crate::process::module::Module;
use std::ffi::c_void;

/// `module` is `&__dso_handle`. Call it before the module's static objects are made.
#[unsafe(no_mangle)]
pub extern "C" fn oxsycl_module_register(module: *const c_void) {
    reporting("oxsycl_module_register", || {
        Module::get(module.addr());
        Ok(())
    })
}

/// Call it as a shared library unloads. It waits for the commands that run the library's code, and
/// then forgets its kernels. Graphs that hold its code can no longer be used.
#[unsafe(no_mangle)]
pub extern "C" fn oxsycl_module_unregister(module: *const c_void) {
    reporting("oxsycl_module_unregister", || {
        process::unload::unload(&Module::get(module.addr()));
        Ok(())
    })
}
