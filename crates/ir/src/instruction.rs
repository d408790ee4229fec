//! Instructions: their opcodes, operands, flags and metadata.

use crate::{Block, Type, Value};
use llvm_sys::core::*;
use llvm_sys::prelude::*;
use llvm_sys::{
    LLVMAtomicOrdering, LLVMAtomicRMWBinOp, LLVMIntPredicate, LLVMOpcode, LLVMRealPredicate,
};

/// An enum that mirrors one of LLVM's, with conversions both ways.
macro_rules! mirror {
    ($name:ident $raw:ident { $($ours:ident $theirs:ident,)* }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $name { $($ours,)* }

        impl $name {
            #[allow(dead_code, reason = "some enums are only ever passed to LLVM")]
            fn from_raw(raw: $raw) -> Option<Self> {
                $(if raw == $raw::$theirs { return Some(Self::$ours); })*
                None
            }

            #[allow(dead_code, reason = "some enums are only ever read from LLVM")]
            pub(crate) fn raw(self) -> $raw {
                match self { $(Self::$ours => $raw::$theirs,)* }
            }
        }
    };
}

mirror! { Opcode LLVMOpcode {
    Ret LLVMRet, Br LLVMBr, Switch LLVMSwitch, Invoke LLVMInvoke, Unreachable LLVMUnreachable,
    FNeg LLVMFNeg, Add LLVMAdd, FAdd LLVMFAdd, Sub LLVMSub, FSub LLVMFSub, Mul LLVMMul,
    FMul LLVMFMul, UDiv LLVMUDiv, SDiv LLVMSDiv, FDiv LLVMFDiv, URem LLVMURem, SRem LLVMSRem,
    FRem LLVMFRem, Shl LLVMShl, LShr LLVMLShr, AShr LLVMAShr, And LLVMAnd, Or LLVMOr, Xor LLVMXor,
    Alloca LLVMAlloca, Load LLVMLoad, Store LLVMStore, Gep LLVMGetElementPtr,
    Trunc LLVMTrunc, ZExt LLVMZExt, SExt LLVMSExt, FpToUi LLVMFPToUI, FpToSi LLVMFPToSI,
    UiToFp LLVMUIToFP, SiToFp LLVMSIToFP, FpTrunc LLVMFPTrunc, FpExt LLVMFPExt,
    PtrToInt LLVMPtrToInt, IntToPtr LLVMIntToPtr, BitCast LLVMBitCast,
    AddrSpaceCast LLVMAddrSpaceCast, ICmp LLVMICmp, FCmp LLVMFCmp, Phi LLVMPHI, Call LLVMCall,
    Select LLVMSelect, ExtractElement LLVMExtractElement, InsertElement LLVMInsertElement,
    ShuffleVector LLVMShuffleVector, ExtractValue LLVMExtractValue, InsertValue LLVMInsertValue,
    Freeze LLVMFreeze, Fence LLVMFence, CmpXchg LLVMAtomicCmpXchg, AtomicRmw LLVMAtomicRMW,
}}

mirror! { Update LLVMAtomicRMWBinOp {
    Exchange LLVMAtomicRMWBinOpXchg, Add LLVMAtomicRMWBinOpAdd, Sub LLVMAtomicRMWBinOpSub,
    And LLVMAtomicRMWBinOpAnd, Nand LLVMAtomicRMWBinOpNand, Or LLVMAtomicRMWBinOpOr,
    Xor LLVMAtomicRMWBinOpXor, Max LLVMAtomicRMWBinOpMax, Min LLVMAtomicRMWBinOpMin,
    UMax LLVMAtomicRMWBinOpUMax, UMin LLVMAtomicRMWBinOpUMin, FAdd LLVMAtomicRMWBinOpFAdd,
    FSub LLVMAtomicRMWBinOpFSub, FMax LLVMAtomicRMWBinOpFMax, FMin LLVMAtomicRMWBinOpFMin,
    IncrementWrap LLVMAtomicRMWBinOpUIncWrap, DecrementWrap LLVMAtomicRMWBinOpUDecWrap,
}}

