//! Adapts `printf` to OpenCL's rules for SPIR-V.

use super::CONSTANT_SPACE;
use anyhow::{Result, bail};
use oxsycl_ir::{Builder, Linkage, Module, Value};

/// The headers call the first of these, which takes generic pointers. OpenCL has only the second.
const GENERIC_PRINTF: &str = "_Z18__spirv_ocl_printfPKcz";
const CONSTANT_PRINTF: &str = "_Z18__spirv_ocl_printfPU3AS2Kcz";

/// Moves the strings of each call into the constant address space, as OpenCL requires. Runs after
/// inlining, when literals have reached their calls.
pub fn lower(module: &Module) -> Result<()> {
    let Some(generic) = module.function(GENERIC_PRINTF) else {
        return Ok(());
    };
    let printf = module.declare(
        CONSTANT_PRINTF,
        crate::raw::variadic(
            module.context().int(32),
            module.context().pointer(CONSTANT_SPACE),
        ),
    );
    printf.set_calling_convention(generic.calling_convention());
    for call in generic.users() {
        let mut arguments = call.arguments();
        for (index, argument) in arguments.iter_mut().enumerate() {
            match literal(*argument) {
                Some(text) => *argument = constant_copy(module, text),
                None if index == 0 => bail!(
                    "in SPIR-V, the format of printf must be a string literal, and in {} it is not",
                    crate::names::demangle(&call.block().function().name())
                ),
                None => {}
            }
        }
        call.replace_uses_with(Builder::before(call).call(printf, &arguments));
        call.erase();
    }
    Ok(())
}

/// Removes the declaration of `SPV_EXT_relaxed_printf_string_address_space` from a module.
///
/// LLVM 22 looks for a format's address space in the wrong function, and may then declare this
/// extension for formats outside the constant space. [`lower`] leaves no such format, and a driver
/// that does not know the extension could refuse the module.
pub fn without_relaxed_extension(mut spirv: Vec<u8>) -> Vec<u8> {
    const NAME: &[u8] = b"SPV_EXT_relaxed_printf_string_address_space\0";
    const OP_EXTENSION: u32 = 10;
    let first_word = (1 + NAME.len() as u32 / 4) << 16 | OP_EXTENSION;
    let instruction = [&first_word.to_le_bytes(), NAME].concat();
    if let Some(start) = memchr::memmem::find(&spirv, &instruction) {
        spirv.drain(start..start + instruction.len());
    }
    spirv
}

fn literal(pointer: Value) -> Option<Value> {
    let variable = pointer.strip_casts();
    let is_constant = variable.is_variable() && variable.is_read_only();
    is_constant.then(|| variable.initializer()).flatten()
}

fn constant_copy(module: &Module, text: Value) -> Value {
    let copy = module.add_variable("text", text.ty(), CONSTANT_SPACE);
    copy.set_initializer(text);
    copy.set_read_only(true);
    copy.set_linkage(Linkage::Internal);
    copy
}
