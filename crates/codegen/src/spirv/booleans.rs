//! Keeps booleans out of arithmetic and memory. To LLVM they are integers of one bit, but SPIR-V
//! has only logical operations for them.

use super::subset::{is_boolean, is_vector};
use crate::gpu::rewrite::{self, by, is_signed, resize};
use anyhow::Result;
use oxsycl_ir::{Builder, Module, Opcode, Predicate, TypeKind, Value};

pub fn legalise(module: &Module, function: Value) -> Result<()> {
    rewrite::each(module, function, |instruction| {
        is_illegal(instruction).then(|| replace(instruction))?
    })
}

/// Whether an instruction uses a boolean in a way that SPIR-V 1.2 does not allow.
pub fn is_illegal(instruction: Value) -> bool {
    use Opcode::*;
    let takes_boolean = || is_boolean(instruction.operand(0).ty());
    match instruction.opcode() {
        Some(
            Add | Sub | Mul | UDiv | SDiv | URem | SRem | Shl | LShr | AShr | Trunc | FpToUi
            | FpToSi | PtrToInt | Load,
        ) => is_boolean(instruction.ty()),
        Some(Store | Switch | IntToPtr) => takes_boolean(),
        Some(ICmp) => {
            takes_boolean() && !matches!(instruction.predicate(), Predicate::Eq | Predicate::Ne)
        }
        Some(Select) => takes_boolean() && is_vector(instruction.ty()),
        _ => false,
    }
}

fn replace(instruction: Value) -> Option<Value> {
    use Opcode::*;
    let (b, context, ty) = (
        &Builder::before(instruction),
        instruction.context(),
        instruction.ty(),
    );
    let (x, y) = (instruction.operand(0), || instruction.operand(1));
    let (byte, long) = (context.int(8), context.int(64));
    Some(match instruction.opcode()? {
        Add | Sub => b.binary(Xor, x, y()),
        Mul => b.and(x, y()),
        // Only a division by one and a shift by zero are defined.
        UDiv | SDiv | Shl | LShr | AShr => x,
        URem | SRem => ty.zero(),
        Trunc => b.compare(Predicate::Ne, by(b, And, x, 1), x.ty().zero()),
        opcode @ (FpToUi | FpToSi | PtrToInt) => b.resize(b.cast(opcode, x, long), ty),
        IntToPtr => b.cast(IntToPtr, b.resize(x, long), ty),
        Load => b.resize(b.load(byte, x).copy_volatility(instruction), ty),
        Store => b.store(b.resize(x, byte), y()).copy_volatility(instruction),
        ICmp => {
            let predicate = instruction.predicate();
            let [x, y] = [x, y()].map(|value| resize(b, value, byte, is_signed(predicate)));
            b.compare(predicate, x, y)
        }
        // Each element needs a condition of its own.
        Select => {
            let TypeKind::Vector(length) = ty.kind() else {
                return None;
            };
            let none = x.ty().vector(length).poison();
            let first = b.insert_element(none, x, context.int(32).zero());
            b.select(
                b.shuffle(first, none, (0..length).map(|_| 0)),
                y(),
                instruction.operand(2),
            )
        }
        _ => return None,
    })
}
