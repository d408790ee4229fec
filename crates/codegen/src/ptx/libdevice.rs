//! Links in the math functions of NVIDIA's libdevice.

use crate::build::Tools;
use crate::gpu::library::{link_needed, needs};
use anyhow::{Context, Result};
use oxsycl_ir::Module;

/// Replaces libdevice's `fdimf`. That one subtracts in inline assembly, and `ptxas` rounds the
/// result towards zero when the arguments are constants.
const EXACT_FDIM: &str = "define float @__nv_fdimf(float %x, float %y) {
    %difference = fsub float %x, %y
    %none = fcmp ole float %x, %y
    %result = select i1 %none, float 0.0, float %difference
    ret float %result
}";

pub fn supply(tools: &dyn Tools, module: &Module) -> Result<()> {
    if !needs(module, |name| name.starts_with("__nv_")) {
        return Ok(());
    }
    link_needed(module, EXACT_FDIM.as_bytes())?;
    let file = tools.libdevice()?;
    let bitcode =
        std::fs::read(&file).with_context(|| format!("cannot read {}", file.display()))?;
    link_needed(module, &bitcode).with_context(|| format!("cannot link {}", file.display()))
}
