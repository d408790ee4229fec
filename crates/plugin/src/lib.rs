//! The interface through which a separately built library adds devices to oxSYCL.
//!
//! A plug-in is a `cdylib` whose `#[export_root_module]` function returns a [`PluginRef`]. It only
//! translates the runtime's requests into calls to its device: the runtime has already checked
//! ranges, sizes and arguments. A device is identified by its index in its platform. Error codes,
//! query keys and other such numbers are those of `<oxsycl/oxsycl.h>`. A panic that reaches the
//! interface aborts the process.
//!
//! The interface grows only by methods at the end of a trait, each with a default, and by fields at
//! the end of [`Plugin`]. The types in `types.rs` never change.

// The code that `abi_stable` generates needs these.
#![allow(
    non_camel_case_types,
    non_local_definitions,
    clippy::missing_safety_doc
)]

mod types;

pub use abi_stable;
pub use types::*;

use abi_stable::library::RootModule;
use abi_stable::sabi_types::VersionStrings;
use abi_stable::std_types::{RBox, ROption, RSlice, RStr, RString, RVec};
use abi_stable::{declare_root_module_statics, package_version_strings, sabi_trait, StableAbi};

#[repr(C)]
#[derive(StableAbi)]
#[sabi(kind(Prefix(prefix_ref = PluginRef)), missing_field(panic))]
pub struct Plugin {
    /// The backend's name in `ONEAPI_DEVICE_SELECTOR`. It may have lower-case letters, digits and
    /// `_`.
    pub name: RStr<'static>,
    /// Every format that one of its devices might take.
    pub formats: RSlice<'static, Format>,
    /// Starts the driver. It is called at most once, and only if its devices are wanted.
    #[sabi(last_prefix_field)]
    pub discover: extern "C" fn() -> Discovery,
}

impl RootModule for PluginRef {
    declare_root_module_statics! {PluginRef}
    const BASE_NAME: &'static str = "oxsycl_plugin";
    const NAME: &'static str = "oxsycl_plugin";
    const VERSION_STRINGS: VersionStrings = package_version_strings!();
}

#[repr(C)]
#[derive(StableAbi, Default)]
pub struct Discovery {
    pub platforms: RVec<PlatformBox>,
    /// Messages that say why there is no device, or why one was left out, and how to fix that.
    pub notes: RVec<RString>,
}

pub type PlatformBox = Platform_TO<'static, RBox<()>>;
pub type ContextBox = Context_TO<'static, RBox<()>>;
pub type ProgramBox = Program_TO<'static, RBox<()>>;
pub type StreamBox = Stream_TO<'static, RBox<()>>;
pub type MarkerBox = Marker_TO<'static, RBox<()>>;

#[sabi_trait]
pub trait Platform: Send + Sync {
    /// `key` is an `oxsycl_platform_info`. Give an empty text for one that you do not know.
    fn info(&self, key: u32) -> RString;
    fn devices(&self) -> RVec<Device>;
    /// Answers an `oxsycl_device_info` query that [`Device`] has no field for. With no answer, the
    /// application gets an empty value.
    fn device_info(&self, device: usize, key: u32) -> ROption<Value>;
    #[sabi(last_prefix_field)]
    fn create_context(&self, devices: RSlice<'_, usize>) -> Outcome<ContextBox>;
}

/// Owns memory, streams and programs for a set of devices. The runtime keeps it alive for longer
/// than all of those.
#[sabi_trait]
pub trait Context: Send + Sync {
    fn allocate(&self, request: Allocation) -> Outcome<usize>;
    /// `address` came from `allocate`, and nothing uses it any more.
    unsafe fn free(&self, address: usize) -> Outcome<()>;
    /// Makes a stream on a device. The runtime asks for timed markers only if `timed` was set here.
    fn create_stream(&self, device: usize, timed: bool) -> Outcome<StreamBox>;
    /// Builds code for a device. If the code does not build, fail with [`Error::BUILD`] and the
    /// compiler's log.
    #[sabi(last_prefix_field)]
    fn build(&self, device: usize, code: Code<'_>) -> Outcome<ProgramBox>;
}

/// Code that was built for one device. The runtime keeps it alive for as long as any launch of its
/// kernels exists.
#[sabi_trait]
pub trait Program: Send + Sync {
    /// Lists the kernels of code that came with no image table, such as source.
    fn kernel_names(&self) -> Outcome<RVec<RString>>;
    fn kernel(&self, entry: Entry<'_>) -> Outcome<Kernel>;
    /// An address that a kernel can call, or none if there is no such device function.
    fn function(&self, symbol: RStr<'_>) -> Outcome<ROption<u64>>;
    /// The built code, for the cache. A later build may be given it as [`Format::DEVICE_BINARY`].
    fn binary(&self) -> ROption<RVec<u8>>;
    #[sabi(last_prefix_field)]
    fn log(&self) -> RString;
}

/// An in-order queue of work on one device. Work must start without any further call, and run in
/// the order in which it was added.
///
/// Work is added from one thread at a time, with the runtime's locks held, so the methods that add
/// it must not wait. The memory that the work refers to stays valid until it has run. `finish` and
/// markers are used from any thread. Dropping a stream neither waits nor cancels.
#[sabi_trait]
pub trait Stream: Send + Sync {
    /// Adds a kernel launch. Keep `launch` until the kernel has run, and drop it before any later
    /// marker completes.
    unsafe fn launch(&self, launch: Launch) -> Outcome<()>;
    /// Adds a copy. Each address is in ordinary host memory or in an allocation of this context.
    unsafe fn copy(&self, destination: usize, source: usize, size: usize) -> Outcome<()>;
    /// Writes `pattern`, of any length, `count` times.
    unsafe fn fill(&self, destination: usize, pattern: RSlice<'_, u8>, count: usize)
        -> Outcome<()>;
    /// A marker that completes with all the work added so far.
    fn mark(&self, timed: bool) -> Outcome<MarkerBox>;
    /// Waits for the work added before the call. Fails if some of it failed.
    #[sabi(last_prefix_field)]
    fn finish(&self) -> Outcome<()>;
    /// A hint that part of a shared allocation will be used on the device.
    fn prefetch(&self, _address: usize, _size: usize) -> Outcome<()> {
        Outcome::ROk(())
    }
    /// Passes on the application's `mem_advise`. The plug-in defines what the advice means.
    fn advise(&self, _address: usize, _size: usize, _advice: i32) -> Outcome<()> {
        Outcome::ROk(())
    }
}

/// A native event, which completes when the earlier work of its stream has. It may outlive the
/// stream.
#[sabi_trait]
pub trait Marker: Send + Sync {
    fn is_complete(&self) -> Outcome<bool>;
    /// Waits for the work before the marker, and fails if some of that work failed.
    fn wait(&self) -> Outcome<()>;
    /// How many nanoseconds ago a timed marker completed. Asked only after `wait`.
    #[sabi(last_prefix_field)]
    fn age(&self) -> Outcome<u64>;
}
