//! Level Zero's own handles. A queue is an immediate command list.

use super::Platform;
use super::api::*;
use super::context::{Context, Native};
use super::device::Device;
use super::event::NativeEvent;
use super::kernel::Kernel;
use super::program::Program;
use super::stream::Stream;
use crate::backend::shared::handle::Owned;
use crate::backend::shared::own;
use crate::backend::{self, Interop, MemoryFacts, Object, Owner, Priority, QueueFacts};
use crate::base::abi::BundleState;
use crate::base::error::Result;
use crate::base::foreign::Foreign;
use crate::ensure;
use std::ffi::c_void;
use std::ptr::null_mut;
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
            Object::Event(event) => own::<NativeEvent>(event).event.raw() as usize,
            Object::Program(program) => own::<Program>(program).raw() as usize,
            Object::Kernel(kernel) => own::<Kernel>(kernel).lent()? as usize,
        }])
    }

    unsafe fn devices_of(&self, _: usize) -> Result<Vec<usize>> {
        Ok(Vec::new())
    }

    unsafe fn import_context(
        &self,
        native: usize,
        devices: &[&dyn backend::Device],
        owner: Foreign,
    ) -> Result<Arc<dyn backend::Context>> {
        let native = Native::around(borrowed(native), Some(owner));
        Ok(Arc::new(Context::new(native, devices)))
    }

    unsafe fn describe_queue(&self, _: &dyn backend::Context, _: usize) -> Result<QueueFacts> {
        Ok(QueueFacts::default())
    }

    unsafe fn import_queue(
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
            Priority::Normal,
            Some(owner),
        )))
    }

    unsafe fn program_state(
        &self,
        _: &dyn backend::Context,
        _: &dyn backend::Device,
        _: usize,
    ) -> Result<BundleState> {
        Ok(BundleState::Executable)
    }

    unsafe fn import_programs(
        &self,
        context: &dyn backend::Context,
        device: &dyn backend::Device,
        natives: &[usize],
        owner: &Owner,
    ) -> Result<Vec<Arc<dyn backend::Program>>> {
        let context = &own::<Context>(context).native;
        let import = |module| Program::import(context, own(device), module as _, None, owner);
        natives
            .iter()
            .map(|&module| Ok(Arc::new(import(module)?) as _))
            .collect()
    }

    unsafe fn import_kernel(
        &self,
        context: &dyn backend::Context,
        device: &dyn backend::Device,
        native: usize,
        programs: &[usize],
        owner: &Owner,
    ) -> Result<Arc<dyn backend::Program>> {
        ensure!(
            programs.len() == 1,
            Invalid,
            "a Level Zero kernel needs the bundle of its module alone, and {} modules came with it; \
             pass what make_kernel_bundle gives",
            programs.len()
        );
        let (context, module) = (&own::<Context>(context).native, programs[0] as _);
        Ok(Arc::new(Program::import(
            context,
            own(device),
            module,
            Some(native as _),
            owner,
        )?))
    }

    unsafe fn describe_memory(
        &self,
        context: &dyn backend::Context,
        device: &dyn backend::Device,
        native: usize,
    ) -> Result<MemoryFacts> {
        let (context, pointer) = (own::<Context>(context).native.raw(), native as *mut c_void);
        let mut facts: ze_memory_allocation_properties_t =
            blank(ZE_STRUCTURE_TYPE_MEMORY_ALLOCATION_PROPERTIES);
        let (mut home, mut start, mut size) = (null_mut(), null_mut(), 0);
        // SAFETY: the outputs are valid, and this query takes any pointer.
        unsafe {
            call!(zeMemGetAllocProperties(
                context, pointer, &mut facts, &mut home
            ))
        }?;
        if facts.type_ != ZE_MEMORY_TYPE_UNKNOWN {
            // SAFETY: the outputs are valid, and the pointer is in an allocation of the context.
            unsafe {
                call!(zeMemGetAddressRange(
                    context, pointer, &mut start, &mut size
                ))
            }?;
        }
        ensure!(
            start == pointer && (home.is_null() || home == own::<Device>(device).raw()),
            Invalid,
            "{pointer:p} starts no allocation of this context and its first device; pass what \
             zeMemAllocDevice, zeMemAllocShared or zeMemAllocHost gave for them"
        );
        Ok(MemoryFacts {
            size,
            is_address: true,
        })
    }

    unsafe fn wait_for_event(&self, native: usize) -> Result<()> {
        // SAFETY: the application vouches for the event.
        unsafe {
            call!(zeEventHostSynchronize(
                native as ze_event_handle_t,
                u64::MAX
            ))
        }
    }

    /// The driver cannot tell what will signal an event.
    unsafe fn may_need_signal(&self, _: usize) -> Result<bool> {
        Ok(true)
    }
}
