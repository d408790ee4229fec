//! What a Level Zero device can do.

use super::Identity;
use super::api::*;
use super::program::builds_indirect_calls;
use super::timing::Reading;
use crate::backend::shared::handle::Raw;
use crate::backend::shared::spirv::FloatAtomics;
use crate::backend::shared::tiles::Limits;
use crate::backend::shared::{spirv_version, text, those};
use crate::backend::{self, Behavior, Code, Format, Support, Value};
use crate::base::abi::{Aspect, DeviceInfo, DeviceType, HardwareInfo};
use crate::base::error::Result;
use crate::{ensure, error};
use parking_lot::Mutex;
use std::sync::Arc;

#[derive(Clone)]
pub struct Device(pub Arc<Facts>);

pub struct Facts {
    pub handle: Raw,
    pub driver: Identity,
    /// The group of engines that runs kernels.
    pub ordinal: u32,
    pub widest_fill: usize,
    pub limits: Limits,
    pub general: ze_device_properties_t,
    pub compute: ze_device_compute_properties_t,
    pub float_atomics: FloatAtomics,
    module: ze_device_module_properties_t,
    access: ze_device_memory_access_properties_t,
    memory_size: u64,
    /// All its streams share the latest reading, which keeps the intervals between their events exact.
    pub clock_reading: Mutex<Option<Reading>>,
    cache_size: usize,
}

// SAFETY: the structures' only pointers are their `pNext`s, which are null.
unsafe impl Send for Facts {}
// SAFETY: as above.
unsafe impl Sync for Facts {}

fn float_atomics(driver: &Identity, device: ze_device_handle_t) -> Result<FloatAtomics> {
    let mut answer: FloatAtomicProperties = blank(ZE_STRUCTURE_TYPE_FLOAT_ATOMIC_EXT_PROPERTIES);
    if driver.has_extension("ZE_extension_float_atomics") {
        let mut module = ze_device_module_properties_t {
            pNext: (&raw mut answer).cast(),
            ..blank(ZE_STRUCTURE_TYPE_DEVICE_MODULE_PROPERTIES)
        };
        // SAFETY: the device is alive, and both outputs say which structures they are.
        unsafe { call!(zeDeviceGetModuleProperties(device, &mut module)) }?;
    }
    Ok(FloatAtomics {
        single: answer.fp32Flags.into(),
        double: answer.fp64Flags.into(),
    })
}

impl Device {
    pub fn new(driver: &Identity, device: ze_device_handle_t) -> Result<Self> {
        // With this `stype` the timer's resolution is in ticks a second.
        let general: ze_device_properties_t = properties!(
            zeDeviceGetProperties(device),
            ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES_1_2
        );
        let module: ze_device_module_properties_t = properties!(
            zeDeviceGetModuleProperties(device),
            ZE_STRUCTURE_TYPE_DEVICE_MODULE_PROPERTIES
        );
        let name = text(&general.name.map(|letter| letter as u8));
        ensure!(
            module.spirvVersionSupported != 0,
            Platform,
            "\"{name}\" takes no SPIR-V"
        );
        let compute: ze_device_compute_properties_t = properties!(
            zeDeviceGetComputeProperties(device),
            ZE_STRUCTURE_TYPE_DEVICE_COMPUTE_PROPERTIES
        );
        let access = properties!(
            zeDeviceGetMemoryAccessProperties(device),
            ZE_STRUCTURE_TYPE_DEVICE_MEMORY_ACCESS_PROPERTIES
        );
        // SAFETY: `list` passes room for `count` items, which say what structure they are.
        let (groups, memories, caches) = unsafe {
            (
                list(
                    blank(ZE_STRUCTURE_TYPE_COMMAND_QUEUE_GROUP_PROPERTIES),
                    |count, items| {
                        call!(zeDeviceGetCommandQueueGroupProperties(device, count, items))
                    },
                )?,
                list(
                    blank(ZE_STRUCTURE_TYPE_DEVICE_MEMORY_PROPERTIES),
                    |count, items| call!(zeDeviceGetMemoryProperties(device, count, items)),
                )?,
                list(
                    blank(ZE_STRUCTURE_TYPE_DEVICE_CACHE_PROPERTIES),
                    |count, items| call!(zeDeviceGetCacheProperties(device, count, items)),
                )?,
            )
        };
        let computes = ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE;
        let ordinal = groups.iter().position(|group| group.flags & computes != 0);
        let ordinal = ordinal.ok_or_else(|| error!(Platform, "\"{name}\" runs no kernels"))?;
        let c = &compute;
        let units = general.numSlices * general.numSubslicesPerSlice * general.numEUsPerSubslice;
        let limits = Limits {
            group: [c.maxGroupSizeX, c.maxGroupSizeY, c.maxGroupSizeZ].map(|n| n as usize),
            groups: [c.maxGroupCountX, c.maxGroupCountY, c.maxGroupCountZ].map(|n| n as usize),
            compute_units: units.max(1) as usize,
        };
        Ok(Self(Arc::new(Facts {
            handle: Raw(device.cast()),
            driver: driver.clone(),
            ordinal: ordinal as u32,
            widest_fill: groups[ordinal].maxMemoryFillPatternSize.max(1),
            limits,
            general,
            compute,
            float_atomics: float_atomics(driver, device)?,
            module,
            access,
            memory_size: memories.iter().map(|memory| memory.totalSize).sum(),
            clock_reading: Mutex::new(None),
            cache_size: caches
                .iter()
                .map(|cache| cache.cacheSize)
                .max()
                .unwrap_or(0),
        })))
    }

