//! Reduces a device pass's debug information to what its target keeps. Every pass has full
//! information at first, because layouts are read from it.

use anyhow::Result;
use oxsycl_ir::{Context, Module};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DebugInfo {
    None,
    /// Only `.file` and `.loc` directives. With any more, PTX would be marked as code for a debugger,
    /// which NVIDIA's compiler does not optimise.
    LineDirectives,
    Full,
}

/// Removes unused code too, since there is then less text to edit.
pub fn reduce(module: Module, wanted: DebugInfo) -> Result<Module> {
    if wanted == DebugInfo::None {
        module.strip_debug_info();
    }
    module.run_passes("globaldce", None)?;
    if wanted != DebugInfo::LineDirectives {
        return Ok(module);
    }
    module.keep_only_source_lines()?;
    // LLVM's C API cannot change a compile unit, so its text is changed.
    let edit = |line: &str| match line.starts_with('!') {
        true => line.replace(
            "emissionKind: LineTablesOnly",
            "emissionKind: DebugDirectivesOnly",
        ),
        false => line.to_owned(),
    };
    let text: String = module.to_string().split_inclusive('\n').map(edit).collect();
    Ok(Module::parse(Context::new(), text.as_bytes())?)
}
