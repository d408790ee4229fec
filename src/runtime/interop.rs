//! Sharing objects with code that uses a backend's native API.

use super::event::{Event, Events};
use super::graph::{self, Node, Work};
use super::lane::Lane;
use super::memory::Block;
use super::{Accessor, AsyncHandler, Buffer, Context, Device, Platform};
use super::{Queue, QueueOptions, catalog};
use crate::abi::{BackendKind, PlatformInfo};
use crate::backend::{Counted, HostSide, Interop, Object, Owner};
use crate::error::Result;
use crate::foreign::Foreign;
use crate::{ensure, error};
use parking_lot::Mutex;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// A reference to a native object, where its API counts them.
struct Kept {
    platform: Arc<Platform>,
    kind: Counted,
    native: usize,
}

/// The native events that an event was made from.
pub(super) struct ImportedEvents {
    natives: Vec<usize>,
    _owner: Owner,
}

/// The native memory that a buffer was made from.
pub(super) struct ImportedMemory {
    native: usize,
    owner: Owner,
    /// Last, since memory is freed in its context.
    context: Arc<Context>,
}

/// What a lane has lent to the application.
#[derive(Default)]
pub(super) struct Loans {
    /// The application has its native queue, and may have added work that has no ticket.
    queue: AtomicBool,
    /// Memory objects of the host tasks that are running, by the address of their accessor.
    views: Mutex<Vec<(usize, Kept)>>,
}

impl Kept {
    fn retain(platform: &Arc<Platform>, kind: Counted, native: usize) -> Result<Self> {
        platform.interop(platform.kind)?.retain(kind, native)?;
        let platform = platform.clone();
        Ok(Self {
            platform,
            kind,
            native,
        })
    }
}

impl Drop for Kept {
    fn drop(&mut self) {
        if let Some(interop) = self.platform.backend.interop() {
            interop.release(self.kind, self.native);
        }
    }
}

impl Loans {
    #[inline]
    pub fn has_lent_queue(&self) -> bool {
        self.queue.load(Ordering::Relaxed)
    }
}

impl Platform {
    /// Fails unless it is a platform of `backend`, and that has native handles.
    pub fn interop(&self, backend: BackendKind) -> Result<&dyn Interop> {
        let own = self.text(PlatformInfo::BackendName).to_string_lossy();
        ensure!(
            self.kind == backend,
            BackendMismatch,
            "the object belongs to the {own} backend, not to the one asked for; check get_backend() first"
        );
        let none = || {
            error!(
                FeatureNotSupported,
                "the {own} backend has no native handles"
            )
        };
        self.backend.interop().ok_or_else(none)
    }

    fn all_of(backend: BackendKind) -> Result<Vec<Arc<Self>>> {
        let platforms = catalog::get()?.platforms_of(|each| each.kind() == backend);
        let platforms: Vec<_> = platforms.cloned().collect();
        ensure!(
            !platforms.is_empty(),
            Invalid,
            "the backend asked for has no device; oxsycl-ls --verbose says why"
        );
        Ok(platforms)
    }

    pub fn import(backend: BackendKind, native: usize) -> Result<Arc<Self>> {
        for platform in Self::all_of(backend)? {
            if platform.interop(backend)?.natives(Object::Platform)? == [native] {
                return Ok(platform);
            }
        }
        Err(not_listed("platform", native))
    }
}

fn not_listed(what: &str, native: usize) -> error::Error {
    error!(
        Invalid,
        "the native {what} {native:#x} is none of those that oxsycl-ls lists; it may be a \
         sub-device, or hidden by ONEAPI_DEVICE_SELECTOR"
    )
}

impl Device {
    pub fn natives(&self, backend: BackendKind) -> Result<Vec<usize>> {
        self.platform
            .interop(backend)?
            .natives(Object::Device(&*self.backend))
    }

