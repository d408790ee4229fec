//! Links in the math functions of NVIDIA's libdevice.

mod approximations;
mod constant_powers;

use crate::gpu::library::{link_needed, needs};
use crate::job::Job;
use crate::libraries::Library;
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

pub fn supply(job: &Job, module: &Module) -> Result<()> {
    take_short_cuts(module)?;
    if !needs(module, |name| name.starts_with("__nv_")) {
        return Ok(());
    }
    link_needed(module, EXACT_FDIM.as_bytes())?;
    let library = job.library(Library::Libdevice)?;
    link_needed(module, &library.bitcode).with_context(|| format!("cannot link {}", library.name))
}

fn take_short_cuts(module: &Module) -> Result<()> {
    approximations::substitute(module);
    constant_powers::wrap(module)?;
    approximations::define(module)
}

#[cfg(test)]
mod tests {
    use oxsycl_ir_check::check;

    #[test]
    fn math_functions_take_short_cuts() {
        check("ptx/libdevice", |module| {
            super::take_short_cuts(module)?;
            let tidy = "function(instcombine,lower-constant-intrinsics,simplifycfg)";
            module.run_passes(&format!("always-inline,{tidy},globaldce"), None)?;
            Ok(String::new())
        });
    }
}
