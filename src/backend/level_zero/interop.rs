//! Level Zero's own handles. A queue is an immediate command list.

use super::Platform;
use super::api::*;
use super::context::{Context, Native};
use super::device::Device;
use super::event::Marker;
use super::kernel::Kernel;
use super::program::Program;
use super::stream::Stream;
use crate::backend::shared::{handle::Owned, own};
use crate::backend::{self, Interop, Object, QueueFacts};
use crate::error::Result;
use crate::foreign::Foreign;
use std::ffi::c_void;
use std::sync::Arc;

fn borrowed(native: usize) -> Owned {
    Owned::new(native as *mut c_void, drop)
}

impl Interop for Platform {
    fn natives(&self, object: Object<'_>) -> Result<Vec<usize>> {
        Ok(vec![match object {
            Object::Platform => self.identity.handle.0 as usize,
            Object::Device(device) => own::<Device>(device).raw() as usize,
            Object::Context(context) => own::<Context>(context).native.raw() as usize,
            Object::Stream(stream) => own::<Stream>(stream).lend() as usize,
            Object::Marker(marker) => own::<Marker>(marker).event.raw() as usize,
            Object::Program(program) => own::<Program>(program).raw() as usize,
            Object::Kernel(kernel) => own::<Kernel>(kernel).lent()? as usize,
        }])
    }

    fn devices_of(&self, _: usize) -> Result<Vec<usize>> {
        Ok(Vec::new())
    }

    fn import_context(
        &self,
        native: usize,
        devices: &[&dyn backend::Device],
        owner: Foreign,
    ) -> Result<Arc<dyn backend::Context>> {
        let native = Native::around(borrowed(native), Some(owner));
        Ok(Arc::new(Context::new(native, devices)))
    }

    fn describe_queue(&self, _: &dyn backend::Context, _: usize) -> Result<QueueFacts> {
        Ok(QueueFacts::default())
    }

    fn import_queue(
        &self,
        context: &dyn backend::Context,
        device: &dyn backend::Device,
        native: usize,
        owner: Foreign,
    ) -> Result<Box<dyn backend::Stream>> {
        let context = &own::<Context>(context).native;
        Ok(Box::new(Stream::around(
            context,
            own(device),
            borrowed(native),
            Some(owner),
        )))
    }

    fn wait_for_event(&self, native: usize) -> Result<()> {
        // SAFETY: the application vouches for the event.
        unsafe {
            call!(zeEventHostSynchronize(
                native as ze_event_handle_t,
                u64::MAX
            ))
        }
    }
}
