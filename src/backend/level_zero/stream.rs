//! Turns a stream's work into the commands of its queue.

use super::api::*;
use super::context::Native;
use super::device::Device;
use super::event::NativeEvent;
use super::kernel::Kernel;
use super::native_work::NativeLists;
use super::queue::{self, Extras, Links, Operand, Queue};
use super::timing::DeviceClock;
use crate::backend::shared::fill::{self, Step};
use crate::backend::shared::handle::{Owned, Raw};
use crate::backend::shared::own;
use crate::backend::{self, Copy2d, Fill2d, Launch, Priority};
use crate::base::abi::Errc;
use crate::base::error::Result;
use crate::base::foreign::Foreign;
use std::ffi::c_void;
use std::sync::Arc;

pub struct Stream {
    /// It comes first, so that its lists are destroyed while the queue still holds their context.
    native_lists: NativeLists,
    queue: Arc<Queue>,
    clock: Arc<DeviceClock>,
}

impl Stream {
    pub fn new(context: &Arc<Native>, device: &Device, priority: Priority) -> Result<Self> {
        let list = queue::create_list(context, device, priority)?;
        Ok(Self::around(context, device, list, priority, None))
    }

    pub fn around(
        context: &Arc<Native>,
        device: &Device,
        list: Owned,
        priority: Priority,
        owner: Option<Foreign>,
    ) -> Self {
        Self {
            queue: Queue::new(context, device, list, priority, owner),
            clock: DeviceClock::new(device),
            native_lists: NativeLists::default(),
        }
    }

    /// The list that the application may append to. A native command has a list of its own.
    pub fn lend(&self) -> ze_command_list_handle_t {
        if let Some(list) = self.native_lists.current() {
            return list;
        }
        self.queue.set_lent(true);
        self.queue.raw()
    }

    /// Adds a command that needs nothing kept alive.
    fn add(
        &self,
        append: impl FnOnce(ze_command_list_handle_t, Links<'_>) -> Result<()>,
    ) -> Result<()> {
        self.queue.add(Extras::default(), append).map(drop)
    }

    /// # Safety
    /// Both sides stay valid until the copy has run. `operand` is kept for that long.
    unsafe fn copy_run(
        &self,
        to: usize,
        from: usize,
        size: usize,
        operand: Option<Operand>,
    ) -> Result<()> {
        let (to, from) = (to as *mut c_void, from as *const c_void);
        let extras = Extras {
            operand,
            ..Extras::default()
        };
        // SAFETY: the caller's promise.
        let added = self.queue.add(extras, |list, links| unsafe {
            append!(zeCommandListAppendMemoryCopy(list, to, from, size), links)
        });
        added.map(drop)
    }

    /// Copies a rectangle in one command. Returns false, having added nothing, if its sizes exceed
    /// the 32 bits that the driver takes, or if the driver has no such command.
    ///
    /// # Safety
    /// Both sides stay valid until the copy has run.
    unsafe fn copy_rectangle(&self, copy: &Copy2d) -> Result<bool> {
        let sizes = [
            copy.width,
            copy.rows,
            copy.destination_pitch,
            copy.source_pitch,
        ];
        let [Ok(width), Ok(height), Ok(to_pitch), Ok(from_pitch)] = sizes.map(u32::try_from) else {
            return Ok(false);
        };
        if to_pitch.max(from_pitch).checked_mul(height).is_none() {
            return Ok(false);
        }
        // A depth of 0 means two dimensions, and the pitches of slices are then ignored.
        let region = &ze_copy_region_t {
            width,
            height,
            originX: 0,
            originY: 0,
            originZ: 0,
            depth: 0,
        };
        let (to, from) = (
            copy.destination as *mut c_void,
            copy.source as *const c_void,
        );
        // SAFETY: the caller's promise.
        let added = self.add(|list, links| unsafe {
            append!(
                zeCommandListAppendMemoryCopyRegion(
                    list, to, region, to_pitch, 0, from, region, from_pitch, 0
                ),
                links
            )
        });
        match added {
            Err(error) if error.code() == Errc::FeatureNotSupported => Ok(false),
            added => added.map(|()| true),
        }
    }

    /// Drivers fill only USM, so other memory gets the first bytes by a copy, and further copies
    /// repeat them.
    unsafe fn fill_by_copies(&self, to: usize, pattern: &[u8], count: usize) -> Result<()> {
        let seed = Arc::new(fill::seed(pattern, count));
        // SAFETY: the first copy holds the seed, and the caller vouches for the rest.
        unsafe {
            self.copy_run(to, seed.as_ptr().addr(), seed.len(), Some(seed.clone()))?;
            fill::doublings(to, seed.len(), pattern.len() * count)
                .try_for_each(|copy| backend::Stream::copy(self, &copy))
        }
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        // The application may destroy its own list once that is idle, so exit must append nothing.
        self.queue.set_lent(false);
        queue::sweep(Some(&self.queue));
    }
}

impl backend::Stream for Stream {
    unsafe fn launch(&self, kernel: &Arc<dyn backend::Kernel>, launch: &mut Launch) -> Result<()> {
        own::<Kernel>(&**kernel).launch(launch, |raw, groups| {
            let extras = Extras {
                operand: Some(kernel.clone()),
                kernel: Some(Raw(raw.cast())),
                ..Extras::default()
            };
            // SAFETY: `add` holds the kernel, and the caller vouches for its arguments.
            let added = self.queue.add(extras, |list, links| unsafe {
                append!(zeCommandListAppendLaunchKernel(list, raw, groups), links)
            });
            added.map(drop)
        })
    }

