//! A stream is a thread that takes work from a channel.

use abi_stable::sabi_trait::TD_Opaque;
use abi_stable::std_types::{ROk, RSlice};
use oxsycl_plugin::*;
use std::sync::mpsc::{channel, Sender};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

pub struct Worker(Sender<Box<dyn FnOnce() + Send>>);

/// When the worker reached it.
struct Reached(Arc<OnceLock<Instant>>);

/// `oxsycl_chunk`
#[repr(C)]
struct Chunk {
    struct_size: usize,
    begin: usize,
    end: usize,
    global: [usize; 3],
    local: [usize; 3],
    offset: [usize; 3],
    local_memory: *mut Line,
    dimensions: u32,
    vector_level: u32,
}

#[repr(C, align(128))]
#[derive(Clone)]
struct Line([u8; 128]);

/// Runs the whole launch as one chunk.
unsafe fn run(launch: &Launch) {
    let mut local_memory = vec![Line([0; 128]); launch.local_memory.div_ceil(128)];
    let unit = match launch.shape {
        Shape::NdRange => launch.local.iter().product(),
        _ => 1,
    };
    let chunk = Chunk {
        struct_size: size_of::<Chunk>(),
        begin: 0,
        end: launch.global.iter().product::<usize>() / unit,
        global: launch.global,
        local: launch.local,
        offset: launch.offset,
        local_memory: local_memory.as_mut_ptr(),
        dimensions: launch.dimensions,
        vector_level: 1,
    };
    let addresses: Vec<_> = launch.arguments.iter().map(|each| each.address).collect();
    let arguments = match launch.has_object {
        true => addresses[0],
        false => addresses.as_ptr() as usize,
    };
    // SAFETY: the handle is the address of an `oxsycl_kernel_fn` that takes these arguments.
    unsafe {
        let kernel: unsafe extern "C" fn(usize, &Chunk) = std::mem::transmute(launch.kernel);
        kernel(arguments, &chunk);
    }
}

impl Worker {
    /// The thread ends when the stream is gone and its work is done.
    pub fn start() -> Self {
        let (sender, work) = channel::<Box<dyn FnOnce() + Send>>();
        std::thread::spawn(move || work.into_iter().for_each(|job| job()));
        Self(sender)
    }

    fn add(&self, job: impl FnOnce() + Send + 'static) -> Outcome<()> {
        match self.0.send(Box::new(job)) {
            Ok(()) => ROk(()),
            Err(_) => Error::fail(Error::RUNTIME, "the serial device's thread has died"),
        }
    }
}

impl Stream for Worker {
    unsafe fn launch(&self, launch: Launch) -> Outcome<()> {
        // SAFETY: the runtime has checked the launch.
        self.add(move || unsafe { run(&launch) })
    }

    unsafe fn copy(&self, destination: usize, source: usize, size: usize) -> Outcome<()> {
        // SAFETY: the memory stays valid until the copy has run.
        self.add(move || unsafe { (destination as *mut u8).copy_from(source as _, size) })
    }

    unsafe fn fill(
        &self,
        destination: usize,
        pattern: RSlice<'_, u8>,
        count: usize,
    ) -> Outcome<()> {
        let pattern = pattern.to_vec();
        self.add(move || {
            for address in (destination..).step_by(pattern.len()).take(count) {
                // SAFETY: as for `copy`.
                unsafe { (address as *mut u8).copy_from(pattern.as_ptr(), pattern.len()) };
            }
        })
    }

    fn mark(&self, _timed: bool) -> Outcome<MarkerBox> {
        let reached = Arc::new(OnceLock::new());
        let marker = MarkerBox::from_value(Reached(reached.clone()), TD_Opaque);
        let added = self.add(move || _ = reached.set(Instant::now()));
        added.map(|()| marker)
    }

    fn finish(&self) -> Outcome<()> {
        self.mark(false).and_then(|marker| marker.wait())
    }
}

impl Marker for Reached {
    fn is_complete(&self) -> Outcome<bool> {
        ROk(self.0.get().is_some())
    }

    fn wait(&self) -> Outcome<()> {
        self.0.wait();
        ROk(())
    }

    fn age(&self) -> Outcome<u64> {
        ROk(self.0.wait().elapsed().as_nanos() as u64)
    }
}
