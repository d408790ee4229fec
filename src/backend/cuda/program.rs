//! Programs, from PTX or from machine code.

use super::api::*;
use super::device::Gpu;
use super::extract::extract;
use super::kernel::Kernel;
use super::module::{Module, compile, get_function};
use super::ptx;
use super::refit::Fit;
use super::specialize::{Specializer, Watch};
use crate::backend::shared::symbols::Symbols;
use crate::backend::{self, Code, Entry, Format};
use crate::base::error::{Result, c_string};
use crate::{ensure, error};
use std::fmt::Write;
use std::sync::{Arc, OnceLock};

/// A variable with this prefix before a function's name holds that function's address.
const ADDRESS_OF: &str = "__oxsycl_address_of_";

pub struct Program {
    pub module: Module,
    pub symbols: Symbols,
    /// The PTX, for refits and specializations.
    source: Arc<str>,
    specializer: OnceLock<Option<Arc<Specializer>>>,
    log: String,
}

impl Program {
    pub fn build(gpu: &'static Gpu, code: &Code<'_>) -> Result<Self> {
        let format = code.format;
        ensure!(format == Format::Ptx, Build, "CUDA cannot build {format:?}");
        ensure!(
            code.options.is_empty(),
            Invalid,
            "PTX takes no build options, but was given {:?}; remove them",
            code.options
        );
        let source = String::from_utf8_lossy(code.bytes);
        let mut source = source.trim_start_matches('\u{feff}').to_owned();
        let symbols = ptx::symbols(&source);
        // The driver has no query for a device function's address, but it does fill in variables.
        for name in &symbols.functions {
            let _ = write!(
                source,
                "\n.visible .global .u64 {ADDRESS_OF}{name} = {name};\n"
            );
        }
        let _current = gpu.enter()?;
        gpu.unload_released()?;
        let (handle, log) = compile(&source, None)?;
        // The driver loads a kernel when it is first asked for, and may wait for the whole GPU then.
        // That would block a submission behind other streams' work, so all of them are loaded now.
        for name in symbols.kernel_names() {
            // A failure comes again, with its error, if the kernel is ever used.
            let _ = get_function(handle, &name);
        }
        Ok(Self {
            module: Module { gpu, handle },
            symbols,
            source: source.into(),
            specializer: OnceLock::new(),
            log,
        })
    }

    /// `code` is the PTX that the machine code was assembled from. The program gives no addresses of
    /// device functions, which only source builds are asked for.
    pub fn load(gpu: &'static Gpu, code: &Code<'_>, machine_code: &[u8]) -> Result<Self> {
        let source = Arc::from(String::from_utf8_lossy(code.bytes));
        let symbols = Symbols {
            functions: Vec::new(),
            ..ptx::symbols(&source)
        };
        let _current = gpu.enter()?;
        gpu.unload_released()?;
        let module = Module::load(gpu, machine_code)?;
        // As in `build`, but a driver may refuse machine code only now, and the PTX may still work.
        for kernel in &symbols.kernels {
            get_function(module.handle, &kernel.name)?;
        }
        Ok(Self {
            module,
            symbols,
            source,
            specializer: OnceLock::new(),
            log: String::new(),
        })
    }

    /// What records the launches of a kernel that may be compiled again. The context is current.
    pub fn watch(&self, symbol: &str) -> Option<Watch> {
        let start = || Specializer::new(self.module.gpu, &self.source);
        Some(Watch::new(
            self.specializer.get_or_init(start).as_ref()?,
            symbol,
        ))
    }

    /// Compiles one of its kernels again, as a module of its own. The context is current.
    pub fn refit(&self, symbol: &str, fit: Fit) -> Result<Module> {
        let alone = extract(&self.source, &[symbol]);
        let alone =
            alone.ok_or_else(|| error!(Build, "the PTX of kernel {symbol} is cut short"))?;
        let (handle, _) = compile(&fit.transpose(&alone), fit.registers)?;
        Ok(Module {
            gpu: self.module.gpu,
            handle,
        })
    }
}

impl backend::Program for Program {
    fn kernel_names(&self) -> Result<Option<Vec<String>>> {
        Ok(Some(self.symbols.kernel_names()))
    }

    fn kernel(self: Arc<Self>, entry: &Entry) -> Result<Arc<dyn backend::Kernel>> {
        Ok(Arc::new(Kernel::new(self, entry)?))
    }

    fn function(&self, symbol: &str) -> Result<Option<u64>> {
        if !self.symbols.functions.iter().any(|name| name == symbol) {
            return Ok(None);
        }
        let _current = self.module.gpu.enter()?;
        let name = c_string(&format!("{ADDRESS_OF}{symbol}"));
        let (mut variable, mut size, mut address) = (0, 0, 0u64);
        // SAFETY: the outputs are valid, and the variable has 8 bytes.
        unsafe {
            call!(cuModuleGetGlobal_v2(
                &mut variable,
                &mut size,
                self.module.handle.0,
                name.as_ptr()
            ))?;
            call!(cuMemcpy(
                &raw mut address as usize,
                variable,
                size_of::<u64>()
            ))?;
        }
        Ok(Some(address))
    }

    fn binary(&self) -> Result<Option<Vec<u8>>> {
        // The driver keeps its own cache of compiled PTX.
        Ok(None)
    }

    fn log(&self) -> String {
        self.log.clone()
    }
}
