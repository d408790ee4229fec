//! Queries about the hardware. They are written by hand, since some are newer than the headers
//! that the other bindings come from, and others are passed only through `pNext`.

use crate::types::*;
use std::ffi::c_void;

pub const ZE_STRUCTURE_TYPE_DEVICE_IP_VERSION_EXT: ze_structure_type_t = 0x1000f;
pub const ZE_BANDWIDTH_UNIT_BYTES_PER_NANOSEC: u32 = 1;
pub const ZE_BANDWIDTH_UNIT_BYTES_PER_CLOCK: u32 = 2;
pub const ZES_FAN_SPEED_UNITS_PERCENT: u32 = 1;

/// A function that fills in a structure.
pub type Query<Handle, T> = Option<unsafe extern "C" fn(Handle, *mut T) -> ze_result_t>;
/// A function that lists a device's fans, frequency domains or power domains.
pub type EnumComponents =
    Option<unsafe extern "C" fn(ze_device_handle_t, *mut u32, *mut *mut c_void) -> ze_result_t>;
pub type FanGetState =
    Option<unsafe extern "C" fn(*mut c_void, units: u32, speed: *mut i32) -> ze_result_t>;

/// `ze_device_ip_version_ext_t` and `ze_eu_count_ext_t`, which have the same layout.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct NumberProperty {
    pub stype: ze_structure_type_t,
    pub pNext: *mut c_void,
    pub value: u32,
}

/// `ze_device_luid_ext_properties_t`
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct LuidProperties {
    pub stype: ze_structure_type_t,
    pub pNext: *mut c_void,
    pub luid: [u8; 8],
    pub nodeMask: u32,
}

/// `ze_pci_ext_properties_t`
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct PciProperties {
    pub stype: ze_structure_type_t,
    pub pNext: *mut c_void,
    /// Domain, bus, device and function.
    pub address: [u32; 4],
    pub genVersion: i32,
    pub width: i32,
    pub maxBandwidth: i64,
}

/// `ze_device_memory_ext_properties_t`
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct MemoryExtProperties {
    pub stype: ze_structure_type_t,
    pub pNext: *mut c_void,
    pub type_: u32,
    pub physicalSize: u64,
    pub readBandwidth: u32,
    pub writeBandwidth: u32,
    pub bandwidthUnit: u32,
}

/// `zes_freq_state_t`
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct FrequencyState {
    pub stype: zes_structure_type_t,
    pub pNext: *mut c_void,
    pub currentVoltage: f64,
    pub request: f64,
    pub tdp: f64,
    pub efficient: f64,
    pub actual: f64,
    pub throttleReasons: u32,
}

/// `zes_power_properties_t`
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct PowerProperties {
    pub stype: zes_structure_type_t,
    pub pNext: *mut c_void,
    pub onSubdevice: u8,
    pub subdeviceId: u32,
    pub canControl: u8,
    pub isEnergyThresholdSupported: u8,
    pub defaultLimit: i32,
    pub minLimit: i32,
    pub maxLimit: i32,
}
