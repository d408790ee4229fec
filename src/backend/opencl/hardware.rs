//! What a driver's extensions say of a device's hardware.

use super::api::*;
use super::device::Device;
use crate::backend::shared::hardware::{
    AMD, INTEL, NVIDIA, amd_gpu, host_processor, identifier, intel_gpu, known, nvidia_gpu,
};
use crate::backend::shared::text;
use crate::base::abi::HardwareInfo;

const INTEL_QUERIES: &str = "cl_intel_device_attribute_query";
const IDENTIFIERS: &str = "cl_khr_device_uuid";

pub fn ask(device: &Device, key: HardwareInfo) -> Option<Vec<u64>> {
    use HardwareInfo::*;
    let data = |extension, name| {
        device
            .has_extension(extension)
            .then(|| device.data(name).ok())?
    };
    let value = |extension, name| data(extension, name).map(|bytes| number(&bytes));
    let is_gpu = device.number(CL_DEVICE_TYPE) & CL_DEVICE_TYPE_GPU != 0;
    // Intel's CPU runtime answers these too, with numbers that only mimic a GPU's.
    let of_gpu = |name| value(INTEL_QUERIES, name).filter(|_| is_gpu);
    let has_luid = || value(IDENTIFIERS, CL_DEVICE_LUID_VALID_KHR).filter(|&valid| valid != 0);
    match key {
        Architecture if device.is_cpu() => host_processor(),
        Architecture if is_gpu => match device.number(CL_DEVICE_VENDOR_ID) {
            INTEL => Some(intel_gpu(
                of_gpu(CL_DEVICE_IP_VERSION_INTEL).unwrap_or(0) as u32
            )),
            NVIDIA => {
                let part = |name| value("cl_nv_device_attribute_query", name).unwrap_or(0);
                Some(nvidia_gpu(
                    part(CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV),
                    part(CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV),
                ))
            }
            AMD => Some(amd_gpu(&text(&device.data(CL_DEVICE_NAME).ok()?))),
            _ => None,
        },
        // An Intel GPU's `CL_DEVICE_MAX_COMPUTE_UNITS` counts EUs. A work-group has a whole subslice.
        ComputeUnits => {
            let eus = device.number(CL_DEVICE_MAX_COMPUTE_UNITS);
            known(eus.checked_div(of_gpu(CL_DEVICE_NUM_EUS_PER_SUB_SLICE_INTEL)?)?)
        }
        EuCount => of_gpu(CL_DEVICE_NUM_SLICES_INTEL)
            .and(known(device.number(CL_DEVICE_MAX_COMPUTE_UNITS))),
        Slices => known(of_gpu(CL_DEVICE_NUM_SLICES_INTEL)?),
        SubslicesPerSlice => known(of_gpu(CL_DEVICE_NUM_SUB_SLICES_PER_SLICE_INTEL)?),
        EusPerSubslice => known(of_gpu(CL_DEVICE_NUM_EUS_PER_SUB_SLICE_INTEL)?),
        ThreadsPerEu => known(of_gpu(CL_DEVICE_NUM_THREADS_PER_EU_INTEL)?),
        DeviceId => known(value(INTEL_QUERIES, CL_DEVICE_ID_INTEL)?),
        PciAddress => {
            let bytes = data("cl_khr_pci_bus_info", CL_DEVICE_PCI_BUS_INFO_KHR)?;
            Some(numbers(&bytes, size_of::<cl_uint>())).filter(|parts| parts.len() == 4)
        }
        Uuid => identifier(data(IDENTIFIERS, CL_DEVICE_UUID_KHR)?.get(..16)?),
        Luid => has_luid().and(identifier(data(IDENTIFIERS, CL_DEVICE_LUID_KHR)?.get(..8)?)),
        NodeMask => has_luid().and(known(value(IDENTIFIERS, CL_DEVICE_NODE_MASK_KHR)?)),
        _ => None,
    }
}
