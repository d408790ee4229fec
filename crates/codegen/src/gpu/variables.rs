//! Implements `device_global` on a GPU. Each variable becomes a 64-bit *word* that holds the address
//! of its instance. The library fills in those words by launching the *binder*, a small kernel that
//! is added to the image.

use super::{Gpu, wrapper};
use crate::common::GLOBAL_SPACE;
use crate::program::Program;
use oxsycl_image::Table;
use oxsycl_ir::{Builder, Linkage, Module, Opcode, Place, Predicate};

/// The function that returns a variable's instance.
const INSTANCE: &str = "__oxsycl_variable_instance";
/// The prefix of the name of a variable's word. The variable's index in the program's list follows.
const WORD: &str = "__oxsycl_variable_word_";
const BINDER: &str = "__oxsycl_bind_variable";

/// Replaces each variable with its word.
pub fn undefine(program: &Program) {
    let (module, context) = (&program.module, program.module.context());
    for (index, variable) in program.variables.iter().enumerate() {
        let Some(global) = module.variable(&variable.symbol) else {
            continue;
        };
        let word = module.add_variable(&format!("{WORD}{index}"), context.int(64), GLOBAL_SPACE);
        word.set_alignment(global.alignment().max(8));
        global.replace_uses_with(word.const_pointer_cast(global.ty()));
        global.erase();
    }
    if let Some(function) = module.function(INSTANCE) {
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
    gpu: &dyn Gpu,
    variables: &[oxsycl_image::Variable],
    table: &mut Table,
) {
    let word_of = |index| module.variable(&format!("{WORD}{index}"));
    let used = variables.iter().enumerate();
    let used: Vec<_> = used.filter_map(|(i, v)| Some((word_of(i)?, v))).collect();
    if used.is_empty() {
        return;
    }
    let binder = wrapper::declare_with_words(module, gpu, BINDER, 2);
    let (builder, long) = (
        Builder::at_end(binder.append_block("")),
        module.context().int(64),
    );
    let [meant, instance] = [0, 1].map(|index| {
        let word = builder.gep(long, binder.parameters()[0], &[long.const_int(index)]);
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
