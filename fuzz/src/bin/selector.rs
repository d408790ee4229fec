//! The input is a value of `ONEAPI_DEVICE_SELECTOR`.
#![no_main]

use oxsycl_fuzz::base::abi::DeviceType;
use oxsycl_fuzz::filter::Filter;

const BACKENDS: [&str; 4] = ["native_cpu", "opencl", "level_zero", "cuda"];

/// Which devices pass, or `None` if the setting is refused.
fn chosen(setting: &str) -> Option<Vec<bool>> {
    let filter = Filter::parse(setting, &BACKENDS).ok()?;
    let mut chosen = Vec::new();
    for backend in BACKENDS {
        for (index, kind) in [DeviceType::Cpu, DeviceType::Gpu].into_iter().enumerate() {
            let admitted = filter.admits(backend, index, kind);
            assert!(!admitted || filter.admits_backend(backend));
            chosen.push(admitted);
        }
    }
    Some(chosen)
}

libfuzzer_sys::fuzz_target!(|setting: &[u8]| {
    let setting = String::from_utf8_lossy(setting);
    assert_eq!(chosen(&setting), chosen(&setting.to_ascii_uppercase()));
});
