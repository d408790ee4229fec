//! The objects behind `sycl::kernel` and `sycl::kernel_id`.

use super::app_kernel::AppKernel;
use super::source_program::{SourceKernel, SourceProgram};
use super::{BuiltKernel, Bundle, Description};
use crate::backend::Signature;
use crate::base::abi::Errc;
use crate::base::error::{Error, Result, c_string};
use crate::base::tag::{Kind, Tag};
use crate::platform::{Context, Device};
use crate::{ensure, error};
use parking_lot::Mutex;
use std::ffi::{CStr, CString};
use std::sync::{Arc, OnceLock};

/// There is one for each kernel name of the application, so ids compare by address.
#[repr(C)]
pub struct KernelId {
    tag: Tag,
    name: OnceLock<CString>,
    pub(super) first: Arc<AppKernel>,
    /// Further kernels with this id, as when one function object is launched with several kinds of
    /// range.
    others: Mutex<Vec<Arc<AppKernel>>>,
}

impl KernelId {
    pub(super) fn new(first: Arc<AppKernel>) -> Arc<Self> {
        Arc::new(Self {
            tag: Tag::new(Kind::KernelId),
            name: OnceLock::new(),
            first,
            others: Mutex::default(),
        })
    }

    pub(super) fn add(&self, app_kernel: Arc<AppKernel>) {
        self.others.lock().push(app_kernel);
    }

    pub fn name(&self) -> &CStr {
        self.name.get_or_init(|| c_string(self.first.name()))
    }

    pub(super) fn app_kernels(&self) -> Vec<Arc<AppKernel>> {
        [std::slice::from_ref(&self.first), &self.others.lock()].concat()
    }

    /// Returns the reason why the device cannot run the kernel, if there is one. Any other failure,
    /// such as a corrupt image, is returned as `Err`.
    pub(super) fn objection(&self, device: &Device) -> Result<Option<Error>> {
        match self
            .app_kernels()
            .iter()
            .find_map(|each| each.locate(device).err())
        {
            Some(error) if error.code() != Errc::KernelNotSupported => Err(error),
            objection => Ok(objection),
        }
    }

    pub fn is_compatible(&self, device: &Device) -> Result<bool> {
        Ok(self.objection(device)?.is_none())
    }
}

#[repr(C)]
pub struct Kernel {
    tag: Tag,
    origin: Origin,
    /// This is `None` only for the handle that registration returns, which works in every context.
    bundle: Option<Arc<Bundle>>,
    c_name: OnceLock<CString>,
    attributes: OnceLock<CString>,
}

enum Origin {
    Application(Arc<KernelId>, Arc<AppKernel>),
    Source(Arc<SourceKernel>),
}

impl Kernel {
    pub(super) fn of_application(
        id: Arc<KernelId>,
        app_kernel: Arc<AppKernel>,
        bundle: Option<Arc<Bundle>>,
    ) -> Arc<Self> {
        Self::new(Origin::Application(id, app_kernel), bundle)
    }

    pub(super) fn of_source(kernel: Arc<SourceKernel>, bundle: Arc<Bundle>) -> Arc<Self> {
        Self::new(Origin::Source(kernel), Some(bundle))
    }

    /// Makes a kernel from a function of this process. It has no id, and gets a bundle of its own.
    ///
    /// # Safety
    /// A `Code::Function` is an `oxsycl_kernel_fn` that takes the described signature, and is in
    /// `module`.
    pub unsafe fn of_function(
        context: Arc<Context>,
        module: usize,
        kernel: &Description,
    ) -> Result<Arc<Self>> {
        let (devices, source_program) = SourceProgram::of_function(&context, module, kernel)?;
        Bundle::of_source_program(context, devices, source_program).kernel_named(&kernel.name)
    }

    fn new(origin: Origin, bundle: Option<Arc<Bundle>>) -> Arc<Self> {
        Arc::new(Self {
            tag: Tag::new(Kind::Kernel),
            origin,
            bundle,
            c_name: OnceLock::new(),
            attributes: OnceLock::new(),
        })
    }

    pub fn name(&self) -> &str {
        match &self.origin {
            Origin::Application(_, app_kernel) => app_kernel.name(),
            Origin::Source(kernel) => &kernel.name,
        }
    }

