//! A use of a buffer: by commands, or by the host for as long as the accessor lives.

use super::{Buffer, Claimant, Request};
use crate::base::abi::AccessMode;
use crate::base::error::Result;
use crate::base::reserve;
use crate::base::tag::{Kind, Tag};
use crate::command::Command;
use crate::ensure;
use crate::memory::storage::Storage;
use crate::platform::{Context, Device};
use crate::scheduler::{self, Actor, Event, Events, Holder, Pending, Stage};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

#[repr(C)]
pub struct Accessor {
    tag: Tag,
    pub storage: Arc<Storage>,
    pub range: Range<usize>,
    pub mode: AccessMode,
    /// It is on the host even in a host task that works on the device's memory.
    pub for_host_task: bool,
    pub address: AtomicUsize,
    /// A host accessor keeps its buffer, whose end would wait for it.
    host: Option<Box<(HostHold, Arc<Buffer>)>>,
}

impl Accessor {
    #[inline]
    pub fn new(buffer: &Buffer, mode: AccessMode, for_host_task: bool) -> Self {
        if mode != AccessMode::Read {
            buffer.storage.written.store(true, Ordering::Relaxed);
        }
        Self {
            tag: Tag::new(Kind::Accessor),
            storage: buffer.storage.clone(),
            range: buffer.range.clone(),
            mode,
            for_host_task,
            address: AtomicUsize::new(0),
            host: None,
        }
    }

    pub fn on_host(buffer: &Arc<Buffer>, mode: AccessMode) -> Result<Self> {
        reserve::check()?;
        let hold = HostHold::acquire(&buffer.storage, buffer.range.clone(), mode)?;
        Ok(Self {
            address: AtomicUsize::new(hold.address),
            host: Some(Box::new((hold, buffer.clone()))),
            ..Self::new(buffer, mode, false)
        })
    }

    /// Its use by a command on this device.
    #[inline]
    pub fn request<'a>(
        &'a self,
        context: &'a Arc<Context>,
        device: &'a Arc<Device>,
    ) -> Request<'a> {
        Request {
            storage: &self.storage,
            range: self.range.clone(),
            mode: self.mode,
            device: Some((context, device)),
        }
    }

    #[inline]
    pub fn has_mutex(&self) -> bool {
        self.storage.mutex.get().is_some()
    }

    pub fn is_on_host(&self) -> bool {
        self.host.is_some()
    }

    pub fn address(&self) -> Result<usize> {
        let address = self.address.load(Ordering::Acquire);
        ensure!(
            address != 0,
            Accessor,
            "the accessor has no address here; use it in the kernel or host task of the command \
             group that requires it, or make a host_accessor"
        );
        Ok(address)
    }
}

/// The host's access to a buffer. Commands that conflict with it wait until it is dropped.
pub struct HostHold {
    pub address: usize,
    event: Arc<Event>,
    /// What later commands must still wait for, though this hold did not.
    inherited: Events,
}

impl HostHold {
    pub fn acquire(storage: &Storage, range: Range<usize>, mode: AccessMode) -> Result<Self> {
        Self::claim(Request {
            storage,
            range,
            mode,
            device: None,
        })
    }

    /// Returns once the request's place is current, and keeps later commands back.
    pub fn claim(request: Request<'_>) -> Result<Self> {
        let actor = Actor::current();
        let event = Event::held(None);
        let mut detail = event.detail.lock();
        (detail.holder, detail.maker) = (Holder::HostAccessor(actor), Some(actor));
        drop(detail);
        let (mut waits, mut transfers) = (Events::new(), Vec::<Box<Pending>>::new());
        let claimant = Claimant {
            event: &event,
            streams: None,
            waits: &mut waits,
            transfers: &mut transfers,
        };
        let claimed = super::claim(&[request], claimant);
        // With several transfers, a wait for one's source would keep the others from starting.
        if let [only] = &transfers[..] {
            only.wait_for_devices();
        }
        scheduler::start(transfers);
        let hold = Self {
            address: claimed?[0],
            event,
            inherited: Events::new(),
        };
        hold.wait_for(waits, actor)
    }

    fn wait_for(mut self, waits: Events, actor: Actor) -> Result<Self> {
        let mut outcome = Ok(());
        for wait in &waits {
            // The thread's own host accessors share its memory, and it orders its uses of them.
            let own = wait.detail.lock().maker == Some(actor);
            if own && wait.stage() == Stage::Held {
                self.inherited.push(wait.clone());
                continue;
            }
            wait.wait_while_held();
            // Only one fault can come back from the call, so any others are asynchronous.
            if outcome.is_ok() && wait.failure().is_none() {
                outcome = wait.wait();
            } else {
                wait.wait_on_behalf();
            }
        }
        if outcome.is_ok()
            && let Some(failed) = self.event.failed_dependency(&waits)
        {
            outcome = failed.wait();
        }
        outcome.map(|()| self)
    }
}

impl Drop for HostHold {
    fn drop(&mut self) {
        let (event, waits) = (self.event.clone(), std::mem::take(&mut self.inherited));
        scheduler::start([Pending::new(event, waits, Command::Join)]);
    }
}
