//! Decides whether a function should run a *pair* of AVX2 vectors at a time.
//!
//! In a loop or a math function, most instructions wait for the one before. A second vector gives
//! the processor independent work for that time, and the pair uses all of each cache line. It also
//! needs twice the registers.

use super::{Plan, Target, has_loop_or_math};
use crate::analysis::Shape;
use crate::version::Level;
use oxsycl_ir::{Module, Result, Value};
use std::collections::HashMap;

/// The lanes of a pair. An AVX-512 vector has as many.
pub const PAIR_WIDTH: u32 = 16;
/// Beyond three times the registers that AVX2 has, spills cost more than a pair gains.
const MAX_LIVE_REGISTERS: u64 = 48;

/// Vectorises `source` for a pair of the vectors of `single`, if that is likely to be faster.
pub fn build_pair(module: &Module, source: Value, single: Target) -> Result<Option<Value>> {
    if single.level != Level::Avx2 {
        return Ok(None);
    }
    let target = Target {
        width: PAIR_WIDTH,
        ..single
    };
    let plan = Plan::new(module, source, target).ok();
    plan.filter(Plan::suits_pairs)
        .map(|plan| plan.build())
        .transpose()
}

impl Plan<'_> {
    fn suits_pairs(&self) -> bool {
        has_loop_or_math(&self.analysis)
            && self.most_live_registers() <= MAX_LIVE_REGISTERS
            && self.estimate().pays()
    }

    /// About how many registers the varying values of one vector need, where they need the most.
    fn most_live_registers(&self) -> u64 {
        let blocks = self.analysis.cfg.blocks.iter();
        let code = Vec::from_iter(blocks.flat_map(|block| block.instructions()));
        let places: HashMap<Value, usize> = code.iter().copied().zip(0..).collect();
        let mut freed = vec![0; code.len()];
        let (mut live, mut most) = (0, 0);
        for (place, &value) in code.iter().enumerate() {
            live -= freed[place];
            let last_use = value.users().iter().map(|user| places[user]).max();
            if let Some(last_use) = last_use.filter(|&last_use| last_use > place)
                && self.analysis.shape(value) == Shape::Varying
            {
                let registers = self.module.size_of(value.ty()).div_ceil(4);
                freed[last_use] += registers;
                live += registers;
                most = most.max(live);
            }
        }
        most
    }
}
