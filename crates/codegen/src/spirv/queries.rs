//! Asks for a work-item's place in its group, as the headers do.

use crate::generator::SPIR_FUNCTION;
use oxsycl_ir::{Builder, Module, Value};

pub const LOCAL_ID: &str = "_Z32__spirv_BuiltInLocalInvocationIdi";
pub const LOCAL_SIZE: &str = "_Z28__spirv_BuiltInWorkgroupSizei";

/// The answer for the fastest dimension.
pub fn query(module: &Module, b: &Builder, name: &str) -> Value {
    let (long, fastest) = (module.context().int(64), module.context().int(32).zero());
    b.call_named(module, name, SPIR_FUNCTION, long, &[fastest])
}
