//! A plug-in's contexts, programs and kernels.

use super::device::index;
use super::stream::Stream;
use super::{FORMATS, result};
use crate::backend::shared::spirv;
use crate::backend::{self, Code, Entry, Format, KernelInfo, Parameter, Signature};
use crate::base::abi::UsmKind;
use crate::base::error::Result;
use crate::error;
use oxsycl_plugin::abi_stable::std_types::{RStr, Tuple2};
use oxsycl_plugin::{self as abi, ContextBox, ProgramBox};
use std::sync::Arc;

pub struct Context(pub Arc<ContextBox>);

struct Program {
    program: ProgramBox,
    /// A launch may still hold its program after the runtime has released the context, so the
    /// program holds the context.
    _context: Arc<ContextBox>,
}

pub struct Kernel {
    pub handle: usize,
    /// This lists only the kernel's own parameters, since the plug-in adds the others.
    pub entry: Entry,
    info: KernelInfo,
    _program: Arc<Program>,
}

impl backend::Context for Context {
    fn allocate(
        &self,
        device: Option<&dyn backend::Device>,
        kind: UsmKind,
        size: usize,
        alignment: usize,
    ) -> Result<*mut u8> {
        let request = abi::Allocation {
            device: device.map(index).into(),
            kind: kind as u32,
            size,
            alignment,
        };
        result(self.0.allocate(request)).map(|address| address as *mut u8)
    }

    unsafe fn free(
        &self,
        _: Option<&dyn backend::Device>,
        _: UsmKind,
        pointer: *mut u8,
        _: usize,
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        result(unsafe { self.0.free(pointer as usize) })
    }

    fn create_stream(
        &self,
        device: &dyn backend::Device,
        options: backend::StreamOptions,
    ) -> Result<Box<dyn backend::Stream>> {
        Ok(Box::new(Stream(result(
            self.0.create_stream(index(device), options.timed),
        )?)))
    }

    fn build(
        &self,
        device: &dyn backend::Device,
        code: &Code<'_>,
    ) -> Result<Arc<dyn backend::Program>> {
        let known = FORMATS.iter().find(|(ours, _)| *ours == code.format);
        let unknown = || error!(Build, "a plug-in cannot build {:?}", code.format);
        // A plug-in has no way to name its optional features. It reports a damaged module itself.
        let adapt = || spirv::adapt(code.bytes, spirv::Features::default()).ok();
        let adapted = (code.format == Format::Spirv).then(adapt).flatten();
        let text = RStr::from_str;
        let (symbols, includes) = (code.symbols.iter(), code.includes.iter());
        let code = abi::Code {
            format: known.ok_or_else(unknown)?.1,
            bytes: adapted.as_deref().unwrap_or(code.bytes).into(),
            symbols: symbols.map(|(name, at)| Tuple2(text(name), *at)).collect(),
            options: code.options.iter().map(|option| text(option)).collect(),
            includes: includes
                .map(|(name, file)| Tuple2(text(name), text(file)))
                .collect(),
        };
        Ok(Arc::new(Program {
            program: result(self.0.build(index(device), code))?,
            _context: self.0.clone(),
        }))
    }
}

/// To a plug-in, a pointer to spilled arguments and a failure word are parameters in a list.
pub fn takes_object(entry: &Entry) -> bool {
    matches!(entry.signature, Signature::Object { .. }) && entry.is_plain()
}

impl backend::Program for Program {
    fn kernel_names(&self) -> Result<Option<Vec<String>>> {
        let names = result(self.program.kernel_names())?;
        Ok(Some(names.into_iter().map(String::from).collect()))
    }

    fn kernel(self: Arc<Self>, entry: &Entry) -> Result<Arc<dyn backend::Kernel>> {
        let kernel = result(self.program.kernel(abi::Entry {
            symbol: entry.symbol.as_str().into(),
            takes_object: takes_object(entry),
            takes_bounds: entry.takes_bounds,
            takes_local_base: entry.takes_local_base,
            sub_group_size: entry.sub_group_size.into(),
        }))?;
        let signature = match &entry.signature {
            Signature::Unknown => Signature::List(vec![Parameter::Unknown; kernel.parameters]),
            known => known.clone(),
        };
        Ok(Arc::new(Kernel {
            handle: kernel.handle,
            entry: Entry {
                symbol: entry.symbol.clone(),
                signature: signature.clone(),
                spills: entry.spills,
                assertions: entry.assertions.clone(),
                ..Entry::default()
            },
            info: KernelInfo {
                signature,
                max_group_size: kernel.max_group_size,
                preferred_group_multiple: kernel.sub_group_size.max(1) as usize,
                sub_group_size: kernel.sub_group_size,
                ..KernelInfo::default()
            },
            _program: self,
        }))
    }

    fn function(&self, symbol: &str) -> Result<Option<u64>> {
        result(self.program.function(symbol.into())).map(Into::into)
    }

    fn binary(&self) -> Result<Option<Vec<u8>>> {
        Ok(self.program.binary().into_option().map(Into::into))
    }

    fn log(&self) -> String {
        self.program.log().into()
    }
}

impl backend::Kernel for Kernel {
    fn info(&self) -> &KernelInfo {
        &self.info
    }
}
