//! Queues.

use super::args::{flags, oxsycl_owned, required, sized};
use super::context::{async_handler, oxsycl_async_handler_fn};
use super::entry::{entry, on_object};
use super::handle::{
    borrow, oxsycl_context, oxsycl_device, oxsycl_error, oxsycl_event, oxsycl_queue, put, share,
    share_optional,
};
use crate::backend::Priority;
use crate::base::error::Result;
use crate::ensure;
use crate::platform::{Context, Device, catalog};
use crate::program;
use crate::queue::{Queue, QueueOptions};
use std::sync::Arc;

/// Each command waits for the one before it.
pub const OXSYCL_QUEUE_FLAG_IN_ORDER: u64 = 1;
/// The queue's events record profiling times.
pub const OXSYCL_QUEUE_FLAG_PROFILING: u64 = 2;
/// A hint that a busy device should start other queues' work first. A queue may have at most one of
/// the three priority flags. Since 1.1.
pub const OXSYCL_QUEUE_FLAG_PRIORITY_LOW: u64 = 4;
/// The priority that a queue also has without a flag. Since 1.1.
pub const OXSYCL_QUEUE_FLAG_PRIORITY_NORMAL: u64 = 8;
/// A hint that a busy device should start this queue's work first. Since 1.1.
pub const OXSYCL_QUEUE_FLAG_PRIORITY_HIGH: u64 = 16;

fn priority_flag(priority: Priority) -> u64 {
    match priority {
        Priority::Low => OXSYCL_QUEUE_FLAG_PRIORITY_LOW,
        Priority::Normal => OXSYCL_QUEUE_FLAG_PRIORITY_NORMAL,
        Priority::High => OXSYCL_QUEUE_FLAG_PRIORITY_HIGH,
    }
}

#[repr(C)]
pub struct oxsycl_queue_desc {
    pub struct_size: usize,
    /// If null, it is the context's first device, or the default device if there is no context
    /// either.
    pub device: *const oxsycl_device,
    /// If null, it is the default context of the device's platform.
    pub context: *const oxsycl_context,
    /// If null, the context's handler is used.
    pub handler: oxsycl_async_handler_fn,
    pub handler_data: oxsycl_owned,
    /// This is called, with null data, when neither the queue nor its context has a handler.
    pub default_handler: oxsycl_async_handler_fn,
    /// `OXSYCL_QUEUE_FLAG_` bits.
    pub flags: u64,
}

/// Makes a queue. `desc` may be null. Releasing a queue never waits, and its commands still run.
/// When its last handle is released, its pending errors go to the handler, and later ones go there
/// as they occur.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_queue_create(
    desc: *const oxsycl_queue_desc,
    queue: Option<&mut *mut oxsycl_queue>,
) -> *mut oxsycl_error {
    entry(|| {
        // SAFETY: every field is a number or a nullable pointer, and zero is its default.
        let made = unsafe {
            create(if desc.is_null() {
                std::mem::zeroed()
            } else {
                sized(desc, "desc")?
            })
        };
        put(queue, "queue", || made)
    })
}

/// # Safety
/// The handles in `desc` are null or valid.
unsafe fn create(desc: oxsycl_queue_desc) -> Result<Arc<Queue>> {
    let (context, device, options) = read(desc)?;
    let context = context.map_or_else(|| device.platform.default_context(), Ok)?;
    Queue::new(context, &device, options)
}

/// # Safety
/// As for `create`.
pub(super) unsafe fn read(
    desc: oxsycl_queue_desc,
) -> Result<(Option<Arc<Context>>, Arc<Device>, QueueOptions)> {
    let handler = async_handler(desc.handler, Some(desc.handler_data.adopt()));
    let priorities = [Priority::Low, Priority::Normal, Priority::High];
    let priority_flags: u64 = priorities.map(priority_flag).iter().sum();
    let known = OXSYCL_QUEUE_FLAG_IN_ORDER | OXSYCL_QUEUE_FLAG_PROFILING | priority_flags;
    let flags = flags(desc.flags, known, "queue")?;
    ensure!(
        (flags & priority_flags).count_ones() <= 1,
        Invalid,
        "the queue was given more than one priority; keep one of them"
    );
    let (device, context) = (share_optional(desc.device)?, share_optional(desc.context)?);
    let device = match (device, &context) {
        (Some(device), _) => device,
        (None, Some(context)) => context.devices[0].clone(),
        (None, None) => program::default_device(catalog::get()?)?,
    };
    let options = QueueOptions {
        in_order: flags & OXSYCL_QUEUE_FLAG_IN_ORDER != 0,
        profiling: flags & OXSYCL_QUEUE_FLAG_PROFILING != 0,
        priority: (priorities.into_iter()).find(|each| flags & priority_flag(*each) != 0),
        handler,
        default_handler: async_handler(desc.default_handler, None),
        stream: None,
    };
    Ok((context, device, options))
}

/// Gives the device that runs the queue's commands.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_queue_get_device(
    queue: *const oxsycl_queue,
    device: Option<&mut *mut oxsycl_device>,
) -> *mut oxsycl_error {
    entry(|| put(device, "device", || Ok(borrow(queue)?.device().clone())))
}

/// Gives the context whose allocations and kernels the queue can use.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_queue_get_context(
    queue: *const oxsycl_queue,
    context: Option<&mut *mut oxsycl_context>,
) -> *mut oxsycl_error {
    entry(|| put(context, "context", || Ok(borrow(queue)?.context.clone())))
}

/// Gives the `OXSYCL_QUEUE_FLAG_` bits that the queue was made with.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_queue_get_flags(
    queue: *const oxsycl_queue,
    flags: Option<&mut u64>,
) -> *mut oxsycl_error {
    entry(|| {
        let queue = borrow(queue)?;
        *required(flags, "flags")? = (u64::from(queue.in_order) * OXSYCL_QUEUE_FLAG_IN_ORDER)
            | (u64::from(queue.is_profiling()) * OXSYCL_QUEUE_FLAG_PROFILING)
            | queue.priority.map_or(0, priority_flag);
        Ok(())
    })
}

/// Whether all the commands submitted so far have completed. It does not wait.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_queue_is_empty(
    queue: *const oxsycl_queue,
    empty: Option<&mut bool>,
) -> *mut oxsycl_error {
    entry(|| {
        *required(empty, "empty")? = borrow(queue)?.is_empty();
        Ok(())
    })
}

/// Submits a barrier whose event has one profiling time, that at which the device reaches it. The
/// queue needs `OXSYCL_QUEUE_FLAG_PROFILING`, unless its device has
/// `OXSYCL_ASPECT_EXT_ONEAPI_QUEUE_PROFILING_TAG`. Since 1.1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_queue_submit_profiling_tag(
    queue: *const oxsycl_queue,
    event: Option<&mut *mut oxsycl_event>,
) -> *mut oxsycl_error {
    entry(|| put(event, "event", || share(queue)?.submit_profiling_tag()))
}

/// Waits for the commands submitted before the call. It returns the error if the device had a
/// fault. The errors of host tasks are kept for `oxsycl_queue_throw_asynchronous`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_queue_wait(queue: *const oxsycl_queue) -> *mut oxsycl_error {
    entry(|| on_object(&*borrow(queue)?, |queue| queue.wait()))
}

/// Gives the pending asynchronous errors to the handler, each once. If there is no handler at all,
/// it returns the oldest error and keeps the rest for later calls.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_queue_throw_asynchronous(
    queue: *const oxsycl_queue,
) -> *mut oxsycl_error {
    entry(|| borrow(queue)?.throw_asynchronous())
}
