//! Wrappers for the LLVM calls that only this crate makes, and that `oxsycl_ir` therefore lacks.

use oxsycl_ir::llvm_sys::{LLVMAtomicOrdering, core, debuginfo, prelude::LLVMValueRef};
use oxsycl_ir::{Builder, Linkage, Module, Opcode, Type, TypeKind, Value};

pub fn append_assembly(module: &Module, text: &str) {
    // SAFETY: the module is live, and LLVM copies the text.
    unsafe { core::LLVMAppendModuleInlineAsm(module.as_raw(), text.as_ptr().cast(), text.len()) }
}

/// Clears the source file's name. Clang recorded that of a temporary file, which would make the
/// object differ from one build to the next.
pub fn forget_source_name(module: &Module) {
    // SAFETY: the module is live, and the name is empty.
    unsafe { core::LLVMSetSourceFileName(module.as_raw(), c"".as_ptr(), 0) }
}

/// Turns a variable into a declaration.
pub fn undefine(variable: Value) {
    assert!(variable.is_variable());
    variable.leave_comdat();
    variable.set_linkage(Linkage::External);
    // SAFETY: it is a live variable, and a null initialiser means none.
    unsafe { core::LLVMSetInitializer(variable.as_raw(), std::ptr::null_mut()) }
}

/// The name of a struct type. It is empty for a struct without a name, and for any other type.
pub fn struct_name(ty: Type) -> String {
    // SAFETY: it is a live struct, whose name is null or a C string.
    let name = (ty.kind() == TypeKind::Struct).then(|| unsafe {
        let name = core::LLVMGetStructName(ty.as_raw());
        (!name.is_null()).then(|| {
            std::ffi::CStr::from_ptr(name)
                .to_string_lossy()
                .into_owned()
        })
    });
    name.flatten().unwrap_or_default()
}

/// The type of a function that takes `first` and then anything.
pub fn variadic(result: Type, first: Type) -> Type {
    // SAFETY: both types are live, and LLVM copies the list.
    unsafe {
        Type::from_raw(core::LLVMFunctionType(
            result.as_raw(),
            &mut first.as_raw(),
            1,
            1,
        ))
    }
}

/// The values of a switch's cases, zero-extended.
pub fn case_values(switch: Value) -> impl Iterator<Item = i64> {
    assert!(switch.is(Opcode::Switch));
    (1..switch.block().successors().len() as u32).map(move |index| {
        // SAFETY: it is a live switch, and each successor but the first has a case.
        let value =
            unsafe { Value::from_raw(core::LLVMGetSwitchCaseValue(switch.as_raw(), index)) };
        value.as_uint().unwrap_or_default() as i64
    })
}

/// Attaches a list of numbers as metadata. This cannot go through `Value`, where a node with one
/// item would turn into that item.
pub fn set_numbers(function: Value, kind: &str, numbers: &[usize]) {
    assert!(function.is_function());
    let (context, int) = (function.context().as_raw(), function.context().int(32));
    // SAFETY: all handles are live, and LLVM copies the name and the list.
    unsafe {
        let item =
            |&number: &usize| core::LLVMValueAsMetadata(int.const_int(number as i64).as_raw());
        let mut items: Vec<_> = numbers.iter().map(item).collect();
        let node = core::LLVMMDNodeInContext2(context, items.as_mut_ptr(), items.len());
        let kind = core::LLVMGetMDKindIDInContext(context, kind.as_ptr().cast(), kind.len() as u32);
        core::LLVMGlobalSetMetadata(function.as_raw(), kind, node);
    }
}

/// A flag of a function's parameter, such as `"nvvm.grid_constant"`.
pub fn add_parameter_flag(function: Value, index: u32, key: &str) {
    assert!(function.is_function());
    let (context, length) = (function.context().as_raw(), key.len() as u32);
    // SAFETY: the function is live, and LLVM copies the key.
    unsafe {
        let flag =
            core::LLVMCreateStringAttribute(context, key.as_ptr().cast(), length, c"".as_ptr(), 0);
        core::LLVMAddAttributeAtIndex(function.as_raw(), index + 1, flag);
    }
}

