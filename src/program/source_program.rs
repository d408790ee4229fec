//! Builds programs that have no kernel ids: from source, from native handles or from a host function.
//!
//! The registry never learns of them. They belong to the bundles and kernels that refer to them.

use super::app_kernel::Code;
use super::built_program::BuiltProgram;
use super::image::Image;
use super::source::{ensure_takes, format_of, name_of};
use super::{BuildOptions, BuiltKernel, Description, Requirements, Source, compiler, names};
use crate::backend::{self, Entry, Format, Signature};
use crate::base::abi::{Aspect, Errc, Language};
use crate::base::error::{Result, c_string};
use crate::platform::{Context, Device};
use crate::process::module::Module;
use crate::{ensure, error};
use std::collections::BTreeMap;
use std::ffi::CString;
use std::sync::Arc;

/// The programs and kernels that one build made, for all of its devices.
pub struct SourceProgram {
    /// The kernels, each under its symbol and under any name that was registered for it.
    pub kernels: BTreeMap<CString, Arc<SourceKernel>>,
    pub log: String,
    programs: Vec<DeviceProgram>,
}

struct DeviceProgram {
    built: Arc<BuiltProgram>,
    /// The names of its device functions, or `None` if only the driver knows them.
    functions: Option<Vec<String>>,
}

pub struct SourceKernel {
    pub name: String,
    pub symbol: CString,
    pub signature: Signature,
    /// For each device, the built kernel or the reason why the device cannot run it.
    built_kernels: Vec<(Arc<Device>, Result<Arc<BuiltKernel>>)>,
}

impl SourceKernel {
    pub fn built_for(&self, device: &Arc<Device>) -> Result<Arc<BuiltKernel>> {
        match self
            .built_kernels
            .iter()
            .find(|(own, _)| Arc::ptr_eq(own, device))
        {
            Some((_, built_kernel)) => built_kernel.clone(),
            None => Err(error!(
                KernelNotSupported,
                "the source does not define kernel \"{}\" for {device}", self.name
            )),
        }
    }
}

/// Gathers a [`SourceProgram`], one device at a time.
struct Builder<'a> {
    context: &'a Context,
    module: Arc<Module>,
    /// The kernels so far, by symbol.
    kernels: BTreeMap<String, SourceKernel>,
    /// The symbol of each registered name.
    registered: BTreeMap<String, String>,
    log: String,
    programs: Vec<DeviceProgram>,
}

impl SourceProgram {
    pub fn build(
        context: &Context,
        devices: &[Arc<Device>],
        source: &Source,
        options: &BuildOptions,
    ) -> Result<Self> {
        let language = source.language;
        ensure!(
            options.names.is_empty() || language == Language::Sycl,
            Invalid,
            "only SYCL source takes registered names; a kernel in {} has its own",
            name_of(language)
        );
        devices
            .iter()
            .try_for_each(|device| ensure_takes(device, language))?;
        let mut builder = Builder::new(context, 0);
        for device in devices {
            match format_of(language) {
                Some(format) => builder.add_driver_source(device, format, source, options)?,
                None => builder.add_sycl(device, source, options)?,
            }
        }
        Ok(builder.finish())
    }

    /// Wraps native objects. `import` turns them into backend programs for one device.
    pub fn of_native(
        context: &Context,
        devices: &[Arc<Device>],
        import: impl Fn(&dyn backend::Device) -> Result<Vec<Arc<dyn backend::Program>>>,
    ) -> Result<Self> {
        let mut builder = Builder::new(context, 0);
        for device in devices {
            for program in import(&*device.backend)? {
                let built = builder.keep(BuiltProgram::of_native(context, device, program), None);
                builder.add_listed_kernels(&built)?;
            }
        }
        Ok(builder.finish())
    }

    pub fn programs(&self) -> impl Iterator<Item = Arc<dyn backend::Program>> {
        self.programs.iter().map(|each| each.built.backend.clone())
    }

    /// Wraps one function of this process, and also returns the devices that can call it.
    pub fn of_function(
        context: &Context,
        module: usize,
        kernel: &Description,
    ) -> Result<(Vec<Arc<Device>>, Self)> {
        let name = &kernel.name;
        let Code::Function(address) = kernel.code else {
            return Err(error!(Invalid, "kernel \"{name}\" needs a `function`"));
        };
        let mut devices = context.devices.clone();
        devices.retain(|device| device.backend.accepts(Format::HostSymbols));
        ensure!(
            !devices.is_empty(),
            KernelNotSupported,
            "kernel \"{name}\" is a function of the host, which {} cannot run; choose the native_cpu device, or build the kernel from source",
            context.devices[0]
        );
        let image = Image::of_function(name, address, kernel.signature.clone());
        let mut builder = Builder::new(context, module);
        for device in &devices {
            kernel.requirements.check(name, device)?;
            builder.add_image(device, &image, &kernel.requirements, "a host function")?;
        }
        Ok((devices, builder.finish()))
    }

    pub fn function(&self, device: &Arc<Device>, name: &str) -> Result<Option<u64>> {
        let may_have = |program: &&DeviceProgram| {
            Arc::ptr_eq(&program.built.device, device)
                && match &program.functions {
                    Some(functions) => functions.iter().any(|own| own == name),
                    None => !self.kernels.contains_key(&c_string(name)),
                }
        };
        let program = self.programs.iter().find(may_have);
        program.map_or(Ok(None), |program| program.built.backend.function(name))
    }
}

