//! The events of a queue's commands. OpenCL tells that a command failed only through its own event.

use super::api::*;
use super::device::Device;
use crate::backend::shared::handle::Owned;
use crate::base::error::{Error, Result};
use std::collections::VecDeque;
use std::ptr::null_mut;

#[derive(Default)]
pub struct Outcomes {
    checks_each: bool,
    /// The latest command's event. Drivers make one anyway, so recording a native event needs no
    /// marker command.
    last: Option<Owned>,
    last_is_checked: bool,
    /// Earlier events whose status has yet to be read, oldest first.
    unchecked: VecDeque<Owned>,
    /// The first failure that no wait has reported.
    failure: Option<Error>,
}

pub fn is_complete(event: &Owned) -> Result<bool> {
    let mut status: cl_int = CL_QUEUED;
    call!(clGetEventInfo(
        event.get(),
        CL_EVENT_COMMAND_EXECUTION_STATUS,
        size_of::<cl_int>(),
        (&raw mut status).cast(),
        null_mut()
    ))?;
    check("an OpenCL command", status.min(CL_SUCCESS))?;
    Ok(status == CL_COMPLETE)
}

/// Whether the command has ended. If it failed, that is noted in `failure`.
fn has_ended(event: &Owned, failure: &mut Option<Error>) -> bool {
    is_complete(event).unwrap_or_else(|error| {
        failure.get_or_insert(error);
        true
    })
}

impl Outcomes {
    /// On a CPU a fault ends the process, and keeping every event would slow launches by a large
    /// part. So there only the latest command is checked.
    pub fn new(device: &Device) -> Self {
        Self {
            checks_each: !device.is_cpu(),
            ..Self::default()
        }
    }

    pub fn last(&self) -> Option<&Owned> {
        self.last.as_ref()
    }

    pub fn add(&mut self, event: Owned) {
        // Checking two events for each new one keeps up with the device, and the cost does not grow
        // with the backlog.
        self.check_earlier(2);
        let earlier = self.last.replace(event);
        if !std::mem::take(&mut self.last_is_checked) && self.checks_each {
            self.unchecked.extend(earlier);
        }
    }

    /// Fails if a command that has ended failed, unless an earlier call has reported that.
    pub fn collect(&mut self) -> Result<()> {
        self.check_earlier(usize::MAX);
        if let Some(last) = self.last.as_ref().filter(|_| !self.last_is_checked) {
            self.last_is_checked = has_ended(last, &mut self.failure);
        }
        self.failure.take().map_or(Ok(()), Err)
    }

    fn check_earlier(&mut self, most: usize) {
        let events = self.unchecked.iter().take(most);
        let ended = events.take_while(|event| has_ended(event, &mut self.failure));
        let count = ended.count();
        self.unchecked.drain(..count);
    }
}
