//! The builder, which inserts new instructions at a position in a block. Operations on constants
//! are folded, and so give a constant instead of an instruction.

use crate::{Block, Context, Opcode, Predicate, Type, Value};
use llvm_sys::core::*;
use llvm_sys::prelude::*;
use std::ffi::c_char;

const UNNAMED: *const c_char = c"".as_ptr();

pub struct Builder(LLVMBuilderRef, Context);

impl Drop for Builder {
    fn drop(&mut self) {
        llvm!(LLVMDisposeBuilder(self.0));
    }
}

impl Builder {
    pub fn at_end(block: Block) -> Builder {
        let context = block.as_value().context();
        let builder = Builder(llvm!(LLVMCreateBuilderInContext(context.0)), context);
        builder.move_to_end(block);
        builder
    }

    /// A builder that inserts before `instruction`. New instructions take its source location.
    pub fn before(instruction: Value) -> Builder {
        let builder = Builder::at_end(instruction.block());
        llvm!(LLVMPositionBuilderBefore(builder.0, instruction.0));
        builder
    }

    /// A builder that inserts before everything else in `block`.
    pub fn at_start(block: Block) -> Builder {
        match Value::new(llvm!(LLVMGetFirstInstruction(block.0))) {
            Some(first) => Builder::before(first),
            None => Builder::at_end(block),
        }
    }

    pub fn move_to_end(&self, block: Block) {
        llvm!(LLVMPositionBuilderAtEnd(self.0, block.0));
    }

    pub fn block(&self) -> Block {
        Block(llvm!(LLVMGetInsertBlock(self.0)))
    }

    pub fn context(&self) -> Context {
        self.1
    }

    /// Moves an instruction here.
    pub fn insert(&self, instruction: Value) {
        assert!(instruction.is_instruction());
        llvm!(LLVMInstructionRemoveFromParent(instruction.0));
        llvm!(LLVMInsertIntoBuilder(self.0, instruction.0));
    }

    /// A copy of an instruction, with the same operands.
    pub fn copy(&self, instruction: Value) -> Value {
        assert!(instruction.is_instruction());
        let copy = llvm!(LLVMInstructionClone(instruction.0));
        llvm!(LLVMInsertIntoBuilder(self.0, copy));
        Value(copy)
    }

    pub fn binary(&self, opcode: Opcode, a: Value, b: Value) -> Value {
        assert_eq!(a.ty(), b.ty());
        Value(llvm!(LLVMBuildBinOp(
            self.0,
            opcode.raw(),
            a.0,
            b.0,
            UNNAMED
        )))
    }

    pub fn add(&self, a: Value, b: Value) -> Value {
        self.binary(Opcode::Add, a, b)
    }

    pub fn sub(&self, a: Value, b: Value) -> Value {
        self.binary(Opcode::Sub, a, b)
    }

    pub fn mul(&self, a: Value, b: Value) -> Value {
        self.binary(Opcode::Mul, a, b)
    }

    pub fn and(&self, a: Value, b: Value) -> Value {
        self.binary(Opcode::And, a, b)
    }

    pub fn or(&self, a: Value, b: Value) -> Value {
        self.binary(Opcode::Or, a, b)
    }

    pub fn not(&self, a: Value) -> Value {
        Value(llvm!(LLVMBuildNot(self.0, a.0, UNNAMED)))
    }

    pub fn negate_float(&self, a: Value) -> Value {
        Value(llvm!(LLVMBuildFNeg(self.0, a.0, UNNAMED)))
    }

    pub fn freeze(&self, a: Value) -> Value {
        Value(llvm!(LLVMBuildFreeze(self.0, a.0, UNNAMED)))
    }

    pub fn compare(&self, predicate: Predicate, a: Value, b: Value) -> Value {
        assert_eq!(a.ty(), b.ty());
        Value(llvm!(LLVMBuildICmp(
            self.0,
            predicate.raw(),
            a.0,
            b.0,
            UNNAMED
        )))
    }

    /// Compares as the `fcmp` instruction `model` does.
    pub fn compare_floats_like(&self, model: Value, a: Value, b: Value) -> Value {
        assert!(model.is(Opcode::FCmp));
        Value(llvm!(LLVMBuildFCmp(
            self.0,
            LLVMGetFCmpPredicate(model.0),
            a.0,
            b.0,
            UNNAMED
        )))
    }

    pub fn select(&self, condition: Value, a: Value, b: Value) -> Value {
        Value(llvm!(LLVMBuildSelect(
            self.0,
            condition.0,
            a.0,
            b.0,
            UNNAMED
        )))
    }

    /// Casts `value`, or returns it as it is if it already has the type.
    pub fn cast(&self, opcode: Opcode, value: Value, to: Type) -> Value {
        Value(llvm!(LLVMBuildCast(
            self.0,
            opcode.raw(),
            value.0,
            to.0,
            UNNAMED
        )))
    }

    /// Truncates or zero-extends.
    pub fn resize(&self, value: Value, to: Type) -> Value {
        Value(llvm!(LLVMBuildIntCast2(self.0, value.0, to.0, 0, UNNAMED)))
    }

