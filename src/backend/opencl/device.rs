//! What an OpenCL device can do.

use super::api::*;
use super::features::Driver;
use crate::backend::shared::handle::Raw;
use crate::backend::shared::{spirv_version, text, those};
use crate::backend::{self, Behavior, Code, Format, Support, Value};
use crate::base::abi::{Aspect, DeviceInfo, DeviceType, HardwareInfo};
use crate::base::error::Result;
use crate::{ensure, error};
use opencl3::device::get_device_data;
use std::collections::HashMap;
use std::ffi::CStr;
use std::sync::Arc;
use std::sync::atomic::AtomicI64;

#[derive(Clone)]
pub struct Device {
    pub id: Raw,
    pub driver: Driver,
    /// If this is `None`, memory is SVM.
    pub usm: Option<Usm>,
    pub get_function_pointer: Option<GetFunctionPointer>,
    /// The host's clock minus the device's, as last known. All its streams share it, so that the
    /// times of their events agree.
    pub skew: Arc<AtomicI64>,
}

/// Drivers may keep ids in 32 bits, so longer launches are split where the kernel allows it.
pub const MAX_ITEMS: usize = 1 << 31;

impl Device {
    pub fn new(platform: cl_platform_id, id: cl_device_id) -> Result<Self> {
        let mut device = Self {
            id: Raw(id),
            driver: Driver::of(platform),
            usm: None,
            skew: Arc::default(),
            // SAFETY: the type is that of Intel's function.
            get_function_pointer: unsafe {
                extension(platform, c"clGetDeviceFunctionPointerINTEL")
            },
        };
        let name = text(&device.data(CL_DEVICE_NAME)?);
        ensure!(
            device.number(CL_DEVICE_AVAILABLE) != 0,
            Runtime,
            "\"{name}\" is not available; check whether another program holds it"
        );
        ensure!(
            device.number(CL_DEVICE_ADDRESS_BITS) == u64::from(usize::BITS),
            Runtime,
            "\"{name}\" has narrower addresses than the host; use a 64-bit driver"
        );
        if device.has_extension("cl_intel_unified_shared_memory")
            && device.number(CL_DEVICE_DEVICE_MEM_CAPABILITIES_INTEL) != 0
        {
            device.usm = Some(Usm::load(platform));
        } else if !device.has_svm(CL_DEVICE_SVM_COARSE_GRAIN_BUFFER) {
            return Err(error!(
                Runtime,
                "\"{name}\" has neither SVM nor cl_intel_unified_shared_memory, so kernels cannot \
                 hold pointers; use a driver with one of them"
            ));
        }
        Ok(device)
    }

    pub fn data(&self, name: cl_device_info) -> Result<Vec<u8>> {
        query("clGetDeviceInfo", || get_device_data(self.id.0, name))
    }

    /// Returns no bytes if the device is too old to know the query. Any other failure is an error.
    fn optional(&self, name: cl_device_info) -> Result<Vec<u8>> {
        query("clGetDeviceInfo", || {
            match get_device_data(self.id.0, name) {
                Err(CL_INVALID_VALUE) => Ok(Vec::new()),
                answer => answer,
            }
        })
    }

    /// Returns zero if the device is too old to know the query.
    pub fn number(&self, name: cl_device_info) -> u64 {
        number(&self.data(name).unwrap_or_default())
    }

    fn sizes(&self, name: cl_device_info) -> Vec<u64> {
        numbers(&self.data(name).unwrap_or_default(), size_of::<usize>())
    }

    pub fn text(&self, name: cl_device_info) -> String {
        text(&self.data(name).unwrap_or_default())
    }

    pub fn has_extension(&self, name: &str) -> bool {
        let extensions = self.text(CL_DEVICE_EXTENSIONS);
        extensions.split(' ').any(|extension| extension == name)
    }

