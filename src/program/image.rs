//! Code for one kind of device, with the table of what it holds.

use super::support::Obstacles;
use crate::backend::{self, Entry, Format, Signature};
use crate::base::error;
use crate::error;
use crate::platform::{Device, Variable};
use oxsycl_image::{DecodeError, Table, Target, aspect};
use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

pub struct Image {
    pub format: Format,
    pub table: Table,
    code: Cow<'static, [u8]>,
    /// The bytes of each of the table's pieces of machine code. They stay in their module, and
    /// despite their type may be read only through `ModuleImages::machine_code`.
    pub(super) machine_code: Vec<&'static [u8]>,
    symbols: Vec<(String, usize)>,
    /// The positions in `table.kernels` for each name. There can be several, because translation
    /// units may each have a kernel of that name with internal linkage.
    positions: HashMap<String, Vec<usize>>,
    pub(super) obstacles: Obstacles,
    /// The answer of [`Image::alone`] for each kernel.
    alone: Box<[OnceLock<Option<Arc<Image>>>]>,
}

/// For each target of `oxsycl-c++`: the format that a device must accept, and its name in
/// `-fsycl-targets`.
const TARGETS: [(Format, Target, &str); 4] = [
    (Format::HostSymbols, Target::HostSymbols, "native_cpu"),
    (Format::HostLibrary, Target::HostLibrary, "native_cpu"),
    (Format::Ptx, Target::Ptx, "nvptx64-nvidia-cuda"),
    (Format::Spirv, Target::Spirv, "spir64"),
];

/// The value of `-fsycl-targets` that gives code for the device.
pub fn target_flag(device: &Device) -> Option<&'static str> {
    let mut targets = TARGETS.iter().filter(|row| device.backend.accepts(row.0));
    targets.next().map(|row| row.2)
}

/// The target for source that is built at run time. Host symbols are ruled out, because they must
/// be linked into the application.
pub fn loadable_target(device: &Device) -> Option<Target> {
    let mut targets = TARGETS.iter().filter(|row| device.backend.accepts(row.0));
    targets
        .find(|row| row.0 != Format::HostSymbols)
        .map(|row| row.1)
}