impl<'a> Builder<'a> {
    fn new(context: &'a Context, module: usize) -> Self {
        Self {
            context,
            module: Module::get(module),
            kernels: BTreeMap::new(),
            registered: BTreeMap::new(),
            log: String::new(),
            programs: Vec::new(),
        }
    }

    fn add_driver_source(
        &mut self,
        device: &Arc<Device>,
        format: Format,
        source: &Source,
        options: &BuildOptions,
    ) -> Result<()> {
        let code = backend::Code {
            format,
            bytes: &source.bytes,
            symbols: &[],
            options: &options.options,
            includes: &source.includes,
        };
        let program = self.load(device, &code, None, name_of(source.language))?;
        self.add_listed_kernels(&program)
    }

    fn add_listed_kernels(&mut self, program: &Arc<BuiltProgram>) -> Result<()> {
        let device = &program.device;
        for symbol in program.backend.kernel_names()?.unwrap_or_default() {
            let entry = Entry {
                symbol: symbol.clone(),
                ..Entry::default()
            };
            self.add_kernel(
                device,
                &symbol,
                &entry,
                Requirements::default(),
                Some(program),
            )?;
        }
        Ok(())
    }

    fn add_sycl(
        &mut self,
        device: &Arc<Device>,
        source: &Source,
        options: &BuildOptions,
    ) -> Result<()> {
        let (reply, images) = compiler::compile(device, source, options)?;
        self.log += &reply.log;
        self.registered
            .extend(options.names.iter().cloned().zip(reply.lowered_names));
        let origin = name_of(source.language);
        images
            .iter()
            .try_for_each(|image| self.add_image(device, image, &Requirements::default(), origin))
    }

    /// Adds an image's kernels. If the device can run none of them, the image is not built, because
    /// the driver might refuse it.
    fn add_image(
        &mut self,
        device: &Arc<Device>,
        image: &Image,
        requirements: &Requirements,
        origin: &str,
    ) -> Result<()> {
        let kernels = &image.table.kernels;
        let suits = |kernel| requirements.with(kernel).check("", device).is_ok();
        let functions = Some(image.table.functions.clone());
        let callable =
            !image.table.functions.is_empty() && device.has(Aspect::ExtOneapiVirtualFunctions);
        let program = ((kernels.is_empty() && callable) || kernels.iter().any(suits))
            .then(|| self.load(device, &image.code(), functions, origin))
            .transpose()?;
        for kernel in kernels {
            self.add_kernel(
                device,
                &kernel.name,
                &kernel.entry,
                requirements.with(kernel),
                program.as_ref(),
            )?;
        }
        Ok(())
    }

    fn load(
        &mut self,
        device: &Arc<Device>,
        code: &backend::Code<'_>,
        functions: Option<Vec<String>>,
        origin: &str,
    ) -> Result<Arc<BuiltProgram>> {
        let built = BuiltProgram::build(self.context, device, code, origin)?;
        Ok(self.keep(built, functions))
    }

    fn keep(
        &mut self,
        built: Arc<BuiltProgram>,
        functions: Option<Vec<String>>,
    ) -> Arc<BuiltProgram> {
        self.log += &built.log;
        self.programs.push(DeviceProgram {
            built: built.clone(),
            functions,
        });
        built
    }

    fn add_kernel(
        &mut self,
        device: &Arc<Device>,
        symbol: &str,
        entry: &Entry,
        requirements: Requirements,
        program: Option<&Arc<BuiltProgram>>,
    ) -> Result<()> {
        let name = names::demangled(symbol);
        let built_kernel = requirements.check(&name, device).and_then(|()| {
            let program = program.expect("an image is built if one kernel in it suits the device");
            BuiltKernel::new(
                &name,
                program.clone(),
                entry,
                requirements,
                self.module.clone(),
                Vec::new(),
            )
        });
        let kernel = self
            .kernels
            .entry(symbol.to_owned())
            .or_insert_with(|| SourceKernel {
                name,
                symbol: c_string(symbol),
                signature: entry.signature.clone(),
                built_kernels: Vec::new(),
            });
        match &built_kernel {
            Ok(built_kernel) => kernel.signature = built_kernel.code.info().signature.clone(),
            Err(failure) if failure.code() != Errc::KernelNotSupported => {
                return Err(failure.clone());
            }
            Err(_) => {}
        }
        kernel.built_kernels.push((device.clone(), built_kernel));
        Ok(())
    }

    fn finish(self) -> SourceProgram {
        let by_symbol = self
            .kernels
            .into_values()
            .map(|kernel| (kernel.symbol.clone(), Arc::new(kernel)));
        let mut kernels: BTreeMap<_, _> = by_symbol.collect();
        for (name, symbol) in self.registered {
            let kernel = kernels.get(&c_string(&symbol)).cloned();
            kernels.extend(kernel.map(|kernel| (c_string(&name), kernel)));
        }
        SourceProgram {
            kernels,
            log: self.log,
            programs: self.programs,
        }
    }
}
