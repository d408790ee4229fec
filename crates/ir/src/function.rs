//! Functions and global variables, and the attributes of functions and calls.

use crate::text::{borrowed, c_string, counted};
use crate::{Block, Type, Value};
use llvm_sys::core::*;
use llvm_sys::prelude::*;
use llvm_sys::{LLVMLinkage, LLVMVisibility};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Linkage {
    External,
    Internal,
    Private,
    LinkOnceOdr,
    WeakOdr,
    Appending,
    AvailableExternally,
    ExternalWeak,
    /// Any other linkage under which the linker may replace the definition.
    Weak,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Visibility {
    Default,
    Hidden,
}

/// What an attribute is attached to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Function,
    Result,
    Parameter(u32),
}

impl Place {
    fn index(self) -> u32 {
        match self {
            Place::Function => u32::MAX,
            Place::Result => 0,
            Place::Parameter(i) => i + 1,
        }
    }
}

fn attribute_kind(name: &str) -> u32 {
    let kind = llvm!(LLVMGetEnumAttributeKindForName(
        name.as_ptr().cast(),
        name.len()
    ));
    assert!(kind != 0, "LLVM has no attribute {name}");
    kind
}

/// Globals.
impl Value {
    fn global(self) -> LLVMValueRef {
        assert!(self.is_global(), "not a global: {self:?}");
        self.as_raw()
    }

    fn function(self) -> LLVMValueRef {
        assert!(self.is_function(), "not a function: {self:?}");
        self.as_raw()
    }

    fn variable(self) -> LLVMValueRef {
        assert!(self.is_variable(), "not a variable: {self:?}");
        self.as_raw()
    }

    /// A function's signature, or the type that a variable holds.
    pub fn value_type(self) -> Type {
        Type(llvm!(LLVMGlobalGetValueType(self.global())))
    }

    pub fn is_declaration(self) -> bool {
        llvm!(LLVMIsDeclaration(self.global())) != 0
    }

    pub fn linkage(self) -> Linkage {
        match llvm!(LLVMGetLinkage(self.global())) {
            LLVMLinkage::LLVMExternalLinkage => Linkage::External,
            LLVMLinkage::LLVMInternalLinkage => Linkage::Internal,
            LLVMLinkage::LLVMPrivateLinkage => Linkage::Private,
            LLVMLinkage::LLVMLinkOnceODRLinkage => Linkage::LinkOnceOdr,
            LLVMLinkage::LLVMWeakODRLinkage => Linkage::WeakOdr,
            LLVMLinkage::LLVMAppendingLinkage => Linkage::Appending,
            LLVMLinkage::LLVMAvailableExternallyLinkage => Linkage::AvailableExternally,
            LLVMLinkage::LLVMExternalWeakLinkage => Linkage::ExternalWeak,
            _ => Linkage::Weak,
        }
    }

    /// Making it internal or private also takes it out of its comdat.
    pub fn set_linkage(self, linkage: Linkage) {
        let raw = match linkage {
            Linkage::External => LLVMLinkage::LLVMExternalLinkage,
            Linkage::Internal => LLVMLinkage::LLVMInternalLinkage,
            Linkage::Private => LLVMLinkage::LLVMPrivateLinkage,
            Linkage::LinkOnceOdr => LLVMLinkage::LLVMLinkOnceODRLinkage,
            Linkage::WeakOdr => LLVMLinkage::LLVMWeakODRLinkage,
            Linkage::Appending => LLVMLinkage::LLVMAppendingLinkage,
            Linkage::AvailableExternally => LLVMLinkage::LLVMAvailableExternallyLinkage,
            Linkage::ExternalWeak => LLVMLinkage::LLVMExternalWeakLinkage,
            Linkage::Weak => LLVMLinkage::LLVMWeakAnyLinkage,
        };
        llvm!(LLVMSetLinkage(self.global(), raw));
        if matches!(linkage, Linkage::Internal | Linkage::Private) {
            self.leave_comdat();
        }
    }

    pub fn leave_comdat(self) {
        if self.is_function() || self.is_variable() {
            llvm!(llvm_sys::comdat::LLVMSetComdat(
                self.as_raw(),
                std::ptr::null_mut()
            ));
        }
    }

