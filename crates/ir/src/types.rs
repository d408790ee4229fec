//! Types, and the constants made from them.

use crate::text::take_message;
use crate::{Context, Value};
use llvm_sys::LLVMTypeKind::*;
use llvm_sys::core::*;
use llvm_sys::prelude::*;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Type(pub(crate) LLVMTypeRef);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TypeKind {
    Void,
    Int(u32),
    Half,
    Float,
    Double,
    /// `long double`, `bfloat` and the like.
    OtherFloat,
    /// A pointer, with its address space.
    Pointer(u32),
    Array(u64),
    Vector(u32),
    Struct,
    Function,
    Other,
}

impl Type {
    /// LLVM only reads through these pointers, though its signatures say otherwise.
    pub(crate) fn list(types: &[Type]) -> *mut LLVMTypeRef {
        types.as_ptr().cast_mut().cast()
    }

    pub fn context(self) -> Context {
        Context(llvm!(LLVMGetTypeContext(self.0)))
    }

    pub fn kind(self) -> TypeKind {
        match llvm!(LLVMGetTypeKind(self.0)) {
            LLVMVoidTypeKind => TypeKind::Void,
            LLVMIntegerTypeKind => TypeKind::Int(llvm!(LLVMGetIntTypeWidth(self.0))),
            LLVMHalfTypeKind => TypeKind::Half,
            LLVMFloatTypeKind => TypeKind::Float,
            LLVMDoubleTypeKind => TypeKind::Double,
            LLVMBFloatTypeKind
            | LLVMX86_FP80TypeKind
            | LLVMFP128TypeKind
            | LLVMPPC_FP128TypeKind => TypeKind::OtherFloat,
            LLVMPointerTypeKind => TypeKind::Pointer(llvm!(LLVMGetPointerAddressSpace(self.0))),
            LLVMArrayTypeKind => TypeKind::Array(llvm!(LLVMGetArrayLength2(self.0))),
            LLVMVectorTypeKind => TypeKind::Vector(llvm!(LLVMGetVectorSize(self.0))),
            LLVMStructTypeKind => TypeKind::Struct,
            LLVMFunctionTypeKind => TypeKind::Function,
            _ => TypeKind::Other,
        }
    }

    pub fn is_void(self) -> bool {
        self.kind() == TypeKind::Void
    }

    pub fn is_pointer(self) -> bool {
        matches!(self.kind(), TypeKind::Pointer(_))
    }

    pub fn is_floating(self) -> bool {
        matches!(
            self.kind(),
            TypeKind::Half | TypeKind::Float | TypeKind::Double | TypeKind::OtherFloat
        )
    }

    pub fn int_bits(self) -> Option<u32> {
        match self.kind() {
            TypeKind::Int(bits) => Some(bits),
            _ => None,
        }
    }

    /// The element type of an array or a vector.
    pub fn element(self) -> Type {
        assert!(matches!(
            self.kind(),
            TypeKind::Array(_) | TypeKind::Vector(_)
        ));
        Type(llvm!(LLVMGetElementType(self.0)))
    }

    /// A struct's fields, an array's or vector's element, or a function's result and parameters.
    pub fn parts(self) -> Vec<Type> {
        let count = llvm!(LLVMGetNumContainedTypes(self.0)) as usize;
        let mut parts = vec![self; count];
        llvm!(LLVMGetSubtypes(self.0, parts.as_mut_ptr().cast()));
        parts
    }

    pub fn array(self, length: u64) -> Type {
        Type(llvm!(LLVMArrayType2(self.0, length)))
    }

    pub fn vector(self, length: u32) -> Type {
        Type(llvm!(LLVMVectorType(self.0, length)))
    }

    /// The type of a function that returns `self`.
    pub fn function(self, parameters: &[Type]) -> Type {
        Type(llvm!(LLVMFunctionType(
            self.0,
            Type::list(parameters),
            parameters.len() as u32,
            0
        )))
    }

    /// The low bits of `value`, sign-extended if the type is wider. A vector has it in every lane.
    pub fn const_int(self, value: i64) -> Value {
        match self.kind() {
            TypeKind::Vector(length) => {
                Value::const_vector(&vec![self.element().const_int(value); length as usize])
            }
            TypeKind::Int(bits @ ..64) => Value::wrap(llvm!(LLVMConstInt(
                self.0,
                value as u64 & ((1 << bits) - 1),
                0
            ))),
            TypeKind::Int(_) => Value::wrap(llvm!(LLVMConstInt(self.0, value as u64, 1))),
            _ => panic!("{self:?} is not an integer type"),
        }
    }

    pub fn const_float(self, value: f64) -> Value {
        if let TypeKind::Vector(length) = self.kind() {
            return Value::const_vector(&vec![self.element().const_float(value); length as usize]);
        }
        assert!(self.is_floating());
        Value::wrap(llvm!(LLVMConstReal(self.0, value)))
    }

    pub fn zero(self) -> Value {
        Value::wrap(llvm!(LLVMConstNull(self.0)))
    }

    pub fn poison(self) -> Value {
        Value::wrap(llvm!(LLVMGetPoison(self.0)))
    }

    /// A constant of this array or struct type.
    pub fn const_aggregate(self, items: &[Value]) -> Value {
        Value::wrap(match self.kind() {
            TypeKind::Struct => llvm!(LLVMConstNamedStruct(
                self.0,
                Value::list(items).as_mut_ptr(),
                items.len() as u32
            )),
            _ => llvm!(LLVMConstArray2(
                self.element().0,
                Value::list(items).as_mut_ptr(),
                items.len() as u64
            )),
        })
    }
}

impl std::fmt::Debug for Type {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&take_message(llvm!(LLVMPrintTypeToString(self.0))))
    }
}
