//! Puts a unit into what the host pass wrote, with a marker symbol for each of its exports.

use crate::device;
use crate::toolchain::{self, Toolchain};
use crate::unit::{SECTION, Unit};
use anyhow::Result;
use oxsycl_ir::{Context, Module};
use std::fmt::Write;
use std::path::Path;

pub fn into_object(
    toolchain: &Toolchain,
    unit: &Unit,
    object: &Path,
    scratch: &Path,
) -> Result<()> {
    if !object.is_file() {
        return Ok(());
    }
    let contents = toolchain::read(object)?;
    if contents.starts_with(b"BC") {
        // Link-time optimisation assembles this later. Listing its symbols needs the target.
        device::host_machine(0)?;
        let module = Module::parse(Context::new(), &contents)?;
        device::append_assembly(&module, &text(unit, false));
        return toolchain::write(object, module.to_bitcode());
    }
    let file = scratch.join("unit");
    toolchain::write(&file, unit.encode())?;
    let mut arguments = vec![format!("--add-section={SECTION}={}", file.display())];
    let symbol = |marker| format!("--add-symbol={marker}={SECTION}:0,weak,hidden");
    arguments.extend(unit.markers().into_iter().map(symbol));
    let arguments = toolchain::response_file(&scratch.join("objcopy"), &arguments)?;
    toolchain::run(
        toolchain
            .tool("llvm-objcopy")
            .arg(arguments)
            .arg("--")
            .arg(object),
    )
}

/// Lines to append to assembly, or to textual LLVM IR.
pub fn text(unit: &Unit, as_llvm: bool) -> String {
    let mut lines = vec![format!(".pushsection {SECTION},\"\",@progbits")];
    for row in unit.encode().chunks(64) {
        let mut line = ".byte ".to_owned();
        row.iter().for_each(|byte| _ = write!(line, "{byte},"));
        line.pop();
        lines.push(line);
    }
    lines.push(".popsection".to_owned());
    for marker in unit.markers() {
        lines.push(format!(
            ".weak \"{marker}\"; .hidden \"{marker}\"; .set \"{marker}\", 0"
        ));
    }
    let finish = |line: String| match as_llvm {
        true => format!("module asm \"{}\"\n", line.replace('"', "\\22")),
        false => line + "\n",
    };
    lines.into_iter().map(finish).collect()
}
