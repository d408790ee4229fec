//! OpenCL's own handles. Each object here holds a reference to its handle.

use super::Platform;
use super::api::*;
use super::context::Context;
use super::device::Device;
use super::kernel::Kernel;
use super::program::{Build, Program};
use super::stream::{NativeEvent, Stream};
use crate::backend::shared::handle::Owned;
use crate::backend::shared::own;
use crate::backend::{self, Counted, HostSide, Interop, MemoryFacts, Object, Owner, QueueFacts};
use crate::base::abi::BundleState;
use crate::base::error::Result;
use crate::base::foreign::Foreign;
use crate::ensure;
use opencl3::command_queue::get_command_queue_data;
use opencl3::context::context::get_context_data;
use opencl3::event::{CL_COMMAND_USER, CL_EVENT_COMMAND_TYPE, get_event_data};
use opencl3::memory::get_mem_object_data;
use std::ffi::c_void;
use std::ptr::{null, null_mut};
use std::sync::Arc;

fn queue_data(queue: usize, name: cl_command_queue_info) -> Result<u64> {
    let run = || get_command_queue_data(queue as cl_command_queue, name);
    query("clGetCommandQueueInfo", run).map(|bytes| number(&bytes))
}

fn memory_data(memory: usize, name: cl_mem_info) -> Result<usize> {
    let run = || get_mem_object_data(memory as cl_mem, name);
    query("clGetMemObjectInfo", run).map(|bytes| number(&bytes) as usize)
}

impl Interop for Platform {
    fn natives(&self, object: Object<'_>) -> Result<Vec<usize>> {
        let native = match object {
            Object::Platform => self.id.0,
            Object::Device(device) => own::<Device>(device).id.0,
            Object::Context(context) => own::<Context>(context).handle.get(),
            Object::Stream(stream) => own::<Stream>(stream).raw(),
            Object::Event(event) => own::<NativeEvent>(event).event.get(),
            Object::Program(program) => own::<Program>(program).handle.get(),
            Object::Kernel(kernel) => own::<Kernel>(kernel).lent()?,
        };
        Ok(vec![native as usize])
    }

    unsafe fn retain(&self, kind: Counted, native: usize) -> Result<()> {
        let native = native as *mut c_void;
        match kind {
            Counted::Device => call!(clRetainDevice(native)),
            Counted::Context => call!(clRetainContext(native)),
            Counted::Queue => call!(clRetainCommandQueue(native)),
            Counted::Event => call!(clRetainEvent(native)),
            Counted::Program => call!(clRetainProgram(native)),
            Counted::Kernel => call!(clRetainKernel(native)),
            Counted::Memory => call!(clRetainMemObject(native)),
        }
    }

    unsafe fn release(&self, kind: Counted, native: usize) {
        let native = native as *mut c_void;
        let _ = match kind {
            Counted::Device => raw!(clReleaseDevice(native)),
            Counted::Context => raw!(clReleaseContext(native)),
            Counted::Queue => raw!(clReleaseCommandQueue(native)),
            Counted::Event => raw!(clReleaseEvent(native)),
            Counted::Program => raw!(clReleaseProgram(native)),
            Counted::Kernel => raw!(clReleaseKernel(native)),
            Counted::Memory => raw!(clReleaseMemObject(native)),
        };
    }

    unsafe fn devices_of(&self, context: usize) -> Result<Vec<usize>> {
        let run = || get_context_data(context as cl_context, CL_CONTEXT_DEVICES);
        let devices = numbers(&query("clGetContextInfo", run)?, size_of::<usize>());
        Ok(devices.into_iter().map(|id| id as usize).collect())
    }

    unsafe fn import_context(
        &self,
        native: usize,
        devices: &[&dyn backend::Device],
        _: Foreign,
    ) -> Result<Arc<dyn backend::Context>> {
        // SAFETY: the caller's promise.
        unsafe { self.retain(Counted::Context, native) }?;
        let handle = owned!(native as cl_context, clReleaseContext);
        Ok(Arc::new(Context::around(handle, devices)))
    }