    /// Older drivers lack `clCreateProgramWithIL` and `clGetKernelSubGroupInfo`.
    pub fn has_opencl_2_1(&self) -> bool {
        self.text(CL_DEVICE_VERSION).as_str() >= "OpenCL 2.1"
    }

    pub fn has_svm(&self, capabilities: cl_device_svm_capabilities) -> bool {
        self.number(CL_DEVICE_SVM_CAPABILITIES) & capabilities == capabilities
    }

    /// Whether kernels can use ordinary host memory.
    pub fn reaches_host_memory(&self) -> bool {
        let system = self.number(CL_DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL);
        system & CL_UNIFIED_SHARED_MEMORY_ACCESS_INTEL != 0
            || self.has_svm(CL_DEVICE_SVM_FINE_GRAIN_SYSTEM)
    }

    pub fn is_cpu(&self) -> bool {
        self.kind().0 == DeviceType::Cpu
    }

    fn kind(&self) -> (DeviceType, Aspect) {
        match self.number(CL_DEVICE_TYPE) & !CL_DEVICE_TYPE_DEFAULT {
            CL_DEVICE_TYPE_CPU => (DeviceType::Cpu, Aspect::Cpu),
            CL_DEVICE_TYPE_GPU => (DeviceType::Gpu, Aspect::Gpu),
            CL_DEVICE_TYPE_ACCELERATOR => (DeviceType::Accelerator, Aspect::Accelerator),
            _ => (DeviceType::Custom, Aspect::Custom),
        }
    }

    /// Intel's CPU driver lists neither extension, and shows the feature only by its function.
    fn calls_indirectly(&self) -> bool {
        let is_function_pointers = |&name: &u64| {
            // SAFETY: `cl_khr_spirv_queries` answers with texts that the driver keeps.
            unsafe { CStr::from_ptr(name as *const _) == c"SPV_INTEL_function_pointers" }
        };
        self.get_function_pointer.is_some()
            || self.has_extension("cl_intel_function_pointers")
            || self.has_extension("cl_khr_spirv_queries")
                && (self.sizes(CL_DEVICE_SPIRV_EXTENSIONS_KHR).iter()).any(is_function_pointers)
    }

    /// Only AMD's extension reports free memory, as the first of two sizes in KiB.
    fn free_memory(&self) -> Result<u64> {
        let sizes = match self.has_extension("cl_amd_device_attribute_query") {
            true => self.data(CL_DEVICE_GLOBAL_FREE_MEMORY_AMD)?,
            false => Vec::new(),
        };
        let kibibytes = numbers(&sizes, size_of::<usize>()).first().copied();
        present("cl_amd_device_attribute_query", kibibytes).map(|size| size << 10)
    }