    pub fn set_visibility(self, visibility: Visibility) {
        let raw = match visibility {
            Visibility::Default => LLVMVisibility::LLVMDefaultVisibility,
            Visibility::Hidden => LLVMVisibility::LLVMHiddenVisibility,
        };
        llvm!(LLVMSetVisibility(self.global(), raw));
    }

    pub fn section(self) -> String {
        borrowed(llvm!(LLVMGetSection(self.global())))
    }

    pub fn initializer(self) -> Option<Value> {
        Value::new(llvm!(LLVMGetInitializer(self.variable())))
    }

    pub fn set_initializer(self, value: Value) {
        llvm!(LLVMSetInitializer(self.variable(), value.as_raw()));
    }

    pub fn is_read_only(self) -> bool {
        llvm!(LLVMIsGlobalConstant(self.variable())) != 0
    }

    pub fn set_read_only(self, read_only: bool) {
        llvm!(LLVMSetGlobalConstant(self.variable(), read_only.into()));
    }

    pub fn set_thread_local(self) {
        llvm!(LLVMSetThreadLocal(self.variable(), 1));
    }

    pub fn is_intrinsic(self) -> bool {
        self.is_function() && llvm!(LLVMGetIntrinsicID(self.as_raw())) != 0
    }

    /// An intrinsic's name without its type suffixes, such as `llvm.sqrt`.
    pub fn intrinsic_name(self) -> Option<String> {
        let name = self.is_intrinsic().then(|| self.name())?;
        let id = |name: &str| llvm!(LLVMLookupIntrinsicID(name.as_ptr().cast(), name.len()));
        let mut ends = name
            .match_indices('.')
            .map(|(at, _)| at)
            .chain([name.len()]);
        ends.find(|&end| id(&name[..end]) == id(&name))
            .map(|end| name[..end].to_owned())
    }

    pub fn parameters(self) -> Vec<Value> {
        Value::chain(llvm!(LLVMGetFirstParam(self.function())), LLVMGetNextParam)
    }

    /// The entry block comes first.
    pub fn blocks(self) -> Vec<Block> {
        let first = Block::new(llvm!(LLVMGetFirstBasicBlock(self.function())));
        std::iter::successors(first, |b| {
            Block::new(llvm!(LLVMGetNextBasicBlock(b.as_raw())))
        })
        .collect()
    }

    pub fn entry_block(self) -> Block {
        Block::new(llvm!(LLVMGetFirstBasicBlock(self.function()))).expect("it has a body")
    }

    pub fn instructions(self) -> Vec<Value> {
        self.blocks()
            .into_iter()
            .flat_map(Block::instructions)
            .collect()
    }

    pub fn append_block(self, name: &str) -> Block {
        Block::wrap(llvm!(LLVMAppendBasicBlockInContext(
            self.context().0,
            self.function(),
            c_string(name).as_ptr()
        )))
    }

    /// The calling convention of a function or a call, as LLVM numbers it: 0 is C, 71 is
    /// ptx_kernel, 75 is spir_func and 76 is spir_kernel.
    pub fn calling_convention(self) -> u32 {
        if self.is_call() {
            llvm!(LLVMGetInstructionCallConv(self.as_raw()))
        } else {
            llvm!(LLVMGetFunctionCallConv(self.function()))
        }
    }

    pub fn set_calling_convention(self, number: u32) {
        if self.is_call() {
            llvm!(LLVMSetInstructionCallConv(self.as_raw(), number));
        } else {
            llvm!(LLVMSetFunctionCallConv(self.function(), number));
        }
    }

    /// Turns a function into a declaration.
    pub fn delete_body(self) {
        Block::erase_all(&self.blocks());
        self.leave_comdat();
        self.set_linkage(Linkage::External);
        llvm!(LLVMGlobalClearMetadata(self.as_raw()));
        if llvm!(LLVMHasPersonalityFn(self.as_raw())) != 0 {
            llvm!(LLVMSetPersonalityFn(self.as_raw(), std::ptr::null_mut()));
        }
    }
}

/// Attributes, of a function or a call.
impl Value {
    fn add(self, place: Place, attribute: LLVMAttributeRef) {
        if self.is_call() {
            llvm!(LLVMAddCallSiteAttribute(
                self.as_raw(),
                place.index(),
                attribute
            ));
        } else {
            llvm!(LLVMAddAttributeAtIndex(
                self.function(),
                place.index(),
                attribute
            ));
        }
    }

