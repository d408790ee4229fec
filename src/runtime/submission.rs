//! What a queue is given: work that goes to the lane now, or else becomes a node of the graph.

use super::command::{Binding, Slots, fill_slots};
use super::event::{Event, Events};
use super::graph::Work;
use super::lane::{Issued, Lane};
use super::operation::Operation;
use super::storage::Request;
use super::{Accessor, Queue};
use crate::backend::Launch;
use crate::program::Executable;
use std::sync::Arc;

pub(super) struct Submission<'a, T> {
    pub task: T,
    pub waits: &'a mut Events,
    pub requests: &'a [Request<'a>],
    pub barrier: bool,
}

/// It borrows the work, which must not be dropped while the queue is locked.
pub(super) trait Task {
    /// For work that goes to the lane: whether the lane must be idle first.
    fn patience(&self) -> Option<bool>;
    /// Takes the addresses of the required accessors.
    fn bind(&mut self, addresses: &[usize]);
    /// As [`Lane::issue`], for work that goes to the lane.
    fn issue(
        self,
        lane: &Lane,
        event: &Arc<Event>,
        waits: &mut Events,
        unused: &mut Option<Arc<Event>>,
    ) -> Issued;
    fn into_work(self) -> Work;
}

pub(super) struct AnyWork<'a>(pub &'a mut Work, pub &'a Binding);

/// A launch with no constants and no times, where its handler put it together. Moving it would be
/// much of its cost.
pub(super) struct PlainLaunch<'a> {
    pub executable: &'a Arc<Executable>,
    pub launch: &'a mut Launch,
    pub slots: &'a Slots,
}

impl Task for AnyWork<'_> {
    fn patience(&self) -> Option<bool> {
        match *self.0 {
            Work::Device { patient, .. } => Some(patient),
            _ => None,
        }
    }

    fn bind(&mut self, found: &[usize]) {
        match self.0 {
            Work::Device { operation, .. } => self.1.apply(operation, found),
            Work::Host { addresses, .. } => *addresses = found.to_vec(),
            Work::Join => {}
        }
    }

    fn issue(
        self,
        lane: &Lane,
        event: &Arc<Event>,
        waits: &mut Events,
        unused: &mut Option<Arc<Event>>,
    ) -> Issued {
        let Work::Device { operation, .. } = self.0 else {
            unreachable!("other work has no patience")
        };
        lane.issue(event, operation, waits, unused)
    }

    fn into_work(self) -> Work {
        std::mem::replace(self.0, Work::Join)
    }
}

impl Task for PlainLaunch<'_> {
    fn patience(&self) -> Option<bool> {
        Some(false)
    }

    fn bind(&mut self, addresses: &[usize]) {
        if let Some(object) = &mut self.launch.object {
            fill_slots(object, self.slots, addresses);
        }
    }

    #[inline(always)]
    fn issue(
        self,
        lane: &Lane,
        event: &Arc<Event>,
        waits: &mut Events,
        unused: &mut Option<Arc<Event>>,
    ) -> Issued {
        lane.launch(event, self.executable, self.launch, waits, unused)
    }

    #[inline(never)]
    fn into_work(self) -> Work {
        Work::Device {
            operation: Operation::launch(self.executable, self.launch, Vec::new()),
            patient: false,
        }
    }
}

impl Accessor {
    /// Its use on the queue's device.
    #[inline]
    pub(super) fn request<'a>(&'a self, queue: &'a Queue) -> Request<'a> {
        Request {
            storage: &self.storage,
            range: self.range.clone(),
            mode: self.mode,
            device: Some((&queue.context, queue.device())),
        }
    }
}
