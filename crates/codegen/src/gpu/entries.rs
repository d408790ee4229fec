//! Gives each loop one entry, since GPU compilers get the others wrong.
//!
//! On Mesa such a loop may not end. NVIDIA's compiler (seen in CUDA 13.0) may keep the counter of a loop
//! around it once for the whole warp, although the lanes do not meet again after it.

use anyhow::Result;
use oxsycl_cpu_lowering::{is_reducible, make_reducible};
use oxsycl_ir::{Module, Opcode, Value};

/// No optimisation may follow, as it could thread the jumps again.
pub fn give_loops_one_entry(module: &Module, function: Value) -> Result<()> {
    use Opcode::{Br, Ret, Unreachable};
    if is_reducible(function) {
        return Ok(());
    }
    module.run_function_passes(function, "lower-switch,unreachableblockelim", None)?;
    // The edges of a computed jump cannot be moved.
    let mut ends = function
        .blocks()
        .into_iter()
        .filter_map(|block| block.terminator());
    if ends.all(|end| matches!(end.opcode(), Some(Br | Ret | Unreachable))) {
        make_reducible(module, function)?;
    }
    Ok(())
}