    pub fn c_name(&self) -> &CStr {
        self.c_name.get_or_init(|| c_string(self.name()))
    }

    #[inline]
    fn signature(&self) -> &Signature {
        match &self.origin {
            Origin::Application(_, app_kernel) => &app_kernel.description.signature,
            Origin::Source(kernel) => &kernel.signature,
        }
    }

    /// The size and alignment of the function object that it takes, as the host sees them.
    #[inline]
    pub fn object_layout(&self) -> Option<(usize, usize)> {
        match *self.signature() {
            Signature::Object { size, alignment } => Some((size, alignment)),
            _ => None,
        }
    }

    /// Whether it takes a function object, rather than a list of arguments.
    #[inline]
    pub fn needs_object(&self) -> bool {
        self.object_layout().is_some()
    }

    pub fn argument_count(&self) -> Result<usize> {
        match self.signature() {
            Signature::List(parameters) => Ok(parameters.len()),
            _ => Err(error!(
                Invalid,
                "kernel \"{}\" has no list of arguments to count; only free function, source-built and interoperability kernels do",
                self.name()
            )),
        }
    }

    /// Whether it came from registration, and so is in no bundle.
    pub fn is_registered(&self) -> bool {
        self.bundle.is_none()
    }

    pub fn bundle(&self) -> Result<&Arc<Bundle>> {
        self.bundle.as_ref().ok_or_else(|| {
            error!(
                Invalid,
                "this handle of kernel \"{}\" came from registration and is in no bundle; get the kernel from a bundle by its id",
                self.name()
            )
        })
    }

    /// Returns the kernel for this device, and builds it on first use. `used` is the bundle given
    /// to `use_kernel_bundle`, which a kernel that has its own bundle ignores.
    #[inline]
    pub fn built_for(
        &self,
        context: &Arc<Context>,
        device: &Arc<Device>,
        used: Option<&Bundle>,
    ) -> Result<Arc<BuiltKernel>> {
        if let Some(bundle) = self.bundle.as_deref().or(used) {
            self.check_membership(bundle, context, device)?;
        }
        match &self.origin {
            Origin::Application(_, app_kernel) => app_kernel.built_for(context, device),
            Origin::Source(kernel) => kernel.built_for(device),
        }
    }

    fn check_membership(
        &self,
        bundle: &Bundle,
        context: &Arc<Context>,
        device: &Device,
    ) -> Result<()> {
        let name = self.name();
        bundle.ensure_executable()?;
        ensure!(
            Arc::ptr_eq(bundle.context(), context),
            Invalid,
            "the bundle of kernel \"{name}\" belongs to another context than the queue; get it from the queue's context"
        );
        ensure!(
            bundle.has_device(device),
            KernelNotSupported,
            "the bundle of kernel \"{name}\" was not built for {device}; add that device when you get or build the bundle"
        );
        if let Origin::Application(id, app_kernel) = &self.origin
            && !bundle.contains(id)
        {
            // A bundle leaves out kernels that its devices cannot run. If that is the cause, report
            // it instead.
            app_kernel.locate(device)?;
            return Err(error!(
                KernelNotSupported,
                "kernel \"{name}\" is not in the bundle given to use_kernel_bundle; add its id when you get the bundle"
            ));
        }
        Ok(())
    }

    /// Returns the built kernel for an information query. SYCL reports an unsuitable device as
    /// `Invalid` there.
    pub fn on(&self, device: &Arc<Device>) -> Result<Arc<BuiltKernel>> {
        let context = self.bundle()?.context();
        self.built_for(context, device, None)
            .map_err(|cause| match cause.code() {
                Errc::KernelNotSupported => error!(Invalid, "{cause}"),
                _ => cause,
            })
    }

    pub fn attributes(&self) -> Result<&CStr> {
        let mut devices = self.bundle()?.devices().iter();
        Ok(self.attributes.get_or_init(|| {
            let built_kernel = devices.find_map(|device| self.on(device).ok());
            c_string(
                &built_kernel
                    .map(|found| found.requirements.attributes())
                    .unwrap_or_default(),
            )
        }))
    }
}
