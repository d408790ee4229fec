//! Compares the host pass's view of a source's kernels with that of each device pass, to pair
//! them up, to find function objects whose layouts differ, and to match their static variables.
//!
//! Parsing takes most of a pass's time, so the host's view normally comes from the pass that makes
//! the object. That pass adds debug information, and keeps a copy of its unoptimised bitcode in a
//! section. Both are removed afterwards. If that is not possible, or if the user's own debug
//! information may have left something out, the host pass runs once more.

use crate::options::{Mode, Options};
use crate::source::printed_lines::PrintedLines;
use crate::{log, pass, toolchain};
use anyhow::{Context as _, Result};
use object::{Object, ObjectSection};
use oxsycl_codegen::{Layouts, Partner, Prepared, Statics};
use oxsycl_ir::{Context, Module};
use std::ffi::OsString;
use std::fs::File;
use std::io::Read;
use std::path::Path;

const BITCODE_SECTION: &str = ".llvmbc";

/// What the host pass adds to its object so that its view can be read from it.
#[derive(Clone, Copy, PartialEq)]
pub enum Extras {
    None,
    /// Only the bitcode is added. The user asked for debug information, so that is used as it is,
    /// although it may leave types out.
    Bitcode,
    BitcodeAndTypes,
}

impl Extras {
    /// The extras that this compilation can use. They can be removed again only if the output is an
    /// ELF object in a regular file.
    pub fn possible(options: &Options, output: Option<&Path>) -> Self {
        let is_file = output.is_some_and(|path| path.is_file() || !path.exists());
        let keeps_bitcode = [
            "-emit-llvm",
            "-flto",
            "-ffat-lto",
            "-fembed-bitcode",
            "-save-temps",
            "--save-temps",
        ];
        if !matches!(options.mode, Mode::Compile | Mode::Link)
            || !is_file
            || keeps_bitcode
                .iter()
                .any(|flag| options.value(flag).is_some())
        {
            Self::None
        } else if options.has_debug_info() {
            Self::Bitcode
        } else {
            Self::BitcodeAndTypes
        }
    }

    /// The extras that are really in `output`. There are none if it is not an ELF file, which
    /// happens when a configuration file makes Clang write something else.
    pub fn left_in(self, output: Option<&Path>) -> Self {
        let mut magic = [0; 4];
        let read = |path| File::open(path).and_then(|mut file| file.read_exact(&mut magic));
        match self != Self::None && output.map(read).is_some() && magic == object::elf::ELFMAG {
            true => self,
            false => Self::None,
        }
    }

    /// The flags that make Clang add the extras.
    pub fn flags(self) -> Vec<&'static str> {
        let bitcode = ["-Xclang", "-fembed-bitcode=bitcode"];
        match self {
            Self::None => Vec::new(),
            Self::Bitcode => bitcode.into(),
            Self::BitcodeAndTypes => bitcode
                .into_iter()
                .chain(pass::describe_layouts())
                .collect(),
        }
    }

    /// The arguments that make `llvm-objcopy` remove the extras.
    pub fn removal(self) -> Vec<OsString> {
        let types =
            "abbrev addr aranges frame info line line_str loclists names rnglists str str_offsets";
        let types = types.split(' ').map(|name| format!(".debug_{name}"));
        let sections = match self {
            Self::None => Vec::new(),
            Self::Bitcode => vec![BITCODE_SECTION.to_owned()],
            Self::BitcodeAndTypes => types.chain([BITCODE_SECTION.to_owned()]).collect(),
        };
        sections
            .iter()
            .map(|name| format!("--remove-section={name}").into())
            .collect()
    }
}

/// A device pass's result, and the preprocessed text that it compiled.
pub struct DeviceView {
    pub prepared: Prepared,
    pub text: Vec<u8>,
}

pub struct HostView {
    layouts: Layouts,
    statics: Statics,
}

impl HostView {
    pub fn of_bitcode(bitcode: &[u8]) -> Result<Self> {
        let module = Module::parse(Context::new(), bitcode)?;
        Ok(Self {
            layouts: Layouts::of_host(&module),
            statics: Statics::of(&module),
        })
    }

    /// Reads the view from an object that has [`Extras`].
    pub fn of_object(path: &Path) -> Result<Self> {
        let contents = toolchain::read(path)?;
        let file = object::File::parse(contents.as_slice()).context("Clang wrote no ELF object")?;
        let section = file.section_by_name(BITCODE_SECTION);
        Self::of_bitcode(
            section
                .context("Clang left no bitcode in the object")?
                .data()?,
        )
    }

    /// Whether no kernel's layout differs from the device pass's, and each of that pass's static
    /// variables has a match.
    pub fn agrees_with(&self, DeviceView { prepared, text }: &DeviceView) -> bool {
        let mut locals = prepared.local_statics();
        prepared.layouts.are_all_in(&self.layouts)
            && locals.all(|symbol| {
                prepared
                    .statics
                    .host_symbol(&self.statics, symbol, text)
                    .is_some()
            })
    }

    pub fn lines_up_with(&self, view: &DeviceView) -> bool {
        view.prepared.layouts.line_up_with(&self.layouts)
    }

    /// Numbers the kernels' lines as a device pass does. `text` is the host's preprocessed source.
    pub fn use_printed_lines(&mut self, text: &[u8]) {
        let printed = PrintedLines::of(text);
        self.layouts
            .renumber_lines(|file, line| printed.line(file, line));
    }

    /// Gives kernels and variables the names that the host has for them, and marks the kernels that
    /// must not be launched.
    pub fn reconcile(&self, DeviceView { prepared, text }: &mut DeviceView) {
        let Prepared {
            part,
            layouts,
            statics,
            ..
        } = prepared;
        let mut partners = layouts.partners(&self.layouts);
        part.kernels.retain_mut(|kernel| {
            match partners.remove(kernel.record.name.as_str()) {
                Some(Partner::Found { name, difference }) => {
                    (kernel.record.name, kernel.record.layout_mismatch) = (name, difference);
                }
                Some(Partner::Missing) => return false,
                None => {}
            }
            if let Some(difference) = &kernel.record.layout_mismatch {
                log::warning(format!(
                    "kernel '{}' cannot be launched on {}: {difference}",
                    kernel.shown, part.target
                ));
            }
            true
        });
        for symbol in part
            .variables
            .iter_mut()
            .filter_map(|v| v.local_symbol.as_mut())
        {
            if let Some(own) = statics.host_symbol(&self.statics, symbol, text) {
                *symbol = own.to_owned();
            }
        }
    }
}

impl DeviceView {
    pub fn needs_host_view(&self) -> bool {
        !self.prepared.layouts.is_empty() || self.prepared.local_statics().next().is_some()
    }
}
