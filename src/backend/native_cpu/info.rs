//! What the device says about itself.

use super::super::Value;
use super::{memory, thread};
use crate::backend::shared::hardware::host_processor;
use crate::base::abi::{Aspect, DeviceInfo, DeviceType, HardwareInfo, PlatformInfo};
use crate::base::environment;
use crate::base::error::Result;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::sync::LazyLock;

pub const MAX_GROUP_SIZE: usize = 1024;
pub const LOCAL_MEMORY: usize = 256 << 10;
const VERSION: &str = env!("CARGO_PKG_VERSION");

const ASPECTS: [Aspect; 19] = [
    Aspect::Cpu,
    Aspect::HostDebuggable,
    Aspect::Fp16,
    Aspect::Fp64,
    Aspect::Atomic64,
    Aspect::OnlineCompiler,
    Aspect::OnlineLinker,
    Aspect::QueueProfiling,
    Aspect::UsmDeviceAllocations,
    Aspect::UsmHostAllocations,
    Aspect::UsmAtomicHostAllocations,
    Aspect::UsmSharedAllocations,
    Aspect::UsmAtomicSharedAllocations,
    Aspect::UsmSystemAllocations,
    Aspect::ExtOneapiVirtualFunctions,
    Aspect::ExtOneapiFragment,
    Aspect::ExtOneapiChunk,
    Aspect::ExtOneapiTangle,
    Aspect::ExtOneapiQueueProfilingTag,
];

pub fn platform(key: PlatformInfo) -> &'static str {
    match key {
        PlatformInfo::Name => "oxSYCL native CPU",
        PlatformInfo::Vendor => "oxSYCL",
        PlatformInfo::Version => VERSION,
        PlatformInfo::Profile => "FULL_PROFILE",
        PlatformInfo::Extensions | PlatformInfo::BackendName => "",
    }
}

pub fn device(key: DeviceInfo) -> Result<Value> {
    use DeviceInfo::*;
    let number = |value: usize| Value::Number(value as u64);
    Ok(match key {
        Name => Value::Text(processor("model name").unwrap_or("CPU").into()),
        Vendor => Value::Text(processor("vendor_id").unwrap_or("unknown").into()),
        DriverVersion | Version | BackendVersion => Value::Text(VERSION.into()),
        Profile => Value::Text(platform(PlatformInfo::Profile).into()),
        Extensions | OpenclCFeatures => Value::Text(String::new()),
        OpenclCVersions | OpenclExtensionVersions => Value::List(Vec::new()),

        Aspects => {
            let free = memory::available_in_machine().map(|_| Aspect::ExtIntelFreeMemory);
            Value::List(
                (ASPECTS.into_iter().chain(free))
                    .map(|aspect| aspect as u64)
                    .collect(),
            )
        }
        MaxWorkItemSizes => Value::List(vec![MAX_GROUP_SIZE as u64; 3]),
        MaxWorkGroups => Value::List(vec![i64::MAX as u64; 3]),
        SubGroupSizes => Value::List(vec![1, 4, 8, 16, 32, 64]),
        PreferredVectorWidths | NativeVectorWidths => {
            let bytes = 16 << vector_level().saturating_sub(2);
            Value::List([1, 2, 4, 8, 4, 8, 2].map(|size| bytes / size).into())
        }
        HalfFpConfig => Value::List(vec![0, 1, 2]),
        SingleFpConfig => Value::List((0..=6).collect()),
        DoubleFpConfig => Value::List((0..=5).collect()),
        AtomicMemoryOrders | AtomicFenceOrders | AtomicMemoryScopes | AtomicFenceScopes => {
            Value::List((0..=4).collect())
        }

        Type => number(DeviceType::Cpu as usize),
        VendorId => number(match processor("vendor_id") {
            Some("GenuineIntel") => 0x8086,
            Some("AuthenticAMD") => 0x1022,
            _ => 0,
        }),
        MaxComputeUnits => number(thread::count()),
        MaxWorkGroupSize | MaxNumSubGroups => number(MAX_GROUP_SIZE),
        MaxClockFrequency => {
            let megahertz = processor("cpu MHz").and_then(|text| text.parse::<f64>().ok());
            number(megahertz.unwrap_or(0.0) as usize)
        }
        AddressBits => number(usize::BITS as usize),
        MaxMemAllocSize | GlobalMemSize | MaxConstantBufferSize => number(memory::total()),
        // Kernel objects are passed by address, so only the submitting thread's stack limits their
        // size.
        MaxParameterSize | PrintfBufferSize => number(1 << 20),
        MaxConstantArgs => number(1 << 17),
        MemBaseAddrAlign => number(8 * memory::ALIGNMENT),
        GlobalMemCacheType | LocalMemType => number(2),
        GlobalMemCacheLineSize => number(memory::sysconf(libc::_SC_LEVEL1_DCACHE_LINESIZE)),
        GlobalMemCacheSize => number(
            memory::sysconf(libc::_SC_LEVEL3_CACHE_SIZE)
                .max(memory::sysconf(libc::_SC_LEVEL2_CACHE_SIZE)),
        ),
        LocalMemSize => number(LOCAL_MEMORY),
        HostUnifiedMemory | ProfilingTimerResolution => number(1),
        ErrorCorrectionSupport | SubGroupIndependentForwardProgress => number(0),
        FreeMemory => Value::Number(memory::available()?),
    })
}

