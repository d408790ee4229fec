//! A GPU: what it can do, and its primary context.

use super::api::Attribute::*;
use super::api::*;
use super::fill::Filler;
use super::pageable::Staging;
use super::peer::Peers;
use super::specialize::{self, Errands};
use super::unloading::Unloading;
use crate::backend::shared::handle::Raw;
use crate::backend::shared::tiles::Limits;
use crate::backend::shared::{own, text, those};
use crate::backend::{self, Behavior, Code, Format, Support, Value};
use crate::base::abi::{Aspect, DeviceInfo, DeviceType, HardwareInfo, PeerAccess};
use crate::base::error::Result;
use crate::ensure;
use parking_lot::{Mutex, RwLock};
use std::ffi::c_int;
use std::ptr::null_mut;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

pub const VENDOR: &str = "NVIDIA Corporation";
/// The sub-group sizes below a warp's that `oxsycl-c++` can build a kernel for, smallest first.
const PARTS_OF_A_WARP: [u32; 2] = [8, 16];

#[derive(Clone, Copy)]
pub struct Device {
    pub id: c_int,
}

/// A device in use. It lasts as long as the process, since making one takes a large part of a second.
pub struct Gpu {
    pub device: Device,
    pub context: Raw,
    pub limits: Limits,
    pub max_pitch: usize,
    /// The events that are free to be recorded again. The first list is untimed and the second
    /// timed.
    pub events: [Mutex<Vec<Raw>>; 2],
    pub unloading: Unloading,
    pub errands: Errands,
    pub staging: Mutex<Staging>,
    pub peers: Peers,
    pub filler: OnceLock<Filler>,
    /// A graph capture holds this for reading, because waiting for the whole context would break
    /// the capture.
    pub capturing: RwLock<()>,
}

/// Keeps a GPU's context current on this thread, and then restores the application's, if any.
pub struct Current(Handle);

static GPUS: Mutex<Vec<&'static Gpu>> = Mutex::new(Vec::new());

static SEVERAL_ARE_OPEN: AtomicBool = AtomicBool::new(false);

/// Whether more than one GPU is in use. It takes no lock, since every copy asks.
pub fn several_are_open() -> bool {
    SEVERAL_ARE_OPEN.load(Relaxed)
}

pub fn drain() {
    for gpu in GPUS.lock().iter() {
        let _ = gpu.synchronize();
    }
    specialize::worker::stop();
}

impl Gpu {
    #[inline]
    pub fn enter(&self) -> Result<Current> {
        let mut before = null_mut();
        // SAFETY: the output is valid, and the context is never released.
        unsafe {
            call!(cuCtxGetCurrent(&mut before))?;
            if before == self.context.0 {
                return Ok(Current(null_mut()));
            }
            call!(cuCtxSetCurrent(self.context.0))?;
        }
        Ok(Current(before))
    }

    /// Does the work that was put off until the GPU is idle.
    #[inline]
    pub fn after_wait(&self) {
        self.unload_if_idle();
        self.run_errands(None);
    }

    pub fn synchronize(&self) -> Result<()> {
        let (_current, _no_capture) = (self.enter()?, self.capturing.write());
        // SAFETY: a context is current.
        unsafe { call!(cuCtxSynchronize()) }
    }
}

impl Drop for Current {
    #[inline]
    fn drop(&mut self) {
        if !self.0.is_null() {
            // SAFETY: it was current a moment ago.
            let _ = unsafe { call!(cuCtxSetCurrent(self.0)) };
        }
    }
}

impl Device {
    pub fn new(index: c_int) -> Result<Self> {
        let mut device = Self { id: 0 };
        // SAFETY: the output is valid.
        unsafe { call!(cuDeviceGet(&mut device.id, index)) }?;
        ensure!(
            device.has(UnifiedAddressing),
            Platform,
            "it shares no address space with the host; use a newer GPU"
        );
        Ok(device)
    }

