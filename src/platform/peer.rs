//! One device's access to the device memory of another.

use super::Device;
use crate::base::abi::PeerAccess;
use crate::base::error::Result;
use crate::ensure;
use parking_lot::Mutex;
use std::collections::BTreeSet;
use std::ptr;
use std::sync::Arc;

/// The addresses of each device and peer for which access is enabled. Devices are never dropped.
static ENABLED: Mutex<BTreeSet<[usize; 2]>> = Mutex::new(BTreeSet::new());

impl Device {
    pub fn can_access_peer(&self, peer: &Self, access: PeerAccess) -> Result<bool> {
        let may_be_peers = !ptr::eq(self, peer) && Arc::ptr_eq(&self.platform, &peer.platform);
        Ok(may_be_peers && self.backend.can_access_peer(&*peer.backend, access)?)
    }

    pub fn enable_peer_access(&self, peer: &Self) -> Result<()> {
        ensure!(
            self.can_access_peer(peer, PeerAccess::Plain)?,
            FeatureNotSupported,
            "{self} cannot access {peer} as a peer; ask ext_oneapi_can_access_peer first"
        );
        let (pair, mut enabled) = (self.paired_with(peer), ENABLED.lock());
        ensure!(
            !enabled.contains(&pair),
            Invalid,
            "peer access from {self} to {peer} is enabled already"
        );
        self.backend.set_peer_access(&*peer.backend, true)?;
        enabled.insert(pair);
        Ok(())
    }

    pub fn disable_peer_access(&self, peer: &Self) -> Result<()> {
        let (pair, mut enabled) = (self.paired_with(peer), ENABLED.lock());
        ensure!(
            enabled.contains(&pair),
            Invalid,
            "peer access from {self} to {peer} is not enabled"
        );
        self.backend.set_peer_access(&*peer.backend, false)?;
        enabled.remove(&pair);
        Ok(())
    }

    fn paired_with(&self, peer: &Self) -> [usize; 2] {
        [self, peer].map(|device| ptr::from_ref(device).addr())
    }
}
