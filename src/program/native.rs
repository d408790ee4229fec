//! Bundles and kernels as a backend's native API knows them.

use super::source::Product;
use super::{Bundle, Executable, Kernel};
use crate::abi::BackendKind;
use crate::backend::{Format, Object};
use crate::ensure;
use crate::error::Result;
use crate::runtime::Context;
use std::sync::Arc;

impl Bundle {
    /// `format` says what `native` is a handle of.
    pub fn import(
        backend: BackendKind,
        format: Format,
        native: usize,
        context: Arc<Context>,
    ) -> Result<Arc<Self>> {
        context.platform().interop(backend)?;
        ensure!(
            context
                .devices
                .iter()
                .all(|device| device.backend.accepts(format)),
            FeatureNotSupported,
            "this backend takes no native program or kernel; build the code with \
             create_kernel_bundle_from_source"
        );
        let product = Product::of_native(&context, format, native)?;
        Ok(Self::of_product(
            context.clone(),
            context.devices.clone(),
            product,
        ))
    }

    /// The native programs that hold its kernels, each once.
    pub fn natives(self: &Arc<Self>, backend: BackendKind) -> Result<Vec<usize>> {
        let interop = self.context().platform().interop(backend)?;
        self.ensure_executable()?;
        let by_id = self.ids().into_iter().map(|id| self.kernel(&id));
        let by_name = self.kernel_names().into_iter();
        let mut natives = Vec::new();
        for kernel in by_id.chain(by_name.map(|name| self.kernel_named(&name.to_string_lossy()))) {
            for executable in kernel?.executables()? {
                natives.extend(interop.natives(Object::Program(&*executable.program.program))?);
            }
        }
        natives.sort_unstable();
        natives.dedup();
        Ok(natives)
    }
}

impl Kernel {
    pub fn import(backend: BackendKind, native: usize, context: Arc<Context>) -> Result<Arc<Self>> {
        // Such a program lists only that kernel.
        let bundle = Bundle::import(backend, Format::NativeKernel, native, context)?;
        let names = bundle.kernel_names();
        bundle.kernel_named(&names.first().copied().unwrap_or_default().to_string_lossy())
    }

    /// For the first device of its bundle that can run it.
    pub fn natives(&self, backend: BackendKind) -> Result<Vec<usize>> {
        let interop = self.bundle()?.context().platform().interop(backend)?;
        interop.natives(Object::Kernel(&*self.executables()?[0].code))
    }

    /// At least one: for each device of its bundle that can run it.
    fn executables(&self) -> Result<Vec<Arc<Executable>>> {
        let devices = self.bundle()?.devices();
        let able: Vec<_> = devices
            .iter()
            .filter_map(|device| self.on(device).ok())
            .collect();
        match able.is_empty() {
            true => self.on(&devices[0]).map(|executable| vec![executable]),
            false => Ok(able),
        }
    }
}