    fn aspects(&self) -> Vec<u64> {
        let access = |name| match self.usm {
            Some(_) => {
                let has = |capability| self.number(name) & capability != 0;
                let atomic = has(CL_UNIFIED_SHARED_MEMORY_CONCURRENT_ATOMIC_ACCESS_INTEL);
                (has(CL_UNIFIED_SHARED_MEMORY_ACCESS_INTEL), atomic)
            }
            None => (
                self.has_svm(CL_DEVICE_SVM_FINE_GRAIN_BUFFER),
                self.has_svm(CL_DEVICE_SVM_FINE_GRAIN_BUFFER | CL_DEVICE_SVM_ATOMICS),
            ),
        };
        let host = access(CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL);
        let shared = access(CL_DEVICE_SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL);
        let atomic64 = self.has_extension("cl_khr_int64_base_atomics")
            && self.has_extension("cl_khr_int64_extended_atomics");
        let has = |name| self.number(name) != 0;
        // PoCL lists both extensions, but they work only if the whole work-group takes part.
        let splits_sub_groups = self.has_extension("cl_khr_subgroup_ballot")
            && self.has_extension("cl_khr_subgroup_shuffle")
            && self.driver != Driver::Pocl;
        let aspects = [
            (true, self.kind().1),
            (self.has_extension("cl_khr_fp16"), Aspect::Fp16),
            (has(CL_DEVICE_DOUBLE_FP_CONFIG), Aspect::Fp64),
            (atomic64, Aspect::Atomic64),
            (has(CL_DEVICE_COMPILER_AVAILABLE), Aspect::OnlineCompiler),
            (has(CL_DEVICE_LINKER_AVAILABLE), Aspect::OnlineLinker),
            (true, Aspect::QueueProfiling),
            (true, Aspect::UsmDeviceAllocations),
            (host.0, Aspect::UsmHostAllocations),
            (host.1, Aspect::UsmAtomicHostAllocations),
            (shared.0, Aspect::UsmSharedAllocations),
            (shared.1, Aspect::UsmAtomicSharedAllocations),
            (self.reaches_host_memory(), Aspect::UsmSystemAllocations),
            (splits_sub_groups, Aspect::ExtOneapiFragment),
            (splits_sub_groups, Aspect::ExtOneapiChunk),
            (splits_sub_groups, Aspect::ExtOneapiTangle),
            (self.calls_indirectly(), Aspect::ExtOneapiVirtualFunctions),
            (self.free_memory().is_ok(), Aspect::ExtIntelFreeMemory),
        ];
        those(aspects.map(|(has, aspect)| (has, aspect as u64)))
    }

    /// SYCL's number for each bit of the answer that is set. `bits` is in SYCL's order.
    fn flags(answer: u64, bits: &[u64]) -> Vec<u64> {
        those(bits.iter().map(|bit| answer & bit != 0).zip(0..))
    }

    fn fp_config(&self, name: cl_device_info) -> Vec<u64> {
        let bits = [
            CL_FP_DENORM,
            CL_FP_INF_NAN,
            CL_FP_ROUND_TO_NEAREST,
            CL_FP_ROUND_TO_ZERO,
            CL_FP_ROUND_TO_INF,
            CL_FP_FMA,
            CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT,
            CL_FP_SOFT_FLOAT,
        ];
        Self::flags(self.number(name), &bits)
    }

    /// Returns the memory orders and the memory scopes. OpenCL 2 has no query, and requires them
    /// all.
    fn atomics(&self, name: cl_device_info) -> (Vec<u64>, Vec<u64>) {
        let answer = self.data(name).map_or(u64::MAX, |bytes| number(&bytes));
        let (paired, group) = (
            CL_DEVICE_ATOMIC_ORDER_ACQ_REL,
            CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP,
        );
        let orders = [
            CL_DEVICE_ATOMIC_ORDER_RELAXED,
            paired,
            paired,
            paired,
            CL_DEVICE_ATOMIC_ORDER_SEQ_CST,
        ];
        // In SYCL a scope implies the narrower ones.
        let scopes = [
            group,
            group,
            group,
            CL_DEVICE_ATOMIC_SCOPE_DEVICE,
            CL_DEVICE_ATOMIC_SCOPE_ALL_DEVICES,
        ];
        (Self::flags(answer, &orders), Self::flags(answer, &scopes))
    }

    /// `char` is the query for that type. The queries for short to double have the numbers after
    /// it.
    fn vector_widths(&self, char: cl_device_info, half: cl_device_info) -> Vec<u64> {
        let names = (char..char + 6).chain([half]);
        names.map(|name| self.number(name)).collect()
    }

    /// An answer of `cl_name_version`s, which only OpenCL 3 gives.
    fn versioned(&self, name: cl_device_info) -> Vec<(String, u64)> {
        let bytes = self.data(name).unwrap_or_default();
        let items = bytes
            .chunks_exact(size_of::<cl_name_version>())
            .map(|item| item.split_at(size_of::<cl_version>()));
        items
            .map(|(version, name)| (text(name), number(version)))
            .collect()
    }

