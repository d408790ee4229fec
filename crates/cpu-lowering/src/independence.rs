//! Marks the loop over a `range` kernel's work-items as parallel. Work-items do not depend on each
//! other, and the mark lets LLVM vectorise the loop without having to prove that.

use crate::analysis::{Analysis, Shape, accessed, base_of, gep_scales};
use crate::math::vector_function;
use oxsycl_ir::{Module, Opcode, Value};

/// How far to look into the computation of an address.
const MAX_DEPTH: u32 = 10;

/// Marks the loop that `latch` closes, in which `call` runs one work-item.
pub fn mark(latch: Value, call: Value) {
    let context = latch.context();
    let group = context.metadata_distinct();
    call.set_metadata("llvm.access.group", Some(group));
    let hint = context.metadata_node(&[
        context.metadata_string("llvm.loop.parallel_accesses"),
        group,
    ]);
    latch.set_metadata("llvm.loop", Some(context.metadata_identity(&[hint])));
}

/// Whether a loop over the work-item function `item` may be marked as parallel. `copy` is the
/// analysis of a normalised copy of that function.
pub fn may_mark(module: &Module, item: Value, copy: &Analysis) -> bool {
    // The mark is wrong if the kernel has stack variables, which all iterations would share. It is
    // also wrong with atomics or unknown calls, which may order one work-item after another.
    let is_ordered = |i: Value| match i.opcode() {
        Some(Opcode::Load | Opcode::Store) => !i.is_plain_access(),
        Some(Opcode::Call) => {
            i.callee().is_none_or(|callee| !callee.is_intrinsic()) && vector_function(i).is_none()
        }
        Some(Opcode::Alloca | Opcode::AtomicRmw | Opcode::CmpXchg | Opcode::Fence) => true,
        _ => false,
    };
    !item.instructions().into_iter().any(is_ordered) && !may_be_reordered(module, copy)
}

/// Whether marking the loop could reorder a work-item's own accesses. LLVM joins strided accesses
/// such as `a[2 * i]` and `a[2 * i + 1]` into one. In a marked loop it does so even across another
/// access to the same place by the same work-item.
fn may_be_reordered(module: &Module, item: &Analysis) -> bool {
    let cfg = &item.cfg;
    let body = cfg.blocks[0].function().parameters()[0];
    let in_loop = |i: Value| cfg.loops_around(cfg.index[&i.block()]).next().is_some();
    let mut accesses: Vec<_> = cfg.blocks.iter().flat_map(|b| b.instructions()).collect();
    accesses.retain(|i| i.is(Opcode::Load) || i.is(Opcode::Store));
    // LLVM may still unroll an inner loop, which puts one iteration's stores before the next one's
    // loads.
    let stores_in_loop = accesses.iter().any(|&i| i.is(Opcode::Store) && in_loop(i));

    let (mut strided, mut follows_store) = (Vec::<Value>::new(), false);
    for access in accesses {
        let (address, ty) = accessed(access);
        let stride = stride_without_wrap(module, item, address, MAX_DEPTH);
        let may_skip = stride.is_none_or(|stride| stride.unsigned_abs() > module.size_of(ty));
        if may_skip && !is_looked_up(item, address, MAX_DEPTH) {
            let may_join = |&earlier: &Value| {
                earlier.opcode() == access.opcode()
                    && !are_apart(accessed(earlier).0, address, body)
            };
            if follows_store && strided.iter().any(may_join) || stores_in_loop && in_loop(access) {
                return true;
            }
            strided.push(access);
        }
        follows_store |= access.is(Opcode::Store);
    }
    false
}

/// The stride that LLVM finds for a value, once it has tested at run time that nothing wraps.
fn stride_without_wrap(module: &Module, item: &Analysis, value: Value, depth: u32) -> Option<i64> {
    if let Some(stride) = item.shape(value).stride() {
        return Some(stride);
    }
    let depth = depth.checked_sub(1)?;
    let operand = |index| stride_without_wrap(module, item, value.operand(index), depth);
    match value.opcode()? {
        Opcode::Trunc | Opcode::SExt | Opcode::ZExt => operand(0),
        Opcode::Add => operand(0)?.checked_add(operand(1)?),
        Opcode::Sub => operand(0)?.checked_sub(operand(1)?),
        // Two shifts by the same amount stand for a `trunc` and a `sext`.
        Opcode::Shl => operand(0)?.checked_mul(2i64.checked_pow(shift(value)?)?),
        Opcode::AShr => {
            let (stride, divisor) = (operand(0)?, 2i64.checked_pow(shift(value)?)?);
            (stride % divisor == 0).then_some(stride / divisor)
        }
        Opcode::And if value.operand(1).as_uint() == Some(u32::MAX.into()) => operand(0),
        Opcode::Gep => (0..)
            .zip(gep_scales(module, value))
            .try_fold(0i64, |sum, (index, scale)| {
                sum.checked_add(operand(index)?.checked_mul(scale)?)
            }),
        _ => None,
    }
}

fn shift(instruction: Value) -> Option<u32> {
    instruction.operand(1).as_uint()?.try_into().ok()
}

/// Whether a value is computed from what each work-item loads for itself, so that it has no stride.
fn is_looked_up(item: &Analysis, value: Value, depth: u32) -> bool {
    if depth == 0 || item.shape(value) != Shape::Varying || value.is(Opcode::Phi) {
        return false;
    }
    let mut operands = value.operands().into_iter();
    value.is(Opcode::Load) || operands.any(|operand| is_looked_up(item, operand, depth - 1))
}

/// Whether two addresses come from different pointers in the kernel object, so that LLVM cannot
/// know how far apart they are.
fn are_apart(a: Value, b: Value, body: Value) -> bool {
    let field = |address: Value| {
        let place = Some(base_of(address))
            .filter(|v| v.is(Opcode::Load))?
            .operand(0);
        if place == body {
            return Some(0);
        }
        let counts_bytes = place.is(Opcode::Gep) && place.gep_source_type().int_bits() == Some(8);
        (counts_bytes && place.operand(0) == body).then(|| place.operand(1).as_int())?
    };
    field(a).zip(field(b)).is_some_and(|(a, b)| a != b)
}