/// Builds the assumption that a pointer has this alignment.
pub fn assume_aligned(b: &Builder, pointer: Value, alignment: u64) -> Value {
    let context = pointer.context();
    let plain = b.intrinsic("llvm.assume", &[], &[context.int(1).const_int(1)]);
    let assume = plain.callee().expect("the call is direct");
    let alignment = context.int(64).const_int(alignment as i64);
    let mut facts = [pointer.as_raw(), alignment.as_raw()];
    // SAFETY: all handles are live, LLVM copies the lists, and what is made here is freed once.
    let call = unsafe {
        let builder = core::LLVMCreateBuilderInContext(context.as_raw());
        core::LLVMPositionBuilderBefore(builder, plain.as_raw());
        let mut bundle = core::LLVMCreateOperandBundle(c"align".as_ptr(), 5, facts.as_mut_ptr(), 2);
        let call = core::LLVMBuildCallWithOperandBundles(
            builder,
            assume.value_type().as_raw(),
            assume.as_raw(),
            &mut plain.operand(0).as_raw(),
            1,
            &mut bundle,
            1,
            c"".as_ptr(),
        );
        core::LLVMDisposeOperandBundle(bundle);
        core::LLVMDisposeBuilder(builder);
        Value::from_raw(call)
    };
    plain.erase();
    call
}

/// Whether a load, store or atomic operation is not volatile, and orders no other access.
pub fn is_unordered(access: Value) -> bool {
    use LLVMAtomicOrdering::*;
    use Opcode::*;
    let raw = access.as_raw();
    // SAFETY: it is live, and each function gets only the kinds of instruction that it takes.
    let (orderings, is_volatile) = unsafe {
        let orderings = match access.opcode() {
            Some(Load | Store | AtomicRmw) => [core::LLVMGetOrdering(raw); 2],
            Some(CmpXchg) => [
                core::LLVMGetCmpXchgSuccessOrdering(raw),
                core::LLVMGetCmpXchgFailureOrdering(raw),
            ],
            _ => panic!("not an access: {access:?}"),
        };
        (orderings, core::LLVMGetVolatile(raw) != 0)
    };
    let weak = [
        LLVMAtomicOrderingNotAtomic,
        LLVMAtomicOrderingUnordered,
        LLVMAtomicOrderingMonotonic,
    ];
    !is_volatile && orderings.iter().all(|ordering| weak.contains(ordering))
}

/// The text of the inline assembly that a call runs, if it runs any.
pub fn assembly_text(call: Value) -> Option<String> {
    let assembly = call.operands().pop().filter(|f| f.is_inline_assembly())?;
    let mut length = 0;
    // SAFETY: it is live inline assembly, whose text has that length.
    let text = unsafe {
        let start = core::LLVMGetInlineAsmAsmString(assembly.as_raw(), &mut length);
        std::slice::from_raw_parts(start.cast(), length)
    };
    Some(String::from_utf8_lossy(text).into_owned())
}

/// A node of debug information.
#[derive(Clone, Copy)]
pub struct DebugNode(Value);

impl DebugNode {
    pub fn of_function(function: Value) -> Option<Self> {
        assert!(function.is_function());
        // SAFETY: the function is live, and its context owns the value that wraps the node.
        unsafe {
            let node = debuginfo::LLVMGetSubprogram(function.as_raw());
            let wrap = || core::LLVMMetadataAsValue(function.context().as_raw(), node);
            (!node.is_null()).then(|| Self(Value::from_raw(wrap())))
        }
    }

