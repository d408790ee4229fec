//! One GPU's access to the memory of another.
//!
//! The driver copies between any two GPUs, but it goes through the host unless peer access is
//! enabled. So the first such copy enables it for good, whatever the application asks for kernels.

use super::api::*;
use super::device::{Device, Gpu, several_are_open};
use crate::backend::Copy2d;
use crate::base::abi::PeerAccess;
use crate::base::error::Result;
use parking_lot::Mutex;
use std::collections::HashMap;
use std::ffi::c_int;

/// For each GPU that this one has copied to or from, whether peer access could be enabled.
#[derive(Default)]
pub struct Peers(Mutex<HashMap<c_int, bool>>);

impl Device {
    pub fn reaches(self, peer: Self, access: PeerAccess) -> Result<bool> {
        let (mut answer, atomics) = (0, P2P_NATIVE_ATOMIC_SUPPORTED);
        // SAFETY: the output is valid.
        unsafe {
            call!(cuDeviceCanAccessPeer(&mut answer, self.id, peer.id))?;
            if answer != 0 && access == PeerAccess::Atomic {
                call!(cuDeviceGetP2PAttribute(
                    &mut answer,
                    atomics,
                    self.id,
                    peer.id
                ))?;
            }
        }
        Ok(answer != 0)
    }
}

impl Gpu {
    pub fn set_peer_access(&self, peer: Device, enabled: bool) -> Result<()> {
        let for_copies = self.peers.0.lock();
        match for_copies.get(&peer.id) {
            Some(true) => Ok(()),
            _ => self.tell_driver(peer, enabled),
        }
    }

    /// Enables peer access to the other GPUs that the copy involves. Where that fails, the copy
    /// still works. This GPU's context must be current.
    pub fn open_route(&self, copy: &Copy2d) {
        if !several_are_open() {
            return;
        }
        let owners = [copy.source, copy.destination]
            .into_iter()
            .filter_map(owner_of);
        for peer in owners.filter(|owner| owner.id != self.device.id) {
            self.peers.0.lock().entry(peer.id).or_insert_with(|| {
                matches!(self.device.reaches(peer, PeerAccess::Plain), Ok(true))
                    && self.tell_driver(peer, true).is_ok()
            });
        }
    }

    /// The application's own CUDA code shares the contexts, and may have made the change already.
    fn tell_driver(&self, peer: Device, enabled: bool) -> Result<()> {
        let (peer, _current, api) = (peer.open()?.context.0, self.enter()?, api()?);
        // SAFETY: a context is current, and the peer's is never released.
        let (function, status) = unsafe {
            match enabled {
                true => (
                    "cuCtxEnablePeerAccess",
                    (api.cuCtxEnablePeerAccess)(peer, 0),
                ),
                false => ("cuCtxDisablePeerAccess", (api.cuCtxDisablePeerAccess)(peer)),
            }
        };
        match status {
            ERROR_PEER_ACCESS_ALREADY_ENABLED | ERROR_PEER_ACCESS_NOT_ENABLED => Ok(()),
            _ => check(function, status),
        }
    }
}

/// The GPU whose memory holds the address, or `None` for host memory.
fn owner_of(address: usize) -> Option<Device> {
    let ask = |attribute| {
        let mut answer = 0;
        // SAFETY: both attributes are 4 bytes, and the query takes any address.
        let status =
            unsafe { (api().ok()?.cuPointerGetAttribute)(&mut answer, attribute, address) };
        (status == 0).then_some(answer)
    };
    ask(POINTER_MEMORY_TYPE).filter(|kind| *kind == MEMORYTYPE_DEVICE)?;
    Device::new(ask(POINTER_DEVICE_ORDINAL)? as c_int).ok()
}
