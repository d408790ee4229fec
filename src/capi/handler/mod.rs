//! Command groups.

mod host_task;
pub(super) mod kernel;
mod memory;
mod object;
mod reduction;

use super::args::required;
use super::entry::{entry, reporting};
use super::handle::{
    borrow, give, give_handler, oxsycl_accessor, oxsycl_error, oxsycl_event, oxsycl_handler,
    oxsycl_queue, share, take_handler, with_handler,
};
use crate::queue::Handler;

/// Begins a command group. Exactly one of `oxsycl_handler_submit` and `oxsycl_handler_discard`
/// ends it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_handler_create(
    queue: *const oxsycl_queue,
    handler: Option<&mut *mut oxsycl_handler>,
) -> *mut oxsycl_error {
    entry(|| {
        let handler = required(handler, "handler")?;
        *handler = give_handler(Handler::new(share(queue)?));
        Ok(())
    })
}

/// Submits the command group. This ends the handler even if it fails, and a failure leaves the
/// queue as it was. It waits for no other command, and the command starts without any further call.
/// `event` may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_handler_submit(
    handler: *mut oxsycl_handler,
    event: Option<&mut *mut oxsycl_event>,
) -> *mut oxsycl_error {
    entry(|| {
        let submitted = take_handler(handler)?.submit()?;
        if let Some(event) = event {
            *event = give(submitted);
        }
        Ok(())
    })
}

/// Ends the handler and submits nothing. Null is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_handler_discard(handler: *mut oxsycl_handler) {
    if !handler.is_null() {
        reporting("oxsycl_handler_discard", || {
            take_handler(handler).map(Handler::discard)
        })
    }
}

/// The command waits for the event, which may be of any queue, context or backend.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_handler_depend_on(
    handler: *mut oxsycl_handler,
    event: *const oxsycl_event,
) -> *mut oxsycl_error {
    with_handler(handler, |handler| {
        handler.depend_on(share(event)?);
        Ok(())
    })
}

/// Declares that the command uses the accessor's buffer. The command then waits for conflicting
/// commands, and the data is moved to where it runs.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_handler_require(
    handler: *mut oxsycl_handler,
    accessor: *const oxsycl_accessor,
) -> *mut oxsycl_error {
    with_handler(handler, |handler| {
        handler.require(&*borrow(accessor)?).map(drop)
    })
}

/// Makes the command a barrier, which all later commands of the queue wait for. The barrier waits
/// for the events that the handler depends on, or if there are none for all the queue's earlier
/// commands.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_handler_set_barrier(
    handler: *mut oxsycl_handler,
) -> *mut oxsycl_error {
    with_handler(handler, Handler::set_barrier)
}
