//! The input is a SPIR-V module.
#![no_main]

libfuzzer_sys::fuzz_target!(|module: &[u8]| {
    if let Ok(symbols) = oxsycl_fuzz::spirv::symbols(module) {
        oxsycl_fuzz::use_symbols(&symbols);
    }
});
