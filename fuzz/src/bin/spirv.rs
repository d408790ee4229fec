//! The input is a SPIR-V module.
#![no_main]

use oxsycl_fuzz::spirv;

libfuzzer_sys::fuzz_target!(|module: &[u8]| {
    if let Ok(symbols) = spirv::symbols(module) {
        oxsycl_fuzz::use_symbols(&symbols);
        let features = spirv::Features {
            collectives_by_sub_groups: Some(8),
            ..Default::default()
        };
        let _ = spirv::adapt(module, features);
        if let Some(kernel) = symbols.kernels.first() {
            spirv::extract(module, &[&kernel.name]);
        }
    }
});