    pub fn import(backend: BackendKind, native: usize) -> Result<Arc<Self>> {
        for device in Platform::all_of(backend)?
            .iter()
            .flat_map(|each| each.devices())
        {
            if device.natives(backend)? == [native] {
                return Ok(device.clone());
            }
        }
        Err(not_listed("device", native))
    }
}

impl Context {
    pub fn platform(&self) -> &Arc<Platform> {
        &self.devices[0].platform
    }

    /// Keeps the application's handles alive: by a reference to each, or else through `owner`.
    pub fn keep(&self, kind: Counted, natives: &[usize], owner: Foreign) -> Result<Owner> {
        ensure!(
            !natives.contains(&0),
            Invalid,
            "the native {kind:?} handle is null"
        );
        let keep = |&native| Kept::retain(self.platform(), kind, native);
        let kept = natives.iter().map(keep).collect::<Result<Vec<_>>>()?;
        Ok(Arc::new((kept, owner)))
    }

    /// `given` are its devices, for a native API that cannot tell them.
    pub fn import(
        backend: BackendKind,
        native: usize,
        owner: Foreign,
        given: Vec<Arc<Device>>,
        handler: Option<AsyncHandler>,
    ) -> Result<Arc<Self>> {
        let known = Platform::all_of(backend)?[0]
            .interop(backend)?
            .devices_of(native)?;
        let devices = match known.is_empty() {
            true => Ok(given),
            false => known
                .iter()
                .map(|&id| Device::import(backend, id))
                .collect(),
        };
        Self::made_by(devices?, handler, |platform, devices| {
            platform
                .interop(backend)?
                .import_context(native, devices, owner)
        })
    }
}

impl Queue {
    pub fn natives(&self, backend: BackendKind) -> Result<Vec<usize>> {
        let interop = self.context.platform().interop(backend)?;
        self.lane.loans.queue.store(true, Ordering::Relaxed);
        interop.natives(Object::Stream(&*self.lane.stream))
    }

    /// What the native queue says of itself overrides `device` and `options`.
    pub fn import(
        backend: BackendKind,
        native: usize,
        owner: Foreign,
        context: &Arc<Context>,
        device: Arc<Device>,
        mut options: QueueOptions,
    ) -> Result<Arc<Self>> {
        let interop = context.platform().interop(backend)?;
        let facts = interop.describe_queue(&*context.backend, native)?;
        let device = facts
            .device
            .map_or(Ok(device), |id| Device::import(backend, id))?;
        context.position(&device)?;
        options.in_order = facts.in_order.unwrap_or(options.in_order);
        options.profiling = facts.timed.unwrap_or(options.profiling);
        options.stream =
            Some(interop.import_queue(&*context.backend, &*device.backend, native, owner)?);
        let queue = Self::new(context.clone(), &device, options)?;
        queue.natives(backend).map(|_| queue)
    }

    /// What a host task of this queue passes to the native API for an accessor that it required.
    pub fn native_memory(&self, backend: BackendKind, accessor: &Accessor) -> Result<usize> {
        let (platform, address) = (self.context.platform(), accessor.address()?);
        let interop = platform.interop(backend)?;
        ensure!(
            !accessor.for_host_task && !accessor.is_on_host(),
            Invalid,
            "the accessor's data is on the host; use one with target::device"
        );
        let (key, mut views) = (
            std::ptr::from_ref(accessor).addr(),
            self.lane.loans.views.lock(),
        );
        if let Some((_, view)) = views.iter().find(|(owner, _)| *owner == key) {
            return Ok(view.native);
        }
        let size = accessor.range.len().max(1);
        let Some(native) = interop.open_view(&*self.context.backend, address, size)? else {
            return Ok(address);
        };
        let (platform, kind) = (platform.clone(), Counted::Memory);
        views.push((
            key,
            Kept {
                platform,
                kind,
                native,
            },
        ));
        Ok(native)
    }
}

