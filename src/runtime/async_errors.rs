//! Errors that had no call to come back from, kept until the user asks.

use crate::error::{Error, Result};
use crate::trace;
use parking_lot::Mutex;
use std::collections::VecDeque;
use std::sync::Arc;

/// Is given asynchronous errors. What it returns goes to whoever asked for them.
pub type AsyncHandler = Arc<dyn Fn(&[Error]) -> Result<()> + Send + Sync>;

pub(super) struct AsyncErrors {
    /// `None` where no user could ask, so that they are printed at once.
    pending: Option<Mutex<VecDeque<Error>>>,
    handler: Option<AsyncHandler>,
}

impl AsyncErrors {
    pub const UNCLAIMED: Self = Self {
        pending: None,
        handler: None,
    };

    pub fn new(handler: Option<AsyncHandler>) -> Self {
        Self {
            pending: Some(Mutex::default()),
            handler,
        }
    }

    pub fn are_claimed(&self) -> bool {
        self.pending.is_some()
    }

    pub fn push(&self, error: Error) {
        match &self.pending {
            Some(pending) => pending.lock().push_back(error),
            None => trace::report(format_args!("{error}")),
        }
    }

    /// Gives all to the handler, or with no handler returns the oldest. Each is delivered once.
    pub fn deliver(&self) -> Result<()> {
        let Some(pending) = &self.pending else {
            return Ok(());
        };
        let Some(handler) = &self.handler else {
            return pending.lock().pop_front().map_or(Ok(()), Err);
        };
        let errors = Vec::from(std::mem::take(&mut *pending.lock()));
        if errors.is_empty() {
            Ok(())
        } else {
            handler(&errors)
        }
    }
}

impl Drop for AsyncErrors {
    fn drop(&mut self) {
        for error in self.pending.take().into_iter().flat_map(Mutex::into_inner) {
            trace::report(format_args!(
                "a queue ended with an error that nobody asked for (call wait_and_throw): {error}"
            ));
        }
    }
}