    pub fn open(self) -> Result<&'static Gpu> {
        let mut gpus = GPUS.lock();
        if let Some(gpu) = gpus.iter().find(|gpu| gpu.device.id == self.id) {
            return Ok(gpu);
        }
        let mut context = Raw::default();
        // SAFETY: the output is valid.
        unsafe { call!(cuDevicePrimaryCtxRetain(&mut context.0, self.id)) }?;
        let gpu = Box::leak(Box::new(Gpu {
            device: self,
            context,
            limits: self.limits(),
            max_pitch: self.get(MaxPitch),
            events: Default::default(),
            unloading: Unloading::default(),
            errands: Errands::default(),
            staging: Mutex::default(),
            peers: Peers::default(),
            filler: OnceLock::new(),
            capturing: RwLock::new(()),
        }));
        gpus.push(gpu);
        SEVERAL_ARE_OPEN.store(gpus.len() > 1, Relaxed);
        Ok(gpu)
    }

    /// Returns zero if the driver is too old to know the attribute.
    pub fn get(self, attribute: Attribute) -> usize {
        let mut value = 0;
        // SAFETY: the output is valid.
        let _ = unsafe { call!(cuDeviceGetAttribute(&mut value, attribute, self.id)) };
        value as usize
    }

    pub fn has(self, attribute: Attribute) -> bool {
        self.get(attribute) != 0
    }

    pub fn memory_size(self) -> Result<usize> {
        let mut size = 0;
        // SAFETY: the output is valid.
        unsafe { call!(cuDeviceTotalMem_v2(&mut size, self.id)) }.map(|()| size)
    }

    /// The driver reports free memory only within a context, and making that context takes some of
    /// the memory itself.
    fn free_memory(self) -> Result<usize> {
        let _current = self.open()?.enter()?;
        let (mut free, mut total) = (0, 0);
        // SAFETY: the outputs are valid, and a context is current.
        unsafe { call!(cuMemGetInfo_v2(&mut free, &mut total)) }.map(|()| free)
    }

    /// This includes the part that a kernel gets only by opting in.
    pub fn local_memory_size(self) -> usize {
        (self.get(MaxSharedMemoryPerBlock)).max(self.get(MaxSharedMemoryPerBlockOptin))
    }

    fn limits(self) -> Limits {
        Limits {
            group: [MaxBlockDimX, MaxBlockDimY, MaxBlockDimZ].map(|each| self.get(each)),
            groups: [MaxGridDimX, MaxGridDimY, MaxGridDimZ].map(|each| self.get(each)),
            compute_units: self.get(MultiprocessorCount).max(1),
        }
    }

    /// The compute capability as one number, such as 80 for `sm_80`.
    fn capability(self) -> usize {
        self.get(ComputeCapabilityMajor) * 10 + self.get(ComputeCapabilityMinor)
    }

    pub fn name(self) -> Result<String> {
        let mut name = [0u8; 256];
        // SAFETY: the buffer is longer than the driver is told.
        unsafe { call!(cuDeviceGetName(name.as_mut_ptr().cast(), 255, self.id)) }?;
        Ok(text(&name))
    }

    fn aspects(self) -> Vec<u64> {
        let aspects = [
            (true, Aspect::Gpu),
            (self.capability() >= 53, Aspect::Fp16),
            (true, Aspect::Fp64),
            (true, Aspect::Atomic64),
            (true, Aspect::OnlineCompiler),
            (true, Aspect::OnlineLinker),
            (true, Aspect::QueueProfiling),
            (true, Aspect::UsmDeviceAllocations),
            (self.has(CanMapHostMemory), Aspect::UsmHostAllocations),
            (
                self.has(HostNativeAtomicSupported),
                Aspect::UsmAtomicHostAllocations,
            ),
            (self.has(ManagedMemory), Aspect::UsmSharedAllocations),
            // A page moves to the processor that updates it, so system scope works even if the link
            // to the host has no atomics.
            (
                self.has(ConcurrentManagedAccess),
                Aspect::UsmAtomicSharedAllocations,
            ),
            (self.has(PageableMemoryAccess), Aspect::UsmSystemAllocations),
            (true, Aspect::ExtIntelFreeMemory),
            (true, Aspect::ExtOneapiQueueProfilingTag),
            // Tangles are missing, as the compiler cannot find the exact lanes on every path.
            (self.capability() >= 70, Aspect::ExtOneapiFragment),
            (self.capability() >= 70, Aspect::ExtOneapiChunk),
            // PTX has indirect calls from sm_20 on.
            (self.capability() >= 20, Aspect::ExtOneapiVirtualFunctions),
        ];
        those(aspects.map(|(has, aspect)| (has, aspect as u64)))
    }
}

