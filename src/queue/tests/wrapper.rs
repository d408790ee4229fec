//! The native backend, dressed as a device with its own memory, that counts its calls and can fail.

use crate::backend::{self, Behavior, Copy2d, Format, Launch, NativeEvent, Value};
use crate::base::abi::{BackendKind, DeviceInfo, PlatformInfo, UsmKind};
use crate::base::error::Result;
use crate::ensure;
use crate::platform::Device;
use crate::platform::catalog::Catalog;
use crate::scheduler::pool;
use parking_lot::{Mutex, MutexGuard};
use std::sync::Arc;
use std::sync::atomic::{AtomicIsize, AtomicUsize, Ordering::SeqCst};
use std::thread::{self, ThreadId};
use std::time::Duration;

/// The call that finds this at zero fails.
pub static CALLS_LEFT: AtomicIsize = AtomicIsize::new(-1);
/// An allocation fails if it would bring the live bytes above this.
pub static CAPACITY: AtomicUsize = AtomicUsize::new(usize::MAX);
pub static LIVE_BYTES: AtomicUsize = AtomicUsize::new(0);
pub static ALLOCATIONS: AtomicUsize = AtomicUsize::new(0);
pub static STREAMS: AtomicUsize = AtomicUsize::new(0);
pub static NATIVE_EVENTS: AtomicUsize = AtomicUsize::new(0);
/// The thread that issued each copy.
pub static COPIERS: Mutex<Vec<ThreadId>> = Mutex::new(Vec::new());
/// The size of the memory that the device reports.
pub const MEMORY: usize = 32 << 20;

/// The device, and a lock that keeps other tests away from the counts, which start at zero.
pub fn device() -> (Arc<Device>, MutexGuard<'static, ()>) {
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let guard = ONE_AT_A_TIME.lock();
    settle();
    CALLS_LEFT.store(-1, SeqCst);
    CAPACITY.store(usize::MAX, SeqCst);
    for count in [&ALLOCATIONS, &STREAMS, &NATIVE_EVENTS] {
        count.store(0, SeqCst);
    }
    COPIERS.lock().clear();
    let backend = Box::new(Failing(backend::native_cpu::backend()));
    let catalog = Catalog::new(vec![backend], "").unwrap();
    (catalog.devices().remove(0), guard)
}

/// Waits until the scheduler has dropped all that it was keeping.
pub fn settle() {
    while !pool::settle(Duration::from_secs(1)) {}
}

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
        match key {
            DeviceInfo::GlobalMemSize => Ok(Value::Number(MEMORY as u64)),
            _ => self.0.info(key),
        }
    }
    fn accepts(&self, format: Format) -> bool {
        format == Format::HostSymbols
    }
    fn behavior(&self) -> Behavior {
        Behavior {
            uses_host_memory: false,
            pageable_copies_block: true,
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
        let fits = LIVE_BYTES.load(SeqCst) + size <= CAPACITY.load(SeqCst);
        ensure!(fits, MemoryAllocation, "no room");
        let memory = self.0.allocate(device, kind, size, alignment)?;
        // SAFETY: host memory of that size. Contents that never arrived now show.
        unsafe { memory.write_bytes(0xff, size) };
        ALLOCATIONS.fetch_add(1, SeqCst);
        LIVE_BYTES.fetch_add(size, SeqCst);
        Ok(memory)
    }
    unsafe fn free(
        &self,
        device: Option<&dyn backend::Device>,
        kind: UsmKind,
        pointer: *mut u8,
        size: usize,
    ) -> Result<()> {
        LIVE_BYTES.fetch_sub(size, SeqCst);
        // SAFETY: passed on, here and below.
        unsafe { self.0.free(device, kind, pointer, size) }
    }
    fn create_stream(
        &self,
        device: &dyn backend::Device,
        options: backend::StreamOptions,
    ) -> Result<Box<dyn backend::Stream>> {
        call()?;
        STREAMS.fetch_add(1, SeqCst);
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
        COPIERS.lock().push(thread::current().id());
        // SAFETY: passed on.
        call().and_then(|()| unsafe { self.0.copy(copy) })
    }
    unsafe fn fill(&self, destination: usize, pattern: &[u8], count: usize) -> Result<()> {
        // SAFETY: passed on.
        call().and_then(|()| unsafe { self.0.fill(destination, pattern, count) })
    }
    fn record_event(&self, timed: bool) -> Result<Arc<dyn NativeEvent>> {
        NATIVE_EVENTS.fetch_add(1, SeqCst);
        call().and_then(|()| self.0.record_event(timed))
    }
    fn wait_for_event(&self, marker: &Arc<dyn NativeEvent>) -> Result<()> {
        call().and_then(|()| self.0.wait_for_event(marker))
    }
    fn finish(&self) -> Result<()> {
        self.0.finish().and(call())
    }
}
