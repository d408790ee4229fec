//! Converts bundles and kernels to and from the handles of a backend's native API.

use super::source_program::SourceProgram;
use super::stages::{advance, chosen};
use super::{BuildOptions, BuiltKernel, Bundle, Constants, DeviceImage, Kernel};
use crate::backend::{self, Counted, Object, Owner};
use crate::base::abi::{BackendKind, BundleState};
use crate::base::error::Result;
use crate::base::foreign::Foreign;
use crate::platform::{Context, Device};
use crate::{ensure, error};
use std::sync::Arc;

/// Imported native programs, while their bundle is not executable yet.
pub(super) struct NativePrograms {
    natives: Vec<usize>,
    owner: Owner,
}

/// Compiles the native programs among `images`, or replaces them with one executable image.
pub(super) fn advance_natives(
    images: &mut Vec<Arc<DeviceImage>>,
    context: &Context,
    devices: &[Arc<Device>],
    state: BundleState,
) -> Result<()> {
    let all = || images.iter().filter_map(|image| image.natives());
    let natives = distinct(all().flat_map(|each| each.natives.clone()));
    if natives.is_empty() || state == BundleState::Input {
        return Ok(());
    }
    let (platform, native_context) = (context.platform(), &*context.backend);
    let interop = platform.interop(platform.kind)?;
    if state == BundleState::Object {
        return devices.iter().try_for_each(|device| {
            // SAFETY: whoever imported the programs vouched for them, and their owners keep them.
            let compile = |&native| unsafe {
                interop.compile_program(native_context, &*device.backend, native)
            };
            natives.iter().try_for_each(compile)
        });
    }
    let owner: Owner = Arc::new(all().map(|each| each.owner.clone()).collect::<Vec<_>>());
    let source_program = SourceProgram::of_native(context, devices, |device| {
        // SAFETY: whoever imported the programs vouched for them, and their owners keep them.
        unsafe { interop.import_programs(native_context, device, &natives, &owner) }
    })?;
    images.retain(|image| image.natives().is_none());
    images.push(DeviceImage::of_source_program(source_program));
    Ok(())
}

fn distinct(natives: impl IntoIterator<Item = usize>) -> Vec<usize> {
    let mut seen = std::collections::BTreeSet::new();
    natives
        .into_iter()
        .filter(|&native| seen.insert(native))
        .collect()
}

impl Bundle {
    /// # Safety
    /// Each of `natives` is a valid program of `backend`. Unless that API counts references, it
    /// stays valid until `owner` is dropped.
    pub unsafe fn import(
        backend: BackendKind,
        natives: &[usize],
        owner: Foreign,
        context: Arc<Context>,
        state: BundleState,
        options: BuildOptions,
    ) -> Result<Arc<Self>> {
        let interop = context.platform().interop(backend)?;
        ensure!(
            !natives.is_empty() && state != BundleState::Source,
            Invalid,
            "a native bundle needs at least one program, and a state other than source"
        );
        // SAFETY: the caller vouches for the handles, and `interop` has checked the backend.
        let owner = unsafe { context.keep(Counted::Program, natives, owner) }?;
        let devices = chosen(options.devices.clone(), &context.devices, "the context")?;
        for (device, &native) in devices
            .iter()
            .flat_map(|d| natives.iter().map(move |n| (d, n)))
        {
            // SAFETY: the caller's promise.
            let own =
                unsafe { interop.program_state(&*context.backend, &*device.backend, native) }?;
            ensure!(
                own as u32 <= state as u32,
                Invalid,
                "the native program is in the {own:?} state, and cannot go back to {state:?}; ask \
                 for a bundle in its own state or a later one"
            );
        }
        let natives = natives.to_vec();
        let images = vec![DeviceImage::of_natives(NativePrograms { natives, owner })];
        let input = Self::new(
            context,
            devices,
            BundleState::Input,
            images,
            Constants::default(),
        );
        advance(&[Arc::new(input)], options, state)
    }