    fn language_versions(&self) -> Vec<u64> {
        let listed = self.versioned(CL_DEVICE_OPENCL_C_ALL_VERSIONS);
        if !listed.is_empty() {
            return listed.into_iter().map(|(_, version)| version).collect();
        }
        // An older driver names only its latest version, and accepts the earlier ones too.
        let latest = self.text(CL_DEVICE_OPENCL_C_VERSION);
        let older = [(1, 0), (1, 1), (1, 2), (2, 0)];
        those(older.map(|(major, minor)| {
            (
                format!("OpenCL C {major}.{minor}") <= latest,
                major << 22 | minor << 12,
            )
        }))
    }

    fn extension_versions(&self) -> Vec<u64> {
        let known: HashMap<_, _> = self
            .versioned(CL_DEVICE_EXTENSIONS_WITH_VERSION)
            .into_iter()
            .collect();
        let version = |name: &str| known.get(name).copied().unwrap_or(0);
        self.text(CL_DEVICE_EXTENSIONS)
            .split_whitespace()
            .map(version)
            .collect()
    }

    fn list(&self, key: DeviceInfo) -> Option<Vec<u64>> {
        use DeviceInfo::*;
        Some(match key {
            Aspects => self.aspects(),
            OpenclCVersions => self.language_versions(),
            OpenclExtensionVersions => self.extension_versions(),
            MaxWorkItemSizes => {
                let sizes = self.sizes(CL_DEVICE_MAX_WORK_ITEM_SIZES);
                [2, 1, 0].map(|d| *sizes.get(d).unwrap_or(&1)).into()
            }
            MaxWorkGroups => vec![u32::MAX.into(); 3],
            SubGroupSizes => {
                // PoCL lists every number up to its largest work-group, and zero.
                let mut sizes = self.sizes(CL_DEVICE_SUB_GROUP_SIZES_INTEL);
                sizes.retain(|size| size.is_power_of_two());
                sizes
            }
            PreferredVectorWidths => self.vector_widths(
                CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR,
                CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF,
            ),
            NativeVectorWidths => self.vector_widths(
                CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR,
                CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF,
            ),
            HalfFpConfig if !self.has_extension("cl_khr_fp16") => Vec::new(),
            HalfFpConfig => self.fp_config(CL_DEVICE_HALF_FP_CONFIG),
            SingleFpConfig => self.fp_config(CL_DEVICE_SINGLE_FP_CONFIG),
            DoubleFpConfig => self.fp_config(CL_DEVICE_DOUBLE_FP_CONFIG),
            AtomicMemoryOrders => self.atomics(CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES).0,
            AtomicFenceOrders => self.atomics(CL_DEVICE_ATOMIC_FENCE_CAPABILITIES).0,
            AtomicMemoryScopes => self.atomics(CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES).1,
            AtomicFenceScopes => self.atomics(CL_DEVICE_ATOMIC_FENCE_CAPABILITIES).1,
            _ => return None,
        })
    }
}

fn text_query(key: DeviceInfo) -> Option<cl_device_info> {
    use DeviceInfo::*;
    Some(match key {
        Name => CL_DEVICE_NAME,
        Vendor => CL_DEVICE_VENDOR,
        DriverVersion => CL_DRIVER_VERSION,
        Version | BackendVersion => CL_DEVICE_VERSION,
        Profile => CL_DEVICE_PROFILE,
        Extensions => CL_DEVICE_EXTENSIONS,
        _ => return None,
    })
}

