//! `device_global`. The library knows a variable by the address of the host's object, so device code
//! never defines one: an image lists the host's symbols, and the linker supplies their addresses.
//!
//! CPU code passes that address to the library. In GPU code each variable is a word that holds the
//! address of its instance, which the library stores by launching the image's binder.

use super::wrapper::{self, GLOBAL_SPACE};
use super::{Program, cpu, keep_only, raw};
use crate::names::demangle;
use crate::target::Target;
use crate::unit::{Unit, Variable};
use anyhow::{Result, bail};
use oxsycl_image::Table;
use oxsycl_ir::{
    Builder, Context, FileType, Linkage, Module, Opcode, Place, Predicate, Type, TypeKind, Value,
    Visibility,
};
use std::collections::{BTreeMap, HashSet};

/// The type of a member that takes no room. Clang drops the name of the variable's own type when
/// its first value has another shape.
const MARK: &str = "struct.sycl::detail::variable_mark";
/// These two lead from a variable to its instance.
const CPU_INSTANCE: &str = "oxsycl_variable_get_instance";
const GPU_INSTANCE: &str = "__oxsycl_variable_instance";
/// Starts the name of a variable's word, which goes on with its position in the program's list.
const WORD: &str = "__oxsycl_variable_word_";
const BINDER: &str = "__oxsycl_bind_variable";

fn has_mark(ty: Type, depth: u32) -> bool {
    match ty.kind() {
        TypeKind::Array(0) => raw::struct_name(ty.element()) == MARK,
        TypeKind::Struct if depth > 0 => ty.parts().into_iter().any(|p| has_mark(p, depth - 1)),
        _ => false,
    }
}

/// Lists those that a unit's code uses, and gives each a symbol that the whole program can name.
pub fn find(module: &Module, unit: Option<&str>) -> Result<Vec<Variable>> {
    let is_marked = |global: &Value| has_mark(global.value_type(), 2);
    let describe = |global: Value| {
        let (name, linkage) = (global.name(), global.linkage());
        let Some(unit) = unit else {
            bail!(
                "the device_global '{}' has no host object, as it is in source that is built at \
                 run time; pass the kernel a pointer to USM instead",
                demangle(&name)
            );
        };
        let is_local = linkage == Linkage::Internal;
        if is_local {
            global.set_name(&format!("{name}.{unit}"));
            global.set_linkage(Linkage::External);
            global.set_visibility(Visibility::Hidden);
        }
        Ok(Variable {
            symbol: global.name(),
            local_symbol: is_local.then_some(name),
            size: module.size_of(global.value_type()) as usize,
            host_may_omit: !global.is_declaration() && linkage != Linkage::External,
        })
    };
    let marked = module.variables().into_iter().filter(is_marked);
    marked.map(describe).collect()
}

/// Each variable of the units' code for a target, once.
pub fn of_units(units: &[Unit], target: Target) -> Vec<oxsycl_image::Variable> {
    let parts = units.iter().flat_map(|unit| &unit.parts);
    let all = parts.filter(|part| part.target == target);
    let sizes: BTreeMap<_, _> = (all.flat_map(|part| &part.variables))
        .map(|variable| (variable.symbol.clone(), variable.size))
        .collect();
    let row = |(symbol, size)| oxsycl_image::Variable { symbol, size };
    sizes.into_iter().map(row).collect()
}

/// Takes away their definitions, before anything can take a first value for a constant.
pub fn undefine(program: &Program) {
    let (module, context) = (&program.module, program.module.context());
    for (index, variable) in program.variables.iter().enumerate() {
        let Some(global) = module.variable(&variable.symbol) else {
            continue;
        };
        if program.target == Target::Cpu {
            raw::undefine(global);
            continue;
        }
        let word = module.add_variable(&format!("{WORD}{index}"), context.int(64), GLOBAL_SPACE);
        word.set_alignment(global.alignment().max(8));
        global.replace_uses_with(word.const_pointer_cast(global.ty()));
        global.erase();
    }
    if let Some(function) = module.function(CPU_INSTANCE) {
        // This lets a use under a condition leave the loop over work-items too.
        function.add_attribute(Place::Function, "speculatable", 0);
    }
    if let Some(function) = module.function(GPU_INSTANCE) {
        function.set_linkage(Linkage::Internal);
        function.add_attribute(Place::Function, "alwaysinline", 0);
        let (builder, global) = (
            Builder::at_end(function.append_block("")),
            context.pointer(GLOBAL_SPACE),
        );
        let variable = function.parameters()[0];
        let word = builder.cast(Opcode::AddrSpaceCast, variable, global);
        let address = builder.load(context.int(64), word).set_alignment(8);
        address.set_metadata("invariant.load", Some(context.metadata_node(&[])));
        let instance = builder.cast(Opcode::IntToPtr, address, global);
        builder.ret(Some(builder.cast(
            Opcode::AddrSpaceCast,
            instance,
            variable.ty(),
        )));
    }
}

/// Whether [`add_binder`] will define this symbol.
pub fn is_word(symbol: &str) -> bool {
    symbol.starts_with(WORD)
}

/// Defines the words that one GPU image uses, and the kernel that fills them in.
pub fn add_binder(
    module: &Module,
    target: Target,
    variables: &[oxsycl_image::Variable],
    table: &mut Table,
) {
    let word_of = |index| module.variable(&format!("{WORD}{index}"));
    let used = variables.iter().enumerate();
    let used: Vec<_> = used.filter_map(|(i, v)| Some((word_of(i)?, v))).collect();
    if used.is_empty() {
        return;
    }
    let binder = wrapper::declare_with_words(module, target, BINDER, 2);
    let (builder, long) = (
        Builder::at_end(binder.append_block("")),
        module.context().int(64),
    );
    let (object, pair) = (
        binder.parameters()[0],
        binder.type_attribute(Place::Parameter(0), "byval"),
    );
    let [meant, instance] = [0, 1].map(|index| {
        let path = [0, 0, index].map(|step| module.context().int(32).const_int(step));
        let word = builder.gep(pair.expect("it takes an object"), object, &path);
        builder.load(long, word).set_alignment(8)
    });
    for (position, (word, variable)) in (0..).zip(used) {
        word.set_initializer(long.zero());
        word.set_linkage(Linkage::Internal);
        let is_meant = builder.compare(Predicate::Eq, meant, long.const_int(position));
        let address = builder.select(is_meant, instance, builder.load(long, word));
        builder.store(address, word);
        table.symbols.push(variable.symbol.clone());
        table.variables.push(variable.clone());
    }
    builder.ret(None);
    table.binder = Some(BINDER.to_owned());
}

/// Objects that define, weakly, the variables that the host pass leaves out unless host code uses
/// them.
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
            cpu::host_machine(0)?,
        );
        module.strip_debug_info();
        keep_only(&module, symbols.iter().copied())?;
        module.set_triple(cpu::TRIPLE);
        module.set_data_layout(&machine.data_layout());
        for global in symbols.iter().filter_map(|symbol| module.variable(symbol)) {
            global.set_linkage(Linkage::Weak);
        }
        objects.push(machine.emit(&module, FileType::Object)?);
    }
    Ok(objects)
}
