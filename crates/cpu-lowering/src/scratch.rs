//! Tells `get_work_group_scratch_memory` where its memory is, on every target.
//!
//! Scratch memory is part of the launch's local memory. The headers set its offset before they call
//! the user's functor. In a free function kernel the offset is 0.

use crate::builtins::{calls_in, calls_of};
use crate::emit::Emit;
use oxsycl_ir::{Builder, Error, Module, Result, Value};

const GET: &str = "__oxsycl_scratch_offset";
const SET: &str = "__oxsycl_set_scratch_offset";
/// The functions that lead to these must be inlined before [`lower_scratch_offsets`] runs.
pub const SCRATCH_BUILTINS: [&str; 2] = [GET, SET];

/// Keeps the offset in a variable of each kernel.
pub fn lower_scratch_offsets(module: &Module, kernels: &[Value]) -> Result<()> {
    if calls_of(module, &SCRATCH_BUILTINS).is_empty() {
        return Ok(());
    }
    let word = module.context().int(64);
    for &kernel in kernels {
        let [gets, sets] = SCRATCH_BUILTINS.map(|name| calls_in(kernel, name));
        if gets.is_empty() && sets.is_empty() {
            continue;
        }
        let b = Builder::at_start(kernel.entry_block());
        let offset = b.alloca(word);
        b.store(b.size(0), offset);
        for call in sets {
            Builder::before(call).store(call.operand(0), offset);
            call.erase();
        }
        for call in gets {
            call.replace_uses_with(Builder::before(call).load(word, offset));
            call.erase();
        }
    }
    if calls_of(module, &SCRATCH_BUILTINS).is_empty() {
        return Ok(());
    }
    Err(Error("get_work_group_scratch_memory is called in a recursive or virtual function: call it in the kernel and pass the pointer".into()))
}
