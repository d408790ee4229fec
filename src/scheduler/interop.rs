//! Sharing events with code that uses a backend's native API.

use super::{Event, Events, Pending, pool};
use crate::backend::{Counted, Object, Owner};
use crate::base::abi::BackendKind;
use crate::base::error::Result;
use crate::base::foreign::Foreign;
use crate::command::Command;
use crate::platform::Context;
use crate::process::exit;
use std::sync::Arc;

/// The native events that an event was made from.
pub(super) struct ImportedEvents {
    natives: Vec<usize>,
    _owner: Owner,
}

impl Event {
    /// Waits while the command is held on the host, since it has no native event until then.
    pub fn natives(self: &Arc<Self>, backend: BackendKind) -> Result<Vec<usize>> {
        let Some(streams) = &self.streams else {
            return Ok(Vec::new());
        };
        let interop = streams.device.platform.interop(backend)?;
        if let Some(imported) = &self.detail.lock().imported {
            return Ok(imported.natives.clone());
        }
        self.wait_while_held();
        let stream = self.stream().unwrap_or(&streams.first);
        interop.natives(Object::Event(&*stream.native_event(self)?))
    }

    /// # Safety
    /// Each of `natives` is a valid event of `backend`. Unless that API counts references, it stays
    /// valid until `owner` is dropped.
    pub unsafe fn import(
        backend: BackendKind,
        natives: &[usize],
        owner: Foreign,
        context: &Context,
    ) -> Result<Arc<Self>> {
        let platform = context.platform().clone();
        platform.interop(backend)?;
        let imported = Arc::new(ImportedEvents {
            natives: natives.to_vec(),
            // SAFETY: the caller vouches for the handles, and `interop` has checked the backend.
            _owner: unsafe { context.keep(Counted::Event, natives, owner) }?,
        });
        let streams = super::transfer_streams(context, &context.devices[0])?;
        let event = Self::held(Some(streams));
        event.detail.lock().imported = Some(imported.clone());
        let own = event.clone();
        let wait = Command::host(move |_| {
            let interop = platform.interop(backend)?;
            imported.natives.iter().try_for_each(|&native| {
                // SAFETY: the caller vouched for the events, and `imported` keeps them.
                let wait = || unsafe { interop.wait_for_event(native) };
                // SAFETY: as above.
                match unsafe { interop.may_need_signal(native) }? {
                    true => {
                        pool::awaiting_signal(&own, || wait().inspect_err(|_| stay_if_exiting()))
                    }
                    false => wait(),
                }
            })
        });
        super::start([Pending::new(event.clone(), Events::new(), wait)]);
        Ok(event)
    }
}

/// A driver that shuts down may fail the events that were never signalled. Their commands must not
/// take that as a reason to start.
fn stay_if_exiting() {
    while exit::has_begun() {
        std::thread::park();
    }
}