mirror! { Predicate LLVMIntPredicate {
    Eq LLVMIntEQ, Ne LLVMIntNE, Ugt LLVMIntUGT, Uge LLVMIntUGE, Ult LLVMIntULT, Ule LLVMIntULE,
    Sgt LLVMIntSGT, Sge LLVMIntSGE, Slt LLVMIntSLT, Sle LLVMIntSLE,
}}

mirror! { FloatPredicate LLVMRealPredicate {
    Equal LLVMRealOEQ, Less LLVMRealOLT, AtMost LLVMRealOLE, AtLeast LLVMRealOGE,
    Unordered LLVMRealUNO,
}}

pub const FAST_MATH_REASSOC: u32 = 1;
pub const FAST_MATH_APPROXIMATE: u32 = 0x40;
pub const FAST_MATH_ALL: u32 = 0x7f;

impl Value {
    fn instruction(self) -> LLVMValueRef {
        assert!(self.is_instruction(), "not an instruction: {self:?}");
        self.as_raw()
    }

    fn of(self, opcodes: &[Opcode]) -> LLVMValueRef {
        assert!(
            self.opcode().is_some_and(|o| opcodes.contains(&o)),
            "not {opcodes:?}: {self:?}"
        );
        self.as_raw()
    }

    /// The opcode of an instruction or a constant expression. It is `None` for any other value, and
    /// for the rare opcodes that [`Opcode`] does not list.
    pub fn opcode(self) -> Option<Opcode> {
        if self.is_instruction() {
            Opcode::from_raw(llvm!(LLVMGetInstructionOpcode(self.as_raw())))
        } else if self.is_constant_expression() {
            Opcode::from_raw(llvm!(LLVMGetConstOpcode(self.as_raw())))
        } else {
            None
        }
    }

    /// Whether it is an instruction with this opcode.
    pub fn is(self, opcode: Opcode) -> bool {
        self.is_instruction() && llvm!(LLVMGetInstructionOpcode(self.as_raw())) == opcode.raw()
    }

    pub fn is_call(self) -> bool {
        self.is(Opcode::Call) || self.is(Opcode::Invoke)
    }

    pub fn block(self) -> Block {
        Block::wrap(llvm!(LLVMGetInstructionParent(self.instruction())))
    }

    pub fn next(self) -> Option<Value> {
        Value::new(llvm!(LLVMGetNextInstruction(self.instruction())))
    }

    /// Erases an instruction, function or variable. Remaining uses become poison.
    pub fn erase(self) {
        if !self.ty().is_void() {
            self.replace_uses_with(self.ty().poison());
        }
        if self.is_function() {
            llvm!(LLVMDeleteFunction(self.as_raw()));
        } else if self.is_variable() {
            llvm!(LLVMDeleteGlobal(self.as_raw()));
        } else {
            llvm!(LLVMInstructionEraseFromParent(self.instruction()));
        }
    }

    /// The function that this calls, if it is a direct call.
    pub fn callee(self) -> Option<Value> {
        let target = self
            .is_call()
            .then(|| Value::wrap(llvm!(LLVMGetCalledValue(self.as_raw()))))?
            .strip_casts();
        target.is_function().then_some(target)
    }

    /// Removes a call's `tail` mark, so that it may be given pointers into its caller's stack.
    pub fn clear_tail_mark(self) {
        llvm!(LLVMSetTailCall(self.of(&[Opcode::Call]), 0));
    }

    pub fn arguments(self) -> Vec<Value> {
        let count = llvm!(LLVMGetNumArgOperands(
            self.of(&[Opcode::Call, Opcode::Invoke])
        ));
        (0..count).map(|i| self.operand(i)).collect()
    }

    /// The condition of a conditional branch or a switch.
    pub fn condition(self) -> Option<Value> {
        let conditional =
            self.is(Opcode::Switch) || self.is(Opcode::Br) && self.operand_count() == 3;
        conditional.then(|| self.operand(0))
    }

    pub fn predicate(self) -> Predicate {
        Predicate::from_raw(llvm!(LLVMGetICmpPredicate(self.of(&[Opcode::ICmp]))))
            .expect("all are listed")
    }

    pub fn incoming(self) -> Vec<(Value, Block)> {
        let count = llvm!(LLVMCountIncoming(self.of(&[Opcode::Phi])));
        let pair = |i| {
            llvm!((
                Value::wrap(LLVMGetIncomingValue(self.as_raw(), i)),
                Block::wrap(LLVMGetIncomingBlock(self.as_raw(), i))
            ))
        };
        (0..count).map(pair).collect()
    }

