//! Implements `device_global` on the CPU. The code passes the address of the host's object to the
//! library, which returns the variable's instance.

use super::{TRIPLE, host_machine};
use crate::program::Program;
use crate::raw;
use crate::symbols::keep_only;
use crate::unit::Unit;
use anyhow::Result;
use oxsycl_ir::{Context, FileType, Linkage, Module, Place};
use std::collections::HashSet;

const INSTANCE: &str = "oxsycl_variable_get_instance";

/// Makes the code refer to the host's objects.
pub fn undefine(program: &Program) {
    let module = &program.module;
    let variables = program.variables.iter();
    variables
        .filter_map(|variable| module.variable(&variable.symbol))
        .for_each(raw::undefine);
    if let Some(function) = module.function(INSTANCE) {
        // This lets LLVM hoist the call out of the loop over work-items, even from conditional
        // code.
        function.add_attribute(Place::Function, "speculatable", 0);
    }
}

/// Builds objects with weak definitions of the variables that the host's objects may lack. The host
/// pass leaves such a variable out unless host code uses it, but the image needs its address.
pub fn stand_ins(units: &[Unit]) -> Result<Vec<Vec<u8>>> {
    let (mut defined, mut objects) = (HashSet::new(), Vec::new());
    for part in units.iter().flat_map(|unit| &unit.parts) {
        let wanted = part.variables.iter().filter(|each| each.host_may_omit);
        let symbols = wanted.map(|variable| variable.symbol.as_str());
        let symbols: Vec<_> = symbols.filter(|&symbol| defined.insert(symbol)).collect();
        if symbols.is_empty() {
            continue;
        }
        let (module, machine) = (
            Module::parse(Context::new(), &part.bitcode)?,
            host_machine(0)?,
        );
        module.strip_debug_info();
        keep_only(&module, symbols.iter().copied())?;
        module.set_triple(TRIPLE);
        module.set_data_layout(&machine.data_layout());
        for global in symbols.iter().filter_map(|symbol| module.variable(symbol)) {
            global.set_linkage(Linkage::Weak);
        }
        objects.push(machine.emit(&module, FileType::Object)?);
    }
    Ok(objects)
}
