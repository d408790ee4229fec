//! Basic blocks: their instructions and edges, and how to split and erase them.

use crate::{Builder, Opcode, Value};
use llvm_sys::core::*;
use llvm_sys::prelude::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Block(Value);

impl Block {
    pub(crate) fn wrap(raw: LLVMBasicBlockRef) -> Block {
        Block(Value::wrap(llvm!(LLVMBasicBlockAsValue(raw))))
    }

    pub(crate) fn new(raw: LLVMBasicBlockRef) -> Option<Block> {
        (!raw.is_null()).then(|| Block::wrap(raw))
    }

    /// LLVM's own handle, for the calls that this crate does not wrap.
    pub fn as_raw(self) -> LLVMBasicBlockRef {
        llvm!(LLVMValueAsBasicBlock(self.0.as_raw()))
    }

    pub fn as_value(self) -> Value {
        self.0
    }

    pub fn function(self) -> Value {
        Value::wrap(llvm!(LLVMGetBasicBlockParent(self.as_raw())))
    }

    pub fn instructions(self) -> Vec<Value> {
        Value::chain(
            llvm!(LLVMGetFirstInstruction(self.as_raw())),
            LLVMGetNextInstruction,
        )
    }

    pub fn phis(self) -> Vec<Value> {
        let first = Value::new(llvm!(LLVMGetFirstInstruction(self.as_raw())));
        std::iter::successors(first, |i| i.next())
            .take_while(|i| i.is(Opcode::Phi))
            .collect()
    }

    pub fn terminator(self) -> Option<Value> {
        Value::new(llvm!(LLVMGetBasicBlockTerminator(self.as_raw())))
    }

    /// The blocks that this one branches to, once for each edge. A conditional branch takes the
    /// first when its condition holds.
    pub fn successors(self) -> Vec<Block> {
        let Some(end) = self.terminator() else {
            return Vec::new();
        };
        (0..llvm!(LLVMGetNumSuccessors(end.as_raw())))
            .map(|i| Block::wrap(llvm!(LLVMGetSuccessor(end.as_raw(), i))))
            .collect()
    }

    /// The blocks that branch to this one, once for each edge.
    pub fn predecessors(self) -> Vec<Block> {
        let users = self.as_value().users();
        users
            .into_iter()
            .filter(|u| u.is_instruction())
            .map(Value::block)
            .collect()
    }

    /// Redirects one edge. It does not update any phi.
    pub fn set_successor(self, index: usize, to: Block) {
        let end = self.terminator().expect("the block is complete");
        assert!(index < self.successors().len());
        llvm!(LLVMSetSuccessor(end.as_raw(), index as u32, to.as_raw()));
    }

    /// Moves what precedes `instruction` into a new block, which takes over this block's
    /// predecessors and branches to it. Returns the new block.
    pub fn split_before(self, instruction: Value) -> Block {
        assert!(instruction.block() == self && !instruction.is(Opcode::Phi));
        let context = instruction.context();
        let head = Block::wrap(llvm!(LLVMInsertBasicBlockInContext(
            context.0,
            self.as_raw(),
            c"".as_ptr()
        )));
        for from in self.predecessors() {
            for (index, _) in from
                .successors()
                .iter()
                .enumerate()
                .filter(|(_, to)| **to == self)
            {
                from.set_successor(index, head);
            }
        }
        let builder = Builder::at_end(head);
        for earlier in self
            .instructions()
            .into_iter()
            .take_while(|i| *i != instruction)
        {
            builder.insert(earlier);
        }
        builder.branch(self);
        head
    }

    /// Erases blocks that nothing else branches to. Other uses of their values become poison.
    pub fn erase_all(blocks: &[Block]) {
        for &block in blocks {
            // An erased instruction hands its debug records to the next. Without one, LLVM files them
            // under the block's address, where any later block at that address inherits them.
            let instructions = block.instructions();
            crate::Builder::at_end(block).unreachable();
            instructions.into_iter().for_each(Value::erase);
        }
        for block in blocks {
            llvm!(LLVMDeleteBasicBlock(block.as_raw()));
        }
    }
}
