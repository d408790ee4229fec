//! LLVM's context, which owns types and constants, and LLVM's process-wide options.

use crate::text::{c_string, take_message};
use crate::{Error, Result, Type, Value};
use llvm_sys::LLVMDiagnosticSeverity;
use llvm_sys::core::*;
use llvm_sys::prelude::*;
use std::cell::RefCell;
use std::ffi::c_void;

/// An LLVM context. This crate never destroys one. Each thread needs its own.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Context(pub(crate) LLVMContextRef);

thread_local! {
    static ERRORS: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) };
}

/// Collects LLVM's errors for [`check`]. Without a handler, LLVM ends the process at the first one.
extern "C" fn keep_errors(info: LLVMDiagnosticInfoRef, _: *mut c_void) {
    if llvm!(LLVMGetDiagInfoSeverity(info)) == LLVMDiagnosticSeverity::LLVMDSError {
        let text = take_message(llvm!(LLVMGetDiagInfoDescription(info)));
        ERRORS.with_borrow_mut(|errors| errors.push(text));
    }
}

/// Fails if `failed` is set or if LLVM has reported errors since the last check, and gives those
/// errors.
pub(crate) fn check(failed: bool) -> Result<()> {
    let errors = ERRORS.take();
    if failed || !errors.is_empty() {
        Err(Error(errors.join("\n")))
    } else {
        Ok(())
    }
}

/// Sets options of the kind that `llc` takes, for the whole process. An unknown option ends the
/// process.
pub fn set_options(options: &[&str]) {
    let owned: Vec<_> = ["oxsycl-c++"]
        .iter()
        .chain(options)
        .map(|o| c_string(o))
        .collect();
    let pointers: Vec<_> = owned.iter().map(|o| o.as_ptr()).collect();
    llvm!(llvm_sys::support::LLVMParseCommandLineOptions(
        pointers.len() as i32,
        pointers.as_ptr(),
        c"".as_ptr()
    ));
}

impl Default for Context {
    fn default() -> Self {
        Self::new()
    }
}

impl Context {
    pub fn new() -> Self {
        let raw = llvm!(LLVMContextCreate());
        llvm!(LLVMContextSetDiagnosticHandler(
            raw,
            Some(keep_errors),
            std::ptr::null_mut()
        ));
        Self(raw)
    }

    pub fn void(self) -> Type {
        Type(llvm!(LLVMVoidTypeInContext(self.0)))
    }

    pub fn int(self, bits: u32) -> Type {
        Type(llvm!(LLVMIntTypeInContext(self.0, bits)))
    }

    pub fn float(self) -> Type {
        Type(llvm!(LLVMFloatTypeInContext(self.0)))
    }

    pub fn double(self) -> Type {
        Type(llvm!(LLVMDoubleTypeInContext(self.0)))
    }

    pub fn pointer(self, address_space: u32) -> Type {
        Type(llvm!(LLVMPointerTypeInContext(self.0, address_space)))
    }

    pub fn structure(self, fields: &[Type], packed: bool) -> Type {
        Type(llvm!(LLVMStructTypeInContext(
            self.0,
            Type::list(fields),
            fields.len() as u32,
            packed.into()
        )))
    }

    /// An array of `i8` with exactly these bytes.
    pub fn const_bytes(self, bytes: &[u8]) -> Value {
        Value::wrap(llvm!(LLVMConstStringInContext2(
            self.0,
            bytes.as_ptr().cast(),
            bytes.len(),
            1
        )))
    }

    pub fn metadata_string(self, text: &str) -> Value {
        let string = llvm!(LLVMMDStringInContext2(
            self.0,
            text.as_ptr().cast(),
            text.len()
        ));
        Value::wrap(llvm!(LLVMMetadataAsValue(self.0, string)))
    }

    /// A node of constants and other metadata.
    pub fn metadata_node(self, items: &[Value]) -> Value {
        let mut items: Vec<_> = items
            .iter()
            .map(|v| llvm!(LLVMValueAsMetadata(v.as_raw())))
            .collect();
        let node = llvm!(LLVMMDNodeInContext2(
            self.0,
            items.as_mut_ptr(),
            items.len()
        ));
        Value::wrap(llvm!(LLVMMetadataAsValue(self.0, node)))
    }

    /// A node whose first operand is itself, as loop identifiers and alias scopes are.
    pub fn metadata_identity(self, items: &[Value]) -> Value {
        let own = llvm!(llvm_sys::debuginfo::LLVMTemporaryMDNode(
            self.0,
            std::ptr::null_mut(),
            0
        ));
        let first = Value::wrap(llvm!(LLVMMetadataAsValue(self.0, own)));
        let node = self.metadata_node(&[&[first], items].concat());
        llvm!(llvm_sys::debuginfo::LLVMMetadataReplaceAllUsesWith(
            own,
            LLVMValueAsMetadata(node.as_raw())
        ));
        node
    }

    /// An empty node that is unlike any other, as access groups are.
    pub fn metadata_distinct(self) -> Value {
        // The C API cannot make one, but the parser can, and nodes belong to the context.
        let module = crate::Module::parse(self, b"!node = !{!0}\n!0 = distinct !{}");
        module.expect("the text is valid").named_metadata("node")[0]
    }

    pub(crate) fn metadata_kind(self, name: &str) -> u32 {
        llvm!(LLVMGetMDKindIDInContext(
            self.0,
            name.as_ptr().cast(),
            name.len() as u32
        ))
    }
}