/// The cache and local memory types have the same numbers in both standards.
fn number_query(key: DeviceInfo) -> Option<cl_device_info> {
    use DeviceInfo::*;
    Some(match key {
        VendorId => CL_DEVICE_VENDOR_ID,
        MaxComputeUnits => CL_DEVICE_MAX_COMPUTE_UNITS,
        MaxWorkGroupSize => CL_DEVICE_MAX_WORK_GROUP_SIZE,
        MaxNumSubGroups => CL_DEVICE_MAX_NUM_SUB_GROUPS,
        MaxClockFrequency => CL_DEVICE_MAX_CLOCK_FREQUENCY,
        AddressBits => CL_DEVICE_ADDRESS_BITS,
        MaxMemAllocSize => CL_DEVICE_MAX_MEM_ALLOC_SIZE,
        MaxParameterSize => CL_DEVICE_MAX_PARAMETER_SIZE,
        MemBaseAddrAlign => CL_DEVICE_MEM_BASE_ADDR_ALIGN,
        GlobalMemCacheType => CL_DEVICE_GLOBAL_MEM_CACHE_TYPE,
        GlobalMemCacheLineSize => CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE,
        GlobalMemCacheSize => CL_DEVICE_GLOBAL_MEM_CACHE_SIZE,
        GlobalMemSize => CL_DEVICE_GLOBAL_MEM_SIZE,
        MaxConstantBufferSize => CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE,
        MaxConstantArgs => CL_DEVICE_MAX_CONSTANT_ARGS,
        LocalMemType => CL_DEVICE_LOCAL_MEM_TYPE,
        LocalMemSize => CL_DEVICE_LOCAL_MEM_SIZE,
        ErrorCorrectionSupport => CL_DEVICE_ERROR_CORRECTION_SUPPORT,
        HostUnifiedMemory => CL_DEVICE_HOST_UNIFIED_MEMORY,
        ProfilingTimerResolution => CL_DEVICE_PROFILING_TIMER_RESOLUTION,
        PrintfBufferSize => CL_DEVICE_PRINTF_BUFFER_SIZE,
        SubGroupIndependentForwardProgress => CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS,
        _ => return None,
    })
}

impl backend::Device for Device {
    fn info(&self, key: DeviceInfo) -> Result<Value> {
        GUARD.check()?;
        if key == DeviceInfo::Type {
            Ok(Value::Number(self.kind().0 as u64))
        } else if key == DeviceInfo::OpenclCFeatures {
            let features = self.versioned(CL_DEVICE_OPENCL_C_FEATURES).into_iter();
            let names: Vec<_> = features.map(|(name, _)| name).collect();
            Ok(Value::Text(names.join(" ")))
        } else if key == DeviceInfo::FreeMemory {
            self.free_memory().map(Value::Number)
        } else if let Some(name) = text_query(key) {
            Ok(Value::Text(text(&self.data(name)?)))
        } else if let Some(name) = number_query(key) {
            Ok(Value::Number(number(&self.optional(name)?)))
        } else {
            let unknown = || error!(FeatureNotSupported, "OpenCL has no query for {key:?}");
            self.list(key).map(Value::List).ok_or_else(unknown)
        }
    }

    fn hardware(&self, key: HardwareInfo) -> Option<Vec<u64>> {
        super::hardware::ask(self, key)
    }

    fn accepts(&self, format: Format) -> bool {
        match format {
            Format::Spirv => {
                self.has_opencl_2_1() && self.text(CL_DEVICE_IL_VERSION).contains("SPIR-V")
            }
            Format::OpenClC => self.number(CL_DEVICE_COMPILER_AVAILABLE) != 0,
            _ => format == Format::DeviceBinary,
        }
    }

    fn support(&self, code: &Code<'_>) -> Support {
        let newest = spirv_version::newest(&self.text(CL_DEVICE_IL_VERSION));
        (self.missing_feature(code))
            .unwrap_or_else(|| spirv_version::support(code, newest.unwrap_or((1, 0))))
    }

    fn code_changes(&self) -> Vec<&'static str> {
        self.features().changes()
    }

    fn behavior(&self) -> Behavior {
        Behavior {
            works_in_waits: self.is_cpu(),
            uses_host_memory: self.is_cpu() && self.reaches_host_memory(),
            waits_for_events: true,
            pageable_copies_block: false,
            copies_between_devices: false,
        }
    }
}
