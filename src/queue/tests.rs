//! Fails each call to the backend in turn. The native one stands in, as a device with its own memory.

use super::{ArgumentValue, Handler, Queue, QueueOptions};
use crate::backend::{
    self, Behavior, Copy2d, Format, Launch, NativeEvent, Parameter, Signature, Value,
};
use crate::base::abi::{AccessMode, BackendKind, Chunk, DeviceInfo, PlatformInfo, UsmKind};
use crate::base::error::Result;
use crate::base::foreign::Foreign;
use crate::memory::{Accessor, Buffer, HostMemory};
use crate::platform::catalog::Catalog;
use crate::platform::{Context, Device};
use crate::scheduler::pool;
use crate::{ensure, program};
use std::ffi::c_void;
use std::sync::Arc;
use std::sync::atomic::{AtomicIsize, Ordering::SeqCst};

static CALLS_LEFT: AtomicIsize = AtomicIsize::new(-1);
static ALLOCATIONS: AtomicIsize = AtomicIsize::new(0);

fn call() -> Result<()> {
    ensure!(CALLS_LEFT.fetch_sub(1, SeqCst) != 0, Runtime, "injected");
    Ok(())
}

struct Failing<T>(T);

impl backend::Backend for Failing<Box<dyn backend::Backend>> {
    fn kind(&self) -> BackendKind {
        BackendKind::Plugin
    }
    fn name(&self) -> &str {
        "failing"
    }
    fn formats(&self) -> &[Format] {
        &[Format::HostSymbols]
    }
    fn discover(&self) -> backend::Discovery {
        let mut found = self.0.discover();
        found.platforms[0] = Arc::new(Failing(found.platforms[0].clone()));
        found
    }
}

impl backend::Platform for Failing<Arc<dyn backend::Platform>> {
    fn info(&self, key: PlatformInfo) -> String {
        self.0.info(key)
    }
    fn devices(&self) -> Vec<Arc<dyn backend::Device>> {
        vec![Arc::new(Failing(self.0.devices()[0].clone()))]
    }
    fn create_context(
        &self,
        devices: &[&dyn backend::Device],
    ) -> Result<Arc<dyn backend::Context>> {
        call()?;
        Ok(Arc::new(Failing(self.0.create_context(devices)?)))
    }
}

impl backend::Device for Failing<Arc<dyn backend::Device>> {
    fn info(&self, key: DeviceInfo) -> Result<Value> {
        self.0.info(key)
    }
    fn accepts(&self, format: Format) -> bool {
        format == Format::HostSymbols
    }
    fn behavior(&self) -> Behavior {
        Behavior {
            uses_host_memory: false,
            ..self.0.behavior()
        }
    }
}

impl backend::Context for Failing<Arc<dyn backend::Context>> {
    fn allocate(
        &self,
        device: Option<&dyn backend::Device>,
        kind: UsmKind,
        size: usize,
        alignment: usize,
    ) -> Result<*mut u8> {
        call()?;
        let memory = self.0.allocate(device, kind, size, alignment)?;
        // SAFETY: host memory of that size. Contents that never arrived now show.
        unsafe { memory.write_bytes(0xff, size) };
        ALLOCATIONS.fetch_add(1, SeqCst);
        Ok(memory)
    }
    unsafe fn free(
        &self,
        device: Option<&dyn backend::Device>,
        kind: UsmKind,
        pointer: *mut u8,
        size: usize,
    ) -> Result<()> {
        ALLOCATIONS.fetch_sub(1, SeqCst);
        // SAFETY: passed on, here and below.
        unsafe { self.0.free(device, kind, pointer, size) }
    }
    fn create_stream(
        &self,
        device: &dyn backend::Device,
        options: backend::StreamOptions,
    ) -> Result<Box<dyn backend::Stream>> {
        call()?;
        Ok(Box::new(Failing(self.0.create_stream(device, options)?)))
    }
    fn build(
        &self,
        device: &dyn backend::Device,
        code: &backend::Code<'_>,
    ) -> Result<Arc<dyn backend::Program>> {
        call().and_then(|()| self.0.build(device, code))
    }
}

