//! Code that a backend has built for one device.

use super::{Grid, cuda, shared::spirv};
use crate::base::error::Result;
use std::any::Any;
use std::sync::Arc;

pub use oxsycl_image::{Entry, Parameter, Signature, Spill};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Format {
    /// Functions of this process, in [`Code::symbols`].
    HostSymbols,
    /// An ELF shared object for the host's processor.
    HostLibrary,
    Spirv,
    Ptx,
    OpenClC,
    /// What [`Program::binary`] returned for the same device and driver.
    DeviceBinary,
}

pub struct Code<'a> {
    pub format: Format,
    /// The bytes have no terminating NUL and no particular alignment.
    pub bytes: &'a [u8],
    pub symbols: &'a [(String, usize)],
    /// The options for the driver's compiler.
    pub options: &'a [String],
    /// Names and contents of the files that source code may include.
    pub includes: &'a [(String, String)],
}

impl Code<'_> {
    /// Returns an image's code with only these kernels, or `None` if it cannot be cut down.
    pub fn extract(&self, kernels: &[&str]) -> Option<Vec<u8>> {
        match self.format {
            Format::Spirv => spirv::extract(self.bytes, kernels),
            Format::Ptx => cuda::extract(str::from_utf8(self.bytes).ok()?, kernels).map(Vec::from),
            _ => None,
        }
    }
}

/// A built program. It may be dropped while its kernels still run, since the backend keeps what
/// they need.
pub trait Program: Any + Send + Sync {
    /// The kernels as the driver lists them, or `None` if only the image's table knows.
    fn kernel_names(&self) -> Result<Option<Vec<String>>>;
    /// The kernel keeps the program alive.
    fn kernel(self: Arc<Self>, entry: &Entry) -> Result<Arc<dyn Kernel>>;
    /// An address that a kernel can call, or `None` if there is no such device function.
    /// Fails with `Errc::FeatureNotSupported` where the backend has no such query.
    fn function(&self, symbol: &str) -> Result<Option<u64>>;
    /// The built code for the cache, or `None` if loading it would save nothing.
    fn binary(&self) -> Result<Option<Vec<u8>>>;
    fn log(&self) -> String;
    /// Called when the runtime has released the program and its kernels. Only unfinished work may
    /// still hold them.
    fn abandon(&self) {}
}

/// A kernel of a built program. Several threads may launch it at once, on different streams.
pub trait Kernel: Any + Send + Sync {
    fn info(&self) -> &KernelInfo;
    /// Gets ready for an `nd_range` whose work-groups are larger than `info` allows, or more than the
    /// device's limits do. Returns whether the kernel can now take that launch.
    fn refit(&self, _: &Grid) -> Result<bool> {
        Ok(false)
    }
    /// How a work-group of a valid size is divided. The fastest dimension comes first.
    fn sub_groups(&self, group: [usize; 3]) -> SubGroups {
        SubGroups::of_size(self.info().sub_group_size, group)
    }
}

pub struct SubGroups {
    pub max_size: usize,
    pub count: usize,
}

impl SubGroups {
    /// Consecutive work-items fill each sub-group in turn.
    pub fn of_size(size: u32, group: [usize; 3]) -> Self {
        let max_size = size.max(1) as usize;
        let count = group.iter().product::<usize>().div_ceil(max_size);
        Self { max_size, count }
    }
}

#[derive(Clone, Debug, Default)]
pub struct KernelInfo {
    /// The signature from the image's entry or, if that is `Unknown`, as much as the driver
    /// reports.
    pub signature: Signature,
    pub max_group_size: usize,
    pub preferred_group_multiple: usize,
    /// The work-group size that the kernel demands, if the driver knows of one. The fastest
    /// dimension comes first.
    pub required_group_size: Option<[usize; 3]>,
    pub sub_group_size: u32,
    pub private_memory: usize,
    /// Local memory that it uses besides the launch's.
    pub local_memory: usize,
}
