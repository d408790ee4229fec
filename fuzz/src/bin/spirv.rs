//! The input is a SPIR-V module.
#![no_main]

use oxsycl_fuzz::spirv;

libfuzzer_sys::fuzz_target!(|module: &[u8]| {
    if let Ok(symbols) = spirv::symbols(module) {
        oxsycl_fuzz::use_symbols(&symbols);
        let features = spirv::Features {
            collectives_by_sub_groups: Some(8),
            generic_means_global: true,
            sub_groups_seem_full: true,
            lacks_system_scope: true,
            unrolls_copies: true,
            needs_opencl_c: true,
            ..Default::default()
        };
        let _ = spirv::adapt(module, features);
        let _ = spirv::move_variables(module, |size, _| {
            oxsycl_fuzz::ensure!(size < 1 << 20, MemoryAllocation, "no room");
            Ok(4096)
        });
        spirv::Needs::of(module);
        spirv::required_sub_group_sizes(module);
        if let Some(kernel) = symbols.kernels.first() {
            spirv::extract(module, &[&kernel.name]);
        }
    }
});
