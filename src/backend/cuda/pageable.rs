//! Large copies between ordinary host memory and a GPU.
//!
//! The GPU can reach only pinned memory, so the data passes through some. The driver does that on one
//! thread, whose speed is a fraction of the bus's. Here several threads take a chunk each.

use super::api::*;
use super::device::Gpu;
use super::event::Event;
use super::fill::memory_type;
use crate::backend::shared::handle::Raw;
use crate::base::affinity;
use crate::base::error::Result;
use crate::process::threads;
use parking_lot::Mutex;
use std::ptr::copy_nonoverlapping;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

const CHUNK: usize = 1 << 20;
/// A thread has two chunks of pinned memory, so that it copies one while the GPU copies the other.
const LANE: usize = 2 * CHUNK;
const MOST_THREADS: usize = 8;
/// With less, a thread costs more to start than it saves.
const BYTES_PER_THREAD: usize = 2 << 20;
/// The driver is as fast for a smaller copy.
const SMALLEST: usize = 8 << 20;
/// Pinning the memory takes about as long as this way saves on so many bytes. So the driver does the
/// copies until they add up to that.
const BREAK_EVEN: usize = 64 << 20;

/// A GPU's pinned memory for such copies. It is kept until the process ends.
#[derive(Default)]
pub struct Staging {
    address: Option<usize>,
    bytes_seen: usize,
}

struct Transfer {
    gpu: &'static Gpu,
    stream: Raw,
    host: usize,
    device: usize,
    size: usize,
    /// The offset of the first chunk that no thread has taken.
    next: AtomicUsize,
}

/// Does the copy and waits for it, if it is of this kind. Otherwise it returns false.
///
/// # Safety
/// The GPU's context is current, and both sides are valid for `size` bytes.
#[inline]
pub unsafe fn copy(
    gpu: &'static Gpu,
    stream: Raw,
    to: usize,
    from: usize,
    size: usize,
) -> Result<bool> {
    if size < SMALLEST {
        return Ok(false);
    }
    let (host, device, run): (_, _, unsafe fn(&Transfer, usize) -> Result<()>) =
        match (memory_type(to)?, memory_type(from)?) {
            (Some(MEMORYTYPE_DEVICE), None) => (from, to, Transfer::upload),
            (None, Some(MEMORYTYPE_DEVICE)) => (to, from, Transfer::download),
            _ => return Ok(false),
        };
    let most = MOST_THREADS.min(affinity::processor_count());
    let Some(mut staging) = gpu.staging.try_lock().filter(|_| most > 1) else {
        return Ok(false);
    };
    let Some(pinned) = staging.memory(size, most) else {
        return Ok(false);
    };
    // Earlier work may still use the host's side.
    // SAFETY: the stream is alive.
    unsafe { call!(cuStreamSynchronize(stream.0)) }?;
    let transfer = Transfer {
        gpu,
        stream,
        host,
        device,
        size,
        next: AtomicUsize::new(0),
    };
    let outcome = Mutex::new(Ok(true));
    let work = |lane: usize| {
        // SAFETY: the caller's promise, and each thread has its own lane of the locked memory.
        let done =
            (gpu.enter()).and_then(|_current| unsafe { run(&transfer, pinned + lane * LANE) });
        if let Err(error) = done {
            *outcome.lock() = Err(error);
        }
    };
    std::thread::scope(|scope| {
        for lane in 1..most.min(size / BYTES_PER_THREAD) {
            // If a thread cannot be started, the others take its chunks.
            let builder = std::thread::Builder::new().name("oxsycl-copy".into());
            let _ = builder.spawn_scoped(scope, move || {
                threads::settle_in();
                work(lane);
            });
        }
        work(0);
    });
    // The next copy may be on another stream, so the pinned memory must be free before it is unlocked.
    // SAFETY: the stream is alive.
    unsafe { call!(cuStreamSynchronize(stream.0)) }.and(outcome.into_inner())
}

impl Staging {
    fn memory(&mut self, size: usize, lanes: usize) -> Option<usize> {
        self.bytes_seen = self.bytes_seen.saturating_add(size);
        if self.address.is_none() && self.bytes_seen >= BREAK_EVEN {
            let mut address = 0;
            // SAFETY: the output is valid, and a context is current.
            let pinned = unsafe { call!(cuMemHostAlloc(&mut address, lanes * LANE, 0)) };
            (self.address, self.bytes_seen) = (pinned.ok().map(|()| address), 0);
        }
        self.address
    }
}

impl Transfer {
    /// The offset and size of each chunk that this thread takes, and the pinned memory for it.
    fn chunks(&self, lane: usize) -> impl Iterator<Item = (usize, usize, usize)> {
        [lane, lane + CHUNK]
            .into_iter()
            .cycle()
            .map_while(|pinned| {
                let offset = self.next.fetch_add(CHUNK, Relaxed);
                (offset < self.size).then(|| (offset, CHUNK.min(self.size - offset), pinned))
            })
    }

    unsafe fn start(&self, to: usize, from: usize, size: usize) -> Result<Event> {
        // SAFETY: the caller vouches for the memory.
        unsafe { call!(cuMemcpyAsync(to, from, size, self.stream.0)) }?;
        Event::record(self.gpu, self.stream, false)
    }

    unsafe fn upload(&self, lane: usize) -> Result<()> {
        let mut in_flight: [Option<Event>; 2] = [None, None];
        for (offset, size, pinned) in self.chunks(lane) {
            in_flight[0].as_ref().map_or(Ok(()), Event::wait)?;
            // SAFETY: the GPU has finished with this half of the lane.
            unsafe {
                copy_nonoverlapping((self.host + offset) as *const u8, pinned as _, size);
                in_flight[0] = Some(self.start(self.device + offset, pinned, size)?);
            }
            in_flight.swap(0, 1);
        }
        Ok(())
    }

    unsafe fn download(&self, lane: usize) -> Result<()> {
        let finish = |(event, (offset, size, pinned)): (Event, (usize, usize, usize))| {
            event.wait()?;
            // SAFETY: the GPU has filled this half of the lane.
            unsafe { copy_nonoverlapping(pinned as *const u8, (self.host + offset) as _, size) };
            Ok(())
        };
        let mut in_flight = None;
        for chunk @ (offset, size, pinned) in self.chunks(lane) {
            // SAFETY: this half's last chunk has been copied out.
            let event = unsafe { self.start(pinned, self.device + offset, size) }?;
            in_flight.replace((event, chunk)).map_or(Ok(()), finish)?;
        }
        in_flight.map_or(Ok(()), finish)
    }
}