    pub fn add_incoming(self, value: Value, from: Block) {
        llvm!(LLVMAddIncoming(
            self.of(&[Opcode::Phi]),
            &mut value.as_raw(),
            &mut from.as_raw(),
            1
        ));
    }

    pub fn allocated_type(self) -> Type {
        Type(llvm!(LLVMGetAllocatedType(self.of(&[Opcode::Alloca]))))
    }

    pub fn gep_source_type(self) -> Type {
        Type(llvm!(LLVMGetGEPSourceElementType(self.of(&[Opcode::Gep]))))
    }

    /// The indices of an `extractvalue` or `insertvalue`.
    pub fn indices(self) -> Vec<u32> {
        let count = llvm!(LLVMGetNumIndices(
            self.of(&[Opcode::ExtractValue, Opcode::InsertValue])
        ));
        llvm!(std::slice::from_raw_parts(
            LLVMGetIndices(self.as_raw()),
            count as usize
        ))
        .to_vec()
    }

    fn aligned(self) -> LLVMValueRef {
        if self.is_variable() || self.is_function() {
            return self.as_raw();
        }
        self.of(&[
            Opcode::Alloca,
            Opcode::Load,
            Opcode::Store,
            Opcode::AtomicRmw,
            Opcode::CmpXchg,
        ])
    }

    /// The alignment of a global, an `alloca` or a memory access.
    pub fn alignment(self) -> u32 {
        llvm!(LLVMGetAlignment(self.aligned()))
    }

    pub fn set_alignment(self, bytes: u32) -> Value {
        llvm!(LLVMSetAlignment(self.aligned(), bytes));
        self
    }

    /// Whether a load or store is neither volatile nor atomic.
    pub fn is_plain_access(self) -> bool {
        let raw = self.of(&[Opcode::Load, Opcode::Store]);
        llvm!(
            LLVMGetVolatile(raw) == 0
                && LLVMGetOrdering(raw) == LLVMAtomicOrdering::LLVMAtomicOrderingNotAtomic
        )
    }

    /// Whether it is an atomic load or store.
    pub fn is_atomic_access(self) -> bool {
        (self.is(Opcode::Load) || self.is(Opcode::Store))
            && llvm!(LLVMGetOrdering(self.as_raw()))
                != LLVMAtomicOrdering::LLVMAtomicOrderingNotAtomic
    }

    /// Whether an atomic load or store orders no other access.
    pub fn is_relaxed_access(self) -> bool {
        use LLVMAtomicOrdering::{LLVMAtomicOrderingMonotonic, LLVMAtomicOrderingUnordered};
        let ordering = llvm!(LLVMGetOrdering(self.of(&[Opcode::Load, Opcode::Store])));
        matches!(
            ordering,
            LLVMAtomicOrderingUnordered | LLVMAtomicOrderingMonotonic
        )
    }

    /// Makes a load or store volatile.
    pub fn make_volatile(self) -> Value {
        llvm!(LLVMSetVolatile(self.of(&[Opcode::Load, Opcode::Store]), 1));
        self
    }

    /// Makes a load or store volatile if the load or store `model` is.
    pub fn copy_volatility(self, model: Value) -> Value {
        let [own, model] = [self, model].map(|access| access.of(&[Opcode::Load, Opcode::Store]));
        llvm!(LLVMSetVolatile(own, LLVMGetVolatile(model)));
        self
    }

    /// The operation of an `atomicrmw`, if it is one that Clang makes for C++.
    pub fn update(self) -> Option<Update> {
        Update::from_raw(llvm!(LLVMGetAtomicRMWBinOp(self.of(&[Opcode::AtomicRmw]))))
    }

    /// Gives a `getelementptr` instruction the flags of another, such as `inbounds`.
    pub fn copy_gep_flags(self, model: Value) -> Value {
        if self.is(Opcode::Gep) {
            let flags = llvm!(LLVMGEPGetNoWrapFlags(model.of(&[Opcode::Gep])));
            llvm!(LLVMGEPSetNoWrapFlags(self.as_raw(), flags));
        }
        self
    }

