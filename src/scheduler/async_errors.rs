//! Errors that had no call to come back from, kept until the user asks or the queue ends.

use crate::base::error::{Error, Result};
use crate::base::trace;
use crate::platform::AsyncHandler;
use parking_lot::Mutex;
use std::collections::VecDeque;
use std::sync::Arc;

pub struct AsyncErrors {
    /// `None` where no user could ask, so that they are printed at once.
    pending: Option<Mutex<Undelivered>>,
}

#[derive(Default)]
struct Undelivered {
    errors: VecDeque<Error>,
    handler: Option<AsyncHandler>,
    /// The user has no handle of the queue any more, so errors go to the handler as they occur.
    closed: bool,
}

impl AsyncErrors {
    pub const UNCLAIMED: Self = Self { pending: None };

    pub fn new(handler: Option<AsyncHandler>) -> Self {
        Self {
            pending: Some(Mutex::new(Undelivered {
                handler,
                ..Undelivered::default()
            })),
        }
    }

    pub fn are_claimed(&self) -> bool {
        self.pending.is_some()
    }

    /// It may call the user's handler, so no lock may be held.
    pub fn push(&self, error: Error) {
        let Some(pending) = &self.pending else {
            return trace::report(format_args!("{error}"));
        };
        let mut pending = pending.lock();
        pending.errors.push_back(error);
        if pending.closed {
            drop(pending);
            self.close();
        }
    }

    /// Gives all to the handler, or with no handler returns the oldest. Each is delivered once.
    pub fn deliver(&self) -> Result<()> {
        let Some(pending) = &self.pending else {
            return Ok(());
        };
        let mut pending = pending.lock();
        if pending.errors.is_empty() {
            return Ok(());
        }
        let Some(handler) = pending.handler.clone() else {
            return pending.errors.pop_front().map_or(Ok(()), Err);
        };
        let errors = Vec::from(std::mem::take(&mut pending.errors));
        drop(pending);
        handler(&errors)
    }

    /// Takes back an error that has reached the user in another way.
    pub fn withdraw(&self, error: &Error) {
        if let Some(mut pending) = self.pending.as_ref().map(Mutex::lock)
            && let Some(index) = (pending.errors.iter()).position(|it| Arc::ptr_eq(&it.0, &error.0))
        {
            pending.errors.remove(index);
        }
    }

    /// The queue has ended. With no handler, its errors stay for its events to return.
    pub fn close(&self) {
        let Some(mut pending) = self.pending.as_ref().map(Mutex::lock) else {
            return;
        };
        pending.closed = true;
        let has_handler = pending.handler.is_some();
        drop(pending);
        if has_handler && let Err(error) = self.deliver() {
            trace::report(format_args!(
                "the asynchronous handler of a queue that has ended threw: {error}"
            ));
        }
    }

    /// A library is being unloaded, and the handler of a queue that has ended may be its code.
    /// Events and buffers could keep that handler for much longer, so it is destroyed now.
    pub fn forget_handler_if_closed(&self) {
        let take = |pending: &Mutex<Undelivered>| {
            let Undelivered {
                handler, closed, ..
            } = &mut *pending.lock();
            handler.take_if(|_| *closed)
        };
        drop(self.pending.as_ref().and_then(take));
    }

    pub fn print_pending(&self) {
        let take = |pending: &Mutex<Undelivered>| std::mem::take(&mut pending.lock().errors);
        for error in self.pending.iter().flat_map(take) {
            trace::report(format_args!(
                "a queue ended with an error that nobody asked for (call wait_and_throw): {error}"
            ));
        }
    }
}

impl Drop for AsyncErrors {
    fn drop(&mut self) {
        self.print_pending();
    }
}
