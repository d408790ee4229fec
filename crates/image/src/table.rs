//! An image's table, which lists its kernels, what each requires of a device, and how to call it.
//! The table is stored as JSON, so a field added later needs a default for older images.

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
    /// The symbol of a kernel that tells the image where its variables are. It takes
    /// `struct { u64 position, address; }` by value, and records that the instance of
    /// `variables[position]` is at `address`. It runs once for each variable, before any other
    /// kernel.
    pub binder: Option<String>,
    /// What the code was assembled into, in the order in which the pieces follow it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub machine_code: Vec<MachineCode>,
}

/// An image's code as assembled for one architecture, which a driver loads without compiling.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct MachineCode {
    /// Such as `sm_90`.
    pub architecture: String,
    pub length: usize,
    /// Each piece has its own CRC-32, so that those for other GPUs are never read from the disk.
    pub checksum: u32,
}

impl MachineCode {
    pub fn new(architecture: String, bytes: &[u8]) -> Self {
        Self {
            architecture,
            length: bytes.len(),
            checksum: crc32fast::hash(bytes),
        }
    }

    pub fn describes(&self, bytes: &[u8]) -> bool {
        crc32fast::hash(bytes) == self.checksum
    }
}

impl Table {
    /// The sub-group size of a kernel's code, unless a driver has yet to choose it.
    pub fn sub_group_size(&self, kernel: &Kernel) -> Option<u32> {
        const WARP: u32 = 32;
        (kernel.entry.sub_group_size).or((self.target == Target::Ptx).then_some(WARP))
    }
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
    /// The name that the host looks the kernel up by: its entry point's stable name or, in a source
    /// build, a free function's symbol.
    pub name: String,
    /// Set when `name` has internal linkage: the translation unit that it belongs to.
    pub unit: Option<String>,
    /// For a free function kernel, the function's own symbol.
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

/// How a backend calls a kernel. The kernel's own parameters come first. After them come the
/// failure word, the bounds and the pointer to local memory, each only if the kernel takes it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Entry {
    pub symbol: String,
    /// The kernel's name as users know it, for a backend's messages. The library fills it in.
    #[serde(skip)]
    pub name: String,
    pub signature: Signature,
    /// Its own parameters are too large for a driver. In their place it takes one pointer to global
    /// memory, which holds them as [`Signature::spill`] describes, and which it only reads.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub spills: bool,
    /// A message for each assertion that it can fail. If there are any, it takes a pointer to the
    /// *failure word*: a `u32` in global memory that starts as 0. A work-item that fails stores the
    /// position of its message there, counted from 1.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub assertions: Vec<String>,
    /// It takes `struct { u64 begin[3], end[3]; }` by value, fastest dimension first, and runs the
    /// index `begin + global id` if that is below `end`. A backend may round up and split launches.
    pub takes_bounds: bool,
    /// Whether a kernel with bounds has a grid-stride loop: in the slowest dimension, each thread
    /// advances by the launch's size until it reaches `end`. A backend may then launch fewer
    /// work-groups in that dimension.
    pub strides: bool,
    /// It takes a pointer to the work-group's dynamic local memory.
    pub takes_local_base: bool,
    /// The sub-group size that host code was compiled for. PTX has one if that is less than a warp.
    pub sub_group_size: Option<u32>,
    /// The bytes of local memory that host code declares for itself. A driver reports those of its
    /// own code.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub static_local_memory: Option<usize>,
    /// The kernel's specializations, fastest first.
    pub versions: Vec<Version>,
    /// Its PTX keeps no state in its module, so it may be compiled again on its own, and that
    /// changes no rounding. It is right for [`MOST_TRANSPOSED_GROUPS`] work-groups in each dimension.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub refits: bool,
    /// Its PTX starts with `griddepcontrol.wait`, so it may be launched before the previous kernel's
    /// writes have arrived.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub waits_for_previous: bool,
}

/// With work-groups of 1,024, an index along the axis still fits in an `int`.
pub const MOST_TRANSPOSED_GROUPS: usize = 1 << 21;

impl Entry {
    /// The symbols of the kernel and of its specializations.
    pub fn symbols(&self) -> impl Iterator<Item = &String> {
        std::iter::once(&self.symbol).chain(self.versions.iter().map(|version| &version.symbol))
    }

    pub fn takes_failure_word(&self) -> bool {
        !self.assertions.is_empty()
    }

    /// Whether it takes its own parameters by value, with no failure word after them.
    pub fn is_plain(&self) -> bool {
        !self.spills && !self.takes_failure_word()
    }
}

/// A specialization of a kernel, which is faster but makes assumptions about the function object. A
/// backend may launch it instead of the kernel if all the conditions in `words` hold.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Version {
    pub symbol: String,
    pub words: Vec<Word>,
}

/// A condition on the function object: the 8 bytes at `offset`, masked with `mask`, equal `value`.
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
    /// A list of parameters whose number and types the code does not describe.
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
