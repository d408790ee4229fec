//! Machine code: functions that are already in the process, or a shared object loaded from memory.

use super::super::{Code, Entry, Format, Kernel, KernelInfo, Program};
use super::info::MAX_GROUP_SIZE;
use crate::base::abi::Chunk;
use crate::base::error::Result;
use crate::base::writes;
use crate::error;
use libloading::os::unix::{Library, RTLD_LOCAL, RTLD_NOW};
use std::any::Any;
use std::collections::HashMap;
use std::ffi::c_void;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{AsRawFd, FromRawFd};
use std::sync::Arc;

pub type Function = unsafe extern "C" fn(*const c_void, *const Chunk);

enum CpuProgram {
    Symbols(HashMap<String, usize>),
    /// The loader knows a library by its path, so the file stays open until it is unloaded.
    Library {
        library: Library,
        _file: File,
    },
}

pub struct CpuKernel {
    pub function: Function,
    pub name: String,
    info: KernelInfo,
    program: Arc<CpuProgram>,
}

pub fn load(code: &Code<'_>) -> Result<Arc<dyn Program>> {
    if code.format == Format::HostSymbols {
        let symbols = code.symbols.iter().cloned().collect();
        return Ok(Arc::new(CpuProgram::Symbols(symbols)));
    }
    let file = memory_file(code.bytes).map_err(|cause| {
        error!(
            Build,
            "cannot stage native CPU code for loading: {cause}{}",
            writes::note_on_limit()
        )
    })?;
    let mut path = format!("/proc/self/fd/{}", file.as_raw_fd());
    // A library that refused to unload still answers to the path of its closed file.
    // SAFETY: this loads nothing.
    while unsafe { Library::open(Some(&path), RTLD_NOW | libc::RTLD_NOLOAD) }.is_ok() {
        path.insert_str(0, "/.");
    }
    // SAFETY: running this code, initialisers included, is what the caller asked for.
    let library = unsafe { Library::open(Some(path), RTLD_NOW | RTLD_LOCAL) }
        .map_err(|cause| error!(Build, "dlopen refused the native CPU code: {cause}"))?;
    Ok(Arc::new(CpuProgram::Library {
        library,
        _file: file,
    }))
}

fn memory_file(contents: &[u8]) -> io::Result<File> {
    // SAFETY: the name is a C string.
    let descriptor = unsafe { libc::memfd_create(c"oxsycl-kernels".as_ptr(), libc::MFD_CLOEXEC) };
    if descriptor < 0 {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the descriptor is new, and nothing else owns it.
    let mut file = unsafe { File::from_raw_fd(descriptor) };
    writes::without_signals(|| file.write_all(contents))?;
    Ok(file)
}

impl CpuProgram {
    fn address(&self, symbol: &str) -> Option<usize> {
        let address = match self {
            Self::Symbols(symbols) => *symbols.get(symbol)?,
            Self::Library { library, .. } => {
                // SAFETY: the symbol is only taken as an address.
                let found = unsafe { library.get::<*const c_void>(symbol.as_bytes()) };
                found.ok()?.into_raw() as usize
            }
        };
        (address != 0).then_some(address)
    }
}

impl Program for CpuProgram {
    fn kernel_names(&self) -> Result<Option<Vec<String>>> {
        Ok(None)
    }

    fn kernel(self: Arc<Self>, entry: &Entry) -> Result<Arc<dyn Kernel>> {
        let symbol = &entry.symbol;
        let address = self
            .address(symbol)
            .ok_or_else(|| error!(Invalid, "the native CPU code has no kernel {symbol}"))?;
        let sub_group_size = entry.sub_group_size.unwrap_or(1);
        Ok(Arc::new(CpuKernel {
            // SAFETY: a kernel's symbol is an `oxsycl_kernel_fn`, and the address is not null.
            function: unsafe { std::mem::transmute::<usize, Function>(address) },
            name: entry.name.clone(),
            info: KernelInfo {
                signature: entry.signature.clone(),
                max_group_size: MAX_GROUP_SIZE,
                preferred_group_multiple: sub_group_size as usize,
                sub_group_size,
                local_memory: entry.static_local_memory.unwrap_or(0),
                ..KernelInfo::default()
            },
            program: self,
        }))
    }

    fn function(&self, symbol: &str) -> Result<Option<u64>> {
        Ok(self.address(symbol).map(|address| address as u64))
    }

    fn binary(&self) -> Result<Option<Vec<u8>>> {
        Ok(None)
    }

    fn log(&self) -> String {
        String::new()
    }
}

impl CpuKernel {
    pub fn of(kernel: &Arc<dyn Kernel>) -> Result<&Self> {
        (&**kernel as &dyn Any)
            .downcast_ref()
            .ok_or_else(|| error!(BackendMismatch, "the kernel is not the native CPU's"))
    }

    /// Whether dropping the kernel may unmap its code.
    pub fn owns_code(&self) -> bool {
        matches!(*self.program, CpuProgram::Library { .. })
    }
}

impl Kernel for CpuKernel {
    fn info(&self) -> &KernelInfo {
        &self.info
    }
}
