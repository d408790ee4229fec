//! Images and kernels for tests. They stay out of the registry, so that tests do not see each other's.

use super::app_kernel::AppKernel;
use super::module_images::ModuleImages;
use super::{Code, Description, Kernel, KernelId, Requirements};
use crate::backend::{self, Entry, Signature};
use crate::base::abi::{Chunk, Errc};
use crate::base::error::Result;
use crate::platform::Context;
use crate::platform::catalog::Catalog;
use crate::process::module::Module;
use oxsycl_image::Table;
use std::ffi::c_void;
use std::sync::Arc;

pub fn context_of(backend: Box<dyn backend::Backend>) -> Arc<Context> {
    Context::new(Catalog::new(vec![backend], "").unwrap().devices(), None).unwrap()
}

pub const OBJECT: Signature = Signature::Object {
    size: 8,
    alignment: 8,
};

pub extern "C" fn nothing(_: *const c_void, _: *const Chunk) {}

/// An image with the one kernel `k`, as `change` leaves it.
pub fn image(change: impl FnOnce(&mut Table)) -> Vec<u8> {
    let kernel = oxsycl_image::Kernel {
        name: "k".into(),
        entry: Entry {
            symbol: "entry".into(),
            signature: OBJECT,
            ..Entry::default()
        },
        ..Default::default()
    };
    let mut table = Table {
        kernels: vec![kernel],
        symbols: vec!["entry".into()],
        ..Table::default()
    };
    change(&mut table);
    oxsycl_image::encode(&table, &[])
}

/// The kernel `k` of unit `a.cpp`, in a module with these images.
pub fn kernel_taking(signature: Signature, images: Vec<u8>) -> (Arc<Kernel>, Arc<ModuleImages>) {
    let module_images = ModuleImages::new(Module::get(0));
    module_images.add_images(images.leak(), vec![nothing as *const () as usize].leak());
    let description = Description {
        name: "ns::sum<int>".into(),
        code: Code::Image {
            name: "k".into(),
            unit: Some("a.cpp".into()),
        },
        signature,
        requirements: Requirements::default(),
    };
    let app_kernel = AppKernel::new(description, module_images.clone());
    let id = KernelId::new(app_kernel.clone());
    (Kernel::of_application(id, app_kernel, None), module_images)
}

#[track_caller]
pub fn assert_fails<T>(result: Result<T>, code: Errc, words: &[&str]) {
    let error = result.err().expect("it should fail");
    let message = error.to_string();
    assert_eq!(error.code(), code, "{message}");
    assert!(words.iter().all(|word| message.contains(word)), "{message}");
}
