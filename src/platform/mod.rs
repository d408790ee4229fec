//! Platforms, their devices and contexts, and the memory that a context allocates.

mod block;
mod block_pool;
pub mod catalog;
mod context;
mod device;
mod filter;
mod filter_selector;
mod hardware;
mod interop;
mod peer;
mod pinned;
mod usm;
mod variables;

pub use block::Block;
pub use block_pool::{BlockPool, MemoryCache};
pub use context::{AsyncHandler, Context};
pub use device::Device;
pub use interop::Kept;
pub use pinned::{PinnedSlot, PinnedSlots};
pub use usm::Allocation;
pub use variables::{Variable, Variables};

use crate::backend;
use crate::base::abi::{BackendKind, PlatformInfo};
use crate::base::error::{Result, c_string};
use crate::base::tag::{Kind, Tag};
use parking_lot::Mutex;
use std::ffi::{CStr, CString};
use std::sync::{Arc, OnceLock};

/// A backend's platform, with the devices that the user's filter lets through. It lives as long as
/// the process.
#[repr(C)]
pub struct Platform {
    tag: Tag,
    pub kind: BackendKind,
    pub backend: Arc<dyn backend::Platform>,
    backend_name: String,
    pub devices: OnceLock<Vec<Arc<Device>>>,
    texts: [OnceLock<CString>; PlatformInfo::BackendName as usize + 1],
    default_context: Mutex<Option<Arc<Context>>>,
}

impl Platform {
    pub fn new(owner: &dyn backend::Backend, backend: Arc<dyn backend::Platform>) -> Self {
        Self {
            tag: Tag::new(Kind::Platform),
            kind: owner.kind(),
            backend,
            backend_name: owner.name().to_owned(),
            devices: OnceLock::new(),
            texts: Default::default(),
            default_context: Mutex::new(None),
        }
    }

    pub fn devices(&self) -> &[Arc<Device>] {
        self.devices.get().map_or(&[], Vec::as_slice)
    }

    pub fn text(&self, key: PlatformInfo) -> &CStr {
        self.texts[key as usize].get_or_init(|| match key {
            PlatformInfo::BackendName => c_string(&self.backend_name),
            _ => c_string(&self.backend.info(key)),
        })
    }

    /// The context of all its devices, which queues share unless they are given another.
    pub fn default_context(&self) -> Result<Arc<Context>> {
        let mut slot = self.default_context.lock();
        match &*slot {
            Some(context) => Ok(context.clone()),
            None => Ok(slot
                .insert(Context::new(self.devices().to_vec(), None)?)
                .clone()),
        }
    }
}