impl backend::Stream for Failing<Box<dyn backend::Stream>> {
    unsafe fn launch(&self, kernel: &Arc<dyn backend::Kernel>, launch: &mut Launch) -> Result<()> {
        // SAFETY: passed on.
        call().and_then(|()| unsafe { self.0.launch(kernel, launch) })
    }
    unsafe fn copy(&self, copy: &Copy2d) -> Result<()> {
        // SAFETY: passed on.
        call().and_then(|()| unsafe { self.0.copy(copy) })
    }
    unsafe fn fill(&self, destination: usize, pattern: &[u8], count: usize) -> Result<()> {
        // SAFETY: passed on.
        call().and_then(|()| unsafe { self.0.fill(destination, pattern, count) })
    }
    fn record_event(&self, timed: bool) -> Result<Arc<dyn NativeEvent>> {
        call().and_then(|()| self.0.record_event(timed))
    }
    fn wait_for_event(&self, marker: &Arc<dyn NativeEvent>) -> Result<()> {
        call().and_then(|()| self.0.wait_for_event(marker))
    }
    fn finish(&self) -> Result<()> {
        self.0.finish().and(call())
    }
}

/// Takes (u32 *cell, u32 bit).
unsafe extern "C" fn set_bit(arguments: *const c_void, _: *const Chunk) {
    // SAFETY: as its description says.
    unsafe {
        let [cell, bit] = *arguments.cast::<[*const c_void; 2]>();
        **cell.cast::<*mut u32>() |= *bit.cast::<u32>();
    }
}

const FIRST: u32 = 0x100;
const COMMANDS: u32 = 6;

/// Each command sets a bit of `cell`. They alternate between two contexts, so the buffer moves.
fn set_bits(device: &Arc<Device>, cell: &mut u32, held_back: bool) -> Result<()> {
    let description = program::Description {
        name: "set_bit".into(),
        code: program::Code::Function(set_bit as *const () as usize),
        signature: Signature::List(vec![Parameter::Pointer, Parameter::Value { size: 4 }]),
        needs: Default::default(),
    };
    let open = || {
        let context = Context::new(vec![device.clone()], None)?;
        let kernel = program::Kernel::of_function(context.clone(), 0, &description)?;
        Queue::new(context, device, QueueOptions::default()).map(|queue| (queue, kernel))
    };
    let queues = [open()?, open()?];
    let memory = HostMemory {
        address: std::ptr::from_mut(cell) as usize,
        initialized: true,
        ..Default::default()
    };
    // SAFETY: the cell outlives the buffer, and the owner is nothing.
    let buffer =
        unsafe { Buffer::new(4, 4, Some(memory), Foreign::new(std::ptr::null_mut(), None))? };
    let gate = held_back
        .then(|| Accessor::on_host(&buffer, AccessMode::Write))
        .transpose()?;
    let mut outcome = Ok(());
    for index in 0..COMMANDS {
        let (queue, kernel) = &queues[index as usize / 2 % 2];
        let accessor = Arc::new(Accessor::new(&buffer, AccessMode::Write, false));
        let mut handler = Handler::new(queue.clone());
        handler.set_kernel(kernel, None)?;
        handler.set_argument(0, ArgumentValue::Accessor(accessor, 0))?;
        handler.set_argument(
            1,
            ArgumentValue::Bytes((1u32 << index).to_ne_bytes().into()),
        )?;
        outcome = outcome.and(handler.submit().map(drop));
    }
    drop((gate, buffer));
    for (queue, _) in &queues {
        outcome = outcome.and(queue.wait());
        while let Err(error) = queue.throw_asynchronous() {
            outcome = Err(error);
        }
    }
    outcome
}

#[test]
fn any_one_failed_call_is_reported_and_spoils_no_data() {
    let catalog =
        Catalog::new(vec![Box::new(Failing(backend::native_cpu::backend()))], "").unwrap();
    let all = (1 << COMMANDS) - 1;
    let mut reported = 0;
    for held_back in [false, true] {
        for failing in 0.. {
            let mut cell = FIRST;
            CALLS_LEFT.store(failing, SeqCst);
            let outcome = set_bits(&catalog.devices()[0], &mut cell, held_back);
            while !pool::settle(std::time::Duration::from_secs(1)) {}
            let context = format!("call {failing}, held back {held_back}: {cell:#x}, {outcome:?}");
            assert_eq!(cell & !all, FIRST, "{context}");
            assert_eq!(ALLOCATIONS.load(SeqCst), 0, "{context}");
            match outcome {
                Ok(()) => assert_eq!(cell, FIRST | all, "{context}"),
                Err(error) => reported += usize::from(error.to_string().contains("injected")),
            }
            if CALLS_LEFT.load(SeqCst) >= 0 {
                break;
            }
        }
    }
    assert!(reported >= 2 * COMMANDS as usize);
}