    /// The native programs that hold its kernels, each once.
    pub fn natives(self: &Arc<Self>, backend: BackendKind) -> Result<Vec<usize>> {
        let interop = self.context().platform().interop(backend)?;
        let waiting = self.images().iter().filter_map(|image| image.natives());
        let mut natives: Vec<_> = waiting.flat_map(|each| each.natives.clone()).collect();
        if natives.is_empty() {
            for program in self.programs()? {
                natives.extend(interop.natives(Object::Program(&*program))?);
            }
        }
        Ok(distinct(natives))
    }

    fn programs(self: &Arc<Self>) -> Result<Vec<Arc<dyn backend::Program>>> {
        self.ensure_executable()?;
        let mut programs: Vec<_> = self
            .source_programs()
            .flat_map(SourceProgram::programs)
            .collect();
        for id in self.ids() {
            let built_kernels = self.kernel(&id)?.built_kernels()?;
            programs.extend(
                built_kernels
                    .iter()
                    .map(|each| each.program.backend.clone()),
            );
        }
        Ok(programs)
    }
}

impl Kernel {
    /// Wraps a native kernel. `bundle` holds the kernel's program, for native APIs that cannot find
    /// the program from the kernel.
    ///
    /// # Safety
    /// `native` is a valid kernel of `backend`. Unless that API counts references, it stays valid
    /// until `owner` is dropped.
    pub unsafe fn import(
        backend: BackendKind,
        native: usize,
        owner: Foreign,
        context: Arc<Context>,
        bundle: Option<Arc<Bundle>>,
    ) -> Result<Arc<Self>> {
        let interop = context.platform().interop(backend)?;
        // SAFETY: the caller vouches for the handles, and `interop` has checked the backend.
        let kept = unsafe { context.keep(Counted::Kernel, &[native], owner) }?;
        let (devices, programs, natives) = match &bundle {
            Some(bundle) => {
                ensure!(
                    Arc::ptr_eq(bundle.context(), &context),
                    Invalid,
                    "the kernel's bundle belongs to another context; pass the bundle's own"
                );
                (
                    bundle.devices(),
                    bundle.programs()?,
                    bundle.natives(backend)?,
                )
            }
            None => (&context.devices[..], Vec::new(), Vec::new()),
        };
        // The order of this pair matters, because a kernel must be destroyed before its program.
        let owner: Owner = Arc::new((kept, programs));
        let source_program = SourceProgram::of_native(&context, devices, |device| {
            // SAFETY: the caller's promise.
            let program = unsafe {
                interop.import_kernel(&*context.backend, device, native, &natives, &owner)
            };
            Ok(vec![program?])
        })?;
        let only = source_program.kernels.values().next().cloned();
        let only = only.ok_or_else(|| error!(Invalid, "the native kernel has no name"))?;
        match bundle {
            Some(bundle) => Ok(Self::of_source(only, bundle)),
            None => {
                Bundle::of_source_program(context.clone(), context.devices.clone(), source_program)
                    .kernel_named(&only.symbol.to_string_lossy())
            }
        }
    }

    /// The native kernel for the first device of the bundle that can run it.
    pub fn natives(&self, backend: BackendKind) -> Result<Vec<usize>> {
        let interop = self.bundle()?.context().platform().interop(backend)?;
        interop.natives(Object::Kernel(&*self.built_kernels()?[0].code))
    }

    /// The built kernel for each device of the bundle that can run it. It fails if there is none.
    fn built_kernels(&self) -> Result<Vec<Arc<BuiltKernel>>> {
        let devices = self.bundle()?.devices();
        let able: Vec<_> = devices
            .iter()
            .filter_map(|device| self.on(device).ok())
            .collect();
        match able.is_empty() {
            true => self.on(&devices[0]).map(|built_kernel| vec![built_kernel]),
            false => Ok(able),
        }
    }
}
