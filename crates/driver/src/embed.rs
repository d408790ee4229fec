//! Embeds a unit in the host pass's output, which may be an object, bitcode or assembly.
//!
//! It also adds host symbols for the linker: a marker for each symbol that the device code exports,
//! and a hidden symbol for each `device_global` of internal linkage.

use crate::toolchain::{self, Toolchain};
use anyhow::{Result, ensure};
use oxsycl_codegen as codegen;
use oxsycl_codegen::unit::{SECTION, Unit};
use oxsycl_ir::{Context, Linkage, Module, Visibility};
use std::ffi::OsString;
use std::fmt::Write;
use std::path::Path;

/// `edits` are more arguments for `llvm-objcopy`, if the object is an ELF file.
pub fn into_object(
    toolchain: &Toolchain,
    unit: &Unit,
    object: &Path,
    scratch: &Path,
    edits: Vec<OsString>,
) -> Result<()> {
    if !object.is_file() {
        return Ok(());
    }
    let contents = toolchain::read(object)?;
    if contents.starts_with(b"BC") {
        // The object is bitcode, so the unit goes in as assembly that link-time optimisation
        // assembles later. LLVM needs the x86 target to be initialised to list the symbols in it.
        codegen::host_machine(0)?;
        let module = Module::parse(Context::new(), &contents)?;
        codegen::append_assembly(&module, &lines(unit).join("\n"));
        for (local, symbol) in unit.exported_locals() {
            if let Some(variable) = module.variable(local) {
                variable.set_name(symbol);
                variable.set_linkage(Linkage::External);
                variable.set_visibility(Visibility::Hidden);
            }
        }
        return toolchain::write(object, module.to_bitcode());
    }
    let file = scratch.join("unit");
    toolchain::write(&file, unit.encode())?;
    let mut arguments = edits;
    arguments.push(toolchain::with_path(
        &format!("--add-section={SECTION}="),
        &file,
    ));
    let symbol = |marker| format!("--add-symbol={marker}={SECTION}:0,weak,hidden").into();
    arguments.extend(unit.markers().into_iter().map(symbol));
    for (local, symbol) in unit.exported_locals() {
        arguments.extend(
            [
                format!("--globalize-symbol={local}"),
                format!("--set-symbol-visibility={local}=hidden"),
                format!("--redefine-sym={local}={symbol}"),
            ]
            .map(OsString::from),
        );
    }
    edit_object(toolchain, object, &arguments, scratch)
}

pub fn edit_object(
    toolchain: &Toolchain,
    object: &Path,
    arguments: &[OsString],
    scratch: &Path,
) -> Result<()> {
    let arguments = toolchain::response_file(&scratch.join("objcopy"), arguments)?;
    toolchain.objcopy(&[arguments], object)
}

/// What to append to the host's assembly.
pub fn assembly(unit: &Unit) -> String {
    let export = |(local, symbol)| {
        format!(
            ".ifdef \"{local}\"; .globl \"{symbol}\"; .hidden \"{symbol}\"; \
             .set \"{symbol}\", \"{local}\"; .endif"
        )
    };
    let exports = unit.exported_locals().into_iter().map(export);
    let all = lines(unit).into_iter().chain(exports);
    all.map(|line| line + "\n").collect()
}

/// What to append to the host's textual LLVM IR.
pub fn llvm_text(unit: &Unit) -> Result<String> {
    ensure!(
        unit.exported_locals().is_empty(),
        "-S -emit-llvm cannot keep a device_global of internal linkage; use -c -emit-llvm"
    );
    let quote = |line: String| format!("module asm \"{}\"\n", line.replace('"', "\\22"));
    Ok(lines(unit).into_iter().map(quote).collect())
}

fn lines(unit: &Unit) -> Vec<String> {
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
    lines
}