    pub fn raw(&self) -> ze_device_handle_t {
        self.0.handle.0.cast()
    }

    pub fn vendor(&self) -> String {
        match self.0.general.vendorId {
            0x8086 => "Intel(R) Corporation".into(),
            other => format!("PCI vendor {other:#06x}"),
        }
    }

    fn kind(&self) -> (DeviceType, Aspect) {
        match self.0.general.type_ {
            ZE_DEVICE_TYPE_GPU => (DeviceType::Gpu, Aspect::Gpu),
            ZE_DEVICE_TYPE_CPU => (DeviceType::Cpu, Aspect::Cpu),
            _ => (DeviceType::Accelerator, Aspect::Accelerator),
        }
    }

    fn computes_with(&self, flag: ze_device_module_flags_t) -> bool {
        self.0.module.flags & flag != 0
    }

    /// Sums the free memory of the device's memory modules, of which an integrated GPU may have
    /// none.
    fn free_memory(&self) -> Result<u64> {
        let modules = match super::hardware::has_sysman() {
            // SAFETY: `list` passes room for `count` items.
            true => list(std::ptr::null_mut(), |count, items| unsafe {
                call!(zesDeviceEnumMemoryModules(self.raw(), count, items))
            })?,
            false => Vec::new(),
        };
        ensure!(
            !modules.is_empty(),
            FeatureNotSupported,
            "Sysman lists no memory of the device"
        );
        let free = |module| {
            let state: zes_mem_state_t =
                properties!(zesMemoryGetState(module), ZES_STRUCTURE_TYPE_MEM_STATE);
            Ok(state.free)
        };
        modules.into_iter().map(free).sum()
    }

    fn aspects(&self) -> Vec<u64> {
        let usable = |access| access & ZE_MEMORY_ACCESS_CAP_FLAG_RW != 0;
        let atomic = |access| access & ZE_MEMORY_ACCESS_CAP_FLAG_CONCURRENT_ATOMIC != 0;
        let access = &self.0.access;
        let (host, shared) = (
            access.hostAllocCapabilities,
            access.sharedSingleDeviceAllocCapabilities,
        );
        let has_timer = self.0.general.timerResolution != 0;
        // Ballots and shuffles came with SPIR-V 1.3.
        let splits_sub_groups = self.0.module.spirvVersionSupported >= (1 << 16 | 3);
        let aspects = [
            (true, self.kind().1),
            (self.computes_with(ZE_DEVICE_MODULE_FLAG_FP16), Aspect::Fp16),
            (self.computes_with(ZE_DEVICE_MODULE_FLAG_FP64), Aspect::Fp64),
            (
                self.computes_with(ZE_DEVICE_MODULE_FLAG_INT64_ATOMICS),
                Aspect::Atomic64,
            ),
            (true, Aspect::OnlineCompiler),
            (true, Aspect::OnlineLinker),
            (has_timer, Aspect::QueueProfiling),
            (has_timer, Aspect::ExtOneapiQueueProfilingTag),
            (
                usable(access.deviceAllocCapabilities),
                Aspect::UsmDeviceAllocations,
            ),
            (usable(host), Aspect::UsmHostAllocations),
            (atomic(host), Aspect::UsmAtomicHostAllocations),
            (usable(shared), Aspect::UsmSharedAllocations),
            (atomic(shared), Aspect::UsmAtomicSharedAllocations),
            (
                usable(access.sharedSystemAllocCapabilities),
                Aspect::UsmSystemAllocations,
            ),
            (splits_sub_groups, Aspect::ExtOneapiFragment),
            (splits_sub_groups, Aspect::ExtOneapiChunk),
            (splits_sub_groups, Aspect::ExtOneapiTangle),
            (
                builds_indirect_calls(self),
                Aspect::ExtOneapiVirtualFunctions,
            ),
            (self.free_memory().is_ok(), Aspect::ExtIntelFreeMemory),
        ];
        those(aspects.map(|(has, aspect)| (has, aspect as u64)))
    }

    fn sub_group_sizes(&self) -> impl Iterator<Item = u64> {
        let (sizes, count) = (
            self.0.compute.subGroupSizes,
            self.0.compute.numSubGroupSizes,
        );
        sizes.into_iter().take(count as usize).map(u64::from)
    }
}

