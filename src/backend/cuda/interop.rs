//! CUDA's own handles. Only primary contexts can be imported, since all work runs in those.

use super::Platform;
use super::api::*;
use super::context::Context;
use super::device::Device;
use super::event::NativeEvent;
use super::kernel::Kernel;
use super::program::Program;
use super::stream::Stream;
use crate::backend::shared::handle::Raw;
use crate::backend::shared::own;
use crate::backend::{self, Interop, Object, QueueFacts};
use crate::base::error::Result;
use crate::base::foreign::Foreign;
use crate::{ensure, error};
use std::ptr::null_mut;
use std::sync::Arc;

/// The device whose primary context this is.
fn device_of(context: Handle) -> Result<usize> {
    let (mut device, mut popped) = (Device { id: 0 }, null_mut());
    // SAFETY: the outputs are valid, and the application vouches for the context.
    unsafe {
        call!(cuCtxPushCurrent_v2(context))?;
        let asked = call!(cuCtxGetDevice(&mut device.id));
        call!(cuCtxPopCurrent_v2(&mut popped)).and(asked)?;
    }
    ensure!(
        device.open()?.context.0 == context,
        FeatureNotSupported,
        "only a device's primary context can be shared; get it with cuDevicePrimaryCtxRetain, as \
         the CUDA runtime does, and not with cuCtxCreate"
    );
    Ok(device.id as usize)
}

impl Interop for Platform {
    fn natives(&self, object: Object<'_>) -> Result<Vec<usize>> {
        let native = match object {
            Object::Platform => {
                return Err(error!(
                    FeatureNotSupported,
                    "CUDA has no platform handle; ask a device"
                ));
            }
            Object::Device(device) => return Ok(vec![own::<Device>(device).id as usize]),
            Object::Context(context) => {
                let primary = |device: &Device| Ok(device.open()?.context.0 as usize);
                return own::<Context>(context)
                    .devices
                    .iter()
                    .map(primary)
                    .collect();
            }
            Object::Stream(stream) => own::<Stream>(stream).lend()?,
            Object::Event(event) => own::<NativeEvent>(event).event.handle,
            Object::Program(program) => own::<Program>(program).module.handle,
            Object::Kernel(kernel) => own::<Kernel>(kernel).general.handle,
        };
        Ok(vec![native.0 as usize])
    }

    unsafe fn devices_of(&self, context: usize) -> Result<Vec<usize>> {
        Ok(vec![device_of(context as Handle)?])
    }

    unsafe fn import_context(
        &self,
        _: usize,
        devices: &[&dyn backend::Device],
        _: Foreign,
    ) -> Result<Arc<dyn backend::Context>> {
        Ok(Arc::new(Context::new(devices)))
    }

    unsafe fn describe_queue(
        &self,
        context: &dyn backend::Context,
        native: usize,
    ) -> Result<QueueFacts> {
        ensure!(
            native != STREAM_PER_THREAD,
            FeatureNotSupported,
            "CU_STREAM_PER_THREAD is a different stream on each thread, and a queue's commands start \
             on several; pass a stream from cuStreamCreate"
        );
        // The default streams belong to whichever context is current.
        let _current = own::<Context>(context).devices[0].open()?.enter()?;
        let mut context = null_mut();
        // SAFETY: the output is valid, and the application vouches for the stream.
        unsafe { call!(cuStreamGetCtx(native as Handle, &mut context)) }?;
        Ok(QueueFacts {
            device: Some(device_of(context)?),
            in_order: Some(true),
            timed: None,
        })
    }

    unsafe fn import_queue(
        &self,
        _: &dyn backend::Context,
        device: &dyn backend::Device,
        native: usize,
        owner: Foreign,
    ) -> Result<Box<dyn backend::Stream>> {
        let gpu = own::<Device>(device).open()?;
        Ok(Box::new(Stream::around(
            gpu,
            Raw(native as Handle),
            Some(owner),
        )))
    }

    unsafe fn wait_for_event(&self, native: usize) -> Result<()> {
        // SAFETY: the application vouches for the event.
        unsafe { call!(cuEventSynchronize(native as Handle)) }
    }

    unsafe fn may_need_signal(&self, _: usize) -> Result<bool> {
        Ok(false)
    }
}
