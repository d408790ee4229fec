//! Implements `device_global`. The library identifies a variable by the address of the host's
//! object, so device code never defines one. An image lists the host's symbols, and the linker
//! supplies their addresses. The library allocates an *instance* of the variable on each device.
//!
//! CPU code passes the host's address to the library to get the instance. In GPU code each variable
//! becomes a 64-bit *word* that holds the address of its instance. The library fills in those words
//! by launching the *binder*, a small kernel that is added to the image.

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

/// The type of a zero-size member by which a `device_global` is recognised. The variable's own type
/// cannot be used, because Clang drops its name when the initial value has another layout.
const MARK: &str = "struct.sycl::detail::variable_mark";
/// The functions that return a variable's instance, on the CPU and on a GPU.
const CPU_INSTANCE: &str = "oxsycl_variable_get_instance";
const GPU_INSTANCE: &str = "__oxsycl_variable_instance";
/// The prefix of the name of a variable's word. The variable's index in the program's list follows.
const WORD: &str = "__oxsycl_variable_word_";
const BINDER: &str = "__oxsycl_bind_variable";

fn has_mark(ty: Type, depth: u32) -> bool {
    match ty.kind() {
        TypeKind::Array(0) => raw::struct_name(ty.element()) == MARK,
        TypeKind::Struct if depth > 0 => ty.parts().into_iter().any(|p| has_mark(p, depth - 1)),
        _ => false,
    }
}

/// Lists the variables that a unit's code uses, and gives each a symbol that is unique and visible
/// in the whole program.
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

/// Removes the variables' definitions. This must come before optimisation, which could treat an
/// initial value as a constant.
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
        // This lets LLVM hoist the call out of the loop over work-items, even from conditional
        // code.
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