    unsafe fn copy(&self, copy: &Copy2d) -> Result<()> {
        let (mut runs, size) = fill::runs(copy);
        // SAFETY: the caller vouches for the memory.
        if size < copy.width * copy.rows && unsafe { self.copy_rectangle(copy) }? {
            return Ok(());
        }
        // SAFETY: the caller vouches for the memory.
        runs.try_for_each(|(to, from)| unsafe { self.copy_run(to, from, size, None) })
    }

    unsafe fn fill(&self, destination: usize, pattern: &[u8], count: usize) -> Result<()> {
        if !self.queue.context.is_usm(destination)? {
            // SAFETY: the caller's promise.
            return unsafe { self.fill_by_copies(destination, pattern, count) };
        }
        let widest = self.queue.device.0.widest_fill;
        let kept = Arc::new(pattern.to_vec());
        // SAFETY: the queue holds the pattern, and the caller vouches for the memory.
        fill::steps(destination, &kept, count, widest, |step| unsafe {
            match step {
                Step::Fill {
                    address,
                    pattern,
                    size,
                } => {
                    let (to, from) = (address as *mut c_void, pattern.as_ptr().cast());
                    self.queue.add_fill(kept.clone(), |list, links| {
                        append!(
                            zeCommandListAppendMemoryFill(list, to, from, pattern.len(), size),
                            links
                        )
                    })
                }
                Step::Copy(copy) => self.copy(&copy),
            }
        })
    }

    /// Level Zero has no fill of a rectangle, so the first row is filled and then copied.
    unsafe fn fill_rows(&self, rows: &Fill2d<'_>) -> Result<()> {
        // SAFETY: each step stays inside the rows that the caller vouches for.
        unsafe {
            self.fill(rows.destination, rows.pattern, rows.count)?;
            fill::row_doublings(rows).try_for_each(|copy| self.copy(&copy))
        }
    }

    fn is_driver_memory(&self, address: usize) -> bool {
        matches!(self.queue.context.is_usm(address), Ok(true))
    }

    fn prefetch(&self, address: usize, size: usize) -> Result<()> {
        // The hint has no event, so a barrier tells when the list is done with it.
        // SAFETY: `add` holds the list, and the driver checks the range.
        self.add(|list, links| unsafe {
            let _ = call!(zeCommandListAppendMemoryPrefetch(
                list,
                address as *const c_void,
                size
            ));
            append!(zeCommandListAppendBarrier(list), links)
        })
    }

    /// The advice is a `ze_memory_advice_t`.
    fn advise(&self, address: usize, size: usize, advice: i32) -> Result<()> {
        let (device, at) = (self.queue.device.raw(), address as *const c_void);
        // SAFETY: as for `prefetch`.
        self.add(|list, links| unsafe {
            let _ = call!(zeCommandListAppendMemAdvise(
                list,
                device,
                at,
                size,
                advice as u32
            ));
            append!(zeCommandListAppendBarrier(list), links)
        })
    }

    fn add_native_work(&self, work: &mut dyn FnMut() -> Result<()>) -> Result<()> {
        self.native_lists.add_work(&self.queue, work)
    }

    fn record_event(&self, timed: bool) -> Result<Arc<dyn backend::NativeEvent>> {
        let timing = timed.then(|| self.clock.start());
        let event = if timed {
            let extras = Extras {
                timing: timing.clone(),
                ..Extras::default()
            };
            // SAFETY: the event has a slot for the time, in host memory of this context.
            self.queue.add(extras, |list, links| unsafe {
                append!(
                    zeCommandListAppendWriteGlobalTimestamp(list, links.0.timestamp()),
                    links
                )
            })
        } else {
            (self.queue.last()).map_or_else(|| self.queue.add_barrier(None), Ok)
        }?;
        let queue = Arc::downgrade(&self.queue);
        Ok(Arc::new(NativeEvent {
            event,
            queue,
            timing,
        }))
    }

    fn wait_for_event(&self, event: &Arc<dyn backend::NativeEvent>) -> Result<()> {
        let NativeEvent { event, queue, .. } = own(&**event);
        self.queue.follow(event, queue)
    }

    fn finish(&self) -> Result<()> {
        self.queue.finish()
    }
}
