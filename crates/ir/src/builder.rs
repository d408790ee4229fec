//! The builder, which inserts new instructions at a position in a block. Operations on constants
//! are folded, and so give a constant instead of an instruction.

use crate::{Block, Context, FloatPredicate, Module, Opcode, Predicate, Type, Value};
use llvm_sys::core::*;
use llvm_sys::prelude::*;
use std::cell::Cell;
use std::ffi::c_char;

const UNNAMED: *const c_char = c"".as_ptr();

pub struct Builder {
    raw: LLVMBuilderRef,
    context: Context,
    /// The instruction that it inserts before, or the block that it appends to.
    position: Cell<Value>,
}

impl Drop for Builder {
    fn drop(&mut self) {
        llvm!(LLVMDisposeBuilder(self.raw));
    }
}

impl Builder {
    pub fn at_end(block: Block) -> Builder {
        let context = block.as_value().context();
        let builder = Builder {
            raw: llvm!(LLVMCreateBuilderInContext(context.0)),
            context,
            position: Cell::new(block.as_value()),
        };
        builder.move_to_end(block);
        builder
    }

    /// A builder that inserts before `instruction`. New instructions take its source location.
    pub fn before(instruction: Value) -> Builder {
        let builder = Builder::at_end(instruction.block());
        llvm!(LLVMPositionBuilderBefore(builder.raw, instruction.as_raw()));
        builder.position.set(instruction);
        builder
    }

    /// A builder that inserts before everything else in `block`.
    pub fn at_start(block: Block) -> Builder {
        match Value::new(llvm!(LLVMGetFirstInstruction(block.as_raw()))) {
            Some(first) => Builder::before(first),
            None => Builder::at_end(block),
        }
    }

    pub fn move_to_end(&self, block: Block) {
        llvm!(LLVMPositionBuilderAtEnd(self.raw, block.as_raw()));
        self.position.set(block.as_value());
    }

    /// Gives new instructions the source location of `instruction`.
    pub fn take_location(&self, instruction: Value) {
        assert!(instruction.is_instruction());
        llvm!(LLVMSetCurrentDebugLocation2(
            self.raw,
            llvm_sys::debuginfo::LLVMInstructionGetDebugLoc(instruction.as_raw())
        ));
    }

    /// LLVM's builder points into the code, so its position is checked like any other handle.
    fn raw(&self) -> LLVMBuilderRef {
        self.position.get().as_raw();
        self.raw
    }

    pub fn block(&self) -> Block {
        Block::wrap(llvm!(LLVMGetInsertBlock(self.raw())))
    }

    pub fn context(&self) -> Context {
        self.context
    }

    /// Moves an instruction here.
    pub fn insert(&self, instruction: Value) {
        assert!(instruction.is_instruction());
        llvm!(LLVMInstructionRemoveFromParent(instruction.as_raw()));
        llvm!(LLVMInsertIntoBuilder(self.raw(), instruction.as_raw()));
    }

    /// A copy of an instruction, with the same operands.
    pub fn copy(&self, instruction: Value) -> Value {
        assert!(instruction.is_instruction());
        let copy = llvm!(LLVMInstructionClone(instruction.as_raw()));
        llvm!(LLVMInsertIntoBuilder(self.raw(), copy));
        Value::wrap(copy)
    }

