//! Modules: reading, writing, linking and optimising them, and their data layout.

use crate::context::check;
use crate::text::{borrowed, c_string, new_buffer, take_buffer, take_message};
use crate::{Context, Error, Linkage, Result, TargetMachine, Type, Value};
use llvm_sys::analysis::{LLVMVerifierFailureAction, LLVMVerifyModule};
use llvm_sys::core::*;
use llvm_sys::error::{LLVMDisposeErrorMessage, LLVMErrorRef, LLVMGetErrorMessage};
use llvm_sys::prelude::*;
use llvm_sys::target::*;
use llvm_sys::transforms::pass_builder::*;
use std::ptr::null_mut;

pub struct Module(pub(crate) LLVMModuleRef);

impl Drop for Module {
    fn drop(&mut self) {
        llvm!(LLVMDisposeModule(self.0));
    }
}

impl Clone for Module {
    fn clone(&self) -> Self {
        Module(llvm!(LLVMCloneModule(self.0)))
    }
}

impl std::fmt::Display for Module {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&take_message(llvm!(LLVMPrintModuleToString(self.0))))
    }
}

impl Module {
    pub fn new(context: Context, name: &str) -> Module {
        Module(llvm!(LLVMModuleCreateWithNameInContext(
            c_string(name).as_ptr(),
            context.0
        )))
    }

    /// Reads bitcode or textual IR.
    pub fn parse(context: Context, data: &[u8]) -> Result<Module> {
        let (buffer, mut module, mut message) = (new_buffer(data), null_mut(), null_mut());
        let failed = llvm!(llvm_sys::ir_reader::LLVMParseIRInContext2(
            context.0,
            buffer,
            &mut module,
            &mut message
        ));
        llvm!(LLVMDisposeMemoryBuffer(buffer));
        if failed != 0 {
            Err(Error(take_message(message)))
        } else {
            Ok(Module(module))
        }
    }

    /// Links bitcode or textual IR into this module, as [`Module::link`] does. Of bitcode, only the
    /// functions that get copied are read. `choose` may first change the linkage and the like, but
    /// finds functions without their bodies.
    pub fn link_lazily(&self, data: &[u8], choose: impl FnOnce(&Module)) -> Result<()> {
        let other = if data.starts_with(b"BC") {
            let (buffer, mut module) = (new_buffer(data), null_mut());
            // The module takes the buffer.
            let failed = llvm!(llvm_sys::bit_reader::LLVMGetBitcodeModuleInContext2(
                self.context().0,
                buffer,
                &mut module
            ));
            check(failed != 0).map(|()| Module(module))?
        } else {
            Module::parse(self.context(), data)?
        };
        choose(&other);
        self.link(other)
    }

    pub fn to_bitcode(&self) -> Vec<u8> {
        take_buffer(llvm!(llvm_sys::bit_writer::LLVMWriteBitcodeToMemoryBuffer(
            self.0
        )))
    }

    /// Links `other` into this module. Its link-once and internal definitions are copied only if
    /// something uses them.
    pub fn link(&self, other: Module) -> Result<()> {
        assert!(self.context() == other.context());
        let other = std::mem::ManuallyDrop::new(other);
        check(llvm!(llvm_sys::linker::LLVMLinkModules2(self.0, other.0)) != 0)
    }

    pub fn verify(&self) -> Result<()> {
        let mut message = null_mut();
        let broken = llvm!(LLVMVerifyModule(
            self.0,
            LLVMVerifierFailureAction::LLVMReturnStatusAction,
            &mut message
        ));
        let message = take_message(message);
        if broken != 0 {
            Err(Error(message))
        } else {
            Ok(())
        }
    }

    /// Runs a pipeline written as for `opt -passes=`, such as `default<O3>`, without the vectorisers.
    pub fn run_passes(&self, pipeline: &str, machine: Option<&TargetMachine>) -> Result<()> {
        let (pipeline, machine) = (c_string(pipeline), machine.map_or(null_mut(), |m| m.0));
        with_options(false, |options| {
            llvm!(LLVMRunPasses(self.0, pipeline.as_ptr(), machine, options))
        })
    }

    /// As [`Module::run_passes`], but the default pipelines vectorise.
    pub fn run_vectorising_passes(&self, pipeline: &str, machine: &TargetMachine) -> Result<()> {
        let pipeline = c_string(pipeline);
        with_options(true, |options| {
            llvm!(LLVMRunPasses(self.0, pipeline.as_ptr(), machine.0, options))
        })
    }

    /// Runs a pipeline of function passes on one function.
    pub fn run_function_passes(
        &self,
        function: Value,
        pipeline: &str,
        machine: Option<&TargetMachine>,
    ) -> Result<()> {
        assert!(function.is_function());
        let (pipeline, machine) = (c_string(pipeline), machine.map_or(null_mut(), |m| m.0));
        with_options(false, |options| {
            llvm!(LLVMRunPassesOnFunction(
                function.as_raw(),
                pipeline.as_ptr(),
                machine,
                options
            ))
        })
    }

    pub fn strip_debug_info(&self) {
        llvm!(llvm_sys::debuginfo::LLVMStripModuleDebugInfo(self.0));
    }

    pub fn context(&self) -> Context {
        Context(llvm!(LLVMGetModuleContext(self.0)))
    }

    pub fn triple(&self) -> String {
        borrowed(llvm!(LLVMGetTarget(self.0)))
    }

