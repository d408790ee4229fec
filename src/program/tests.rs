//! Images and devices that no compiler or driver would make. None of it enters the registry.

use super::app_kernel::AppKernel;
use super::module_images::ModuleImages;
use super::*;
use crate::backend::{self, Behavior, Discovery, Entry, Format, Signature, Value, native_cpu};
use crate::base::abi::{Aspect, BackendKind, Chunk, DeviceInfo, Errc, PlatformInfo};
use crate::base::error::Result;
use crate::platform::Context;
use crate::platform::catalog::Catalog;
use crate::process::module::Module;
use crate::queue::{Handler, Queue};
use oxsycl_image::{Table, Target, aspect};
use std::ffi::c_void;
use std::sync::Arc;

/// The native backend, its platform or its device, with indirect calls denied.
struct Denying<T>(T);

impl backend::Backend for Denying<Box<dyn backend::Backend>> {
    fn kind(&self) -> BackendKind {
        self.0.kind()
    }
    fn name(&self) -> &str {
        self.0.name()
    }
    fn formats(&self) -> &[Format] {
        self.0.formats()
    }
    fn discover(&self) -> Discovery {
        let platform = self.0.discover().platforms.remove(0);
        Discovery {
            platforms: vec![Arc::new(Denying(platform))],
            notes: Vec::new(),
        }
    }
}

impl backend::Platform for Denying<Arc<dyn backend::Platform>> {
    fn info(&self, key: PlatformInfo) -> String {
        self.0.info(key)
    }
    fn devices(&self) -> Vec<Arc<dyn backend::Device>> {
        vec![Arc::new(Denying(self.0.devices().remove(0)))]
    }
    fn create_context(
        &self,
        devices: &[&dyn backend::Device],
    ) -> Result<Arc<dyn backend::Context>> {
        self.0.create_context(devices)
    }
}

impl backend::Device for Denying<Arc<dyn backend::Device>> {
    fn info(&self, key: DeviceInfo) -> Result<Value> {
        let mut value = self.0.info(key)?;
        if let (DeviceInfo::Aspects, Value::List(aspects)) = (key, &mut value) {
            aspects.retain(|&aspect| aspect != Aspect::ExtOneapiVirtualFunctions as u64);
        }
        Ok(value)
    }
    fn accepts(&self, format: Format) -> bool {
        self.0.accepts(format)
    }
    fn behavior(&self) -> Behavior {
        self.0.behavior()
    }
}

fn context_of(backend: Box<dyn backend::Backend>) -> Arc<Context> {
    Context::new(Catalog::new(vec![backend], "").unwrap().devices(), None).unwrap()
}

const OBJECT: Signature = Signature::Object {
    size: 8,
    alignment: 8,
};

extern "C" fn nothing(_: *const c_void, _: *const Chunk) {}

/// An image with the one kernel `k`, as `change` leaves it.
fn image(change: impl FnOnce(&mut Table)) -> Vec<u8> {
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

/// The kernel `k` of unit `a.cpp`, in a library with these images.
fn kernel_in(images: Vec<u8>) -> (Arc<Kernel>, Arc<ModuleImages>) {
    kernel_taking(OBJECT, images)
}

fn kernel_taking(signature: Signature, images: Vec<u8>) -> (Arc<Kernel>, Arc<ModuleImages>) {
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

fn prepare(kernel: &Kernel, context: &Arc<Context>) -> Result<Arc<BuiltKernel>> {
    kernel.built_for(context, &context.devices[0], None)
}

fn launch(kernel: &Arc<Kernel>, context: &Arc<Context>) -> Result<()> {
    let queue = Queue::new(context.clone(), &context.devices[0], Default::default())?;
    let mut handler = Handler::new(queue.clone());
    handler.set_kernel(kernel, None)?;
    handler.submit()?;
    queue.wait()
}

#[track_caller]
fn assert_fails<T>(result: Result<T>, code: Errc, words: &[&str]) {
    let error = result.err().expect("it should fail");
    let message = error.to_string();
    assert_eq!(error.code(), code, "{message}");
    assert!(words.iter().all(|word| message.contains(word)), "{message}");
}

#[track_caller]
fn assert_refused(images: Vec<u8>, code: Errc, word: &str) {
    let result = prepare(&kernel_in(images).0, &context_of(native_cpu::backend()));
    assert_fails(result, code, &["ns::sum<int>", word]);
}

#[test]
fn indirect_calls_follow_the_backends_answer_and_not_its_name() {
    let needing = |aspects: &[u32]| {
        let image = image(|table| {
            table.kernels[0].aspects = aspects.to_vec();
            table.kernels[0].entry.signature = Signature::List(Vec::new());
        });
        kernel_taking(Signature::List(Vec::new()), image).0
    };
    let kernel = needing(&[aspect::VIRTUAL_FUNCTIONS]);
    let allowing = context_of(native_cpu::backend());
    let denying = context_of(Box::new(Denying(native_cpu::backend())));
    let device = &denying.devices[0];
    assert_eq!(device.label, allowing.devices[0].label);
    assert!(allowing.devices[0].has(Aspect::ExtOneapiVirtualFunctions));
    assert!(!device.has(Aspect::ExtOneapiVirtualFunctions));

    launch(&kernel, &allowing).unwrap();
    assert_fails(
        launch(&kernel, &denying),
        Errc::KernelNotSupported,
        &["ns::sum<int>", "aspect::ext_oneapi_virtual_functions"],
    );
    launch(&needing(&[]), &denying).unwrap();

    let description = Description {
        name: "plain".into(),
        code: Code::Function(nothing as *const () as usize),
        signature: OBJECT,
        requirements: Requirements::default(),
    };
    // SAFETY: the function reads no argument.
    let plain = unsafe { Kernel::of_function(denying.clone(), 0, &description) }.unwrap();
    let address = plain.bundle().unwrap().function(device, "helper");
    assert_fails(address, Errc::FeatureNotSupported, &["indirect calls"]);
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
    // More contexts than a definition remembers.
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