impl Lane {
    /// A host task that works with the native API is done only when its native work is.
    pub(super) fn end_interop_task(&self, required: &[Arc<Accessor>]) -> Result<()> {
        let of_task = |(key, _): &mut (usize, Kept)| {
            required.iter().any(|each| Arc::as_ptr(each).addr() == *key)
        };
        let views: Vec<_> = self.loans.views.lock().extract_if(.., of_task).collect();
        if self.loans.has_lent_queue() {
            self.finish()?;
        }
        let platform = &self.device.platform;
        views.iter().try_for_each(|(_, view)| {
            platform
                .interop(platform.kind)?
                .close_view(&*self.stream, view.native)
        })
    }
}

impl Event {
    /// Waits while the command is held on the host, since it has no native event until then.
    pub fn natives(self: &Arc<Self>, backend: BackendKind) -> Result<Vec<usize>> {
        let Some(lane) = &self.lane else {
            return Ok(Vec::new());
        };
        let interop = lane.device.platform.interop(backend)?;
        if let Some(imported) = &self.detail.lock().imported {
            return Ok(imported.natives.clone());
        }
        self.wait_while_held();
        interop.natives(Object::Marker(&*lane.marker(self)?))
    }

    pub fn import(
        backend: BackendKind,
        natives: &[usize],
        owner: Foreign,
        context: &Context,
    ) -> Result<Arc<Self>> {
        let platform = context.platform().clone();
        platform.interop(backend)?;
        let imported = Arc::new(ImportedEvents {
            natives: natives.to_vec(),
            _owner: context.keep(Counted::Event, natives, owner)?,
        });
        let event = Self::held(Some(context.transfer_lane(&context.devices[0])?));
        event.detail.lock().imported = Some(imported.clone());
        let wait = Work::host(move |_| {
            let interop = platform.interop(backend)?;
            (imported.natives.iter()).try_for_each(|&event| interop.wait_for_event(event))
        });
        graph::start([Node::new(event.clone(), Events::new(), wait, None)]);
        Ok(event)
    }
}

impl Buffer {
    /// The native memory that it was made from, if any, and that memory's platform.
    pub fn origin(&self) -> Option<(&Arc<Platform>, usize)> {
        let imported = self.imported.get()?;
        Some((imported.context.platform(), imported.native))
    }

    /// A buffer with the memory's contents, which are there again when it ends, and its size.
    pub fn import(
        backend: BackendKind,
        native: usize,
        owner: Foreign,
        context: &Arc<Context>,
        available: Option<Arc<Event>>,
    ) -> Result<(Arc<Self>, usize)> {
        let (interop, device) = (context.platform().interop(backend)?, &context.devices[0]);
        let imported = Arc::new(ImportedMemory {
            native,
            owner: context.keep(Counted::Memory, &[native], owner)?,
            context: context.clone(),
        });
        let facts = interop.describe_memory(&*context.backend, &*device.backend, native)?;
        let lane = context.transfer_lane(device)?;
        available.map_or(Ok(()), |event| event.wait())?;
        let buffer = if facts.is_address {
            let block = Block::lent(native, facts.size, imported.owner.clone())?;
            Self::on_device(block, lane, context.clone())
        } else {
            Self::copy_of(imported.clone(), facts.size, lane)?
        };
        buffer.imported.get_or_init(|| imported);
        Ok((buffer, facts.size))
    }

    /// Kernels take addresses, which a memory object does not give.
    fn copy_of(memory: Arc<ImportedMemory>, size: usize, lane: Arc<Lane>) -> Result<Arc<Self>> {
        let copy = move |host| {
            let (ImportedMemory { native, .. }, platform) = (&*memory, &lane.device.platform);
            let interop = platform.interop(platform.kind)?;
            // SAFETY: both the block below and the buffer's final contents have the object's size.
            unsafe { interop.copy_memory(&*lane.stream, *native, host) }
        };
        let contents = Block::on_host(size, 0)?;
        copy(HostSide::Destination(contents.address))?;
        let buffer = Self::owning(contents);
        buffer.set_final_data(Some(Box::new(move |address, _| {
            copy(HostSide::Source(address))
        })));
        Ok(buffer)
    }
}
