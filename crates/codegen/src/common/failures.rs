//! Device code cannot throw. So where the standard library would throw or abort, this pass makes
//! the kernel fail an assertion that names the function instead.

use crate::generator::Conventions;
use crate::names::demangle;
use anyhow::Result;
use oxsycl_ir::{Builder, Linkage, Module, Place, Value};
use std::collections::HashSet;

/// The first call of a `throw` expression.
pub const THROW: &str = "__cxa_allocate_exception";
/// The function that a failed `assert` calls, with its condition, file, line and function.
pub const ASSERT_FAIL: &str = "__assert_fail";

/// Builds the call that a failed `assert` makes, which each target reports in its own way. `place`
/// is the symbol of the function to name in the message.
fn fail_assertion(
    module: &Module,
    conventions: Conventions,
    builder: &Builder,
    condition: &str,
    place: &str,
) {
    let context = module.context();
    let (text, int) = (context.pointer(conventions.generic_space), context.int(32));
    let literal = |contents: &str| {
        let bytes = context.const_bytes(&[contents.as_bytes(), b"\0"].concat());
        let variable = module.add_variable("failure", bytes.ty(), conventions.literal_space);
        variable.set_initializer(bytes);
        variable.set_read_only(true);
        variable.set_linkage(Linkage::Private);
        variable.const_pointer_cast(text)
    };
    let handler = module.declare(
        ASSERT_FAIL,
        context.void().function(&[text, text, int, text]),
    );
    handler.add_attribute(Place::Function, "noreturn", 0);
    handler.set_calling_convention(conventions.function);
    let place = literal(&demangle(place));
    builder.call(
        handler,
        &[literal(condition), literal("kernel"), int.zero(), place],
    );
}

/// Gives a declaration a body that fails an assertion.
pub fn define_as_failure(
    module: &Module,
    conventions: Conventions,
    function: Value,
    condition: &str,
    place: &str,
) {
    function.set_linkage(Linkage::Internal);
    let builder = Builder::at_end(function.append_block(""));
    fail_assertion(module, conventions, &builder, condition, place);
    builder.unreachable();
}

/// Makes a failed assertion on the CPU fail its launch. The C library would abort the process.
pub fn report_to_library(module: &Module) {
    if let Some(handler) = module
        .function(ASSERT_FAIL)
        .filter(|it| it.is_declaration())
    {
        handler.set_name("oxsycl_chunk_fail_assertion");
    }
}

/// Turns the standard library's errors into failed assertions. It reports them by throwing, or by
/// calling functions that never return.
pub fn assert_in_standard_library(module: &Module, conventions: Conventions) -> Result<()> {
    const CONDITION: &str = "the standard library has no error to report";
    let is_standard = |function: &Value| {
        let name = function.name();
        ["_ZSt", "_ZNSt", "_ZNKSt", "_ZNKRSt", "_ZNRSt", "_ZNOSt"]
            .iter()
            .any(|start| name.starts_with(start))
    };
    let mut failing = HashSet::new();
    for function in module.functions().into_iter().filter(is_standard) {
        if function.is_declaration() && function.attribute(Place::Function, "noreturn").is_some() {
            define_as_failure(module, conventions, function, CONDITION, &function.name());
            failing.insert(function);
        }
    }
    for throw in module.function(THROW).map(Value::users).unwrap_or_default() {
        let function = throw.block().function();
        if is_standard(&function) {
            fail_assertion(
                module,
                conventions,
                &Builder::before(throw),
                CONDITION,
                &function.name(),
            );
            failing.insert(function);
        }
    }
    for function in failing {
        // This removes what follows the failure, even at -O0.
        module.run_function_passes(function, "simplifycfg", None)?;
    }
    Ok(module.run_passes("globaldce", None)?)
}
