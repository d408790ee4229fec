//! Keeps source lines valid while passes copy code between functions and build new ones.
//!
//! Each source location belongs to a *subprogram*, which is the debug information of one function.
//! Passes ignore that, and [`Module::adopt_source_lines`] repairs it once they are done.

use crate::{Context, Module, Result, Value};
use llvm_sys::core::*;
use llvm_sys::debuginfo::*;
use llvm_sys::prelude::*;
use std::collections::HashMap;
use std::ptr::null_mut;

type Node = LLVMMetadataRef;

// The places of a subprogram's operands, which the C API has no other way to read or set.
const SUBPROGRAM_TYPE: u32 = 4;
const SUBPROGRAM_UNIT: u32 = 5;

impl Module {
    fn has_debug_info(&self) -> bool {
        !self.named_metadata("llvm.dbg.cu").is_empty()
    }

    /// Removes the descriptions of types and variables. Passes then treat the code exactly as if it
    /// had no debug information.
    pub fn keep_only_source_lines(&self) -> Result<()> {
        if !self.has_debug_info() {
            return Ok(());
        }
        // LLVM keeps a branch that has loop metadata, even if that holds only locations.
        let mut loops = HashMap::new();
        for block in self.functions().into_iter().flat_map(Value::blocks) {
            if let Some(end) = block.terminator()
                && let Some(old) = end.metadata("llvm.loop")
            {
                let new = *loops.entry(old).or_insert_with(|| without_locations(old));
                end.set_metadata("llvm.loop", new.operands().get(1).map(|_| new));
            }
        }
        self.run_passes("strip-nonlinetable-debuginfo", None)
    }

    /// Marks code that came from another function as inlined from there. A function that has such
    /// code, or calls one with source lines, gets a subprogram if it lacks one. Its calls get a
    /// location too, which the inliner needs.
    pub fn adopt_source_lines(&self) {
        if !self.has_debug_info() {
            return;
        }
        let mut pending = self.functions();
        while let Some(function) = pending.pop() {
            let code = function.instructions();
            if subprogram(function).is_none()
                && let Some(model) = code.iter().find_map(|&i| related_subprogram(i))
            {
                self.describe(function, model);
                let calls = function.users().into_iter().filter(|user| user.is_call());
                pending.extend(calls.map(|call| call.block().function()));
            }
        }
        for function in self.functions() {
            if let Some(own) = subprogram(function) {
                adopt(function, own);
            }
        }
    }

    /// Gives the function a subprogram in the same file and compile unit as `model`.
    fn describe(&self, function: Value, model: Node) {
        let (context, name) = (self.context(), function.name());
        let operand = |index| node_of(value_of(context, model).operand(index));
        let file = llvm!(LLVMDIScopeGetFile(model));
        let builder = llvm!(LLVMCreateDIBuilderDisallowUnresolved(self.0));
        let (line, is_local, is_definition, is_optimised) = (0, 1, 1, 1);
        let own = llvm!(LLVMDIBuilderCreateFunction(
            builder,
            file,
            name.as_ptr().cast(),
            name.len(),
            c"".as_ptr(),
            0,
            file,
            line,
            operand(SUBPROGRAM_TYPE),
            is_local,
            is_definition,
            line,
            LLVMDIFlagArtificial,
            is_optimised
        ));
        llvm!(LLVMDisposeDIBuilder(builder));
        llvm!(LLVMReplaceMDNodeOperandWith(
            value_of(context, own).as_raw(),
            SUBPROGRAM_UNIT,
            operand(SUBPROGRAM_UNIT)
        ));
        llvm!(LLVMSetSubprogram(function.as_raw(), own));
    }
}

fn value_of(context: Context, node: Node) -> Value {
    Value::wrap(llvm!(LLVMMetadataAsValue(context.0, node)))
}

fn node_of(value: Value) -> Node {
    llvm!(LLVMValueAsMetadata(value.as_raw()))
}

fn present(node: Node) -> Option<Node> {
    (!node.is_null()).then_some(node)
}

fn kind(node: Node) -> LLVMMetadataKind {
    llvm!(LLVMGetMetadataKind(node))
}

fn subprogram(function: Value) -> Option<Node> {
    present(llvm!(LLVMGetSubprogram(function.as_raw()))).filter(|_| !function.is_declaration())
}

fn location(instruction: Value) -> Option<Node> {
    present(llvm!(LLVMInstructionGetDebugLoc(instruction.as_raw())))
}

fn inlined_at(location: Node) -> Option<Node> {
    present(llvm!(LLVMDILocationGetInlinedAt(location)))
}

/// The subprogram that an instruction came from, or else that of the function which it calls.
fn related_subprogram(instruction: Value) -> Option<Node> {
    match location(instruction) {
        Some(location) => Some(owner(instruction.context(), location)),
        None => subprogram(instruction.callee()?),
    }
}

/// The subprogram of the function that a location is valid in.
fn owner(context: Context, mut location: Node) -> Node {
    while let Some(outer) = inlined_at(location) {
        location = outer;
    }
    let mut scope = llvm!(LLVMDILocationGetScope(location));
    while !matches!(kind(scope), LLVMMetadataKind::LLVMDISubprogramMetadataKind) {
        // A block's operands are its file and the scope around it.
        scope = node_of(value_of(context, scope).operand(1));
    }
    scope
}

fn adopt(function: Value, own: Node) {
    let context = function.context();
    let no_line = llvm!(LLVMDIBuilderCreateDebugLocation(
        context.0,
        0,
        0,
        own,
        null_mut()
    ));
    for instruction in function.instructions() {
        let adopted = match location(instruction) {
            Some(old) if owner(context, old) != own => inline_at(context, old, no_line),
            None if instruction.callee().is_some_and(|f| !f.is_declaration()) => no_line,
            _ => continue,
        };
        llvm!(LLVMInstructionSetDebugLoc(instruction.as_raw(), adopted));
    }
}

/// The location with `call` as its outermost caller.
fn inline_at(context: Context, location: Node, call: Node) -> Node {
    let caller = inlined_at(location).map_or(call, |outer| inline_at(context, outer, call));
    llvm!(LLVMDIBuilderCreateDebugLocation(
        context.0,
        LLVMDILocationGetLine(location),
        LLVMDILocationGetColumn(location),
        LLVMDILocationGetScope(location),
        caller
    ))
}

/// Loop metadata without the locations in it, at any depth.
fn without_locations(node: Value) -> Value {
    let is_location = |item: &Value| {
        matches!(
            kind(node_of(*item)),
            LLVMMetadataKind::LLVMDILocationMetadataKind
        )
    };
    if !node.is_metadata_node() {
        return node;
    }
    let mut old = node.operands();
    let is_identity = old.first() == Some(&node);
    old.retain(|&item| item != node);
    let kept = old.iter().copied().filter(|item| !is_location(item));
    match kept.map(without_locations).collect::<Vec<_>>() {
        new if new == old => node,
        new if is_identity => node.context().metadata_identity(&new),
        new => node.context().metadata_node(&new),
    }
}
