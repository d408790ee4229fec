//! Narrows the scope of all devices to that of one, for a driver that has no wider scope.
//!
//! The compiler's own atomic operations always name the widest scope, and Mesa refuses it.

use super::editor::Editor;
use rspirv::spirv::Scope;

pub fn narrow(module: &mut Editor) {
    let mut device = None;
    for position in 0..module.functions.len() {
        for operand in module.functions[position].scope_positions() {
            let scope = module.functions[position].operands[operand];
            if module.constant_value(scope) == Some(Scope::CrossDevice as u32) {
                let device = *device.get_or_insert_with(|| module.constant(Scope::Device as u32));
                module.functions[position].operands[operand] = device;
            }
        }
    }
}
