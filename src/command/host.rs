//! Commands that call a function on the host: the user's host tasks, and the library's own work.

use super::Command;
use crate::base::error::Result;
use std::any::Any;
use std::sync::Arc;

type Function = dyn Fn(&HostCall<'_>) -> Result<()> + Send + Sync;

#[derive(Clone)]
pub struct HostFunction {
    function: Arc<Function>,
    pub kind: HostKind,
    /// The addresses of the command's accessors, once it is bound.
    pub(super) addresses: Vec<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum HostKind {
    /// It works on the host, so its accessors' data comes there.
    Task,
    /// It works through the backend's native API, so its accessors' data stays on the device.
    Interop,
    /// Like `Interop`, but it only adds work to a stream. So it can be called as soon as its
    /// dependencies have been issued, and its command ends with that work.
    Native,
}

/// What a host function is called with.
pub struct HostCall<'a> {
    pub addresses: &'a [usize],
    /// The queue that the command was submitted to, if any. Its type belongs to a higher layer.
    pub queue: Option<&'a Arc<dyn Any + Send + Sync>>,
    /// For a native command, which of the queue's streams takes its work.
    pub stream: Option<usize>,
}

impl HostFunction {
    pub fn new(
        kind: HostKind,
        function: impl Fn(&HostCall<'_>) -> Result<()> + Send + Sync + 'static,
    ) -> Self {
        Self {
            function: Arc::new(function),
            kind,
            addresses: Vec::new(),
        }
    }

    pub fn call(
        &self,
        queue: Option<&Arc<dyn Any + Send + Sync>>,
        stream: Option<usize>,
    ) -> Result<()> {
        (self.function)(&HostCall {
            addresses: &self.addresses,
            queue,
            stream,
        })
    }
}

impl Command {
    /// A command that calls the function on the host.
    pub fn host(function: impl Fn(&HostCall<'_>) -> Result<()> + Send + Sync + 'static) -> Self {
        Self::Host(HostFunction::new(HostKind::Task, function))
    }
}
