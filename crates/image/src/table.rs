//! What an image says about its code. A field added later needs a default.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Target {
    /// Machine code that is linked into the program; the image holds only the table.
    #[default]
    HostSymbols,
    /// An ELF shared object.
    HostLibrary,
    Spirv,
    Ptx,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Table {
    pub target: Target,
    pub kernels: Vec<Kernel>,
    /// Device functions whose address may be asked for.
    pub functions: Vec<String>,
    /// The names of the addresses registered with the image, in order: for
    /// [`Target::HostSymbols`] its functions, and otherwise its variables.
    pub symbols: Vec<String>,
    /// The device variables that its code reaches by way of `binder`.
    pub variables: Vec<Variable>,
    /// A kernel that takes `struct { u64 position, address; }` by value, and notes that the instance
    /// of `variables[position]` is there. It runs once for each variable, before any other kernel.
    pub binder: Option<String>,
}

/// A `device_global`, which the library knows by the address of the host's object.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Variable {
    /// One of [`Table::symbols`].
    pub symbol: String,
    pub size: usize,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Kernel {
    /// What the host asks for: an entry point's stable name, or in a source build a free function's symbol.
    pub name: String,
    /// Set when `name` has internal linkage: the translation unit that it belongs to.
    pub unit: Option<String>,
    /// Of a free function kernel: the function's own symbol.
    pub function: Option<String>,
    pub entry: Entry,
    /// Numbers of the `sycl::aspect`s that a device must have.
    pub aspects: Vec<u32>,
    /// One to three sizes, in SYCL's order.
    pub required_group_size: Option<Vec<usize>>,
    pub group_size_hint: Option<Vec<usize>>,
    pub required_sub_group_size: Option<u32>,
    /// Keys of the specialization constants that it reads.
    pub specialization_constants: Vec<u64>,
    /// How the function object's layout here differs from the host's, if the compiler saw that.
    pub layout_mismatch: Option<String>,
}

/// How a backend calls a kernel: its own parameters, then the bounds, then the local base.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Entry {
    pub symbol: String,
    /// As users know the kernel, for a backend's messages. The library fills it in.
    #[serde(skip)]
    pub name: String,
    pub signature: Signature,
    /// It takes `struct { u64 begin[3], end[3]; }` by value, fastest dimension first, and runs the
    /// index `begin + global id` if that is below `end`. A backend may round up and split launches.
    pub takes_bounds: bool,
    /// With bounds: in its slowest dimension, a work-item goes on in steps of the launch's size
    /// until `end`. A backend may launch fewer work-groups there.
    pub strides: bool,
    /// It takes a pointer to the work-group's dynamic local memory.
    pub takes_local_base: bool,
    /// The sub-group size that host code was compiled for.
    pub sub_group_size: Option<u32>,
    /// Fastest first.
    pub versions: Vec<Version>,
}

impl Entry {
    /// Of the kernel and its other versions.
    pub fn symbols(&self) -> impl Iterator<Item = &String> {
        std::iter::once(&self.symbol).chain(self.versions.iter().map(|version| &version.symbol))
    }
}

/// A faster version of a kernel, which a backend may call instead if the object suits it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Version {
    pub symbol: String,
    pub words: Vec<Word>,
}

/// Of the object's 8 bytes at `offset`, the bits in `mask` must be `value`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Word {
    pub offset: usize,
    pub mask: u64,
    pub value: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Signature {
    /// One parameter: a function object by value, with the size and alignment it has on the device.
    Object {
        size: usize,
        alignment: usize,
    },
    List(Vec<Parameter>),
    /// A list that the code does not describe.
    #[default]
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Parameter {
    Value { size: usize },
    Pointer,
    Local,
    Unknown,
}

/// The aspects that the compiler can infer from code.
pub mod aspect {
    pub const FP16: u32 = 6;
    pub const FP64: u32 = 7;
    pub const ATOMIC64: u32 = 8;
    pub const VIRTUAL_FUNCTIONS: u32 = 1000;
}