    pub fn binary(&self, opcode: Opcode, a: Value, b: Value) -> Value {
        assert_eq!(a.ty(), b.ty());
        Value::wrap(llvm!(LLVMBuildBinOp(
            self.raw(),
            opcode.raw(),
            a.as_raw(),
            b.as_raw(),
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
        Value::wrap(llvm!(LLVMBuildNot(self.raw(), a.as_raw(), UNNAMED)))
    }

    pub fn negate_float(&self, a: Value) -> Value {
        Value::wrap(llvm!(LLVMBuildFNeg(self.raw(), a.as_raw(), UNNAMED)))
    }

    pub fn freeze(&self, a: Value) -> Value {
        Value::wrap(llvm!(LLVMBuildFreeze(self.raw(), a.as_raw(), UNNAMED)))
    }

    pub fn compare(&self, predicate: Predicate, a: Value, b: Value) -> Value {
        assert_eq!(a.ty(), b.ty());
        Value::wrap(llvm!(LLVMBuildICmp(
            self.raw(),
            predicate.raw(),
            a.as_raw(),
            b.as_raw(),
            UNNAMED
        )))
    }

    pub fn compare_floats(&self, predicate: FloatPredicate, a: Value, b: Value) -> Value {
        assert_eq!(a.ty(), b.ty());
        Value::wrap(llvm!(LLVMBuildFCmp(
            self.raw(),
            predicate.raw(),
            a.as_raw(),
            b.as_raw(),
            UNNAMED
        )))
    }

    /// Compares as the `fcmp` instruction `model` does.
    pub fn compare_floats_like(&self, model: Value, a: Value, b: Value) -> Value {
        assert!(model.is(Opcode::FCmp));
        Value::wrap(llvm!(LLVMBuildFCmp(
            self.raw(),
            LLVMGetFCmpPredicate(model.as_raw()),
            a.as_raw(),
            b.as_raw(),
            UNNAMED
        )))
    }

    pub fn select(&self, condition: Value, a: Value, b: Value) -> Value {
        Value::wrap(llvm!(LLVMBuildSelect(
            self.raw(),
            condition.as_raw(),
            a.as_raw(),
            b.as_raw(),
            UNNAMED
        )))
    }

    /// Casts `value`, or returns it as it is if it already has the type.
    pub fn cast(&self, opcode: Opcode, value: Value, to: Type) -> Value {
        Value::wrap(llvm!(LLVMBuildCast(
            self.raw(),
            opcode.raw(),
            value.as_raw(),
            to.0,
            UNNAMED
        )))
    }

    /// Truncates or zero-extends.
    pub fn resize(&self, value: Value, to: Type) -> Value {
        Value::wrap(llvm!(LLVMBuildIntCast2(
            self.raw(),
            value.as_raw(),
            to.0,
            0,
            UNNAMED
        )))
    }

    pub fn alloca(&self, ty: Type) -> Value {
        Value::wrap(llvm!(LLVMBuildAlloca(self.raw(), ty.0, UNNAMED)))
    }

    pub fn load(&self, ty: Type, pointer: Value) -> Value {
        Value::wrap(llvm!(LLVMBuildLoad2(
            self.raw(),
            ty.0,
            pointer.as_raw(),
            UNNAMED
        )))
    }

    pub fn store(&self, value: Value, pointer: Value) -> Value {
        Value::wrap(llvm!(LLVMBuildStore(
            self.raw(),
            value.as_raw(),
            pointer.as_raw()
        )))
    }

    pub fn gep(&self, ty: Type, pointer: Value, indices: &[Value]) -> Value {
        Value::wrap(llvm!(LLVMBuildGEP2(
            self.raw(),
            ty.0,
            pointer.as_raw(),
            Value::list(indices).as_mut_ptr(),
            indices.len() as u32,
            UNNAMED
        )))
    }

    /// The address `bytes` further on.
    pub fn offset(&self, pointer: Value, bytes: i64) -> Value {
        self.gep(
            self.context.int(8),
            pointer,
            &[self.context.int(64).const_int(bytes)],
        )
    }

    pub fn memcpy(&self, to: Value, from: Value, alignment: u32, size: Value) -> Value {
        Value::wrap(llvm!(LLVMBuildMemCpy(
            self.raw(),
            to.as_raw(),
            alignment,
            from.as_raw(),
            alignment,
            size.as_raw()
        )))
    }

    pub fn extract_value(&self, aggregate: Value, index: u32) -> Value {
        Value::wrap(llvm!(LLVMBuildExtractValue(
            self.raw(),
            aggregate.as_raw(),
            index,
            UNNAMED
        )))
    }

    pub fn insert_value(&self, aggregate: Value, item: Value, index: u32) -> Value {
        Value::wrap(llvm!(LLVMBuildInsertValue(
            self.raw(),
            aggregate.as_raw(),
            item.as_raw(),
            index,
            UNNAMED
        )))
    }

    pub fn extract_element(&self, vector: Value, index: Value) -> Value {
        Value::wrap(llvm!(LLVMBuildExtractElement(
            self.raw(),
            vector.as_raw(),
            index.as_raw(),
            UNNAMED
        )))
    }

    pub fn insert_element(&self, vector: Value, item: Value, index: Value) -> Value {
        Value::wrap(llvm!(LLVMBuildInsertElement(
            self.raw(),
            vector.as_raw(),
            item.as_raw(),
            index.as_raw(),
            UNNAMED
        )))
    }

    /// A `shufflevector`. Each of `lanes` is an index into the elements of `a` followed by those of
    /// `b`.
    pub fn shuffle(&self, a: Value, b: Value, lanes: impl IntoIterator<Item = u32>) -> Value {
        let lanes: Vec<_> = lanes
            .into_iter()
            .map(|l| self.context.int(32).const_int(l.into()))
            .collect();
        Value::wrap(llvm!(LLVMBuildShuffleVector(
            self.raw(),
            a.as_raw(),
            b.as_raw(),
            Value::const_vector(&lanes).as_raw(),
            UNNAMED
        )))
    }

    pub fn phi(&self, ty: Type) -> Value {
        Value::wrap(llvm!(LLVMBuildPhi(self.raw(), ty.0, UNNAMED)))
    }

    /// A direct call, with the function's calling convention.
    pub fn call(&self, function: Value, arguments: &[Value]) -> Value {
        let call = self.call_pointer(function.value_type(), function, arguments);
        call.set_calling_convention(function.calling_convention());
        call
    }

    /// Calls the module's function of this name, and declares it if need be.
    pub fn call_named(
        &self,
        module: &Module,
        name: &str,
        convention: u32,
        result: Type,
        arguments: &[Value],
    ) -> Value {
        let parameters = Vec::from_iter(arguments.iter().map(|argument| argument.ty()));
        let function = module.declare(name, result.function(&parameters));
        function.set_calling_convention(convention);
        self.call(function, arguments)
    }

    pub fn call_pointer(&self, signature: Type, pointer: Value, arguments: &[Value]) -> Value {
        Value::wrap(llvm!(LLVMBuildCall2(
            self.raw(),
            signature.0,
            pointer.as_raw(),
            Value::list(arguments).as_mut_ptr(),
            arguments.len() as u32,
            UNNAMED
        )))
    }

    /// Calls an intrinsic such as `llvm.umin`, with the types that it is overloaded on.
    pub fn intrinsic(&self, name: &str, overloads: &[Type], arguments: &[Value]) -> Value {
        let id = llvm!(LLVMLookupIntrinsicID(name.as_ptr().cast(), name.len()));
        assert!(id != 0, "LLVM has no intrinsic {name}");
        let module = llvm!(LLVMGetGlobalParent(self.block().function().as_raw()));
        let function = llvm!(LLVMGetIntrinsicDeclaration(
            module,
            id,
            Type::list(overloads),
            overloads.len()
        ));
        self.call(Value::wrap(function), arguments)
    }

    pub fn branch(&self, to: Block) -> Value {
        Value::wrap(llvm!(LLVMBuildBr(self.raw(), to.as_raw())))
    }

    pub fn branch_if(&self, condition: Value, then: Block, otherwise: Block) -> Value {
        Value::wrap(llvm!(LLVMBuildCondBr(
            self.raw(),
            condition.as_raw(),
            then.as_raw(),
            otherwise.as_raw()
        )))
    }

    pub fn switch(&self, value: Value, default: Block, cases: &[(i64, Block)]) -> Value {
        let switch = llvm!(LLVMBuildSwitch(
            self.raw(),
            value.as_raw(),
            default.as_raw(),
            cases.len() as u32
        ));
        for &(case, to) in cases {
            llvm!(LLVMAddCase(
                switch,
                value.ty().const_int(case).as_raw(),
                to.as_raw()
            ));
        }
        Value::wrap(switch)
    }

    pub fn ret(&self, value: Option<Value>) -> Value {
        Value::wrap(match value {
            Some(value) => llvm!(LLVMBuildRet(self.raw(), value.as_raw())),
            None => llvm!(LLVMBuildRetVoid(self.raw())),
        })
    }

    pub fn unreachable(&self) -> Value {
        Value::wrap(llvm!(LLVMBuildUnreachable(self.raw())))
    }
}