    pub fn of_variable(variable: Value) -> Option<Self> {
        /// LLVM's fixed number for `!dbg`.
        const DEBUG: u32 = 0;
        assert!(variable.is_variable());
        let mut count = 0;
        // SAFETY: the variable is live, the list has `count` entries and is freed once, and the
        // context owns the nodes.
        let expression = unsafe {
            let list = core::LLVMGlobalCopyAllMetadata(variable.as_raw(), &mut count);
            let is_debug = |&at: &u32| core::LLVMValueMetadataEntriesGetKind(list, at) == DEBUG;
            let expression = (0..count as u32).find(is_debug).map(|at| {
                let node = core::LLVMValueMetadataEntriesGetMetadata(list, at);
                Value::from_raw(core::LLVMMetadataAsValue(variable.context().as_raw(), node))
            });
            core::LLVMDisposeValueMetadataEntries(list);
            expression
        };
        Self(expression?).operand(0)
    }

    pub fn operands(self) -> Vec<Option<Self>> {
        if !self.0.is_metadata_node() {
            return Vec::new();
        }
        let mut raw = vec![std::ptr::null_mut(); self.0.operand_count() as usize];
        // SAFETY: it is a live node, and there is room for all its operands.
        unsafe { core::LLVMGetMDNodeOperands(self.0.as_raw(), raw.as_mut_ptr()) };
        // SAFETY: operands that are not null are live values.
        let wrap =
            |raw: LLVMValueRef| (!raw.is_null()).then(|| Self(unsafe { Value::from_raw(raw) }));
        raw.into_iter().map(wrap).collect()
    }

    pub fn operand(self, index: usize) -> Option<Self> {
        self.operands().get(index).copied().flatten()
    }

    pub fn text(self) -> Option<String> {
        self.0.as_string()
    }

    /// The file and line that define a type or a global variable.
    pub fn place(self) -> Option<(String, u32)> {
        use debuginfo::LLVMMetadataKind::LLVMDIGlobalVariableMetadataKind as VARIABLE;
        // SAFETY: the node is live, and is read only as what its kind says that it is.
        let (file, line) = unsafe {
            let node = core::LLVMValueAsMetadata(self.0.as_raw());
            match debuginfo::LLVMGetMetadataKind(node) {
                VARIABLE => (2, debuginfo::LLVMDIVariableGetLine(node)),
                _ => self
                    .as_type()
                    .map(|_| (0, debuginfo::LLVMDITypeGetLine(node)))?,
            }
        };
        Some((self.operand(file)?.operand(0)?.text()?, line))
    }

    pub fn is_bit_field(self) -> bool {
        // SAFETY: it is a live node that describes a type.
        let flags = |_| unsafe {
            debuginfo::LLVMDITypeGetFlags(core::LLVMValueAsMetadata(self.0.as_raw()))
        };
        self.as_type()
            .map(flags)
            .is_some_and(|flags| flags & debuginfo::LLVMDIFlagBitField != 0)
    }

    /// Its DWARF tag, size in bits and offset in bits, if it describes a type or an instance member.
    pub fn as_type(self) -> Option<(u16, u64, u64)> {
        use debuginfo::LLVMMetadataKind as Kind;
        // SAFETY: the node is live, and is read as a type only once its kind says that it is one.
        unsafe {
            let node = core::LLVMValueAsMetadata(self.0.as_raw());
            let is_type = matches!(
                debuginfo::LLVMGetMetadataKind(node),
                Kind::LLVMDIBasicTypeMetadataKind
                    | Kind::LLVMDIDerivedTypeMetadataKind
                    | Kind::LLVMDICompositeTypeMetadataKind
            );
            (is_type
                && debuginfo::LLVMDITypeGetFlags(node) & debuginfo::LLVMDIFlagStaticMember == 0)
                .then(|| {
                    let size = debuginfo::LLVMDITypeGetSizeInBits(node);
                    let offset = debuginfo::LLVMDITypeGetOffsetInBits(node);
                    (debuginfo::LLVMGetDINodeTag(node), size, offset)
                })
        }
    }
}