    unsafe fn describe_queue(
        &self,
        context: &dyn backend::Context,
        native: usize,
    ) -> Result<QueueFacts> {
        ensure!(
            queue_data(native, CL_QUEUE_CONTEXT)? == own::<Context>(context).handle.get() as u64,
            Invalid,
            "the cl_command_queue belongs to another context; pass make_context of its own"
        );
        let properties = queue_data(native, CL_QUEUE_PROPERTIES)?;
        ensure!(
            properties & CL_QUEUE_ON_DEVICE == 0,
            Invalid,
            "the cl_command_queue is a device's own, which takes no commands from the host; make \
             one without CL_QUEUE_ON_DEVICE"
        );
        Ok(QueueFacts {
            device: Some(queue_data(native, CL_QUEUE_DEVICE)? as usize),
            in_order: Some(properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0),
            timed: Some(properties & CL_QUEUE_PROFILING_ENABLE != 0),
        })
    }

    unsafe fn import_queue(
        &self,
        context: &dyn backend::Context,
        device: &dyn backend::Device,
        native: usize,
        _: Foreign,
    ) -> Result<Box<dyn backend::Stream>> {
        // SAFETY: the caller's promise.
        let in_order = unsafe { self.describe_queue(context, native) }?.in_order == Some(true);
        // SAFETY: the caller's promise.
        unsafe { self.retain(Counted::Queue, native) }?;
        // In Intel's CPU driver a finished command may hold an out-of-order queue a little longer.
        // The thread that then has to destroy the queue waits for itself, so our reference is never
        // released.
        let handle = match !in_order && own::<Device>(device).is_cpu() {
            true => Owned::new(native as cl_command_queue, drop),
            false => owned!(native as cl_command_queue, clReleaseCommandQueue),
        };
        Ok(Box::new(Stream::around(
            own(context),
            own(device),
            handle,
            in_order,
        )))
    }

    unsafe fn wait_for_event(&self, native: usize) -> Result<()> {
        call!(clWaitForEvents(1, &(native as cl_event)))
    }

    unsafe fn may_need_signal(&self, native: usize) -> Result<bool> {
        let run = || get_event_data(native as cl_event, CL_EVENT_COMMAND_TYPE);
        query("clGetEventInfo", run).map(|bytes| number(&bytes) == u64::from(CL_COMMAND_USER))
    }

    fn has_views(&self) -> bool {
        true
    }

    unsafe fn open_view(
        &self,
        context: &dyn backend::Context,
        address: usize,
        size: usize,
    ) -> Result<Option<usize>> {
        let (context, mut status) = (own::<Context>(context).handle.get(), CL_SUCCESS);
        // Given USM or SVM, the driver uses that very memory.
        let (flags, at) = (
            CL_MEM_READ_WRITE | CL_MEM_USE_HOST_PTR,
            address as *mut c_void,
        );
        let view = raw!(clCreateBuffer(context, flags, size, at, &mut status))?;
        check("clCreateBuffer", status).map(|()| Some(view as usize))
    }

    unsafe fn close_view(&self, stream: &dyn backend::Stream, view: usize) -> Result<()> {
        let (size, address) = (
            memory_data(view, CL_MEM_SIZE)?,
            memory_data(view, CL_MEM_HOST_PTR)?,
        );
        let view = view as cl_mem;
        let own = own::<Stream>(stream);
        if !own.memory.holds(address) {
            // A driver may work on a copy of ordinary host memory, until it is mapped.
            let (mut mapped, mut status) = (null_mut(), CL_SUCCESS);
            own.add(|queue, event| {
                mapped = raw!(clEnqueueMapBuffer(
                    queue,
                    view,
                    CL_FALSE,
                    CL_MAP_READ,
                    0,
                    size,
                    0,
                    null(),
                    event,
                    &mut status
                ))?;
                check("clEnqueueMapBuffer", status)
            })?;
            own.add(|queue, event| {
                call!(clEnqueueUnmapMemObject(
                    queue,
                    view,
                    mapped,
                    0,
                    null(),
                    event
                ))
            })?;
        }
        stream.finish()
    }

    unsafe fn program_state(
        &self,
        context: &dyn backend::Context,
        device: &dyn backend::Device,
        native: usize,
    ) -> Result<BundleState> {
        Build::new(own(context), own(device)).state_of(native as cl_program)
    }

