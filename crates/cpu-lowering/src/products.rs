//! Avoids a wrong result of LLVM 22's x86 generator.
//!
//! It turns the upper bits of a vector product of small signed numbers into `pmulhw` and a logical
//! shift. If the product has more than 32 bits, that loses its sign. The generator does this only
//! for a shift by a constant, so such a shift reads its distance from memory instead.

use crate::emit::Emit;
use oxsycl_ir::{Builder, Module, Opcode, TypeKind, Value};

/// Runs after the last optimisation, since LLVM's own vectorisers make such shifts too.
pub fn hide_shift_distances(module: &Module) {
    let code = module.functions().into_iter().flat_map(Value::instructions);
    for shift in code.filter(|i| i.is(Opcode::LShr) || i.is(Opcode::AShr)) {
        let (product, distance) = (shift.operand(0), shift.operand(1));
        let TypeKind::Vector(width) = shift.ty().kind() else {
            continue;
        };
        if shift.ty().element().int_bits() <= Some(32)
            || !product.is(Opcode::Mul)
            || !distance.is_constant()
        {
            continue;
        }
        let b = Builder::before(shift);
        let has_lane = |constant: Value, test: fn(i64) -> bool| {
            let lane = |index| b.extract_element(constant, b.size(index as u64)).as_int();
            (0..width).any(|index| lane(index).is_none_or(test))
        };
        let may_be_small =
            |factor: Value| !factor.is_constant() || has_lane(factor, |n| i16::try_from(n).is_ok());
        if has_lane(distance, |n| n > 16) && product.operands().into_iter().all(may_be_small) {
            let hidden = b.load(
                distance.ty(),
                module.add_constant("oxsycl.distance", distance),
            );
            hidden.make_volatile();
            shift.set_operand(1, hidden);
        }
    }
}