impl backend::Device for Device {
    fn info(&self, key: DeviceInfo) -> Result<Value> {
        use DeviceInfo::*;
        GUARD.check()?;
        let number = |number: usize| Value::Number(number as u64);
        let attribute = |attribute| number(self.get(attribute));
        let reversed = |[x, y, z]: [usize; 3]| Value::List(vec![z as u64, y as u64, x as u64]);
        let first = |count: u64| Value::List((0..count).collect());
        let capability = self.capability();
        Ok(match key {
            Name => Value::Text(self.name()?),
            Vendor => Value::Text(VENDOR.into()),
            DriverVersion => Value::Text(super::driver_version()),
            Version | BackendVersion => {
                Value::Text(format!("{}.{}", capability / 10, capability % 10))
            }
            Profile => Value::Text("FULL_PROFILE".into()),
            Extensions | OpenclCFeatures => Value::Text(String::new()),
            OpenclCVersions | OpenclExtensionVersions => Value::List(Vec::new()),

            Aspects => Value::List(self.aspects()),
            MaxWorkItemSizes => reversed(self.limits().group),
            MaxWorkGroups => reversed(self.limits().groups),
            SubGroupSizes => {
                // Programs take the first entry, or the last, as the size that a kernel gets if it
                // requires none. So a whole warp is at both ends.
                let warp = self.get(WarpSize) as u64;
                let parts = PARTS_OF_A_WARP.map(u64::from);
                Value::List([&[warp][..], &parts, &[warp]].concat())
            }
            PreferredVectorWidths | NativeVectorWidths => {
                Value::List(vec![1, 1, 1, 1, 1, 1, (capability >= 53).into()])
            }
            HalfFpConfig if capability < 53 => first(0),
            HalfFpConfig => Value::List(vec![0, 1, 2, 5]),
            SingleFpConfig => first(7),
            DoubleFpConfig => first(6),
            // PTX has orders other than relaxed from sm_70 on, and system scope from sm_60.
            AtomicMemoryOrders => first(if capability >= 70 { 5 } else { 1 }),
            AtomicFenceOrders => first(if capability >= 70 { 5 } else { 4 }),
            AtomicMemoryScopes => first(if capability >= 60 { 5 } else { 4 }),
            AtomicFenceScopes => first(5),

            Type => number(DeviceType::Gpu as usize),
            MaxComputeUnits => attribute(MultiprocessorCount),
            MaxWorkGroupSize => attribute(MaxThreadsPerBlock),
            MaxNumSubGroups => number(self.get(MaxThreadsPerBlock) / PARTS_OF_A_WARP[0] as usize),
            MaxClockFrequency => number(self.get(ClockRate) / 1000),
            MaxMemAllocSize | GlobalMemSize => number(self.memory_size()?),
            FreeMemory => number(self.free_memory()?),
            GlobalMemCacheSize => attribute(L2CacheSize),
            MaxConstantBufferSize => attribute(TotalConstantMemory),
            LocalMemSize => number(self.local_memory_size()),
            ErrorCorrectionSupport => attribute(EccEnabled),
            HostUnifiedMemory => attribute(Integrated),
            SubGroupIndependentForwardProgress => number((capability >= 70).into()),

            // The driver has no query for the rest, which its documentation fixes.
            VendorId => number(0x10de),
            AddressBits => number(64),
            MaxParameterSize => number(4096),
            // A sub-buffer is only an address, so the 128 bytes of the largest vector type will do.
            MemBaseAddrAlign => number(8 * 128),
            GlobalMemCacheType => number(2),
            GlobalMemCacheLineSize => number(128),
            MaxConstantArgs => number(4096 / size_of::<usize>()),
            LocalMemType => number(1),
            ProfilingTimerResolution => number(500),
            PrintfBufferSize => number(1 << 20),
        })
    }

    fn hardware(&self, key: HardwareInfo) -> Option<Vec<u64>> {
        super::hardware::ask(*self, key)
    }

    fn accepts(&self, format: Format) -> bool {
        format == Format::Ptx
    }

    fn support(&self, code: &Code<'_>) -> Support {
        super::support::of(code.bytes, self.capability(), super::driver_number())
    }

    fn architectures(&self) -> Vec<String> {
        // Machine code also runs on later minor versions, except on GPUs that are part of a system
        // on a chip. The suffix `a` ties it to one version.
        let own = self.capability();
        let oldest = if self.has(Integrated) {
            own
        } else {
            own / 10 * 10
        };
        let shared = (oldest..=own).rev();
        let shared = shared.flat_map(|number| [format!("sm_{number}f"), format!("sm_{number}")]);
        std::iter::once(format!("sm_{own}a"))
            .chain(shared)
            .collect()
    }

    fn behavior(&self) -> Behavior {
        Behavior {
            works_in_waits: false,
            uses_host_memory: false,
            waits_for_events: true,
            pageable_copies_block: true,
            copies_between_devices: true,
        }
    }

    fn can_access_peer(&self, peer: &dyn backend::Device, access: PeerAccess) -> Result<bool> {
        self.reaches(*own(peer), access)
    }

    fn set_peer_access(&self, peer: &dyn backend::Device, enabled: bool) -> Result<()> {
        self.open()?.set_peer_access(*own(peer), enabled)
    }
}
