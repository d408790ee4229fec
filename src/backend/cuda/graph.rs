//! CUDA graphs, made by capturing a private stream.

use super::api::*;
use super::device::Gpu;
use super::stream::Stream;
use crate::backend::shared::handle::{Owned, Raw};
use crate::backend::{self, Replay};
use crate::base::error::Result;
use std::ptr::null_mut;

pub struct Graph(Owned);

impl Replay for Graph {}

impl Graph {
    /// `None` if the driver cannot capture some of the work that `add` gives it.
    pub fn capture(
        gpu: &'static Gpu,
        add: &mut dyn FnMut(&dyn backend::Stream) -> Result<()>,
    ) -> Result<Option<Self>> {
        let (_current, stream) = (gpu.enter()?, Stream::for_capture(gpu)?);
        let _capturing = gpu.capturing.read();
        let (mut graph, mut executable) = (null_mut(), null_mut());
        // SAFETY: the stream is this thread's alone, and the outputs are valid. The driver lets an
        // executable graph outlive its source, and finish its launches after it is destroyed.
        unsafe {
            call!(cuStreamBeginCapture_v2(
                stream.handle.0,
                CAPTURE_MODE_RELAXED
            ))?;
            let added = add(&stream);
            let ended = call!(cuStreamEndCapture(stream.handle.0, &mut graph));
            let _graph = Owned::new(graph, |graph| drop(call!(cuGraphDestroy(graph))));
            let made = (added.and(ended))
                .and_then(|()| call!(cuGraphInstantiateWithFlags(&mut executable, graph, 0)));
            let destroy = |executable| drop(call!(cuGraphExecDestroy(executable)));
            Ok(made.ok().map(|()| Self(Owned::new(executable, destroy))))
        }
    }

    /// # Safety
    /// The GPU's context is current, and the memory that the graph names is valid.
    pub unsafe fn launch(&self, stream: Raw) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { call!(cuGraphLaunch(self.0.get(), stream.0)) }
    }
}
