//! The input is a cache entry. It is read as it is, and again with a right header.
#![no_main]

use oxsycl_cache::Key;
use oxsycl_fuzz::{inputs::Inputs, symbols::Symbols};
use oxsycl_image::source_build::Reply;

/// As an entry of each kind.
fn read_contents(contents: &[u8]) {
    let built = Inputs::decode(contents).and_then(|(_, output)| Reply::decode(output));
    if let Some((_, images)) = built {
        oxsycl_fuzz::read_images(images);
    }
    let binary = contents.splitn(2, |&byte| byte == 0).nth(1);
    if let Some(Ok((symbols, _))) = binary.map(Symbols::unpack) {
        oxsycl_fuzz::use_symbols(&symbols);
    }
}

libfuzzer_sys::fuzz_target!(|entry: &[u8]| {
    let key = Key::new("fuzzed", &(), &[]);
    let header = key.encode(&[]).len();
    let contents = entry.get(header..).unwrap_or_default();
    let mended = key.encode(contents);
    assert_eq!(key.decode(entry).is_ok(), entry == mended);
    read_contents(key.decode(&mended).unwrap());
});
