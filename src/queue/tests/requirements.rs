//! A launch is refused if the device lacks an aspect that the kernel requires.

use crate::backend::{self, Behavior, Discovery, Format, Signature, Value, native_cpu};
use crate::base::abi::{Aspect, BackendKind, DeviceInfo, Errc, PlatformInfo};
use crate::base::error::Result;
use crate::platform::Context;
use crate::program::fixtures::{OBJECT, assert_fails, context_of, image, kernel_taking, nothing};
use crate::program::{Code, Description, Kernel, Requirements};
use crate::queue::{Handler, Queue};
use oxsycl_image::aspect;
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

fn launch(kernel: &Arc<Kernel>, context: &Arc<Context>) -> Result<()> {
    let queue = Queue::new(context.clone(), &context.devices[0], Default::default())?;
    let mut handler = Handler::new(queue.clone());
    handler.set_kernel(kernel, None)?;
    handler.submit()?;
    queue.wait()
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
