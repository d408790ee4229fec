//! The input is a PTX module.
#![no_main]

libfuzzer_sys::fuzz_target!(|module: &[u8]| {
    let symbols = oxsycl_fuzz::ptx::symbols(&String::from_utf8_lossy(module));
    oxsycl_fuzz::use_symbols(&symbols);
});
