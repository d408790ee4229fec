//! The input is a run of images. It is read as it is, and again with its first header made right.
#![no_main]

/// The table ends where its JSON does, so that a mutation may change its length.
fn mended(image: &[u8]) -> Option<Vec<u8>> {
    let (header, body) = image.split_at_checked(32)?;
    let mut values =
        serde_json::Deserializer::from_slice(body).into_iter::<serde::de::IgnoredAny>();
    let table = match values.next()? {
        Ok(_) => values.byte_offset(),
        Err(_) => body.len(),
    };
    let lengths = [table, body.len() - table].map(|length| (length as u64).to_le_bytes());
    let checked = [lengths.as_flattened(), body].concat();
    let checksum = crc32fast::hash(&checked).to_le_bytes();
    Some([&header[..12], &checksum, &checked].concat())
}

libfuzzer_sys::fuzz_target!(|images: &[u8]| {
    oxsycl_fuzz::read_images(images);
    oxsycl_fuzz::read_images(&mended(images).unwrap_or_default());
});
