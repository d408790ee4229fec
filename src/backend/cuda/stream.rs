//! CUDA streams.

use super::api::*;
use super::device::Gpu;
use super::event::{Epoch, NativeEvent};
use super::graph::Graph;
use super::kernel::{Kernel, Place};
use super::pageable;
use crate::backend::shared::fill::runs;
use crate::backend::shared::handle::Raw;
use crate::backend::shared::own;
use crate::backend::{self, Copy2d, Fill2d, Launch, Priority, Replay};
use crate::base::error::Result;
use crate::base::foreign::Foreign;
use parking_lot::Mutex;
use std::ptr::null_mut;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

pub struct Stream {
    gpu: &'static Gpu,
    pub handle: Raw,
    epoch: Mutex<Option<Arc<Epoch>>>,
    /// The stream records a graph. A memory hint would break that, and so would asking whether the
    /// stream is idle.
    captures: bool,
    /// Its latest work is a launch. Only then is there anything to gain from starting a kernel early.
    ends_in_launch: AtomicBool,
    /// This is set if the stream belongs to the application, which then destroys it.
    owner: Option<Foreign>,
}

impl Stream {
    pub fn new(gpu: &'static Gpu, priority: Priority) -> Result<Self> {
        Ok(Self::around(gpu, create(gpu, priority)?, None))
    }

    pub fn around(gpu: &'static Gpu, handle: Raw, owner: Option<Foreign>) -> Self {
        gpu.unloading.add_stream(handle);
        Self {
            gpu,
            handle,
            epoch: Mutex::new(None),
            captures: false,
            ends_in_launch: AtomicBool::new(false),
            owner,
        }
    }

    /// Returns the handle for the application. Native calls on it need a context, so a thread that
    /// has none is left with this GPU's.
    pub fn lend(&self) -> Result<Raw> {
        self.gpu.enter().map(|_| self.handle)
    }

    pub fn for_capture(gpu: &'static Gpu) -> Result<Self> {
        Ok(Self {
            gpu,
            handle: create(gpu, Priority::Normal)?,
            epoch: Mutex::new(None),
            captures: true,
            ends_in_launch: AtomicBool::new(false),
            owner: None,
        })
    }
}

fn create(gpu: &Gpu, priority: Priority) -> Result<Raw> {
    let (_current, mut handle) = (gpu.enter()?, Raw::default());
    let (mut least, mut greatest) = (0, 0);
    // SAFETY: the outputs are valid, and a context is current.
    unsafe {
        call!(cuCtxGetStreamPriorityRange(&mut least, &mut greatest))?;
        let number = match priority {
            Priority::Low => least,
            Priority::Normal => 0,
            Priority::High => greatest,
        };
        call!(cuStreamCreateWithPriority(
            &mut handle.0,
            STREAM_NON_BLOCKING,
            number
        ))?;
    }
    Ok(handle)
}

impl Drop for Stream {
    fn drop(&mut self) {
        self.gpu.unloading.remove_stream(self.handle);
        if self.owner.is_none()
            && let Ok(_current) = self.gpu.enter()
        {
            // SAFETY: nothing refers to the stream, and the driver lets its work finish.
            let _ = unsafe { call!(cuStreamDestroy_v2(self.handle.0)) };
        }
    }
}

impl backend::Stream for Stream {
    unsafe fn launch(&self, kernel: &Arc<dyn backend::Kernel>, launch: &mut Launch) -> Result<()> {
        let _current = self.gpu.enter()?;
        let place = match (self.captures, self.ends_in_launch.load(Relaxed)) {
            (true, _) => Place::InGraph,
            (_, true) => Place::AfterLaunch,
            _ => Place::First,
        };
        self.ends_in_launch.store(true, Relaxed);
        // SAFETY: the runtime has checked the arguments.
        unsafe { own::<Kernel>(&**kernel).launch(self.handle, place, launch) }
    }

    unsafe fn copy(&self, copy: &Copy2d) -> Result<()> {
        self.ends_in_launch.store(false, Relaxed);
        let (_current, stream) = (self.gpu.enter()?, self.handle.0);
        self.gpu.open_route(copy);
        let (mut runs, size) = runs(copy);
        // SAFETY: the caller vouches for the memory.
        let run = |(to, from)| unsafe {
            match !self.captures && pageable::copy(self.gpu, self.handle, to, from, size)? {
                true => Ok(()),
                false => call!(cuMemcpyAsync(to, from, size, stream)),
            }
        };
        let pitches = [copy.source_pitch, copy.destination_pitch];
        let allowed = copy.width..=self.gpu.max_pitch;
        if size == copy.width * copy.rows || !pitches.iter().all(|pitch| allowed.contains(pitch)) {
            return runs.try_for_each(run);
        }
        let side = |address, pitch| CopySide {
            memory_type: MEMORYTYPE_UNIFIED,
            address,
            pitch,
            ..CopySide::default()
        };
        let description = Memcpy2d {
            source: side(copy.source, copy.source_pitch),
            destination: side(copy.destination, copy.destination_pitch),
            width: copy.width,
            height: copy.rows,
        };
        // SAFETY: as above.
        match unsafe { (api()?.cuMemcpy2DAsync_v2)(&description, stream) } {
            // Within a device the driver may refuse any pitch that cuMemAllocPitch did not choose.
            ERROR_INVALID_VALUE => runs.try_for_each(run),
            status => check("cuMemcpy2DAsync", status),
        }
    }