impl backend::Device for Device {
    fn info(&self, key: DeviceInfo) -> Result<Value> {
        use DeviceInfo::*;
        let Facts {
            driver,
            limits,
            general,
            compute,
            module,
            ..
        } = &*self.0;
        let number = |number: u32| Value::Number(number.into());
        let flag = |flag| number((general.flags & flag != 0).into());
        let reversed = |sizes: [usize; 3]| sizes.iter().rev().map(|&size| size as u64).collect();
        // The flags' bits are in SYCL's order.
        let fp_config =
            |flags: u32| Value::List(those((0..8).map(|bit| (flags >> bit & 1 != 0, bit))));
        let width = |flag| u64::from(self.computes_with(flag));
        Ok(match key {
            Name => Value::Text(text(&general.name.map(|letter| letter as u8))),
            Vendor => Value::Text(self.vendor()),
            DriverVersion => Value::Text(driver.driver_version.clone()),
            Version | BackendVersion => Value::Text(driver.api_version.clone()),
            Profile => Value::Text("FULL_PROFILE".into()),
            Extensions => Value::Text(driver.extensions.clone()),
            OpenclCFeatures => Value::Text(String::new()),
            OpenclCVersions | OpenclExtensionVersions => Value::List(Vec::new()),

            Aspects => Value::List(self.aspects()),
            MaxWorkItemSizes => Value::List(reversed(limits.group)),
            MaxWorkGroups => Value::List(reversed(limits.groups)),
            SubGroupSizes => Value::List(self.sub_group_sizes().collect()),
            PreferredVectorWidths | NativeVectorWidths => {
                let [double, half] =
                    [ZE_DEVICE_MODULE_FLAG_FP64, ZE_DEVICE_MODULE_FLAG_FP16].map(width);
                Value::List(vec![1, 1, 1, 1, 1, double, half])
            }
            HalfFpConfig => fp_config(module.fp16flags),
            SingleFpConfig => fp_config(module.fp32flags),
            DoubleFpConfig => fp_config(module.fp64flags),
            // Level Zero's SPIR-V environment requires every order and scope.
            AtomicMemoryOrders | AtomicFenceOrders | AtomicMemoryScopes | AtomicFenceScopes => {
                Value::List((0..5).collect())
            }

            Type => number(self.kind().0 as u32),
            VendorId => number(general.vendorId),
            MaxComputeUnits => number(limits.compute_units as u32),
            MaxWorkGroupSize => number(compute.maxTotalGroupSize),
            MaxNumSubGroups => {
                let smallest = self.sub_group_sizes().min().unwrap_or(1).max(1);
                number(compute.maxTotalGroupSize / smallest as u32)
            }
            MaxClockFrequency => number(general.coreClockRate),
            MaxMemAllocSize | MaxConstantBufferSize => Value::Number(general.maxMemAllocSize),
            MaxParameterSize => number(module.maxArgumentsSize),
            MaxConstantArgs => number(module.maxArgumentsSize / size_of::<usize>() as u32),
            GlobalMemCacheType => number(if self.0.cache_size == 0 { 0 } else { 2 }),
            GlobalMemCacheSize => Value::Number(self.0.cache_size as u64),
            GlobalMemSize => Value::Number(self.0.memory_size),
            FreeMemory => Value::Number(self.free_memory()?),
            LocalMemSize => number(compute.maxSharedLocalMemory),
            ErrorCorrectionSupport => flag(ZE_DEVICE_PROPERTY_FLAG_ECC),
            HostUnifiedMemory => flag(ZE_DEVICE_PROPERTY_FLAG_INTEGRATED),
            ProfilingTimerResolution => {
                Value::Number(1_000_000_000u64.div_ceil(general.timerResolution.max(1)))
            }
            PrintfBufferSize => number(module.printfBufferSize),

            // Level Zero has no query for the rest.
            AddressBits => number(usize::BITS),
            MemBaseAddrAlign => number(8 * super::context::ALIGNMENT as u32),
            GlobalMemCacheLineSize => number(64),
            LocalMemType => number(1),
            SubGroupIndependentForwardProgress => number(0),
        })
    }

    fn hardware(&self, key: HardwareInfo) -> Option<Vec<u64>> {
        super::hardware::ask(self, key)
    }

    fn accepts(&self, format: Format) -> bool {
        matches!(format, Format::Spirv | Format::DeviceBinary)
    }

    fn support(&self, code: &Code<'_>) -> Support {
        let newest = self.0.module.spirvVersionSupported;
        spirv_version::support(code, (newest >> 16, newest & 0xffff))
    }

    fn behavior(&self) -> Behavior {
        Behavior {
            works_in_waits: false,
            uses_host_memory: false,
            waits_for_events: true,
            pageable_copies_block: true,
            copies_between_devices: false,
        }
    }
}