impl Image {
    /// Reads images that lie back to back. `addresses` are those of their host symbols, in order.
    /// `lend` gives the machine code, unless that does not stay in memory.
    pub fn decode_all<'a>(
        mut bytes: &'a [u8],
        mut addresses: &[usize],
        keep: impl Fn(&'a [u8]) -> Cow<'static, [u8]>,
        lend: impl Fn(Vec<&'a [u8]>) -> Vec<&'static [u8]>,
    ) -> Result<Vec<Arc<Self>>, DecodeError> {
        let mut images = Vec::new();
        while !bytes.is_empty() {
            let (image, rest) = oxsycl_image::Image::decode(bytes)?;
            bytes = rest;
            let own = addresses
                .split_off(..image.table.symbols.len())
                .ok_or_else(|| {
                    DecodeError::Table("it names more host symbols than were registered".into())
                })?;
            let (code, machine_code) = (keep(image.code), lend(image.machine_code));
            images.push(Self::new(image.table, code, machine_code, own));
        }
        Ok(images)
    }

    /// Makes an image whose only kernel is a function of this process.
    pub fn of_function(name: &str, address: usize, signature: Signature) -> Arc<Self> {
        let kernel = oxsycl_image::Kernel {
            name: name.to_owned(),
            entry: Entry {
                symbol: name.to_owned(),
                signature,
                ..Entry::default()
            },
            ..Default::default()
        };
        let table = Table {
            target: Target::HostSymbols,
            kernels: vec![kernel],
            symbols: vec![name.to_owned()],
            ..Table::default()
        };
        Self::new(table, Cow::Borrowed(&[]), Vec::new(), &[address])
    }

    fn new(
        mut table: Table,
        code: Cow<'static, [u8]>,
        machine_code: Vec<&'static [u8]>,
        addresses: &[usize],
    ) -> Arc<Self> {
        table.machine_code.truncate(machine_code.len());
        let mut positions = HashMap::<_, Vec<_>>::new();
        for (position, kernel) in table.kernels.iter().enumerate() {
            positions
                .entry(kernel.name.clone())
                .or_default()
                .push(position);
        }
        let row = TARGETS.iter().find(|row| row.1 == table.target);
        let symbols = std::mem::take(&mut table.symbols).into_iter();
        Arc::new(Self {
            format: row.expect("every target has a row").0,
            symbols: symbols.zip(addresses.iter().copied()).collect(),
            alone: table.kernels.iter().map(|_| OnceLock::new()).collect(),
            table,
            code,
            machine_code,
            positions,
            obstacles: Obstacles::default(),
        })
    }

    /// Returns an image with only the kernel at `position`, for a device that refuses this one. It
    /// lives as long as this one does. There is none if the kernel is alone already, or if the
    /// kernels may pass each other the addresses of functions.
    pub fn alone(&self, position: usize) -> Option<Arc<Self>> {
        let (table, kernel) = (&self.table, &self.table.kernels[position]);
        let cut = || {
            let symbols = kernel.entry.symbols().chain(&table.binder);
            let code = self
                .code()
                .extract(&Vec::from_iter(symbols.map(String::as_str)))?;
            let (symbols, addresses): (_, Vec<_>) = self.symbols.iter().cloned().unzip();
            let table = Table {
                kernels: vec![kernel.clone()],
                symbols,
                ..table.clone()
            };
            Some(Self::new(table, code.into(), Vec::new(), &addresses))
        };
        let can_cut =
            table.kernels.len() > 1 && !kernel.aspects.contains(&aspect::VIRTUAL_FUNCTIONS);
        can_cut.then(|| self.alone[position].get_or_init(cut).clone())?
    }

    /// The position in the table of the machine code that suits the device best.
    pub fn machine_code_for(&self, device: &Device) -> Option<usize> {
        let pieces = &self.table.machine_code;
        if pieces.is_empty() {
            return None;
        }
        let find = |name: &String| pieces.iter().position(|it| it.architecture == *name);
        device.backend.architectures().iter().find_map(find)
    }

    /// Finds the row of the kernel that `name` refers to in this translation unit.
    pub fn position(&self, name: &str, unit: Option<&str>) -> Option<usize> {
        let visible = |&position: &usize| {
            let owner = self.table.kernels[position].unit.as_deref();
            owner.is_none() || owner == unit
        };
        self.positions.get(name)?.iter().copied().find(visible)
    }

    /// Returns the image's binder kernel and its device variables. The binder runs once after a
    /// build, to store the address of each variable where the image's code reads it.
    pub fn binder(&self) -> error::Result<Option<(Entry, Vec<Variable>)>> {
        let Some(symbol) = &self.table.binder else {
            return Ok(None);
        };
        let entry = Entry {
            symbol: symbol.clone(),
            name: symbol.clone(),
            signature: Signature::Object {
                size: 16,
                alignment: 8,
            },
            ..Entry::default()
        };
        let locate = |&oxsycl_image::Variable { ref symbol, size }| {
            let found = self.symbols.iter().find(|(name, _)| name == symbol);
            found.map(|&(_, address)| Variable { address, size }).ok_or_else(|| {
                error!(Build, "a device image is corrupt: its variable {symbol} has no address; rebuild the program")
            })
        };
        let variables = self.table.variables.iter().map(locate);
        Ok(Some((entry, variables.collect::<error::Result<_>>()?)))
    }

    pub fn code(&self) -> backend::Code<'_> {
        backend::Code {
            format: self.format,
            bytes: &self.code,
            symbols: &self.symbols,
            options: &[],
            includes: &[],
        }
    }
}
