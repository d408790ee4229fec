//! What the driver, its extensions and Sysman say of a device's hardware.

use super::api::*;
use super::device::Device;
use crate::backend::shared::hardware::{INTEL, host_processor, identifier, intel_gpu, known};
use crate::backend::shared::those;
use crate::base::abi::HardwareInfo;
use crate::base::error::Result;
use std::ffi::c_void;

/// Sysman takes a device's handle only if the driver started with this variable set.
pub fn has_sysman() -> bool {
    std::env::var("ZES_ENABLE_SYSMAN").as_deref() == Ok("1")
}

pub fn ask(device: &Device, key: HardwareInfo) -> Option<Vec<u64>> {
    use HardwareInfo::*;
    let general = &device.0.general;
    let is_intel_gpu = general.type_ == ZE_DEVICE_TYPE_GPU && u64::from(general.vendorId) == INTEL;
    let number =
        |extension, stype| Some(extended::<NumberProperty>(device, extension, stype)?.value);
    // The other numbers also count the parts of a chip that are switched off.
    let eus = || {
        let counted = number("ZE_extension_eu_count", ZE_STRUCTURE_TYPE_EU_COUNT_EXT);
        (counted.filter(|&count| count != 0)).unwrap_or(device.0.limits.compute_units as u32)
    };
    let luid = || {
        let stype = ZE_STRUCTURE_TYPE_DEVICE_LUID_EXT_PROPERTIES;
        extended::<LuidProperties>(device, "ZE_extension_device_luid", stype)
    };
    match key {
        Architecture if general.type_ == ZE_DEVICE_TYPE_CPU => host_processor(),
        PciAddress => pci_address(device).ok(),
        Uuid => identifier(&general.uuid.id),
        DeviceId => known(general.deviceId),
        Luid => identifier(&luid()?.luid),
        NodeMask => known(luid()?.nodeMask),
        MemoryClockRate => known(memories(device)?.iter().map(|it| it.0.maxClockRate).min()?),
        MemoryBusWidth => known(memories(device)?.iter().map(|it| it.0.maxBusWidth).min()?),
        MemoryBandwidth => known(memories(device)?.iter().map(bandwidth).sum::<u64>()),
        ThrottleReasons => throttle_reasons(device),
        FanSpeed => fan_speed(device),
        PowerLimits => power_limits(device),
        _ if !is_intel_gpu => None,
        Architecture => {
            let stype = ZE_STRUCTURE_TYPE_DEVICE_IP_VERSION_EXT;
            Some(intel_gpu(
                number("ZE_extension_device_ip_version", stype).unwrap_or(0),
            ))
        }
        ComputeUnits => known(eus().checked_div(general.numEUsPerSubslice)?),
        EuCount => known(eus()),
        EuSimdWidth => known(general.physicalEUSimdWidth),
        Slices => known(general.numSlices),
        SubslicesPerSlice => known(general.numSubslicesPerSlice),
        EusPerSubslice => known(general.numEUsPerSubslice),
        ThreadsPerEu => known(general.numThreadsPerEU),
    }
}

/// The structure that an extension adds to the device's properties. `stype` is that of `T`.
fn extended<T: Default + Copy>(
    device: &Device,
    extension: &str,
    stype: ze_structure_type_t,
) -> Option<T> {
    device.0.driver.has_extension(extension).then_some(())?;
    let mut answer: T = blank(stype);
    let mut general = ze_device_properties_t {
        pNext: (&raw mut answer).cast(),
        ..blank(ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES)
    };
    // SAFETY: the device is alive, and both outputs say which structures they are.
    unsafe { call!(zeDeviceGetProperties(device.raw(), &mut general)) }.ok()?;
    Some(answer)
}

fn pci_address(device: &Device) -> Result<Vec<u64>> {
    let pci: PciProperties = properties!(
        zeDevicePciGetPropertiesExt(device.raw()),
        ZE_STRUCTURE_TYPE_PCI_EXT_PROPERTIES
    );
    Ok(pci.address.map(u64::from).into())
}

type Memory = (ze_device_memory_properties_t, MemoryExtProperties);

