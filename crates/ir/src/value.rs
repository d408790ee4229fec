//! [`Value`], with the methods that apply to every kind of value and those for constants and
//! metadata.

use crate::handle::Handle;
use crate::text::{bytes, counted, take_message};
use crate::{Context, Type, TypeKind};
use llvm_sys::core::*;
use llvm_sys::prelude::*;

/// An instruction, argument, constant, function, global variable or metadata.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Value(Handle);

macro_rules! kind_tests {
    ($($name:ident $test:ident,)*) => {$(
        pub fn $name(self) -> bool {
            !llvm!($test(self.as_raw())).is_null()
        }
    )*};
}

impl Value {
    pub(crate) fn wrap(raw: LLVMValueRef) -> Value {
        Value(Handle::new(raw))
    }

    pub(crate) fn new(raw: LLVMValueRef) -> Option<Value> {
        (!raw.is_null()).then(|| Value::wrap(raw))
    }

    /// # Safety
    /// The handle must be live and not null.
    pub unsafe fn from_raw(raw: LLVMValueRef) -> Value {
        Value::wrap(raw)
    }

    /// LLVM's own handle, for the calls that this crate does not wrap.
    #[inline]
    pub fn as_raw(self) -> LLVMValueRef {
        self.0.get()
    }

    pub(crate) fn list(values: &[Value]) -> Vec<LLVMValueRef> {
        values.iter().map(|value| value.as_raw()).collect()
    }

    /// A snapshot of one of LLVM's linked lists, so that the list may change while it is visited.
    pub(crate) fn chain(
        first: LLVMValueRef,
        next: unsafe extern "C" fn(LLVMValueRef) -> LLVMValueRef,
    ) -> Vec<Value> {
        std::iter::successors(Value::new(first), |v| Value::new(llvm!(next(v.as_raw())))).collect()
    }

    kind_tests! {
        is_instruction LLVMIsAInstruction,
        is_argument LLVMIsAArgument,
        is_constant LLVMIsAConstant,
        is_constant_expression LLVMIsAConstantExpr,
        is_global LLVMIsAGlobalValue,
        is_function LLVMIsAFunction,
        is_variable LLVMIsAGlobalVariable,
        is_alias LLVMIsAGlobalAlias,
        is_inline_assembly LLVMIsAInlineAsm,
        is_undefined LLVMIsAUndefValue,
        is_metadata_node LLVMIsAMDNode,
        is_user LLVMIsAUser,
    }

    pub fn ty(self) -> Type {
        Type(llvm!(LLVMTypeOf(self.as_raw())))
    }

    pub fn context(self) -> Context {
        self.ty().context()
    }

    pub fn name(self) -> String {
        let mut length = 0;
        let start = llvm!(LLVMGetValueName2(self.as_raw(), &mut length));
        counted(start, length)
    }

    pub fn set_name(self, name: &str) {
        llvm!(LLVMSetValueName2(
            self.as_raw(),
            name.as_ptr().cast(),
            name.len()
        ));
    }

    /// The values that use this one, once for each use.
    pub fn users(self) -> Vec<Value> {
        let mut users = Vec::new();
        if self.is_constant() && !self.is_global() && self.operand_count() == 0 {
            return users; // LLVM keeps no use lists for plain data.
        }
        let mut next = llvm!(LLVMGetFirstUse(self.as_raw()));
        while !next.is_null() {
            users.push(Value::wrap(llvm!(LLVMGetUser(next))));
            next = llvm!(LLVMGetNextUse(next));
        }
        users
    }

    pub fn replace_uses_with(self, other: Value) {
        assert_eq!(self.ty(), other.ty());
        llvm!(LLVMReplaceAllUsesWith(self.as_raw(), other.as_raw()));
    }

    pub fn operand_count(self) -> u32 {
        if self.is_user() || self.is_metadata_node() {
            llvm!(LLVMGetNumOperands(self.as_raw())) as u32
        } else {
            0
        }
    }

    pub fn operand(self, index: u32) -> Value {
        assert!(index < self.operand_count());
        Value::new(llvm!(LLVMGetOperand(self.as_raw(), index))).expect("the operand is set")
    }

    /// The operands that are not null. A call's last operand is its callee, and a variable's only
    /// operand is its initialiser.
    pub fn operands(self) -> Vec<Value> {
        (0..self.operand_count())
            .filter_map(|i| Value::new(llvm!(LLVMGetOperand(self.as_raw(), i))))
            .collect()
    }

    /// Replaces an operand of an instruction.
    pub fn set_operand(self, index: u32, value: Value) {
        assert!(self.is_instruction() && index < self.operand_count());
        llvm!(LLVMSetOperand(self.as_raw(), index, value.as_raw()));
    }

    /// An integer constant of up to 64 bits, sign-extended.
    pub fn as_int(self) -> Option<i64> {
        let fits =
            !llvm!(LLVMIsAConstantInt(self.as_raw())).is_null() && self.ty().int_bits()? <= 64;
        fits.then(|| llvm!(LLVMConstIntGetSExtValue(self.as_raw())))
    }

    /// An integer constant of up to 64 bits, zero-extended.
    pub fn as_uint(self) -> Option<u64> {
        self.as_int()
            .map(|_| llvm!(LLVMConstIntGetZExtValue(self.as_raw())))
    }

    pub fn is_zero(self) -> bool {
        llvm!(LLVMIsNull(self.as_raw())) != 0
    }

    /// The items of a constant array, struct or vector.
    pub fn items(self) -> Vec<Value> {
        assert!(self.is_constant());
        (0..)
            .map_while(|i| Value::new(llvm!(LLVMGetAggregateElement(self.as_raw(), i))))
            .collect()
    }

    /// The text of a metadata string, or of a constant string or a pointer to one, up to its NUL.
    pub fn as_string(self) -> Option<String> {
        if !llvm!(LLVMIsAMDString(self.as_raw())).is_null() {
            let mut length = 0;
            let start = llvm!(LLVMGetMDString(self.as_raw(), &mut length));
            return Some(counted(start, length as usize));
        }
        let target = self.strip_casts();
        let data = if target.is_variable() {
            target.initializer()?
        } else {
            target
        };
        if matches!(data.ty().kind(), TypeKind::Array(_)) && data.is_zero() {
            return Some(String::new());
        }
        if llvm!(LLVMIsAConstantDataArray(data.as_raw())).is_null()
            || llvm!(LLVMIsConstantString(data.as_raw())) == 0
        {
            return None;
        }
        let mut length = 0;
        let start = llvm!(LLVMGetAsString(data.as_raw(), &mut length));
        let all = bytes(start, length);
        Some(String::from_utf8_lossy(all.split(|&b| b == 0).next()?).into_owned())
    }

    /// The value that this one stands for, looking through address space casts and aliases.
    pub fn strip_casts(self) -> Value {
        if self.is_alias() || self.opcode() == Some(crate::Opcode::AddrSpaceCast) {
            self.operand(0).strip_casts()
        } else {
            self
        }
    }

    pub fn const_vector(items: &[Value]) -> Value {
        Value::wrap(llvm!(LLVMConstVector(
            Value::list(items).as_mut_ptr(),
            items.len() as u32
        )))
    }

    /// A constant pointer, in the address space of `to`.
    pub fn const_pointer_cast(self, to: Type) -> Value {
        assert!(self.is_constant());
        Value::wrap(llvm!(LLVMConstPointerCast(self.as_raw(), to.0)))
    }
}

impl std::fmt::Debug for Value {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&take_message(llvm!(LLVMPrintValueToString(self.as_raw()))))
    }
}
