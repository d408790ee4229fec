//! Facts about a device's hardware, and the aspects that say which of them it can tell.
//!
//! Nothing here is asked until a program wants it, so these queries do not slow its start.

use super::Device;
use crate::base::abi::{ArchitectureFamily, Aspect, HardwareInfo};
use crate::base::error::Result;
use crate::error;
use heck::ToSnakeCase;

const ASPECTS: [(Aspect, HardwareInfo); 17] = [
    (Aspect::ExtIntelPciAddress, HardwareInfo::PciAddress),
    (Aspect::ExtIntelGpuEuCount, HardwareInfo::EuCount),
    (Aspect::ExtIntelGpuEuSimdWidth, HardwareInfo::EuSimdWidth),
    (Aspect::ExtIntelGpuSlices, HardwareInfo::Slices),
    (
        Aspect::ExtIntelGpuSubslicesPerSlice,
        HardwareInfo::SubslicesPerSlice,
    ),
    (
        Aspect::ExtIntelGpuEuCountPerSubslice,
        HardwareInfo::EusPerSubslice,
    ),
    (
        Aspect::ExtIntelGpuHwThreadsPerEu,
        HardwareInfo::ThreadsPerEu,
    ),
    (
        Aspect::ExtIntelMaxMemBandwidth,
        HardwareInfo::MemoryBandwidth,
    ),
    (Aspect::ExtIntelDeviceInfoUuid, HardwareInfo::Uuid),
    (Aspect::ExtIntelDeviceId, HardwareInfo::DeviceId),
    (
        Aspect::ExtIntelMemoryClockRate,
        HardwareInfo::MemoryClockRate,
    ),
    (Aspect::ExtIntelMemoryBusWidth, HardwareInfo::MemoryBusWidth),
    (
        Aspect::ExtIntelCurrentClockThrottleReasons,
        HardwareInfo::ThrottleReasons,
    ),
    (Aspect::ExtIntelFanSpeed, HardwareInfo::FanSpeed),
    (Aspect::ExtIntelPowerLimits, HardwareInfo::PowerLimits),
    (Aspect::ExtIntelDeviceInfoLuid, HardwareInfo::Luid),
    (Aspect::ExtIntelDeviceInfoNodeMask, HardwareInfo::NodeMask),
];

impl Device {
    pub fn hardware(&self, key: HardwareInfo) -> Result<Vec<u64>> {
        if let Some(answer) = self.backend.hardware(key) {
            return Ok(answer);
        }
        match ASPECTS.iter().find(|(_, query)| *query == key) {
            Some((aspect, _)) => Err(error!(
                FeatureNotSupported,
                "the driver of {self} cannot answer this query; check for aspect::{} first",
                format!("{aspect:?}").to_snake_case()
            )),
            None if key == HardwareInfo::Architecture => {
                Ok(vec![ArchitectureFamily::Unknown as u64, 0])
            }
            None => Ok(vec![self.limits.compute_units.max(1) as u64]),
        }
    }

    /// Whether the aspect is that of a query, which the device answers.
    pub(super) fn answers_for(&self, aspect: Aspect) -> bool {
        (ASPECTS.iter()).any(|&(own, key)| own == aspect && self.backend.hardware(key).is_some())
    }

    pub(super) fn hardware_aspects(&self) -> impl Iterator<Item = u64> {
        let answered = ASPECTS
            .iter()
            .filter(|(_, key)| self.backend.hardware(*key).is_some());
        answered.map(|(aspect, _)| *aspect as u64)
    }
}
