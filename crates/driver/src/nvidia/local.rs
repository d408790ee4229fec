//! Asks NVIDIA's driver which GPUs this machine has.

use oxsycl_codegen::NvidiaGpu;
use std::ffi::{c_int, c_uint};
use std::mem::ManuallyDrop;
use std::sync::LazyLock;

/// The numbers of these two in `CUdevice_attribute`.
const CAPABILITY_MAJOR: c_int = 75;
const CAPABILITY_MINOR: c_int = 76;

/// The architecture of each GPU that code can be built for. It is empty if there is no driver.
pub fn local_gpus() -> &'static [NvidiaGpu] {
    static GPUS: LazyLock<Vec<NvidiaGpu>> = LazyLock::new(|| ask().unwrap_or_default());
    &GPUS
}

fn ask() -> Option<Vec<NvidiaGpu>> {
    type Init = unsafe extern "C" fn(c_uint) -> c_int;
    type Count = unsafe extern "C" fn(*mut c_int) -> c_int;
    type Device = unsafe extern "C" fn(*mut c_int, c_int) -> c_int;
    type Attribute = unsafe extern "C" fn(*mut c_int, c_int, c_int) -> c_int;
    // SAFETY: the driver's initialisers are sound, the types are those of `cuda.h`, and the outputs
    // are valid. The library stays loaded, because it starts threads.
    unsafe {
        let driver = ManuallyDrop::new(libloading::Library::new("libcuda.so.1").ok()?);
        let init = driver.get::<Init>(b"cuInit").ok()?;
        let get_count = driver.get::<Count>(b"cuDeviceGetCount").ok()?;
        let get_device = driver.get::<Device>(b"cuDeviceGet").ok()?;
        let get_attribute = driver.get::<Attribute>(b"cuDeviceGetAttribute").ok()?;
        let mut count = 0;
        (init(0) == 0 && get_count(&mut count) == 0).then_some(())?;
        let architecture = |index| {
            let (mut device, mut major, mut minor) = (0, 0, 0);
            let is_known = get_device(&mut device, index) == 0
                && get_attribute(&mut major, CAPABILITY_MAJOR, device) == 0
                && get_attribute(&mut minor, CAPABILITY_MINOR, device) == 0;
            is_known.then(|| NvidiaGpu::parse(&format!("sm_{major}{minor}")).ok())?
        };
        Some((0..count).filter_map(architecture).collect())
    }
}
