//! What the driver says of a GPU's hardware.

use super::api::*;
use super::device::Device;
use crate::backend::shared::hardware::{NVIDIA, identifier, known, nvidia_gpu};
use crate::base::abi::HardwareInfo;

pub fn ask(device: Device, key: HardwareInfo) -> Option<Vec<u64>> {
    GUARD.check().ok()?;
    let get = |attribute| u64::from(device.get(attribute) as u32);
    let kilohertz = || get(Attribute::MemoryClockRate);
    let bits = || get(Attribute::GlobalMemoryBusWidth);
    let address = || {
        [
            Attribute::PciDomainId,
            Attribute::PciBusId,
            Attribute::PciDeviceId,
        ]
        .map(get)
    };
    match key {
        HardwareInfo::Architecture => Some(nvidia_gpu(
            get(Attribute::ComputeCapabilityMajor),
            get(Attribute::ComputeCapabilityMinor),
        )),
        // A GPU is always the first function of its slot.
        HardwareInfo::PciAddress => Some([&address()[..], &[0]].concat()),
        HardwareInfo::Uuid => {
            let mut uuid = [0; 16];
            // SAFETY: the output has the size of a `CUuuid`.
            unsafe { call!(cuDeviceGetUuid_v2(&mut uuid, device.id)) }.ok()?;
            identifier(&uuid)
        }
        // From CUDA 12.8 on, the driver gives the device's id and the vendor's in one word.
        HardwareInfo::DeviceId => match get(Attribute::GpuPciDeviceId) {
            0 => known(id_in_sysfs(address())?),
            both if both & 0xffff == NVIDIA => known(both >> 16),
            both => known(both & 0xffff),
        },
        HardwareInfo::MemoryClockRate => known(kilohertz() / 1000),
        HardwareInfo::MemoryBusWidth => known(bits()),
        // Data moves on both edges of the clock.
        HardwareInfo::MemoryBandwidth => known(2 * kilohertz() * 1000 * (bits() / 8)),
        _ => None,
    }
}

fn id_in_sysfs([domain, bus, slot]: [u64; 3]) -> Option<u64> {
    let read = |name| {
        let path = format!("/sys/bus/pci/devices/{domain:04x}:{bus:02x}:{slot:02x}.0/{name}");
        let text = std::fs::read_to_string(path).ok()?;
        u64::from_str_radix(text.trim().strip_prefix("0x")?, 16).ok()
    };
    // In a container or a virtual machine, another device may have that address.
    read("device").filter(|_| read("vendor") == Some(NVIDIA))
}