pub fn hardware(key: HardwareInfo) -> Option<Vec<u64>> {
    match key {
        HardwareInfo::Architecture => host_processor(),
        // A processor has no PCI id. The extension then asks for its version and configuration.
        HardwareInfo::DeviceId => {
            let field = |name| processor(name)?.parse::<u64>().ok();
            let model = field("cpu family")? << 12 | field("model")? << 4;
            let (stepping, cores) = (field("stepping"), field("cpu cores"));
            Some(vec![
                cores.unwrap_or(0) << 20 | model | stepping.unwrap_or(0),
            ])
        }
        _ => None,
    }
}

/// A field of the first processor in `/proc/cpuinfo`.
fn processor(field: &str) -> Option<&'static str> {
    static LINES: LazyLock<Vec<String>> = LazyLock::new(|| {
        let Ok(file) = File::open("/proc/cpuinfo") else {
            return Vec::new();
        };
        let lines = BufReader::new(file).lines().map_while(std::io::Result::ok);
        lines.take_while(|line| !line.is_empty()).collect()
    });
    let mut fields = LINES.iter().filter_map(|line| line.split_once(':'));
    let (_, value) = fields.find(|(name, _)| name.trim() == field)?;
    Some(value.trim())
}

/// The number in an environment variable, if it holds one from 1 to `most`.
pub fn setting(name: &str, most: usize) -> Option<usize> {
    environment::parsed(name, &format!("a number from 1 to {most}"), |text| {
        text.parse().ok().filter(|n| (1..=most).contains(n))
    })
}

/// See `Chunk::vector_level`.
pub fn vector_level() -> u32 {
    static LEVEL: LazyLock<usize> =
        LazyLock::new(|| processor_level().min(setting("OXSYCL_VECTOR_LEVEL", 4).unwrap_or(4)));
    *LEVEL as u32
}

fn processor_level() -> usize {
    #[cfg(target_arch = "x86_64")]
    {
        macro_rules! has {
            ($($feature:tt),+) => { $(is_x86_feature_detected!($feature))&&+ };
        }
        let levels = [
            has!("ssse3", "sse4.2", "popcnt", "cmpxchg16b"),
            has!("avx2", "fma", "bmi1", "bmi2", "f16c", "lzcnt", "movbe"),
            has!("avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl"),
        ];
        1 + levels.iter().take_while(|&&level| level).count()
    }
    #[cfg(not(target_arch = "x86_64"))]
    1
}
