//! Chooses the language of a `.c` file. It is C, but under `-fsycl` it is C++, as in DPC++.

use crate::input::Input;
use crate::options::{Options, Source};
use crate::pass;
use crate::toolchain::{self, Toolchain};
use anyhow::Result;

/// Whether the flag picks a C standard, not a C++ one. One command may compile both languages.
pub fn is_c_standard(flag: &str) -> bool {
    flag.starts_with("-std=") && !flag.contains("++")
}

/// The language to compile the source in, as `-x` spells it.
///
/// A build that names a C standard, or whose file is valid only as C, cannot have been written for
/// DPC++, which refuses both. Its file stays C.
pub fn choose<'a>(
    toolchain: &Toolchain,
    options: &Options,
    source: &'a Source,
    input: &Input,
    unit: &str,
) -> Result<&'a str> {
    if source.language != "c"
        || source.is_language_given
        || !options.sycl.is_requested
        || options.flags().any(|flag| is_c_standard(flag))
    {
        return Ok(&source.language);
    }
    let is_valid = |language| -> Result<bool> {
        let flags = pass::language_flags(options);
        let mut command = pass::host(toolchain, unit, language, &flags);
        command.args(["-fsyntax-only", "-w", "-Wfatal-errors"]);
        Ok(toolchain::run_quietly(input.add_to(&mut command, language)?).is_ok())
    };
    // C is tried first, because a source with a SYCL header fails that at once.
    Ok(if is_valid("c")? && !is_valid("c++")? {
        "c"
    } else {
        "c++"
    })
}