fn memories(device: &Device) -> Option<Vec<Memory>> {
    // SAFETY: each call below passes null, or room for `count` items that say what they are.
    let ask = |count: &mut u32, items| unsafe {
        call!(zeDeviceGetMemoryProperties(device.raw(), count, items)).ok()
    };
    let mut count = 0;
    ask(&mut count, std::ptr::null_mut())?;
    let mut extras: Vec<MemoryExtProperties> =
        vec![blank(ZE_STRUCTURE_TYPE_DEVICE_MEMORY_EXT_PROPERTIES); count as usize];
    let mut items: Vec<ze_device_memory_properties_t> =
        vec![blank(ZE_STRUCTURE_TYPE_DEVICE_MEMORY_PROPERTIES); count as usize];
    if (device.0.driver).has_extension("ZE_extension_device_memory_properties") {
        for (item, extra) in items.iter_mut().zip(&mut extras) {
            item.pNext = std::ptr::from_mut(extra).cast();
        }
    }
    if count > 0 {
        ask(&mut count, items.as_mut_ptr())?;
    }
    Some(items.into_iter().zip(extras).take(count as usize).collect())
}

/// In bytes a second, or 0 if it is unknown.
fn bandwidth((memory, extra): &Memory) -> u64 {
    let per_second = match extra.bandwidthUnit {
        ZE_BANDWIDTH_UNIT_BYTES_PER_NANOSEC => 1_000_000_000,
        ZE_BANDWIDTH_UNIT_BYTES_PER_CLOCK => u64::from(memory.maxClockRate) * 1_000_000,
        _ => 0,
    };
    per_second.saturating_mul(extra.readBandwidth.max(extra.writeBandwidth).into())
}

/// The Sysman components that a function lists, unless there are none.
macro_rules! components {
    ($function:ident($device:expr)) => {{
        has_sysman().then_some(())?;
        // SAFETY: `list` passes room for `count` items.
        let found = list(std::ptr::null_mut::<c_void>(), |count, items| unsafe {
            call!($function($device.raw(), count, items))
        });
        found.ok().filter(|found| !found.is_empty())?
    }};
}

fn throttle_reasons(device: &Device) -> Option<Vec<u64>> {
    let flags_of = |domain| -> Result<u32> {
        let state: FrequencyState =
            properties!(zesFrequencyGetState(domain), ZES_STRUCTURE_TYPE_FREQ_STATE);
        Ok(state.throttleReasons)
    };
    let domains = components!(zesDeviceEnumFrequencyDomains(device));
    let answers = domains
        .into_iter()
        .filter_map(|domain| flags_of(domain).ok());
    let flags = answers.reduce(|all, more| all | more)?;
    // Sysman has two power caps, for the average and for bursts. The rest are in SYCL's order.
    let masks = [0b11, 1 << 2, 1 << 3, 1 << 4, 1 << 5, 1 << 6, u32::MAX << 7];
    Some(those(
        masks.map(|mask| flags & mask != 0).into_iter().zip(0..),
    ))
}

fn fan_speed(device: &Device) -> Option<Vec<u64>> {
    let speed_of = |fan| {
        let mut speed = -1;
        // SAFETY: the output is valid, and the fan lives as long as its device.
        unsafe { call!(zesFanGetState(fan, ZES_FAN_SPEED_UNITS_PERCENT, &mut speed)) }.ok()?;
        Some(speed)
    };
    let fans = components!(zesDeviceEnumFans(device));
    Some(vec![signed(fans.into_iter().filter_map(speed_of).max()?)])
}

fn power_limits(device: &Device) -> Option<Vec<u64>> {
    let describe = |domain| -> Result<PowerProperties> {
        Ok(properties!(
            zesPowerGetProperties(domain),
            ZES_STRUCTURE_TYPE_POWER_PROPERTIES
        ))
    };
    let domains = components!(zesDeviceEnumPowerDomains(device));
    let mut described = domains
        .into_iter()
        .filter_map(|domain| describe(domain).ok());
    let whole = described.find(|power| power.onSubdevice == 0)?;
    Some(vec![signed(whole.minLimit), signed(whole.maxLimit)])
}

fn signed(number: i32) -> u64 {
    i64::from(number).cast_unsigned()
}