    fn find(self, place: Place, name: &str) -> Option<LLVMAttributeRef> {
        let (index, kind) = (place.index(), attribute_kind(name));
        let found = if self.is_call() {
            llvm!(LLVMGetCallSiteEnumAttribute(self.as_raw(), index, kind))
        } else {
            llvm!(LLVMGetEnumAttributeAtIndex(self.function(), index, kind))
        };
        (!found.is_null()).then_some(found)
    }

    /// Adds one of LLVM's own attributes, such as `noinline`. `value` is 0 unless the attribute
    /// takes a number, as `align` does.
    pub fn add_attribute(self, place: Place, name: &str, value: u64) {
        self.add(
            place,
            llvm!(LLVMCreateEnumAttribute(
                self.context().0,
                attribute_kind(name),
                value
            )),
        );
    }

    /// The attribute's number, which is 0 if it takes none, or `None` if the attribute is absent.
    pub fn attribute(self, place: Place, name: &str) -> Option<u64> {
        let found = self.find(place, name)?;
        Some(if llvm!(LLVMIsEnumAttribute(found)) != 0 {
            llvm!(LLVMGetEnumAttributeValue(found))
        } else {
            0
        })
    }

    pub fn remove_attribute(self, place: Place, name: &str) {
        if self.is_call() {
            llvm!(LLVMRemoveCallSiteEnumAttribute(
                self.as_raw(),
                place.index(),
                attribute_kind(name)
            ));
        } else {
            llvm!(LLVMRemoveEnumAttributeAtIndex(
                self.function(),
                place.index(),
                attribute_kind(name)
            ));
        }
    }

    /// Promises that an integer of this many bits is in `range`.
    pub fn add_range_attribute(self, place: Place, bits: u32, range: std::ops::Range<u64>) {
        let (context, kind) = (self.context().0, attribute_kind("range"));
        self.add(
            place,
            llvm!(LLVMCreateConstantRangeAttribute(
                context,
                kind,
                bits,
                &range.start,
                &range.end
            )),
        );
    }

    /// Adds an attribute that takes a type, such as `byval`.
    pub fn add_type_attribute(self, place: Place, name: &str, ty: Type) {
        self.add(
            place,
            llvm!(LLVMCreateTypeAttribute(
                self.context().0,
                attribute_kind(name),
                ty.0
            )),
        );
    }

    pub fn type_attribute(self, place: Place, name: &str) -> Option<Type> {
        self.find(place, name)
            .map(|found| Type(llvm!(LLVMGetTypeAttributeValue(found))))
    }

    /// Sets an attribute with a text value, such as `"target-cpu"`.
    pub fn set_string_attribute(self, key: &str, value: &str) {
        let attribute = llvm!(LLVMCreateStringAttribute(
            self.context().0,
            key.as_ptr().cast(),
            key.len() as u32,
            value.as_ptr().cast(),
            value.len() as u32
        ));
        self.add(Place::Function, attribute);
    }

    /// The value of a function's string attribute.
    pub fn string_attribute(self, key: &str) -> Option<String> {
        let found = llvm!(LLVMGetStringAttributeAtIndex(
            self.function(),
            u32::MAX,
            key.as_ptr().cast(),
            key.len() as u32
        ));
        let mut length = 0;
        let start =
            (!found.is_null()).then(|| llvm!(LLVMGetStringAttributeValue(found, &mut length)))?;
        Some(counted(start, length as usize))
    }

    /// Removes a function's string attribute.
    pub fn remove_string_attribute(self, key: &str) {
        llvm!(LLVMRemoveStringAttributeAtIndex(
            self.function(),
            u32::MAX,
            key.as_ptr().cast(),
            key.len() as u32
        ));
    }

    /// Adds the attributes that the function `source` has at `from`.
    pub fn copy_attributes(self, to: Place, source: Value, from: Place) {
        let count = llvm!(LLVMGetAttributeCountAtIndex(
            source.function(),
            from.index()
        ));
        let mut all = vec![std::ptr::null_mut(); count as usize];
        llvm!(LLVMGetAttributesAtIndex(
            source.as_raw(),
            from.index(),
            all.as_mut_ptr()
        ));
        for attribute in all {
            self.add(to, attribute);
        }
    }
}