    fn can_wrap(self) -> bool {
        [
            Opcode::Add,
            Opcode::Sub,
            Opcode::Mul,
            Opcode::Shl,
            Opcode::Trunc,
        ]
        .iter()
        .any(|&o| self.is(o))
    }

    pub fn has_no_signed_wrap(self) -> bool {
        self.can_wrap() && llvm!(LLVMGetNSW(self.as_raw())) != 0
    }

    pub fn has_no_unsigned_wrap(self) -> bool {
        self.can_wrap() && llvm!(LLVMGetNUW(self.as_raw())) != 0
    }

    /// Sets `nsw` and `nuw`, if this is an instruction that can overflow.
    pub fn set_no_wrap(self) -> Value {
        if self.can_wrap() {
            llvm!(LLVMSetNSW(self.as_raw(), 1));
            llvm!(LLVMSetNUW(self.as_raw(), 1));
        }
        self
    }

    /// Removes the flags that make an integer or pointer result poison, such as `nsw` and `inbounds`.
    pub fn drop_poison_flags(self) {
        use Opcode::*;
        let raw = self.instruction();
        match self.opcode() {
            Some(Add | Sub | Mul | Shl | Trunc) => {
                llvm!(LLVMSetNSW(raw, 0));
                llvm!(LLVMSetNUW(raw, 0));
            }
            Some(UDiv | SDiv | LShr | AShr) => llvm!(LLVMSetExact(raw, 0)),
            Some(Or) => llvm!(LLVMSetIsDisjoint(raw, 0)),
            Some(ZExt) => llvm!(LLVMSetNNeg(raw, 0)),
            Some(ICmp) => llvm!(LLVMSetICmpSameSign(raw, 0)),
            Some(Gep) => llvm!(LLVMGEPSetNoWrapFlags(raw, 0)),
            _ => {}
        }
    }

    /// Whether it is an `or` whose operands share no bit.
    pub fn is_disjoint_or(self) -> bool {
        self.is(Opcode::Or) && llvm!(LLVMGetIsDisjoint(self.as_raw())) != 0
    }

    /// Whether it is a `zext` of a value that is known not to be negative.
    pub fn extends_non_negative(self) -> bool {
        self.is(Opcode::ZExt) && llvm!(LLVMGetNNeg(self.as_raw())) != 0
    }

    fn takes_fast_math(self) -> bool {
        self.is_instruction() && llvm!(LLVMCanValueUseFastMathFlags(self.as_raw())) != 0
    }

    pub fn fast_math(self) -> u32 {
        if self.takes_fast_math() {
            llvm!(LLVMGetFastMathFlags(self.as_raw()))
        } else {
            0
        }
    }

    /// Adds fast-math flags, if this is an instruction that takes them.
    pub fn set_fast_math(self, flags: u32) -> Value {
        if self.takes_fast_math() {
            llvm!(LLVMSetFastMathFlags(self.as_raw(), flags));
        }
        self
    }

    /// An instruction's metadata of this kind.
    pub fn metadata(self, kind: &str) -> Option<Value> {
        Value::new(llvm!(LLVMGetMetadata(
            self.instruction(),
            self.context().metadata_kind(kind)
        )))
    }

    /// Sets metadata on an instruction, function or variable. `None` removes it.
    pub fn set_metadata(self, kind: &str, node: Option<Value>) {
        let kind = self.context().metadata_kind(kind);
        if !self.is_function() && !self.is_variable() {
            return llvm!(LLVMSetMetadata(
                self.instruction(),
                kind,
                node.map_or(std::ptr::null_mut(), |n| n.as_raw())
            ));
        }
        match node {
            Some(node) => llvm!(LLVMGlobalSetMetadata(
                self.as_raw(),
                kind,
                LLVMValueAsMetadata(node.as_raw())
            )),
            None => llvm!(LLVMGlobalEraseMetadata(self.as_raw(), kind)),
        }
    }
}

/// Keeps LLVM from unrolling or vectorising the loop that `latch` closes.
pub fn keep_rolled(latch: Value) {
    let context = latch.context();
    let hint = context.metadata_node(&[context.metadata_string("llvm.loop.disable_nonforced")]);
    latch.set_metadata("llvm.loop", Some(context.metadata_identity(&[hint])));
}
