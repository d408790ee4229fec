//! The part of Level Zero that oxSYCL uses. After changing the list below, run `generate.sh`.

#![allow(non_camel_case_types, non_snake_case)]

mod flags;
mod functions;
mod hardware;
#[allow(clippy::undocumented_unsafe_blocks)]
mod types;

pub use flags::*;
pub use functions::*;
pub use hardware::*;
pub use types::*;

/// From Level Zero 1.6, which is newer than the headers that the other types come from.
pub type CommandListHostSynchronize =
    Option<unsafe extern "C" fn(ze_command_list_handle_t, timeout: u64) -> ze_result_t>;

/// `ze_float_atomic_ext_properties_t`, which no function names: it is passed through `pNext`.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct FloatAtomicProperties {
    pub stype: ze_structure_type_t,
    pub pNext: *mut std::ffi::c_void,
    pub fp16Flags: u32,
    pub fp32Flags: u32,
    pub fp64Flags: u32,
}

macro_rules! loader {
    ($($name:ident: $pointer:ty,)*) => {
        /// The Level Zero loader. A function that is newer than the loader is `None`.
        pub struct Loader {
            $(pub $name: $pointer,)*
            _library: libloading::Library,
        }

        impl Loader {
            pub fn open() -> Result<Self, libloading::Error> {
                // SAFETY: the loader's initialisers are sound, and the types are its header's.
                unsafe {
                    let library = libloading::Library::new("libze_loader.so.1")?;
                    Ok(Self {
                        $($name: library.get(stringify!($name).as_bytes()).ok().map(|f| *f),)*
                        _library: library,
                    })
                }
            }
        }
    };
}

loader! {
    zeInit: ze_pfnInit_t,
    zeDriverGet: ze_pfnDriverGet_t,
    zeDriverGetApiVersion: ze_pfnDriverGetApiVersion_t,
    zeDriverGetProperties: ze_pfnDriverGetProperties_t,
    zeDriverGetExtensionProperties: ze_pfnDriverGetExtensionProperties_t,
    zeDeviceGet: ze_pfnDeviceGet_t,
    zeDeviceGetProperties: ze_pfnDeviceGetProperties_t,
    zeDeviceGetComputeProperties: ze_pfnDeviceGetComputeProperties_t,
    zeDeviceGetModuleProperties: ze_pfnDeviceGetModuleProperties_t,
    zeDeviceGetMemoryProperties: ze_pfnDeviceGetMemoryProperties_t,
    zeDeviceGetMemoryAccessProperties: ze_pfnDeviceGetMemoryAccessProperties_t,
    zeDeviceGetCacheProperties: ze_pfnDeviceGetCacheProperties_t,
    zeDeviceGetCommandQueueGroupProperties: ze_pfnDeviceGetCommandQueueGroupProperties_t,
    zeDeviceGetGlobalTimestamps: ze_pfnDeviceGetGlobalTimestamps_t,
    zeDevicePciGetPropertiesExt: Query<ze_device_handle_t, PciProperties>,
    zeContextCreate: ze_pfnContextCreate_t,
    zeContextDestroy: ze_pfnContextDestroy_t,
    zeMemAllocDevice: ze_pfnMemAllocDevice_t,
    zeMemAllocHost: ze_pfnMemAllocHost_t,
    zeMemAllocShared: ze_pfnMemAllocShared_t,
    zeMemFree: ze_pfnMemFree_t,
    zeMemGetAddressRange: ze_pfnMemGetAddressRange_t,
    zeMemGetAllocProperties: ze_pfnMemGetAllocProperties_t,
    zeCommandListCreateImmediate: ze_pfnCommandListCreateImmediate_t,
    zeCommandListDestroy: ze_pfnCommandListDestroy_t,
    zeCommandListHostSynchronize: CommandListHostSynchronize,
    zeCommandListAppendBarrier: ze_pfnCommandListAppendBarrier_t,
    zeCommandListAppendLaunchKernel: ze_pfnCommandListAppendLaunchKernel_t,
    zeCommandListAppendMemoryCopy: ze_pfnCommandListAppendMemoryCopy_t,
    zeCommandListAppendMemoryCopyRegion: ze_pfnCommandListAppendMemoryCopyRegion_t,
    zeCommandListAppendMemoryFill: ze_pfnCommandListAppendMemoryFill_t,
    zeCommandListAppendMemoryPrefetch: ze_pfnCommandListAppendMemoryPrefetch_t,
    zeCommandListAppendMemAdvise: ze_pfnCommandListAppendMemAdvise_t,
    zeCommandListAppendWriteGlobalTimestamp: ze_pfnCommandListAppendWriteGlobalTimestamp_t,
    zeEventPoolCreate: ze_pfnEventPoolCreate_t,
    zeEventPoolDestroy: ze_pfnEventPoolDestroy_t,
    zeEventCreate: ze_pfnEventCreate_t,
    zeEventDestroy: ze_pfnEventDestroy_t,
    zeEventHostReset: ze_pfnEventHostReset_t,
    zeEventHostSynchronize: ze_pfnEventHostSynchronize_t,
    zeEventQueryStatus: ze_pfnEventQueryStatus_t,
    zeModuleCreate: ze_pfnModuleCreate_t,
    zeModuleDestroy: ze_pfnModuleDestroy_t,
    zeModuleGetFunctionPointer: ze_pfnModuleGetFunctionPointer_t,
    zeModuleGetKernelNames: ze_pfnModuleGetKernelNames_t,
    zeModuleGetNativeBinary: ze_pfnModuleGetNativeBinary_t,
    zeModuleBuildLogDestroy: ze_pfnModuleBuildLogDestroy_t,
    zeModuleBuildLogGetString: ze_pfnModuleBuildLogGetString_t,
    zeKernelCreate: ze_pfnKernelCreate_t,
    zeKernelDestroy: ze_pfnKernelDestroy_t,
    zeKernelGetName: ze_pfnKernelGetName_t,
    zeKernelGetProperties: ze_pfnKernelGetProperties_t,
    zeKernelSetArgumentValue: ze_pfnKernelSetArgumentValue_t,
    zeKernelSetGlobalOffsetExp: ze_pfnKernelSetGlobalOffsetExp_t,
    zeKernelSetGroupSize: ze_pfnKernelSetGroupSize_t,
    zeKernelSetIndirectAccess: ze_pfnKernelSetIndirectAccess_t,
    zesDeviceEnumMemoryModules: zes_pfnDeviceEnumMemoryModules_t,
    zesMemoryGetState: zes_pfnMemoryGetState_t,
    zesDeviceEnumFans: EnumComponents,
    zesDeviceEnumFrequencyDomains: EnumComponents,
    zesDeviceEnumPowerDomains: EnumComponents,
    zesFanGetState: FanGetState,
    zesFrequencyGetState: Query<*mut std::ffi::c_void, FrequencyState>,
    zesPowerGetProperties: Query<*mut std::ffi::c_void, PowerProperties>,
}