    pub fn set_triple(&self, triple: &str) {
        llvm!(LLVMSetTarget(self.0, c_string(triple).as_ptr()));
    }

    pub fn data_layout(&self) -> String {
        borrowed(llvm!(LLVMGetDataLayoutStr(self.0)))
    }

    pub fn set_data_layout(&self, layout: &str) {
        llvm!(LLVMSetDataLayout(self.0, c_string(layout).as_ptr()));
    }

    /// The distance between array elements of this type.
    pub fn size_of(&self, ty: Type) -> u64 {
        llvm!(LLVMABISizeOfType(LLVMGetModuleDataLayout(self.0), ty.0))
    }

    /// The width of a value of this type, without padding.
    pub fn bits_of(&self, ty: Type) -> u64 {
        llvm!(LLVMSizeOfTypeInBits(LLVMGetModuleDataLayout(self.0), ty.0))
    }

    /// Where a struct's field, or an array's or vector's element, starts.
    pub fn offset_of(&self, ty: Type, index: u32) -> u64 {
        if ty.kind() != crate::TypeKind::Struct {
            return u64::from(index) * self.size_of(ty.element());
        }
        assert!(index < llvm!(LLVMCountStructElementTypes(ty.0)));
        llvm!(LLVMOffsetOfElement(
            LLVMGetModuleDataLayout(self.0),
            ty.0,
            index
        ))
    }

    pub fn align_of(&self, ty: Type) -> u32 {
        llvm!(LLVMABIAlignmentOfType(
            LLVMGetModuleDataLayout(self.0),
            ty.0
        ))
    }

    pub fn functions(&self) -> Vec<Value> {
        Value::chain(llvm!(LLVMGetFirstFunction(self.0)), LLVMGetNextFunction)
    }

    pub fn variables(&self) -> Vec<Value> {
        Value::chain(llvm!(LLVMGetFirstGlobal(self.0)), LLVMGetNextGlobal)
    }

    pub fn aliases(&self) -> Vec<Value> {
        Value::chain(
            llvm!(LLVMGetFirstGlobalAlias(self.0)),
            LLVMGetNextGlobalAlias,
        )
    }

    pub fn function(&self, name: &str) -> Option<Value> {
        Value::new(llvm!(LLVMGetNamedFunctionWithLength(
            self.0,
            name.as_ptr().cast(),
            name.len()
        )))
    }

    pub fn variable(&self, name: &str) -> Option<Value> {
        Value::new(llvm!(LLVMGetNamedGlobalWithLength(
            self.0,
            name.as_ptr().cast(),
            name.len()
        )))
    }

    /// A new external function. If the name is taken, it gets a suffix.
    pub fn add_function(&self, name: &str, signature: Type) -> Value {
        Value::wrap(llvm!(LLVMAddFunction(
            self.0,
            c_string(name).as_ptr(),
            signature.0
        )))
    }

    /// The function of this name, declared if there is none.
    pub fn declare(&self, name: &str, signature: Type) -> Value {
        self.function(name)
            .unwrap_or_else(|| self.add_function(name, signature))
    }

    pub fn add_variable(&self, name: &str, ty: Type, address_space: u32) -> Value {
        Value::wrap(llvm!(LLVMAddGlobalInAddressSpace(
            self.0,
            ty.0,
            c_string(name).as_ptr(),
            address_space
        )))
    }

    /// A private, read-only variable that holds `value`.
    pub fn add_constant(&self, name: &str, value: Value) -> Value {
        let variable = self.add_variable(name, value.ty(), 0);
        variable.set_initializer(value);
        variable.set_read_only(true);
        variable.set_linkage(Linkage::Private);
        variable
    }

    pub fn named_metadata(&self, name: &str) -> Vec<Value> {
        let name = c_string(name);
        let count = llvm!(LLVMGetNamedMetadataNumOperands(self.0, name.as_ptr()));
        let mut nodes = vec![null_mut(); count as usize];
        llvm!(LLVMGetNamedMetadataOperands(
            self.0,
            name.as_ptr(),
            nodes.as_mut_ptr()
        ));
        nodes.into_iter().map(Value::wrap).collect()
    }

    pub fn add_named_metadata(&self, name: &str, node: Value) {
        llvm!(LLVMAddNamedMetadataOperand(
            self.0,
            c_string(name).as_ptr(),
            node.as_raw()
        ));
    }

    /// Replaces the module-level assembly.
    pub fn set_assembly(&self, text: &str) {
        llvm!(LLVMSetModuleInlineAsm2(
            self.0,
            text.as_ptr().cast(),
            text.len()
        ));
    }
}

fn with_options(
    vectorise: bool,
    run: impl FnOnce(LLVMPassBuilderOptionsRef) -> LLVMErrorRef,
) -> Result<()> {
    let options = llvm!(LLVMCreatePassBuilderOptions());
    llvm!(LLVMPassBuilderOptionsSetLoopVectorization(
        options,
        vectorise.into()
    ));
    llvm!(LLVMPassBuilderOptionsSetLoopInterleaving(
        options,
        vectorise.into()
    ));
    llvm!(LLVMPassBuilderOptionsSetSLPVectorization(
        options,
        vectorise.into()
    ));
    let error = run(options);
    llvm!(LLVMDisposePassBuilderOptions(options));
    if error.is_null() {
        return check(false);
    }
    let message = llvm!(LLVMGetErrorMessage(error));
    let text = borrowed(message);
    llvm!(LLVMDisposeErrorMessage(message));
    Err(Error(text))
}
