//! Reads SPIR-V modules, and changes them to suit a driver.

mod arithmetic;
mod barrier_paths;
mod collectives;
mod copies;
mod editor;
mod extract;
mod fallback_method;
mod float_atomics;
mod generic;
mod layout;
mod needs;
mod scopes;
mod sub_group_size;
mod symbols;
mod variables;

pub use extract::extract;
pub use fallback_method::TWIN_PREFIX;
pub use float_atomics::FloatAtomics;
pub use needs::Needs;
pub use sub_group_size::required_sub_group_sizes;
pub use symbols::{indirect_call, symbols};
pub use variables::move_variables;

use crate::base::error::Result;
use crate::error;
use editor::Editor;
use rspirv::spirv::{Op, SourceLanguage};

/// A driver's optional features, of those that a module can do without. The default suits a driver
/// with all of OpenCL 2's and nothing else.
#[derive(Clone, Copy, Default)]
pub struct Features {
    /// If only sub-groups have collectives: the most sub-groups in a work-group.
    pub collectives_by_sub_groups: Option<u32>,
    pub float_atomics: FloatAtomics,
    /// The driver takes a generic pointer for a global one, unless it can see where it came from.
    pub generic_means_global: bool,
    pub lacks_system_scope: bool,
    /// The driver gives the full size for a sub-group that is short.
    pub sub_groups_seem_full: bool,
    /// The driver unrolls every copy of a fixed size, however long.
    pub unrolls_copies: bool,
    /// All work-groups share the local variables of a module that says it came from OpenCL C++.
    pub needs_opencl_c: bool,
    /// The driver takes liberties with an operation that has no fast-math mode.
    pub assumes_fast_math: bool,
    /// The driver never fuses `mad`, though its `fma` is faster.
    pub splits_mad: bool,
    /// The driver runs some code twice in a work-group whose fastest dimension is 1, so each kernel
    /// needs a twin for those. Its name starts with [`TWIN_PREFIX`].
    pub needs_twins: bool,
}

impl Features {
    /// Names the changes that [`adapt`] makes for drivers that lack a part of OpenCL 2, or
    /// have faults.
    pub fn changes(&self) -> Vec<&'static str> {
        let by_sub_groups = self.collectives_by_sub_groups.is_some();
        let changes = [
            by_sub_groups.then_some("work-group collectives from sub-groups"),
            (self.generic_means_global).then_some("generic pointers from tags"),
            (self.lacks_system_scope).then_some("device scope for system scope"),
            (self.sub_groups_seem_full).then_some("sizes of short sub-groups"),
            (self.unrolls_copies).then_some("long copies as loops"),
            (self.needs_opencl_c).then_some("OpenCL C as the source language"),
            (self.assumes_fast_math).then_some("explicit fast-math modes"),
            (self.splits_mad).then_some("fma for mad"),
            (self.needs_twins).then_some("twins for groups of one"),
        ];
        changes.into_iter().flatten().collect()
    }
}

/// Returns the module with code of its own for each feature that the driver lacks.
pub fn adapt(bytes: &[u8], features: Features) -> Result<Vec<u8>> {
    let mut module = parse(bytes)?;
    // This is first, because the calls that the later steps add would hide where pointers came from.
    if features.generic_means_global {
        generic::replace(&mut module);
    }
    if features.lacks_system_scope {
        scopes::narrow(&mut module);
    }
    if features.unrolls_copies {
        copies::roll(&mut module);
    }
    if features.sub_groups_seem_full {
        sub_group_size::correct(&mut module);
    }
    if let Some(most_sub_groups) = features.collectives_by_sub_groups {
        collectives::replace(&mut module, most_sub_groups)?;
    }
    if features.needs_opencl_c {
        name_opencl_c(&mut module);
    }
    float_atomics::replace(&mut module, features.float_atomics);
    if features.assumes_fast_math {
        arithmetic::deny_fast_math(&mut module);
    }
    if features.splits_mad {
        arithmetic::fuse(&mut module);
    }
    if features.needs_twins {
        fallback_method::add_twins(&mut module);
    }
    Ok(module.into_bytes())
}

/// LLVM names OpenCL C++ as the source language of all that is not OpenCL C.
fn name_opencl_c(module: &mut Editor) {
    for each in &mut module.globals {
        if let (Op::Source, [language, version, ..]) = (each.op(), &mut each.operands[..])
            && *language == SourceLanguage::OpenCL_CPP as u32
        {
            (*language, *version) = (SourceLanguage::OpenCL_C as u32, 300_000);
        }
    }
}

fn parse(bytes: &[u8]) -> Result<Editor> {
    Editor::parse(bytes).ok_or_else(|| error!(Build, "the SPIR-V module is cut short"))
}

fn text(words: &[u32]) -> String {
    let bytes = words.iter().flat_map(|word| word.to_le_bytes());
    let bytes: Vec<u8> = bytes.take_while(|&byte| byte != 0).collect();
    String::from_utf8_lossy(&bytes).into_owned()
}