    unsafe fn compile_program(
        &self,
        context: &dyn backend::Context,
        device: &dyn backend::Device,
        native: usize,
    ) -> Result<()> {
        Build::new(own(context), own(device)).compile(native as cl_program)
    }

    unsafe fn import_programs(
        &self,
        context: &dyn backend::Context,
        device: &dyn backend::Device,
        natives: &[usize],
        owner: &Owner,
    ) -> Result<Vec<Arc<dyn backend::Program>>> {
        let (mut wholes, mut parts) = (Vec::new(), Vec::new());
        for &native in natives {
            // SAFETY: the caller's promise.
            match unsafe { self.program_state(context, device, native) }? {
                BundleState::Executable => wholes.push(native as cl_program),
                _ => parts.push(native as cl_program),
            }
        }
        let groups = wholes
            .chunks(1)
            .chain((!parts.is_empty()).then_some(&parts[..]));
        let import = |group| Build::new(own(context), own(device)).import(group, owner);
        groups
            .map(|group| Ok(Arc::new(import(group)?) as _))
            .collect()
    }

    unsafe fn import_kernel(
        &self,
        context: &dyn backend::Context,
        device: &dyn backend::Device,
        native: usize,
        _: &[usize],
        owner: &Owner,
    ) -> Result<Arc<dyn backend::Program>> {
        let build = Build::new(own(context), own(device));
        Ok(Arc::new(build.import_kernel(native as cl_kernel, owner)?))
    }

    unsafe fn describe_memory(
        &self,
        context: &dyn backend::Context,
        _: &dyn backend::Device,
        native: usize,
    ) -> Result<MemoryFacts> {
        ensure!(
            memory_data(native, CL_MEM_TYPE)? == CL_MEM_OBJECT_BUFFER as usize,
            Invalid,
            "the cl_mem is an image or a pipe; pass one from clCreateBuffer"
        );
        ensure!(
            memory_data(native, CL_MEM_CONTEXT)? == own::<Context>(context).handle.get() as usize,
            Invalid,
            "the cl_mem belongs to another context; pass make_context of its own"
        );
        Ok(MemoryFacts {
            size: memory_data(native, CL_MEM_SIZE)?,
            is_address: false,
        })
    }

    unsafe fn copy_memory(
        &self,
        stream: &dyn backend::Stream,
        native: usize,
        host: HostSide,
    ) -> Result<()> {
        let (queue, size) = (
            own::<Stream>(stream).raw(),
            memory_data(native, CL_MEM_SIZE)?,
        );
        let closed = CL_MEM_HOST_NO_ACCESS | CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_WRITE_ONLY;
        // If the host may not read or write the memory, the device can still copy it through a
        // staging buffer.
        let staging = match memory_data(native, CL_MEM_FLAGS)? as cl_mem_flags & closed {
            0 => None,
            _ => {
                let context = memory_data(native, CL_MEM_CONTEXT)? as cl_context;
                Some(create!(
                    clCreateBuffer(context, CL_MEM_READ_WRITE, size, null_mut()),
                    clReleaseMemObject
                )?)
            }
        };
        let memory = native as cl_mem;
        let open = staging.as_ref().map_or(memory, Owned::get);
        let copy = |from, to| match staging {
            Some(_) => call!(clEnqueueCopyBuffer(
                queue,
                from,
                to,
                0,
                0,
                size,
                0,
                null(),
                null_mut()
            )),
            None => Ok(()),
        };
        match host {
            HostSide::Source(from) => {
                let from = from as *const c_void;
                call!(clEnqueueWriteBuffer(
                    queue,
                    open,
                    CL_TRUE,
                    0,
                    size,
                    from,
                    0,
                    null(),
                    null_mut()
                ))?;
                copy(open, memory)?;
            }
            HostSide::Destination(to) => {
                let to = to as *mut c_void;
                copy(memory, open)?;
                call!(clEnqueueReadBuffer(
                    queue,
                    open,
                    CL_TRUE,
                    0,
                    size,
                    to,
                    0,
                    null(),
                    null_mut()
                ))?;
            }
        }
        // A blocking write returns once the host's side is free, which may be before it is done.
        stream.finish()
    }
}