    unsafe fn fill(&self, destination: usize, pattern: &[u8], count: usize) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.fill_rows(&Fill2d::contiguous(destination, pattern, count)) }
    }

    unsafe fn fill_rows(&self, fill: &Fill2d<'_>) -> Result<()> {
        self.ends_in_launch.store(false, Relaxed);
        let _current = self.gpu.enter()?;
        // SAFETY: the caller vouches for the memory.
        unsafe { super::fill::fill(self.gpu, self.handle, fill) }
    }

    fn is_driver_memory(&self, address: usize) -> bool {
        (self.gpu.enter())
            .is_ok_and(|_current| matches!(super::fill::is_pageable(address), Ok(false)))
    }

    fn prefetch(&self, address: usize, size: usize) -> Result<()> {
        let (_current, device) = (self.gpu.enter()?, self.gpu.device.id);
        if !self.captures {
            // SAFETY: the driver checks the range. It refuses memory that cannot move, which is fine.
            let _ = unsafe { call!(cuMemPrefetchAsync(address, size, device, self.handle.0)) };
        }
        Ok(())
    }

    /// The advice is a `CUmem_advise`.
    fn advise(&self, address: usize, size: usize, advice: i32) -> Result<()> {
        let _current = self.gpu.enter()?;
        if !self.captures {
            // SAFETY: as for `prefetch`.
            let _ = unsafe { call!(cuMemAdvise(address, size, advice, self.gpu.device.id)) };
        }
        Ok(())
    }

    fn prepare_thread(&self) -> Result<()> {
        if GUARD.has_ended() {
            return Ok(());
        }
        // SAFETY: the context is never released.
        unsafe { call!(cuCtxSetCurrent(self.gpu.context.0)) }
    }

    fn add_native_work(&self, work: &mut dyn FnMut() -> Result<()>) -> Result<()> {
        // `Gpu::enter` would not undo a change of context that the application's function makes.
        let mut before = null_mut();
        // SAFETY: the output is valid, and the context is never released.
        unsafe {
            call!(cuCtxGetCurrent(&mut before))?;
            call!(cuCtxSetCurrent(self.gpu.context.0))?;
        }
        let added = work();
        // SAFETY: it was current before the call.
        added.and(unsafe { call!(cuCtxSetCurrent(before)) })
    }

    fn record_event(&self, timed: bool) -> Result<Arc<dyn backend::NativeEvent>> {
        self.ends_in_launch.store(false, Relaxed);
        let _current = self.gpu.enter()?;
        let mut epoch = timed.then(|| self.epoch.lock());
        let event = NativeEvent::record(self.gpu, self.handle, epoch.as_deref_mut())?;
        Ok(Arc::new(event))
    }

    fn wait_for_event(&self, event: &Arc<dyn backend::NativeEvent>) -> Result<()> {
        let (_current, event) = (self.gpu.enter()?, &own::<NativeEvent>(&**event).event);
        // SAFETY: both are alive, and the driver captures the event's state now.
        unsafe { call!(cuStreamWaitEvent(self.handle.0, event.handle.0, 0)) }
    }

    unsafe fn capture(
        &self,
        add: &mut dyn FnMut(&dyn backend::Stream) -> Result<()>,
    ) -> Result<Option<Arc<dyn Replay>>> {
        Ok(Graph::capture(self.gpu, add)?.map(|graph| Arc::new(graph) as _))
    }

    unsafe fn replay(&self, graph: &Arc<dyn Replay>) -> Result<()> {
        let _current = self.gpu.enter()?;
        // SAFETY: the caller vouches for the memory.
        unsafe { own::<Graph>(&**graph).launch(self.handle) }
    }

    fn finish(&self) -> Result<()> {
        self.ends_in_launch.store(false, Relaxed);
        if GUARD.has_ended() {
            return Ok(());
        }
        let _current = self.gpu.enter()?;
        self.gpu.run_errands(Some(self.handle));
        // SAFETY: the stream is alive.
        unsafe { call!(cuStreamSynchronize(self.handle.0)) }?;
        self.gpu.after_wait();
        Ok(())
    }
}
