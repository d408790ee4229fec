//! Rewrites a loop counter that differs between lanes as its first value plus a uniform counter.
//!
//! `affine` cannot test the stride of a phi. It can test that of the sum, so an inner loop such as
//! `for (j = i; j < n; j += step)` needs no gathers where neighbouring lanes have neighbouring `i`.

use super::Plan;
use crate::analysis::Shape;
use oxsycl_ir::{Builder, Opcode, Value};

/// How many loops deep a counter is followed that starts at an outer loop's.
pub const MAX_NESTING: usize = 4;

impl Plan<'_> {
    /// Returns whether it rewrote any counter. The function must then be analysed again.
    pub(super) fn split_counters(&self) -> bool {
        let cfg = &self.analysis.cfg;
        let phis = cfg.loops.iter().flat_map(|l| cfg.blocks[l.start].phis());
        let counters = Vec::from_iter(phis.filter_map(|phi| self.counter(phi)));
        for counter in &counters {
            counter.split();
        }
        !counters.is_empty()
    }

    fn counter(&self, phi: Value) -> Option<Counter> {
        let cfg = &self.analysis.cfg;
        let mut incoming = phi.incoming();
        incoming.sort_by_key(|(_, block)| cfg.index[block]);
        let [(start, _), (next, _)] = incoming[..] else {
            return None;
        };
        let is_sum = next.is(Opcode::Add) || next.is(Opcode::Gep) && next.operand_count() == 2;
        let step = [1, 0].into_iter().find(|&step| {
            is_sum && next.operand(1 - step) == phi && self.analysis.is_uniform(next.operand(step))
        })?;
        let step = next.operand(step);
        // An index narrower than a pointer could wrap when the steps are added up.
        let is_whole = step.ty() == phi.ty() || step.ty().int_bits() == Some(64);
        (is_whole
            && self.analysis.shape(phi) == Shape::Varying
            && self.probable_stride(start).is_some())
        .then_some(Counter { phi, next, step })
    }
}

struct Counter {
    phi: Value,
    /// The instruction that adds `step` to the phi.
    next: Value,
    step: Value,
}

impl Counter {
    fn split(&self) {
        let &Counter { phi, next, step } = self;
        let offset = Builder::before(phi).phi(step.ty());
        let advanced = Builder::before(next).add(offset, step);
        let mut start = phi;
        for (value, from) in phi.incoming() {
            if value == next {
                offset.add_incoming(advanced, from);
            } else {
                offset.add_incoming(step.ty().zero(), from);
                start = value;
            }
        }
        let header = phi.block();
        let b = Builder::before(header.instructions()[header.phis().len()]);
        phi.replace_uses_with(match next.is(Opcode::Gep) {
            true => b.gep(next.gep_source_type(), start, &[offset]),
            false => b.add(start, offset),
        });
        phi.erase();
    }
}
