//! Events.

use super::args::{choice, put_list, required};
use super::entry::{entry, on_object};
use super::handle::{borrow, give, oxsycl_error, oxsycl_event, put};
use crate::platform::catalog;
use crate::program;
use crate::scheduler::Event;

/// Makes an event that is already complete.
#[unsafe(no_mangle)]
pub extern "C" fn oxsycl_event_create_completed(
    event: Option<&mut *mut oxsycl_event>,
) -> *mut oxsycl_error {
    entry(|| put(event, "event", || Ok(Event::completed())))
}

/// Waits for the event's command. It returns the error if the device had a fault.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_event_wait(event: *const oxsycl_event) -> *mut oxsycl_error {
    entry(|| on_object(&*borrow(event)?, |event| event.wait()))
}

/// Calls `oxsycl_queue_throw_asynchronous` on the event's queue, even if that has been released.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_event_throw_asynchronous(
    event: *const oxsycl_event,
) -> *mut oxsycl_error {
    entry(|| borrow(event)?.throw_asynchronous())
}

/// Gives an `oxsycl_event_status`. A command counts as running once it has been passed to its
/// device.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_event_get_status(
    event: *const oxsycl_event,
    status: Option<&mut u32>,
) -> *mut oxsycl_error {
    entry(|| {
        *required(status, "status")? = borrow(event)?.status() as u32;
        Ok(())
    })
}

/// Gives a profiling time. `which` is an `oxsycl_event_time`, and all but `SUBMIT` wait for the
/// command. All devices' times are on one clock. It fails with `INVALID` unless the queue has the
/// profiling flag.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_event_get_time(
    event: *const oxsycl_event,
    which: u32,
    nanoseconds: Option<&mut u64>,
) -> *mut oxsycl_error {
    entry(|| {
        *required(nanoseconds, "nanoseconds")? =
            borrow(event)?.time(choice(which, "oxsycl_event_time")?)?;
        Ok(())
    })
}

/// Gives the `oxsycl_backend` of the event's queue, or that of the default device if the event has
/// no queue.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_event_get_backend(
    event: *const oxsycl_event,
    backend: Option<&mut u32>,
) -> *mut oxsycl_error {
    entry(|| {
        let device = borrow(event)?
            .device()
            .cloned()
            .map_or_else(|| program::default_device(catalog::get()?), Ok)?;
        *required(backend, "backend")? = device.platform.kind as u32;
        Ok(())
    })
}

/// Lists the events that the command was told to depend on. Those whose handles have all been
/// released may be missing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_event_get_wait_list(
    event: *const oxsycl_event,
    items: *mut *mut oxsycl_event,
    capacity: usize,
    count: Option<&mut usize>,
) -> *mut oxsycl_error {
    entry(|| put_list(borrow(event)?.wait_list(), give, items, capacity, count))
}