    pub fn alloca(&self, ty: Type) -> Value {
        Value(llvm!(LLVMBuildAlloca(self.0, ty.0, UNNAMED)))
    }

    pub fn load(&self, ty: Type, pointer: Value) -> Value {
        Value(llvm!(LLVMBuildLoad2(self.0, ty.0, pointer.0, UNNAMED)))
    }

    pub fn store(&self, value: Value, pointer: Value) -> Value {
        Value(llvm!(LLVMBuildStore(self.0, value.0, pointer.0)))
    }

    pub fn gep(&self, ty: Type, pointer: Value, indices: &[Value]) -> Value {
        Value(llvm!(LLVMBuildGEP2(
            self.0,
            ty.0,
            pointer.0,
            Value::list(indices),
            indices.len() as u32,
            UNNAMED
        )))
    }

    /// The address `bytes` further on.
    pub fn offset(&self, pointer: Value, bytes: i64) -> Value {
        self.gep(self.1.int(8), pointer, &[self.1.int(64).const_int(bytes)])
    }

    pub fn memcpy(&self, to: Value, from: Value, alignment: u32, size: Value) -> Value {
        Value(llvm!(LLVMBuildMemCpy(
            self.0, to.0, alignment, from.0, alignment, size.0
        )))
    }

    pub fn insert_value(&self, aggregate: Value, item: Value, index: u32) -> Value {
        Value(llvm!(LLVMBuildInsertValue(
            self.0,
            aggregate.0,
            item.0,
            index,
            UNNAMED
        )))
    }

    pub fn extract_element(&self, vector: Value, index: Value) -> Value {
        Value(llvm!(LLVMBuildExtractElement(
            self.0, vector.0, index.0, UNNAMED
        )))
    }

    pub fn insert_element(&self, vector: Value, item: Value, index: Value) -> Value {
        Value(llvm!(LLVMBuildInsertElement(
            self.0, vector.0, item.0, index.0, UNNAMED
        )))
    }

    /// A `shufflevector`. Each of `lanes` is an index into the elements of `a` followed by those of
    /// `b`.
    pub fn shuffle(&self, a: Value, b: Value, lanes: impl IntoIterator<Item = u32>) -> Value {
        let lanes: Vec<_> = lanes
            .into_iter()
            .map(|l| self.1.int(32).const_int(l.into()))
            .collect();
        Value(llvm!(LLVMBuildShuffleVector(
            self.0,
            a.0,
            b.0,
            Value::const_vector(&lanes).0,
            UNNAMED
        )))
    }

    pub fn phi(&self, ty: Type) -> Value {
        Value(llvm!(LLVMBuildPhi(self.0, ty.0, UNNAMED)))
    }

    /// A direct call, with the function's calling convention.
    pub fn call(&self, function: Value, arguments: &[Value]) -> Value {
        let call = self.call_pointer(function.value_type(), function, arguments);
        call.set_calling_convention(function.calling_convention());
        call
    }

    pub fn call_pointer(&self, signature: Type, pointer: Value, arguments: &[Value]) -> Value {
        Value(llvm!(LLVMBuildCall2(
            self.0,
            signature.0,
            pointer.0,
            Value::list(arguments),
            arguments.len() as u32,
            UNNAMED
        )))
    }

    /// Calls an intrinsic such as `llvm.umin`, with the types that it is overloaded on.
    pub fn intrinsic(&self, name: &str, overloads: &[Type], arguments: &[Value]) -> Value {
        let id = llvm!(LLVMLookupIntrinsicID(name.as_ptr().cast(), name.len()));
        assert!(id != 0, "LLVM has no intrinsic {name}");
        let module = llvm!(LLVMGetGlobalParent(self.block().function().0));
        let function = llvm!(LLVMGetIntrinsicDeclaration(
            module,
            id,
            Type::list(overloads),
            overloads.len()
        ));
        self.call(Value(function), arguments)
    }

    pub fn branch(&self, to: Block) -> Value {
        Value(llvm!(LLVMBuildBr(self.0, to.0)))
    }

    pub fn branch_if(&self, condition: Value, then: Block, otherwise: Block) -> Value {
        Value(llvm!(LLVMBuildCondBr(
            self.0,
            condition.0,
            then.0,
            otherwise.0
        )))
    }

    pub fn switch(&self, value: Value, default: Block, cases: &[(i64, Block)]) -> Value {
        let switch = llvm!(LLVMBuildSwitch(
            self.0,
            value.0,
            default.0,
            cases.len() as u32
        ));
        for &(case, to) in cases {
            llvm!(LLVMAddCase(switch, value.ty().const_int(case).0, to.0));
        }
        Value(switch)
    }

    pub fn ret(&self, value: Option<Value>) -> Value {
        Value(match value {
            Some(value) => llvm!(LLVMBuildRet(self.0, value.0)),
            None => llvm!(LLVMBuildRetVoid(self.0)),
        })
    }

    pub fn unreachable(&self) -> Value {
        Value(llvm!(LLVMBuildUnreachable(self.0)))
    }
}
