//! Device variables, which C++ knows as `device_global`.

use super::handle::{oxsycl_error, oxsycl_handler, with_handler};
use crate::backend::native_cpu::task;
use crate::base::trace;
use crate::platform::Variable;
use std::ffi::c_void;

/// Copies `size` bytes from host memory or USM to byte `offset` of a device variable.
///
/// A device variable is a static object of `variable_size` bytes, which holds its first value and
/// must never change. It has an instance for each device of each context, aligned as the object is,
/// up to 4096. The instance is made on first use, and lasts until the context goes, or until
/// `oxsycl_module_unregister` of the library that holds the object.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_handler_copy_to_variable(
    handler: *mut oxsycl_handler,
    variable: *const c_void,
    variable_size: usize,
    offset: usize,
    source: *const c_void,
    size: usize,
) -> *mut oxsycl_error {
    with_handler(handler, |handler| {
        let variable = Variable::at(variable, variable_size);
        // SAFETY: the header requires the memory to stay valid until the command completes.
        unsafe { handler.copy_to_variable(variable, offset, source as usize, size) }
    })
}

/// The reverse of `oxsycl_handler_copy_to_variable`. As in every copy, the destination comes first.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_handler_copy_from_variable(
    handler: *mut oxsycl_handler,
    destination: *mut c_void,
    variable: *const c_void,
    variable_size: usize,
    offset: usize,
    size: usize,
) -> *mut oxsycl_error {
    with_handler(handler, |handler| {
        let variable = Variable::at(variable, variable_size);
        // SAFETY: the header requires the memory to stay valid until the command completes.
        unsafe { handler.copy_from_variable(variable, offset, destination as usize, size) }
    })
}

/// Returns the instance of a device variable in the context of the running kernel, which must be on
/// the native CPU device. The address is valid for the whole launch. Outside such a kernel, or if
/// there is no memory for the instance, it prints the cause and aborts.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_variable_get_instance(
    variable: *const c_void,
    variable_size: usize,
) -> *mut c_void {
    match task::variable_address(variable as usize, variable_size) {
        Ok(address) => address as *mut c_void,
        Err(error) => {
            trace::report(format_args!("{error}"));
            std::process::abort()
        }
    }
}
