//! Tests with images that no compiler would make.

use super::fixtures::{OBJECT, assert_fails, context_of, image, kernel_taking};
use super::module_images::ModuleImages;
use super::{BuiltKernel, Kernel};
use crate::backend::{Signature, native_cpu};
use crate::base::abi::Errc;
use crate::base::error::Result;
use crate::platform::Context;
use oxsycl_image::Target;
use std::sync::Arc;

fn kernel_in(images: Vec<u8>) -> (Arc<Kernel>, Arc<ModuleImages>) {
    kernel_taking(OBJECT, images)
}

fn prepare(kernel: &Kernel, context: &Arc<Context>) -> Result<Arc<BuiltKernel>> {
    kernel.built_for(context, &context.devices[0], None)
}

#[track_caller]
fn assert_refused(images: Vec<u8>, code: Errc, word: &str) {
    let result = prepare(&kernel_in(images).0, &context_of(native_cpu::backend()));
    assert_fails(result, code, &["ns::sum<int>", word]);
}

#[test]
fn any_damage_to_an_image_is_reported() {
    let whole = image(|_| {});
    for at in 1..whole.len() {
        assert_refused(whole[..at].to_vec(), Errc::Build, "corrupt");
        let mut flipped = whole.clone();
        flipped[at] ^= 0x10;
        let is_version = (8..12).contains(&at);
        assert_refused(
            flipped,
            Errc::Build,
            if is_version { "newer" } else { "corrupt" },
        );
    }
    let unbound = image(|table| table.symbols.push("extra".into()));
    assert_refused(unbound, Errc::Build, "more host symbols");
}

#[test]
fn a_layout_mismatch_names_the_kernel_and_the_difference() {
    let larger = Signature::Object {
        size: 16,
        alignment: 8,
    };
    let larger = image(|table| table.kernels[0].entry.signature = larger);
    assert_refused(larger, Errc::KernelArgument, "8 bytes on the host and 16");
    let moved = image(|table| table.kernels[0].layout_mismatch = Some("x moved".into()));
    assert_refused(moved, Errc::KernelArgument, "x moved");
}

#[test]
fn missing_code_names_the_flag() {
    let flag = "-fsycl-targets=native_cpu";
    assert_refused(
        image(|table| table.target = Target::Spirv),
        Errc::KernelNotSupported,
        flag,
    );
    let of_another_unit = image(|table| table.kernels[0].unit = Some("b.cpp".into()));
    assert_refused(of_another_unit, Errc::KernelNotSupported, flag);
    assert_refused(
        Vec::new(),
        Errc::KernelNotSupported,
        "link it with oxsycl-c++",
    );
}

#[test]
fn built_code_is_shared_and_goes_with_its_context() {
    let (kernel, module_images) = kernel_in(image(|_| {}));
    // More contexts than an `AppKernel` remembers.
    for _ in 0..8 {
        let context = context_of(native_cpu::backend());
        let built = std::thread::scope(|scope| {
            let threads = [(); 4].map(|()| scope.spawn(|| prepare(&kernel, &context).unwrap()));
            threads.map(|thread| Arc::downgrade(&thread.join().unwrap()))
        });
        assert!(
            built
                .iter()
                .all(|each| each.ptr_eq(&built[0]) && each.strong_count() == 1)
        );
        drop(context);
        assert_eq!(built[0].strong_count(), 0);
    }
    let context = context_of(native_cpu::backend());
    let built = Arc::downgrade(&prepare(&kernel, &context).unwrap());
    module_images.unload();
    assert_fails(
        prepare(&kernel, &context),
        Errc::KernelNotSupported,
        &["unloaded"],
    );
    prepare(&kernel_in(image(|_| {})).0, &context).unwrap();
    assert_eq!(built.strong_count(), 0);
}
