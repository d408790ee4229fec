//! Target machines, which turn a module into an object file, SPIR-V or PTX.

use crate::context::check;
use crate::text::{c_string, take_buffer, take_message};
use crate::{Error, Module, Result};
use llvm_sys::target::*;
use llvm_sys::target_machine::*;
use std::ptr::null_mut;
use std::sync::Once;

/// Makes position-independent code for one processor. Functions' own attributes take precedence.
pub struct TargetMachine(pub(crate) LLVMTargetMachineRef);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileType {
    /// An ELF object, or a SPIR-V binary.
    Object,
    /// Text, such as PTX.
    Assembly,
}

macro_rules! initialise {
    ($($name:ident)*) => {{
        // A block of its own, because llvm-sys declares only some of these.
        unsafe extern "C" { $(safe fn $name();)* }
        $($name();)*
    }};
}

fn initialise_targets() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        initialise! {
            LLVMInitializeX86TargetInfo LLVMInitializeX86Target LLVMInitializeX86TargetMC
            LLVMInitializeX86AsmPrinter LLVMInitializeX86AsmParser
            LLVMInitializeNVPTXTargetInfo LLVMInitializeNVPTXTarget LLVMInitializeNVPTXTargetMC
            LLVMInitializeNVPTXAsmPrinter
            LLVMInitializeSPIRVTargetInfo LLVMInitializeSPIRVTarget LLVMInitializeSPIRVTargetMC
            LLVMInitializeSPIRVAsmPrinter
        }
    });
}

impl Drop for TargetMachine {
    fn drop(&mut self) {
        llvm!(LLVMDisposeTargetMachine(self.0));
    }
}

impl TargetMachine {
    /// `level` is that of `-O`, from 0 to 3.
    pub fn new(triple: &str, cpu: &str, features: &str, level: u8) -> Result<TargetMachine> {
        initialise_targets();
        let (triple, mut target, mut message) = (c_string(triple), null_mut(), null_mut());
        if llvm!(LLVMGetTargetFromTriple(
            triple.as_ptr(),
            &mut target,
            &mut message
        )) != 0
        {
            return Err(Error(take_message(message)));
        }
        let level = match level {
            0 => LLVMCodeGenOptLevel::LLVMCodeGenLevelNone,
            1 => LLVMCodeGenOptLevel::LLVMCodeGenLevelLess,
            2 => LLVMCodeGenOptLevel::LLVMCodeGenLevelDefault,
            _ => LLVMCodeGenOptLevel::LLVMCodeGenLevelAggressive,
        };
        Ok(TargetMachine(llvm!(LLVMCreateTargetMachine(
            target,
            triple.as_ptr(),
            c_string(cpu).as_ptr(),
            c_string(features).as_ptr(),
            level,
            LLVMRelocMode::LLVMRelocPIC,
            LLVMCodeModel::LLVMCodeModelDefault
        ))))
    }

    pub fn data_layout(&self) -> String {
        let layout = llvm!(LLVMCreateTargetDataLayout(self.0));
        let text = take_message(llvm!(LLVMCopyStringRepOfTargetData(layout)));
        llvm!(LLVMDisposeTargetData(layout));
        text
    }

    /// Generates code. It changes the module, so handles into it are stale afterwards.
    pub fn emit(&self, module: &Module, file_type: FileType) -> Result<Vec<u8>> {
        let file_type = match file_type {
            FileType::Object => LLVMCodeGenFileType::LLVMObjectFile,
            FileType::Assembly => LLVMCodeGenFileType::LLVMAssemblyFile,
        };
        let (mut message, mut buffer) = (null_mut(), null_mut());
        let failed = llvm!(LLVMTargetMachineEmitToMemoryBuffer(
            self.0,
            module.0,
            file_type,
            &mut message,
            &mut buffer
        ));
        let code = take_buffer(buffer);
        if failed != 0 {
            return Err(Error(take_message(message)));
        }
        check(false).map(|()| code)
    }
}
