//! Turns a kernel's general PTX into that of a specialization.

use super::facts::{self, Facts, GROUP_COUNT};
use super::statements::Module;
use super::{approximations, constants, turns};

/// Compiling more would take seconds, and the end of the process may have to wait for it.
const LONGEST_PTX: usize = 256 << 10;

pub struct Rewritten {
    pub ptx: String,
    /// Only those that the code relies on.
    pub facts: Facts,
    pub turns: usize,
}

/// `general` holds one kernel, whose parameters have these `sizes`. It gets the `wanted` turns if it
/// can take any. Returns `None` if the kernel cannot be specialized.
pub fn rewrite(general: &str, sizes: &[usize], facts: &Facts, wanted: usize) -> Option<Rewritten> {
    if general.len() > LONGEST_PTX {
        return None;
    }
    let mut module = Module::parse(general)?;
    approximations::protect(&mut module)?;
    let mut used = constants::substitute(&mut module, facts, sizes);
    let groups = facts.value(facts::axis(GROUP_COUNT, 0));
    let groups = groups.filter(|_| wanted > 1 && turns::are_possible(&module));
    if let Some(groups) = groups {
        turns::add(&mut module, groups, wanted);
        used.extend([0, 1, 2].map(|index| facts::axis(GROUP_COUNT, index)));
    }
    (!used.is_empty()).then(|| Rewritten {
        ptx: approximations::declare(&module.to_string()),
        facts: facts.only(&used),
        turns: groups.map_or(1, |_| wanted),
    })
}
