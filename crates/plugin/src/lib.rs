//! The interface through which a separately built library adds devices to oxSYCL.
//!
//! A plug-in is a `cdylib` whose `#[export_root_module]` function returns a [`PluginRef`]. It only
//! translates: the runtime has checked ranges, sizes and arguments before it calls. A device is
//! known by its index in its platform. Numbers that name things are those of `<oxsycl/oxsycl.h>`.
//! A panic that reaches the interface aborts the process.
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
    /// As `ONEAPI_DEVICE_SELECTOR` will spell it: lower-case letters, digits and `_`.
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
    /// Why there is no device, or why one was left out: the cause and the cure.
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
    /// `key` is an `oxsycl_device_info` that [`Device`] does not answer. No answer reads as empty.
    fn device_info(&self, device: usize, key: u32) -> ROption<Value>;
    #[sabi(last_prefix_field)]
    fn create_context(&self, devices: RSlice<'_, usize>) -> Outcome<ContextBox>;
}

/// Outlives its streams, programs and allocations.
#[sabi_trait]
pub trait Context: Send + Sync {
    fn allocate(&self, request: Allocation) -> Outcome<usize>;
    /// `address` came from `allocate`, and nothing uses it any more.
    unsafe fn free(&self, address: usize) -> Outcome<()>;
    /// Only a stream made with `timed` is asked for timed markers.
    fn create_stream(&self, device: usize, timed: bool) -> Outcome<StreamBox>;
    /// Fails with [`Error::BUILD`] and the compiler's log.
    #[sabi(last_prefix_field)]
    fn build(&self, device: usize, code: Code<'_>) -> Outcome<ProgramBox>;
}

/// Lives for as long as a launch of one of its kernels does.
#[sabi_trait]
pub trait Program: Send + Sync {
    /// The kernels of code that came with no table, such as source.
    fn kernel_names(&self) -> Outcome<RVec<RString>>;
    fn kernel(&self, entry: Entry<'_>) -> Outcome<Kernel>;
    /// An address that a kernel can call, or none if there is no such device function.
    fn function(&self, symbol: RStr<'_>) -> Outcome<ROption<u64>>;
    /// The built code for the cache, which comes back as [`Format::DEVICE_BINARY`].
    fn binary(&self) -> ROption<RVec<u8>>;
    #[sabi(last_prefix_field)]
    fn log(&self) -> RString;
}

/// Work starts without any further call, and runs in the order in which it was added.
///
/// Work is added from one thread at a time, with the runtime's locks held, so those methods must
/// not wait. The memory that it names stays valid until it has run. `finish` and markers are used
/// from any thread. Dropping a stream neither waits nor cancels.
#[sabi_trait]
pub trait Stream: Send + Sync {
    /// Keep the launch until the kernel has run, and drop it before any later marker completes.
    unsafe fn launch(&self, launch: Launch) -> Outcome<()>;
    /// Either side is ordinary host memory or an allocation of this context.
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
    /// The application's `mem_advise`, whose meaning is the plug-in's.
    fn advise(&self, _address: usize, _size: usize, _advice: i32) -> Outcome<()> {
        Outcome::ROk(())
    }
}

/// May outlive its stream.
#[sabi_trait]
pub trait Marker: Send + Sync {
    fn is_complete(&self) -> Outcome<bool>;
    /// Fails if some of the work before it failed.
    fn wait(&self) -> Outcome<()>;
    /// How many nanoseconds ago a timed marker completed. Asked only after `wait`.
    #[sabi(last_prefix_field)]
    fn age(&self) -> Outcome<u64>;
}
