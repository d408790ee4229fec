//! Turns atomic loads and stores, as `__atomic_load_n` makes them, into SPIR-V's own.
//!
//! LLVM's back end would make plain accesses of them, and a driver may move those out of a loop.

use super::GENERIC_SPACE;
use crate::generator::SPIR_FUNCTION;
use oxsycl_ir::{Builder, Module, Opcode, Type, Value};

// These are SPIR-V's numbers for a scope and for memory semantics.
const CROSS_DEVICE: i64 = 0;
const RELAXED: i64 = 0;
const SEQUENTIALLY_CONSISTENT_IN_ALL_MEMORY: i64 = 0x390;

pub fn legalise(module: &Module, function: Value) {
    let private = module.context().pointer(0);
    for access in function.instructions() {
        if !access.is_atomic_access() {
            continue;
        }
        let stored = access.is(Opcode::Store).then(|| access.operand(0));
        let pointer = access.operand(stored.is_some().into());
        let ty = stored.unwrap_or(access).ty();
        // Private memory needs no atomics, and `verify` refuses those of other widths.
        if pointer.ty() == private || !matches!(module.bits_of(ty), 8 | 16 | 32 | 64) {
            continue;
        }
        let (builder, is_ordered) = (Builder::before(access), !access.is_relaxed_access());
        if is_ordered {
            fence(module, &builder);
        }
        // SPIR-V has no narrower atomics. A volatile access at least happens each time.
        let loaded = match (module.bits_of(ty), stored) {
            (32 | 64, _) => word_access(module, &builder, ty, pointer, stored),
            (_, Some(value)) => builder.store(value, pointer).make_volatile(),
            (_, None) => builder.load(ty, pointer).make_volatile(),
        };
        if is_ordered {
            fence(module, &builder);
        }
        if stored.is_none() {
            access.replace_uses_with(loaded);
        }
        access.erase();
    }
}

/// A relaxed atomic load or store of 32 or 64 bits. For a load it returns the value.
pub fn word_access(
    module: &Module,
    builder: &Builder,
    ty: Type,
    pointer: Value,
    stored: Option<Value>,
) -> Value {
    let (context, bits) = (module.context(), module.bits_of(ty) as u32);
    let word = context.int(bits);
    let letter = mangled(word);
    let (to_word, from_word) = match ty.is_pointer() {
        true => (Opcode::PtrToInt, Opcode::IntToPtr),
        false => (Opcode::BitCast, Opcode::BitCast),
    };
    let generic = builder.cast(
        Opcode::AddrSpaceCast,
        pointer,
        context.pointer(GENERIC_SPACE),
    );
    let [scope, semantics] = [CROSS_DEVICE, RELAXED].map(|it| context.int(32).const_int(it));
    if let Some(value) = stored {
        let name = format!("_Z19__spirv_AtomicStoreP{letter}ii{letter}");
        let arguments = [
            generic,
            scope,
            semantics,
            builder.cast(to_word, value, word),
        ];
        return builder.call_named(module, &name, SPIR_FUNCTION, context.void(), &arguments);
    }
    let name = format!("_Z18__spirv_AtomicLoadP{letter}ii");
    let loaded = builder.call_named(
        module,
        &name,
        SPIR_FUNCTION,
        word,
        &[generic, scope, semantics],
    );
    builder.cast(from_word, loaded, ty)
}

/// A relaxed compare-and-exchange of 32 or 64 bits through a generic pointer. It returns the old value.
pub fn word_compare_exchange(
    module: &Module,
    builder: &Builder,
    pointer: Value,
    expected: Value,
    desired: Value,
) -> Value {
    let (word, int) = (expected.ty(), module.context().int(32));
    let letter = mangled(word);
    let name = format!("_Z29__spirv_AtomicCompareExchangeP{letter}iii{letter}{letter}");
    let [scope, semantics] = [CROSS_DEVICE, RELAXED].map(|it| int.const_int(it));
    let arguments = [pointer, scope, semantics, semantics, desired, expected];
    builder.call_named(module, &name, SPIR_FUNCTION, word, &arguments)
}

/// The letter of an unsigned word in a mangled name.
fn mangled(word: Type) -> char {
    if word.int_bits() == Some(32) {
        'j'
    } else {
        'm'
    }
}

pub fn fence(module: &Module, builder: &Builder) {
    let context = module.context();
    let arguments = [CROSS_DEVICE, SEQUENTIALLY_CONSISTENT_IN_ALL_MEMORY];
    let arguments = arguments.map(|it| context.int(32).const_int(it));
    builder.call_named(
        module,
        "_Z21__spirv_MemoryBarrierii",
        SPIR_FUNCTION,
        context.void(),
        &arguments,
    );
}
