//! Building kernels at run time. What is built here has no id, and no registry knows of it.

use super::definition::Code;
use super::image::{Image, loadable_target};
use super::loaded::Loaded;
use super::{Description, Executable, Needs, compiler, names};
use crate::backend::{self, Entry, Format, Signature};
use crate::base::abi::{Aspect, Errc, Language};
use crate::base::error::{Result, c_string};
use crate::platform::{Context, Device};
use crate::process::module::Module;
use crate::{ensure, error};
use oxsycl_image::LONGEST_CODE;
use std::collections::BTreeMap;
use std::ffi::CString;
use std::sync::Arc;

pub struct Source {
    pub(super) language: Language,
    pub(super) bytes: Vec<u8>,
    /// Names and contents.
    pub(super) includes: Vec<(String, String)>,
}

#[derive(Default)]
pub struct BuildOptions {
    /// By default those of the bundle that is being built.
    pub devices: Option<Vec<Arc<Device>>>,
    pub options: Vec<String>,
    /// C++ expressions that name kernels in SYCL source.
    pub names: Vec<String>,
}

const BYTE_ORDER_MARK: &str = "\u{feff}";

impl Source {
    pub fn new(
        language: Language,
        bytes: &[u8],
        mut includes: Vec<(String, String)>,
    ) -> Result<Self> {
        ensure!(
            bytes.len() as u64 <= LONGEST_CODE,
            Invalid,
            "the {} has {} bytes and the limit is {LONGEST_CODE}; build it in parts",
            name_of(language),
            bytes.len()
        );
        ensure!(
            includes.is_empty() || matches!(language, Language::Sycl | Language::OpenclC),
            Invalid,
            "{} takes no include files",
            name_of(language)
        );
        ensure!(
            !bytes.is_empty(),
            Invalid,
            "the {} is empty; check that its file was read",
            name_of(language)
        );
        includes.sort();
        for pair in includes.windows(2) {
            ensure!(
                pair[0].0 != pair[1].0,
                Invalid,
                "the include file \"{}\" is given twice",
                pair[0].0
            );
        }
        for (_, contents) in &mut includes {
            *contents = contents.trim_start_matches(BYTE_ORDER_MARK).to_owned();
        }
        Ok(Self {
            language,
            bytes: bytes
                .strip_prefix(BYTE_ORDER_MARK.as_bytes())
                .unwrap_or(bytes)
                .to_vec(),
            includes,
        })
    }

    /// Those of the devices that take its language. It is an error if none does.
    pub(super) fn able(&self, devices: &[Arc<Device>]) -> Result<Vec<Arc<Device>>> {
        let able = devices
            .iter()
            .filter(|device| ensure_takes(device, self.language).is_ok());
        let able: Vec<_> = able.cloned().collect();
        if able.is_empty() {
            ensure_takes(&devices[0], self.language)?;
        }
        Ok(able)
    }
}

pub fn can_build(device: &Device, language: Language) -> bool {
    ensure_takes(device, language).is_ok() && (language != Language::Sycl || compiler::works())
}

fn ensure_takes(device: &Device, language: Language) -> Result<()> {
    let takes = match format_of(language) {
        Some(format) => device.backend.accepts(format),
        None => loadable_target(device).is_some(),
    };
    ensure!(
        takes,
        Invalid,
        "{device} cannot build {}; ask device::ext_oneapi_can_build first, and choose another device or language",
        name_of(language)
    );
    if language == Language::Sycl {
        compiler::find()?;
    }
    Ok(())
}

/// None for the language that no driver takes as it is.
fn format_of(language: Language) -> Option<Format> {
    match language {
        Language::Sycl => None,
        Language::OpenclC => Some(Format::OpenClC),
        Language::Spirv => Some(Format::Spirv),
        Language::Ptx => Some(Format::Ptx),
    }
}

fn name_of(language: Language) -> &'static str {
    match language {
        Language::Sycl => "SYCL source",
        Language::OpenclC => "OpenCL C",
        Language::Spirv => "SPIR-V",
        Language::Ptx => "PTX",
    }
}

/// What one build made, for all its devices.
pub struct Product {
    /// By each name that a kernel answers to.
    pub kernels: BTreeMap<CString, Arc<SourceKernel>>,
    pub log: String,
    programs: Vec<Program>,
}

struct Program {
    loaded: Arc<Loaded>,
    /// Its device functions, or None if only the driver knows them.
    functions: Option<Vec<String>>,
}

pub struct SourceKernel {
    pub name: String,
    pub symbol: CString,
    pub signature: Signature,
    /// An error says why that device cannot run it.
    executables: Vec<(Arc<Device>, Result<Arc<Executable>>)>,
}

impl SourceKernel {
    pub fn executable(&self, device: &Arc<Device>) -> Result<Arc<Executable>> {
        match self
            .executables
            .iter()
            .find(|(own, _)| Arc::ptr_eq(own, device))
        {
            Some((_, executable)) => executable.clone(),
            None => Err(error!(
                KernelNotSupported,
                "the source does not define kernel \"{}\" for {device}", self.name
            )),
        }
    }
}

