//! Checks that every field of the images that the releases wrote is still read. Unknown fields are
//! ignored, so a field that was renamed would otherwise be lost without any error.

use oxsycl_image::{Image, Target};
use serde_json::{Value, json};
use std::collections::{BTreeMap, HashSet};

const STORED: [&[u8]; 2] = [
    include_bytes!("../../../capi-tests/baseline/stored/images.bin"),
    include_bytes!("../../../capi-tests/baseline/1.1/images.bin"),
];

/// Checks that `today` has all that `stored` has, and notes which fields hold more than a default.
fn compare(stored: &Value, today: &Value, used: &mut BTreeMap<String, bool>) {
    match stored {
        Value::Object(fields) => {
            for (name, value) in fields {
                let is_default = [json!(null), json!(false), json!([]), json!("")].contains(value);
                *used.entry(name.clone()).or_default() |= !is_default;
                let read = today.get(name).unwrap_or_else(|| panic!("{name} was lost"));
                compare(value, read, used);
            }
        }
        Value::Array(items) => {
            assert_eq!(Some(items.len()), today.as_array().map(Vec::len));
            for (index, item) in items.iter().enumerate() {
                compare(item, &today[index], used);
            }
        }
        _ => assert_eq!(stored, today),
    }
}

#[test]
fn every_field_of_every_target_is_read() {
    let all = STORED.concat();
    let (mut bytes, mut targets, mut used) = (&all[..], HashSet::new(), BTreeMap::new());
    while !bytes.is_empty() {
        let (image, rest) = Image::decode(bytes).unwrap();
        let length = usize::from_le_bytes(bytes[16..24].try_into().unwrap());
        let (table, contents) = bytes[32..bytes.len() - rest.len()].split_at(length);
        let stored = serde_json::from_slice(table).unwrap();
        compare(&stored, &json!(image.table), &mut used);
        assert_eq!(
            [image.code, &image.machine_code.concat()].concat(),
            contents
        );
        targets.insert(image.table.target);
        bytes = rest;
    }
    use Target::*;
    assert_eq!(targets, [HostSymbols, HostLibrary, Spirv, Ptx].into());
    used.retain(|_, is_used| !*is_used);
    assert!(used.is_empty(), "no stored image uses {:?}", used.keys());
}
