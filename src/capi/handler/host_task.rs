//! Running functions on the host, in order with other commands.

use super::object::{self, oxsycl_host_kernel};
use crate::base::error::Result;
use crate::capi::args::{flags, required, sized};
use crate::capi::handle::{
    lend, outcome, oxsycl_error, oxsycl_handler, oxsycl_queue, with_handler,
};
use crate::command::HostKind;
use crate::process::module::Module;
use crate::queue::HostTask;
use std::ffi::c_void;

/// Accessors made without `OXSYCL_ACCESSOR_FLAG_HOST_TASK` keep their data on the queue's device.
/// Otherwise all come to the host.
pub const OXSYCL_HOST_TASK_FLAG_INTEROP: u64 = 1;
/// The task is a native command: it only adds work to the stream that `oxsycl_queue_get_native`
/// gives it, and its event completes with that work. It may be called before its dependencies have
/// completed, and by the thread that submits it. It implies `OXSYCL_HOST_TASK_FLAG_INTEROP`. Since 1.1.
pub const OXSYCL_HOST_TASK_FLAG_NATIVE: u64 = 2;

/// `object` is the library's copy, and `queue` is borrowed. An error that it returns becomes one of
/// the queue's asynchronous errors.
pub type oxsycl_host_task_fn = Option<
    unsafe extern "C" fn(object: *mut c_void, queue: *const oxsycl_queue) -> *mut oxsycl_error,
>;

#[repr(C)]
pub struct oxsycl_host_task {
    pub struct_size: usize,
    pub object: *const oxsycl_host_kernel,
    pub run: oxsycl_host_task_fn,
    /// `&__dso_handle` of the library that holds the code, or null for the executable.
    pub module: *const c_void,
    /// `OXSYCL_HOST_TASK_FLAG_` bits.
    pub flags: u64,
}

/// # Safety
/// `task` is null or as the C API asks.
unsafe fn read(task: *const oxsycl_host_task) -> Result<HostTask> {
    let task = sized(task, "task")?;
    let run = required(task.run, "run")?;
    let known = OXSYCL_HOST_TASK_FLAG_INTEROP | OXSYCL_HOST_TASK_FLAG_NATIVE;
    let kind = match flags(task.flags, known, "host task")? {
        0 => HostKind::Task,
        OXSYCL_HOST_TASK_FLAG_INTEROP => HostKind::Interop,
        _ => HostKind::Native,
    };
    let mut object = object::read(task.object)?;
    object.kernel.lease = Module::get(task.module.addr()).lease();
    Ok(HostTask {
        object,
        // SAFETY: `run` gets the object that came with it, and returns null or an error that we own.
        run: Box::new(move |object, queue| unsafe {
            outcome(run(object.as_mut_ptr().cast(), lend(queue)))
        }),
        kind,
    })
}

/// Makes the command a host task. The task runs on one of the library's threads with no lock held,
/// so it may block and may submit.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_handler_set_host_task(
    handler: *mut oxsycl_handler,
    task: *const oxsycl_host_task,
) -> *mut oxsycl_error {
    with_handler(handler, |handler| handler.set_host_task(read(task)?))
}

/// Adds a host task that runs after the group's command and before its event completes. The
/// accessors in its object become required. A group may have any number of these, which run in
/// order.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_handler_add_epilogue(
    handler: *mut oxsycl_handler,
    task: *const oxsycl_host_task,
) -> *mut oxsycl_error {
    with_handler(handler, |handler| handler.add_epilogue(read(task)?))
}