/// Gathers a [`Product`], one device at a time.
struct Builder<'a> {
    context: &'a Context,
    module: Arc<Module>,
    /// By symbol.
    kernels: BTreeMap<String, SourceKernel>,
    /// The symbol of each registered name.
    registered: BTreeMap<String, String>,
    log: String,
    programs: Vec<Program>,
}

impl Product {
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

    /// The programs that `import` makes of the application's native objects, for each device.
    pub fn of_native(
        context: &Context,
        devices: &[Arc<Device>],
        import: impl Fn(&dyn backend::Device) -> Result<Vec<Arc<dyn backend::Program>>>,
    ) -> Result<Self> {
        let mut builder = Builder::new(context, 0);
        for device in devices {
            for program in import(&*device.backend)? {
                let loaded = builder.keep(Loaded::of_native(context, device, program), None);
                builder.add_listed_kernels(&loaded)?;
            }
        }
        Ok(builder.finish())
    }

    pub fn programs(&self) -> impl Iterator<Item = Arc<dyn backend::Program>> {
        self.programs.iter().map(|each| each.loaded.program.clone())
    }

    /// One host function, and the devices that can call it.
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
            kernel.needs.check(name, device)?;
            builder.add_image(device, &image, &kernel.needs, "a host function")?;
        }
        Ok((devices, builder.finish()))
    }

    pub fn function(&self, device: &Arc<Device>, name: &str) -> Result<Option<u64>> {
        let may_have = |program: &&Program| {
            Arc::ptr_eq(&program.loaded.device, device)
                && match &program.functions {
                    Some(functions) => functions.iter().any(|own| own == name),
                    None => !self.kernels.contains_key(&c_string(name)),
                }
        };
        let program = self.programs.iter().find(may_have);
        program.map_or(Ok(None), |program| program.loaded.program.function(name))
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

    fn add_listed_kernels(&mut self, program: &Arc<Loaded>) -> Result<()> {
        let device = &program.device;
        for symbol in program.program.kernel_names()?.unwrap_or_default() {
            let entry = Entry {
                symbol: symbol.clone(),
                ..Entry::default()
            };
            self.add_kernel(device, &symbol, &entry, Needs::default(), Some(program))?;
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
            .try_for_each(|image| self.add_image(device, image, &Needs::default(), origin))
    }

    /// An image none of whose kernels suits the device is not built: its driver might refuse it.
    fn add_image(
        &mut self,
        device: &Arc<Device>,
        image: &Image,
        needs: &Needs,
        origin: &str,
    ) -> Result<()> {
        let kernels = &image.table.kernels;
        let suits = |kernel| needs.with(kernel).check("", device).is_ok();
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
                needs.with(kernel),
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
    ) -> Result<Arc<Loaded>> {
        let loaded = Loaded::build(self.context, device, code, origin)?;
        Ok(self.keep(loaded, functions))
    }

    fn keep(&mut self, loaded: Arc<Loaded>, functions: Option<Vec<String>>) -> Arc<Loaded> {
        self.log += &loaded.log;
        self.programs.push(Program {
            loaded: loaded.clone(),
            functions,
        });
        loaded
    }

    fn add_kernel(
        &mut self,
        device: &Arc<Device>,
        symbol: &str,
        entry: &Entry,
        needs: Needs,
        program: Option<&Arc<Loaded>>,
    ) -> Result<()> {
        let name = names::demangled(symbol);
        let executable = needs.check(&name, device).and_then(|()| {
            let program = program.expect("an image is built if one kernel in it suits the device");
            Executable::new(
                &name,
                program.clone(),
                entry,
                needs,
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
                signature: Signature::Unknown,
                executables: Vec::new(),
            });
        match &executable {
            Ok(executable) => kernel.signature = executable.code.info().signature.clone(),
            Err(failure) if failure.code() != Errc::KernelNotSupported => {
                return Err(failure.clone());
            }
            Err(_) => {}
        }
        kernel.executables.push((device.clone(), executable));
        Ok(())
    }

    fn finish(self) -> Product {
        let by_symbol = self
            .kernels
            .into_values()
            .map(|kernel| (kernel.symbol.clone(), Arc::new(kernel)));
        let mut kernels: BTreeMap<_, _> = by_symbol.collect();
        for (name, symbol) in self.registered {
            let kernel = kernels.get(&c_string(&symbol)).cloned();
            kernels.extend(kernel.map(|kernel| (c_string(&name), kernel)));
        }
        Product {
            kernels,
            log: self.log,
            programs: self.programs,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn code_past_the_limit_is_refused_before_it_is_read() {
        // Its pages are never touched, so they take no memory.
        let long = vec![0; LONGEST_CODE as usize + 1];
        for language in [Language::Spirv, Language::Ptx] {
            let error = Source::new(language, &long, Vec::new()).err().unwrap();
            assert!(error.to_string().contains("the limit is 2147483648"));
        }
    }
}
