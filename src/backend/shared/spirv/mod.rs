//! Reads SPIR-V modules, and changes them to suit a driver.

mod collectives;
mod editor;
mod extract;
mod float_atomics;
mod symbols;

pub use extract::extract;
pub use float_atomics::FloatAtomics;
pub use symbols::{indirect_call, symbols};

use crate::base::error::Result;
use crate::error;
use editor::Editor;

/// A driver's optional features, of those that a module can do without. The default suits a driver
/// with work-group collectives and nothing else.
#[derive(Clone, Copy, Default)]
pub struct Features {
    /// If only sub-groups have collectives: the most sub-groups in a work-group.
    pub collectives_by_sub_groups: Option<u32>,
    pub float_atomics: FloatAtomics,
}

/// Returns the module with code of its own for each feature that the driver lacks.
pub fn adapt(bytes: &[u8], features: Features) -> Result<Vec<u8>> {
    let cut_short = || error!(Build, "the SPIR-V module is cut short");
    let mut module = Editor::parse(bytes).ok_or_else(cut_short)?;
    if let Some(most_sub_groups) = features.collectives_by_sub_groups {
        collectives::replace(&mut module, most_sub_groups)?;
    }
    float_atomics::replace(&mut module, features.float_atomics);
    Ok(module.into_bytes())
}

fn text(words: &[u32]) -> String {
    let bytes = words.iter().flat_map(|word| word.to_le_bytes());
    let bytes: Vec<u8> = bytes.take_while(|&byte| byte != 0).collect();
    String::from_utf8_lossy(&bytes).into_owned()
}
