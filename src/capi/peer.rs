//! One device's access to the device memory of another.

use super::args::{choice, required};
use super::entry::entry;
use super::handle::{borrow, oxsycl_device, oxsycl_error};

/// Tells whether `device` can be given this access to the device memory of `peer`. `access` is an
/// `oxsycl_peer_access`. A device is never its own peer. Since 1.1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_device_can_access_peer(
    device: *const oxsycl_device,
    peer: *const oxsycl_device,
    access: u32,
    can: Option<&mut bool>,
) -> *mut oxsycl_error {
    entry(|| {
        let (device, peer, can) = (borrow(device)?, borrow(peer)?, required(can, "can")?);
        *can = device.can_access_peer(&peer, choice(access, "oxsycl_peer_access")?)?;
        Ok(())
    })
}

/// Lets the kernels of `device` use the device memory of `peer`, but not the reverse. It fails with
/// `FEATURE_NOT_SUPPORTED` if they cannot, and with `INVALID` if that is enabled already. Since 1.1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_device_enable_peer_access(
    device: *const oxsycl_device,
    peer: *const oxsycl_device,
) -> *mut oxsycl_error {
    entry(|| borrow(device)?.enable_peer_access(&*borrow(peer)?))
}

/// Undoes `oxsycl_device_enable_peer_access`, and fails with `INVALID` if access is not enabled. The
/// kernels that use the peer's memory must have completed. Since 1.1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_device_disable_peer_access(
    device: *const oxsycl_device,
    peer: *const oxsycl_device,
) -> *mut oxsycl_error {
    entry(|| borrow(device)?.disable_peer_access(&*borrow(peer)?))
}
